-- A finding is ready once its change has passed every challenge. None that is stored has met one.
ALTER TABLE findings ADD COLUMN ready BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX findings_ready ON findings (rank DESC, id) WHERE ready;
UPDATE replays SET needs_judging = TRUE WHERE assessment LIKE '%"patch":"fixes"%';

-- Proved findings now come before the rest. A group that has one has it as its best report.
UPDATE findings SET rank = rank + 200000 WHERE proved;
UPDATE finding_groups SET best_rank = best_rank + 200000, top_rank = NULL
WHERE best_id IN (SELECT id FROM findings WHERE proved);

ALTER TABLE write_ups ADD COLUMN waivers TEXT;

-- How often a checker's target has been sent back to its agent, because the repair was not ready.
ALTER TABLE targets ADD COLUMN repairs_redone BIGINT NOT NULL DEFAULT 0;

-- Where each finding's patch lies. Patches to the same lines are a hint of one bug.
CREATE TABLE patched_lines (
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    version TEXT NOT NULL,
    path TEXT NOT NULL,
    first_line BIGINT NOT NULL,
    last_line BIGINT NOT NULL,
    PRIMARY KEY (finding_id, path, first_line)
);
CREATE INDEX patched_lines_by_place ON patched_lines (version, path, first_line);
