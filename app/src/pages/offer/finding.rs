//! One offered finding. A person's words come first, and the agent's are folded away.

use casebook_model::{
    findings::replay_summary::{PatchOutcome, ReplayOutcome},
    proof::{
        Evidence,
        assess::Assessment,
        attempt::{Ending, TestAttempts, TestKind},
    },
    upstream::waiver::Waiver,
};
use casebook_service::OfferedFinding;

use crate::prelude::*;

fn provenance(it: &OfferedFinding) -> String {
    let agent = it.found_by.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let vouched = match &it.confirmed_by {
        Some(name) if *name == it.pitch.by => format!("{name} confirmed it and wrote this summary."),
        Some(name) => format!("{name} confirmed it, and {} wrote this summary.", it.pitch.by),
        None => format!("{} wrote this summary, and could not tell whether the behaviour is intended.", it.pitch.by),
    };
    format!("An AI agent{agent} found this. {vouched}")
}

#[component]
pub fn FindingScreen(it: OfferedFinding) -> impl IntoView {
    let replay = match it.assessment.clone().zip(it.evidence.clone()) {
        Some((assessment, evidence)) => {
            Either::Left(view! { <WeRanIt assessment evidence waivers=it.waivers.clone() /> })
        }
        None => Either::Right(view! {
            <p class="caution">"We have not tested this version of the fix yet. No pull request is opened until we have."</p>
        }),
    };
    let claim = view! { <Claim it=it.clone() /> };
    let report = it.agent_report;
    let patch = match it.patch {
        Some(code) => Either::Left(view! { <CodeBlock title="The fix" code language="diff" /> }),
        None => Either::Right(view! { <p class="muted">"No fix is proposed."</p> }),
    };
    let joined = it.test_patch.map(|patch| ("In your own test file".to_owned(), patch, "diff".to_owned()));
    let test = joined.or(it.test.map(|test| (test.path.clone(), test.code, test.path)));
    view! {
        {claim}
        {replay}
        <section>
            {patch}
            <div>
                {test.map(|(title, code, language)| view! {
                    <Fold title="The regression test that comes with it"><CodeBlock title code language /></Fold>
                })}
                {it.evidence.map(|evidence| view! { <ReplayOutputs evidence /> })}
                <Fold title="What the agent wrote"><Markdown text=report /></Fold>
            </div>
        </section>
        <Conversation messages=it.messages />
    }
}

#[component]
fn Claim(it: OfferedFinding) -> impl IntoView {
    let provenance = provenance(&it);
    let pitch = it.pitch.value;
    let contract = pitch.contract.map(|text| view! { <dt>"Contract"</dt><dd class="contract"><Markdown text /></dd> });
    let met = pitch.in_practice.as_deref().map_or("We know of nobody who has run into this.".into(), sentence);
    let value = |label: &'static str, text: String| {
        (!text.is_empty()).then(|| view! { <dt>{label}</dt><dd><code>{text}</code></dd> })
    };
    let title = it.target.as_deref().unwrap_or("To reproduce").replace('`', "");
    view! {
        <h1><Spans text=pitch.summary /></h1>
        <p class="muted">{provenance}</p>
        {it.is_security.then(|| view! { <p class="notice warn">"This may be a security problem. Please keep the link private."</p> })}
        <CodeBlock title code=pitch.reproduction language=it.language.unwrap_or_default() />
        <dl class="pairs">
            {value("Expected", pitch.expected)}
            {value("Actual", pitch.actual)}
            {contract}
            <dt>"In practice"</dt><dd><Spans text=met /></dd>
            {pitch.changelog.map(|text| view! { <dt>"Changelog"</dt><dd><Spans text /></dd> })}
        </dl>
    }
}

/// Beside a test that fails, a script that does not show the bug would only puzzle.
fn without_idle_script(mut evidence: Evidence) -> Evidence {
    let shows_bug = |side: &TestAttempts, kind| side.has(kind, Ending::Failed);
    if evidence
        .before
        .as_ref()
        .is_some_and(|side| shows_bug(side, TestKind::Property) && !shows_bug(side, TestKind::Script))
    {
        for side in [&mut evidence.before, &mut evidence.after].into_iter().flatten() {
            side.attempts.retain(|attempt| attempt.check != TestKind::Script);
        }
    }
    evidence
}

#[component]
fn WeRanIt(assessment: Assessment, evidence: Evidence, waivers: Vec<Waiver>) -> impl IntoView {
    let Assessment { outcome, patch, breaks_tests, fixed_in_latest, why, challenges, .. } = assessment;
    let passed = challenges.iter().filter(|result| result.has_passed()).count();
    let title = format!("We tried to break the fix, and it passed {passed} of {} challenges", challenges.len());
    let is_open = passed < challenges.len();
    let challenges = (!challenges.is_empty())
        .then(|| view! { <Fold title is_open><Challenges results=challenges waivers /></Fold> });
    let patch = (patch != PatchOutcome::None).then(|| patch_label(patch, breaks_tests));
    let fixed = (fixed_in_latest == Some(true)).then(|| fixed_label(evidence.fixed_in.as_deref()));
    let labels = [bug_label(outcome)].into_iter().chain(patch).chain(fixed).collect();
    view! {
        <section>
            <div class="heading"><h2>"We ran the tests"</h2><p class="actions"><Badges labels /></p></div>
            {(outcome != ReplayOutcome::Reproduced).then(|| view! { <p><Spans text=why /></p> })}
            <ReplayStrip evidence=without_idle_script(evidence) />
            {challenges}
        </section>
    }
}
