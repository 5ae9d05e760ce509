//! A replay, as reviewers and maintainers see it.

use casebook_model::{
    replay::{Attempt, Check, Contract, Ending, Evidence, PatchOutcome, ReplayOutcome, ReplaySummary, Side},
    text::counted,
};
use leptos::prelude::*;

use super::widgets::{code, sentence};

/// Green for what speaks for the report, and red for what speaks against it.
pub fn bug_mark(outcome: ReplayOutcome) -> AnyView {
    let tone = match outcome {
        ReplayOutcome::Reproduced => "good",
        ReplayOutcome::Flaky | ReplayOutcome::NeedsReading => "warn",
        ReplayOutcome::NotReproduced | ReplayOutcome::BrokenTest => "bad",
        ReplayOutcome::Error => "",
    };
    mark(tone, outcome.label())
}

pub fn patch_mark(patch: PatchOutcome, breaks_tests: Option<bool>) -> AnyView {
    match patch {
        _ if breaks_tests == Some(true) => mark("bad", "Patch breaks tests"),
        PatchOutcome::Fixes => mark("good", patch.label()),
        PatchOutcome::DoesNotFix | PatchOutcome::DoesNotApply => mark("bad", patch.label()),
        PatchOutcome::None | PatchOutcome::Untested => mark("", patch.label()),
    }
}

pub fn fixed_mark(version: Option<&str>) -> AnyView {
    mark("warn", &format!("Fixed in {}", version.unwrap_or("latest")))
}

pub fn mark(tone: &'static str, text: &str) -> AnyView {
    view! { <span class=format!("mark {tone}")>{text.to_owned()}</span> }.into_any()
}

/// For a row of a list.
pub fn marks(replay: &ReplaySummary) -> AnyView {
    if replay.proved && replay.breaks_tests != Some(true) {
        return mark("good proved", "Proved");
    }
    let patch = !matches!(replay.patch, PatchOutcome::None | PatchOutcome::Untested);
    let fixed = (replay.fixed_in_latest == Some(true)).then(|| fixed_mark(replay.fixed_in.as_deref()));
    (bug_mark(replay.outcome), patch.then(|| patch_mark(replay.patch, replay.breaks_tests)), fixed).into_any()
}

fn seeds(attempts: &[&Attempt]) -> String {
    let seeds: Vec<String> = attempts.iter().filter_map(|it| it.seed).map(|seed| seed.to_string()).collect();
    match seeds.len() {
        0 => String::new(),
        1 => format!(" on seed {}", seeds[0]),
        _ => format!(" on seeds {}", seeds.join(", ")),
    }
}

fn results(side: &Side, check: Check) -> Option<AnyView> {
    let attempts = Some(side.of(check)).filter(|all| !all.is_empty())?;
    let result = |ending: &Ending| {
        let same: Vec<&Attempt> = attempts.iter().copied().filter(|it| it.ending == *ending).collect();
        let tone = match ending {
            Ending::Passed => "good",
            Ending::Failed => "bad",
            Ending::Printed => "",
            Ending::FailedOtherwise | Ending::Broken | Ending::Stopped | Ending::Lacking => "warn",
        };
        let failed = same.first()?.failed_tests.len() as i64;
        let failed = (failed > 0).then(|| format!(" in {}", counted(failed, "test")));
        Some(
            view! { <dd title=same.first()?.why.clone()>{mark(tone, ending.label())}<span class="muted">{seeds(&same)}{failed}</span></dd> },
        )
    };
    Some(view! { <div><dt>{check.label()}</dt>{Ending::ALL.iter().filter_map(result).collect_view()}</div> }.into_any())
}

fn sides(evidence: &Evidence) -> Vec<(&'static str, Option<&Side>)> {
    let usual = [
        ("Before", evidence.before.as_ref()),
        ("After", evidence.after.as_ref()),
        ("Latest", evidence.latest.as_ref()),
    ];
    usual.into_iter().chain(evidence.latest_after.as_ref().map(|side| ("Latest, after", Some(side)))).collect()
}

/// Before, after and latest, side by side.
pub fn strip(evidence: &Evidence) -> AnyView {
    let column = |(name, side): (&'static str, Option<&Side>)| {
        let body = match side {
            Some(side) => {
                view! { <dl>{Check::ALL.iter().filter_map(|check| results(side, *check)).collect_view()}</dl> }
                    .into_any()
            }
            None => {
                let why = evidence.no_latest.as_deref().filter(|_| name == "Latest").unwrap_or("no patch was applied");
                view! { <p class="muted">{sentence(&format!("not run: {why}"))}</p> }.into_any()
            }
        };
        view! { <div><p><b>{name}</b>" "<span class="muted">{side.map(|it| it.version.clone())}</span></p>{body}</div> }
    };
    evidence
        .before
        .is_some()
        .then(|| view! { <div class="strip" class:square=evidence.latest_after.is_some()>{sides(evidence).into_iter().map(column).collect_view()}</div> })
        .into_any()
}

/// What each check printed, folded away. Of several seeds that end alike, the first speaks for all.
pub fn outputs(evidence: &Evidence) -> AnyView {
    let mut blocks = Vec::new();
    for (name, side) in sides(evidence).into_iter().filter_map(|(name, side)| Some((name, side?))) {
        if name == "Latest" && evidence.before.as_ref().is_some_and(|before| before.version == side.version) {
            continue;
        }
        for same in side.attempts.chunk_by(|a, b| (a.check, a.ending) == (b.check, b.ending)) {
            let it = &same[0];
            let title = format!("{name}: {} {}{}", it.check.label().to_lowercase(), it.ending.label(), seeds(&[it]));
            blocks.extend((!it.output.trim().is_empty()).then(|| code(&title, &it.output, "")));
        }
    }
    (!blocks.is_empty())
        .then(|| view! { <details class="fold"><summary>"Output"</summary>{blocks}</details> })
        .into_any()
}

/// The target's own words.
pub fn contract(contract: &Contract) -> AnyView {
    let docstring = match &contract.docstring {
        Some(text) => view! { <pre tabindex="0">{text.clone()}</pre> }.into_any(),
        None => view! { <p class="muted">"It has no docstring."</p> }.into_any(),
    };
    view! {
        <div class="contract">
            <p class="meta"><b>"The contract"</b><code>{contract.name.clone()}</code></p>
            {docstring}
            <details class="fold">
                <summary>"Source"</summary>
                {code(&format!("{}:{}", contract.path, contract.line), &contract.source, contract.path.rsplit('.').next().unwrap_or_default())}
            </details>
        </div>
    }
    .into_any()
}
