//! Formatting the lines that a change touches, and the challenge "The project's style".

use anyhow::{Context, Result, bail};
use casebook_formats::patch::{FileChange, Run};
use casebook_model::{
    proof::challenges::{MOST_LISTED, StyleReview},
    text::clipped,
};

use super::{Formatter, Linter, Project, Shell, Workbench};
use crate::{
    environment::Variant,
    folder,
    languages::{Change, FindingTests, Tidied},
    process::Finished,
};

fn first_line(finished: &Finished) -> String {
    let lines = finished.stderr.lines().chain(finished.stdout.lines());
    let mut lines = lines.filter(|line| !line.trim().is_empty());
    let line = lines.clone().find(|line| line.to_lowercase().contains("error")).or(lines.next());
    clipped(line.unwrap_or("it ended abruptly"), 200)
}

fn format(shell: &Shell<'_>, formatter: &Formatter, text: &str) -> Result<String> {
    folder::write(&shell.scratch, "unformatted", Some(text))?;
    let finished = shell.build(&format!("{} < \"$SCRATCH/unformatted\"", formatter.command))?;
    if !finished.has_succeeded() {
        bail!("{} does not run: {}", formatter.name, first_line(&finished));
    }
    Ok(finished.stdout)
}

/// The changed file, with the formatter's edits on the changed lines alone. `None` if the project does not use it there.
fn format_change(shell: &Shell<'_>, formatter: &Formatter, file: &FileChange) -> Result<Option<String>> {
    let Some(after) = &file.after else { return Ok(None) };
    let formatted = format(shell, formatter, after)?;
    let before = file.before.as_deref().unwrap_or_default();
    if formatted == *after || before.is_empty() || format(shell, formatter, before)? == before {
        return Ok(Some(formatted));
    }
    if !formatter.is_set_up {
        return Ok(None);
    }

    let changed = file.changed_lines();
    let is_on_changed_line =
        |edit: &Run| changed.iter().any(|run| edit.old.start < run.new.end && run.new.start < edit.old.end);
    let formatting = FileChange { path: file.path.clone(), before: file.after.clone(), after: Some(formatted) };
    Ok(Some(formatting.only(is_on_changed_line)))
}

fn complaints(shell: &Shell<'_>, linter: &Linter) -> Result<Vec<String>> {
    let finished = shell.build(&linter.command)?;
    shell.builder.log(&linter.command, &finished.stderr);
    (linter.complaints)(&finished).with_context(|| format!("{} does not run: {}", linter.name, first_line(&finished)))
}

/// The basic check, for any project.
fn stray_spaces(file: &FileChange) -> Option<String> {
    let lines: Vec<&str> = file.after.as_deref()?.lines().collect();
    let mut changed = file.changed_lines().into_iter().flat_map(|run| run.new);
    let line = changed.find(|line| lines[*line].ends_with([' ', '\t']))?;
    Some(format!("{}:{}: spaces at the end of the line", file.path, line + 1))
}

impl Workbench {
    /// `None` if the project has no formatter for the file.
    pub(super) fn format_changed_lines(
        &mut self,
        tests: &FindingTests<'_>,
        unpatched: &Variant,
        file: &FileChange,
    ) -> Result<Option<Tidied>> {
        let project = Project::of(self.tools, tests, unpatched).around(&file.path);
        let Some(formatter) = self.tools.formatter(&project, &file.path) else { return Ok(None) };
        let shell = self.benches.lay_out(self.tools, &project, &self.tools.in_place(&project, &file.path));

        Ok(match shell.and_then(|shell| format_change(&shell, &formatter, file)) {
            Ok(text) => text.map(|text| Tidied { text, formatter: Some(formatter.name.into()), trouble: None }),
            Err(why) => {
                file.after.clone().map(|text| Tidied { text, formatter: None, trouble: Some(format!("{why:#}")) })
            }
        })
    }

    pub(super) fn review_style(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<StyleReview> {
        let exact = change.with_test(&change.patched);
        let (project, arrangement) = self.whole_package(tests, change, &exact);
        let shell = self.benches.lay_out(self.tools, &project, &arrangement)?;
        let mut review =
            StyleReview { tools: Vec::new(), complaints: exact.changes.iter().filter_map(stray_spaces).collect() };

        for file in &exact.changes {
            let Some(formatter) = self.tools.formatter(&project, &file.path) else { continue };
            let Some(formatted) = format_change(&shell, &formatter, file)? else { continue };
            review.tools.push(formatter.name.into());
            if Some(formatted) != file.after {
                review.complaints.push(format!("{}: {} would change it", file.path, formatter.name));
            }
        }
        review.tools.dedup();

        let paths: Vec<String> =
            exact.changes.iter().filter(|it| it.after.is_some()).map(|it| it.path.clone()).collect();
        let linters = self.tools.linters(&project, &arrangement.needs, &paths)?;
        let mut found = Vec::new();
        for linter in &linters {
            review.tools.push(linter.name.into());
            found.extend(complaints(&shell, linter)?);
        }
        if !found.is_empty() {
            for old in self.complaints_before(tests, change)? {
                if let Some(index) = found.iter().position(|complaint| *complaint == old) {
                    found.remove(index);
                }
            }
        }

        review.complaints.extend(found.iter().map(|complaint| clipped(complaint, 300)));
        review.complaints.truncate(MOST_LISTED);
        Ok(review)
    }

    fn complaints_before(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<Vec<String>> {
        let (project, arrangement) = self.whole_package(tests, change, &change.unpatched);
        let shell = self.benches.lay_out(self.tools, &project, &arrangement)?;
        let paths: Vec<String> =
            change.files().into_iter().filter(|it| it.before.is_some()).map(|it| it.path).collect();

        let mut found = Vec::new();
        for linter in self.tools.linters(&project, &arrangement.needs, &paths)? {
            found.extend(complaints(&shell, &linter)?);
        }
        Ok(found)
    }
}
