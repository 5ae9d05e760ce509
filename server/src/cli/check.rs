//! `casebook check`

use anyhow::Result;
use casebook_model::{ids::FindingId, money::Usd, proof::checker::CheckerTask, text::counted};
use casebook_service::{CheckBatchRequest, Queued};

use super::{calls::Api, output::print};

#[derive(clap::Args)]
pub struct CheckCommand {
    /// The findings to get a second opinion on
    #[arg(value_name = "ID", required_unless_present = "top", conflicts_with = "top")]
    ids: Vec<i64>,
    /// Also ask for a patch and a test, and send them back until they are ready, for at most three rounds
    #[arg(long)]
    repair: bool,
    /// Get second opinions on this many of the best findings instead
    #[arg(long, value_name = "N", requires = "budget")]
    top: Option<u32>,
    /// What those second opinions may cost in total
    #[arg(long, value_name = "DOLLARS", requires = "top")]
    budget: Option<Usd>,
    /// The search from which --top takes the best findings  [default: is:open]
    #[arg(long, requires = "top", allow_hyphen_values = true)]
    query: Option<String>,
}

impl CheckCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        let errand = if self.repair { CheckerTask::Repair } else { CheckerTask::Check };
        for id in self.ids {
            print(format!("{}.\n", api.request_check(FindingId(id), errand).await?))?;
        }
        let Some((top, budget_usd)) = self.top.zip(self.budget) else { return Ok(()) };
        let Queued { campaign, queued, without_source, .. } =
            api.start_checks(&CheckBatchRequest { query: self.query, top, budget_usd, errand }).await?;
        for id in without_source {
            eprintln!("warning: #{id} gets no {}, since it is not known where its code is", errand.noun());
        }
        print(format!(
            "Queued {} in the campaign {campaign}, with a budget of {budget_usd}.\n",
            counted(queued.len() as i64, errand.noun())
        ))
    }
}
