import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, ROOT, test } from "../support/casebook.js";
import { checkout, git } from "../support/project.js";

test.use({ flags: [["--lease-seconds", "6"], { scope: "test" }] });
test.describe.configure({ timeout: 600_000 });
const patiently = expect.configure({ timeout: 300_000 });
const AGENT = `node ${join(ROOT, "end2end/support/agent.js")}`;
const TARGETS = {
  ledger: ["ledger.split", "ledger.mean"],
  spans: ["spans.merge"],
  textkit: ["textkit.truncate", "textkit.slugify"],
  varint: ["varint.encode"],
};

function mend(folder, file, from, to) {
  writeFileSync(join(folder, file), readFileSync(join(folder, file), "utf8").replace(from, to));
  git(folder, "commit", "--all", "--message", "Change");
}

/** Hears from each agent which target it was started on, and with what brief. */
async function startLog() {
  const starts = [];
  const server = createServer(async (request, response) => {
    starts.push({ target: request.url.slice(1), brief: await text(request) });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { starts, url: `http://127.0.0.1:${server.address().port}` };
}

const isRunning = (command) => spawnSync("pgrep", ["--full", "--exact", command]).status === 0;

test("a campaign survives a killed worker, learns, stops at its budget, and finds a fix", async ({
  casebook,
  page,
}, info) => {
  const folders = {};
  for (const [repo, targets] of Object.entries(TARGETS)) {
    folders[repo] = checkout(casebook, repo);
    casebook.run("target", "add", repo, ...targets, "--source", folders[repo], "--campaign", "spring");
  }
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/campaigns/spring`);
  await expect(page.getByText("Waits for a worker")).toBeVisible();

  const token = casebook.run("token", "create", "workers", "--role", "worker").trim();
  const log = await startLog();
  const readable = ["examples", "target/python"].flatMap((folder) => ["--allow-path", join(ROOT, folder)]);
  const agent = ["--agent", AGENT, ...readable, "--allow-host", log.url, "--pass-env", "LOG_URL"];
  const worker = (name, args, env = {}) => {
    const more = {
      CASEBOOK_TOKEN: token,
      LOG_URL: log.url,
      CASEBOOK_WORK_DIR: join(casebook.folder, name),
      ...env,
    };
    return casebook.spawn(["worker", "--server", casebook.url, "--name", name, ...args], more);
  };
  const drain = async (name, ...args) => expect((await once(worker(name, [...args, "--drain"]), "exit"))[0]).toBe(0);
  const campaign = () => casebook.api("GET", "campaigns/spring");

  // The first worker dies in the middle of its first target, and takes its agent with it.
  const HANG = `600.${process.pid}`;
  const doomed = worker("first", [...agent, "--pass-env", "HANG"], { HANG });
  await patiently.poll(() => isRunning(`sleep ${HANG}`)).toBe(true);
  const survivor = worker("second", [...agent, "--jobs", "2"]);
  await patiently(page.getByRole("cell", { name: "second" }).first()).toBeVisible();
  await page.screenshot({ path: info.outputPath("running.png"), fullPage: true });
  doomed.kill("SIGKILL");
  await patiently(page.getByText("6 of 6 done", { exact: true })).toBeVisible();
  expect(isRunning(`sleep ${HANG}`)).toBe(false);
  survivor.kill();
  await once(survivor, "exit");
  expect(log.starts.map((it) => it.target).sort()).toEqual([...Object.values(TARGETS).flat(), "ledger.split"].sort());
  expect((await campaign()).targets).toMatchObject(
    Array(6).fill({ runs: 1, has_suite: true, cost_usd: 0.5, note: null }),
  );
  // What the dead worker spent is handed in by the next one on its machine, once.
  for (const _ of [1, 2]) await drain("first", ...agent);
  const report = () => JSON.parse(casebook.run("report", "--format", "json")).totals;
  expect(report()).toMatchObject({ runs: 7, cost_usd: 3.5 });
  const [split, ...twins] = casebook.findings("split repo:ledger");
  const [mean, varint] = ["test_mean", "repo:varint"].map((query) => casebook.findings(query)[0]);
  expect([split.title, twins]).toEqual(["split loses the remainder", []]);

  // A planner's proposal is approved, and its brief carries the rejection. Then the money is gone.
  const rejection = { verdict: "rejected", reason: "outside_domain", note: "The list must not be empty." };
  await casebook.api("POST", `findings/${mean.id}/verdict`, rejection);
  await page.getByRole("link", { name: "Add targets" }).click();
  await page.getByLabel("Have a planner").check();
  await page.getByRole("button", { name: "Queue the targets" }).click();
  await drain("second", ...agent);
  await page.getByLabel("Choose ledger.show").check();
  await page.getByRole("button", { name: "Approve the ticked targets" }).click();
  await page.getByLabel("Budget").fill("4.50");
  await page.getByRole("button", { name: "Set the budget" }).click();
  await expect(page.getByText("of a $4.50 budget")).toBeVisible();
  casebook.run("target", "add", "textkit", "textkit.pack", "--campaign", "spring");
  await drain("second", ...agent);
  const { brief } = log.starts.find((it) => it.target === "ledger.show");
  expect(brief).toMatch(/Rejected, and why[^#]*outside the documented domain.*The list must not be empty/);
  expect(brief).toMatch(/Known bugs[^#]*split loses the remainder/);
  expect((await campaign()).targets.at(-1)).toMatchObject({ name: "textkit.pack", state: "queued", runs: 0 });
  await expect(page.getByText("Budget spent")).toBeVisible();

  const before = report();
  git(folders.ledger, "commit", "--allow-empty", "--message", "Change nothing");
  git(folders.ledger, "tag", "unfixed");
  mend(folders.ledger, "ledger.py", "[cents // people] * people", "[(cents + it) // people for it in range(people)]");
  mend(folders.varint, "src/lib.rs", "> 0x80", ">= 0x80");
  const fair = () => casebook.api("GET", "properties").then((all) => all.find((it) => it.name.endsWith("is_fair")));
  await casebook.api("POST", `properties/${(await fair()).id}`, { status: "quarantined" });
  await page.getByLabel("Only suites that a change may affect").check();
  await page.getByRole("button", { name: "Run the suites again" }).click();
  await expect(page.getByText("re-run").first()).toBeVisible();
  await drain("second", "--replays", "--jobs", "2");
  const stages = () => [split, varint, mean].map(({ id }) => casebook.findings().find((it) => it.id === id).stage);
  expect(stages()).toEqual(["fixed", "fixed", "rejected"]);
  expect(report()).toMatchObject({ runs: before.runs + 4, findings: before.findings, cost_usd: 4.5 });
  expect(report().cases.passed).toBeGreaterThan(before.cases.passed + 300);
  expect((await fair()).executions).toBe(1);
  await page.reload();
  await page.screenshot({ path: info.outputPath("done.png"), fullPage: true });

  // The bug is there in a commit between its finding and its fix, but has not come back.
  casebook.run("campaign", "rerun", "spring", "--repo", "ledger", "--revision", "unfixed");
  await drain("second", "--replays");
  expect(stages()).toEqual(["fixed", "fixed", "rejected"]);

  mend(folders.ledger, "ledger.py", "(cents + it)", "cents");
  casebook.run("campaign", "rerun", "spring", "--repo", "ledger");
  await drain("second", "--replays");
  expect(stages()).toEqual(["regressed", "fixed", "rejected"]);
});
