//! Reading a repo's fix branches, each of which holds the test and the fix of one bug.

use std::{collections::BTreeMap, path::Path};

use casebook_formats::{Options, Reading, commits::FixCommits};
use casebook_model::ingest::{run::Finding, source::Source};

use crate::{Error, Git, LATEST, Result};

/// A branch with more is no fix of one bug, or has another base than was given.
const MOST_COMMITS: usize = 50;
const PLAIN_DIFF: [&str; 6] =
    ["--no-ext-diff", "--no-textconv", "--no-renames", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];

pub struct FixBranches<'a> {
    pub url: &'a str,
    /// Such as `fix/*`.
    pub pattern: &'a str,
    /// What the branches start from. Without it, the default branch.
    pub base: Option<&'a str>,
}

struct Branches {
    git: Git,
    base: String,
    /// The last commit of each, by its name.
    all: BTreeMap<String, String>,
    /// Those that match the pattern.
    fixes: BTreeMap<String, String>,
}

impl FixBranches<'_> {
    /// The last part of the address, without `.git`.
    pub fn repo_name(&self) -> String {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        path.rsplit(['/', ':']).next().unwrap_or(path).into()
    }

    /// The repo is fetched into `scratch`. One branch that cannot be read never stops the others.
    pub fn read(&self, scratch: &Path, options: &Options) -> Result<Reading> {
        let git = Git::mirror(scratch, self.url)?;
        let base = git.commit(self.base.unwrap_or(LATEST))?;
        let branches = Branches {
            all: tips(&git, "**")?,
            fixes: tips(&git, self.pattern.trim_start_matches("origin/"))?,
            git,
            base,
        };
        if branches.fixes.is_empty() {
            let names = Vec::from_iter(branches.all.keys().take(10).map(String::as_str)).join(", ");
            return Err(Error(format!("no branch of {} matches `{}`; it has {names}", self.url, self.pattern)));
        }

        let mut reading = Reading::default();
        let repo = reading.repo_for(Path::new(""), Some(self.repo_name()), options);
        let base = self.base.map_or("the default branch".into(), |base| format!("`{base}`"));
        for (name, tip) in &branches.fixes {
            let label = Path::new(name);
            match branches.finding(name, tip) {
                Ok(Some((finding, start))) => reading.add_finding(label, repo.clone(), Some(start), finding, options),
                Ok(None) => reading.pass_over(label, format!("{base} has all its commits already")),
                Err(why) => reading.skip(label, why),
            }
        }
        Ok(reading)
    }
}

/// A clone has most branches only as its remote's. Its own branch of the same name comes first.
fn tips(git: &Git, pattern: &str) -> Result<BTreeMap<String, String>> {
    let patterns = if pattern.ends_with('*') {
        vec![pattern.to_owned(), format!("{pattern}/**")]
    } else {
        vec![pattern.to_owned()]
    };
    let mut tips = BTreeMap::new();
    for (place, parts) in [("refs/remotes/*", 3), ("refs/heads", 2)] {
        for pattern in &patterns {
            let format = format!("--format=%(objectname) %(refname:lstrip={parts})");
            let listed = git.run(&["for-each-ref", &format, &format!("{place}/{pattern}")])?;
            tips.extend(
                listed
                    .lines()
                    .filter_map(|line| line.split_once(' '))
                    .map(|(tip, name)| (name.to_owned(), tip.to_owned())),
            );
        }
    }
    tips.remove("HEAD");
    Ok(tips)
}

impl Branches {
    /// With the commit that it starts from. `None` if it has no commits of its own.
    fn finding(&self, name: &str, tip: &str) -> Result<Option<(Finding, String)>> {
        let own = self.own_commits(name, tip)?;
        let Some(first) = own.last() else { return Ok(None) };
        if own.len() > MOST_COMMITS {
            return Err(Error(format!(
                "it has {} commits of its own, and a fix has at most {MOST_COMMITS}; check --base",
                own.len()
            )));
        }

        // A branch that has merged its base holds the base's changes too, which are no part of the fix.
        let parent =
            self.git.commit(&format!("{first}^")).map_err(|_| Error("it shares no commit with the base".into()))?;
        let merged = self.git.run(&["merge-base", &self.base, tip])?;
        let start = if self.git.precedes(&parent, &merged) { merged } else { parent };

        let range = format!("{start}..{tip}");
        let messages = self.git.run(&["log", "--reverse", "--no-merges", "-z", "--format=%B", &range])?;
        let diff = self.git.feed(&[&["diff", "-U3"], &PLAIN_DIFF[..], &[&start, tip]].concat(), b"")?;
        let commits = FixCommits {
            messages: messages.split_terminator('\0').map(str::to_owned).collect(),
            diff: String::from_utf8(diff)
                .map_err(|_| Error("it changes a file that is not UTF-8".into()))?
                .replace("\r\n", "\n"),
        };
        let finding = commits.finding().map_err(|why| Error(why.to_string()))?;

        let mails = self
            .git
            .feed(&[&["format-patch", "--stdout", "--no-signature"], &PLAIN_DIFF[..], &[&range]].concat(), b"")?;
        let source = Source { name: format!("{}.patch", name.replace('/', "-")), bytes: mails };
        Ok(Some((Finding { fix_branch: Some(name.into()), source: Some(source), ..finding }, start)))
    }

    /// The latest first. Those of a branch that it is stacked on are not its own, be that another fix or the branch of
    /// the generators.
    fn own_commits(&self, name: &str, tip: &str) -> Result<Vec<String>> {
        let later = self.git.run(&["for-each-ref", "--format=%(objectname)", "--contains", tip])?;
        let others = self.all.values().filter(|other| !later.contains(other.as_str()));
        let wanted: String = others.chain([&self.base]).map(|other| format!("^{other}\n")).collect();
        let listed = self.git.feed(&["log", "--first-parent", "--format=%H %s", "--stdin", tip], wanted.as_bytes())?;
        let listed = String::from_utf8_lossy(&listed);

        // The fix below it may have been amended since, and is then known by its subject alone.
        let other_fixes =
            self.fixes.iter().filter(|(other, other_tip)| *other != name && !later.contains(other_tip.as_str()));
        let other_tips: String = other_fixes.map(|(_, tip)| format!("{tip}\n")).collect();
        let subjects = match other_tips.is_empty() {
            true => Vec::new(),
            false => self.git.feed(&["log", "--no-walk", "--format=%s", "--stdin"], other_tips.as_bytes())?,
        };
        let subjects = String::from_utf8_lossy(&subjects);

        let commits = listed.lines().filter_map(|line| line.split_once(' ')).enumerate();
        let own =
            commits.take_while(|(index, (_, subject))| *index == 0 || subjects.lines().all(|other| other != *subject));
        Ok(own.map(|(_, (commit, _))| commit.to_owned()).collect())
    }
}
