//! A diff as HTML: line numbers, the code's colours, and a mark on the words that changed.

use std::ops::Range;

use casebook_formats::patch::{Kind, Mark, Section, WrittenHunk, sections};
use casebook_islands::kit::escape;
use casebook_model::{pattern, text::Pattern};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::highlight::{MAX_CODE, Token, remembered, tokens};

/// Words are compared only within changes of so many lines, each of so many bytes, since that takes their product.
const MOST_LINES_COMPARED: usize = 40;
const LONGEST_COMPARED: usize = 400;
/// Two lines that share less of their text are not one line edited.
const LEAST_SHARED: f64 = 0.5;

static WORD: Pattern = pattern!(r"\w+| {2}|.");

/// The bytes of a line that differ from its counterpart.
type Marks = Vec<Range<usize>>;

/// `None` if the text changes no line, and so is no diff.
pub fn diff_html(patch: &str) -> Option<String> {
    let is_coloured = patch.len() <= MAX_CODE;
    let html = remembered(patch, "diff", || sections(patch).iter().map(|file| file_html(file, is_coloured)).collect());
    (!html.is_empty()).then_some(html)
}

/// Plain code with line numbers, one line of which stands out.
pub fn numbered_html(code: &str, path: &str, first_line: usize, marked_line: usize) -> String {
    let line = |(number, text): (usize, &str)| {
        row(if number == marked_line { "marked" } else { "" }, [None, Some(number)], &line_html(text, path, &[]))
    };
    (first_line..).zip(code.lines()).map(line).collect()
}

/// The numbers are attributes, so that a selection copies the code alone.
fn row(class: &str, numbers: [Option<usize>; 2], code: &str) -> String {
    let [old, new] = numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default());
    let code = match class {
        "added" => format!("<ins>{code}</ins>"),
        "removed" => format!("<del>{code}</del>"),
        _ => format!("<span>{code}</span>"),
    };
    format!("<div class=\"line {class}\" data-old=\"{old}\" data-new=\"{new}\">{code}</div>")
}

fn file_html(file: &Section, is_coloured: bool) -> String {
    let path = file.path.as_deref().unwrap_or_default();
    let name = match file.kind {
        Kind::Change => path.to_owned(),
        Kind::Create => format!("{path} (new file)"),
        Kind::Delete => format!("{path} (deleted)"),
    };
    let language = if is_coloured { path } else { "" };
    let mut hunks = Vec::new();
    let mut shift = 0;
    for hunk in &file.hunks {
        hunks.push(hunk_html(hunk, shift, language));
        shift += hunk.new_lines().count() as isize - hunk.old_lines().count() as isize;
    }
    format!("<div class=\"file\">{}</div>{}", escape(&name), hunks.join("<div class=\"gap\"></div>"))
}

/// `shift` is how many lines the earlier hunks have added. A hunk that does not say where it is has no numbers.
fn hunk_html(hunk: &WrittenHunk, shift: isize, language: &str) -> String {
    let mut old = hunk.start.map(|index| index + 1);
    let mut new = old.and_then(|number| number.checked_add_signed(shift));
    let take = |number: &mut Option<usize>| std::mem::replace(number, number.map(|number| number + 1));

    let mut html = String::new();
    for run in hunk.lines.chunk_by(|a, b| (a.0 == Mark::Context) == (b.0 == Mark::Context)) {
        for ((mark, text), marks) in run.iter().zip(changed_words(run)) {
            let code = line_html(text.trim_end_matches('\n'), language, &marks);
            html += &match mark {
                Mark::Context => row("", [take(&mut old), take(&mut new)], &code),
                Mark::Removed => row("removed", [take(&mut old), None], &code),
                Mark::Added => row("added", [None, take(&mut new)], &code),
            };
        }
    }
    html
}

/// Each line is coloured by itself, since a hunk may begin inside a string or a comment.
fn line_html(line: &str, language: &str, marks: &[Range<usize>]) -> String {
    let mut html = String::new();
    let mut at = 0;
    for Token { text, class } in tokens(line, language) {
        let end = at + text.len();
        while at < end {
            let next_mark = marks.iter().find(|mark| mark.end > at);
            let is_marked = next_mark.is_some_and(|mark| mark.start <= at);
            let until = next_mark.map_or(end, |mark| if is_marked { mark.end } else { mark.start }).min(end);
            let piece = Token { text: &line[at..until], class }.html();
            html += &if is_marked { format!("<mark>{piece}</mark>") } else { piece };
            at = until;
        }
    }
    html
}

/// For each line of a run of changes. A removed line is compared with the likest added line that is still free.
fn changed_words(run: &[(Mark, String)]) -> Vec<Marks> {
    let mut marks = vec![Marks::new(); run.len()];
    if run.len() > MOST_LINES_COMPARED {
        return marks;
    }
    let lines_with =
        |mark: Mark| (0..run.len()).filter(move |at| run[*at].0 == mark && run[*at].1.len() <= LONGEST_COMPARED);
    let mut free = Vec::from_iter(lines_with(Mark::Added));
    for removed in lines_with(Mark::Removed) {
        let candidates = free.iter().rev().map(|added| (*added, Comparison::of(&run[removed].1, &run[*added].1)));
        let likest = candidates.max_by(|a, b| a.1.shared.total_cmp(&b.1.shared));
        if let Some((added, comparison)) = likest
            && comparison.shared >= LEAST_SHARED
        {
            free.retain(|at| *at != added);
            marks[removed] = comparison.old;
            marks[added] = comparison.new;
        }
    }
    marks
}

struct Comparison {
    old: Marks,
    new: Marks,
    /// From 0 to 1: how much of both lines is in both, spaces aside.
    shared: f64,
}

impl Comparison {
    fn of(old: &str, new: &str) -> Self {
        let [old_words, new_words] =
            [old, new].map(|line| Vec::from_iter(WORD.find_iter(line).map(|word| word.as_str())));
        let bytes = |words: &[&str], range: Range<usize>| {
            words[..range.start].concat().len()..words[..range.end].concat().len()
        };
        let ink = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>() as f64;

        let mut comparison = Self { old: Marks::new(), new: Marks::new(), shared: 0.0 };
        for op in capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
            if op.tag() == DiffTag::Equal {
                comparison.shared +=
                    2.0 * ink(&old_words[op.old_range()]) / (ink(&old_words) + ink(&new_words)).max(1.0);
            } else {
                comparison.old.push(bytes(&old_words, op.old_range()));
                comparison.new.push(bytes(&new_words, op.new_range()));
            }
        }
        comparison
    }
}

#[cfg(test)]
mod tests {
    use super::diff_html;

    #[test]
    fn lines_are_numbered_across_hunks_and_changed_words_are_marked() {
        let patch = "--- a/m.py\n+++ b/m.py\n@@ -3,2 +3,3 @@\n def f(größe):\n+    check()\n-    return größe < 1\n+    return größe <= 1\n\
            @@ -20,1 +21,1 @@\n-x\n+y\n";
        let html = diff_html(patch).unwrap();
        assert!(html.contains(r#"class="line removed" data-old="4" data-new="""#), "{html}");
        assert!(html.contains(r#"class="line added" data-old="" data-new="21""#), "{html}");
        assert!(html.contains(r#"<span class="keyword">return</span>"#), "{html}");
        assert_eq!(Vec::from_iter(html.split("<mark>").skip(1).map(|rest| &rest[..8])), ["=</mark>"], "{html}");
    }

    #[test]
    fn a_patch_stays_text_and_one_with_no_headers_has_no_numbers() {
        let html = diff_html("--- a/<i>.py\n+++ b/<i>.py\n-a = '<b>'\n+a = '<u>'\n").unwrap();
        assert!(["<i>", "<b>", "<u>"].iter().all(|tag| !html.contains(tag)), "{html}");
        assert!(html.contains(r#"class="line added" data-old="" data-new="""#), "{html}");
        assert_eq!(diff_html("Use a loop instead."), None);
    }
}
