//! Where a repo's code is, and how its tests are run.

use casebook_model::proof::Recipe;

use crate::prelude::*;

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
        timeout_seconds: form.number("timeout_seconds")?,
    })
}

#[component]
pub fn ReplayFields() -> impl IntoView {
    view! {
        <h2>"Where the code is"</h2>
        <p class="muted">"Once that is set, a worker replays the findings that are not rejected, the best first. For a package on PyPI, crates.io or npm, it "<a href=to::sources()>"proposes a source"</a>" by itself."</p>
        <Field label="Git URL" name="git"
            hint="A finding is replayed at its revision, or else at the commit that was current when its run began." />
        <Field label="Or a package" name="package"
            hint="`NAME` on PyPI, `crate:NAME` or `npm:NAME`, perhaps with `==VERSION`. A finding's revision is taken as its version. With neither, the release of the run's day is." />
        <Field label="More PyPI packages" name="requirements" hint="Those that the tests need, with spaces between." />
        <Field label="The repo's own tests" name="suite"
            hint="A command, such as `python -m pytest -q`. It runs before and after each patch." />
        <Field label="Time limit" name="timeout_seconds"
            hint="Seconds for one test. If empty: 20 for a Python script, 60 for a Python test, and 120 for any other." />
        <h2>"The repo's own commands"</h2>
        <p class="muted">"Python, Rust, JavaScript and Go need none of these. What is left empty is taken from "<code>"casebook.toml"</code>" in the repo, if it has one."</p>
        <Field label="Prepare" name="prepare"
            hint="Fetches dependencies. It alone has the network, and runs before any report's code is there." />
        <Field label="Test file" name="test_file" hint="Where a finding's test is written, such as `tests/replay.rs`." />
        <Field label="Test command" name="test" hint="Runs that file, with the seed in `CASEBOOK_SEED`." />
        <Field label="Script file" name="script_file" hint="Where a finding's script is written." />
        <Field label="Script command" name="script" hint="Runs that file." />
        <Field label="Property command" name="property"
            hint="Runs the repo's own test that `CASEBOOK_PROPERTY` names, for a finding with no code." />
    }
}
