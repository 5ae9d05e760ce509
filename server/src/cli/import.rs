//! `casebook import`

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Result, bail};
use casebook_formats::{Note, Options};
use casebook_model::{
    run::Tally,
    text::{check_name, counted, thousands},
};
use indicatif::{ProgressBar, ProgressStyle};

use super::{
    backend::Backend,
    output::{plain, print},
};

/// Large enough to be fast, and small enough that other writers never wait long.
const BATCH: usize = 64;

#[derive(clap::Args)]
pub struct Import {
    /// Files and folders; their formats are recognised
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The repo, where the files do not say or say otherwise
    #[arg(long, value_name = "NAME", value_parser = name)]
    repo: Option<String>,
    /// The commit or release that was tested
    #[arg(long, value_name = "REV", value_parser = name)]
    revision: Option<String>,
    /// The campaign to put the runs in
    #[arg(long, value_name = "NAME", value_parser = name)]
    campaign: Option<String>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn name(text: &str) -> Result<String, String> {
    check_name("it", text).map(|()| text.to_owned())
}

fn tell(kind: &str, Note { path, message }: &Note) {
    let here = std::env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(&here).ok().filter(|short| !short.as_os_str().is_empty());
    eprintln!("{}", plain(&format!("{kind}: {}: {message}", short.unwrap_or(path).display())));
}

fn describe(tally: Tally) -> String {
    let updated = if tally.updated > 0 { format!(", {} updated", thousands(tally.updated)) } else { String::new() };
    format!("{} new{updated}, {} unchanged", thousands(tally.new), thousands(tally.unchanged))
}

impl Import {
    pub async fn run(self, backend: &Backend) -> Result<()> {
        let options = Options { repo: self.repo, revision: self.revision, campaign: self.campaign };
        let reading = casebook_formats::read(&self.paths, &options);
        reading.warnings.iter().for_each(|note| tell("warning", note));
        reading.skipped.iter().for_each(|note| tell("skipped", note));

        let style = ProgressStyle::with_template("Importing {wide_bar} {pos}/{len}")?;
        let progress = ProgressBar::new(reading.uploads.len() as u64).with_style(style);
        let (mut runs, mut findings) = (Tally::default(), Tally::default());
        let (mut skipped, mut warnings) = (reading.skipped.len() as i64, BTreeSet::new());
        let mut stopped = None;
        let mut waiting = reading.uploads.into_iter();
        while waiting.len() > 0 {
            let (paths, uploads): (Vec<_>, Vec<_>) =
                waiting.by_ref().take(BATCH).map(|it| (it.path, it.upload)).unzip();
            let outcomes = match backend.upload(uploads, self.dry_run).await {
                Ok(outcomes) => outcomes,
                Err(error) => {
                    stopped = Some(error);
                    break;
                }
            };
            for (path, outcome) in paths.into_iter().zip(outcomes) {
                match outcome {
                    Ok(receipt) => {
                        runs += receipt.runs;
                        findings += receipt.findings;
                        warnings.extend(receipt.warnings);
                    }
                    Err(message) => {
                        skipped += 1;
                        progress.suspend(|| tell("skipped", &Note { path, message }));
                    }
                }
                progress.inc(1);
            }
        }
        progress.finish_and_clear();
        warnings.iter().for_each(|warning| eprintln!("warning: {}", plain(warning)));

        let heading = if self.dry_run { "Dry run: nothing was stored.\n" } else { "" };
        print(format!(
            "{heading}Runs:     {}\nFindings: {}\nFiles:    {} skipped\n",
            describe(runs),
            describe(findings),
            thousands(skipped)
        ))?;
        match stopped {
            Some(error) => Err(error.context("the import stopped early; it is safe to run it again")),
            None if skipped > 0 => bail!("{} could not be imported; each is named above", counted(skipped, "file")),
            None => Ok(()),
        }
    }
}
