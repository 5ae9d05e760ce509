//! The controls that answer a finding. `data-key` gives a control its key on the desk.

use casebook_model::review::{Family, Plan, Reason, Stage};
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    highlight::escape,
    widgets::{hidden, option},
};

fn key_hint(key: Option<char>) -> AnyView {
    key.map(|key| view! { <kbd aria-hidden="true">{key.to_string()}</kbd> }).into_any()
}

pub fn verdict_button(action: &str, label: &'static str, key: char, class: &'static str) -> AnyView {
    view! {
        <button class=class name="do" value=action.to_owned() data-key=key.to_string() aria-keyshortcuts=key.to_string()>
            {label}
            {key_hint(Some(key))}
        </button>
    }
    .into_any()
}

fn menu(label: &'static str, key: Option<char>, class: &'static str, choices: Vec<AnyView>) -> AnyView {
    view! {
        <details class="menu up">
            <summary class=class data-key=key.map(String::from)>{label}{key_hint(key)}</summary>
            <div class="choices">{choices}</div>
        </details>
    }
    .into_any()
}

/// `action` is `reject` or `decline`.
pub fn reason_menu(action: &'static str, label: &'static str, key: Option<char>) -> AnyView {
    let family = |family: &Family| {
        let reasons = Reason::offered().filter(|(_, reason)| reason.family() == *family);
        let buttons =
            reasons.map(|(key, reason)| verdict_button(&format!("{action}:{reason}"), reason.label(), key, "quiet"));
        view! { <fieldset><legend>{family.label()}</legend>{buttons.collect_view()}</fieldset> }.into_any()
    };
    menu(label, key, "button", Family::ALL.iter().map(family).collect())
}

impl Pane<'_> {
    /// The three questions that settle most findings, each with its answer.
    pub(super) fn triage(&self) -> AnyView {
        if !self.dossier.can_review
            || !matches!(self.dossier.row.stage, Stage::Unreviewed | Stage::Regressed | Stage::Discuss)
        {
            return ().into_any();
        }
        let questions = [
            ("Does the failure break a documented guarantee?", "confirm", "It is a bug: confirm", "c"),
            (
                "Is the input outside a precondition?",
                "reject:outside_domain",
                "The generator is too broad: reject",
                "r 2",
            ),
            ("Is the contract silent?", "discuss", "Ask the maintainers: discuss", "d"),
        ];
        let question = |(question, action, answer, keys): (&'static str, &'static str, &'static str, &'static str)| {
            view! { <li>{question}<button class="quiet" form="answer" name="do" value=action>{answer}<kbd aria-hidden="true">{keys}</kbd></button></li> }
        };
        view! { <ol class="triage" aria-label="Triage questions">{questions.map(question)}</ol> }.into_any()
    }

    pub(super) fn answer_bar(&self) -> AnyView {
        let dossier = self.dossier;
        if !dossier.can_review {
            return ().into_any();
        }
        let facts = &dossier.row.facts;
        let seen = [facts.verdict.as_ref().map(|it| it.stamp.event), facts.decision.as_ref().map(|it| it.stamp.event)];
        // The accent goes to the step that is due.
        let awaits_maintainer = dossier.can_decide && dossier.row.stage == Stage::Confirmed;
        let decision = dossier.can_decide.then(|| {
            let plans = Plan::ALL.iter().zip('1'..).map(|(plan, key)| verdict_button(&format!("accept:{plan}"), plan.label(), key, "quiet"));
            let shown = dossier.last_replay.as_ref().filter(|it| it.patch_of(dossier.fix.version).is_some());
            view! {
                {hidden("fix_version", dossier.fix.version)}
                {shown.map(|replay| hidden("replay", replay.id))}
                <div class="actions decision" role="group" aria-label="Maintainer's decision">
                    {menu("Accept", Some('a'), if awaits_maintainer { "button primary" } else { "button" }, plans.collect())}
                    {reason_menu("decline", "Decline", None)}
                </div>
            }
        });
        let fields = view! {
            {hidden("next", &self.next)}
            {seen.map(|event| event.map(|event| hidden("seen", event)))}
            <div class="note">
                <textarea
                    id="note"
                    name="note"
                    rows="1"
                    aria-label="Note"
                    placeholder="Note or comment (n)"
                    inner_html=escape(&self.draft)
                ></textarea>
                <button id="comment" name="do" value="comment">"Comment"</button>
            </div>
            <div class="actions">
                {verdict_button("confirm", "Confirm", 'c', if Stage::OPEN.contains(&dossier.row.stage) { "primary" } else { "" })}
                {reason_menu("reject", "Reject", Some('r'))}
                {verdict_button("discuss", "Discuss", 'd', "")}
                {self.assignment()}
                {decision}
            </div>
        };
        self.form(Some("answer"), "answer", fields.into_any())
    }

    fn assignment(&self) -> AnyView {
        let assignee = self.dossier.row.assignee.as_deref().unwrap_or_default();
        let members = self.dossier.reviewers.iter().map(|name| option(name, name, assignee)).collect_view();
        view! {
            <details class="menu up">
                <summary class="button quiet">{if assignee.is_empty() { "Assign".to_owned() } else { format!("@{assignee}") }}</summary>
                <div class="inline">
                    <label>"Assignee" <select name="assignee">{option("", "Nobody", assignee)}{members}</select></label>
                    <button name="do" value="assign">"Save"</button>
                </div>
            </details>
            <button hidden name="do" value="take" data-key="i"></button>
        }
        .into_any()
    }
}
