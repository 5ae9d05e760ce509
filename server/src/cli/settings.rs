//! `casebook settings`

use anyhow::{Context, Result, ensure};
use casebook_api::repos::settings::Section;
use casebook_model::upstream::{policy::Policy, proposed_settings::ProposedSettings};
use serde_json::{Value, json};

use super::{calls::Api, output::print};

#[derive(clap::Args)]
pub struct Settings {
    repo: String,
    /// Such as replay.package=numpy or replay.requirements='["scipy"]'; an empty value restores the default.
    /// Write forge.token=- or forge.webhook_secret=- to read a line from stdin
    #[arg(value_name = "SECTION.NAME=VALUE")]
    changes: Vec<String>,
    /// Start from the forge and the address of the rules that the repo's source suggests, and save them
    #[arg(long)]
    proposed: bool,
    /// Lift a maintainer's request that nothing more be sent, and say why. Then set policy.channel
    #[arg(long, value_name = "REASON")]
    lift_stop: Option<String>,
}

impl Settings {
    pub async fn run(self, api: &Api) -> Result<()> {
        let mut settings = match &self.lift_stop {
            Some(reason) => api.lift_stop(&self.repo, reason).await?,
            None => api.settings(&self.repo).await?,
        };
        let mut sections: Vec<(Section, Value)> = Vec::new();
        if self.proposed {
            let ProposedSettings { forge, source_url } = api.proposed_settings(&self.repo).await?;
            ensure!(
                forge.is_some() || source_url.is_some(),
                "the source code of {} suggests no settings beyond those already set; Casebook reads it for suggestions during a replay",
                self.repo
            );
            let policy = source_url.map(|url| Policy { source_url: Some(url), ..settings.policy.clone() });
            sections.extend(forge.map(|it| (Section::Forge, json!(it))));
            sections.extend(policy.map(|it| (Section::Policy, json!(it))));
        }
        for change in &self.changes {
            let parts = change.split_once('=').and_then(|(key, value)| Some((key.split_once('.')?, value)));
            let ((section, name), value) = parts.with_context(|| format!("`{change}` is not SECTION.NAME=VALUE"))?;
            let section: Section = section.parse()?;
            let secret = ["token", "webhook_secret"].contains(&name).then(|| read_secret(name, value)).transpose()?;
            let value = secret.as_deref().unwrap_or(value);
            if sections.iter().all(|it| it.0 != section) {
                sections.push((section, serde_json::to_value(&settings)?[section.word()].take()));
            }
            for fields in sections.iter_mut().filter(|it| it.0 == section).filter_map(|it| it.1.as_object_mut()) {
                let is_text = secret.is_some() || fields.get(name).is_some_and(Value::is_string);
                let as_json = if is_text { None } else { serde_json::from_str(value).ok() };
                match as_json {
                    _ if value.is_empty() => fields.remove(name),
                    parsed => fields.insert(name.into(), parsed.unwrap_or(value.into())),
                };
            }
        }
        for (section, value) in sections {
            settings = api.save_settings(&self.repo, section, &value).await?;
            for warning in settings.warnings.drain(..) {
                eprintln!("{warning}");
            }
        }
        print(serde_json::to_string_pretty(&settings)? + "\n")
    }
}

fn read_secret(name: &str, given: &str) -> Result<String> {
    ensure!(given == "-", "others can read a command's arguments; write `forge.{name}=-`, and give it on stdin");
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    ensure!(!line.trim().is_empty(), "stdin has no line for `{name}`");
    Ok(line.trim().into())
}
