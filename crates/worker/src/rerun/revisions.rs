//! What a re-run needs to know of a repo's commits or releases.

use anyhow::Result;
use casebook_git::LATEST;
use casebook_model::{
    campaigns::work::RevisionPlace,
    findings::grouping::is_older_version,
    proof::{code_source::CodeSource, suite::Suite},
    text::{clipped, plain},
};

use super::affected::is_affected;
use crate::environment::{Builder, Code, Origin};

pub struct Revisions<'a> {
    pub builder: &'a Builder<'a>,
    pub source: &'a CodeSource,
}

impl Revisions<'_> {
    /// Without a revision, the latest.
    pub fn code(&self, revision: Option<&str>) -> Result<Code> {
        let origin = match (self.source.clone(), revision) {
            (CodeSource::Git(url), _) => Origin::Git { url, revision: revision.map(Into::into) },
            (CodeSource::Package(name), Some(version)) => Origin::Package(format!("{name}=={version}")),
            (CodeSource::Package(name), None) => Origin::Package(name),
            (CodeSource::Standard(module), _) => Origin::Standard(module),
        };
        Ok(self.builder.choose(&origin, None)?.code)
    }

    /// The exact commit or version.
    pub fn resolve(&self, revision: Option<&str>) -> Result<String> {
        Ok(match self.code(revision)? {
            Code::Commit { commit, .. } => commit,
            Code::Release(package) => package.version,
            _ => self.builder.python()?.version.clone(),
        })
    }

    /// Whether the first revision is known to come before the second.
    pub fn is_in_order(&self, first: &str, second: &str) -> Result<bool> {
        let CodeSource::Git(url) = self.source else { return Ok(is_older_version(first, second)) };
        Ok(self.builder.mirror(url)?.git.precedes(first, second))
    }

    /// `old`, and then each commit of `new`'s own line since. Empty unless both are commits, and in that order.
    pub fn commits_from(&self, old: &str, new: &str) -> Result<Vec<String>> {
        let CodeSource::Git(url) = self.source else { return Ok(Vec::new()) };
        let git = &self.builder.mirror(url)?.git;
        if !git.precedes(old, new) {
            return Ok(Vec::new());
        }
        let old = git.commit(old)?;
        let later = git.run(&["rev-list", "--first-parent", "--reverse", &format!("{old}..{new}")])?;
        Ok([old].into_iter().chain(later.lines().map(str::to_owned)).collect())
    }

    /// The start of a commit's id, and its subject.
    pub fn describe(&self, commit: &str) -> Result<String> {
        let CodeSource::Git(url) = self.source else { return Ok(commit.into()) };
        let subject = self.builder.mirror(url)?.git.run(&["log", "-1", "--format=%s", commit])?;
        Ok(clipped(plain(&format!("{commit:.10} {subject}")).trim(), 150))
    }

    pub fn place_of(&self, revision: &str) -> Result<RevisionPlace> {
        let CodeSource::Git(url) = self.source else {
            let is_latest = matches!(self.code(None)?, Code::Release(latest) if latest.version == revision);
            return Ok(if is_latest { RevisionPlace::Latest } else { RevisionPlace::DefaultBranch });
        };
        let git = &self.builder.mirror(url)?.git;
        Ok(if git.commit(revision)? == git.commit(LATEST)? {
            RevisionPlace::Latest
        } else if git.precedes(revision, LATEST) {
            RevisionPlace::DefaultBranch
        } else {
            RevisionPlace::OtherBranch
        })
    }

    /// Whether the changes from `old` to `new` may affect the suite.
    pub fn may_affect(&self, suite: &Suite, old: &str, new: &str) -> Result<bool> {
        let CodeSource::Git(url) = self.source else { return Ok(old != new) };
        let git = &self.builder.mirror(url)?.git;
        let Ok(old) = git.commit(old) else { return Ok(true) };

        let paths = |arguments: &[&str]| {
            git.run(arguments).map(|list| Vec::from_iter(list.split_terminator('\0').map(str::to_owned)))
        };
        let changed = paths(&["diff-tree", "-r", "-z", "--name-only", &old, new])?;
        let tracked = paths(&["ls-tree", "-r", "-z", "--name-only", new])?;
        let read = |path: &str| git.run(&["cat-file", "blob", &format!("{new}:{path}")]).ok();
        Ok(is_affected(suite, &changed, &tracked, read))
    }
}
