//! What a list shows of a finding.

use std::collections::HashMap;

use casebook_api::findings::FindingRow;
use casebook_model::{
    access::Scope,
    findings::{review::Facts, score::Score},
    ids::FindingId,
};

use super::select::{JOINED, rightful_repo};
use crate::{
    Db, Result,
    campaigns::checks::{latest_check, summary},
    database::{row::Row, sql::within},
};

fn finding_row(row: &Row) -> Result<FindingRow> {
    let id = row.get("id")?;
    let facts = row.json_or_default::<Facts>("facts")?.standing();
    Ok(FindingRow {
        id,
        repo: row.get("repo")?,
        sample: row.get("is_sample")?,
        title: row.get("title")?,
        target: row.opt("target")?,
        failing_input: row.opt("failing_input")?,
        source_name: row.opt("source_name")?,
        severity: row.opt_word("severity")?,
        types: row.json("types")?,
        group: row.get("group_id")?,
        group_size: row.get("size")?,
        stage: facts.stage(),
        reason: facts.reason(),
        inherited: facts.verdict.is_some()
            && row.json_or_default::<Facts>("own_facts")?.verdict.map(|it| it.value)
                != facts.verdict.as_ref().map(|it| it.value),
        facts,
        assignee: row.opt("assignee")?,
        score: score(row)?,
        imported_scores: row.json_or_default("imported_scores")?,
        blind: row.get("blind")?,
        replay: row.opt_json("replay")?,
        check: summary(row)?,
        run: row.opt("run_id")?,
        belongs_to: row.opt("belongs_to")?,
    })
}

impl Db {
    /// The findings among `ids` that are within the scope, in the order given.
    pub async fn finding_rows(&mut self, ids: &[FindingId], scope: &Scope) -> Result<Vec<FindingRow>> {
        let select = sql!(
            "SELECT f.id, f.title, f.target, f.failing_input, f.source_name, f.severity, f.types, f.group_id, f.total,
                f.reproducibility, f.legitimacy, f.impact, f.provisional, f.replay, f.imported_scores, f.facts AS own_facts,
                f.valid IS NULL AND EXISTS (SELECT 1 FROM audit_findings WHERE finding_id = f.id AND audit_findings.valid IS NULL) AS blind,
                g.size, g.facts, r.name AS repo, r.is_sample, u.name AS assignee,
                CASE WHEN ? THEN f.run_id END AS run_id, CASE WHEN NOT r.is_sample THEN ? END AS belongs_to,
                ? AS conclusion, ? AS is_imported
             FROM ? JOIN repos r ON r.id = f.repo_id LEFT JOIN users u ON u.id = g.assignee_id
             WHERE f.id IN (?) AND ?",
            within("f.origin_repo_id", scope),
            rightful_repo(scope),
            latest_check("conclusion"),
            latest_check("is_imported"),
            sql!(JOINED),
            ids,
            within("f.repo_id", scope)
        );
        let mut rows: HashMap<_, _> =
            self.all(select, finding_row).await?.into_iter().map(|row| (row.id, row)).collect();
        Ok(ids.iter().filter_map(|id| rows.remove(id)).collect())
    }
}

pub(crate) fn score(row: &Row) -> Result<Score> {
    Ok(Score {
        total: row.get("total")?,
        reproducibility: row.get("reproducibility")?,
        legitimacy: row.get("legitimacy")?,
        impact: row.get("impact")?,
        provisional: row.get("provisional")?,
    })
}
