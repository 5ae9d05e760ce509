//! Ready-made commands for two agents. The flags are those of Claude Code 2.1 and Codex 0.177.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Preset {
    Claude,
    Codex,
}

impl Preset {
    /// A shell command. Both stream their events, so that a killed agent leaves a transcript.
    pub fn command(self) -> String {
        let agent = match self {
            Self::Claude => {
                r#"claude --print --output-format stream-json --verbose --permission-mode acceptEdits --allowedTools Bash --add-dir "$CASEBOOK_OUT" --setting-sources user --strict-mcp-config ${CASEBOOK_MODEL:+--model "$CASEBOOK_MODEL"} ${CASEBOOK_BUDGET_USD:+--max-budget-usd "$CASEBOOK_BUDGET_USD"}"#
            }
            Self::Codex => {
                r#"codex exec --json --sandbox workspace-write --add-dir "$CASEBOOK_OUT" ${CASEBOOK_MODEL:+--model "$CASEBOOK_MODEL"} -"#
            }
        };
        format!(r#"cat "$CASEBOOK_BRIEF" "$CASEBOOK_SKILL" | {agent}"#)
    }
}
