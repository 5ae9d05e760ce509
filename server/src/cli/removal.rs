//! `casebook repo`, `casebook imports` and `casebook prune`

use anyhow::{Result, ensure};
use casebook_model::ids::ImportId;
use casebook_service::{
    PruneRequest, Removal,
    export::{Table, number, text},
};

use super::{
    calls::Api,
    output::{Format, aligned, emit, plain, print},
};

#[derive(clap::Args)]
pub struct Consent {
    /// Make the change. Without this flag, the command only says what would be removed
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Subcommand)]
pub enum RepoCommand {
    /// Give a repo another name; the old one still leads to it
    Rename { name: String, new_name: String },
    /// Move all of a repo into another; what both have is not duplicated
    Merge {
        name: String,
        into: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Delete a repo, with its runs, findings and verdicts
    Delete {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Subcommand)]
pub enum ImportsCommand {
    /// List the latest 20 imports
    List {
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Remove what an import added
    Undo {
        #[arg(value_name = "IMPORT_ID")]
        id: i64,
        #[command(flatten)]
        consent: Consent,
    },
}

async fn mend(api: &Api, removal: Removal, Consent { yes }: Consent) -> Result<()> {
    let it = api.mend(&removal, None).await?;
    let work = it.work.iter().map(|it| format!("Lost: {} {} on #{}, {}", it.by, it.what, it.finding, it.title));
    let work = work.chain(it.property_statuses.iter().map(|status| format!("Lost: the status of {status}")));
    let lines = [format!("This removes {}.", it.describe())].into_iter().chain(it.notes.iter().cloned()).chain(work);
    print(lines.map(|line| plain(&line) + "\n").collect::<String>())?;
    ensure!(yes, "nothing was changed; add --yes to do it");
    api.mend(&removal, Some(&it)).await?;
    print("Done.\n")
}

impl RepoCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::Rename { name, new_name } => Ok(api.rename_repo(&name, &new_name).await?),
            Self::Merge { name, into, consent } => mend(api, Removal::Merge { repo: name, into }, consent).await,
            Self::Delete { name, consent } => mend(api, Removal::Delete { repo: name }, consent).await,
        }
    }
}

impl ImportsCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        let format = match self {
            Self::Undo { id, consent } => return mend(api, Removal::UndoImport(ImportId(id)), consent).await,
            Self::List { format } => format,
        };
        let imports = api.imports().await?.imports;
        let table = || {
            let rows = imports.iter().map(|it| {
                let texts = [
                    it.at.format("%Y-%m-%d %H:%M").to_string(),
                    it.by.clone(),
                    casebook_model::text::clipped(&it.repos.join(" "), 60),
                ];
                [it.id.0, it.runs, it.findings]
                    .map(|count| number(Some(count)))
                    .into_iter()
                    .chain(texts.map(|it| text(Some(it))))
                    .collect()
            });
            Table::new("id runs findings at by repos", rows)
        };
        emit(format, &imports, table, || aligned(&table()))
    }
}

#[derive(clap::Args)]
pub struct Prune {
    /// Only runs that are older than so many days
    #[arg(long, value_name = "DAYS", default_value_t = PruneRequest::default().days)]
    older_than: u16,
    /// Only runs of this repo
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Prune {
    pub async fn run(self, api: &Api) -> Result<()> {
        let request = PruneRequest { days: self.older_than, repo: self.repo };
        let plan = api.plan_pruning(&request).await?;
        if plan.runs == 0 {
            return print(format!("Nothing to prune: no passing run older than {} days has files.\n", request.days));
        }
        print(format!("To drop: {}.\nEvery result, sum, failure and verdict stays.\n", plan.describe()))?;
        if !self.consent.yes {
            return print("Nothing was changed. Run it again with --yes to drop them.\n");
        }
        print(format!("Dropped {}.\n", api.prune(&request).await?.describe()))
    }
}
