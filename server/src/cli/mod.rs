//! The command line. Data goes to stdout; progress, warnings and errors go to stderr.

mod answers;
mod backup;
mod calls;
mod campaign;
mod check;
mod import;
mod judge;
mod listings;
mod outbox;
mod output;
mod own_worker;
mod prices;
mod removal;
mod replay;
mod report;
mod serve;
mod settings;
mod worker;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, bail};
use casebook_client::{Client, Remote};
use casebook_model::{
    access::Role,
    ids::{FindingId, TokenId},
    money::Usd,
};
use casebook_service::{BudgetRequest, Service, TokenRequest};
use clap::{CommandFactory, Parser, Subcommand};

use self::{
    calls::Api,
    output::{Format, print},
};
use crate::api::Local;

/// Score, review and cost the bugs that property-testing agents report.
#[derive(Parser)]
#[command(name = "casebook", version)]
struct Arguments {
    /// sqlite://PATH or postgres://…  [default: casebook.db in your data directory]
    #[arg(long, global = true, env = "CASEBOOK_DATABASE", hide_env_values = true, value_name = "URL")]
    database: Option<String>,
    /// Work through a running Casebook instead, with the token in CASEBOOK_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    /// The key that encrypts forge tokens, webhooks and mail; it is made when first needed  [default: beside an SQLite database, or else in
    /// your data directory]
    #[arg(long, global = true, env = "CASEBOOK_KEY_FILE", value_name = "FILE")]
    key_file: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the web app and the API
    Serve(serve::Serve),
    /// Print the instructions for agents, or install them as a skill
    Skill(campaign::Skill),
    /// Write the whole install to one file, even while it is served
    Backup { file: PathBuf },
    /// Fill a new database, of either kind, from a backup
    Restore { file: PathBuf },
    /// Print the script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Make sockets for the sandbox's proxy. A worker runs this inside each sandbox that has one
    #[command(hide = true)]
    LendSockets,
    #[command(flatten)]
    Work(Work),
}

/// What can be done on a database or through a server alike.
#[derive(Subcommand)]
enum Work {
    /// Import runs, reports, test output and transcripts; importing again changes nothing
    Import(import::Import),
    /// List findings, the best first
    Findings {
        /// A search, such as 'repo:numpy score:>=12 is:unreviewed "round trip"'
        #[arg(allow_hyphen_values = true)]
        query: Option<String>,
        /// One row for each finding, as the queue shows them, instead of one for each report
        #[arg(long)]
        grouped: bool,
        #[arg(long, default_value = "table")]
        format: listings::FindingsFormat,
    },
    /// Confirm, reject or discuss a finding, as a reviewer
    Verdict(answers::VerdictCommand),
    /// Accept or decline a finding, as a maintainer
    Decision(answers::DecisionCommand),
    /// List what waits for you
    Inbox {
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// List imports, and undo one
    #[command(subcommand)]
    Imports(removal::ImportsCommand),
    /// Rename, merge and delete repos
    #[command(subcommand)]
    Repo(removal::RepoCommand),
    /// Drop the files of old CI runs in which every test passed, and give the space back
    Prune(removal::Prune),
    /// List properties with their counts of test cases
    Properties {
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Prove findings: run their tests in a sandbox, try their patches, and derive regression tests
    Replay(replay::Command),
    /// Ask for an agent's second opinion on findings; `casebook worker --preset` gives it
    Check(check::CheckCommand),
    /// Move every open finding that is plainly in the wrong repo
    MoveMisplaced {
        /// A search; only the findings that it matches are moved
        #[arg(allow_hyphen_values = true)]
        query: Option<String>,
    },
    /// List, look for and approve proposals of where repos' code is
    Sources(replay::setup::SourcesCommand),
    /// Fetch, install and import a repo's code, run one test, and name the step that fails
    CheckSetup(replay::setup::CheckSetup),
    /// List the pull requests and issues that have been sent, and those that wait, with the reason
    Outbox(outbox::Outbox),
    /// Print a short report of a finding, for you to file as an issue; nothing is sent
    Issue {
        #[arg(value_name = "FINDING_ID")]
        id: i64,
    },
    /// Take jobs from the server, and do them
    Worker(worker::Worker),
    /// Serve MCP on stdin and stdout, so that an agent can search findings and hand in its own
    Mcp,
    /// Plan what agents are to test
    #[command(subcommand)]
    Target(campaign::Target),
    /// Watch, pause, re-run and schedule campaigns
    #[command(subcommand)]
    Campaign(campaign::CampaignCommand),
    /// Show a repo's settings, or change them
    Settings(settings::Settings),
    /// Show what was spent and what was found, in total and per repo
    Report(report::Report),
    /// Draw a random sample of findings, to be reviewed with scores hidden
    Audit(report::Audit),
    /// Set a campaign's budget, or remove it by giving no amount
    Budget { campaign: String, dollars: Option<Usd> },
    /// Write human-verified statuses back into propcheck's store
    ExportPropcheck {
        #[arg(long, value_name = "NAME")]
        repo: String,
        #[arg(default_value = ".propcheck/properties.json")]
        store: PathBuf,
    },
    /// Manage the prices from which unreported costs are estimated
    #[command(subcommand)]
    Prices(prices::Prices),
    /// Manage API tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Manage members
    #[command(subcommand)]
    User(UserCommand),
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Create a token and print it; it is not shown again
    Create {
        name: String,
        /// uploader, worker, viewer, reviewer, maintainer or admin
        #[arg(long)]
        role: Role,
        /// Limit the token to one repo, which is made if it is new
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
    },
    /// List tokens
    List {
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Revoke a token, by its id or its name
    Revoke { token: String },
}

#[derive(Subcommand)]
enum UserCommand {
    /// Give a member a new random password, print it, and sign them out
    ResetPassword { name: String },
}

pub async fn run() -> ExitCode {
    match dispatch(Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", output::plain(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn dispatch(Arguments { mut database, server, key_file, command }: Arguments) -> Result<()> {
    let mut token = std::env::var("CASEBOOK_TOKEN").ok();
    if matches!(&command, Command::Work(Work::Worker(_))) {
        let mut secrets = worker::secrets::withdrawn()?;
        token = secrets.remove("CASEBOOK_TOKEN");
        database = database.or(secrets.remove("CASEBOOK_DATABASE"));
    }
    match (command, server) {
        (Command::Skill(skill), _) => skill.run(),
        (Command::LendSockets, _) => Ok(casebook_worker::lend_sockets()?),
        (Command::Completions { shell }, _) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "casebook", &mut script);
            print(script)
        }
        (Command::Backup { file }, None) => backup::back_up(&database_url(database)?, &file).await,
        (Command::Restore { file }, None) => backup::restore(&database_url(database)?, &file).await,
        (Command::Serve(_) | Command::Backup { .. } | Command::Restore { .. }, Some(_)) => {
            bail!("this command takes --database, not --server")
        }
        (Command::Serve(serve), None) => serve.run(open(&database_url(database)?, key_file).await?).await,
        (Command::Work(work), Some(url)) => {
            let base = casebook_http::url(&url).map_err(|cause| anyhow!("--server: {cause}"))?;
            let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
            let token = token.context(
                "--server needs a token in CASEBOOK_TOKEN; an admin creates one with `casebook token create`",
            )?;
            perform(work, &Api(Client::new(Remote::new(base, token)?)), None, url.trim_end_matches('/'), key_file).await
        }
        (Command::Work(work), None) => {
            let url = database_url(database)?;
            let service = open(&url, key_file.clone()).await?;
            let outcome =
                perform(work, &Api(Client::new(Local::new(service.clone()))), Some(&service), &url, key_file).await;
            service.close().await;
            outcome
        }
    }
}

fn data_folder() -> Option<PathBuf> {
    directories::ProjectDirs::from("", "", "casebook").map(|it| it.data_dir().to_owned())
}

/// The files in which this machine may keep Casebook's data and its key.
fn private_files(local: Option<&Service>, key_file: Option<PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(data_folder().into_iter().chain(key_file));
    if let Some(database) = local.and_then(Service::database_file) {
        files.extend(
            ["", "-wal", "-shm", ".key"].map(|ending| PathBuf::from(format!("{}{ending}", database.display()))),
        );
    }
    files
}

fn database_url(given: Option<String>) -> Result<String> {
    let usual = || data_folder().map(|it| format!("sqlite://{}", it.join("casebook.db").display()));
    given.or_else(usual).context("no home directory is known; give --database")
}

async fn open(url: &str, key_file: Option<PathBuf>) -> Result<Service> {
    let service = Service::open(url).await?;
    let usual = || {
        service
            .database_file()
            .map(|it| it.with_added_extension("key"))
            .or_else(|| Some(data_folder()?.join("casebook.key")))
    };
    Ok(match key_file.or_else(usual) {
        Some(file) => service.with_key_file(file),
        None => service,
    })
}

/// `place` is the server's or the database's URL.
async fn perform(work: Work, api: &Api, local: Option<&Service>, place: &str, key_file: Option<PathBuf>) -> Result<()> {
    match work {
        Work::Import(import) => import.run(api, local, local.is_none().then_some(place)).await,
        Work::Inbox { format } => listings::inbox(&api.inbox().await?, format),
        Work::Verdict(verdict) => verdict.run(api).await,
        Work::Decision(decision) => decision.run(api).await,
        Work::Imports(imports) => imports.run(api).await,
        Work::Prune(prune) => prune.run(api).await,
        Work::Repo(repo) => repo.run(api).await,
        Work::Findings { query, grouped, format } => {
            let query = query.unwrap_or_default();
            listings::findings(&api.findings(&query, grouped).await?, &query, format)
        }
        Work::Properties { repo, format } => listings::properties(&api.properties(repo.as_deref()).await?, format),
        Work::Replay(replay) => replay.run(api).await,
        Work::Check(check) => check.run(api).await,
        Work::MoveMisplaced { query } => print(format!("{}.\n", api.move_misplaced(query.as_deref()).await?)),
        Work::Sources(sources) => sources.run(api).await,
        Work::CheckSetup(check) => check.run(api).await,
        Work::Outbox(outbox) => outbox.run(api).await,
        Work::Issue { id } => outbox::issue(api, FindingId(id)).await,
        Work::Worker(worker) => worker.run(api, place, private_files(local, key_file)).await,
        Work::Mcp => crate::mcp::serve_on_stdio(api.0.clone()).await,
        Work::Target(target) => target.run(api).await,
        Work::Campaign(campaign) => campaign.run(api).await,
        Work::Settings(settings) => settings.run(api).await,
        Work::Report(report) => report.run(api).await,
        Work::Audit(audit) => audit.run(api).await,
        Work::Budget { campaign, dollars } => {
            if api.set_budget(BudgetRequest { campaign: campaign.clone(), budget_usd: dollars }).await?.is_new_campaign
            {
                eprintln!("warning: no campaign was named `{campaign}`, so this budget is for a new one");
            }
            Ok(())
        }
        Work::ExportPropcheck { repo, store } => {
            let updated = api.export_to_propcheck(&repo, read_file(&store)?).await?;
            // Written beside it and then renamed, so that a failure cannot leave half a store.
            let draft = store.with_added_extension("new");
            let written = std::fs::write(&draft, updated).and_then(|()| std::fs::rename(&draft, &store));
            written.with_context(|| format!("cannot write {}", store.display()))
        }
        Work::Prices(prices) => prices.run(api).await,
        Work::Token(TokenCommand::Create { name, role, repo }) => {
            let new = api.create_token(&TokenRequest { name, role, repo: repo.clone() }).await?;
            if new.is_new_repo
                && let Some(repo) = repo
            {
                eprintln!("warning: no repo was named `{repo}`, so this token is for a new one");
            }
            print(format!("{}\n", new.token))
        }
        Work::Token(TokenCommand::List { format }) => listings::tokens(&api.tokens().await?, format),
        Work::Token(TokenCommand::Revoke { token }) => Ok(api.revoke_token(live_token(api, &token).await?).await?),
        Work::User(UserCommand::ResetPassword { name }) => print(format!("{}\n", api.reset_password(&name).await?)),
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

async fn live_token(api: &Api, wanted: &str) -> Result<TokenId> {
    let mut tokens = api.tokens().await?;
    tokens.retain(|token| !token.revoked && (token.name == wanted || token.id.to_string() == wanted));
    match &tokens[..] {
        [token] => Ok(token.id),
        [] => bail!("no active token has the id or name `{wanted}`; see `casebook token list`"),
        _ => bail!("several tokens match `{wanted}`; give an id from `casebook token list`"),
    }
}
