//! Making a suite's properties run as many cases as `CASEBOOK_CASES` says, and counting them with no line for each.
//!
//! | Library | Sized by | Counted by |
//! |---|---|---|
//! | Hypothesis | `harness/casebook_suite.py` | Its statistics |
//! | proptest | `PROPTEST_CASES` | `harness/rust/count.rs` |
//! | fast-check | `harness/javascript/count.js` | The same |
//! | rapid | Its flags, set in a file beside the test | Its own line for each property |
//!
//! Our two counters write to `$CASEBOOK_COUNTS`. A line has the cases that passed, those that were discarded, and the
//! test's name, with tabs between them.

use casebook_model::{
    campaigns::work::is_same_property,
    findings::{
        cases::Cases,
        property::{Outcome, PropertyResult},
    },
};

use crate::languages::{go::test_file::package_name, javascript, rust};

pub const RUST_HARNESS: &str = include_str!("../../../harness/rust/count.rs");

const RAPID_FLAGS: &str = r#"
import (
	casebookflag "flag"
	casebookos "os"
)

func init() {
	_ = casebookflag.Set("rapid.nofailfile", "true")
	_ = casebookflag.Set("rapid.seed", casebookos.Getenv("CASEBOOK_SEED"))
	if cases := casebookos.Getenv("CASEBOOK_CASES"); cases != "" {
		_ = casebookflag.Set("rapid.checks", cases)
	}
}
"#;

/// The path and the text of a file that counts, if this one of the suite needs any.
pub fn counting_file(path: &str, text: &str) -> Option<(String, String)> {
    match path.rsplit_once('.')?.1 {
        "rs" => Some((path.into(), rust::watching::count_cases(text)?)),
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" => {
            Some((path.into(), javascript::watching::count_cases(text)?))
        }
        "go" if text.contains("pgregory.net/rapid") => {
            let beside = format!("{}_casebook_test.go", path.strip_suffix("_test.go")?);
            Some((beside, format!("package {}\n{RAPID_FLAGS}", package_name(text))))
        }
        _ => None,
    }
}

fn counted(line: &str) -> Option<(&str, Cases)> {
    let (passed, rest) = line.split_once('\t')?;
    let (discarded, name) = rest.split_once('\t')?;
    // A generator's own filter drops inputs unseen, so to have counted none does not show that there were none.
    let discarded = Some(discarded.parse::<u32>().ok()?.into()).filter(|count| *count > 0);
    Some((name, Cases { passed: Some(passed.parse::<u32>().ok()?.into()), failed: Some(0), discarded }))
}

/// Gives the counts to the tests that passed. One that fits two tests equally well is given to neither.
pub fn add_counts(results: &mut [PropertyResult], counts: &str) {
    let was_known = Vec::from_iter(results.iter().map(|result| result.cases != Cases::default()));
    for (name, cases) in counts.lines().filter_map(counted) {
        let named = results.iter().enumerate().filter(|(_, result)| is_same_property(&result.name, name));
        let mut fits = Vec::from_iter(named.map(|(index, result)| (result.name.len().abs_diff(name.len()), index)));
        fits.sort_unstable();
        let index = match fits[..] {
            [(_, only)] => only,
            [(best, index), (next, _), ..] if best < next => index,
            _ => continue,
        };
        let result = &mut results[index];
        if result.outcome == Outcome::Passed && !was_known[index] {
            result.cases = [result.cases, cases].into_iter().sum();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_add_up_and_go_to_the_one_test_that_they_fit_best() {
        let names = ["adds", "it adds", "a > same", "b > same", "inner::total", "total"];
        let mut results = names.map(|name| PropertyResult::new(name, Outcome::Passed));
        add_counts(&mut results, "5\t0\tadds\n6\t2\tadds\n7\t0\tsame\n8\t0\tprops::inner::total\ncut");
        assert_eq!(results.each_ref().map(|it| it.cases.passed), [Some(11), None, None, None, Some(8), None]);
        assert_eq!([results[0].cases.discarded, results[4].cases.discarded], [Some(2), None]);
    }
}
