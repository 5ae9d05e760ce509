//! `casebook target`, `casebook campaign` and `casebook skill`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use casebook_api::campaigns::{Campaign, RepoPlan, Schedule};
use casebook_model::{
    campaigns::{NewTarget, TargetRow, TargetState, budget::Budget},
    ids::TargetId,
    money::Usd,
    proof::code_source::CodeSource,
    text::{clipped, counted},
};
use casebook_service::{
    Queued, RerunRequest, TargetAction, TargetsRequest,
    export::{Table, number, text},
};
use casebook_worker::agent::{SKILL, SKILL_NAME};

use super::{
    calls::Api,
    output::{Format, aligned, emit, plain, print},
    read_file,
};

#[derive(clap::Args)]
pub struct Placing {
    /// A git URL, or the path of a git repo that workers can reach  [default: as the campaign or the repo has it]
    #[arg(long, value_name = "GIT_URL")]
    source: Option<String>,
    /// Take the code from PyPI instead
    #[arg(long, conflicts_with = "source", value_name = "NAME")]
    package: Option<String>,
    /// A branch, tag, commit or version  [default: the latest]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
    /// The campaign to add the targets to. Targets that it has finished are skipped, and all its agents get the same revision
    #[arg(long, value_name = "NAME")]
    campaign: Option<String>,
    /// Also queue what the campaign has done already
    #[arg(long)]
    again: bool,
    /// The campaign's budget, set before any worker can spend
    #[arg(long, value_name = "DOLLARS")]
    budget: Option<Usd>,
}

#[derive(clap::Subcommand)]
pub enum Target {
    /// Queue modules, paths or functions for agents to test
    Add {
        repo: String,
        #[arg(required = true, value_name = "TARGET")]
        targets: Vec<String>,
        /// How the agent is to test them, such as a reference model to compare with
        #[arg(long, value_name = "TEXT")]
        check: Option<String>,
        #[command(flatten)]
        placing: Placing,
    },
    /// Queue the targets in a file: one on each line, or JSON such as {"numpy": {"type": "pypi", "modules": ["numpy"]}}
    Import {
        file: PathBuf,
        /// The repo that the targets belong to, if the file has one target on each line
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        #[command(flatten)]
        placing: Placing,
    },
    /// Queue a planner: an agent that reads which code worries the maintainers, and proposes targets
    Plan {
        repo: String,
        #[command(flatten)]
        placing: Placing,
    },
    /// List targets
    List {
        #[arg(long, value_name = "NAME")]
        campaign: Option<String>,
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Approve proposed targets, or give others to an agent again
    Approve {
        #[arg(required = true, value_name = "TARGET_ID")]
        ids: Vec<i64>,
    },
    /// Have an agent mend a target's test suite, which no longer builds
    Mend {
        #[arg(value_name = "TARGET_ID")]
        id: i64,
    },
    /// Stop the agents or suites that are running on targets, and keep what they have found
    Stop {
        #[arg(required = true, value_name = "TARGET_ID")]
        ids: Vec<i64>,
    },
    /// Take targets out of the queue and out of re-runs, and stop their agents
    Dismiss {
        #[arg(required = true, value_name = "TARGET_ID")]
        ids: Vec<i64>,
    },
    /// Print what an agent would be told now
    Brief {
        #[arg(value_name = "TARGET_ID")]
        id: i64,
    },
}

#[derive(clap::Subcommand)]
pub enum CampaignCommand {
    /// List campaigns, with their progress and spend
    List {
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Start no more of a campaign's targets; those that are running go on
    Pause { name: String },
    /// Resume a campaign with the targets that are not done
    Resume { name: String },
    /// Queue a campaign's saved test suites for `casebook worker --replays`, with no agent and no token cost
    Rerun {
        name: String,
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        /// A branch, tag, commit or version  [default: the latest]
        #[arg(long, value_name = "REV")]
        revision: Option<String>,
        /// Skip the suites that no change since their last run can affect
        #[arg(long)]
        changed: bool,
        #[command(flatten)]
        length: Length,
    },
    /// Re-run a campaign's saved test suites at set times, on the latest code; with no CRON, show the schedule
    Schedule {
        name: String,
        /// Minute, hour, day, month and weekday in UTC, such as '0 2 * * *'; or `off`
        cron: Option<String>,
        #[command(flatten)]
        length: Length,
    },
}

#[derive(clap::Args)]
pub struct Length {
    /// Test cases for each property  [default: its own number]
    #[arg(long, value_name = "N")]
    cases: Option<u32>,
    /// How long each suite runs; with --cases, it ends at whichever comes first
    #[arg(long, value_name = "N")]
    minutes: Option<u32>,
}

#[derive(clap::Args)]
pub struct Skill {
    /// Write it under this folder of skills, such as ~/.claude/skills or ~/.agents/skills, instead of printing it
    #[arg(long, value_name = "DIR")]
    install: Option<PathBuf>,
}

impl Skill {
    pub fn run(self) -> Result<()> {
        let Some(folder) = self.install.map(|skills| skills.join(SKILL_NAME)) else { return print(SKILL) };
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join("SKILL.md"), SKILL));
        written.with_context(|| format!("cannot write in {}", folder.display()))?;
        print(format!("{}\n", folder.join("SKILL.md").display()))
    }
}

impl Placing {
    fn plan(&self, repo: String) -> RepoPlan {
        let git =
            self.source.clone().map(|url| std::fs::canonicalize(&url).map_or(url, |path| path.display().to_string()));
        let source = git.map(CodeSource::Git).or(self.package.clone().map(CodeSource::Package));
        RepoPlan { repo, source, revision: self.revision.clone(), ..RepoPlan::default() }
    }

    async fn add(self, repos: Vec<RepoPlan>, api: &Api) -> Result<()> {
        let request = TargetsRequest { campaign: self.campaign, repos, again: self.again, budget_usd: self.budget };
        tell(api.add_targets(&request).await?)
    }
}

fn tell(Queued { campaign, queued, left, .. }: Queued) -> Result<()> {
    let left = if left.is_empty() {
        String::new()
    } else {
        format!("; {} not queued: `casebook target list` shows their states", left.len())
    };
    print(plain(&format!("Queued {} in the campaign {campaign}{left}.", counted(queued.len() as i64, "target"))) + "\n")
}

fn tell_schedule(campaign: &Campaign) -> Result<()> {
    let name = &campaign.name;
    let Some((schedule, next)) = campaign.schedule.as_ref().zip(campaign.next_tick) else {
        return print(plain(&format!("{name} has no schedule.")) + "\n");
    };
    if !campaign.targets.iter().any(|row| row.has_suite) {
        eprintln!("warning: no target of this campaign has saved a test suite yet");
    }
    let next = next.format("%Y-%m-%d %H:%M UTC");
    print(plain(&format!("The suites of {name} run at {}. Next: {next}.", schedule.describe())) + "\n")
}

fn tell_budget_waits(campaigns: &[Campaign]) {
    for campaign in campaigns {
        if let Some(why) = campaign.budget_wait() {
            eprintln!("{}", plain(&format!("Targets of {} are waiting. {why}", campaign.name)));
        }
    }
}

impl Target {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::Add { repo, targets, check, placing } => {
                let targets = targets.into_iter().map(|target| NewTarget { target, check: check.clone() }).collect();
                let plan = RepoPlan { targets, ..placing.plan(repo) };
                placing.add(vec![plan], api).await
            }
            Self::Import { file, repo, placing } => {
                let plans = casebook_formats::targets::read(&read_file(&file)?, placing.plan(repo.unwrap_or_default()));
                let plans = plans.map_err(|cause| anyhow!("{}: {cause}", file.display()))?;
                anyhow::ensure!(
                    plans.iter().all(|it| !it.repo.is_empty()),
                    "{} does not name its repo; give --repo",
                    file.display()
                );
                placing.add(plans, api).await
            }
            Self::Plan { repo, placing } => {
                let plan = RepoPlan { plan: true, ..placing.plan(repo) };
                placing.add(vec![plan], api).await
            }
            Self::List { campaign, format } => {
                let campaigns = api.campaigns(campaign).await?;
                tell_budget_waits(&campaigns);
                let rows: Vec<TargetRow> = campaigns.into_iter().flat_map(|it| it.targets).collect();
                let table = |width: usize| {
                    let cells = |it: &TargetRow| {
                        let note = clipped(it.note.as_deref().or(it.check.as_deref()).unwrap_or_default(), width);
                        let texts =
                            [it.state.word(), &it.campaign, &it.repo, &it.name, &note].map(|value| text(Some(value)));
                        [number(Some(it.id))]
                            .into_iter()
                            .chain(texts)
                            .chain([number(Some(it.findings)), number(it.cost_usd.map(|it| it.dollars()))])
                            .collect()
                    };
                    Table::new("id state campaign repo target note findings cost_usd", rows.iter().map(cells))
                };
                emit(format, &rows, || table(usize::MAX), || aligned(&table(60)))
            }
            Self::Approve { ids } => Ok(api.steer_targets(ids, TargetAction::Queue).await?),
            Self::Mend { id } => {
                let mut targets = api.campaigns(None).await?.into_iter().flat_map(|campaign| campaign.targets);
                anyhow::ensure!(
                    targets.any(|row| row.id.0 == id && row.is_broken),
                    "no target {id} has a suite that needs mending"
                );
                Ok(api.steer_targets(vec![id], TargetAction::Queue).await?)
            }
            Self::Stop { ids } => Ok(api.steer_targets(ids, TargetAction::Stop).await?),
            Self::Dismiss { ids } => Ok(api.steer_targets(ids, TargetAction::Dismiss).await?),
            Self::Brief { id } => print(api.brief(TargetId(id)).await?),
        }
    }
}

impl CampaignCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::List { format } => {
                let all = api.campaigns(None).await?;
                tell_budget_waits(&all);
                let cells = |it: &Campaign| {
                    let counts = TargetState::ALL.iter().map(|state| number(Some(it.count(*state))));
                    // To have no budget is not to have an unknown one.
                    let of_budget = |amount: fn(&Budget) -> Usd| {
                        number(Some(
                            it.budget_in_force().map(|it| amount(it).dollars().to_string()).unwrap_or_default(),
                        ))
                    };
                    let money = [
                        number(it.spent_usd.map(|usd| usd.dollars())),
                        of_budget(|budget| budget.budget_usd),
                        of_budget(|budget| budget.reserved_usd),
                        of_budget(|budget| budget.assumed_usd),
                    ];
                    [text(Some(&it.name)), text(Some(it.status()))].into_iter().chain(counts).chain(money).collect()
                };
                let table = || {
                    Table::new(
                        "name status running proposed failed queued done dismissed spent_usd budget_usd reserved_usd assumed_usd",
                        all.iter().map(cells),
                    )
                };
                emit(format, &all, table, || aligned(&table()))
            }
            Self::Pause { name } => Ok(api.pause_campaign(&name, true).await?),
            Self::Resume { name } => Ok(api.pause_campaign(&name, false).await?),
            Self::Rerun { name, repo, revision, changed, length: Length { cases, minutes } } => {
                let request = RerunRequest { repo, revision, only_changed: changed, cases, minutes };
                tell(api.rerun_campaign(&name, &request).await?)
            }
            Self::Schedule { name, cron, length: Length { cases, minutes } } => {
                let campaigns = match cron {
                    Some(cron) if cron != "off" => {
                        vec![api.set_schedule(&name, Some(&Schedule { cron, cases, minutes })).await?]
                    }
                    _ if cases.or(minutes).is_some() => {
                        anyhow::bail!("--cases and --minutes need a schedule, such as '0 2 * * *'")
                    }
                    Some(_) => vec![api.set_schedule(&name, None).await?],
                    None => api.campaigns(Some(name)).await?,
                };
                campaigns.iter().try_for_each(tell_schedule)
            }
        }
    }
}
