// A scripted stand-in for a coding agent. It runs the examples' real Hypothesis and proptest suites.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const ROOT = resolve(import.meta.dirname, "../..");
const { CASEBOOK_BRIEF, CASEBOOK_OUT, CASEBOOK_REPO: repo, CASEBOOK_ROLE, CASEBOOK_TARGET: target } = process.env;
const example = (path) => readFileSync(join(ROOT, "examples", repo, path), "utf8");
const hand = (name, value) => writeFileSync(join(CASEBOOK_OUT, name), JSON.stringify(value));

function run(program, args, env = {}) {
  const script = 'exec "$@" > "$CASEBOOK_OUT/tests.txt" 2>&1';
  spawnSync("sh", ["-c", script, "sh", program, ...args], { env: { ...process.env, ...env } });
}

/** Keeps the example's tests that mention the target's function. */
function hypothesis(name) {
  const isKept = (block) => !block.includes("def test_") || block.includes(`def test_${name}`);
  writeFileSync(`test_${name}.py`, example(`test_${repo}.py`).split("\n\n\n").filter(isKept).join("\n\n\n"));
  run(join(ROOT, "target/python/bin/python"), [
    "-m",
    "pytest",
    "--hypothesis-show-statistics",
    "-rA",
    `test_${name}.py`,
  ]);
  if (name !== "split") return;
  const finding = { title: "split loses the remainder", target, property: "test_split_keeps_the_total" };
  hand("run.json", { version: 1, repo, findings: [finding] });
}

function proptest() {
  mkdirSync("tests");
  writeFileSync("tests/properties.rs", JSON.parse(example("run.json")).findings[0].property_test);
  run("cargo", ["test", "--test", "properties", "--", "--show-output"], { PROPTEST_VERBOSE: "2" });
}

console.log(JSON.stringify({ type: "result", session_id: crypto.randomUUID(), num_turns: 3, total_cost_usd: 0.5 }));
// The test hears of each start through a port that it has allowed.
await fetch(`${process.env.LOG_URL}/${target}`, { method: "POST", body: readFileSync(CASEBOOK_BRIEF) });
if (process.env.HANG) {
  spawnSync("sleep", [process.env.HANG]);
} else if (CASEBOOK_ROLE === "planner") {
  hand("plan.json", { targets: [{ target: "ledger.show", check: "A round trip through `parse`." }] });
} else if (repo === "varint") proptest();
else hypothesis(target.split(".")[1]);
