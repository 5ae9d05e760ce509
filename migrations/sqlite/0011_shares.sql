-- `share` is the part of its campaign's budget that is reserved until the assignment is handed in. From then on,
-- `charge` is what it counts as against that budget for as long as its run's cost is not wholly known.
ALTER TABLE assignments ADD COLUMN share BIGINT;
ALTER TABLE assignments ADD COLUMN charge BIGINT;

-- What its worker said of the sandbox: whether there was one, and the hosts that its proxy refused.
ALTER TABLE assignments ADD COLUMN sandboxed BOOLEAN;
ALTER TABLE assignments ADD COLUMN refused TEXT;
