//! The study's right answers. These tests read `../shared`: without it they skip.

use std::{collections::HashMap, fs, path::Path};

use casebook_store::{on_each_database, scratch::Database};
use serde_json::Value;

use crate::cli::Shell;

pub fn shared(path: &str) -> Option<String> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    if !shared.exists() {
        eprintln!("skipped: ../shared is absent");
        return None;
    }
    let found = shared.join("data").join(path);
    assert!(found.exists(), "{} is missing", found.display());
    Some(found.to_str().unwrap().to_owned())
}

fn summary(figures: &Value) -> String {
    format!("{} runs, {} findings, ${:.2}", figures["runs"], figures["findings"], figures["cost_usd"].as_f64().unwrap())
}

/// Pairwise precision and recall against the model-labelled groups.
fn grouping_quality(findings: &[Value]) -> (f64, f64) {
    let labels: HashMap<String, Vec<String>> =
        serde_json::from_slice(&fs::read(shared("study-duplicates.json").unwrap()).unwrap()).unwrap();
    let group_of = |name: &String| findings.iter().find(|it| it["source_name"] == **name).unwrap()["group"].as_i64();
    let reports: Vec<_> =
        labels.iter().flat_map(|(label, names)| names.iter().map(move |name| (label, group_of(name)))).collect();
    let pairs: Vec<_> = reports
        .iter()
        .enumerate()
        .flat_map(|(index, a)| reports[..index].iter().map(move |b| (a.0 == b.0, a.1 == b.1)))
        .collect();
    let count = |test: fn(&&(bool, bool)) -> bool| pairs.iter().filter(test).count() as f64;
    let right = count(|pair| pair.0 && pair.1);
    (right / count(|pair| pair.1), right / count(|pair| pair.0))
}

/// Spearman's correlation of our total with the study's, with ties at their mean rank.
fn agreement(findings: &[Value]) -> f64 {
    let ranks = |value: fn(&Value) -> f64| {
        let all: Vec<f64> = findings.iter().map(value).collect();
        Vec::from_iter(all.iter().map(|one| all.iter().map(|other| f64::from(one.total_cmp(other) as i8)).sum::<f64>()))
    };
    let ours = ranks(|it| it["score"]["total"].as_f64().unwrap());
    let theirs = ranks(|it| {
        it["imported_scores"].as_array().unwrap().iter().find(|score| score["name"] == "score").unwrap()["value"]
            .as_f64()
            .unwrap()
    });
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(&ours, &theirs) / (dot(&ours, &ours) * dot(&theirs, &theirs)).sqrt()
}

on_each_database!(the_study);
async fn the_study(database: Database) {
    let Some(study) = shared("study") else { return };
    let (study, scratch) = (study.as_str(), database.scratch().await);
    let shell = Shell::new(Some(&scratch.url));
    // Parts first, to show that the whole completes them.
    shell.run(&[
        "import",
        &format!("{study}/results/numpy/bug_reports/bug_report_numpy_random_wald_2025-08-18_05-02_fm33.md"),
    ]);
    shell.run(&["import", &format!("{study}/results/requests")]);
    let said = shell.run(&["import", study]);
    assert!(said.contains("Findings: 968 new, 16 unchanged") && said.contains("\nAnswers:  "), "{said}");

    let (report, findings) = (shell.json(&["report"]), shell.json(&["findings"]));
    let totals = &report["totals"];
    let agreement = agreement(findings.as_array().unwrap());
    assert!(agreement >= 0.42, "{agreement}");
    assert_eq!(summary(totals), "933 runs, 984 findings, $5474.20");
    assert_eq!(
        ["repos", "tokens", "reviewed", "valid", "empty_runs"].map(|name| totals[name].as_i64().unwrap()),
        [100, 2_210_189_169, 21, 18, 147]
    );
    assert_eq!(
        format!(
            "{:.1} {:.2}",
            totals["agent_hours"].as_f64().unwrap(),
            totals["median_run_cost_usd"].as_f64().unwrap()
        ),
        "136.6 5.81"
    );
    assert!(totals["cases"]["passed"].is_null());
    let repo = |name: &str| summary(report["repos"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap());
    assert_eq!(
        [repo("troposphere"), repo("numpy")],
        ["257 runs, 303 findings, $1545.74", "17 runs, 15 findings, $105.60"]
    );

    let text = shell.run(&["report"]);
    assert!(
        text.contains("18 valid, and 17 worth reporting, of 21 reviewed") && text.contains("This sample is not random")
    );
    assert_eq!(
        format!("{} {:.2}", report["repos"][0]["name"], report["repos"][0]["share_of_cost"].as_f64().unwrap()),
        "\"troposphere\" 0.28"
    );
    assert_eq!(
        ["filed", "merged", "closed_unmerged", "open"].map(|name| totals["upstream"][name].as_i64().unwrap()),
        [7, 3, 2, 2]
    );

    let all = findings.as_array().unwrap();
    assert_eq!(all.iter().filter(|it| it["facts"]["submission"]["finding"] == it["id"]).count(), 7);
    assert!(all.iter().filter(|it| it["belongs_to"].is_string()).count() >= 26);
    assert!(all.iter().all(|it| it["imported_scores"][0]["name"] == "score" && it["failing_input"].is_string()));
    let (precision, recall) = grouping_quality(all);
    assert!(precision >= 0.95 && recall >= 0.85, "precision {precision}, recall {recall}");

    assert_eq!(
        shell.run(&["import", study]),
        "Runs:     0 new, 933 unchanged\nFindings: 0 new, 984 unchanged\nFiles:    0 skipped\n"
    );
    assert!((shell.json(&["report"]), shell.json(&["findings"])) == (report, findings));
    scratch.remove().await;
}
