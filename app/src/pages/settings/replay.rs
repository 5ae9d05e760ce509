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
        <p class="muted">"Once Casebook knows where the code is, a worker replays the findings that are not rejected, the best first. For a package on PyPI, crates.io or npm, it "<a href=to::sources()>"proposes a source"</a>" by itself."</p>
        <Field label="Git URL" name="git"
            hint="A finding is replayed at its revision, or else at the commit that was current when its run began." />
        <Field label="Or a package" name="package"
            hint="`NAME` on PyPI, `crate:NAME` or `npm:NAME`, perhaps with `==VERSION`. A report's revision is used as the version. If neither gives a version, Casebook uses the release that was current on the day of the run." />
        <Field label="More PyPI packages" name="requirements" hint="Other packages that the tests need, separated by spaces." />
        <Field label="The repo's own tests" name="suite"
            hint="A command, such as `python -m pytest -q`. It runs before and after each patch." />
        <Field label="Time limit" name="timeout_seconds"
            hint="Seconds for one test. If empty: 20 for a Python script, 60 for a Python test, and 120 for any other." />
        <h2>"The repo's own commands"</h2>
        <p class="muted">"Python, Rust, JavaScript and Go need none of these. What is left empty is taken from "<code>"casebook.toml"</code>" in the repo, if it has one."</p>
        <Field label="Prepare" name="prepare"
            hint="A command that fetches dependencies. Only this command has network access, and it runs before any code from a report is added." />
        <Field label="Test file" name="test_file" hint="Where a finding's test is written, such as `tests/replay.rs`." />
        <Field label="Test command" name="test" hint="Runs the test file, with the seed in `CASEBOOK_SEED`." />
        <Field label="Script file" name="script_file" hint="Where a finding's script is written." />
        <Field label="Script command" name="script" hint="Runs the script file." />
        <Field label="Property command" name="property"
            hint="Runs the repo's own test that `CASEBOOK_PROPERTY` names, for a report that brings no test of its own." />
    }
}
