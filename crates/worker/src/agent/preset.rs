//! Ready-made commands for two agents. `end2end/tests/presets.spec.js` runs them with the real programs.

use crate::sandbox::Isolation;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Preset {
    Claude,
    Codex,
}

const CLAUDE: &str = r#"claude --print --output-format stream-json --verbose --permission-mode acceptEdits --allowedTools Bash --add-dir "$CASEBOOK_OUT" --setting-sources user --strict-mcp-config ${CASEBOOK_MODEL:+--model "$CASEBOOK_MODEL"} ${CASEBOOK_BUDGET_USD:+--max-budget-usd "$CASEBOOK_BUDGET_USD"}"#;

/// A login shell would reset `PATH`. Nobody is there to approve anything, and Codex's warning about that would pass
/// for the reason of a failure.
const CODEX_OPTIONS: &str =
    r#"--config allow_login_shell=false --config approval_policy=never ${CASEBOOK_MODEL:+--model "$CASEBOOK_MODEL"} -"#;

impl Preset {
    /// A shell command. Both stream their events, so that a killed agent leaves a transcript.
    pub fn command(self, isolation: Isolation) -> String {
        // Codex's own sandbox cannot start inside ours. It keeps `.git` read-only unless that is named.
        let codex_sandbox = match isolation {
            Isolation::Bubblewrap => "--sandbox danger-full-access",
            Isolation::None => r#"--sandbox workspace-write --add-dir "$CASEBOOK_OUT" --add-dir "$PWD/.git""#,
        };
        let agent = match self {
            Self::Claude => CLAUDE.to_owned(),
            Self::Codex => format!("codex exec --json {codex_sandbox} {CODEX_OPTIONS}"),
        };
        format!(r#"cat "$CASEBOOK_BRIEF" "$CASEBOOK_SKILL" | {agent}"#)
    }
}
