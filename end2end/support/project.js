// A small JavaScript project with a bug, and the steps that take its finding to the gate.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./casebook.js";

const EXAMPLE = join(ROOT, "examples/numeral");
export const RUN = JSON.parse(readFileSync(join(EXAMPLE, "run.json"), "utf8"));
export const FINDING = RUN.findings[0];

/** The example's patch, as a replay would repair it. */
const CLEAN = `diff --git a/numeral.js b/numeral.js\n--- a/numeral.js\n+++ b/numeral.js\n@@ -4 +4 @@\n${FINDING.patch}`;

const PASSED = {
  more_inputs: { ran: { seeds: 10, cases: null, failure: null } },
  same_elsewhere: { ran: { same: 40, mended: 3, changed: 0, differences: [] } },
  project_tests: { ran: { is_whole_suite: true, passed: null, broken: [] } },
  nothing_spare: { ran: { count: 1, spare: [] } },
  real_test: { ran: { path: FINDING.regression_test.path, asserts_result: true } },
  project_style: { ran: { tools: [], complaints: [] } },
};

export const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=owner", "-c", "user.email=owner@example.org", ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  });

/** Makes an example, without its findings and property tests, a git repo in the test's folder, and gives its path. */
export function checkout(casebook, name = "numeral") {
  const folder = join(casebook.folder, name);
  const filter = (path) => !/\/(node_modules|target|__pycache__|test_\w+\.py|run\.json|reports\.toml)$/.test(path);
  cpSync(join(ROOT, "examples", name), folder, { recursive: true, filter });
  git(folder, "init", "--quiet", "--initial-branch=main");
  git(folder, "add", ".");
  git(folder, "commit", "--quiet", "--message=Start");
  return folder;
}

/** Imports so many different bugs that share the example's fix, each with the evidence that the gate asks for. */
export async function provenFindings(casebook, count) {
  const findings = Array.from({ length: count }, (_, index) => ({
    title: `Bug ${index + 1}`,
    target: `numeral.function${index + 1}`,
    patch: FINDING.patch,
    regression_test: FINDING.regression_test,
  }));
  casebook.importRun({ repo: "numeral", findings });
  const side = (ending) => ({ version: "1", attempts: [{ check: "regression", ending, duration_ms: 1, output: "" }] });
  const patch = { state: "applied", clean: CLEAN, repairs: [] };
  for (let id = 1; id <= count; id++) {
    const sides = { before: side("failed"), after: side("passed"), latest: side("failed") };
    await casebook.api("POST", `findings/${id}/replays`, { ...sides, patch, challenges: PASSED });
  }
  casebook.run("settings", "numeral", "policy.human_description=false", "policy.min_score=0");
}

export const accept = (casebook, id) => casebook.api("POST", `findings/${id}/decision`, { decision: "accepted" });

export const outbox = (casebook) => casebook.api("GET", "outbox");

export const states = async (casebook) => (await outbox(casebook)).map((line) => line.state);
