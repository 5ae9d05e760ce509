//! `casebook outbox` and `casebook issue`

use anyhow::Result;
use casebook_api::upstream::Outgoing;
use casebook_model::{ids::FindingId, text::clipped};
use casebook_service::{
    Export, IssueText,
    export::{Table, number, text},
};

use super::{
    calls::Api,
    output::{Format, aligned, emit, plain, print},
};

#[derive(clap::Args)]
pub struct Outbox {
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    #[arg(long, default_value = "table")]
    format: Format,
    /// Print this finding's patch for `git am` instead; the pull request's text goes to stderr
    #[arg(long, value_name = "FINDING_ID", conflicts_with = "repo")]
    export: Option<i64>,
}

fn document(title: &str, body: &str) -> String {
    format!("# {title}\n\n{body}").lines().map(|line| plain(line) + "\n").collect()
}

pub async fn issue(api: &Api, id: FindingId) -> Result<()> {
    let IssueText { title, body, warnings } = api.issue_text(id).await?;
    warnings.iter().for_each(|warning| eprintln!("warning: {}", plain(warning)));
    print(document(&title, &body))
}

impl Outbox {
    pub async fn run(self, api: &Api) -> Result<()> {
        if let Some(id) = self.export {
            let Export { title, body, patch } = api.export_submission(FindingId(id)).await?;
            let words = document(&title, &body);
            return print(patch.inspect(|_| eprint!("{words}")).unwrap_or(words));
        }
        let lines = api.outbox(self.repo.as_deref()).await?;
        let table = |width: usize| {
            let cells = |it: &Outgoing| {
                let holds = it.holds.iter().map(|hold| &hold.why);
                let trouble = if it.holds.is_empty() { it.trouble.as_ref() } else { None };
                let detail = it.url.iter().chain(holds).chain(trouble).cloned().collect::<Vec<_>>().join(" ");
                let texts = [it.state.word(), it.kind.word(), &it.repo, &clipped(&it.title, width), &detail];
                [number(Some(it.finding))].into_iter().chain(texts.map(|value| text(Some(value)))).collect()
            };
            Table::new("finding state kind repo title detail", lines.iter().map(cells))
        };
        emit(
            self.format,
            &lines,
            || table(usize::MAX),
            || {
                if lines.is_empty() {
                    "No pull request or issue is waiting, and none has been sent from here.\n".into()
                } else {
                    aligned(&table(40))
                }
            },
        )
    }
}
