//! From the paths that a user names to the uploads that they hold.

use casebook_model::proof::suite::SuiteUpload;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::mpsc::SyncSender,
};

use casebook_model::{
    ingest::run::{Finding, LooseFindings, Upload},
    limits::FORMAT_VERSION,
    text::clipped,
};
use rayon::prelude::*;

use crate::{
    ReadError,
    archive::{self, Unpacked},
    bundle::{self, Piece},
    commits::{self, MailedCommit},
    files::{self, name_of},
    recognise::{Recognised, recognise},
    study::Study,
    suite_file,
};

/// Reports wait in memory until it is known which run they belong to. Beyond so many bytes, they are read again then.
const MOST_REPORT_BYTES: usize = 16 << 20;

/// Values from the user, which win over what the files say.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub repo: Option<String>,
    /// `repo` is only for the files that name none.
    pub keeps_named_repos: bool,
    pub revision: Option<String>,
    pub branch: Option<String>,
    pub campaign: Option<String>,
    /// For runs whose files do not name their model.
    pub model: Option<String>,
    /// Where the files that a `suite.json` names are, if they are not beside it.
    pub checkout: Option<PathBuf>,
}

/// Something to tell the user about one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub path: PathBuf,
    pub message: String,
}

/// An upload, and the file to name if it is refused.
#[derive(Debug, Clone, PartialEq)]
pub struct Labelled {
    pub path: PathBuf,
    pub upload: Upload,
}

#[derive(Debug, Default)]
pub struct Reading {
    /// Those that were not passed on as they were read.
    pub uploads: Vec<Labelled>,
    pub suites: Vec<(PathBuf, SuiteUpload)>,
    /// Files that should have been read and could not be.
    pub skipped: Vec<Note>,
    pub warnings: Vec<Note>,
    /// Files and folders that were met, and do not seem meant for Casebook.
    pub unread: Vec<Note>,
    /// The repos that files name, other than the one that the user did.
    other_repos: BTreeSet<String>,
    pub(crate) has_uploads: bool,
    /// Takes each upload as it is read, so that they need not all be in memory.
    outlet: Option<SyncSender<Labelled>>,
    /// Each archive, and the folder in which it is unpacked.
    archives: Vec<(PathBuf, PathBuf)>,
}

impl Reading {
    pub fn skip(&mut self, path: &Path, message: impl ToString) {
        self.skipped.push(Note { path: path.into(), message: message.to_string() });
    }

    pub fn warn(&mut self, path: &Path, message: impl Into<String>) {
        self.warnings.push(Note { path: path.into(), message: message.into() });
    }

    pub fn pass_over(&mut self, path: &Path, why: impl Into<String>) {
        self.unread.push(Note { path: path.into(), message: why.into() });
    }

    /// The value, or a note of why there is none.
    pub(crate) fn keep<T>(&mut self, path: &Path, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|cause| self.skip(path, cause)).ok()
    }

    fn warn_of_other_repos(&mut self, options: &Options) {
        let Some(given) = &options.repo else { return };
        if self.other_repos.is_empty() {
            return;
        }
        let names =
            Vec::from_iter(self.other_repos.iter().take(3).map(|it| format!("`{}`", clipped(it, 60)))).join(", ");
        let more = self
            .other_repos
            .len()
            .checked_sub(3)
            .filter(|it| *it > 0)
            .map(|it| format!(" and {it} more"))
            .unwrap_or_default();
        let message = match options.keeps_named_repos {
            true => format!("files that name their own repo went there, and not to `{given}`: {names}{more}"),
            false => format!("all went to `{given}`, though the files name other repos: {names}{more}"),
        };
        self.warn(Path::new(""), message);
    }

    /// For a file that names no repo: the user's, or else the `guess`, with a warning.
    pub fn repo_for(&mut self, path: &Path, guess: Option<String>, options: &Options) -> String {
        if let Some(given) = &options.repo {
            return given.clone();
        }
        let repo = guess.unwrap_or_default();
        let message = format!("no repo was named, so it is taken to be `{repo}`");
        if !repo.is_empty() && self.warnings.iter().all(|note| note.message != message) {
            self.warn(path, message);
        }
        repo
    }

    /// One that belongs to no run.
    pub fn add_finding(
        &mut self,
        path: &Path,
        repo: String,
        revision: Option<String>,
        finding: Finding,
        options: &Options,
    ) {
        let loose = LooseFindings {
            version: FORMAT_VERSION,
            repo,
            revision,
            findings: vec![finding],
            ..LooseFindings::default()
        };
        self.add(path, Upload::Loose(loose), options);
    }

    pub(crate) fn add(&mut self, path: &Path, mut upload: Upload, options: &Options) {
        if let Upload::Run(run) = &mut upload {
            run.model = run.model.take().or_else(|| options.model.clone());
            run.branch = options.branch.clone().or(run.branch.take());
        }
        let (repo, revision, campaign) = match &mut upload {
            Upload::Run(run) => (&mut run.repo, &mut run.revision, &mut run.campaign),
            Upload::Loose(loose) => (&mut loose.repo, &mut loose.revision, &mut loose.campaign),
        };
        if let Some(given) = &options.repo {
            let is_other = !repo.is_empty() && repo.to_lowercase() != given.to_lowercase();
            self.other_repos.extend(is_other.then(|| repo.clone()));
            if !(is_other && options.keeps_named_repos) {
                repo.clone_from(given);
            }
        }
        *revision = options.revision.clone().or(revision.take());
        *campaign = options.campaign.clone().or(campaign.take());
        if repo.is_empty() {
            return self.skip(path, "it does not say which repo it is about; name one (--repo)");
        }
        for fault in upload.take_out_oversized_findings() {
            self.skip(path, fault);
        }
        if self.keep(path, upload.validate()).is_none() {
            return;
        }

        self.has_uploads = true;
        let is_fork = fork_start(&upload).is_some();
        let labelled = Labelled { path: self.as_named(path), upload };
        match &self.outlet {
            // If the receiver has gone, the import has stopped.
            Some(outlet) if !is_fork => drop(outlet.send(labelled)),
            _ => self.uploads.push(labelled),
        }
    }

    /// A file that was unpacked is named by its archive.
    fn as_named(&self, path: &Path) -> PathBuf {
        let in_archive = |(archive, folder): &(PathBuf, PathBuf)| Some(archive.join(path.strip_prefix(folder).ok()?));
        self.archives.iter().find_map(in_archive).unwrap_or_else(|| path.into())
    }
}

/// When a run began, if it is a fork. A fork is stored after the session that it repeats.
fn fork_start(upload: &Upload) -> Option<Option<casebook_model::Time>> {
    upload.run().filter(|run| run.transcripts.iter().any(|it| it.parent.is_some())).map(|run| run.started_at)
}

/// Reads files, folders and archives. One bad file never stops the others.
///
/// Output that does not name its repo is given the name of the git checkout or folder that it is in.
pub fn read(paths: &[PathBuf], options: &Options) -> Reading {
    read_to(paths, options, None)
}

/// As [`read`], but the uploads go to `outlet`, if there is one, and reading waits while that is full.
pub fn read_to(paths: &[PathBuf], options: &Options, outlet: Option<SyncSender<Labelled>>) -> Reading {
    let mut survey = Survey::new(options, outlet);
    for (index, given) in paths.iter().enumerate() {
        let root = given.canonicalize().map_err(|error| format!("cannot open it: {error}"));
        if let Some(root) = survey.reading.keep(given, root) {
            survey.take(&root, index, Some(repo_around(&root)));
        }
    }
    survey.finish()
}

/// Reads each entry of a folder of uploaded files as if it had been named. The folder's place says nothing.
pub fn read_upload(folder: &Path, options: &Options, outlet: Option<SyncSender<Labelled>>) -> Reading {
    let mut survey = Survey::new(options, outlet);
    let entries = folder.canonicalize().and_then(|folder| folder.read_dir()?.map(|entry| Ok(entry?.path())).collect());
    let entries: Option<BTreeSet<PathBuf>> = survey.reading.keep(folder, entries);
    for (index, entry) in entries.unwrap_or_default().iter().enumerate() {
        survey.take(entry, index, entry.is_dir().then(|| name_of(entry)));
    }
    survey.finish()
}

fn repo_around(path: &Path) -> String {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    name_of(folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder))
}

/// The files met so far, sorted by who will read them.
struct Survey<'a> {
    options: &'a Options,
    reading: Reading,
    study: Study,
    pieces: Vec<Piece>,
    commits: Vec<(PathBuf, MailedCommit)>,
    /// For each file of commits, the repo to assume.
    repos_of_commits: BTreeMap<PathBuf, String>,
    seen: BTreeSet<PathBuf>,
    /// Their files are removed when this is dropped.
    unpacked: Vec<Unpacked>,
    /// The size of the reports that `pieces` hold.
    report_bytes: usize,
}

impl<'a> Survey<'a> {
    fn new(options: &'a Options, outlet: Option<SyncSender<Labelled>>) -> Self {
        Self {
            options,
            reading: Reading { outlet, ..Reading::default() },
            study: Study::default(),
            pieces: Vec::new(),
            commits: Vec::new(),
            repos_of_commits: BTreeMap::new(),
            seen: BTreeSet::new(),
            unpacked: Vec::new(),
            report_bytes: 0,
        }
    }

    fn take(&mut self, root: &Path, index: usize, repo: Option<String>) {
        // Files that are named one by one belong together, as if they were in one folder.
        let place = if root.is_dir() { vec![index.to_string()] } else { Vec::new() };
        let faults = self.reading.skipped.len();
        if !self.walk(root, &place, repo.as_deref(), true) && self.reading.skipped.len() == faults {
            self.reading.unread.retain(|note| note.path != root);
            self.reading.skip(
                root,
                "no run, report, test output or transcript was recognised here; docs/importing.md lists the formats",
            );
        }
    }

    /// True if anything was recognised. `place` is where `root` stands among all that was named.
    fn walk(&mut self, root: &Path, place: &[String], repo: Option<&str>, may_unpack: bool) -> bool {
        let mut recognised = false;
        let mut plain = Vec::new();
        for path in files::under(root, &mut self.reading) {
            let named = path == root;
            let inside = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
            let mut place: Vec<String> =
                place.iter().cloned().chain(inside.map(|part| part.to_string_lossy().into_owned())).collect();
            if !self.seen.insert(path.clone()) || self.study.offer(&path, named) {
                recognised = true;
            } else if !archive::is_archive(&path, named) {
                plain.push((path, named, place));
            } else if !may_unpack {
                self.reading.skip(&path, "an archive inside an archive is not opened; unpack the outer one first");
            } else if let Some(unpacked) = self.reading.keep(&path, archive::unpack(&path)) {
                place.extend((!unpacked.is_one_file).then(|| format!("archive {}", self.unpacked.len())));
                let own_name = (named && !unpacked.is_one_file).then(|| name_of(&unpacked.root));
                self.reading.archives.push((path, unpacked.root.clone()));
                recognised |= self.walk(&unpacked.root, &place, own_name.as_deref().or(repo), false);
                self.unpacked.push(unpacked);
            }
        }
        for some in files::in_batches(plain, |(path, ..)| path) {
            let contents: Vec<_> =
                some.par_iter().with_min_len(16).map(|(path, named, _)| recognise(path, *named)).collect();
            for ((path, _, place), content) in some.into_iter().zip(contents) {
                recognised |= self.file(path, content, place, repo);
            }
        }
        recognised
    }

    fn file(
        &mut self,
        path: PathBuf,
        content: Result<(Recognised, Option<&str>), ReadError>,
        place: Vec<String>,
        repo: Option<&str>,
    ) -> bool {
        let Some((content, warning)) = self.reading.keep(&path, content) else { return true };
        if let Some(warning) = warning
            && !matches!(content, Recognised::Nothing(_))
        {
            self.reading.warn(&path, warning);
        }
        match content {
            Recognised::Nothing(_) if path.ends_with(suite_file::NAME) => {
                if let Some(suite) = self.reading.keep(&path, suite_file::read(&path, repo, self.options)) {
                    let named = self.reading.as_named(&path);
                    self.reading.suites.push((named, suite));
                }
            }
            Recognised::Nothing(why) => {
                self.reading.pass_over(&path, why);
                return false;
            }
            Recognised::Runs(runs) => {
                for run in runs {
                    if let Some(run) = self.reading.keep(&path, run) {
                        self.reading.add(&path, Upload::Run(Box::new(run)), self.options);
                    }
                }
            }
            Recognised::Commits(commits) => {
                self.repos_of_commits.extend(repo.map(|repo| (path.clone(), repo.to_owned())));
                self.commits.extend(commits.into_iter().map(|commit| (path.clone(), commit)));
            }
            Recognised::Content(mut content, source) => {
                content.warnings.drain(..).for_each(|warning| self.reading.warn(&path, warning));
                content.faults.drain(..).for_each(|fault| self.reading.skip(&path, fault));
                let files = vec![(path, source)];
                let mut piece =
                    Piece { place, content: *content, files, repo: repo.map(str::to_owned), is_set_aside: false };
                self.report_bytes += piece.report_bytes();
                if self.report_bytes > MOST_REPORT_BYTES {
                    piece.set_aside();
                }
                self.pieces.push(piece);
            }
        }
        true
    }

    fn add_commits(&mut self) {
        self.commits.sort_by(|a, b| a.0.cmp(&b.0));
        for mailed in commits::series(std::mem::take(&mut self.commits)) {
            let Some(finding) = self.reading.keep(&mailed.path, mailed.finding) else { continue };
            let repo =
                self.reading.repo_for(&mailed.path, self.repos_of_commits.get(&mailed.path).cloned(), self.options);
            self.reading.add_finding(&mailed.path, repo, mailed.base, finding, self.options);
        }
    }

    fn finish(mut self) -> Reading {
        self.add_commits();
        let mut extras = self.study.read(self.options, &mut self.reading);
        bundle::assemble(self.pieces, self.options, &mut extras, &mut self.reading);
        extras.report_unmatched(&mut self.reading);

        let mut reading = self.reading;
        reading.warn_of_other_repos(self.options);
        reading.uploads.sort_by_key(|it| fork_start(&it.upload));
        if let Some(outlet) = reading.outlet.take() {
            reading.uploads.drain(..).for_each(|fork| drop(outlet.send(fork)));
        }
        let mut notes = [&mut reading.skipped, &mut reading.warnings, &mut reading.unread].map(std::mem::take);
        for note in notes.iter_mut().flatten() {
            note.path = reading.as_named(&note.path);
        }
        [reading.skipped, reading.warnings, reading.unread] = notes;
        reading
    }
}
