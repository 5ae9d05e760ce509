-- Times are microseconds since 1970 in UTC. Money is billionths of a dollar. NULL means unknown.
-- Columns named `folded` hold lower-cased text, because the two databases fold case differently.

CREATE TABLE repos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    folded TEXT NOT NULL,
    is_sample BOOLEAN NOT NULL
);

-- The top-level packages that a repo is known to hold.
CREATE TABLE repo_packages (
    package TEXT NOT NULL,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    PRIMARY KEY (package, repo_id)
) WITHOUT ROWID;

CREATE TABLE campaigns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    budget BIGINT,
    paused BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folded TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL
);

-- A NULL repo means every repo.
CREATE TABLE grants (
    user_id BIGINT NOT NULL REFERENCES users,
    repo_id BIGINT REFERENCES repos ON DELETE CASCADE,
    role TEXT NOT NULL
);
CREATE UNIQUE INDEX grants_by_user ON grants (user_id, COALESCE(repo_id, 0));

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users,
    expires_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    repo_id BIGINT REFERENCES repos ON DELETE CASCADE,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    last_used_at BIGINT,
    revoked BOOLEAN NOT NULL DEFAULT FALSE
);

-- A row is deleted when it is used or revoked.
CREATE TABLE invites (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    repo_id BIGINT REFERENCES repos ON DELETE CASCADE,
    is_setup BOOLEAN NOT NULL,
    created_by TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE sign_in_attempts (
    account TEXT NOT NULL,
    client TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX sign_in_attempts_by_time ON sign_in_attempts (at);

CREATE TABLE saved_views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    query TEXT NOT NULL,
    UNIQUE (owner, name)
);

CREATE TABLE blobs (
    sha256 TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
);

-- `finding_count`, cost, tokens and cases repeat sums of other tables, so that reports read this one alone.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    key TEXT NOT NULL,
    campaign_id BIGINT REFERENCES campaigns,
    revision TEXT,
    target TEXT,
    agent TEXT,
    model TEXT,
    started_at BIGINT,
    finished_at BIGINT,
    duration_ms BIGINT,
    turns BIGINT,
    finding_count BIGINT NOT NULL,
    cost BIGINT,
    estimated_cost BIGINT,
    unpriced BOOLEAN NOT NULL,
    tokens BIGINT,
    passed BIGINT,
    failed BIGINT,
    discarded BIGINT,
    stored_at BIGINT NOT NULL,
    spend TEXT NOT NULL,
    summary TEXT,
    UNIQUE (repo_id, key)
);
CREATE INDEX runs_by_repo ON runs (repo_id, id);
CREATE INDEX runs_priced_by_us ON runs (id) WHERE unpriced OR estimated_cost IS NOT NULL;

CREATE TABLE run_sources (
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    sha256 TEXT NOT NULL REFERENCES blobs,
    size BIGINT NOT NULL,
    PRIMARY KEY (run_id, name, sha256)
);

-- The sessions and executions that a run accounts for, so that none is counted in a second run.
CREATE TABLE run_marks (
    repo_id BIGINT NOT NULL,
    mark TEXT NOT NULL,
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (repo_id, mark, run_id)
) WITHOUT ROWID;

-- `model` is lower-cased.
CREATE TABLE prices (
    model TEXT PRIMARY KEY,
    edited BOOLEAN NOT NULL,
    price TEXT NOT NULL
);

CREATE TABLE properties (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    name TEXT NOT NULL,
    profile TEXT,
    UNIQUE (repo_id, name)
);

-- The counts repeat those in `result`, for sums.
CREATE TABLE property_results (
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    position BIGINT NOT NULL,
    property_id BIGINT NOT NULL REFERENCES properties ON DELETE CASCADE,
    at BIGINT NOT NULL,
    skipped BOOLEAN NOT NULL,
    passed BIGINT,
    failed BIGINT,
    discarded BIGINT,
    result TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
);
CREATE INDEX results_by_property ON property_results (property_id, at, run_id, position);

CREATE TABLE calibrations (
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    subject TEXT NOT NULL,
    calibration TEXT NOT NULL,
    PRIMARY KEY (repo_id, subject)
);

-- Digests of imported inventories, scores and outcomes, so that importing an old one again reverts nothing.
CREATE TABLE taken (
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (repo_id, key)
);

-- All but the repo and the assignee is derived from the group's findings.
-- A group that a merge empties stays, with size 0, so that undo can fill it again.
CREATE TABLE finding_groups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    size BIGINT NOT NULL DEFAULT 0,
    reviewed BIGINT NOT NULL DEFAULT 0,
    valid BIGINT NOT NULL DEFAULT 0,
    best_id BIGINT,
    best_rank BIGINT NOT NULL DEFAULT 0,
    stage TEXT NOT NULL DEFAULT 'unreviewed',
    reason TEXT,
    accepted BOOLEAN NOT NULL DEFAULT FALSE,
    assignee_id BIGINT REFERENCES users,
    facts TEXT
);
CREATE INDEX groups_by_rank ON finding_groups (best_rank DESC, best_id);
CREATE INDEX groups_by_repo ON finding_groups (repo_id, best_rank DESC, best_id);
CREATE INDEX groups_answered ON finding_groups (stage, best_rank DESC, best_id) WHERE stage <> 'unreviewed';
CREATE INDEX groups_accepted ON finding_groups (repo_id) WHERE accepted;
CREATE INDEX groups_refused ON finding_groups (repo_id) WHERE stage IN ('declined', 'closed');

-- (origin_repo_id, key, run_id) identifies a finding on import, wherever it has been moved since.
CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    origin_repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    key TEXT NOT NULL,
    run_id BIGINT REFERENCES runs ON DELETE CASCADE,
    campaign_id BIGINT REFERENCES campaigns,
    group_id BIGINT NOT NULL REFERENCES finding_groups ON DELETE CASCADE,
    cluster_id BIGINT,
    rank BIGINT NOT NULL,
    total BIGINT NOT NULL,
    reproducibility BIGINT NOT NULL,
    legitimacy BIGINT NOT NULL,
    impact BIGINT NOT NULL,
    provisional BOOLEAN NOT NULL,
    has_patch BOOLEAN NOT NULL,
    fix_version BIGINT NOT NULL,
    -- The summary of the replay that stands; the four after it repeat its parts, for searches.
    replay TEXT,
    replay_outcome TEXT,
    patch_outcome TEXT NOT NULL,
    breaks_tests BOOLEAN,
    fixed_in_latest BOOLEAN,
    -- By its own verdict; NULL if it has none, or "discuss".
    valid BOOLEAN,
    -- An import has offered a verdict, and no later one may do so again.
    verdict_offered BOOLEAN NOT NULL DEFAULT FALSE,
    severity TEXT,
    types TEXT NOT NULL,
    package TEXT,
    revision TEXT,
    seen_at BIGINT,
    title TEXT NOT NULL,
    target TEXT,
    target_folded TEXT,
    source_name TEXT,
    source_sha256 TEXT REFERENCES blobs,
    failing_input TEXT,
    imported_scores TEXT,
    facts TEXT,
    joined TEXT NOT NULL,
    ratings TEXT NOT NULL
);
CREATE INDEX findings_by_key ON findings (origin_repo_id, key);
CREATE INDEX findings_by_group ON findings (group_id, rank DESC, id);
CREATE INDEX findings_by_rank ON findings (rank DESC, id);
CREATE INDEX findings_by_run ON findings (run_id);
CREATE INDEX findings_by_cluster ON findings (cluster_id) WHERE cluster_id IS NOT NULL;
CREATE INDEX findings_moved ON findings (repo_id, origin_repo_id) WHERE repo_id <> origin_repo_id;

-- The long texts, apart from the rows that lists scan.
CREATE TABLE finding_texts (
    finding_id INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    claim TEXT NOT NULL,
    imported_rationale TEXT
);

-- Imported scores again, in thousandths, for sorting.
CREATE TABLE imported_scores (
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    name TEXT NOT NULL,
    thousandths BIGINT NOT NULL,
    PRIMARY KEY (finding_id, name)
) WITHOUT ROWID;

-- The index from fingerprint keys to clusters, which spares grouping from comparing all pairs.
CREATE TABLE cluster_keys (
    repo_id BIGINT NOT NULL,
    key BIGINT NOT NULL,
    cluster_id BIGINT NOT NULL,
    PRIMARY KEY (repo_id, key, cluster_id)
) WITHOUT ROWID;

-- `population` and `cost` are as they were at the draw. `repos` lists the repos drawn from.
CREATE TABLE audits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    filter TEXT NOT NULL,
    repos TEXT NOT NULL,
    seed BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    population BIGINT NOT NULL,
    cost BIGINT
);

CREATE TABLE audit_findings (
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    audit_id BIGINT NOT NULL REFERENCES audits ON DELETE CASCADE,
    position BIGINT NOT NULL,
    PRIMARY KEY (finding_id, audit_id)
);

-- Words are split and lower-cased before they arrive. The rowid is the finding's id.
CREATE VIRTUAL TABLE finding_words USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'ascii');
-- Merging less eagerly makes indexing cheaper.
INSERT INTO finding_words (finding_words, rank) VALUES ('automerge', 16), ('crisismerge', 32);
CREATE TRIGGER forget_words AFTER DELETE ON findings BEGIN
    DELETE FROM finding_words WHERE rowid = old.id;
END;

-- `audience` is `team`, `runs`, `admins`, or `finding` for events shown only in a finding's own history.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    audience TEXT NOT NULL,
    repo_id BIGINT REFERENCES repos ON DELETE CASCADE,
    run_id BIGINT,
    finding_id BIGINT,
    change TEXT NOT NULL,
    note TEXT
);
CREATE INDEX events_by_finding ON events (finding_id) WHERE finding_id IS NOT NULL;

-- Ids of these are reserved ahead of their rows, which needs their counters to exist.
INSERT INTO sqlite_sequence (name, seq) VALUES ('runs', 0), ('finding_groups', 0), ('findings', 0);

CREATE TRIGGER events_stay BEFORE UPDATE ON events BEGIN
    SELECT RAISE(ABORT, 'history is append-only');
END;

-- What one request changed, kept so that its author can undo it.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    summary TEXT NOT NULL,
    notices TEXT NOT NULL,
    undone BOOLEAN NOT NULL DEFAULT FALSE,
    states_before TEXT NOT NULL,
    states_after TEXT NOT NULL
);

-- One JSON document for each part of a repo's settings.
CREATE TABLE repo_settings (
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    section TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (repo_id, section)
);

-- People's versions of a patch and its regression test, from 1. Version 0 is in the claim.
CREATE TABLE fixes (
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    version BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    fix TEXT NOT NULL,
    PRIMARY KEY (finding_id, version)
);

CREATE TABLE replays (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    assessment TEXT NOT NULL,
    evidence TEXT NOT NULL
);
CREATE INDEX replays_by_finding ON replays (finding_id);

-- One call to the model judge. `cost` is the most that it could cost, until the reply says better.
CREATE TABLE judgements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    model TEXT NOT NULL,
    saw_replay BOOLEAN NOT NULL,
    cost BIGINT NOT NULL
);
CREATE INDEX judgements_by_finding ON judgements (finding_id);

-- A job is deleted when it is done. While it has a `lease`, `due_at` is when that lapses.
-- `subject` is an id whose meaning depends on the kind. A job about a finding follows it to another repo.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    subject BIGINT NOT NULL,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    finding_id BIGINT REFERENCES findings ON DELETE CASCADE,
    due_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    lease TEXT,
    failed BOOLEAN NOT NULL DEFAULT FALSE,
    error TEXT,
    UNIQUE (kind, subject)
);
CREATE INDEX jobs_by_time ON jobs (kind, due_at) WHERE NOT failed;
CREATE INDEX jobs_by_finding ON jobs (finding_id);

-- What people write, and what is found upstream, on a finding's way to its maintainers.
CREATE TABLE write_ups (
    finding_id BIGINT PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
    pitch TEXT,
    description TEXT,
    earlier TEXT
);

CREATE TABLE offers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    hash TEXT NOT NULL UNIQUE,
    recipient TEXT NOT NULL,
    findings TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    revoked BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE leads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    text TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    closed BOOLEAN NOT NULL DEFAULT FALSE
);

-- `repo_id` is where it was sent. The last three repeat parts of `progress`, for searches.
CREATE TABLE submissions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id BIGINT NOT NULL REFERENCES findings ON DELETE CASCADE,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    progress TEXT NOT NULL,
    live BOOLEAN NOT NULL,
    sent_at BIGINT,
    number BIGINT
);
CREATE INDEX submissions_by_finding ON submissions (finding_id);
CREATE INDEX submissions_by_repo ON submissions (repo_id, number);

-- A forge that has asked to be left alone.
CREATE TABLE forge_pauses (
    home TEXT PRIMARY KEY,
    ends_at BIGINT NOT NULL
);

-- A NULL repo means every repo.
CREATE TABLE hooks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id BIGINT REFERENCES repos ON DELETE CASCADE,
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    secret TEXT NOT NULL,
    form TEXT NOT NULL,
    created_by TEXT NOT NULL
);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hook_id BIGINT NOT NULL REFERENCES hooks ON DELETE CASCADE,
    news TEXT NOT NULL
);

-- `revision` is as it was asked for, and `pinned` what the first worker found that to be.
CREATE TABLE campaign_repos (
    campaign_id BIGINT NOT NULL REFERENCES campaigns,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    source TEXT NOT NULL,
    revision TEXT,
    pinned TEXT,
    PRIMARY KEY (campaign_id, repo_id)
);

-- While a target has a job, that says how it stands, and not `state`. `kept` holds its suite.
CREATE TABLE targets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    campaign_id BIGINT NOT NULL REFERENCES campaigns,
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    method TEXT,
    state TEXT NOT NULL,
    note TEXT,
    kept TEXT,
    UNIQUE (campaign_id, repo_id, role, name)
);

-- `lease` is the digest of the secret with which its worker hands in. Its job may be gone.
CREATE TABLE assignments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target_id BIGINT NOT NULL REFERENCES targets ON DELETE CASCADE,
    job_id BIGINT NOT NULL,
    is_rerun BOOLEAN NOT NULL,
    lease TEXT NOT NULL,
    worker TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ending TEXT,
    note TEXT,
    run_id BIGINT REFERENCES runs ON DELETE SET NULL
);
CREATE INDEX assignments_by_target ON assignments (target_id);

-- Sums over `runs` and `finding_groups`, kept current by every transaction. Campaign 0 is none.
CREATE TABLE run_tallies (
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    campaign_id BIGINT NOT NULL,
    runs BIGINT NOT NULL,
    empty BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    with_cases BIGINT NOT NULL,
    cost_known BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    estimated_known BIGINT NOT NULL,
    estimated BIGINT NOT NULL,
    tokens_known BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    duration_known BIGINT NOT NULL,
    duration BIGINT NOT NULL,
    passed_known BIGINT NOT NULL,
    passed BIGINT NOT NULL,
    failed_known BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    discarded_known BIGINT NOT NULL,
    discarded BIGINT NOT NULL,
    PRIMARY KEY (repo_id, campaign_id)
);

CREATE TABLE stage_tallies (
    repo_id BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    stage TEXT NOT NULL,
    group_count BIGINT NOT NULL,
    findings BIGINT NOT NULL,
    reviewed BIGINT NOT NULL,
    valid BIGINT NOT NULL,
    PRIMARY KEY (repo_id, stage)
);
