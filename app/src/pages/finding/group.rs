//! The finding's group: why each report is in it, what nearly joined, and how to correct both.

use casebook_model::{grouping::Likeness, stored::Joined, text::counted};
use casebook_service::{GroupMember, NearMiss};
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    links,
    widgets::{finding_line, hidden, link},
};

fn why(likeness: &Likeness) -> String {
    let reasons =
        if likeness.reasons.is_empty() { "some shared words".to_owned() } else { likeness.reasons.join(", ") };
    format!("{}% alike: {reasons}", likeness.percent)
}

impl Pane<'_> {
    fn button(&self, fields: AnyView, action: &'static str, label: String, class: &'static str) -> Option<AnyView> {
        let fields = view! { {fields}<button class=class name="do" value=action>{label}</button> };
        self.dossier.can_review.then(|| self.form(None, "", fields.into_any()))
    }

    pub(super) fn misplaced(&self) -> AnyView {
        let Some(repo) = &self.dossier.row.belongs_to else { return ().into_any() };
        view! {
            <div class="notice warn">
                <p>"The target seems to belong to "{link(links::repo(repo), repo)}". If you move this, its cost stays with its run."</p>
                {self.button(hidden("repo", repo), "move", format!("Move to {repo}"), "")}
            </div>
        }
        .into_any()
    }

    pub(super) fn group(&self) -> AnyView {
        let dossier = self.dossier;
        let size = dossier.row.group_size;
        let members = (size > 1).then(|| {
            let rest = (size > dossier.members.len() as i64).then(|| {
                let all =
                    links::with_query("/queue", &[("q", &format!("group:{}", dossier.row.group)), ("each", "true")]);
                view! { <p>"These are the best. "{link(all, "List all")}</p> }
            });
            view! {
                <details open={size <= 4}>
                    <summary>{format!("{} of this bug; a verdict covers them all", counted(size, "report"))}</summary>
                    <ul class="lines">{dossier.members.iter().map(|member| self.member(member)).collect_view()}</ul>
                    {rest}
                </details>
            }
        });
        let near = (!dossier.near_misses.is_empty()).then(|| {
            view! {
                <p class="muted">"Near misses, which were kept apart:"</p>
                <ul class="lines">{dossier.near_misses.iter().map(|near| self.near_miss(near)).collect_view()}</ul>
            }
        });
        view! {
            <section class="group">
                <h3>"Group"</h3>
                {(size == 1).then(|| view! { <p class="muted">"This is the only report of this bug."</p> })}
                {members}
                {near}
                {dossier.can_review.then(|| self.corrections())}
            </section>
        }
        .into_any()
    }

    fn member(&self, GroupMember { finding, joined }: &GroupMember) -> AnyView {
        let how = match joined {
            Joined::First => "the first report".to_owned(),
            Joined::Matched { nearest, likeness } => format!("like #{nearest}, {}", why(likeness)),
            Joined::Merged { by } => format!("merged by {by}"),
            Joined::Split { by } => format!("split off by {by}"),
        };
        let this = if finding.id == self.dossier.row.id { " (this one)" } else { "" };
        let inherited = if finding.inherited { "; inherits the verdict" } else { "" };
        let split = self.button(hidden("other", finding.id), "split", "Split off".into(), "quiet");
        finding_line(
            finding,
            view! { <div class="muted why">{format!("#{}{this}: {how}{inherited}", finding.id)}{split}</div> }
                .into_any(),
        )
    }

    fn near_miss(&self, NearMiss { finding, likeness }: &NearMiss) -> AnyView {
        let merge = self.button(hidden("other", finding.id), "merge", "Same bug: merge".into(), "quiet");
        let text = format!("#{}, {}: {}", finding.id, counted(finding.group_size, "report"), why(likeness));
        finding_line(finding, view! { <div class="muted why">{text}{merge}</div> }.into_any())
    }

    fn corrections(&self) -> AnyView {
        let merge = view! {
            <label>"Same bug as finding" <input name="other" inputmode="numeric" placeholder="#123" required /></label>
            <button name="do" value="merge">"Merge"</button>
        };
        let relocate = view! {
            <label>"Belongs to repo" <input name="repo" required /></label>
            <button name="do" value="move">"Move"</button>
        };
        view! {
            <details>
                <summary>"Merge with another finding, or move to another repo"</summary>
                {self.form(None, "inline", merge.into_any())}
                {self.form(None, "inline", relocate.into_any())}
            </details>
        }
        .into_any()
    }
}
