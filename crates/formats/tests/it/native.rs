use casebook_formats::native;
use casebook_model::ingest::{run::Upload, source::Source};

fn fault(json: &str) -> String {
    let run = native::run(Source { name: "run.json".into(), bytes: json.into() });
    run.and_then(|run| Ok(Upload::Run(Box::new(run)).validate()?)).unwrap_err().to_string()
}

#[test]
fn a_fault_is_named_by_its_field() {
    for (rest, expected) in [
        (r#""spend": [{"cost": 1}]"#, "spend[0].cost: unknown field"),
        (r#""spend": [{"cost_usd": -1}]"#, "spend[0].cost_usd: -1 is not an amount"),
        (r#""findings": [{"title": "a", "scirpt": "b"}]"#, "unknown field `scirpt`"),
        (r#""findings": [{"title": "a"}, {}]"#, "findings[1]: `title` is missing"),
        (
            r#""properties": [{"name": "p", "outcome": "passed", "cases": {"passed": -5}}]"#,
            "properties[0]: a case count is -5",
        ),
        (r#""started_at": "2026-01-02T00:00:00Z", "finished_at": "2026-01-01T00:00:00Z""#, "before `started_at`"),
        (r#""turns": 1,"#, "not valid JSON"),
    ] {
        let fault = fault(&format!(r#"{{"version": 1, "repo": "r", {rest}}}"#));
        assert!(fault.contains(expected), "{fault}");
    }
    assert!(fault(r#"{"version": 2, "something_new": 1}"#).contains("reads version 1"));
}

#[test]
fn a_source_keeps_any_bytes_through_json() {
    let source = Source { name: "x".into(), bytes: (0..=255).collect() };
    assert_eq!(native::parse::<Source>(&serde_json::to_string(&source).unwrap()).unwrap(), source);
}
