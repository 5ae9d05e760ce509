-- See crates/store/src/reports/rollups.rs. A block with no records is read from the rows themselves.
CREATE TABLE report_blocks (
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    kind TEXT NOT NULL,
    block BIGINT NOT NULL,
    version BIGINT NOT NULL,
    records BLOB,
    PRIMARY KEY (repo_id, kind, block)
);
CREATE INDEX report_blocks_empty ON report_blocks (kind, repo_id, block) WHERE records IS NULL;
INSERT INTO report_blocks (repo_id, kind, block, version)
SELECT repo_id, 'groups', id / 1024, 1 FROM finding_groups
UNION SELECT repo_id, 'runs', id / 1024, 1 FROM runs
UNION SELECT id, 'rollup', 0, 1 FROM repos;
DROP INDEX IF EXISTS findings_for_reports;

-- For counting the findings that belong in another repo. With the repo first, SQLite would choose it for other queries.
CREATE INDEX findings_by_package ON findings (package, repo_id);

-- See crates/store/src/ingest/results.rs, which moves the rows of `property_results` here when the database is opened.
CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    property_id BIGINT NOT NULL REFERENCES properties ON DELETE CASCADE,
    digest BIGINT NOT NULL,
    -- How often it has occurred, and where last.
    times BIGINT NOT NULL DEFAULT 0,
    last_at BIGINT NOT NULL DEFAULT 0,
    last_run BIGINT NOT NULL DEFAULT 0,
    last_position BIGINT NOT NULL DEFAULT 0,
    skipped BOOLEAN NOT NULL,
    passed BIGINT,
    failed BIGINT,
    discarded BIGINT,
    result TEXT NOT NULL
);
CREATE INDEX results_by_digest ON results (digest);
CREATE INDEX results_of_property ON results (property_id);

CREATE TABLE run_results (
    run_id BIGINT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    at BIGINT NOT NULL,
    -- No test failed, gave up or broke.
    is_passing BOOLEAN NOT NULL,
    list BLOB NOT NULL
);
CREATE INDEX run_results_by_time ON run_results (repo_id, at, run_id);

ALTER TABLE blobs ADD COLUMN is_deflated BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN pruned_at BIGINT;
