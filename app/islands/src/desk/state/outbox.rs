//! Answers on their way: sent one at a time and in order, kept until the server has them, and undone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Draft, Effect, ListNeed, State, Target};
use crate::desk::{Action, Command, Id, Receipt, Refusal, Remedy, Request, Row, Saved};

/// How many steps can be undone, and how many of one's own versions are remembered.
const REMEMBERED: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub request: Request,
    /// The own page of its first finding.
    pub page: String,
    /// Where its note came from, and goes back to if it fails.
    draft: Option<Draft>,
    regroups: bool,
    /// It was undone before its reply came.
    is_withdrawn: bool,
}

impl Job {
    pub fn finding(&self) -> Option<Id> {
        self.request.command.findings.first().copied()
    }

    pub(super) fn answered(&self) -> Vec<Id> {
        let command = &self.request.command;
        if command.action.is_answer() { command.findings.clone() } else { Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failed {
    pub job: Job,
    pub refusal: Refusal,
}

/// One thing that the reviewer did. What cannot be undone holds its place too, so that undo never reaches past it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub(super) key: String,
    findings: Vec<Id>,
    regroups: bool,
    action: Option<i64>,
    summary: String,
    /// The note that went with an answer, and where undo puts it back.
    note: Option<(Draft, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub text: String,
    /// The key of the step that it tells of, if that can be undone.
    pub undo: Option<String>,
}

impl Notice {
    pub(super) fn plain(text: String) -> Self {
        Self { text, undo: None }
    }
}

fn keep_latest<T>(items: &mut Vec<T>) {
    items.drain(..items.len().saturating_sub(REMEMBERED));
}

impl State {
    pub(super) fn take_receipt(&mut self, Receipt { summary, action }: &Receipt) {
        let key = format!("action-{}", action.unwrap_or_default());
        self.notice = Some(Notice { text: summary.clone(), undo: action.map(|_| key.clone()) });
        let step =
            Step { key, findings: Vec::new(), regroups: true, action: *action, summary: summary.clone(), note: None };
        self.memory.steps.extend(action.map(|_| step));
    }

    pub(super) fn acknowledge(&mut self, versions: Vec<String>) {
        self.seen.extend(versions.iter().cloned());
        self.memory.own.extend(versions);
        keep_latest(&mut self.memory.own);
    }

    pub(super) fn act(&mut self, target: Target, action: Action, form: Vec<(String, String)>) {
        self.overlay = None;
        let findings: Vec<Id> = match target {
            Target::Cursor => self.pane().filter(|it| it.row.can_review).map(|it| it.row.id).into_iter().collect(),
            Target::Selection if action.is_verdict() => self.memory.selection.iter().copied().collect(),
            Target::Selection => Vec::new(),
        };
        let draft = if action.takes_note() { self.draft_for(target) } else { None };
        let fix = if target == Target::Cursor { self.pane().map(|pane| pane.fix) } else { None };
        let command = Command { note: self.draft(draft).to_owned(), findings: findings.clone(), action, fix };
        let is_repeat = self.memory.outbox.back().is_some_and(|last| {
            let Command { findings, action, .. } = &last.request.command;
            (findings, action) == (&command.findings, &command.action) && command.note.is_empty() && !last.is_withdrawn
        });
        if findings.is_empty() || is_repeat {
            return;
        }
        let regroups = command.action.regroups();
        let is_answer = command.action.is_answer();
        let moves_on = is_answer && command.action != Action::ConfirmAndAsk;
        let note = if is_answer { draft.map(|draft| (draft, command.note.clone())) } else { None };
        let job = Job { draft, ..self.job(command, form, regroups) };
        let step =
            Step { key: job.request.key.clone(), findings, regroups, action: None, summary: String::new(), note };
        let shows_answered = self.cursor.is_some_and(|id| step.findings.contains(&id));
        self.memory.steps.push(step);
        keep_latest(&mut self.memory.steps);
        self.enqueue(job);
        if moves_on && shows_answered {
            self.advance();
            self.effects.push(Effect::FocusPane);
        }
    }

    fn job(&mut self, command: Command, form: Vec<(String, String)>, regroups: bool) -> Job {
        let key = format!("{1}-{0}", self.next_number(), self.page_key);
        let rows: Vec<&Arc<Row>> = command.findings.iter().filter_map(|id| self.rows.get(id)).collect();
        let versions = rows.iter().flat_map(|row| &row.facts).map(|fact| fact.version.clone());
        let seen = versions.filter(|version| self.seen.contains(version)).collect();
        let page = rows.first().map(|row| row.page.clone()).unwrap_or_default();
        Job { request: Request { key, command, seen, form }, page, draft: None, regroups, is_withdrawn: false }
    }

    fn enqueue(&mut self, job: Job) {
        let new = &job.request.command;
        if let Some(draft) = job.draft.filter(|draft| self.draft(Some(*draft)) == new.note) {
            self.set_draft(draft, String::new());
        }
        let is_replaced = |failed: &Failed| {
            let old = &failed.job.request.command;
            let is_alike = std::mem::discriminant(&old.action) == std::mem::discriminant(&new.action);
            old.findings == new.findings && (is_alike || (old.action.is_answer() && new.action.is_answer()))
        };
        let replaced: Vec<Failed> = self.memory.failures.extract_if(.., |it| is_replaced(it)).collect();
        self.memory.steps.retain(|step| replaced.iter().all(|it| it.job.request.key != step.key));
        for id in job.answered() {
            self.passed.insert(id);
            self.memory.selection.remove(&id);
        }
        self.alert = None;
        self.memory.outbox.push_back(job);
    }

    pub(super) fn send_next(&mut self) {
        if !self.is_sending
            && let Some(job) = self.memory.outbox.front()
        {
            let seen = [&job.request.seen[..], &self.memory.own].concat();
            self.effects.push(Effect::Send(Request { seen, ..job.request.clone() }));
            self.is_sending = true;
        }
    }

    pub(super) fn replied(&mut self, reply: Result<Saved, Refusal>) {
        let Some(job) = self.memory.outbox.pop_front() else { return };
        self.is_sending = false;
        match reply {
            Ok(saved) => self.saved(job, saved),
            Err(refusal) => self.refused(job, refusal),
        }
        self.send_next();
        self.look_ahead();
    }

    fn saved(&mut self, job: Job, Saved { summary, action, rows, made, next_page }: Saved) {
        let Request { key, command, .. } = job.request;
        self.acknowledge(made);
        let groups: Vec<i64> = rows.iter().map(|row| row.group).collect();
        self.outdate(|row| job.regroups || groups.contains(&row.group));
        let mut is_unlisted = false;
        for row in rows {
            for sibling in self.rows.values_mut().filter(|it| it.group == row.group) {
                Arc::make_mut(sibling).stage = row.stage.clone();
            }
            if matches!(command.action, Action::Undo { .. } | Action::Reopen) && row.is_open {
                self.passed.remove(&row.id);
                is_unlisted |= !self.is_listed(row.id);
            }
            self.take_row(row);
        }
        self.outdate_list(if job.regroups || is_unlisted { ListNeed::Again } else { ListNeed::Count });
        let step =
            Step { key: key.clone(), findings: command.findings, regroups: job.regroups, action, summary, note: None };
        self.notice = Some(Notice { text: step.summary.clone(), undo: action.map(|_| key.clone()) });
        if job.is_withdrawn {
            let undo = self.undo_job(step);
            undo.into_iter().for_each(|undo| self.memory.outbox.push_front(undo));
        } else if let Some(place) = self.memory.steps.iter_mut().find(|it| it.key == key) {
            *place = Step { note: place.note.take(), ..step };
            self.effects.extend(next_page.map(Effect::Leave));
        }
    }

    fn refused(&mut self, job: Job, mut refusal: Refusal) {
        let Command { findings, note, .. } = &job.request.command;
        job.answered().iter().for_each(|id| _ = self.passed.remove(id));
        if let Some(draft) = job.draft {
            self.give_back(draft, note);
        }
        // A request that got no reply may have been saved all the same.
        self.outdate(|row| findings.contains(&row.id));
        refusal.pane.take().into_iter().for_each(|pane| self.take_pane(pane));
        self.notice = job.is_withdrawn.then(|| Self::dropped(&job));
        self.memory.failures.extend((!job.is_withdrawn).then_some(Failed { job, refusal }));
    }

    /// Puts a note back into its box, above whatever has been typed there since.
    fn give_back(&mut self, draft: Draft, note: &str) {
        let since = self.draft(Some(draft));
        if !note.is_empty() && since != note {
            let text = if since.is_empty() { note.to_owned() } else { format!("{note}\n\n{since}") };
            self.set_draft(draft, text);
        }
    }

    fn dropped(job: &Job) -> Notice {
        Notice::plain(format!("Dropped what was not saved on #{}", job.finding().unwrap_or_default()))
    }

    fn take_failure(&mut self, key: &str) -> Option<Job> {
        let at = self.memory.failures.iter().position(|it| it.job.request.key == key)?;
        let Failed { job, refusal } = self.memory.failures.remove(at);
        if let Remedy::See { version, .. } = refusal.remedy {
            self.acknowledge(vec![version]);
        }
        Some(job)
    }

    pub(super) fn dismiss(&mut self, key: &str) -> Option<Job> {
        let job = self.take_failure(key)?;
        self.memory.steps.retain(|step| step.key != key);
        Some(job)
    }

    pub(super) fn retry(&mut self, key: &str) {
        let Some(job) = self.take_failure(key) else { return };
        // It is the latest thing done now.
        self.memory.steps.sort_by_key(|step| step.key == key);
        self.enqueue(job);
    }

    pub(super) fn undo_latest(&mut self) {
        match self.memory.steps.last().map(|step| step.key.clone()) {
            Some(key) => self.undo(&key),
            None => self.notice = Some(Notice::plain("Nothing to undo".into())),
        }
    }

    pub(super) fn undo(&mut self, key: &str) {
        let Some(at) = self.memory.steps.iter().position(|step| step.key == key) else { return };
        let step = self.memory.steps.remove(at);
        let finding = step.findings.first().copied();
        self.notice = None;
        if let Some((draft, note)) = &step.note {
            self.give_back(*draft, note);
        }
        if let Some(job) = self.memory.outbox.iter_mut().find(|job| job.request.key == key) {
            job.is_withdrawn = true;
        } else if let Some(job) = self.dismiss(key) {
            self.notice = Some(Self::dropped(&job));
        } else {
            let Some(undo) = self.undo_job(step) else { return };
            self.memory.outbox.push_back(undo);
        }
        finding.into_iter().for_each(|id| self.go_to(id));
    }

    fn undo_job(&mut self, Step { findings, regroups, action, summary, .. }: Step) -> Option<Job> {
        let Some(action) = action else {
            self.notice = Some(Notice::plain(format!("That cannot be undone: {summary}")));
            return None;
        };
        let command = Command { findings, action: Action::Undo { action }, note: String::new(), fix: None };
        Some(self.job(command, Vec::new(), regroups))
    }
}
