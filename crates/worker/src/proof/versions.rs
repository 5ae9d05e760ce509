//! Building the versions that a proof runs on.

use std::rc::Rc;

use anyhow::{Result, ensure};
use casebook_model::proof::Recipe;

use crate::{
    environment::{Builder, Code, Environment, Subject},
    languages,
};

#[derive(Clone)]
pub struct BuiltVersion {
    pub code: Code,
    pub environment: Rc<Environment>,
}

pub struct Versions {
    /// The one that the finding is about.
    pub tested: BuiltVersion,
    /// It may be the tested one. A proof goes ahead without it.
    pub latest: Result<BuiltVersion>,
    pub notes: Vec<String>,
}

impl Versions {
    pub fn build(builder: &Builder<'_>, subject: Subject<'_>, code: &Code) -> Result<Self> {
        let tested = BuiltVersion { code: code.clone(), environment: build(builder, subject, code)? };
        let latest = build_latest(builder, subject, &tested);
        Ok(Self { notes: tested.environment.notes.clone(), tested, latest })
    }

    pub fn environments(&self) -> Vec<&Rc<Environment>> {
        let mut environments = vec![&self.tested.environment];
        environments.extend(self.latest.iter().map(|latest| &latest.environment));
        environments
    }
}

/// With what the `prepare` of the finding's suite fetches, if that is wanted and works.
pub fn build(builder: &Builder<'_>, subject: Subject<'_>, code: &Code) -> Result<Rc<Environment>> {
    if let Some(recipe) = recipe_with_suite_prepare(subject)
        && let Ok(environment) = builder.environment(code, &recipe)
    {
        return Ok(Rc::new(environment));
    }
    builder.environment(code, subject.recipe).map(Rc::new)
}

fn recipe_with_suite_prepare(subject: Subject<'_>) -> Option<Recipe> {
    if subject.recipe.prepare.is_some() || !languages::of_claim(subject.claim)?.builds_with_suite_prepare() {
        return None;
    }
    let prepare = subject.context.suite.as_ref()?.prepare.clone()?;
    Some(Recipe { prepare: Some(prepare), ..subject.recipe.clone() })
}

fn build_latest(builder: &Builder<'_>, subject: Subject<'_>, tested: &BuiltVersion) -> Result<BuiltVersion> {
    ensure!(!builder.replayer.settings.skip_latest, "it was not asked for");
    let code = match &tested.code {
        // A folder is its own latest version, unless the repo has a source.
        Code::Folder(_) if subject.recipe.has_source() => {
            builder.newest(&builder.choose(&subject.origin(None)?, None)?.code)?
        }
        code => builder.newest(code)?,
    };
    if code == tested.code {
        return Ok(tested.clone());
    }
    Ok(BuiltVersion { environment: build(builder, subject, &code)?, code })
}
