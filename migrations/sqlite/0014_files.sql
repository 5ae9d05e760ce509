-- The source files that a replay's patch changes, as JSON, so that a reviewer can edit them as code.
CREATE TABLE replay_files (
    replay_id BIGINT PRIMARY KEY REFERENCES replays ON DELETE CASCADE,
    files TEXT NOT NULL
);

-- The names of an import's first few files, as JSON, and how many it had. Earlier imports did not record them.
ALTER TABLE imports ADD COLUMN first_files TEXT;
ALTER TABLE imports ADD COLUMN file_count BIGINT;
