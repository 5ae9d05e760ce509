import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/casebook.js";
import { checkout } from "../support/project.js";

async function openCampaign(casebook, page) {
  const source = checkout(casebook, "ledger");
  casebook.run("target", "add", "ledger", "ledger.split", "--source", source, "--campaign", "spring");
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/campaigns/spring`);
}

test("a mistyped schedule keeps what was typed, and a right one is saved and removed", async ({ casebook, page }) => {
  await openCampaign(casebook, page);
  const form = page.locator("form", { has: page.getByLabel("When, as in cron") });
  const save = async (cron) => {
    await form.getByLabel("When, as in cron").fill(cron);
    await form.getByRole("button", { name: "Save the schedule" }).click();
  };
  const schedule = async () => (await casebook.api("GET", "campaigns/spring")).schedule ?? null;

  await form.getByLabel("Minutes for each suite").fill("10");
  await save("0 25 * * *");
  await expect(form).toContainText("is not a schedule");
  await save("0 3 * * *");
  await expect.poll(schedule).toMatchObject({ cron: "0 3 * * *", minutes: 10 });
  await form.getByRole("button", { name: "Remove the schedule" }).click();
  await expect.poll(schedule).toBeNull();
});

test("an agent's steps show as they come, and a stop keeps what it had found", async ({ casebook, page }, info) => {
  await openCampaign(casebook, page);
  await page.getByRole("link", { name: "ledger.split" }).click();
  const found = JSON.stringify({ version: 1, repo: "ledger", findings: [{ title: "split loses a cent" }] });
  const agent = `echo '${found}' > "$CASEBOOK_OUT/run.json"; echo 'Reading <b>ledger.py</b>'; sleep 600`;
  const worker = casebook.spawn(["worker", "--once", "--agent", agent], {
    CASEBOOK_WORK_DIR: join(casebook.folder, "work"),
  });
  const exit = once(worker, "exit");

  await expect(page.getByText("Reading <b>ledger.py</b>")).toBeVisible({ timeout: 60_000 });
  await page.screenshot({ path: info.outputPath("running.png") });
  await page.getByRole("button", { name: "Stop, and keep what it has found" }).click();
  await expect(page.getByText("Admin stopped it")).toBeVisible();
  await expect(page.getByText("No news from its worker")).toBeHidden();
  await exit;
  await expect(page.getByRole("link", { name: "Run 1" })).toBeVisible();
  await page.screenshot({ path: info.outputPath("stopped.png") });
  expect(casebook.findings().map((it) => it.title)).toEqual(["split loses a cent"]);
});

test("the prune page drops only the runs that are as old as it says", async ({ casebook, page }, info) => {
  for (const days of [60, 400]) {
    const timestamp = new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 19);
    const suite = `<testsuite name="s" tests="1" timestamp="${timestamp}"><testcase name="t"/></testsuite>`;
    writeFileSync(join(casebook.folder, "junit.xml"), suite);
    casebook.run("import", "junit.xml", "--repo", "lib", "--branch", "main", "--revision", `v${days}`);
  }
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/prune`);
  await expect(page.getByText("older than 30 days: 2 files")).toBeVisible();
  await page.getByRole("link", { name: "365 days" }).click();
  await page.screenshot({ path: info.outputPath("prune.png") });
  await page.getByRole("button", { name: "Drop these files" }).click();
  await expect(page.getByText("Dropped 1 file of 1 passing run")).toBeVisible();
});
