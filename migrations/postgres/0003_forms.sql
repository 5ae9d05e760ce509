-- One-time keys of requests, and saved views that list every finding.

-- `outcome` is NULL while the request runs. It may hold a secret, so it is encrypted under the key, of which `digest`
-- is all that is kept.
CREATE TABLE request_keys (
    digest TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    outcome TEXT
);
CREATE INDEX request_keys_by_age ON request_keys (at);

ALTER TABLE saved_views ADD COLUMN lists_each BOOLEAN NOT NULL DEFAULT FALSE;
