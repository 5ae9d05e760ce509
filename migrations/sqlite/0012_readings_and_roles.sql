-- The readers have changed again, so the files that are stored by now keep their reading too.
INSERT INTO earlier_files (repo_id, sha256, name, run_id)
SELECT u.repo_id, s.sha256, s.name, u.id FROM run_sources s JOIN runs u ON u.id = s.run_id
EXCEPT SELECT repo_id, sha256, name, run_id FROM earlier_files;
INSERT INTO earlier_files (repo_id, sha256, name, finding_key)
SELECT origin_repo_id, source_sha256, source_name, key FROM findings WHERE source_sha256 IS NOT NULL
EXCEPT SELECT repo_id, sha256, name, finding_key FROM earlier_files;

-- The role of the agent, for a run that a worker's agent made. Checkers and planners do not look for bugs, so their runs
-- are not among those that found nothing.
ALTER TABLE runs ADD COLUMN agent_role TEXT;
UPDATE runs SET agent_role = (
    SELECT MIN(t.role) FROM assignments a JOIN targets t ON t.id = a.target_id WHERE a.run_id = runs.id
) WHERE id IN (SELECT run_id FROM assignments WHERE NOT is_rerun);
UPDATE run_tallies SET empty = empty - (
    SELECT COUNT(*) FROM runs u
    WHERE u.repo_id = run_tallies.repo_id AND u.campaign_id = run_tallies.campaign_id
        AND u.finding_count = 0 AND u.agent_role <> 'tester'
) WHERE campaign_id <> 0;

-- The latest of the findings that an audit was drawn from. It says nothing of later ones.
ALTER TABLE audits ADD COLUMN newest_finding BIGINT;

-- "Proved" asks for more than it did. The service judges the marked replays again when it starts.
ALTER TABLE replays ADD COLUMN needs_judging BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX replays_to_judge ON replays (id) WHERE needs_judging;
UPDATE replays SET needs_judging = TRUE WHERE assessment LIKE '%"proved":true%';

-- A test that did not hold in the project's own file was moved to a new one, and only a note said so.
UPDATE replays SET evidence = REPLACE(
    evidence, '"fitting":{', '"fitting":{"test_fault":"The test does not hold in the project''s own test file.",'
) WHERE evidence LIKE '%"The test could not go into `%' AND (
    evidence LIKE '%`: it does not pass there with the patch"%'
    OR evidence LIKE '%`: it does not fail there without the patch"%'
    OR evidence LIKE '%` would fail"%'
);
