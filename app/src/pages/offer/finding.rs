//! One offered finding. A person's words come first, and the agent's are folded away.

use casebook_model::replay::{PatchOutcome, ReplayOutcome};
use casebook_service::OfferedFinding;
use leptos::prelude::*;

use super::Screen;
use crate::ui::{
    markdown::markdown,
    replay::{bug_mark, fixed_mark, outputs, patch_mark, strip},
    widgets::{code, conversation, sentence, spans},
};

fn replay(it: &OfferedFinding) -> AnyView {
    let Some((assessment, evidence)) = it.assessment.as_ref().zip(it.evidence.as_ref()) else {
        return view! { <p class="caution">"This version has not been run yet. No pull request is opened until it has."</p> }.into_any();
    };
    let patch = (assessment.patch != PatchOutcome::None).then(|| patch_mark(assessment.patch, assessment.breaks_tests));
    let fixed = (assessment.fixed_in_latest == Some(true)).then(|| fixed_mark(evidence.fixed_in.as_deref()));
    let doubt = (assessment.outcome != ReplayOutcome::Reproduced).then(|| view! { <p>{spans(&assessment.why)}</p> });
    view! {
        <section>
            <div class="heading"><h2>"We ran it"</h2><p class="actions">{bug_mark(assessment.outcome)}{patch}{fixed}</p></div>
            {doubt}
            {strip(evidence)}
        </section>
    }
    .into_any()
}

fn provenance(it: &OfferedFinding) -> String {
    let agent = it.found_by.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let vouched = match &it.confirmed_by {
        Some(name) if *name == it.pitch.by => format!("{name} confirmed it and wrote this summary."),
        Some(name) => format!("{name} confirmed it, and {} wrote this summary.", it.pitch.by),
        None => format!("{} wrote this summary, and could not tell whether the behaviour is intended.", it.pitch.by),
    };
    format!("An AI agent{agent} found this. {vouched}")
}

impl Screen<'_> {
    pub(super) fn finding(&self, it: &OfferedFinding) -> AnyView {
        let pitch = &it.pitch.value;
        let docstring = it.evidence.as_ref().and_then(|it| it.contract.as_ref()?.docstring.clone());
        let contract = match (&pitch.contract, docstring) {
            (Some(text), _) => markdown(text),
            (None, Some(text)) => view! { <pre tabindex="0">{text}</pre> }.into_any(),
            (None, None) => view! { <p class="muted">"None is written down."</p> }.into_any(),
        };
        let met = pitch.in_practice.as_deref().map_or("Nobody is known to have met it.".into(), sentence);
        let test = it.test.as_ref().map(|test| {
            let block = code(&test.path, &test.code, test.path.rsplit('.').next().unwrap_or_default());
            view! { <details class="fold"><summary>"The regression test that comes with it"</summary>{block}</details> }
        });
        let claim = view! {
            <h1>{spans(&pitch.summary)}</h1>
            <p class="muted">{provenance(it)}</p>
            {it.is_security.then(|| view! { <p class="notice warn">"This may be a security problem. Please keep the link private."</p> })}
            {code(&it.target.as_deref().unwrap_or("To reproduce").replace('`', ""), &pitch.reproduction, it.language.as_deref().unwrap_or_default())}
            <dl class="pairs">
                <dt>"Expected"</dt><dd><code>{pitch.expected.clone()}</code></dd>
                <dt>"Actual"</dt><dd><code>{pitch.actual.clone()}</code></dd>
                <dt>"Contract"</dt><dd class="contract">{contract}</dd>
                <dt>"In practice"</dt><dd>{spans(&met)}</dd>
            </dl>
        };
        let fix = view! {
            <section>
                {it.patch.as_deref().map_or_else(|| view! { <p class="muted">"No fix is proposed."</p> }.into_any(), |patch| code("The fix", patch, "diff"))}
                <div>
                    {test}
                    {it.evidence.as_ref().map(outputs)}
                    <details class="fold"><summary>"What the agent wrote"</summary>{markdown(&it.agent_report)}</details>
                </div>
            </section>
        };
        vec![claim.into_any(), replay(it), fix.into_any(), conversation(&it.messages), self.answers(it)].into_any()
    }
}
