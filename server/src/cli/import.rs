//! `casebook import`

use std::{
    collections::BTreeSet,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use casebook_api::repos::settings::Section;
use casebook_formats::Options;
use casebook_git::FixBranches;
use casebook_model::{
    access::Actor,
    ingest::{
        ci::Failures,
        run::{Receipt, Tally, Upload},
    },
    proof::{Recipe, suite::SuiteUpload},
    text::{check_name, clipped, counted, thousands},
};
use casebook_service::{Batches, FileNote, ImportKey, ImportSummary, Service};
use indicatif::ProgressBar;
use serde_json::json;

use super::{
    calls::Api,
    output::{plain, print},
    replay::git_url,
};

#[derive(clap::Args)]
pub struct Import {
    /// Files, folders and archives; their formats are recognised
    #[arg(required_unless_present = "git", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Import the fix branches of this git repository instead, and make it the repo's source
    #[arg(long, value_name = "DIR_OR_URL", requires = "branches", conflicts_with_all = ["paths", "revision", "branch", "fail_on"])]
    git: Option<String>,
    /// With --git: the branches that each hold one bug's test and fix, such as 'fix/*'
    #[arg(long, value_name = "PATTERN", requires = "git", conflicts_with = "paths")]
    branches: Option<String>,
    /// With --git: what the branches start from  [default: the default branch]
    #[arg(long, value_name = "REV", requires = "git", conflicts_with = "paths")]
    base: Option<String>,
    /// The repo, where the files do not say or say otherwise
    #[arg(long, value_name = "NAME", value_parser = name)]
    repo: Option<String>,
    /// The commit or release that was tested
    #[arg(long, value_name = "REV", value_parser = name)]
    revision: Option<String>,
    /// The branch that CI tested; a pass on the default branch closes a failure
    #[arg(long, value_name = "NAME", value_parser = name)]
    branch: Option<String>,
    /// Exit with an error if there are such failures
    #[arg(long, value_name = "WHICH")]
    fail_on: Option<FailOn>,
    /// With --branch or --fail-on, add the failures to this file as Markdown  [default: $GITHUB_STEP_SUMMARY]
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// The campaign to put the runs in
    #[arg(long, value_name = "NAME", value_parser = name)]
    campaign: Option<String>,
    /// For a suite.json: the git URL or path of the repo's code, where Casebook does not know it yet
    #[arg(long, value_name = "GIT_URL", conflicts_with = "git")]
    source: Option<String>,
    /// The model, for transcripts that do not name it
    #[arg(long, value_name = "NAME", value_parser = name)]
    model: Option<String>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    /// Those that the default branch has not had, those that are back after a fix, and tests that could not run
    New,
}

fn name(text: &str) -> Result<String, casebook_model::invalid::Invalid> {
    check_name("it", text).map(|()| text.to_owned())
}

fn tell(kind: &str, FileNote { file, message }: &FileNote) {
    eprintln!("{}", plain(&format!("{kind}: {file}{}{message}", if file.is_empty() { "" } else { ": " })));
}

/// For each upload, its receipt or why it was refused. An error is about none in particular.
///
/// The API takes one run at a time. With the database at hand, many share a transaction, which is several times faster.
async fn upload(
    api: &Api,
    local: Option<&Service>,
    uploads: Vec<Upload>,
    key: &ImportKey,
    dry_run: bool,
) -> Result<Vec<Result<Receipt>>> {
    if let Some(service) = local {
        let outcomes = service.ingest().upload_all(&Actor::operator(), uploads, key, dry_run).await?;
        return Ok(outcomes.into_iter().map(|outcome| Ok(outcome?)).collect());
    }
    let mut outcomes = Vec::new();
    for upload in uploads {
        match api.upload(&upload, key, dry_run).await {
            Err(error) if !matches!(error.refusal(), Some(403 | 409 | 413 | 422)) => return Err(error.into()),
            outcome => outcomes.push(outcome.map_err(Into::into)),
        }
    }
    Ok(outcomes)
}

/// A source that the repo has already stays.
async fn set_source(api: &Api, repo: &str, url: &str) -> Result<()> {
    let recipe = api.settings(repo).await?.replay;
    match recipe.git.as_ref().or(recipe.package.as_ref()) {
        None => {
            _ = api.save_settings(repo, Section::Replay, &json!(Recipe { git: Some(url.into()), ..recipe })).await?
        }
        Some(source) if source == url => {}
        Some(source) => bail!("that is {source}, which may lack the commits that the branches start from"),
    }
    Ok(())
}

fn report_failures(failures: &Failures, file: Option<&Path>, home: Option<&str>) -> Result<()> {
    let lines = failures.named.iter().map(|it| format!("  {}: {}\n", it.standing, plain(&clipped(&it.title, 200))));
    print(format!("Failures: {failures}\n{}", lines.collect::<String>()))?;
    if failures.broken > 0 {
        eprintln!("warning: {} could not run or be read", counted(failures.broken, "test"));
    }
    let Some(path) = file else { return Ok(()) };
    let written = File::options()
        .create(true)
        .append(true)
        .open(path)
        .and_then(|mut it| it.write_all(failures.markdown(home).as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

impl Import {
    /// `home` is the server's address, if there is one.
    pub async fn run(self, api: &Api, local: Option<&Service>, home: Option<&str>) -> Result<()> {
        let key = ImportKey::default();
        let is_in_ci = self.branch.is_some() || self.fail_on.is_some();
        let options = Options {
            repo: self.repo,
            revision: self.revision,
            branch: self.branch,
            keeps_named_repos: false,
            campaign: self.campaign,
            model: self.model,
            checkout: std::env::current_dir().ok(),
        };
        let progress = ProgressBar::new_spinner().with_message("Reading files");
        progress.enable_steady_tick(Duration::from_millis(100));
        let url = self.git.as_deref().map(git_url).transpose()?;
        let source = self.source.as_deref().map(git_url).transpose()?;
        let branches = url.as_deref().zip(self.branches.as_deref());
        let branches = branches.map(|(url, pattern)| FixBranches { url, pattern, base: self.base.as_deref() });
        let base = std::env::current_dir().unwrap_or_default();
        // A large transaction writes each index page once, but takes ten times its size in memory.
        let batch_bytes = if local.is_some() { 3 << 20 } else { 256 << 10 };
        let mut batches = match &branches {
            Some(branches) => {
                let mut reading = branches.read(tempfile::tempdir()?.path(), &options)?;
                Batches::start(base, batch_bytes, move |outlet| {
                    reading.uploads.drain(..).for_each(|upload| drop(outlet.send(upload)));
                    reading
                })
            }
            None => {
                let (paths, options) = (self.paths, options.clone());
                Batches::start(base, batch_bytes, move |outlet| {
                    casebook_formats::read_to(&paths, &options, Some(outlet))
                })
            }
        };

        let mut summary = ImportSummary::default();
        let mut stopped = None;
        while stopped.is_none()
            && let Some((files, uploads)) = batches.next().await
        {
            match upload(api, local, uploads, &key, self.dry_run).await {
                Ok(outcomes) => files.into_iter().zip(outcomes).for_each(|(file, outcome)| summary.add(file, outcome)),
                Err(error) => stopped = Some(error),
            }
            progress.set_message(format!("Importing. Runs: {}. Findings: {}", summary.runs, summary.findings));
        }
        let suites = batches.finish(&mut summary).await?;
        if suites.is_empty() && source.is_some() {
            eprintln!("warning: --source was not used, since there is no suite.json among the files");
        }
        for (file, suite) in suites {
            let suite = SuiteUpload { source: source.clone(), ..suite };
            summary.add_suite(file, api.keep_suite(&suite, self.dry_run).await);
        }
        if let (Some(service), None) = (local, &stopped) {
            service.reports().store_rollups().await?;
        }
        progress.finish_and_clear();
        if let Some(branches) = branches
            && !self.dry_run
            && summary.findings != Tally::default()
        {
            let repo = options.repo.clone().unwrap_or(branches.repo_name());
            if let Err(why) = set_source(api, &repo, branches.url).await {
                eprintln!(
                    "{}",
                    plain(&format!("warning: {} did not become the source of `{repo}`: {why:#}", branches.url))
                );
            }
        }
        summary.unread.iter().for_each(|note| tell("not read", note));
        summary.warnings.iter().for_each(|note| tell("warning", note));
        summary.skipped.iter().for_each(|note| tell("skipped", note));

        let skipped = summary.skipped.iter().map(|note| &note.file).collect::<BTreeSet<_>>().len() as i64;
        let heading = if self.dry_run { "Dry run: nothing was stored.\n" } else { "" };
        let inventory = if summary.inventory == Tally::default() {
            String::new()
        } else {
            format!("Inventory: {}\n", summary.inventory)
        };
        let unread = Some(summary.unread.len() as i64).filter(|count| *count > 0);
        let unread = unread.map(|count| format!(", {} not read", thousands(count))).unwrap_or_default();
        let inputs = if self.git.is_some() { "Branches:" } else { "Files:   " };
        let answers = summary.answers().map(|it| format!("Answers:  {it}\n")).unwrap_or_default();
        let suites = if summary.suites > 0 { format!("Suites:   {} kept\n", summary.suites) } else { String::new() };
        print(format!(
            "{heading}Runs:     {}\nFindings: {}\n{inventory}{suites}{answers}{inputs} {} skipped{unread}\n",
            summary.runs,
            summary.findings,
            thousands(skipped)
        ))?;
        if is_in_ci {
            let usual = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty()).map(PathBuf::from);
            report_failures(&summary.failures, self.summary.or(usual).as_deref(), home)?;
        }
        match stopped {
            Some(error) => Err(error.context("the import stopped early; it is safe to run it again")),
            None if skipped > 0 => {
                bail!("{} could not be imported in full; each is named above", counted(skipped, "file"))
            }
            None if self.fail_on.is_some() && summary.failures.new > 0 => {
                bail!("{}", counted(summary.failures.new, "new failure"))
            }
            None if self.fail_on.is_some() && summary.failures.broken > 0 => {
                bail!(
                    "{} could not run or be read, so a new failure may be hidden",
                    counted(summary.failures.broken, "test")
                )
            }
            None => Ok(()),
        }
    }
}
