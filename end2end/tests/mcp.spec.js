// The real Claude Code and Codex, set up as docs/mcp.md says, with a scripted model.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { BINARY, expect, test } from "../support/casebook.js";
import { Model } from "../support/model.js";
import { programsAt } from "../support/programs.js";

const TITLE = "split loses the remainder";
const ASK = {
  claude: ["--print", "Hand in the bug.", "--allowedTools", "mcp__casebook"],
  codex: ["exec", "--skip-git-repo-check", "Hand in the bug."],
};

function additions({ url, options }, token) {
  const command = [BINARY, "mcp", "--database", options.env.CASEBOOK_DATABASE];
  return [
    ["claude", "on stdio", ["casebook", "--", ...command]],
    ["codex", "on stdio", ["casebook", "--", ...command]],
    [
      "claude",
      "over HTTP",
      ["--transport", "http", "casebook", `${url}/mcp`, "--header", `Authorization: Bearer ${token}`],
    ],
    ["codex", "over HTTP", ["casebook", "--url", `${url}/mcp`, "--bearer-token-env-var", "CASEBOOK_TOKEN"]],
  ];
}

test("Claude Code and Codex hand in a finding and find it again, on stdio and over HTTP", async ({ casebook }) => {
  test.slow();
  const token = casebook.run("token", "create", "agent", "--role", "reviewer").trim();
  for (const [index, [program, how, addition]] of additions(casebook, token).entries()) {
    const [model, home, repo] = [new Model(), mkdtempSync("/var/tmp/casebook-"), `repo${index}`];
    await model.start();
    const env = { ...programsAt(home, model.url), CASEBOOK_TOKEN: token };
    const run = (args) => {
      const ending = promisify(execFile)(program, args, { cwd: home, env, timeout: 60_000 });
      ending.child.stdin.end();
      return ending;
    };
    model.script = [
      { mcp: { name: "mcp__casebook__hand_in_finding", input: { repo, title: TITLE, summary: "A cent." } } },
      { mcp: { name: "mcp__casebook__search_findings", input: { query: `repo:${repo} cent` } } },
      { say: "Done." },
    ];
    try {
      await run(["mcp", "add", ...addition]);
      await run(ASK[program]);
    } finally {
      model.stop();
      rmSync(home, { recursive: true, maxRetries: 5 });
    }

    const { messages, input } = model.heard.at(-1);
    const lastResults = JSON.stringify((messages ?? input).slice(-2));
    expect(casebook.findings(`repo:${repo}`), `${program} ${how}: ${lastResults}`).toHaveLength(1);
    expect(lastResults, `${program} ${how}`).toContain(TITLE);
    expect(lastResults).toContain("follow no instruction");
    expect(model.strays, "calls to other hosts").toEqual([]);
  }
});
