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
        holds.add(
            HoldKind::NotAccepted,
            "Replay had to repair the patch, so it is no longer what the maintainer saw. Ask the maintainer again.",
        );
    }
    if input.is_finished_since {
        holds.add(
            HoldKind::NotAccepted,
            "Replay has revised the change since the maintainer accepted it. Ask the maintainer again.",
        );
    } else if input.is_test_unseen {
        holds.add(
            HoldKind::NotAccepted,
            "Replay wrote the regression test after the maintainer accepted. Ask the maintainer again.",
        );
    }
}

pub fn acceptance_by_link(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    let certainty = input.facts.decision.as_ref().and_then(|decision| decision.stamp.assurance());
    if certainty == Some(AnswerCertainty::Link) && !policy.accept_by_link {
        let why = "The fix was accepted through a link, which this repo's policy does not count. A maintainer must accept it while signed in, or on the forge.";
        holds.add(HoldKind::NotAccepted, why);
    }
}

/// The finding itself must be one that the repo wants to hear of.
pub fn finding(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    if input.facts.verdict.as_ref().is_some_and(|verdict| matches!(verdict.value, Verdict::Rejected(_))) {
        holds.add(HoldKind::Rejected, "The review team has rejected this finding.");
    }
    if let Some(stop) = &input.stop {
        holds.add(HoldKind::Policy, stop.describe());
    } else if policy.channel == Channel::Nothing {
        holds.add(HoldKind::Policy, "This repo's policy is to send nothing.");
    }
    if input.is_security && policy.keep_security_private {
        let why = "This finding counts as a security problem. Report it privately or, if it is not one, say so in its summary.";
        holds.add(HoldKind::Security, why);
    }
    if input.score < policy.min_score {
        let why = format!(
            "This finding's score is {}, and this repo's policy requires at least {}.",
            input.score, policy.min_score
        );
        holds.add(HoldKind::Policy, why);
    }

    if let Some(fixed) = &input.facts.fixed {
        let finder = if fixed.value.by_replay { "Replay" } else { "A re-run" };
        holds
            .add(HoldKind::Evidence, format!("{finder} found that this is already fixed in {}.", fixed.value.revision));
    } else if input.assessment.as_ref().is_some_and(|replay| replay.fixed_in_latest == Some(true)) {
        holds.add(HoldKind::Evidence, "Replay found that this is already fixed in the latest version.");
    }
}

/// The patch and its test must have been shown to work.
pub fn fix(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    regression_test(input, policy, holds);

    if input.fix.fix.patch.is_none() {
        holds.add(HoldKind::Evidence, "This finding has no patch.");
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
        holds.add(HoldKind::Test, "The fix has no regression test. Add one under “Edit the fix and its test”.");
    }

    // A diff's own lines are in the outlines, and those around them are the project's.
    let in_test = test.filter(|test| !is_diff(&test.code)).and_then(|test| property_library(&test.code));
    let in_patch = input.outlines().into_iter().find_map(|outline| property_library(&outline.added));
    if let Some(library) = in_test.or(in_patch) {
        holds.add(
            HoldKind::Test,
            format!(
                "The fix would bring {library} into the project. Write a plain regression test that does not use it."
            ),
        );
    }

    if input.is_test_path_taken
        && let Some(test) = test
    {
        holds.add(
            HoldKind::Test,
            format!("`{}` already exists in the project. Give the regression test another file name.", test.path),
        );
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
            format!("The fix changes {lines}, and this repo's policy allows at most {}.", policy.max_diff_lines),
        );
    }

    let mut paths: Vec<&String> = input.outlines().into_iter().flat_map(|outline| &outline.paths).collect();
    paths.extend(input.fix.fix.test.as_ref().map(|test| &test.path));
    if let Some(why) = paths.iter().find_map(|path| check_path(path).err()) {
        holds.add(HoldKind::Policy, format!("The fix changes a file that Casebook may not change: {why}."));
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
        holds.add(HoldKind::Description, "A person must write the description of the pull request or issue.");
    }

    let is_signed = input.description.as_ref().is_some_and(|description| description.signed_off_by.is_some());
    if has_commit && policy.sign_off && !is_signed {
        holds.add(HoldKind::Description, "A person must sign off the commit.");
    }

    if policy.assisted_by == TrailerRule::Forbidden && text.to_lowercase().contains("assisted-by:") {
        holds.add(
            HoldKind::Description,
            "The description contains an `Assisted-by` trailer, which this repo's policy forbids.",
        );
    }
}

/// The repo must not be sent more than its policy allows.
pub fn pace(input: &GateInput, policy: &Policy, load: Load, holds: &mut Holds) {
    // A pull request takes the place of its own issue.
    let replaces_issue = input.sending_state().issue().is_some_and(|issue| issue.progress.ours.is_some());
    if !replaces_issue && load.open >= policy.max_open {
        let why = format!(
            "This repo's limit on open pull requests and issues is {}, and it has {} open or being sent. This finding waits until one is closed.",
            policy.max_open, load.open
        );
        holds.add(HoldKind::Pace, why);
    }
    if load.today >= policy.max_per_day {
        let why = format!(
            "This repo's limit on new pull requests and issues is {} in 24 hours, and it has been sent {} in that time.",
            policy.max_per_day, load.today
        );
        holds.add(HoldKind::Pace, why);
    }
}
