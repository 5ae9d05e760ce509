//! What a project is willing to receive.

use casebook_model::upstream::policy::{Channel, Policy, TrailerRule};

use crate::prelude::*;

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
        max_diff_lines: form.number("max_diff_lines")?.unwrap_or(usual.max_diff_lines),
        min_score: form.number("min_score")?.unwrap_or(usual.min_score),
        max_open: form.number("max_open")?.unwrap_or(usual.max_open),
        max_per_day: form.number("max_per_day")?.unwrap_or(usual.max_per_day),
        keep_security_private: form.is_ticked("keep_security_private"),
        ask_on_forge: form.is_ticked("ask_on_forge"),
        accept_by_link: form.is_ticked("accept_by_link"),
    })
}

#[component]
pub fn PolicyFields() -> impl IntoView {
    view! {
        <Field label="Link to the project's rules" name="source_url" hint="Where the project states its rules, such as its contributing guide." />
        <Choice label="What the project accepts" name="channel" options=options(Channel::ALL.iter().map(|it| (it, it.label())))
            hint="Whatever you choose, no fix is sent that a maintainer has not accepted." />
        <Tick label="Open an issue before each pull request" name="issue_first" />
        <Tick label="Each pull request needs a regression test" name="regression_test" />
        <Tick label="Keep security findings private" name="keep_security_private" />
        <Tick label="A reviewer may ask the maintainers on the forge, in one short issue" name="ask_on_forge" />
        <Tick label="A maintainer may accept through a private link" name="accept_by_link" hint="Casebook cannot verify who opens a link." />
        <div class="row">
            <Field label="Most pull requests and issues open at once" name="max_open" />
            <Field label="Most sent in 24 hours" name="max_per_day" />
            <Field label="Largest fix, in lines" name="max_diff_lines" />
            <Field label="Minimum score, out of 15" name="min_score" />
        </div>
        <h2>"Wording"</h2>
        <Tick label="A person writes each description" name="human_description" />
        <Tick label="A person signs off each commit" name="sign_off" />
        <Choice label="Assisted-by trailer" name="assisted_by" options=options(TrailerRule::ALL.iter().map(|it| (it, it.label()))) />
        <Field label="Title format" name="title_format" hint="Such as `fix({module}): {title}`." />
        <TextArea label="Disclosure" name="disclosure" rows=2 hint="This text ends the description of every pull request and issue." />
    }
}
