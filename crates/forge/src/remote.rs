//! Fetching from a forge and pushing to it, in a bare repo that lasts for one call.

use base64::{Engine, prelude::BASE64_STANDARD};
use casebook_git::{Git, Snapshot};
use casebook_model::proof::project::Project;
use reqwest::Url;

use crate::{Error, Result, commit::Change};

impl From<casebook_git::Error> for Error {
    fn from(error: casebook_git::Error) -> Self {
        Self::Unsure(format!("git failed: {error}"))
    }
}

/// Does the work off the async threads. No error holds the token.
pub async fn with_git<T: Send + 'static>(
    login: &str,
    token: &str,
    work: impl FnOnce(&Git) -> Result<T> + Send + 'static,
) -> Result<T> {
    let credentials = BASE64_STANDARD.encode(format!("{login}:{token}"));
    let header = format!("Authorization: Basic {credentials}");
    let task = tokio::task::spawn_blocking(move || {
        let folder = casebook_temp::TempFolder::new()
            .map_err(|error| Error::Unsure(format!("cannot make a folder: {error}")))?;
        let git = Git::bare(folder.path())?.setting("http.extraHeader", &header);
        work(&git.setting("http.followRedirects", "false").setting("credential.helper", ""))
    });
    task.await.map_err(|error| Error::Unsure(error.to_string()))?.map_err(|error| match error {
        Error::Unsure(why) => Error::Unsure(why.replace(token, "(token)").replace(&credentials, "(token)")),
        other => other,
    })
}

pub struct Branch {
    pub repo: Url,
    pub name: String,
}

impl Branch {
    fn full_name(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Gives its last commit.
    fn fetch(&self, git: &Git, options: &[&str]) -> Result<String> {
        git.run(
            &[&["fetch", "--quiet", "--no-tags"], options, &["--", self.repo.as_str(), &self.full_name()]].concat(),
        )?;
        Ok(git.commit("FETCH_HEAD")?)
    }

    fn push(&self, git: &Git, commit: &str, options: &[&str]) -> casebook_git::Result<()> {
        let update = format!("{commit}:{}", self.full_name());
        git.run(&[&["push", "--quiet"], options, &["--", self.repo.as_str(), &update]].concat()).map(drop)
    }

    pub fn survey(&self, git: &Git) -> Result<Project> {
        Ok(casebook_formats::project::read(&Snapshot::of(git, &self.fetch(git, &["--depth=1"])?)?))
    }
}

/// A change on its way from `base` to `head`.
pub struct Push {
    pub base: Branch,
    pub head: Branch,
    /// The default branch of the repo that `head` is in.
    pub trunk: Branch,
    pub change: Change,
}

impl Push {
    /// Makes `head` one commit on top of `base`. `tip` is its last commit, and `force` says what may be replaced.
    fn replace(&self, git: &Git, tip: &str, force: &str) -> Result<()> {
        let commit = self.change.commit_on(git, tip)?;
        let mut pushed = self.head.push(git, &commit, &[force]);
        // A fork that has fallen behind needs the history in between.
        if pushed.as_ref().is_err_and(|error| error.0.contains("shallow")) {
            self.base.fetch(git, &["--unshallow"])?;
            pushed = self.head.push(git, &commit, &[force]);
        }
        match pushed {
            Err(error) if error.0.contains("`workflow") => self.replace_on_trunk(git, tip, force).map_err(|_| {
                Error::refused("the fork is behind the repo, whose workflows have changed; sync the fork, or give the token the `workflow` scope")
            }),
            pushed => Ok(pushed?),
        }
    }

    /// GitHub lets few tokens bring a change of workflows into a fork, so this builds on what the fork has already.
    fn replace_on_trunk(&self, git: &Git, tip: &str, force: &str) -> Result<()> {
        let shared = git.run(&["merge-base", tip, &self.trunk.fetch(git, &[])?])?;
        Ok(self.head.push(git, &self.change.commit_on(git, &shared)?, &[force])?)
    }

    pub fn open(&self, git: &Git) -> Result<()> {
        self.replace(git, &self.base.fetch(git, &["--depth=1"])?, "--force")
    }

    /// While the branch is ours alone, its commit is replaced. Once another has pushed to it, it only ever grows.
    pub fn revise(&self, git: &Git) -> Result<()> {
        let tip = self.base.fetch(git, &[])?;
        let head = self.head.fetch(git, &[])?;
        let log = git.run(&["log", "--topo-order", "--format=%H %ct %P", &format!("{tip}..{head}")])?;
        let date = self.change.at.timestamp().to_string();
        let commits = Vec::from_iter(log.lines().map(|line| Vec::from_iter(line.split(' '))));
        // Ours that are no merges, each with its parent. They follow one another, and the first is on `base`.
        let ours = Vec::from_iter(commits.iter().filter(|it| it.len() == 3 && it[1] == date).map(|it| (it[0], it[2])));
        let Some(((last, _), (_, origin))) = ours.first().zip(ours.last()) else {
            return Err(Error::refused(
                "someone has rewritten the pull request's branch, so it is theirs now, and is left as it is",
            ));
        };
        if ours.len() == commits.len() {
            return self.replace(git, &tip, &format!("--force-with-lease={}:{head}", self.head.full_name()));
        }
        if git.run(&["merge-tree", "--write-tree", &tip, &head]).is_err() {
            return Err(Error::refused(
                "the pull request has conflicts, and someone else has pushed to its branch, which Casebook therefore does not rebase",
            ));
        }
        let tree = self.change.tree_on(git, origin)?;
        if tree == git.run(&["rev-parse", &format!("{last}^{{tree}}")])? {
            return Ok(());
        }
        let next = self.change.commit(git, &tree, &[last], &self.change.commit.message)?;
        let merged =
            git.run(&["merge-tree", "--write-tree", &head, &next]).map_err(|error| match error.0.is_empty() {
                true => Error::refused(
                    "this version conflicts with commits that someone else has pushed, which are never overwritten",
                ),
                false => error.into(),
            })?;
        let merge = self.change.commit(git, &merged, &[&head, &next], "Merge the revised fix\n")?;
        Ok(self.head.push(git, &merge, &[])?)
    }
}
