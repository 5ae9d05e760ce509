//! The list that an address of the queue stands for, and its findings in the form that the desk takes.

use std::sync::Arc;

use casebook_api::{findings::FindingRow, versions};
use casebook_islands::desk::{Fact, FixShown, List, ListRequest, NextRows, Pane, Row};
use casebook_model::{
    access::Ability,
    findings::{
        query::{Query, Sort},
        review::{Stage, Stamp},
        score::Dimension,
    },
    repo::Repo,
    text::counted,
    version::Version,
};
use casebook_service::{COUNTED, FindingDetail, PageRequest};

use crate::{
    failure::Failure,
    kit::Label,
    pages::{finding, queue::Filters},
    parts::{opinion_label, replay_labels, sample_label, stage_label, total_label},
    to::{self, Href},
    visit::Visit,
};

const MOST_ROWS: usize = 2_000;

pub struct Listing {
    pub(super) visit: Visit,
    pub filters: Filters,
    /// Without the finding that is shown, and what came of the last form.
    pub address: Href,
    /// The imported score that the list is sorted by.
    sorted_by: Option<String>,
}

#[derive(Default)]
pub struct Loaded {
    pub list: List,
    pub rows: Vec<FindingRow>,
    /// Also among those that are left out, since their bug is listed in its right repo.
    pub has_misplaced: bool,
}

impl Listing {
    pub fn of(visit: &Visit) -> Result<Self, Failure> {
        let filters: Filters = visit.guest.query()?;
        let sorted_by = match filters.query().parse::<Query>().ok().and_then(|query| query.sort) {
            Some(Sort::Imported(name)) => Some(name),
            _ => None,
        };
        let address = visit.guest.here.clone().without("finding").without("done").without("unseen");
        Ok(Self { visit: visit.clone(), filters, address, sorted_by })
    }

    /// The page that shows a finding: in this list, or else alone.
    pub(super) fn page_of(&self, row: &FindingRow) -> Href {
        if self.address.path() == to::QUEUE {
            self.address.clone().with("finding", row.id)
        } else {
            to::finding(row.id)
        }
    }

    /// `repos` are those that the visitor can read.
    pub async fn load(&self, request: ListRequest, repos: &[Repo]) -> Result<Loaded, Failure> {
        let service = self.visit.service();
        let actor = &self.visit.actor;
        let request = PageRequest {
            query: self.filters.query(),
            grouped: !self.filters.each,
            after: request.after.or(self.address.get("after").map(Into::into)),
            limit: request.limit.min(MOST_ROWS),
        };
        let mut page = service.findings().list(actor, &request).await?;
        let has_misplaced = page.rows.iter().any(|row| row.belongs_to.is_some());
        let repeats =
            if request.grouped { service.review().repeats_among(actor, &page.rows).await? } else { Vec::new() };
        page.rows.retain(|row| !repeats.contains(&row.id));
        let hidden = (!repeats.is_empty()).then(|| format!(", {} hidden", counted(repeats.len() as i64, "duplicate")));
        let count = service.findings().count(actor, &request.query, request.grouped).await?;
        let list = List {
            rows: self.rows(&page.rows, repos),
            count: counted(count, if request.grouped { "finding" } else { "report" })
                + if count == COUNTED { " or more" } else { "" }
                + &hidden.unwrap_or_default(),
            next: page
                .next
                .map(|after| NextRows { address: self.address.clone().with("after", &after).to_string(), after }),
        };
        Ok(Loaded { list, rows: page.rows, has_misplaced })
    }

    pub(super) fn rows(&self, rows: &[FindingRow], repos: &[Repo]) -> Vec<Arc<Row>> {
        let can_review =
            |name: &str| repos.iter().any(|it| it.name == name && self.visit.actor.can(Ability::Review, it.id));
        rows.iter().map(|row| self.row(row, can_review(&row.repo))).collect()
    }

    fn row(&self, row: &FindingRow, can_review: bool) -> Arc<Row> {
        let is_sorted_by = |name: &str| !row.blind && self.sorted_by.as_deref() == Some(name);
        let imported = row.imported_scores.iter().find(|score| is_sorted_by(&score.name));
        let mut notes = vec![Label::plain(&row.repo)];
        notes.extend(sample_label(row.sample));
        if row.group_size > 1 {
            notes.push(Label::strong(counted(row.group_size, "report")));
        }
        notes.extend(row.replay.iter().flat_map(replay_labels));
        notes.extend(opinion_label(row));
        if row.belongs_to.is_some() {
            notes.push(Label::mark(crate::kit::Tone::Warn, "wrong repo?"));
        }
        notes.extend(row.assignee.as_ref().map(|name| Label::plain(format!("@{name}"))));
        notes.extend(
            imported.map(|score| Label::plain(format!("imported {} {}", score.name.replace('_', " "), score.value))),
        );

        Arc::new(Row {
            id: row.id.0,
            group: row.group.0,
            page: to::finding(row.id).to_string(),
            title: row.title.clone(),
            total: total_label(row),
            stage: (row.stage != Stage::Unreviewed).then(|| stage_label(row.stage)),
            notes,
            facts: facts(row),
            is_open: Stage::OPEN.contains(&row.stage),
            can_review,
        })
    }

    pub(super) fn pane(&self, detail: FindingDetail) -> Arc<Pane> {
        let row = &detail.row;
        let facts = &detail.row.facts;
        let replay = detail.replay_with_patch();
        let pane = Pane {
            row: self.row(row, detail.can_review),
            sections: Vec::new(),
            fix: FixShown { version: detail.fix.version, replay: replay.map(|it| it.id.0) },
            assignee: row.assignee.clone().unwrap_or_default(),
            reviewers: detail.reviewers.clone(),
            can_decide: detail.can_decide,
            can_reopen: facts.verdict.is_some() && facts.decision.is_none() && facts.submission.is_none(),
            awaits_decision: detail.can_decide && row.stage == Stage::Confirmed,
            is_maintainer: detail.can_decide && !self.visit.actor.can_somewhere(Ability::Manage),
            is_proved: row.replay.as_ref().is_some_and(|replay| replay.proved),
        };
        let viewer = self.visit.at(self.page_of(row)).viewer();
        let seen = self.seen(row);
        Arc::new(Pane { sections: viewer.render(|| finding::sections(detail, seen)), ..pane })
    }

    /// The versions that changed while the reviewer did something else with a plain form.
    pub(super) fn unseen(&self) -> Vec<Version> {
        Version::split(self.visit.guest.here.get("unseen").unwrap_or_default())
    }

    pub(super) fn seen(&self, row: &FindingRow) -> Vec<Version> {
        let unseen = self.unseen();
        row.versions().into_iter().filter(|it| !unseen.contains(it)).collect()
    }
}

fn facts(row: &FindingRow) -> Vec<Fact> {
    let answer = |what: String, stamp: &Stamp| (versions::answer(stamp.event), Some(format!("{what} by {}", stamp.by)));
    let told = [
        row.facts.verdict.as_ref().map(|it| answer(it.value.describe(), &it.stamp)),
        row.facts.decision.as_ref().map(|it| answer(it.value.describe(), &it.stamp)),
        row.assignee.as_ref().map(|name| (versions::assignee(row.id, name), Some(format!("assigned to {name}")))),
    ];
    let reports = (
        versions::reports(row.id, row.group_size),
        Some(format!("regrouped, and has {} now", counted(row.group_size, "report"))),
    );
    // A replay moves the ratings too, which is no news.
    let ratings = Dimension::ALL.iter().map(|dimension| (row.rating_version(*dimension), None));
    told.into_iter()
        .flatten()
        .chain([reports])
        .chain(ratings)
        .map(|(version, words)| Fact { version: version.0, words })
        .collect()
}
