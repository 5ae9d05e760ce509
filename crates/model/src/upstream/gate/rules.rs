//! The gate's rules, by subject. Each adds a hold for everything that is amiss.

use super::{GateInput, HoldKind, Load, hold::Holds};
use crate::{
    findings::{
        challenge::Challenge,
        regression_test::{check_path, is_diff, property_library},
        replay_summary::PatchOutcome,
        review::{AnswerCertainty, Decision, Verdict},
    },
    proof::assess::Assessment,
    text::counted,
    upstream::policy::{Channel, Policy, TrailerRule},
};

/// A maintainer's acceptance must cover what would go out.
pub fn acceptance(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    let sending = input.sending_state();
    if let Err(why) = sending.acceptance() {
        holds.add(HoldKind::NotAccepted, why.to_string());
        return;
    }
    acceptance_by_link(input, policy, holds);
    if input.patch.is_none() || sending.is_issue_only(policy) {
        return;
    }

    // A maintainer who saw no replay accepted the diff as it was written.
    let decision = input.facts.decision.as_ref().map(|decision| decision.value);
    let saw_replay = matches!(decision, Some(Decision::Accepted { replay: Some(_), .. }));
    if !saw_replay && !input.outline.is_as_written {
        holds.add(HoldKind::NotAccepted, "Once repaired, the patch is not what the maintainer saw. Ask again.");
    }
    if input.is_finished_since {
        holds.add(HoldKind::NotAccepted, "Replay has finished the change since the maintainer accepted. Ask again.");
    } else if input.is_test_unseen {
        holds.add(HoldKind::NotAccepted, "The regression test was derived after the maintainer accepted. Ask again.");
    }
}

pub fn acceptance_by_link(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    let certainty = input.facts.decision.as_ref().and_then(|decision| decision.stamp.assurance());
    if certainty == Some(AnswerCertainty::Link) && !policy.accept_by_link {
        let why = "It was accepted through a link, and this repo's policy wants the word of a member or of the forge.";
        holds.add(HoldKind::NotAccepted, why);
    }
}

/// The finding itself must be one that the repo wants to hear of.
pub fn finding(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    if input.facts.verdict.as_ref().is_some_and(|verdict| matches!(verdict.value, Verdict::Rejected(_))) {
        holds.add(HoldKind::Rejected, "The review team has rejected it.");
    }
    if input.is_sample {
        holds.add(HoldKind::Policy, "Nothing is sent from the sample.");
    }
    if policy.channel == Channel::Nothing {
        holds.add(HoldKind::Policy, "This repo's policy is to send nothing.");
    }
    if input.is_security && policy.keep_security_private {
        let why = "It counts as a security problem. Report it privately, or say in its summary that it is none.";
        holds.add(HoldKind::Security, why);
    }
    if input.score < policy.min_score {
        let why = format!("Its score is {}, and the policy asks for {}.", input.score, policy.min_score);
        holds.add(HoldKind::Policy, why);
    }

    if let Some(fixed) = &input.facts.fixed {
        let finder = if fixed.value.by_replay { "Replay" } else { "A re-run" };
        holds.add(HoldKind::Evidence, format!("{finder} found it fixed in {}.", fixed.value.revision));
    } else if input.assessment.as_ref().is_some_and(|replay| replay.fixed_in_latest == Some(true)) {
        holds.add(HoldKind::Evidence, "Replay found it fixed in the latest version.");
    }
}

/// The patch and its test must have been shown to work.
pub fn fix(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    regression_test(input, policy, holds);

    if input.fix.fix.patch.is_none() {
        holds.add(HoldKind::Evidence, "It has no patch.");
        return;
    }
    let Some(replay) = &input.assessment else {
        holds.add(HoldKind::Evidence, "This version of the fix has not been replayed.");
        return;
    };
    if input.patch.is_none() || replay.patch != PatchOutcome::Fixes {
        holds.add(HoldKind::Evidence, format!("Replay has not shown that the patch works. {}", replay.patch_why));
        return;
    }

    evidence(input, replay, holds);
    challenges(input, policy, holds);
    size_and_paths(input, policy, holds);
}

fn regression_test(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    let test = input.fix.fix.test.as_ref();
    if test.is_none() && policy.regression_test {
        holds.add(HoldKind::Test, "It has no regression test. Pin one.");
    }

    // A diff's own lines are in the outlines, and those around them are the project's.
    let in_test = test.filter(|test| !is_diff(&test.code)).and_then(|test| property_library(&test.code));
    let in_patch = input.outlines().into_iter().find_map(|outline| property_library(&outline.added));
    if let Some(library) = in_test.or(in_patch) {
        holds.add(HoldKind::Test, format!("It would bring {library} into the project. Pin a plain test."));
    }

    if input.is_test_path_taken
        && let Some(test) = test
    {
        holds.add(HoldKind::Test, format!("`{}` exists in the project. Give the test another file.", test.path));
    }
}

fn evidence(input: &GateInput, replay: &Assessment, holds: &mut Holds) {
    if replay.patch_on_latest.is_some_and(|outcome| outcome != PatchOutcome::Fixes) {
        holds.add(HoldKind::Evidence, format!("The patch does not work on the latest version. {}", replay.patch_why));
    }
    if input.fix.fix.test.is_some() && !replay.regression_test_holds {
        holds.add(HoldKind::Test, "The regression test must fail before the patch and pass after it, and does not.");
    }
}

fn challenges(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    // A test that is missing, or does not hold, has a hold of its own, which no waiver lifts.
    let has_test = input.assessment.as_ref().is_some_and(|replay| replay.regression_test_holds);
    for result in input.open_challenges(policy) {
        if result.name != Challenge::RealTest || has_test {
            holds.add(HoldKind::Challenge, format!("{} {}", result.headline(), result.why));
        }
    }
}

fn size_and_paths(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    if input.outline.changed_lines > policy.max_diff_lines as usize {
        let lines = counted(input.outline.changed_lines as i64, "line");
        holds.add(
            HoldKind::Policy,
            format!("The fix changes {lines}, and the policy allows {}.", policy.max_diff_lines),
        );
    }

    let mut paths: Vec<&String> = input.outlines().into_iter().flat_map(|outline| &outline.paths).collect();
    paths.extend(input.fix.fix.test.as_ref().map(|test| &test.path));
    if let Some(why) = paths.iter().find_map(|path| check_path(path).err()) {
        holds.add(HoldKind::Policy, format!("Casebook changes no such file: {why}."));
    }
}

/// The words that go out must be as the policy wants them. Without a description, the summary stands in for it.
pub fn description(input: &GateInput, policy: &Policy, has_commit: bool, holds: &mut Holds) {
    let (text, is_attested) = match (&input.description, &input.pitch) {
        (Some(description), _) => (description.body.as_str(), description.attested),
        (None, Some(summary)) => (summary.summary.as_str(), summary.attested),
        (None, None) => ("", false),
    };
    if policy.human_description && !is_attested {
        holds.add(HoldKind::Description, "A person must write its description.");
    }

    let is_signed = input.description.as_ref().is_some_and(|description| description.signed_off_by.is_some());
    if has_commit && policy.sign_off && !is_signed {
        holds.add(HoldKind::Description, "A person must sign it off.");
    }

    if policy.assisted_by == TrailerRule::Forbidden && text.to_lowercase().contains("assisted-by:") {
        holds.add(HoldKind::Description, "Its description holds an `Assisted-by` trailer, which the policy forbids.");
    }
}

/// The repo must not be sent more than its policy allows.
pub fn pace(input: &GateInput, policy: &Policy, load: Load, holds: &mut Holds) {
    // A pull request takes the place of its own issue.
    let replaces_issue = input.sending_state().issue().is_some_and(|issue| issue.progress.ours.is_some());
    if !replaces_issue && load.open >= policy.max_open {
        let why = format!(
            "{} open or on the way, and the policy allows {}. It waits for one to close.",
            load.open, policy.max_open
        );
        holds.add(HoldKind::Pace, why);
    }
    if load.today >= policy.max_per_day {
        let why = format!("{} sent in 24 hours, and the policy allows {}.", load.today, policy.max_per_day);
        holds.add(HoldKind::Pace, why);
    }
}
