//! Findings from commits, each of which brings a regression test and a fix: fix branches, and `git format-patch` files.

mod mail;
mod split;

use casebook_model::{
    findings::{claim::Claim, regression_test::RegressionTest},
    ingest::run::Finding,
    pattern,
    proof::language::KnownLanguage,
    text::{Pattern, clipped},
};

pub(crate) use self::mail::{MailedCommit, is_patch_mail, mailed_commits, series};
use self::split::Split;
use crate::ReadError;

/// What one or more commits do about one bug.
#[derive(Debug, Clone, Default)]
pub struct FixCommits {
    /// The oldest first.
    pub messages: Vec<String>,
    /// All their changes, as git prints them.
    pub diff: String,
}

impl FixCommits {
    /// Its title is the last commit's subject.
    pub fn finding(&self) -> Result<Finding, ReadError> {
        static TRAILER: Pattern = pattern!(r"(?mi)^([a-z]+(?:-[a-z]+)*-by|change-id): *(.*)\n?");
        let Split { fix, test, fixed_paths, test_paths } = Split::of(&self.diff)?;

        let mut bodies = Vec::new();
        let mut assistants = Vec::new();
        for message in &self.messages {
            let body = message.trim().split_once("\n\n").map_or("", |(_, body)| body);
            for trailer in TRAILER.captures_iter(body).filter(|trailer| trailer[1].eq_ignore_ascii_case("assisted-by"))
            {
                let assistant = trailer[2].trim().to_owned();
                if !assistant.is_empty() && !assistants.contains(&assistant) {
                    assistants.push(assistant);
                }
            }
            bodies.push(TRAILER.replace_all(body, "").trim().to_owned());
        }
        bodies.retain(|body| !body.is_empty());

        let subject = self.messages.last().and_then(|message| message.trim().split("\n\n").next()).unwrap_or_default();
        let language = test_paths.iter().chain(&fixed_paths).find_map(|path| KnownLanguage::of_path(path));
        let ending = fixed_paths.first().and_then(|path| path.rsplit_once('.')).map(|(_, ending)| ending);
        let claim = Claim {
            title: subject.replace('\n', " "),
            summary: Some(bodies.join("\n\n")),
            language: language.map(KnownLanguage::word).or(ending).map(str::to_owned),
            patch: Some(fix),
            regression_test: regression_test(test, &test_paths),
            assisted_by: (!assistants.is_empty()).then(|| clipped(&assistants.join(", "), 150)),
            ..Claim::default()
        };
        let mut finding = Finding { claim, ..Finding::default() };
        finding.validate()?;
        Ok(finding)
    }
}

/// One new file is given as it stands. Anything else stays a diff.
fn regression_test(diff: String, paths: &[String]) -> Option<RegressionTest> {
    let path = paths.iter().find(|path| KnownLanguage::of_path(path).is_some()).or(paths.first())?.clone();
    if paths.len() > 1 || diff.matches("\n@@ ").count() > 1 || !diff.contains("\n--- /dev/null\n") {
        return Some(RegressionTest { path, code: diff });
    }
    let lines = diff.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"));
    Some(RegressionTest { path, code: lines.filter_map(|line| line.strip_prefix('+')).collect() })
}
