use std::sync::Arc;

use casebook_islands::desk::*;

use crate::bench::{Bench, Fate};

#[test]
fn undo_takes_back_the_latest_step_also_after_a_reload() {
    let mut it = Bench::new();
    it.press("c");
    it.send(Input::Type(Target::Cursor, "Hm".into()));
    it.send(Input::Act(Target::Cursor, Action::Comment, Vec::new()));
    it.settle(Fate::Answered);
    it.reload_as(1);
    it.press("u");
    assert_eq!(it.server.standing(), [(vec![1], Action::Confirm)]);
    it.press("u");
    assert_eq!((it.server.standing(), it.desk.cursor, it.desk.listed()[0]), (Vec::new(), Some(1), 1));
}

#[test]
fn undo_gives_the_note_back() {
    let mut it = Bench::new();
    it.send(Input::Type(Target::Cursor, "See the docs".into()));
    it.press("cu");
    assert_eq!((it.desk.cursor, it.desk.note(Target::Cursor)), (Some(1), "See the docs"));
}

#[test]
fn a_key_asks_when_it_could_mean_the_selection_or_the_finding() {
    let mut it = Bench::new();
    it.press("xjc");
    assert_eq!((&it.desk.overlay, it.server.log.len()), (&Some(Overlay::WhichOne(Action::Confirm)), 0));
    it.send(Input::Escape);
    it.send(Input::Type(Target::Cursor, "Both alike".into()));
    it.press("xr1");
    let (command, _) = &it.server.log[0];
    assert_eq!((&command.findings[..], &*command.note), (&[1, 2][..], "Both alike"));
    assert!(it.desk.memory.selection.is_empty());
}

#[test]
fn no_key_acts_behind_help_or_while_held_or_as_part_of_a_sentence() {
    let mut it = Bench::new();
    it.press("?cdjx?");
    it.send(Input::Key(Keystroke { key: 'c', at_ms: it.clock, is_held: true }));
    "the docs".chars().for_each(|key| it.press_after(90.0, key));
    it.settle(Fate::Answered);
    assert_eq!((it.server.log.len(), it.desk.cursor, &it.desk.overlay), (0, Some(1), &None));
    it.press("c");
    assert_eq!(it.server.log.len(), 1);
}

#[test]
fn a_word_that_starts_with_commands_leaves_no_answer() {
    for text in ["crashisintended", "docs", "cannot", "ccache", "discarded", "idiom", "r1st", "should", "xml"] {
        for (pause_ms, is_line_fast) in [(60.0, false), (60.0, true), (300.0, false), (300.0, true)] {
            let mut it = Bench::new();
            it.press("d");
            it.send(Input::Type(Target::Cursor, "Half a note".into()));
            it.clock += 1_000.0;
            for key in text.chars() {
                it.press_after(pause_ms, key);
                if is_line_fast {
                    it.settle(Fate::Answered);
                }
            }
            it.settle(Fate::Answered);
            assert_eq!(it.server.standing(), [(vec![1], Action::Discuss)], "{text} {pause_ms}");
            assert_eq!((it.desk.cursor, it.desk.note(Target::Cursor)), (Some(2), "Half a note"), "{text} {pause_ms}");
            assert!(it.desk.passed.iter().eq([&1]) && it.desk.memory.selection.is_empty(), "{text} {pause_ms}");
        }
    }
}

#[test]
fn a_key_that_bounces_answers_once() {
    let mut it = Bench::new();
    for pause_ms in [1_000.0, 80.0, 250.0] {
        it.press_after(pause_ms, 'c');
        it.settle(Fate::Answered);
    }
    assert_eq!(it.server.standing(), [(vec![1], Action::Confirm), (vec![2], Action::Confirm)]);
}

#[test]
fn a_finding_that_has_not_loaded_cannot_be_answered() {
    let mut it = Bench::new();
    it.press_after(1_000.0, 'j');
    it.press_after(1_000.0, 'c');
    it.settle(Fate::Answered);
    assert_eq!((it.server.log.len(), it.desk.cursor), (0, Some(2)));
}

#[test]
fn a_failed_save_outlasts_a_reload_and_is_saved_once() {
    for fate in [Fate::RequestLost, Fate::ReplyLost] {
        let mut it = Bench::new();
        it.press_after(1_000.0, 'c');
        it.settle(fate);
        it.reload_as(1);
        it.send(Input::Retry(it.desk.memory.failures[0].job.request.key.clone()));
        it.settle(Fate::Answered);
        assert_eq!((it.server.standing(), it.desk.memory.failures.len()), (vec![(vec![1], Action::Confirm)], 0));
    }
}

#[test]
fn the_next_person_gets_nothing_of_the_last() {
    let mut it = Bench::new();
    it.send(Input::Type(Target::Cursor, "Private".into()));
    it.press("jx");
    it.press_after(1_000.0, 'c');
    it.reload_as(2);
    it.settle(Fate::Answered);
    assert_eq!((it.desk.note(Target::Cursor), it.server.log.len()), ("", 0));
}

#[test]
fn what_a_later_load_brings_is_news_and_not_seen() {
    let mut it = Bench::new();
    it.press_after(1_000.0, 'j');
    let Some(Effect::LoadPane { id, ticket }) = it.in_flight.pop() else { panic!("nothing is loading") };
    let facts = vec![Fact { version: "theirs".into(), words: Some("confirmed by ada".into()) }];
    let row = Arc::new(Row { facts, ..Row::clone(&it.server.pane(id).row) });
    it.send(Input::PaneLoaded { id, ticket, reply: Ok(Arc::new(Pane { row, ..Pane::default() })) });
    assert_eq!(it.desk.news(), ["confirmed by ada"]);
    it.press_after(1_000.0, 'd');
    assert_eq!(it.desk.memory.outbox[0].request.seen, Vec::<String>::new());
}
