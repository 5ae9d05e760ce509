//! Making two repos one.

use crate::{
    database::{deferred::MOST_ROWS, sql::json},
    findings::fingerprint,
};
use casebook_api::findings::Joined;
use casebook_api::repos::settings::Section;
use casebook_model::{Time, findings::grouping::Fingerprint, ids::GroupId};
use casebook_model::{
    access::Role,
    ids::{FindingId, RepoId, RunId, UserId},
    repo::Repo,
};

use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::Sql},
};

/// One of two findings that the same file gave in two repos.
#[derive(Debug, Clone, Copy)]
pub struct StoredCopy {
    pub id: FindingId,
    pub run: Option<RunId>,
}

fn pair_rows(pairs: &[(i64, i64)]) -> Vec<Sql> {
    pairs.iter().map(|(first, second)| sql!("(?, ?)", *first, *second)).collect()
}

fn copies_in(row: &Row) -> Result<[StoredCopy; 2]> {
    Ok([
        StoredCopy { id: row.get("id")?, run: row.opt("run_id")? },
        StoredCopy { id: row.get("other")?, run: row.opt("other_run")? },
    ])
}

/// The tables whose rows go along, each with the condition under which the other repo's row `o` wins.
const CARRIED: [(&str, &str); 22] = [
    ("runs", "FALSE"),
    ("run_marks", "FALSE"),
    ("run_results", "FALSE"),
    ("earlier_files", "FALSE"),
    ("import_parts", "FALSE"),
    ("former_names", "FALSE"),
    ("events", "FALSE"),
    ("offers", "FALSE"),
    ("leads", "FALSE"),
    ("submissions", "FALSE"),
    ("hooks", "FALSE"),
    ("tokens", "FALSE"),
    ("invites", "FALSE"),
    ("projects", "TRUE"),
    ("stops", "TRUE"),
    ("grants", "o.user_id = grants.user_id"),
    ("repo_packages", "o.package = repo_packages.package"),
    ("repo_settings", "o.section = repo_settings.section"),
    ("properties", "o.name = properties.name"),
    ("calibrations", "o.subject = calibrations.subject"),
    ("taken", "o.key = taken.key"),
    ("campaign_repos", "o.campaign_id = campaign_repos.campaign_id"),
];

impl Db {
    /// Each run of `from` with each of `into` that has its key, or that may account for a session or an execution of it.
    pub async fn related_runs(&mut self, from: RepoId, into: RepoId) -> Result<Vec<(RunId, RunId)>> {
        let select =
            "SELECT a.id, b.id AS other FROM runs a JOIN runs b ON b.repo_id = ? AND b.key = a.key WHERE a.repo_id = ?
            UNION SELECT a.id, b.id FROM run_marks m JOIN run_marks n ON n.repo_id = ? AND n.mark = m.mark
                JOIN runs a ON a.id = m.run_id JOIN runs b ON b.id = n.run_id
            WHERE m.repo_id = ? AND m.mark NOT LIKE 'kin:%' AND m.mark NOT LIKE 'request:%'
                AND (m.mark LIKE 'session:%' OR COALESCE(a.revision = b.revision, TRUE))
            ORDER BY 1, 2";
        self.all(sql!(select, into, from, into, from), |row| Ok((row.get("id")?, row.get("other")?))).await
    }

    /// The links by which transcripts of both repos may repeat each other.
    pub async fn shared_links(&mut self, from: RepoId, into: RepoId) -> Result<Vec<String>> {
        let select =
            "SELECT DISTINCT m.mark AS id FROM run_marks m JOIN run_marks n ON n.repo_id = ? AND n.mark = m.mark
            WHERE m.repo_id = ? AND (m.mark LIKE 'kin:%' OR m.mark LIKE 'request:%')";
        self.column(sql!(select, into, from)).await
    }

    /// The findings that runs of both repos have, for each of these pairs of runs. The one of `from` is first.
    pub async fn findings_of_both(&mut self, pairs: &[(RunId, RunId)]) -> Result<Vec<[StoredCopy; 2]>> {
        let mut copies = Vec::new();
        for some in pairs.chunks(MOST_ROWS) {
            let values = Sql::join(some.iter().map(|(ours, theirs)| sql!("(?, ?)", *ours, *theirs)), ", ");
            let select = "SELECT a.id, a.run_id, b.id AS other, b.run_id AS other_run
                FROM (VALUES ?) AS pair CROSS JOIN findings a CROSS JOIN findings b
                WHERE a.run_id = pair.column1 AND b.run_id = pair.column2 AND b.key = a.key AND b.title = a.title ORDER BY a.id, b.id";
            copies.extend(self.all(sql!(select, values), copies_in).await?);
        }
        Ok(copies)
    }

    /// The findings that were imported into both repos, and that have no run in at least one. That of `from` is first.
    pub async fn shared_loose_findings(&mut self, from: RepoId, into: RepoId) -> Result<Vec<[StoredCopy; 2]>> {
        let select = "SELECT a.id, a.run_id, b.id AS other, b.run_id AS other_run FROM findings a
            JOIN findings b ON b.key = a.key AND b.title = a.title
            WHERE a.origin_repo_id = ? AND b.origin_repo_id = ? AND (a.run_id IS NULL OR b.run_id IS NULL)
                AND COALESCE(a.revision = b.revision, TRUE) ORDER BY a.id, b.id";
        self.all(sql!(select, from, into), copies_in).await
    }

    pub async fn shared_settings(&mut self, from: RepoId, into: RepoId) -> Result<Vec<Section>> {
        let select =
            "SELECT a.section FROM repo_settings a JOIN repo_settings b ON b.repo_id = ? AND b.section = a.section
            WHERE a.repo_id = ? AND a.value <> b.value ORDER BY a.section";
        self.all(sql!(select, into, from), |row| row.word("section")).await
    }

    /// Those that have members, the oldest first.
    pub async fn groups_in(&mut self, repo: RepoId) -> Result<Vec<GroupId>> {
        self.column(sql!("SELECT id FROM finding_groups WHERE repo_id = ? AND best_id IS NOT NULL ORDER BY id", repo))
            .await
    }

    /// The fingerprint of each group's best report, unless a person has split that from its like.
    pub async fn fingerprints_of_best(&mut self, groups: &[GroupId]) -> Result<Vec<(GroupId, Fingerprint)>> {
        let select = "SELECT g.id, f.joined, t.fingerprint, CASE WHEN t.fingerprint NOT LIKE '%\"signature\":null%' THEN t.claim END AS claim
            FROM finding_groups g JOIN findings f ON f.id = g.best_id JOIN finding_texts t ON t.finding_id = f.id WHERE g.id IN (?)";
        let read = |row: &Row| match row.json("joined")? {
            Joined::Split { .. } => Ok(None),
            _ => Ok(Some((row.get("id")?, fingerprint(row)?))),
        };
        Ok(self.all(sql!(select, groups), read).await?.into_iter().flatten().collect())
    }
}

/// A group that becomes part of another.
pub struct Joining {
    pub group: GroupId,
    pub into: GroupId,
    /// Its best report, and how that came to be in the other group.
    pub best: FindingId,
    pub joined: Joined,
}

impl Tx {
    /// Gives each second finding what only the first, its copy, has: a run, a campaign, and places in audits. The copies are about
    /// to be removed.
    pub async fn hand_over_findings(&mut self, pairs: &[[StoredCopy; 2]]) -> Result<()> {
        self.changed.findings.extend(pairs.iter().map(|[_, kept]| kept.id));
        self.changed.runs.extend(pairs.iter().filter_map(|[gone, _]| gone.run));
        let ids = Vec::from_iter(pairs.iter().map(|[gone, kept]| (gone.id.0, kept.id.0)));
        let update = "UPDATE findings SET (run_id, campaign_id) = (
                SELECT COALESCE(findings.run_id, o.run_id), COALESCE(findings.campaign_id, o.campaign_id) FROM findings o WHERE o.id = pair.column1)
            FROM (VALUES ?) AS pair WHERE findings.id = pair.column2 AND (findings.run_id IS NULL OR findings.campaign_id IS NULL)";
        self.for_rows(|rows| sql!(update, rows), pair_rows(&ids)).await?;
        self.hand_over("audit_findings", "finding_id", "o.audit_id = audit_findings.audit_id", &ids).await
    }

    /// The same for runs: their findings, their files, and what they are known by. No run may be the second of two pairs.
    pub async fn hand_over_runs(&mut self, pairs: &[(RunId, RunId)]) -> Result<()> {
        let ids = Vec::from_iter(pairs.iter().map(|(gone, kept)| (gone.0, kept.0)));
        for (table, is_outranked) in [
            ("findings", "FALSE"),
            ("assignments", "FALSE"),
            ("earlier_files", "FALSE"),
            ("run_sources", "o.sha256 = run_sources.sha256"),
            ("run_marks", "o.mark = run_marks.mark"),
            ("transcripts", "o.session = transcripts.session"),
        ] {
            self.hand_over(table, "run_id", is_outranked, &ids).await?;
        }
        self.recount_runs(&Vec::from_iter(pairs.iter().map(|(_, kept)| *kept))).await
    }

    /// Points the rows of each first owner to the second, but for those that a row `o` of the second outranks.
    async fn hand_over(
        &mut self,
        table: &'static str,
        owner: &'static str,
        is_outranked: &'static str,
        pairs: &[(i64, i64)],
    ) -> Result<()> {
        let update = |rows| {
            sql!(
                "UPDATE ? SET ? = pair.column2 FROM (VALUES ?) AS pair
                WHERE ?.? = pair.column1 AND NOT EXISTS (SELECT 1 FROM ? o WHERE ? AND o.? = pair.column2)",
                sql!(table),
                sql!(owner),
                rows,
                sql!(table),
                sql!(owner),
                sql!(table),
                sql!(is_outranked),
                sql!(owner)
            )
        };
        self.for_rows(update, pair_rows(pairs)).await
    }

    /// Moves all the groups of one repo to another, with their findings and the keys by which duplicates find them. Those in
    /// `joinings` become parts of groups there. The caller stores the facts of the groups that they join.
    pub async fn move_groups(&mut self, from: RepoId, into: RepoId, joinings: &[Joining], now: Time) -> Result<()> {
        let groups: Vec<GroupId> = self.column(sql!("SELECT id FROM finding_groups WHERE repo_id = ?", from)).await?;
        self.untally(&[], &groups).await?;
        for statement in [
            sql!("UPDATE findings SET repo_id = ? WHERE group_id IN (?)", into, &groups[..]),
            sql!("UPDATE finding_groups SET repo_id = ? WHERE id IN (?)", into, &groups[..]),
            sql!(
                "INSERT INTO cluster_keys (repo_id, key, cluster_id) SELECT ?, key, cluster_id FROM cluster_keys WHERE repo_id = ?
                ON CONFLICT DO NOTHING",
                into,
                from
            ),
            // A replay that is under way tests the other repo's code, and its worker may have no role in this one.
            sql!(
                "UPDATE jobs SET lease = NULL, due_at = ?, attempts = 0 WHERE kind = 'replay' AND repo_id = ? AND lease IS NOT NULL",
                now,
                from
            ),
        ] {
            self.run(statement).await?;
        }

        let pairs = Vec::from_iter(joinings.iter().map(|it| (it.group.0, it.into.0)));
        self.hand_over("findings", "group_id", "FALSE", &pairs).await?;
        let assign = "UPDATE finding_groups SET assignee_id = o.assignee_id FROM (VALUES ?) AS pair CROSS JOIN finding_groups o
            WHERE o.id = pair.column1 AND finding_groups.id = pair.column2 AND finding_groups.assignee_id IS NULL AND o.assignee_id IS NOT NULL";
        self.for_rows(|rows| sql!(assign, rows), pair_rows(&pairs)).await?;
        let explain = "UPDATE findings SET joined = how.column2 FROM (VALUES ?) AS how WHERE findings.id = how.column1";
        let explained = joinings.iter().map(|it| sql!("(?, ?)", it.best, json(&it.joined)));
        self.for_rows(|rows| sql!(explain, rows), explained.collect()).await?;

        let emptied = Vec::from_iter(joinings.iter().map(|it| it.group));
        let clear = "UPDATE finding_groups SET facts = NULL, stage = 'unreviewed', reason = NULL, accepted = FALSE
            WHERE id IN (?) AND facts IS NOT NULL";
        self.run(sql!(clear, &emptied[..])).await?;
        self.recount_groups(&Vec::from_iter(emptied.into_iter().chain(joinings.iter().map(|it| it.into)))).await
    }

    /// A member of both repos gets in `into` the role that they have in `from`, if that is the higher.
    async fn keep_higher_roles(&mut self, from: RepoId, into: RepoId) -> Result<()> {
        let select = "SELECT a.user_id, a.role, b.role AS other FROM grants a
            JOIN grants b ON b.user_id = a.user_id AND b.repo_id = ? WHERE a.repo_id = ?";
        let read = |row: &Row| Ok((row.get("user_id")?, row.word("role")?, row.word("other")?));
        let roles: Vec<(UserId, Role, Role)> = self.all(sql!(select, into, from), read).await?;
        for (user, ours, theirs) in roles {
            let update = "UPDATE grants SET role = ? WHERE user_id = ? AND repo_id = ?";
            self.run(sql!(update, ours.max(theirs).word(), user, into)).await?;
        }
        Ok(())
    }

    /// For a run whose id another run has in the repo that it goes to.
    pub async fn qualify_run_key(&mut self, run: RunId, repo: &str) -> Result<()> {
        self.run(sql!("UPDATE runs SET key = key || ? WHERE id = ?", format!(" ({repo}, {run})"), run)).await
    }

    /// Carries over all but the findings, which must have been moved, and deletes `from`. No run may be in both.
    pub async fn merge_repo(&mut self, from: &Repo, into: &Repo) -> Result<()> {
        let runs = self.contents(from.id).await?.runs;
        self.untally(&runs, &[]).await?;
        let a = from.id;
        let b = into.id;
        let namesakes = || {
            sql!(
                "properties mine JOIN properties theirs ON theirs.name = mine.name AND theirs.repo_id = ? WHERE mine.repo_id = ?",
                b,
                a
            )
        };
        let same_target = || {
            sql!("targets mine JOIN targets theirs ON (theirs.campaign_id, theirs.role, theirs.name) = (mine.campaign_id, mine.role, mine.name)
            AND theirs.repo_id = ? WHERE mine.repo_id = ?", b, a)
        };
        for statement in [
            sql!("UPDATE results SET property_id = (SELECT theirs.id FROM ? AND mine.id = property_id) WHERE property_id IN (SELECT mine.id FROM ?)", namesakes(), namesakes()),
            sql!("UPDATE properties SET (profile, is_plain) = (SELECT COALESCE(theirs.profile, mine.profile), theirs.is_plain AND mine.is_plain FROM ? AND theirs.id = properties.id)
                WHERE id IN (SELECT theirs.id FROM ?)", namesakes(), namesakes()),
            sql!("UPDATE assignments SET target_id = (SELECT theirs.id FROM ? AND mine.id = target_id) WHERE target_id IN (SELECT mine.id FROM ?)", same_target(), same_target()),
            sql!("UPDATE targets SET repo_id = ? WHERE repo_id = ? AND id NOT IN (SELECT mine.id FROM ?)", b, a, same_target()),
            sql!("UPDATE findings SET origin_repo_id = ? WHERE origin_repo_id = ?", b, a),
            // The others have the repo itself for their subject.
            sql!("UPDATE jobs SET repo_id = ? WHERE repo_id = ? AND kind NOT IN ('sources', 'setup', 'survey')", b, a),
        ] {
            self.run(statement).await?;
        }
        self.keep_higher_roles(a, b).await?;
        for (table, is_outranked) in CARRIED {
            self.hand_over(table, "repo_id", is_outranked, &[(a.0, b.0)]).await?;
        }
        self.add_former_name(&from.name, b).await?;
        self.redirect_audits(from, Some(into)).await?;
        self.drop_repo(a).await
    }
}
