import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "../support/casebook.js";
import { Model, TOKENS_PER_REPLY } from "../support/model.js";
import { KEY, programsAt, registryVariables, subscribe } from "../support/programs.js";
import { checkout } from "../support/project.js";

const TITLE = "split loses the remainder";
const RUN = JSON.stringify({ version: 1, repo: "ledger", findings: [{ title: TITLE, target: "ledger.split" }] });
const REPORT = { run: `echo '${RUN}' > "$CASEBOOK_OUT/run.json"` };
const MARK = { rating: 5, reason: "It breaks the docstring." };
const CHECK = JSON.stringify({
  conclusion: "bug",
  reason: "Cents vanish.",
  quotes: ["def split"],
  legitimacy: MARK,
  impact: MARK,
});

const test = base.extend({
  model: async ({ casebook: _ }, use) => {
    const model = new Model();
    await model.start();
    await use(model);
    model.stop();
    expect(model.strays, "calls to other hosts").toEqual([]);
  },
  /** The user's home folder. Not in /tmp, all of which Codex's own sandbox leaves writable. */
  home: async ({ casebook: _ }, use) => {
    const home = mkdtempSync("/var/tmp/casebook-");
    await use(home);
    rmSync(home, { recursive: true, maxRetries: 5 });
  },
  /** The variables with which the real programs find the scripted model. */
  programs: ({ home, model }, use) => use(programsAt(home, model.url)),
  /** Starts a worker on one target. It has a program on its `PATH` that no login shell would find. */
  worker: async ({ casebook, home, programs }, use) => {
    const own = {
      CASEBOOK_TOKEN: casebook.run("token", "create", "workers", "--role", "worker").trim(),
      CASEBOOK_CACHE: join(home, "cache"),
      CASEBOOK_WORK_DIR: join(home, "work"),
    };
    writeFileSync(join(home, "bin/own-tool"), "#!/bin/sh\n", { mode: 0o755 });
    casebook.run("target", "add", "ledger", "ledger.split", "--source", checkout(casebook, "ledger"));
    const command = ["worker", "--server", casebook.url, "--once"];
    await use((...args) => casebook.spawn([...command, ...args], { ...programs, ...own }));
  },
});

/** Waits for the worker, checks that so many replies are booked and priced, and gives the target with its findings. */
async function handedIn(casebook, model, child, replies) {
  expect(await once(child, "exit")).toEqual([0, null]);
  // The worker was not told the model. Codex names it only in its rollout.
  casebook.run("prices", "set", model.heard[0].model, "--input", "10", "--output", "10", "--cache-read", "10");
  const { totals } = JSON.parse(casebook.run("report", "--format", "json"));
  expect(totals).toMatchObject({ runs: 1, tokens: replies * TOKENS_PER_REPLY, runs_without_cost: 0, unpriced_runs: 0 });
  const [target] = (await casebook.api("GET", "campaigns/Default")).targets;
  expect(target.cost_usd).toBeGreaterThan(0);
  return { ...target, titles: casebook.findings().map((it) => it.title) };
}

for (const preset of ["claude", "codex"]) {
  for (const [where, flags] of [
    ["in the sandbox", (home) => ["--allow-path", join(home, "bin")]],
    ["with no sandbox", () => ["--no-sandbox"]],
  ]) {
    test(`${preset} has the worker's PATH and git ${where}, and hands in a report`, async ({
      casebook,
      model,
      home,
      worker,
    }) => {
      const run = `own-tool && echo >> ledger.py && git add ledger.py && ${REPORT.run}`;
      model.script = [{ run }, { say: "One bug." }];
      const target = await handedIn(casebook, model, worker("--preset", preset, ...flags(home)), 2);
      expect(target).toMatchObject({ state: "done", note: null, titles: [TITLE] });
      expect(JSON.stringify(model.heard[0])).toMatch(/# Target: ledger.split.*# Property testing for Casebook/);
      expect(model.keys).toEqual([KEY, KEY]);
      expect((await casebook.api("GET", "targets/1")).assignments[0].refused).toEqual([]);
    });
  }

  test(`${preset} installs a test library, and holds neither the key nor the user's files`, async ({
    casebook,
    model,
    home,
    programs,
    worker,
  }) => {
    Object.assign(programs, registryVariables());
    writeFileSync(join(home, "private.txt"), "private");
    const install =
      "python3 -m pip install --quiet --ignore-installed --no-deps hypothesis && ls ~/.local/bin/hypothesis";
    const isContained = `! env | grep ${KEY} && ! cat ${home}/private.txt`;
    model.script = [{ run: `${install} && ${isContained} && ${REPORT.run}`, seconds: 120 }, { say: "One bug." }];
    const target = await handedIn(casebook, model, worker("--preset", preset), 2);
    expect(target, JSON.stringify(model.heard.at(-1)).slice(-3000)).toMatchObject({ titles: [TITLE] });
  });

  test(`${preset} signs in with a subscription`, async ({ casebook, model, home, programs, worker }) => {
    const token = subscribe(home, model.url, programs);
    model.script = [REPORT, { say: "One bug." }];
    const target = await handedIn(casebook, model, worker("--preset", preset), 2);
    expect(target).toMatchObject({ state: "done", note: null, titles: [TITLE] });
    expect(model.keys).toEqual([token, token]);
  });

  test(`${preset} is stopped at its share of the budget, and keeps its report`, async ({ casebook, model, worker }) => {
    // At the assumed price, each reply costs more than a cent.
    casebook.run("budget", "Default", "0.01");
    model.script = [REPORT, { run: "true" }, { say: "It goes on." }];
    const target = await handedIn(casebook, model, worker("--preset", preset), 1);
    expect(target).toMatchObject({ state: "done", titles: [TITLE] });
    expect(target.note).toContain("spent its share of the budget, $0.01");
    expect(model.heard).toHaveLength(1);
  });

  test(`${preset} checks a finding, and its quote is looked up`, async ({ casebook, model, worker }) => {
    await casebook.api("POST", "runs", JSON.parse(RUN));
    casebook.run("target", "dismiss", "1");
    casebook.run("check", "1");
    model.script = [{ run: `echo '${CHECK}' > "$CASEBOOK_OUT/check.json"` }, { say: "It is a bug." }];
    expect(await once(worker("--preset", preset), "exit")).toEqual([0, null]);
    const { checks, score } = await casebook.api("GET", "findings/1");
    expect(checks[0].report).toMatchObject({ conclusion: "bug", quotes: [{ passage: { path: "ledger.py" } }] });
    expect(score).toMatchObject({ legitimacy: 5, impact: 5 });
    expect(JSON.parse(casebook.run("report", "--format", "json")).totals.tokens).toBe(2 * TOKENS_PER_REPLY);
    expect(JSON.stringify(model.heard[0])).toMatch(/# Check: a bug report on ledger.*# Checking a bug report/);
  });

  test(`${preset} keeps its report and its spend at the time limit`, async ({ casebook, model, worker }) => {
    model.script = [REPORT, { run: "sleep 600" }];
    const target = await handedIn(casebook, model, worker("--preset", preset, "--agent-timeout", "10"), 2);
    expect(target).toMatchObject({ state: "done", titles: [TITLE] });
    expect(target.note).toContain("the agent was stopped after 10 s");
  });

  test(`${preset} keeps its spend when its worker is stopped`, async ({ casebook, model, worker }) => {
    model.script = [{ run: "true" }];
    const child = worker("--preset", preset);
    await expect.poll(() => model.heard.length).toBe(2);
    child.kill();
    const target = await handedIn(casebook, model, child, 1);
    expect(target).toMatchObject({ state: "queued", note: expect.stringContaining("its worker was stopped") });
  });

  test(`${preset} keeps its spend after an API error, and the note quotes it`, async ({ casebook, model, worker }) => {
    model.script = [{ run: "true" }, { refuse: "The credit is used up." }];
    const target = await handedIn(casebook, model, worker("--preset", preset), 1);
    expect(target.state).toBe("queued");
    expect(target.note).toMatch(/exit status: 1; stdout.log: the agent reports an error: .*The credit is used up/);
  });
}
