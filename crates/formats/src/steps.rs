//! What an agent is doing, from what it has printed so far.

use serde_json::Value;

/// One for each line of plain text, and for each thing that Claude Code or Codex says or does.
pub fn of(printed: &str) -> Vec<String> {
    let mut steps = Vec::new();
    for line in printed.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if !line.starts_with('{') {
            steps.push(line.to_owned());
        } else if let Ok(event) = serde_json::from_str::<Value>(line) {
            let blocks = event["message"]["content"].as_array().into_iter().flatten();
            steps.extend(blocks.filter_map(of_claude).chain(of_codex(&event)));
        }
    }
    steps
}

fn of_claude(block: &Value) -> Option<String> {
    match block["type"].as_str()? {
        "text" => block["text"].as_str().map(str::to_owned),
        "tool_use" => {
            let subject =
                ["command", "file_path", "pattern", "description"].iter().find_map(|key| block["input"][key].as_str());
            Some(format!("{}: {}", block["name"].as_str()?, subject.unwrap_or("…")))
        }
        _ => None,
    }
}

fn of_codex(event: &Value) -> Option<String> {
    let item = &event["item"];
    match (event["type"].as_str()?, item["type"].as_str()?) {
        ("item.started", "command_execution") => Some(format!("Run: {}", item["command"].as_str()?)),
        ("item.completed", "agent_message") => item["text"].as_str().map(str::to_owned),
        ("item.completed", "file_change") => Some(format!("Edit: {}", item["changes"][0]["path"].as_str()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_and_tool_calls_are_steps_and_results_and_cut_lines_are_not() {
        let printed = r#"Starting
{"type":"assistant","message":{"content":[{"type":"text","text":"I read the code."},{"type":"tool_use","name":"Bash","input":{"command":"pytest"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"3 passed"}]}}
{"type":"item.started","item":{"type":"command_execution","command":"cargo test"}}
{"type":"item.completed","item":{"type":"command_execution","command":"cargo test"}}
{"type":"assistant","mess"#;
        assert_eq!(super::of(printed), ["Starting", "I read the code.", "Bash: pytest", "Run: cargo test"]);
    }
}
