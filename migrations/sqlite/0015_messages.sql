-- The events in which a maintainer said something, and the team's replies on a private link.
CREATE TABLE messages (
    event_id BIGINT PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    -- The private link whose conversation it belongs to.
    offer_id BIGINT,
    -- Nobody has dealt with it yet.
    is_open BOOLEAN NOT NULL
);
CREATE INDEX messages_open ON messages (event_id) WHERE is_open;

-- A question named its link only by its speaker, so it is given to the latest such link that existed then.
INSERT INTO messages (event_id, offer_id, is_open)
SELECT e.id, (
    SELECT MAX(o.id) FROM offers o
    WHERE o.recipient || ' (by ' || o.created_by || '''s link)' = e.actor AND o.created_at <= e.at
        AND REPLACE(REPLACE(o.findings, '[', ','), ']', ',') LIKE '%,' || e.finding_id || ',%'
), TRUE
FROM events e WHERE e.audience = 'team' AND e.change = '{"kind":"asked"}';

INSERT INTO messages (event_id, offer_id, is_open)
SELECT e.id, (
    SELECT m.offer_id FROM messages m JOIN events q ON q.id = m.event_id
    WHERE q.finding_id = e.finding_id AND q.id < e.id AND q.change = '{"kind":"asked"}'
        AND q.actor = COALESCE(json_extract(e.change, '$.to'), q.actor)
    ORDER BY q.id DESC LIMIT 1
), FALSE
FROM events e WHERE e.audience = 'team' AND e.change LIKE '{"kind":"replied"%';

UPDATE messages SET is_open = FALSE WHERE EXISTS (
    SELECT 1 FROM events q JOIN events e ON e.finding_id = q.finding_id AND e.id > q.id JOIN messages r ON r.event_id = e.id
    WHERE q.id = messages.event_id AND e.change LIKE '{"kind":"replied"%'
        AND COALESCE(r.offer_id, 0) = COALESCE(messages.offer_id, 0)
);

-- What was said on an open thread, with no comment or push of ours after it.
INSERT INTO messages (event_id, offer_id, is_open)
SELECT e.id, NULL, TRUE FROM events e
WHERE e.finding_id IN (SELECT finding_id FROM submissions WHERE live) AND e.change LIKE '{"kind":"remarked"%'
    AND e.note <> 'Approved.' AND NOT EXISTS (
        SELECT 1 FROM events later WHERE later.finding_id = e.finding_id AND later.id > e.id
            AND (later.change LIKE '{"kind":"answered"%' OR later.change LIKE '{"kind":"released"%')
    );

-- A maintainer's request that nothing more be sent, until it is lifted.
CREATE TABLE stops (
    repo_id BIGINT PRIMARY KEY REFERENCES repos ON DELETE CASCADE,
    actor TEXT NOT NULL,
    at BIGINT NOT NULL,
    note TEXT
);
INSERT INTO stops (repo_id, actor, at, note)
SELECT repo_id, actor, at, note FROM events
WHERE id IN (SELECT MAX(id) FROM events WHERE audience = 'team' AND change = '{"kind":"stopped"}' GROUP BY repo_id)
    AND repo_id IN (SELECT repo_id FROM repo_settings WHERE section = 'policy' AND value LIKE '%"channel":"nothing"%');

-- The link that a mail carries. The mail is not sent once that is revoked.
ALTER TABLE mails ADD COLUMN invite_id BIGINT;
ALTER TABLE mails ADD COLUMN offer_id BIGINT;

-- A replay's summary now says where the faulty code is.
UPDATE replays SET needs_judging = TRUE WHERE id IN (SELECT MAX(id) FROM replays GROUP BY finding_id);
