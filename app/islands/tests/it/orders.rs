//! Whatever the order of keys, replies and reloads, no answer is lost or lands where it was not meant.

use casebook_islands::desk::*;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use crate::bench::{Bench, Fate, ROWS};

#[derive(Debug, Clone)]
enum Step {
    Key(char),
    Note,
    Idle,
    Deliver(usize, Fate),
    Reload,
}

fn steps(keys: &str, fates: &[Fate]) -> impl Strategy<Value = Vec<Step>> + use<> {
    let step = prop_oneof![
        8 => select(keys.chars().collect::<Vec<_>>()).prop_map(Step::Key),
        2 => Just(Step::Note),
        4 => Just(Step::Idle),
        9 => (0..9_usize, select(fates.to_vec())).prop_map(|(index, fate)| Step::Deliver(index, fate)),
        1 => Just(Step::Reload),
    ];
    prop::collection::vec(step, 0..80)
}

/// What a reviewer who looks at the desk means by a verdict's key.
fn in_sight(desk: &State) -> Vec<Id> {
    let (selection, shown) = (&desk.memory.selection, desk.pane().map(|pane| pane.row.id));
    match shown {
        Some(id) if selection.is_empty() => vec![id],
        Some(id) if selection.contains(&id) => selection.iter().copied().collect(),
        _ => Vec::new(),
    }
}

#[derive(Default)]
struct Meant {
    answers: Vec<(Vec<Id>, Action)>,
    notes: Vec<(Id, String)>,
}

fn play(steps: Vec<Step>) -> (Bench, Meant) {
    let (mut it, mut meant) = (Bench::new(), Meant::default());
    for step in steps {
        match step {
            Step::Key(key) => {
                let (findings, queued) = (in_sight(&it.desk), it.desk.memory.outbox.len());
                it.press_after(1_000.0, key);
                let answer = (findings, if key == 'c' { Action::Confirm } else { Action::Discuss });
                // The same key again, while the first is on its way, is one answer.
                let is_repeat = it.desk.memory.outbox.len() == queued && meant.answers.last() == Some(&answer);
                match key {
                    'c' | 'd' if !answer.0.is_empty() && !is_repeat => meant.answers.push(answer),
                    'u' => drop(meant.answers.pop()),
                    _ => {}
                }
                it.send(Input::Escape);
            }
            Step::Note => {
                let words = format!("<{}>", meant.notes.len());
                it.send(Input::Type(Target::Cursor, format!("{}{words}", it.desk.note(Target::Cursor))));
                meant.notes.extend(it.desk.cursor.map(|id| (id, words)));
            }
            Step::Idle => it.send(Input::Idle),
            Step::Deliver(_, _) if it.in_flight.is_empty() => {}
            Step::Deliver(index, fate) => it.deliver(index % it.in_flight.len(), fate),
            Step::Reload => it.reload_as(1),
        }
    }
    it.settle(Fate::Answered);
    (it, meant)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 2_000, ..Default::default() })]

    #[test]
    fn the_server_ends_with_exactly_the_answers_that_were_not_undone(steps in steps("jksxccddu", &[Fate::Answered])) {
        let (it, meant) = play(steps);
        prop_assert_eq!(it.server.standing(), meant.answers);
    }

    #[test]
    fn on_a_bad_line_each_answer_and_note_is_saved_or_still_shown(
        steps in steps("jksccdd", &[Fate::Answered, Fate::RequestLost, Fate::ReplyLost]),
    ) {
        let (mut it, meant) = play(steps);
        for id in 1..=ROWS {
            let last = |answers: &[(Vec<Id>, Action)]| answers.iter().rfind(|it| it.0 == [id]).map(|it| it.1.clone());
            let failed = it.desk.memory.failures.iter().map(|it| &it.job.request.command).filter(|it| it.findings == [id]);
            let mut ends = failed.map(|it| Some(it.action.clone())).chain([last(&it.server.standing())]);
            prop_assert!(ends.any(|end| end == last(&meant.answers)), "the answer to #{} is lost", id);
        }
        for (id, words) in meant.notes {
            it.send(Input::Open(id));
            let saved: Vec<_> = it.server.log.iter().filter(|it| it.0.note.contains(&words)).collect();
            prop_assert!(saved.iter().all(|it| it.0.findings == [id]), "{} went to another finding", words);
            prop_assert!(!saved.is_empty() || it.desk.note(Target::Cursor).contains(&words), "{} is lost", words);
        }
    }
}
