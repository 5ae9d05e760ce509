//! From the paths that a user names to the uploads that they hold.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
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
};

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
    pub uploads: Vec<Labelled>,
    /// Files that should have been read and could not be.
    pub skipped: Vec<Note>,
    pub warnings: Vec<Note>,
    /// Files and folders that were met, and do not seem meant for Casebook.
    pub unread: Vec<Note>,
    /// The repos that files name, other than the one that the user did.
    other_repos: BTreeSet<String>,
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
        if self.keep(path, upload.validate()).is_some() {
            self.uploads.push(Labelled { path: path.into(), upload });
        }
    }
}

/// Reads files, folders and archives. One bad file never stops the others.
///
/// Output that does not name its repo is given the name of the git checkout or folder that it is in.
pub fn read(paths: &[PathBuf], options: &Options) -> Reading {
    let mut survey = Survey::new(options);
    for (index, given) in paths.iter().enumerate() {
        let root = given.canonicalize().map_err(|error| format!("cannot open it: {error}"));
        if let Some(root) = survey.reading.keep(given, root) {
            survey.take(&root, index, Some(repo_around(&root)));
        }
    }
    survey.finish()
}

/// Reads each entry of a folder of uploaded files as if it had been named. The folder's place says nothing.
pub fn read_upload(folder: &Path, options: &Options) -> Reading {
    let mut survey = Survey::new(options);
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
    /// Each archive, and where it is unpacked.
    archives: Vec<(PathBuf, Unpacked)>,
}

impl<'a> Survey<'a> {
    fn new(options: &'a Options) -> Self {
        Self {
            options,
            reading: Reading::default(),
            study: Study::default(),
            pieces: Vec::new(),
            commits: Vec::new(),
            repos_of_commits: BTreeMap::new(),
            seen: BTreeSet::new(),
            archives: Vec::new(),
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
                place.extend((!unpacked.is_one_file).then(|| format!("archive {}", self.archives.len())));
                let own_name = (named && !unpacked.is_one_file).then(|| name_of(&unpacked.root));
                recognised |= self.walk(&unpacked.root, &place, own_name.as_deref().or(repo), false);
                self.archives.push((path, unpacked));
            }
        }
        let contents: Vec<_> =
            plain.par_iter().with_min_len(16).map(|(path, named, _)| recognise(path, *named)).collect();
        for ((path, _, place), content) in plain.into_iter().zip(contents) {
            recognised |= self.file(path, content, place, repo);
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
            Recognised::Nothing(why) => {
                self.reading.pass_over(&path, why);
                return false;
            }
            Recognised::Runs(runs) => {
                runs.into_iter().for_each(|run| self.reading.add(&path, Upload::Run(Box::new(run)), self.options))
            }
            Recognised::Commits(commits) => {
                self.repos_of_commits.extend(repo.map(|repo| (path.clone(), repo.to_owned())));
                self.commits.extend(commits.into_iter().map(|commit| (path.clone(), commit)));
            }
            Recognised::Content(mut content, source) => {
                content.warnings.drain(..).for_each(|warning| self.reading.warn(&path, warning));
                content.faults.drain(..).for_each(|fault| self.reading.skip(&path, fault));
                let files = vec![(path, source)];
                self.pieces.push(Piece { place, content: *content, files, repo: repo.map(str::to_owned) });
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
        self.pieces
            .iter_mut()
            .flat_map(|piece| &mut piece.content.findings)
            .for_each(|finding| extras.apply(None, finding));
        bundle::assemble(self.pieces, self.options, &mut self.reading);
        extras.report_unmatched(&mut self.reading);

        self.reading.warn_of_other_repos(self.options);
        let Reading { uploads, skipped, warnings, unread, .. } = &mut self.reading;
        // A fork is stored after the session that it repeats.
        uploads.sort_by_key(|it| {
            it.upload.run().filter(|run| run.transcripts.iter().any(|it| it.parent.is_some())).map(|run| run.started_at)
        });
        let paths = skipped
            .iter_mut()
            .chain(warnings)
            .chain(unread)
            .map(|note| &mut note.path)
            .chain(uploads.iter_mut().map(|it| &mut it.path));
        for path in paths {
            let shown = self
                .archives
                .iter()
                .find_map(|(archive, unpacked)| Some(archive.join(path.strip_prefix(&unpacked.root).ok()?)));
            *path = shown.unwrap_or_else(|| path.clone());
        }
        self.reading
    }
}
