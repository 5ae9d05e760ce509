//! Guessing where a repo's code is. A guess installs a stranger's code, so it is only ever a proposal.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Recipe,
    code_source::CodeSource,
    language::{KnownLanguage, PYPI, PackageRegistry},
    modules::{distribution_of, imports, is_python, is_standard, normalised, top},
    order::RunContext,
    split_package,
};
use crate::{findings::claim::Claim, ids::ProposalId, invalid::Invalid, pattern, text::Pattern};

const MOST_CANDIDATES: usize = 4;
const MOST_PATHS: usize = 20;
/// Top-level names that many distributions share.
const NAMESPACES: [&str; 8] =
    ["azure", "backports", "google", "jaraco", "opentelemetry", "ruamel", "sphinxcontrib", "zope"];

/// The findings of one repo whose targets are in one top-level module.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Wanted {
    /// In lower case. Empty for findings that name none.
    pub module: String,
    /// A package is the right one if it provides one of these: modules in Python, and the names of targets elsewhere.
    pub paths: Vec<String>,
    /// Packages, the likeliest first. None for a module of Python's own library.
    pub candidates: Vec<String>,
    /// Widely used packages that the findings import beside it.
    pub requirements: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SourceSearch {
    pub repo: String,
    pub context: RunContext,
    /// That of the repo's best finding.
    #[serde(default)]
    pub revision: Option<String>,
    pub wanted: Vec<Wanted>,
}

/// What a search came to, for one module.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Guess {
    pub module: String,
    /// Null if none was found, and in a proposal that only adds requirements.
    pub source: Option<CodeSource>,
    pub requirements: Vec<String>,
    /// What was checked, in words.
    pub why: String,
    /// It has no wheel, so installing it runs its build code.
    #[serde(default)]
    pub builds: bool,
}

words! {
    ProposalState {
        Proposed "proposed" "Waits for approval",
        NotFound "not_found" "Nothing found",
        Approved "approved" "Approved",
        Dismissed "dismissed" "Dismissed",
    }
}

/// A proposal never changes under its id, so an approval is of what was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub id: ProposalId,
    pub repo: String,
    pub state: ProposalState,
    /// The source is the repo's own, and approving it fills in the repo's settings. Otherwise it is for one module.
    pub is_main: bool,
    /// How many findings it was made for.
    pub findings: i64,
    #[serde(flatten)]
    pub guess: Guess,
}

impl Wanted {
    /// `home` is the name of the repo that the module belongs to, and `tested` are the modules that its runs tested.
    /// `None` if the claims give nothing to look for.
    pub fn of(home: &str, tested: &[String], module: &str, claims: &[Claim]) -> Option<Self> {
        let language = claims.iter().find_map(KnownLanguage::of_claim)?;
        match language.registry()? {
            PYPI => Self::on_pypi(home, tested, module, claims),
            registry => Self::by_name(registry, home, module, claims),
        }
    }

    /// A crate or an npm package is named for the repo or the target. Other names that a report imports do not count.
    fn by_name(registry: PackageRegistry, home: &str, module: &str, claims: &[Claim]) -> Option<Self> {
        static SCOPED: Pattern = pattern!(r"@[\w.-]+/[\w-]+");
        let claims = claims.iter().filter(|claim| KnownLanguage::of_claim(claim) == Some(registry.language));
        let project = home.rsplit('/').next().unwrap_or(home);

        let mut names = Vec::new();
        let mut paths = BTreeSet::new();
        for claim in claims {
            let target = claim.target.as_deref().unwrap_or_default();
            let texts = [&claim.target, &claim.property_test, &claim.script].into_iter().flatten();
            let scoped = texts.flat_map(|text| SCOPED.find_iter(text)).map(|found| found.as_str());
            names.extend(scoped.filter(|name| {
                target.contains(name) || name.ends_with(&format!("/{project}")) || name.trim_start_matches('@') == home
            }));
            let path = if claim.signature.is_none() { claim.target_paths().first().copied() } else { None };
            names.extend(path.and_then(|path| path.split_once(['.', ':'])).map(|(first, _)| first));
            paths.extend(claim.target_name().map(|(name, _)| name.to_owned()));
        }
        // A repo's name outranks a target's, unless that has a scope.
        let scoped = names.iter().take_while(|name| name.starts_with('@')).count();
        names.insert(scoped, project);

        let mut candidates = Vec::new();
        for name in names {
            let spellings = [name.to_owned(), name.replace('_', "-")];
            for package in spellings.map(|name| format!("{}{}", registry.prefix, name.to_lowercase())) {
                if split_package(&package).is_ok() && !candidates.contains(&package) {
                    candidates.push(package);
                }
            }
        }
        candidates.truncate(MOST_CANDIDATES);
        let paths = paths.into_iter().take(MOST_PATHS).collect();
        (!candidates.is_empty()).then(|| Self { module: module.into(), paths, candidates, requirements: Vec::new() })
    }

    fn on_pypi(home: &str, tested: &[String], module: &str, claims: &[Claim]) -> Option<Self> {
        let claims: Vec<&Claim> = claims.iter().filter(|it| is_python(it)).collect();
        let imported: BTreeSet<String> = claims.iter().flat_map(|it| imports(it)).collect();
        let is_ours = |path: &&str| top(path).eq_ignore_ascii_case(module);
        let foreign = || imported.iter().map(String::as_str).filter(|it| !is_standard(top(it)));
        let has_import = imported.iter().any(|it| is_ours(&it.as_str()));
        // A class may be called `Queue`, and a project's own module `types`.
        let is_namesake = is_standard(module) && !has_import && foreign().next().is_some();
        let targets = claims.iter().flat_map(|it| it.target_paths()).filter(|it| is_ours(it) && !is_namesake);
        let named = imported.iter().map(String::as_str).filter(is_ours).chain(targets);
        // A target such as `round_value` names no module, and then the code's imports, or the runs' targets, have to.
        let others = foreign()
            .filter(|it| !has_import && distribution_of(top(it)).is_none_or(|it| normalised(it) == normalised(home)));
        let tested =
            tested.iter().map(String::as_str).filter(|it| !has_import && !claims.is_empty() && !is_standard(it));
        let paths: Vec<String> = named.chain(others).chain(tested).take(MOST_PATHS).map(str::to_owned).collect();
        let first = top(paths.first()?);

        let project = home.rsplit('/').next().unwrap_or(home);
        // In a namespace, `google.api_core` comes from `google-api-core`.
        let nested = paths[0].split('.').take(2).collect::<Vec<_>>().join("-");
        let nested = (has_import && NAMESPACES.contains(&first)).then_some(nested.as_str());
        let guessed = if is_standard(first) {
            [None; 3]
        } else {
            [Some(project), distribution_of(first), nested.or(has_import.then_some(first))]
        };
        let mut candidates: Vec<String> = Vec::new();
        for name in guessed.into_iter().flatten().map(normalised) {
            let is_fit = split_package(&name).is_ok() && !is_standard(&name.replace('-', "_"));
            if is_fit && !candidates.contains(&name) {
                candidates.push(name);
            }
        }
        let needed = foreign().filter(|it| !is_ours(it)).filter_map(|it| distribution_of(top(it)));
        let requirements = needed.map(normalised).filter(|it| !candidates.contains(it)).collect::<BTreeSet<_>>();
        Some(Self { module: module.into(), paths, candidates, requirements: Vec::from_iter(requirements) })
    }

    /// The module of Python's own library that it is about, if any.
    pub fn standard(&self) -> Option<&str> {
        self.paths.first().map(|it| top(it)).filter(|it| is_standard(it) && self.candidates.is_empty())
    }
}

impl Guess {
    pub fn validate(&self) -> Result<(), Invalid> {
        match &self.source {
            Some(CodeSource::Git(_)) => return Err(Invalid::GuessedGit),
            Some(CodeSource::Standard(name)) if !is_standard(name) => {
                return Err(Invalid::NotStandard { name: name.to_string() });
            }
            // It is approved by nobody, so it must install nothing.
            Some(CodeSource::Standard(name)) if !self.requirements.is_empty() || name.to_lowercase() != self.module => {
                return Err(Invalid::StandardWithSource);
            }
            source => source.as_ref().map(CodeSource::validate).transpose()?,
        };
        if self.module.len() > 200 || self.why.len() > 2_000 || self.requirements.len() > 100 {
            return Err(Invalid::LongGuess);
        }
        Ok(Recipe { requirements: self.requirements.clone(), ..Recipe::default() }.validate()?)
    }

    /// Such as `tqdm from PyPI, with numpy`.
    pub fn describe(&self) -> String {
        let more = self.requirements.join(", ");
        match &self.source {
            Some(source) if more.is_empty() => source.describe(),
            Some(source) => format!("{}, with {more}", source.describe()),
            None if more.is_empty() => "nothing".into(),
            None => format!("{more} from PyPI"),
        }
    }
}

impl Recipe {
    /// Takes the code from there instead.
    pub fn set_source(&mut self, source: &CodeSource) {
        (self.git, self.package) = match source {
            CodeSource::Git(url) => (Some(url.clone()), None),
            CodeSource::Package(name) => (None, Some(name.clone())),
            CodeSource::Standard(_) => (None, None),
        };
    }

    pub fn requires(&self, name: &str) -> bool {
        self.requirements.iter().chain(&self.package).any(|it| normalised(it) == normalised(name))
    }

    pub fn require(&mut self, names: &[String]) {
        for name in names {
            if !self.requires(name) {
                self.requirements.push(name.clone());
            }
        }
    }
}
