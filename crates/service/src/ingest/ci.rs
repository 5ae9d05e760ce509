//! Comparing an upload with what is known: which of its failures are new.

use std::collections::{HashMap, HashSet};

use casebook_api::repos::settings::Section;
use casebook_model::{
    access::Scope,
    campaigns::work::is_same_property,
    findings::{
        claim::Claim,
        grouping::{Likeness, Match},
        query::{Query, Term, Test},
    },
    ids::{FindingId, GroupId},
    ingest::{
        ci::{BranchKind, CiSettings, FailureStanding, calls_or_defines, function_of},
        fixed::TestId,
        run::Upload,
    },
    text::search_words,
};
use casebook_store::{FindingState, Numbered, Search, Searcher};

use super::Intake;
use crate::Result;

/// How many findings that name a test are read, to see whether the test is theirs.
const REPORTS_READ: usize = 50;

/// What is gathered of the upload in hand.
#[derive(Default)]
pub(crate) struct Comparison {
    /// `None` unless it names its branch.
    branch: Option<(BranchKind, String)>,
    /// Each of its findings, with its title.
    pub reported: Vec<(FindingId, String)>,
    /// Those that it has added.
    stored: HashMap<FindingId, GroupId>,
    /// The groups that it has begun, or brought back.
    opened: HashSet<GroupId>,
}

impl Comparison {
    pub fn stored(&mut self, state: &FindingState, opens_group: bool) {
        self.stored.insert(state.id, state.group);
        self.opened.extend(opens_group.then_some(state.group));
    }

    /// Where a fixed bug would be back. On another branch than the default it is not.
    pub fn sighted_at(&self, revision: Option<&String>) -> Option<String> {
        match &self.branch {
            Some((BranchKind::Other, _)) => None,
            branch => revision.or(branch.as_ref().map(|it| &it.1)).cloned(),
        }
    }
}

/// Whether a failure is that of the test in a report. Tests share names, so unless the report also gives the
/// test's place, the failure must show the report's target.
fn is_test_of(report: &Claim, failure: &Claim, test: &str) -> bool {
    let has_test = report.property_test.as_deref().is_some_and(|code| calls_or_defines(code, function_of(test)));
    let shows = |target: &&str| failure.output.as_deref().is_some_and(|it| calls_or_defines(it, function_of(target)));
    let has_name = report.property.as_deref().is_some_and(|it| is_same_property(it, test));
    let failed = TestId::new(test, failure.scope.as_deref());
    let named = report.property.as_deref().map(|name| TestId::new(name, report.scope.as_deref()));
    let names_in_full =
        named.is_some_and(|it| it.has_place() && it.has_scope() == failed.has_scope() && it.is(&failed));
    report.signature.is_none() && (names_in_full || ((has_test || has_name) && report.target_paths().iter().any(shows)))
}

impl Intake<'_> {
    pub(super) async fn ci_settings(&mut self) -> Result<CiSettings> {
        if self.ci.is_none() {
            self.ci = Some(self.db.setting(self.repo, Section::Ci).await?);
        }
        Ok(self.ci.clone().unwrap_or_default())
    }

    pub(super) async fn begin_comparison(&mut self, upload: &Upload) -> Result<()> {
        if let Some(name) = upload.run().and_then(|run| run.branch.clone()) {
            self.comparison.branch = Some((self.ci_settings().await?.kind_of(Some(&name)), name));
        }
        Ok(())
    }

    /// The one bug whose report brought the test that has now failed in CI.
    pub(super) async fn report_with_test(&mut self, failure: &Claim) -> Result<Option<Match>> {
        let is_from_ci = self.comparison.branch.is_some() && failure.signature.is_some();
        if !is_from_ci {
            return Ok(None);
        }
        let Some(test) = failure.property.as_deref() else { return Ok(None) };
        let words = Vec::from_iter(search_words(function_of(test)));
        if words.is_empty() {
            return Ok(None);
        }
        let query =
            &Query { terms: vec![Term { negated: false, any: vec![Test::Text { words, prefix: false }] }], sort: None };
        let search =
            Search { query, scope: &Scope::Repos(vec![self.repo]), searcher: &Searcher::default(), grouped: false };
        let mut reports = Vec::new();
        for row in self.db.search(search, None, REPORTS_READ).await?.rows {
            let text = self.db.finding_text(row.id).await?;
            reports.extend(text.filter(|it| is_test_of(&it.claim, failure, test)).map(|_| (row.group, row.id)));
        }
        let Some(&(group, nearest)) = reports.first().filter(|first| reports.iter().all(|it| it.0 == first.0)) else {
            return Ok(None);
        };
        // A cluster of its own, in which later failures of the test find it.
        let cluster = GroupId(self.next_id(Numbered::Groups).await?);
        let likeness = Likeness { percent: 100, reasons: vec!["the report's own test fails".into()] };
        Ok(Some(Match { group, cluster, exemplars: 0, nearest, likeness }))
    }

    pub(super) async fn end_comparison(&mut self, upload: &Upload) -> Result<()> {
        let Comparison { branch, reported, stored, opened } = std::mem::take(&mut self.comparison);
        let mut new: HashSet<FindingId> = stored.iter().filter(|it| opened.contains(it.1)).map(|it| *it.0).collect();
        if let Some((kind, _)) = &branch
            && !reported.is_empty()
        {
            let all = Vec::from_iter(reported.iter().map(|it| it.0));
            let stored = Vec::from_iter(stored.into_keys());
            let default = self.ci_settings().await?.default_branch;
            new.extend(self.db.unknown_failures(&all, &stored, &default, *kind == BranchKind::Other).await?);
        }
        for (id, title) in &reported {
            let standing = if new.contains(id) { FailureStanding::New } else { FailureStanding::Known };
            self.receipt.failures.add(standing, *id, title);
        }
        let Some(run) = upload.run() else { return Ok(()) };
        self.receipt.failures.broken = run.properties.iter().filter(|it| it.is_broken()).count() as i64;
        match branch {
            Some((BranchKind::Default, name)) => self.close_failures(run, run.revision.clone().unwrap_or(name)).await,
            _ => Ok(()),
        }
    }
}
