//! `casebook verdict` and `casebook decision`. Each command is also the body of its request.

use anyhow::Result;
use casebook_model::{
    findings::review::{DecisionKind, Plan, Reason, VerdictKind},
    ids::FindingId,
};
use serde::Serialize;

use super::{
    calls::{Api, Told},
    output::{plain, print},
};

#[derive(clap::Args, Serialize)]
pub struct VerdictCommand {
    /// The finding's number. The verdict covers all of its reports
    #[serde(skip)]
    id: i64,
    /// confirmed, rejected or discuss
    verdict: VerdictKind,
    /// Why it is rejected, such as intended_behaviour or outside_domain
    #[arg(long)]
    reason: Option<Reason>,
    /// A note, in Markdown
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

#[derive(clap::Args, Serialize)]
pub struct DecisionCommand {
    /// The finding
    #[serde(skip)]
    id: i64,
    /// accepted or declined
    decision: DecisionKind,
    /// Why it is declined, such as not_worth_it or wrong_fix
    #[arg(long)]
    reason: Option<Reason>,
    /// What is to happen once it is accepted: send_pr, will_fix or docs_only  [default: send_pr]
    #[arg(long)]
    plan: Option<Plan>,
    /// The version of the fix that you read; the decision is refused if there is a later one
    #[arg(long, value_name = "N")]
    fix_version: Option<u32>,
    /// A note, in Markdown
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

impl VerdictCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        tell(api.give_verdict(FindingId(self.id), &self).await?)
    }
}

impl DecisionCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        tell(api.decide(FindingId(self.id), &self).await?)
    }
}

fn tell(Told { summary, notices }: Told) -> Result<()> {
    for notice in notices {
        eprintln!("note: {}", plain(&notice));
    }
    print(format!("{}.\n", plain(&summary)))
}
