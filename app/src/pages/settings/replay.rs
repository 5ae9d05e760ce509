//! Where a repo's code is, and how its tests are run.

use casebook_model::replay::Recipe;
use leptos::prelude::*;

use crate::{failure::Failure, form::Typed, ui::fields::field};

pub fn read(form: &Typed) -> Result<Recipe, Failure> {
    Ok(Recipe {
        git: form.text("git"),
        package: form.text("package"),
        requirements: form.get("requirements").split_whitespace().map(Into::into).collect(),
        prepare: form.text("prepare"),
        test_file: form.text("test_file"),
        test: form.text("test"),
        script_file: form.text("script_file"),
        script: form.text("script"),
        property: form.text("property"),
        suite: form.text("suite"),
        timeout_seconds: form.parsed("timeout_seconds")?,
    })
}

pub fn fields(form: &Typed) -> AnyView {
    let field = |label, name, hint| field(label, name, form.get(name), hint);
    let code = vec![
        field(
            "Git URL",
            "git",
            "A finding is replayed at its revision, or else at the commit that was current when its run began.",
        ),
        field(
            "Or a PyPI package",
            "package",
            "`NAME` or `NAME==VERSION`. A finding's revision is taken as its version. With neither, the release of the run's day is.",
        ),
        field("More PyPI packages", "requirements", "Those that the tests need, with spaces between."),
        field(
            "The repo's own tests",
            "suite",
            "A command, such as `python -m pytest -q`. It runs before and after each patch.",
        ),
        field(
            "Time limit",
            "timeout_seconds",
            "Seconds for one test. If empty: 20 for a Python script, 60 for a Python test, and 120 for a command.",
        ),
    ];
    let commands = vec![
        field(
            "Prepare",
            "prepare",
            "Fetches dependencies. It alone has the network, and runs before any report's code is there.",
        ),
        field("Test file", "test_file", "Where a finding's test is written, such as `tests/replay.rs`."),
        field("Test command", "test", "Runs that file, with the seed in `CASEBOOK_SEED`."),
        field("Script file", "script_file", "Where a finding's script is written."),
        field("Script command", "script", "Runs that file."),
        field(
            "Property command",
            "property",
            "Runs the repo's own test that `CASEBOOK_PROPERTY` names, for a finding with no code.",
        ),
    ];
    view! {
        <h2>"Where the code is"</h2>
        <p class="muted">"Once that is set, a worker replays the findings that are not rejected, the best first. For a Python package, it "<a href="/sources">"proposes a source"</a>" by itself."</p>
        {code}
        <h2>"For languages other than Python"</h2>
        <p class="muted">"What is left empty is taken from "<code>"casebook.toml"</code>" in the repo, if it has one."</p>
        {commands}
    }
    .into_any()
}
