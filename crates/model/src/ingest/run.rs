//! The native run format. Every reader produces it, and `POST /api/v1/runs` takes it.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::source::Source;
use crate::{
    Time,
    bounded::at_most,
    findings::{
        claim::Claim,
        property::{Calibration, Declaration, PropertyResult},
        review::{Submission, Verdict},
        score::ImportedScore,
    },
    invalid::Invalid,
    limits::{FORMAT_VERSION, MAX_COUNT, MAX_FINDINGS},
    money::Usd,
    proof::checker::ImportedCheck,
    spend::{Spend, transcript::Transcript},
    sums::{sum, sum_usd},
    text::{check_name, thousands},
};

const MAX_SPENDS: usize = 1_000;
const MAX_TITLE: usize = 1_000;
const MAX_TEXT: usize = 1 << 20;

/// One execution of an agent or a test suite on one target. Leave out what you do not know.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// The version of this format: 1.
    #[schema(minimum = 1, maximum = 1)]
    pub version: u32,
    pub repo: String,
    /// Your name for the run, unique in its repo. Without it, the content identifies the run.
    pub id: Option<String>,
    pub campaign: Option<String>,
    /// The commit or release under test.
    pub revision: Option<String>,
    /// For a run in CI. A pass on the repo's default branch closes the failures of that test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The module or path under test.
    pub target: Option<String>,
    pub agent: Option<String>,
    /// The main model. Defaults to the one in `spend` that cost most.
    pub model: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub started_at: Option<Time>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Time>,
    /// The agent's working time. Defaults to the time from start to finish.
    pub duration_ms: Option<i64>,
    pub turns: Option<i64>,
    /// The agent's closing words, in Markdown.
    pub summary: Option<String>,
    /// One entry per model and service tier.
    #[serde(default, deserialize_with = "at_most::<MAX_SPENDS, _, _>")]
    pub spend: Vec<Spend>,
    /// What lies behind the `spend` of sessions. With it, a request that several uploads hold is counted once.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "at_most::<MAX_SPENDS, _, _>")]
    pub transcripts: Vec<Transcript>,
    #[serde(default)]
    pub properties: Vec<PropertyResult>,
    #[serde(default)]
    pub inventory: Inventory,
    #[serde(default, deserialize_with = "at_most::<MAX_FINDINGS, _, _>")]
    pub findings: Vec<Finding>,
    /// Logs and other files to keep. Without any, the uploaded document itself is kept.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// Its results and spend were read from `sources` alone. If an earlier Casebook stored those files, its reading stays.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_from_sources: bool,
}

/// Findings and an inventory whose run is not known. A run that later brings the same findings adopts them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LooseFindings {
    #[schema(minimum = 1, maximum = 1)]
    pub version: u32,
    pub repo: String,
    pub campaign: Option<String>,
    pub revision: Option<String>,
    #[serde(default, deserialize_with = "at_most::<MAX_FINDINGS, _, _>")]
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub inventory: Inventory,
}

/// What is said of a repo's properties. An inventory that was taken once is not taken again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Inventory {
    pub properties: Vec<Declaration>,
    pub calibrations: Vec<Calibration>,
}

/// What is stored in one transaction.
#[derive(Debug, Clone, PartialEq)]
pub enum Upload {
    Run(Box<Run>),
    Loose(LooseFindings),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewFinding)]
pub struct Finding {
    /// Your name for the finding, unique in its run. Without it, the content identifies the finding.
    pub id: Option<String>,
    /// The fix branch that it was read from, which identifies it in its repo. Another patch or regression test under
    /// the same name becomes a new version of its fix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix_branch: Option<String>,
    #[serde(flatten)]
    pub claim: Claim,
    /// The report as it was written.
    pub source: Option<Source>,
    #[serde(default)]
    pub imported_scores: Vec<ImportedScore>,
    /// Markdown: why the imported scores are what they are.
    pub imported_rationale: Option<String>,
    /// A verdict given elsewhere. It is taken once, and only from an uploader who may review.
    pub verdict: Option<Verdict>,
    /// What happened upstream. It is taken only from an uploader who may review.
    pub submission: Option<Submission>,
    /// A model's check that was made elsewhere. It is taken only from an uploader who may review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<ImportedCheck>,
}

/// What an upload changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub run: Option<crate::ids::RunId>,
    /// In the order of the upload.
    pub finding_ids: Vec<crate::ids::FindingId>,
    pub runs: Tally,
    pub findings: Tally,
    /// Entries of the inventory.
    pub inventory: Tally,
    /// Verdicts that were given elsewhere, and taken now.
    pub verdicts: i64,
    /// Upstream outcomes that were taken now.
    pub outcomes: i64,
    /// Checks that were made elsewhere, and taken now. They leave their findings unchanged.
    #[serde(default)]
    pub checks: i64,
    #[serde(default)]
    pub failures: super::ci::Failures,
    /// The import that it is a part of, which an admin can undo. Null if nothing was changed.
    #[serde(default)]
    pub import: Option<crate::ids::ImportId>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub new: i64,
    /// Known before, and now completed with something that was missing.
    pub updated: i64,
    pub unchanged: i64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.new += other.new;
        self.updated += other.updated;
        self.unchanged += other.unchanged;
    }
}

impl Upload {
    pub fn repo(&self) -> &str {
        match self {
            Self::Run(run) => &run.repo,
            Self::Loose(loose) => &loose.repo,
        }
    }

    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Run(run) => &run.findings,
            Self::Loose(loose) => &loose.findings,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    pub fn inventory(&self) -> &Inventory {
        match self {
            Self::Run(run) => &run.inventory,
            Self::Loose(loose) => &loose.inventory,
        }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let of_run =
            |run: &Run| run.sources.iter().map(|source| source.bytes.len()).sum::<usize>() + 300 * run.properties.len();
        1_000 + self.findings().iter().map(Finding::bytes).sum::<usize>() + self.run().map_or(0, of_run)
    }

    /// Drops all by which an upload could answer for a person, or close or change an earlier finding.
    pub fn keep_only_claims(&mut self) {
        let (findings, inventory) = match self {
            Self::Run(run) => {
                run.branch = None;
                (&mut run.findings, &mut run.inventory)
            }
            Self::Loose(loose) => (&mut loose.findings, &mut loose.inventory),
        };
        inventory.properties.iter_mut().for_each(|property| property.human_verified = false);
        for finding in findings {
            let Finding { id, claim, source, .. } = std::mem::take(finding);
            *finding = Finding { id, claim, source, ..Finding::default() };
        }
    }

    /// So that the rest can be imported. Gives the reason for each.
    pub fn take_out_oversized_findings(&mut self) -> Vec<String> {
        let findings = match self {
            Self::Run(run) => &mut run.findings,
            Self::Loose(loose) => &mut loose.findings,
        };
        let why = |finding: Finding| {
            let title = crate::text::clipped(&finding.claim.title, 80);
            Some(format!("the finding “{title}” is left out: {}", finding.check_size().err()?))
        };
        findings.extract_if(.., |finding| finding.check_size().is_err()).filter_map(why).collect()
    }

    /// Tidies the texts, then names the first field that cannot be stored.
    pub fn validate(&mut self) -> Result<(), Invalid> {
        self.inventory().validate()?;
        let (version, repo, campaign, revision, findings) = match self {
            Self::Run(run) => {
                run.validate()?;
                (run.version, &run.repo, &run.campaign, &run.revision, &mut run.findings)
            }
            Self::Loose(it) => (it.version, &it.repo, &it.campaign, &it.revision, &mut it.findings),
        };
        check_version(version.into())?;
        check_name("`repo`", repo)?;
        check_names([("`campaign`", campaign), ("`revision`", revision)])?;
        if findings.len() > MAX_FINDINGS {
            return Err(Invalid::TooManyFindings);
        }
        each("findings", findings, Finding::validate)
    }
}

pub fn check_version(version: u64) -> Result<(), Invalid> {
    if version == u64::from(FORMAT_VERSION) {
        return Ok(());
    }
    Err(Invalid::Version { version })
}

impl Run {
    pub fn duration_ms(&self) -> Option<i64> {
        self.duration_ms.or_else(|| Some((self.finished_at? - self.started_at?).num_milliseconds()))
    }

    fn validate(&mut self) -> Result<(), Invalid> {
        check_names([
            ("`id`", &self.id),
            ("`branch`", &self.branch),
            ("`agent`", &self.agent),
            ("`model`", &self.model),
        ])?;
        for (field, text) in [("`target`", &mut self.target), ("`summary`", &mut self.summary)] {
            tidy_text(field, text)?;
        }
        self.branch = self.branch.as_deref().map(|it| super::ci::branch_name(it).into());
        // The store keeps microseconds.
        for time in [&mut self.started_at, &mut self.finished_at].into_iter().flatten() {
            *time = chrono::SubsecRound::trunc_subsecs(*time, 6);
        }
        if self.started_at.zip(self.finished_at).is_some_and(|(start, end)| end < start) {
            return Err(Invalid::FinishedBeforeStart);
        }
        check_counts("`duration_ms` or `turns`", [self.duration_ms(), self.turns])?;
        if self.spend.len() > MAX_SPENDS {
            return Err(Invalid::TooManySpends);
        }
        let mut models = HashSet::new();
        each("spend", &mut self.spend, |spend| {
            if !models.insert(spend.key()) {
                return Err(Invalid::ModelTwice);
            }
            check_spend(spend)
        })?;
        each("transcripts", &mut self.transcripts, |it| {
            check_name("`session`", &it.session).and(check_names([("`parent`", &it.parent)]))?;
            it.requests.keys().chain(&it.superseded).try_for_each(|key| check_line("a request's key", key, 200))?;
            it.parts.iter().flat_map(|part| &part.keys).try_for_each(|key| check_line("a part's key", key, 200))?;
            it.parts.iter().flat_map(|part| &part.totals).try_for_each(check_spend)?;
            let all = || it.totals.iter().chain(it.requests.values());
            all().try_for_each(check_spend).and(check_sums(all()))
        })?;
        let main = self.spend.iter().filter(|it| it.model.is_some()).max_by_key(|it| (it.cost_usd, it.tokens()));
        self.model = self.model.take().or_else(|| main?.model.clone());
        let mut executions = HashMap::new();
        each("properties", &mut self.properties, |result| {
            check_line("`name`", &result.name, 500)?;
            result.scope.iter().try_for_each(|scope| check_line("`scope`", scope, 500))?;
            let count = executions.entry(result.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 2_000 || result.marks.len() > 16 {
                return Err(Invalid::TooManyResults);
            }
            result.marks.iter().try_for_each(|mark| check_line("a mark", mark, 200))?;
            if result.events.len() > 100 || result.events.iter().any(|event| !(0.0..=100.0).contains(&event.percent)) {
                return Err(Invalid::Events);
            }
            tidy_text("`note`", &mut result.note)?;
            check_counts("`distinct_inputs`", [result.distinct_inputs])?;
            check_counts("a case count", result.cases.each())
        })?;
        each("sources", &mut self.sources, |source| check_line("`name`", &source.name, 500))?;
        self.check_totals()
    }

    /// A whole run has the limits of one figure, which leaves room for the sums over all runs.
    fn check_totals(&self) -> Result<(), Invalid> {
        check_sums(self.spend.iter())?;
        check_counts("the sum of its cases", [sum(self.properties.iter().flat_map(|it| it.cases.each()))])
    }
}

fn check_spend(spend: &Spend) -> Result<(), Invalid> {
    check_names([("`model`", &spend.model), ("`session`", &spend.session)])?;
    check_counts("a token count", [spend.cache_write_1h_tokens])?;
    spend.cost_usd.map(|cost| Usd::from_dollars(cost.dollars())).transpose()?;
    check_counts("a token count", spend.counts())
}

fn check_sums<'a>(spend: impl Iterator<Item = &'a Spend> + Clone) -> Result<(), Invalid> {
    let cost = sum_usd(spend.clone().map(|it| it.cost_usd)).unwrap_or_default();
    Usd::from_dollars(cost.dollars()).map_err(|fault| fault.at("the sum of its costs"))?;
    check_counts("the sum of its tokens", [sum(spend.map(Spend::tokens))])
}

impl Inventory {
    fn validate(&self) -> Result<(), Invalid> {
        for (index, it) in self.properties.iter().enumerate() {
            let mut texts = [&it.name].into_iter().chain(it.risk_tags.iter().flatten());
            let checked = texts.try_for_each(|text| check_line("`name` or a risk tag", text, 500));
            checked.map_err(|fault| fault.at(format!("inventory.properties[{index}]")))?;
        }
        match self
            .calibrations
            .iter()
            .position(|it| it.caught > it.planted || check_line("", &it.subject, 500).is_err())
        {
            Some(index) => Err(Invalid::Calibration.at(format!("inventory.calibrations[{index}]"))),
            None => Ok(()),
        }
    }
}

impl Finding {
    /// About how much memory its texts take.
    pub fn bytes(&self) -> usize {
        let texts: usize = self.claim.texts().into_iter().flatten().map(String::len).sum();
        texts + self.source.as_ref().map_or(0, |source| source.bytes.len())
    }

    fn check_size(&self) -> Result<(), Invalid> {
        let mut fields = Claim::TEXT_NAMES.into_iter().zip(self.claim.texts());
        match fields.find(|(_, text)| text.as_ref().is_some_and(|text| text.len() > MAX_TEXT)) {
            Some((field, _)) => Err(Invalid::LargeText { field }),
            None => Ok(()),
        }
    }

    pub fn validate(&mut self) -> Result<(), Invalid> {
        self.claim.tidy();
        check_names([
            ("`id`", &self.id),
            ("`fix_branch`", &self.fix_branch),
            ("`assisted_by`", &self.claim.assisted_by),
            ("`introduced_by`", &self.claim.introduced_by),
        ])?;
        check_line("`title`", &self.claim.title, MAX_TITLE)?;
        self.check_size()?;
        self.claim
            .scope
            .iter()
            .chain(&self.claim.fingerprint)
            .chain(&self.claim.general_signature)
            .try_for_each(|it| check_line("`scope`, `fingerprint` or `general_signature`", it, 500))?;
        tidy_text("`imported_rationale`", &mut self.imported_rationale)?;
        self.claim
            .regression_test
            .as_mut()
            .map(crate::findings::regression_test::RegressionTest::validate)
            .transpose()?;
        self.check.as_ref().map(ImportedCheck::validate).transpose()?;
        if let Some(source) = &self.source {
            check_line("`source.name`", &source.name, 500)?;
        }
        if self
            .submission
            .as_ref()
            .and_then(|it| it.filed_at.zip(it.answered_at))
            .is_some_and(|(filed, answered)| answered < filed)
        {
            return Err(Invalid::AnsweredBeforeFiled);
        }
        let url = self.submission.as_ref().and_then(|it| it.url.as_deref());
        if url.is_some_and(|url| !url.starts_with("https://") && !url.starts_with("http://")) {
            return Err(Invalid::SubmissionUrl);
        }
        let mut names = HashSet::new();
        each("imported_scores", &mut self.imported_scores, |score| {
            let plain = score.name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
            if !plain || !(1..=64).contains(&score.name.len()) || !names.insert(score.name.clone()) {
                Err(Invalid::ScoreName)
            } else if !(-1e9..=1e9).contains(&score.value) {
                Err(Invalid::ScoreValue)
            } else {
                Ok(())
            }
        })
    }
}

fn each<T>(field: &str, items: &mut [T], mut check: impl FnMut(&mut T) -> Result<(), Invalid>) -> Result<(), Invalid> {
    items
        .iter_mut()
        .enumerate()
        .try_for_each(|(index, item)| check(item).map_err(|fault| fault.at(format!("{field}[{index}]"))))
}

fn check_names<const N: usize>(names: [(&str, &Option<String>); N]) -> Result<(), Invalid> {
    names.into_iter().try_for_each(|(field, name)| name.as_ref().map_or(Ok(()), |name| check_name(field, name)))
}

fn check_line(field: &str, text: &str, limit: usize) -> Result<(), Invalid> {
    if text.trim().is_empty() {
        Err(Invalid::Missing { what: field.into() })
    } else if text.chars().count() > limit || text.contains('\0') {
        Err(Invalid::LongLine { what: field.into(), limit })
    } else {
        Ok(())
    }
}

fn tidy_text(field: &str, text: &mut Option<String>) -> Result<(), Invalid> {
    *text = text.take().filter(|it| !it.trim().is_empty()).map(|it| it.replace('\0', "␀"));
    match text {
        Some(text) if text.len() > MAX_TEXT => Err(Invalid::LargeField { what: field.into() }),
        _ => Ok(()),
    }
}

fn check_counts<const N: usize>(what: &str, counts: [Option<i64>; N]) -> Result<(), Invalid> {
    match counts.into_iter().flatten().find(|count| !(0..=MAX_COUNT).contains(count)) {
        Some(count) => Err(Invalid::Count { what: what.into(), count }),
        None => Ok(()),
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let updated = if self.updated > 0 { format!(", {} updated", thousands(self.updated)) } else { String::new() };
        write!(f, "{} new{updated}, {} unchanged", thousands(self.new), thousands(self.unchanged))
    }
}
