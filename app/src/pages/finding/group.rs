//! The finding's group: why each report is in it, what nearly joined, and how to correct both.

use casebook_api::findings::{FindingRow, Joined};
use casebook_model::{findings::grouping::Likeness, proof::cross_test::Overlap};
use casebook_service::{FindingDetail, GroupMember, NearMiss};

use super::FindingForm;
use crate::prelude::*;

fn why(likeness: &Likeness) -> String {
    let reasons =
        if likeness.reasons.is_empty() { "some shared words".to_owned() } else { likeness.reasons.join(", ") };
    format!("{}% alike: {reasons}", likeness.percent)
}

fn how_it_joined(GroupMember { finding, joined }: &GroupMember, is_shown: bool) -> String {
    let how = match joined {
        Joined::First => "the first report".to_owned(),
        Joined::Matched { nearest, likeness } => format!("like #{nearest}, {}", why(likeness)),
        Joined::Merged { by } => format!("merged by {by}"),
        Joined::Split { by } => format!("split off by {by}"),
    };
    let this = if is_shown { " (this one)" } else { "" };
    format!("#{}{this}: {how}{}", finding.id, if finding.inherited { "; the verdict covers it too" } else { "" })
}

#[component]
pub fn Misplaced(detail: Arc<FindingDetail>) -> impl IntoView {
    detail.row.belongs_to.clone().map(|repo| {
        let label = format!("Move to {repo}");
        view! {
            <div class="notice warn">
                <p>"This report seems to be about the code of "<RepoLink name=&repo />". If you move it there, the cost of its run stays here."</p>
                {detail.can_review.then(|| view! {
                    <FindingForm name="misplaced" hidden=vec![("repo", repo)]><button name="do" value="move">{label}</button></FindingForm>
                })}
            </div>
        }
    })
}

/// The groups that replay has shown to be the same bug, and left to a person to merge.
#[component]
pub fn ProposedMerges(detail: Arc<FindingDetail>) -> impl IntoView {
    let notice = |it: &NearMiss| {
        let id = it.finding.id;
        let stage = it.finding.stage.label().to_lowercase();
        view! {
            <div class="notice">
                <p>"This seems to be the same bug as "<FindingLink id />{format!(" ({stage}): each one's patch fixes the other's test.")}</p>
                {detail.can_review.then(|| view! {
                    <FindingForm name=format!("proposed{id}") hidden=vec![("other", id.to_string())]><button name="do" value="merge">"Merge them"</button></FindingForm>
                })}
            </div>
        }
    };
    detail.near_misses.iter().filter(|it| it.overlap == Some(Overlap::Mutual)).map(notice).collect_view()
}

/// Another finding, and how it relates to this one. `correction` is an action, with its button's label.
#[component]
fn Relative(row: FindingRow, relation: String, correction: Option<(&'static str, &'static str)>) -> impl IntoView {
    let id = row.id;
    let button = correction.map(|(action, label)| {
        view! {
            <FindingForm name=format!("{action}{id}") hidden=vec![("other", id.to_string())]>
                <button class="quiet" name="do" value=action>{label}</button>
            </FindingForm>
        }
    });
    view! { <FindingLine row><div class="muted why">{relation}{button}</div></FindingLine> }
}

#[component]
pub fn Group(detail: Arc<FindingDetail>) -> impl IntoView {
    let size = detail.row.group_size;
    let may = detail.can_review;
    let member = |it: &GroupMember| {
        let relation = how_it_joined(it, it.finding.id == detail.row.id);
        view! { <Relative row=it.finding.clone() relation correction=may.then_some(("split", "Split off")) /> }
    };
    let near_miss = |NearMiss { finding, likeness, overlap }: &NearMiss| {
        let tried = overlap.map(|it| format!("{}. ", it.label())).unwrap_or_default();
        let relation = format!("#{}, {}: {tried}{}", finding.id, counted(finding.group_size, "report"), why(likeness));
        view! { <Relative row=finding.clone() relation correction=may.then_some(("merge", "Same bug: merge")) /> }
    };
    let all = to::search(&format!("group:{}", detail.row.group)).with("each", true);
    let members = (size > 1).then(|| view! {
        <details open={size <= 4}>
            <summary>{format!("{} of this finding. One verdict covers them all", counted(size, "report"))}</summary>
            <ul class="lines">{detail.members.iter().map(member).collect_view()}</ul>
            {(size > detail.members.len() as i64).then(|| view! { <p>"These have the highest scores. "<Link to=all text="List all" /></p> })}
        </details>
    });
    let near_misses = (!detail.near_misses.is_empty()).then(|| {
        view! {
            <p class="muted">"Similar findings, which were not merged with this one:"</p>
            <ul class="lines">{detail.near_misses.iter().map(near_miss).collect_view()}</ul>
        }
    });
    view! {
        <section class="group">
            <h3>"Reports"</h3>
            {(size == 1).then(|| view! { <p class="muted">"This finding has only this report."</p> })}
            {members}
            {near_misses}
            {may.then(Corrections)}
        </section>
    }
}

#[component]
fn Corrections() -> impl IntoView {
    view! {
        <Fold title="Merge with another finding, or move to another repo" look="corrections">
            <FindingForm name="merge">
                <Field label="Same bug as finding" name="other" placeholder="#123" required=true />
                <button name="do" value="merge">"Merge"</button>
            </FindingForm>
            <FindingForm name="move">
                <Field label="Belongs to repo" name="repo" required=true />
                <button name="do" value="move">"Move"</button>
            </FindingForm>
        </Fold>
    }
}
