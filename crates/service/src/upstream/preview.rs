//! One finding's way upstream: what would be sent, what holds it, and what a person can do about that.

use casebook_api::{history::Event, upstream::Outgoing};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    findings::{challenge::ChallengeResult, replay_summary::TestOutcome},
    ids::FindingId,
    upstream::{
        ThreadKind,
        gate::{Hold, HoldKind},
        offer::{Offer, Stop},
        policy::{Channel, Policy},
        proposed_settings::ProposedSettings,
        submission_draft::SubmissionDraft,
        template,
        waiver::Waiver,
        writing::MaintainerSummary,
    },
};
use casebook_store::{Db, FindingState};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    UpstreamService,
    gate_input::{Destination, FixToSend, reasons},
    hosting::proposed,
    outbox::{lines_of, or_no_forge},
    waiting::WaitingLine,
};
use crate::{Error, Result, guard};

/// What would go out for a finding, and what stands in the way.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Preview {
    /// Empty if it is about to be sent.
    pub holds: Vec<Hold>,
    pub parcel: SubmissionDraft,
    pub policy: Policy,
    pub is_security: bool,
    /// The pull requests and issues of its group.
    pub submissions: Vec<Outgoing>,
    /// No maintainer has answered, or their yes does not cover the fix as it is now.
    pub awaits_answer: bool,
    /// What to know before asking a maintainer.
    pub caution: Option<String>,
    /// The saved summary, or else the facts from the proof with an empty `summary`.
    pub draft: MaintainerSummary,
    /// The labels of the boxes in the project's template, for the summary's `ticked`.
    pub boxes: Vec<String>,
    /// Where the summary's `changelog` would go.
    pub changelog: Option<String>,
    /// The issue that would ask the maintainers. Null unless the policy allows one, and an answer is awaited.
    pub question: Option<Step>,
    /// What would replace our commit. Null unless an open pull request holds an earlier version.
    pub update: Option<Step>,
    /// The challenges that would hold it: they have not passed, and nobody has waived them.
    pub open_challenges: Vec<ChallengeResult>,
    pub waivers: Vec<Waiver>,
    /// What maintainers have said of it that nobody has dealt with, the oldest first.
    pub open_messages: Vec<Event>,
    /// The private links to it that still work.
    pub links: Vec<Offer>,
    pub stop: Option<Stop>,
    pub is_sample: bool,
    pub issue: IssueText,
    pub proposed: ProposedSettings,
}

/// Something that a person can have sent, if nothing holds it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Step {
    pub holds: Vec<Hold>,
    pub parcel: SubmissionDraft,
}

/// A short report for a person to file themselves.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssueText {
    pub title: String,
    /// Markdown.
    pub body: String,
    /// What to know before filing it.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Export {
    pub title: String,
    /// Markdown.
    pub body: String,
    /// For `git am`. Null for an issue.
    pub patch: Option<String>,
}

impl FixToSend {
    pub fn draft(&self) -> MaintainerSummary {
        let from_proof = || {
            MaintainerSummary::draft(
                &self.claim,
                self.replay.as_ref().map(|it| &it.evidence),
                self.gate_input.fix.fix.test.as_ref(),
            )
        };
        self.gate_input.pitch.clone().unwrap_or_else(from_proof)
    }

    pub fn caution(&self, state: &FindingState, policy: &Policy) -> Option<String> {
        let id = state.id;
        let fix = &self.gate_input.fix.fix;
        let fails = state.replay.as_ref().is_some_and(|it| it.regression_test == TestOutcome::DoesNotHold);
        if fix.patch.is_none() || policy.channel != Channel::PullRequests {
            None
        } else if fix.test.is_none() || fails {
            Some(format!(
                "The fix of #{id} has no regression test that fails without the patch and passes with it. If you add one later, the maintainer must accept again."
            ))
        } else if !self.gate_input.open_challenges(policy).is_empty() {
            Some(format!(
                "The fix of #{id} is not ready. First improve the fix, or waive the challenges that it did not pass. If you edit it later, the maintainer must accept again."
            ))
        } else {
            None
        }
    }

    fn issue(&self, policy: &Policy) -> IssueText {
        let SubmissionDraft { title, body, .. } = SubmissionDraft::report(&self.claim, &self.draft(), policy);
        let gate_input = &self.gate_input;
        let warnings = [
            (
                gate_input.is_security,
                "This finding counts as a security problem. Report it privately, and never in a public issue.",
            ),
            (policy.channel == Channel::Nothing, "This project's policy is that it wants nothing from us."),
            (gate_input.facts.submission.is_some(), "This bug has gone upstream already."),
            (gate_input.facts.fixed.is_some(), "This finding has been fixed already."),
            (
                gate_input.pitch.is_none(),
                "The summary was written by the agent. Check it, and put it in your own words.",
            ),
        ];
        let warnings = warnings.into_iter().filter(|it| it.0).map(|it| it.1.into());
        IssueText { title, body, warnings: gate_input.stop.iter().map(Stop::describe).chain(warnings).collect() }
    }
}

async fn preview(db: &mut Db, state: &FindingState, to: &Destination, now: Time) -> Result<Preview> {
    let mut links = db.offers(&Scope::Repos(vec![state.repo])).await?;
    links.retain(|link| link.works_at(now) && link.findings.contains(&state.id));
    let accepted = FixToSend::of(db, state, to, None).await?;
    let mut shown = FixToSend::to_show(db, state, to, None).await?;
    let mut submissions = lines_of(db, &accepted.gate_input.submissions, &Scope::Repos(vec![state.repo])).await?;
    submissions.reverse();
    let failed =
        submissions.iter().filter(|it| !it.is_question).find(|it| !it.holds.is_empty()).map(|it| it.holds.clone());
    let awaits_answer = accepted.gate_input.awaits_answer(&to.policy);
    let sending_state = accepted.gate_input.sending_state();
    let may_ask = awaits_answer && to.policy.ask_on_forge && to.forge.kind.is_some();
    let question = may_ask.then(|| shown.may_ask(to).err().unwrap_or_default());
    let draft = shown.draft();
    let issue = shown.issue(&to.policy);
    // Where nothing can go without a summary, the facts are shown as they will stand beside one.
    if shown.gate_input.pitch.is_none() && to.policy.human_description {
        shown.gate_input.pitch =
            Some(MaintainerSummary { summary: "(Your summary)".into(), attested: true, ..draft.clone() });
    }
    let update = sending_state.pull_request().filter(|it| it.progress.fix_version() != Some(state.fix_version));
    Ok(Preview {
        holds: failed.unwrap_or_else(|| or_no_forge(accepted.may_send(to).err().unwrap_or_default(), to)),
        parcel: if awaits_answer { &shown } else { &accepted }.submission_draft(to),
        policy: to.policy.clone(),
        is_security: shown.gate_input.is_security,
        submissions,
        awaits_answer,
        caution: shown.caution(state, &to.policy),
        draft,
        boxes: template::boxes(to.project.template.as_deref().unwrap_or_default()),
        changelog: to.project.changelog.as_ref().map(|it| it.path().into()),
        question: question.map(|holds| Step {
            holds,
            parcel: SubmissionDraft::question(&shown.gate_input, &to.policy, &shown.claim),
        }),
        update: update.map(|_| Step {
            holds: accepted.may_update(to).err().unwrap_or_default(),
            parcel: accepted.pull_request(to),
        }),
        open_challenges: accepted.gate_input.open_challenges(&to.policy).into_iter().cloned().collect(),
        waivers: accepted.gate_input.waivers.clone(),
        open_messages: db.open_messages_on(state.id).await?,
        links,
        stop: to.stop.clone(),
        is_sample: to.repo.sample,
        issue,
        proposed: proposed(db, to).await?,
    })
}

impl UpstreamService {
    pub async fn preview(&self, actor: &Actor, id: FindingId) -> Result<Preview> {
        self.look_ahead(actor, Ability::Read, id).await.map(|(preview, _)| preview)
    }

    async fn look_ahead(&self, actor: &Actor, ability: Ability, id: FindingId) -> Result<(Preview, Destination)> {
        let mut db = self.store.snapshot().await?;
        let now = self.clock.now();
        let state = guard::finding(&mut db, actor, ability, id).await?;
        let to = WaitingLine::of(&mut db, state.repo, now).await?.ahead_of(&mut db, id).await?;
        Ok((preview(&mut db, &state, &to, now).await?, to))
    }

    /// Nothing is sent, so it needs no acceptance.
    pub async fn issue_text(&self, actor: &Actor, id: FindingId) -> Result<IssueText> {
        let mut db = self.store.snapshot().await?;
        let state = guard::finding(&mut db, actor, Ability::Read, id).await?;
        let to = Destination::of(&mut db, state.repo, self.clock.now()).await?;
        Ok(FixToSend::to_show(&mut db, &state, &to, None).await?.issue(&to.policy))
    }

    /// For a repo with no forge. What the gate holds cannot be exported either.
    pub async fn export_submission(&self, actor: &Actor, id: FindingId) -> Result<Export> {
        let (Preview { holds, parcel, .. }, to) = self.look_ahead(actor, Ability::Review, id).await?;
        if holds.iter().all(|hold| hold.kind != HoldKind::NoForge) {
            let why =
                if holds.is_empty() { "Casebook is about to send it upstream itself.".into() } else { reasons(&holds) };
            return Err(Error::Conflict(format!("#{id} cannot be exported. {why}")));
        }
        let author = to.forge.author.unwrap_or("Casebook <casebook@localhost>".into());
        let commit = if parcel.kind == ThreadKind::PullRequest { parcel.commit } else { None };
        Ok(Export {
            title: parcel.title,
            body: parcel.body,
            patch: commit.map(|it| it.mailbox(&author, self.clock.now())),
        })
    }
}
