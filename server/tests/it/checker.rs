//! `casebook check`, with a shell command in the agent's place.

use serde_json::{Value, json};

use crate::{
    agents::printed,
    cli::Shell,
    code_context::{FAIR, LOSSY, finding, import, released},
};

const SPENT: &str =
    r#"echo '{"type": "result", "session_id": "s'$(date +%s%N)'", "num_turns": 2, "total_cost_usd": 1.5}'"#;

fn prepared() -> Option<Shell> {
    let mut shell = released()?;
    shell.set("CASEBOOK_WORK_DIR", shell.folder.path().join("work").to_str().unwrap());
    shell.set("HERE", shell.folder.path().display().to_string());
    import(&shell, json!([finding("Cents vanish", "split", "sum(split(cents, 2)) == cents", (LOSSY, "[0] * people"))]));
    Some(shell)
}

/// The agent writes its own words into the code, and hands in `check`.
fn work(shell: &Shell, check: Value) -> Value {
    shell.write("check.json", check);
    let agent = r#"cat "$CASEBOOK_BRIEF" "$CASEBOOK_SKILL" _project/docs/use.rst
        echo '# Cents may well be lost' >> casebook_signs_lib.py; cp "$HERE/check.json" "$CASEBOOK_OUT""#;
    let agent = format!("{SPENT} > $CASEBOOK_OUT/spent.json; {agent}");
    shell.run(&[
        "worker",
        "--drain",
        "--replays",
        "--agent",
        &agent,
        "--allow-path",
        "check.json",
        "--pass-env",
        "HERE",
    ]);
    shell.json(&["findings"])[0].take()
}

fn opinion(conclusion: &str, rating: u8, quotes: &[&str]) -> Value {
    let mark = json!({ "rating": rating, "reason": "So it seems." });
    json!({ "conclusion": conclusion, "reason": "See the docs.", "quotes": quotes, "legitimacy": mark, "impact": mark })
}

#[test]
fn a_checkers_repair_is_replayed_and_its_quotes_are_looked_up_in_the_untouched_code() {
    let Some(shell) = prepared() else { return };
    assert!(
        shell
            .run(&["check", "--top", "5", "--budget", "10"])
            .starts_with("Queued 1 second opinion in the campaign Checks 1")
    );
    let mut repair = opinion("bug", 5, &["always add up to the amount", "for any amount"]);
    repair["patch"] = format!("-    return {LOSSY}\n+    return {FAIR}\n").into();
    let row = work(&shell, repair);
    assert_eq!(
        json!([row["score"]["legitimacy"], row["score"]["impact"], row["replay"]["proved"], row["stage"]]),
        json!([5, 5, true, "unreviewed"])
    );
    let seen = printed(&shell);
    for part in ["Cents vanish", "still does not pass", "# Checking a bug report", "Call :func:`split`"] {
        assert!(seen.contains(part), "{part}: {seen}");
    }

    shell.run(&["check", "1"]);
    let row = work(&shell, opinion("intended", 0, &["Cents may well be lost"]));
    assert!(row["check"]["conclusion"] == "intended" && row["score"]["legitimacy"] != 0, "{row:#}");
    assert_eq!(shell.json(&["report"])["totals"]["cost_usd"], json!(3.0));
}

#[test]
fn an_answer_that_cannot_be_read_is_named_and_its_spend_is_kept() {
    let Some(shell) = prepared() else { return };
    shell.run(&["check", "1", "--repair"]);
    assert!(work(&shell, opinion("maybe", 3, &[]))["check"].is_null());
    let target = shell.json(&["target", "list"])[0].take();
    assert_eq!([&target["state"], &target["cost_usd"]], [&json!("queued"), &json!(1.5)]);
    assert!(target["note"].as_str().unwrap().contains("check.json: `conclusion`: unknown value `maybe`"), "{target}");
}
