//! What the gate needs to know of a repaired patch.

use casebook_model::{pattern, text::Pattern, upstream::gate::Outline};

use super::{
    parse::{Mark, Section, sections},
    shared_tail,
};

/// All that a patch of ours can hold. A rename, a mode or binary data would be a change that no hunk shows.
static PLAIN: Pattern = pattern!(r"^($|[-+ \\]|@@ |diff --git |(new|deleted) file mode 100644$)");

/// Those that are not blank.
fn lines<'a>(parts: &[&'a Section], marks: &[Mark]) -> Vec<&'a str> {
    let all = parts.iter().flat_map(|part| &part.hunks).flat_map(|hunk| &hunk.lines);
    all.filter(|line| marks.contains(&line.0)).map(|line| line.1.trim_end()).filter(|text| !text.is_empty()).collect()
}

/// The lines that are removed, those that are added, and apart from these, those that are both.
fn net<'a>(parts: &[&'a Section]) -> [Vec<&'a str>; 3] {
    let mut removed = lines(parts, &[Mark::Removed]);
    let mut added = lines(parts, &[Mark::Added]);
    let mut moved = Vec::new();
    removed.retain(|line| added.iter().position(|it| it == line).map(|at| moved.push(added.remove(at))).is_none());
    [removed, added, moved]
}

/// Whether both make the same changes, in the same order and with the same indentation, to the same files.
fn is_same_change(clean: &[Section], written: &[Section]) -> bool {
    let is_of = |part: &Section, file: &Section| match part.path.as_deref().zip(file.path.as_deref()) {
        Some((a, b)) => part.kind == file.kind && [a, b].iter().any(|it| shared_tail(a, b) == it.split('/').count()),
        None => clean.len() == 1,
    };
    let agrees = |file: &Section| {
        let parts: Vec<&Section> = written.iter().filter(|part| is_of(part, file)).collect();
        let [mut removed, mut added, moved] = net(&[file]);
        let mut theirs = net(&parts);
        // A fix and then its test may change one file, in any of its places.
        if parts.len() > 1 {
            [&mut removed, &mut added].into_iter().chain(&mut theirs).for_each(|lines| lines.sort_unstable());
        }
        // Two diffs of one change may differ in which lines they keep and which they write again.
        let shown = lines(&parts, &[Mark::Context, Mark::Removed]);
        [removed, added] == theirs[..2] && moved.iter().all(|line| shown.contains(line))
    };
    clean.iter().all(agrees) && written.iter().all(|part| clean.iter().filter(|file| is_of(part, file)).count() == 1)
}

/// `clean` is said to be the repair of `written`.
pub fn outline(clean: &str, written: &str) -> Outline {
    let files = sections(clean);
    Outline {
        changed_lines: files.iter().flat_map(|file| &file.hunks).map(|hunk| hunk.changed_lines()).sum(),
        added: lines(&Vec::from_iter(&files), &[Mark::Added]).join("\n"),
        paths: files.iter().filter_map(|file| file.path.clone()).collect(),
        is_as_written: clean.lines().all(|line| PLAIN.is_match(line)) && is_same_change(&files, &sections(written)),
    }
}
