//! The flags of `casebook serve` that turn the model judge on.

use anyhow::{Result, anyhow};
use casebook_model::money::Usd;
use casebook_service::{Judge, JudgeApi, JudgeSettings};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Api {
    Anthropic,
    /// OpenAI's, or any that is compatible with it
    Openai,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model judge (its key goes in CASEBOOK_JUDGE_KEY)")]
pub struct JudgeFlags {
    /// Have a model rate legitimacy and impact; reports are sent to this API
    #[arg(long, env = "CASEBOOK_JUDGE", value_name = "API", requires_all = ["judge_model", "judge_cap"])]
    judge: Option<Api>,
    /// The model, which needs a price in `casebook prices`
    #[arg(long, env = "CASEBOOK_JUDGE_MODEL", value_name = "NAME", requires = "judge")]
    judge_model: Option<String>,
    /// The most that the judge may spend, in all
    #[arg(long, env = "CASEBOOK_JUDGE_CAP", value_name = "DOLLARS", requires = "judge")]
    judge_cap: Option<Usd>,
    /// Another base URL than the maker's, such as http://localhost:11434/v1
    #[arg(long, env = "CASEBOOK_JUDGE_URL", value_name = "URL", requires = "judge")]
    judge_url: Option<String>,
}

impl JudgeFlags {
    pub fn judge(self) -> Result<Option<Judge>> {
        let Self { judge: Some(api), judge_model: Some(model), judge_cap: Some(cap), judge_url: url } = self else {
            return Ok(None);
        };
        let api = match api {
            Api::Anthropic => JudgeApi::Anthropic,
            Api::Openai => JudgeApi::OpenAi,
        };
        let key =
            std::env::var("CASEBOOK_JUDGE_KEY").ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        anyhow::ensure!(key.is_some() || url.is_some(), "--judge needs a key in CASEBOOK_JUDGE_KEY");
        Judge::new(JudgeSettings { api, url, model, key, cap })
            .map(Some)
            .map_err(|cause| anyhow!("cannot set up the judge: {cause}"))
    }
}
