//! What a project is willing to receive.

use casebook_model::upstream::policy::{Channel, Policy, TrailerRule};
use leptos::prelude::*;

use crate::{
    failure::Failure,
    form::Typed,
    ui::fields::{area, choice, field, tick},
};

pub fn read(form: &Typed) -> Result<Policy, Failure> {
    let usual = Policy::default();
    Ok(Policy {
        source_url: form.text("source_url"),
        channel: form.parsed("channel")?.unwrap_or(usual.channel),
        issue_first: form.is_ticked("issue_first"),
        human_description: form.is_ticked("human_description"),
        disclosure: form.text("disclosure").unwrap_or(usual.disclosure),
        assisted_by: form.parsed("assisted_by")?.unwrap_or(usual.assisted_by),
        sign_off: form.is_ticked("sign_off"),
        title_format: form.text("title_format").unwrap_or(usual.title_format),
        regression_test: form.is_ticked("regression_test"),
        max_diff_lines: form.parsed("max_diff_lines")?.unwrap_or(usual.max_diff_lines),
        min_score: form.parsed("min_score")?.unwrap_or(usual.min_score),
        max_open: form.parsed("max_open")?.unwrap_or(usual.max_open),
        max_per_day: form.parsed("max_per_day")?.unwrap_or(usual.max_per_day),
        keep_security_private: form.is_ticked("keep_security_private"),
    })
}

pub fn fields(form: &Typed) -> AnyView {
    let field = |label, name, hint| field(label, name, form.get(name), hint);
    let tick = |label, name| tick(label, name, form.is_ticked(name), "");
    let heading = |text: &'static str| view! { <h2>{text}</h2> }.into_any();
    let channels = Channel::ALL.iter().map(|it| (it.word(), it.label()));
    let rules = TrailerRule::ALL.iter().map(|it| (it.word(), it.label()));
    let limits = vec![
        field("Most open at once", "max_open", ""),
        field("Most in 24 hours", "max_per_day", ""),
        field("Largest fix, in lines", "max_diff_lines", ""),
        field("Least score, of 15", "min_score", ""),
    ];
    vec![
        field("Source", "source_url", "Where the project states its rules, such as its contributing guide."),
        choice(
            "What it takes",
            "channel",
            form.get("channel"),
            channels,
            "Whatever you choose, nothing goes out that a maintainer has not accepted.",
        ),
        tick("Open an issue before each pull request", "issue_first"),
        tick("Each pull request needs a regression test", "regression_test"),
        tick("Keep security findings private", "keep_security_private"),
        view! { <div class="row">{limits}</div> }.into_any(),
        heading("Wording"),
        tick("A person writes each description", "human_description"),
        tick("A person signs off each commit", "sign_off"),
        choice("Assisted-by trailer", "assisted_by", form.get("assisted_by"), rules, ""),
        field("Title format", "title_format", "Such as `fix({module}): {title}`."),
        area("Disclosure", "disclosure", form.get("disclosure"), 2, "It ends every description."),
    ]
    .into_any()
}
