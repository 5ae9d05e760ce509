//! Deciding which files describe one run.
//!
//! All that was named is one run, unless two of its folders clash: both hold a transcript, or both
//! report the same test in the same form. Then each folder is taken by itself, under the same rule.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
};

use casebook_model::{
    ingest::{
        run::{Finding, LooseFindings, Run, Upload},
        source::Source,
    },
    limits::FORMAT_VERSION,
};

use rayon::prelude::*;

use crate::{
    Options, ReadError, Reading,
    agents::{self, Account},
    files, merge,
    recognise::{Recognised, recognise},
    study::Extras,
    tools::{Content, Form},
};

/// One file's content, and where the file stands.
pub struct Piece {
    /// The folders above it, from the top of what was named.
    pub place: Vec<String>,
    pub content: Content,
    /// The file, and the other files of its sessions.
    pub files: Vec<(PathBuf, Option<Source>)>,
    /// The repo to assume, failing a better one.
    pub repo: Option<String>,
    /// It is a report whose findings were dropped to save memory.
    pub is_set_aside: bool,
}

impl Piece {
    pub fn report_bytes(&self) -> usize {
        let findings = if self.content.form == Form::Report { &self.content.findings[..] } else { &[] };
        findings.iter().map(Finding::bytes).sum()
    }

    pub fn set_aside(&mut self) {
        if self.content.form == Form::Report {
            self.content.findings = Vec::new();
            self.is_set_aside = true;
        }
    }

    fn read_again(&self) -> Result<Vec<Finding>, ReadError> {
        match recognise(&self.files[0].0, true)? {
            (Recognised::Content(content, _), _) => Ok(content.findings),
            _ => Err(ReadError::Damaged("it changed while it was being imported".into())),
        }
    }
}

/// Gives each piece its findings, with what the files beside them say of those.
fn completed(mut pieces: Vec<Piece>, extras: &mut Extras, reading: &mut Reading) -> Vec<Piece> {
    let again: Vec<_> = pieces.par_iter().map(|piece| piece.is_set_aside.then(|| piece.read_again())).collect();
    for (piece, findings) in pieces.iter_mut().zip(again) {
        if let Some(findings) = findings {
            piece.content.findings = reading.keep(&piece.files[0].0, findings).unwrap_or_default();
        }
        piece.content.findings.iter_mut().for_each(|finding| extras.apply(None, finding));
    }
    pieces
}

pub fn assemble(pieces: Vec<Piece>, options: &Options, extras: &mut Extras, reading: &mut Reading) {
    for bundle in split(with_whole_sessions(pieces), 0) {
        let has_results = bundle.iter().any(|piece| piece.content.form != Form::Report && piece.content.has_results());
        let sessions = bundle.iter().filter(|piece| !piece.content.sessions.is_empty()).count();
        if has_results || sessions == 1 {
            add_run(completed(bundle, extras, reading), options, reading);
            continue;
        }
        // Nothing ties these files together.
        for some in files::in_batches(bundle, |piece| &piece.files[0].0) {
            for piece in completed(some, extras, reading) {
                if piece.content.sessions.is_empty() {
                    add_loose(piece, options, reading)
                } else {
                    add_run(vec![piece], options, reading)
                }
            }
        }
    }
}

/// Puts each session, wherever its parts are, with the uppermost file that holds some of it.
fn with_whole_sessions(mut pieces: Vec<Piece>) -> Vec<Piece> {
    agents::name_by_folder(
        pieces
            .iter_mut()
            .flat_map(|Piece { files, content, .. }| content.sessions.iter_mut().map(|it| (files[0].0.as_path(), it))),
    );
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_key(|&index| pieces[index].place.len());
    let mut homes = HashMap::new();
    let mut parts = Vec::new();
    for index in order {
        for part in std::mem::take(&mut pieces[index].content.sessions) {
            let home: usize = *homes.entry(part.id().to_owned()).or_insert(index);
            if home != index && pieces[index].content.is_empty() {
                let files = std::mem::take(&mut pieces[index].files);
                pieces[home].files.extend(files);
            }
            parts.push(part);
        }
    }
    for session in agents::settle(parts) {
        pieces[homes[session.id()]].content.sessions.push(session);
    }
    pieces.retain(|piece| piece.is_set_aside || !piece.content.is_empty());
    pieces
}

/// What two folders of one run would not both have.
fn claims(bundle: &[Piece]) -> BTreeSet<(Form, &str)> {
    let mut claims = BTreeSet::new();
    for Content { form, executions, sessions, tool, .. } in bundle.iter().map(|piece| &piece.content) {
        claims.extend(executions.iter().map(|it| (*form, it.result.name.as_str())));
        claims.extend(tool.as_deref().map(|tool| (*form, tool)));
        claims.extend((!sessions.is_empty()).then_some((Form::Json, "")));
    }
    claims
}

fn split(pieces: Vec<Piece>, depth: usize) -> Vec<Vec<Piece>> {
    let mut folders: BTreeMap<Option<String>, Vec<Piece>> = BTreeMap::new();
    for piece in pieces {
        folders.entry(piece.place.get(depth).cloned()).or_default().push(piece);
    }
    let count = folders.len();
    let bundles: Vec<Vec<Piece>> = folders
        .into_iter()
        .flat_map(|(name, pieces)| if name.is_some() { split(pieces, depth + 1) } else { vec![pieces] })
        .collect();
    let mut seen = BTreeSet::new();
    let clash =
        bundles.len() > count || !bundles.iter().flat_map(|bundle| claims(bundle)).all(|claim| seen.insert(claim));
    if clash || bundles.is_empty() { bundles } else { vec![bundles.into_iter().flatten().collect()] }
}

/// These files name no repo, so it is the user's or else a guess.
fn repo_for(piece: &Piece, options: &Options, reading: &mut Reading) -> String {
    let from_report = match piece.content.form {
        Form::Report => piece.content.findings.iter().find_map(|finding| finding.claim.package()),
        _ => None,
    };
    reading.repo_for(&piece.files[0].0, from_report.or_else(|| piece.repo.clone()), options)
}

fn add_loose(piece: Piece, options: &Options, reading: &mut Reading) {
    let repo = repo_for(&piece, options, reading);
    let Content { mut findings, inventory, saved_seeds, .. } = piece.content;
    findings.extend(saved_seeds.into_iter().map(merge::finding_of));
    let loose = LooseFindings { version: FORMAT_VERSION, repo, findings, inventory, ..LooseFindings::default() };
    reading.add(&piece.files[0].0, Upload::Loose(loose), options);
}

fn add_run(mut bundle: Vec<Piece>, options: &Options, reading: &mut Reading) {
    bundle.sort_by_key(|piece| piece.content.form);
    let Some(first) = bundle.first() else { return };
    let repo = repo_for(first, options, reading);
    let path = first.files[0].0.clone();
    let mut contents = Vec::new();
    let mut sources = Vec::new();
    for Piece { content, files, .. } in bundle {
        let run_files = if content.form == Form::Report { Vec::new() } else { files };
        for (path, source) in run_files {
            files::keep(&mut sources, source, &path, reading);
        }
        contents.push(content);
    }
    let mut content = merge::merged(contents);
    let account = Account::of(std::mem::take(&mut content.sessions));
    account.warnings.iter().for_each(|warning| reading.warn(&path, warning));
    let run = account.into_run();
    let run = Run {
        repo,
        agent: run.agent.or(content.tool),
        finished_at: if run.started_at.is_some() { run.finished_at } else { run.finished_at.or(content.at) },
        properties: content.executions.into_iter().map(|it| it.result).collect(),
        findings: content.findings,
        inventory: content.inventory,
        sources,
        read_from_sources: true,
        ..run
    };
    reading.add(&path, Upload::Run(Box::new(run)), options);
}
