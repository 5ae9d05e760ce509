use casebook_formats::study::scores::parse;
use casebook_model::findings::review::{Reason, Verdict};

const SHEET: &str = "file,score,clarity,response,valid,reportable\n\
    results/ledger/bug_reports/a.md,12,4.5,\"Fine,\nreally\",1,1\nb.md,9,3,,1,0\nc.md,3,1,,0,0\nd.md,7,,,,\n";

#[test]
fn scores_keep_their_names_and_labels_become_verdicts() {
    let sheet = parse(SHEET.as_bytes()).unwrap();
    let first = &sheet.entries[0];
    assert_eq!((first.package.as_deref(), first.report.as_str()), (Some("ledger"), "a.md"));
    let scores: Vec<_> = first.value.scores.iter().map(|it| (it.name.as_str(), it.value)).collect();
    assert_eq!(scores, [("score", 12.0), ("clarity", 4.5)]);
    let verdicts: Vec<_> = sheet.entries.iter().map(|entry| entry.value.verdict).collect();
    assert_eq!(
        verdicts,
        [
            Some(Verdict::Confirmed),
            Some(Verdict::Rejected(Reason::NotWanted)),
            Some(Verdict::Rejected(Reason::NotABug)),
            None
        ]
    );
    assert_eq!(sheet.entries[3].value.scores.len(), 1, "a blank score is unknown, not 0");
}

#[test]
fn a_spreadsheet_may_save_it_as_it_likes() {
    let european = "sep=;\nScores;;\n\n File ;Score;Clarity;Response;Valid;Reportable;\n\
        results\\ledger\\bug_reports\\a.md;12;4,5;\"Fine,\nreally\";TRUE;TRUE;\nb.md;9;3;;TRUE;FALSE\n;;;;;\nc.md;3;1;;0;0\nd.md;7;;;;\nTotal;31;;;;\n";
    for bytes in crate::saved_variously(SHEET).into_iter().chain([european.into()]) {
        assert_eq!(parse(&bytes).unwrap(), parse(SHEET.as_bytes()).unwrap());
    }
}

#[test]
fn a_bad_row_is_named_and_the_rest_go_in() {
    let sheet = parse(b"file,score,valid\na.md,high,\nb.md,3,perhaps\nc.md,3,\n").unwrap();
    assert_eq!(sheet.faults, ["line 2: `score` is `high`, not a number", "line 3: `valid` is `perhaps`; use 1 or 0"]);
    assert_eq!(sheet.entries.len(), 1);
    assert!(parse(b"a,b\n1,2\n").unwrap_err().to_string().contains("`file` column"));
}
