-- An invitation no longer gives its address to whoever joins through it: the inviter chose that address, and has the link too.

ALTER TABLE invites DROP COLUMN address;

-- An address that was taken so resets no password until its member has confirmed it. The log does not say whose
-- address a confirmation was for, so this holds for every address that an invitation was mailed to.
ALTER TABLE mailboxes ADD COLUMN needs_confirmation BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE mailboxes SET needs_confirmation = TRUE WHERE address IN (SELECT recipient FROM mails WHERE kind = 'invitation');
DELETE FROM mailed_links WHERE address IS NULL AND user_id IN (SELECT user_id FROM mailboxes WHERE needs_confirmation);
