-- Proofs, proposed sources, setup checks, batches of replays, and whole logs.

ALTER TABLE findings ADD COLUMN proved BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX findings_proved ON findings (rank DESC, id) WHERE proved;
CREATE INDEX findings_replayed ON findings (replay_outcome) WHERE replay_outcome IS NOT NULL;
CREATE INDEX findings_fixed_upstream ON findings (rank DESC, id) WHERE fixed_in_latest;

CREATE TABLE replay_logs (
    replay_id BIGINT PRIMARY KEY REFERENCES replays ON DELETE CASCADE,
    log TEXT NOT NULL
);

-- `module` is matched with `findings.package`, and is empty where that is NULL. A proposal of the repo's own
-- source moves into its settings when it is approved. Any other stays, and applies to its module's findings.
CREATE TABLE source_proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    module TEXT NOT NULL,
    state TEXT NOT NULL,
    is_main BOOLEAN NOT NULL,
    has_source BOOLEAN NOT NULL,
    findings BIGINT NOT NULL,
    guess TEXT NOT NULL
);
CREATE INDEX proposals_by_module ON source_proposals (repo_id, module);

-- `searched_findings` is how many findings the repo had when its sources were last looked for.
CREATE TABLE repo_setups (
    repo_id BIGINT PRIMARY KEY REFERENCES repos ON DELETE CASCADE,
    searched_findings BIGINT NOT NULL DEFAULT 0,
    last_check TEXT,
    log TEXT
);

CREATE TABLE replay_batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    request TEXT NOT NULL,
    is_own BOOLEAN NOT NULL,
    is_stopped BOOLEAN NOT NULL DEFAULT FALSE
);

-- `finding_id` is the report whose turn it is, or was last. `done_at` stays NULL for one that needed no replay.
CREATE TABLE batch_groups (
    batch_id BIGINT NOT NULL REFERENCES replay_batches ON DELETE CASCADE,
    position BIGINT NOT NULL,
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    tried BIGINT NOT NULL DEFAULT 0,
    is_done BOOLEAN NOT NULL,
    done_at BIGINT,
    PRIMARY KEY (batch_id, position)
);
CREATE INDEX batch_groups_by_finding ON batch_groups (finding_id);
CREATE INDEX batch_groups_waiting ON batch_groups (batch_id, tried, position) WHERE NOT is_done;

-- Where the repo's tests never ran, it is unknown whether a patch breaks them.
UPDATE replays SET assessment = json_set(assessment, '$.breaks_tests', NULL)
WHERE NOT json_extract(assessment, '$.breaks_tests') AND evidence NOT LIKE '%"check":"suite"%';

UPDATE replays SET assessment = json_set(assessment, '$.proved', json('true'))
WHERE json_extract(assessment, '$.regression_test_holds') AND json_extract(assessment, '$.patch') = 'fixes'
    AND json_extract(assessment, '$.outcome') = 'reproduced'
    AND json_extract(evidence, '$.latest.version') = json_extract(evidence, '$.before.version');

-- A replay of an earlier version of the fix says nothing of the current one.
UPDATE findings SET
    proved = r.is_current AND r.proved,
    breaks_tests = CASE WHEN r.is_current THEN r.breaks_tests END,
    replay = json_set(findings.replay,
        '$.version', r.version,
        '$.breaks_tests', json(CASE WHEN NOT r.is_current THEN 'null' WHEN r.breaks_tests THEN 'true' WHEN NOT r.breaks_tests THEN 'false' ELSE 'null' END),
        '$.regression_test', CASE WHEN r.is_current THEN r.test ELSE 'none' END,
        '$.proved', json(CASE WHEN r.is_current AND r.proved THEN 'true' ELSE 'false' END))
FROM (
    SELECT f.id, json_extract(evidence, '$.before.version') AS version,
        json_extract(evidence, '$.fix_version') = f.fix_version AS is_current,
        json_extract(assessment, '$.breaks_tests') AS breaks_tests,
        COALESCE(json_extract(assessment, '$.proved'), FALSE) AS proved,
        CASE WHEN json_extract(assessment, '$.regression_test_holds') THEN 'holds'
            WHEN evidence LIKE '%"check":"regression"%' THEN 'does_not_hold' ELSE 'none' END AS test
    FROM findings f JOIN replays ON replays.id = json_extract(f.replay, '$.id')
) r WHERE r.id = findings.id;
