-- A server that moves `next_tick` on has the tick to itself.
ALTER TABLE campaigns ADD COLUMN schedule TEXT;
ALTER TABLE campaigns ADD COLUMN next_tick BIGINT;

-- Its suite did not build when it last ran.
ALTER TABLE targets ADD COLUMN is_broken BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE assignments ADD COLUMN progress TEXT;

-- Rollups now tell re-runs apart, so they are made anew.
UPDATE report_blocks SET records = NULL, version = version + 1 WHERE kind = 'rollup';
