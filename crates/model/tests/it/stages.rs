use casebook_model::{
    Time,
    access::Identity,
    findings::review::{
        Decision, Fact, Facts, Plan, Reason, Regression, Stage, Stamp, Submission, SubmissionState, Verdict,
    },
    ids::{EventId, FindingId},
};
use proptest::{collection::vec, prelude::*, sample::select};

fn stamp(event: i64, by_person: bool) -> Stamp {
    let identity = by_person.then_some(Identity::Operator);
    Stamp { event: EventId(event), finding: FindingId(event), by: "someone".into(), identity, at: Time::UNIX_EPOCH }
}

/// One member's facts: a single fact that, alone, leads to `stage`.
fn leading_to(stage: Stage, stamp: Stamp) -> Facts {
    let verdict = |value| Facts { verdict: Some(Fact { stamp: stamp.clone(), value }), ..Facts::default() };
    let decision = |value| Facts { decision: Some(Fact { stamp: stamp.clone(), value }), ..Facts::default() };
    let upstream = |state| Facts {
        submission: Some(Fact {
            stamp: stamp.clone(),
            value: Submission { state, url: None, answer: None, reason: None, filed_at: None, answered_at: None },
        }),
        ..Facts::default()
    };
    match stage {
        Stage::Unreviewed => Facts::default(),
        Stage::Regressed => {
            Facts { regression: Some(Fact { stamp, value: Regression { revision: "2".into() } }), ..Facts::default() }
        }
        Stage::Fixed => Facts {
            fixed: Some(Fact {
                stamp,
                value: casebook_model::findings::review::Fixed { revision: "2".into(), by_replay: false },
            }),
            ..Facts::default()
        },
        Stage::Discuss => verdict(Verdict::Discuss),
        Stage::Confirmed => verdict(Verdict::Confirmed),
        Stage::Rejected => verdict(Verdict::Rejected(Reason::Unreachable)),
        Stage::Accepted => {
            decision(Decision::Accepted { plan: Plan::SendPr, fix_version: 0, replay: None, issue_only: false })
        }
        Stage::Declined => decision(Decision::Declined { reason: Reason::TooMany }),
        Stage::Sent => upstream(SubmissionState::Open),
        Stage::Merged => upstream(SubmissionState::Merged),
        Stage::Closed => upstream(SubmissionState::Closed),
    }
}

fn members(steps: &[Stage]) -> Vec<Facts> {
    steps.iter().zip(1..).map(|(stage, event)| leading_to(*stage, stamp(event, true))).collect()
}

fn folded<'a>(members: impl IntoIterator<Item = &'a Facts>) -> Facts {
    let mut facts = Facts::default();
    members.into_iter().for_each(|member| facts.absorb(member));
    facts
}

#[test]
fn only_not_a_bug_counts_against_the_agent() {
    let valid = |reason| Verdict::Rejected(reason).is_valid();
    assert_eq!(
        [Reason::OutsideDomain, Reason::ContrivedInput, Reason::WrongFix].map(valid),
        [Some(false), Some(true), Some(true)]
    );
    assert_eq!(Verdict::Discuss.is_valid(), None);
}

#[test]
fn a_later_import_does_not_outrank_a_person() {
    let members = [leading_to(Stage::Confirmed, stamp(1, true)), leading_to(Stage::Rejected, stamp(2, false))];
    assert_eq!(folded(&members).stage(), Stage::Confirmed);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_stage_is_the_last_word_of_the_highest_authority_since_the_last_regression(steps in vec(select(Stage::ALL), 0..8)) {
        use Stage::*;
        let since = &steps[steps.iter().rposition(|step| *step == Regressed).unwrap_or(0)..];
        let authorities: [&[Stage]; 4] = [&[Sent, Merged, Closed], &[Accepted, Declined], &[Confirmed, Rejected, Discuss], &[Regressed]];
        let expected = authorities.iter().find_map(|words| since.iter().rfind(|step| words.contains(step)));
        let awaits_someone = matches!(expected, None | Some(Regressed | Discuss | Confirmed | Accepted));
        let expected = since.iter().find(|step| **step == Fixed && awaits_someone).or(expected);
        prop_assert_eq!(folded(&members(&steps)).stage(), *expected.unwrap_or(&Unreviewed));
    }

    #[test]
    fn the_order_of_members_does_not_matter(steps in vec(select(Stage::ALL), 0..8)) {
        let members = members(&steps);
        prop_assert_eq!(folded(&members), folded(members.iter().rev()));
    }
}
