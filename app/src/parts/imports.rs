//! What an import did.

use casebook_model::{access::Ability, text::counted};
use casebook_service::{FileNote, ImportSummary};
use leptos::prelude::*;

use crate::{
    kit::{Link, Spans},
    to,
    viewer::viewer,
};

const NOTES_SHOWN: usize = 100;
/// A longer list of files that were not read starts folded.
const UNREAD_OPEN: usize = 10;

#[component]
fn FileNotes(notes: Vec<FileNote>, class: &'static str, word: &'static str) -> impl IntoView {
    let rest = notes.len().saturating_sub(NOTES_SHOWN);
    let line = |note: FileNote| view! { <p class=class><b>{format!("{word} {}", note.file).trim_end().to_owned() + ": "}</b><Spans text=note.message /></p> };
    view! {
        {notes.into_iter().take(NOTES_SHOWN).map(line).collect_view()}
        {(rest > 0).then(|| view! { <p class=class>{format!("And {rest} more. The command line lists them all.")}</p> })}
    }
}

#[component]
pub fn ImportReceipt(summary: ImportSummary) -> impl IntoView {
    let (to, text) = match summary.run_ids[..] {
        [id] => (to::run(id), "See the run"),
        _ => (to::overview(), "See the inbox"),
    };
    let counts = format!(
        "Runs: {}. Reports: {}. Property inventory: {}. {}{}Files skipped: {}.",
        summary.runs,
        summary.findings,
        summary.inventory,
        summary.answers().map(|it| format!("Answers: {it}. ")).unwrap_or_default(),
        if summary.suites > 0 { format!("Test suites kept: {}. ", summary.suites) } else { String::new() },
        summary.skipped.len()
    );
    let failures = summary.markdown.is_some().then(|| format!(" Failures: {}.", summary.failures));
    let undoable = if viewer().can_somewhere(Ability::Manage) { summary.import } else { None };
    let undo = undoable.map(|id| view! { <Link to=to::undo_import(id) text="Undo this import" /> });
    let unread = (!summary.unread.is_empty()).then(|| {
        view! {
            <details open={summary.unread.len() <= UNREAD_OPEN}>
                <summary>{format!("{} not read", counted(summary.unread.len() as i64, "other file"))}</summary>
                <FileNotes notes=summary.unread.clone() class="muted" word="Not read" />
            </details>
        }
    });
    view! {
        <section class="panels" role="status">
            <div class="notice"><p>{counts}{failures}</p>{undo}<Link to text /></div>
            <FileNotes notes=summary.skipped class="notice bad" word="Skipped" />
            <FileNotes notes=summary.warnings class="notice warn" word="Note" />
            {unread}
        </section>
    }
}
