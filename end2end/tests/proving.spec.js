import { readFileSync } from "node:fs";
import { expect, test } from "../support/casebook.js";

const SLOW = { timeout: 300_000 };

test.describe("with the server's own worker", () => {
  test.use({ flags: ["--worker"] });

  test("the sample proves itself, and the editor opens with the derived test", async ({ casebook, page }) => {
    test.setTimeout(400_000);
    await casebook.setUp(page);
    await page.getByRole("button", { name: "Load the sample" }).click();
    await expect(page.locator(".tiles > div", { hasText: "Proved" }).getByRole("link")).toHaveText("7", SLOW);
    await expect(page.getByRole("link", { name: /^Review \d+ ready findings/ })).toBeVisible();
    await expect(page.getByRole("heading", { name: /^Ready for your review/ })).toBeVisible();
    await page.getByRole("link", { name: /^Review: .*split loses the remainder/ }).click();
    await expect(page.locator("#pane")).toContainText("written by Casebook from the failure: tests/test_ledger.py");
    await expect(page.locator(".challenges > li")).toHaveText(Array(6).fill(/Passed/));
    await page.locator(".proof > summary").click();
    const download = page.waitForEvent("download");
    await page.getByRole("link", { name: "Download the log" }).click();
    expect(readFileSync(await (await download).path(), "utf8")).toContain("+ patch: Generated regression test passes");
    await page.getByRole("link", { name: "Edit the fix" }).click();
    await expect(page.getByLabel("ledger.py")).toHaveValue(/def split/);
    await expect(page.getByLabel("Regression test")).toHaveValue(/split\(1, 2\)/);

    await page.goto(`${casebook.url}/settings/sample-ledger`);
    await page.getByRole("button", { name: "Check the setup" }).click();
    await expect(page.locator("#live")).toContainText("a test ran in the sandbox, and passes", SLOW);
  });
});

test("an admin approves sources singly and all at once, also from a stale tab", async ({ casebook, page }) => {
  for (const repo of ["one", "two", "three"]) {
    casebook.importBugs(1, repo);
    const guess = { module: repo, source: { package: `${repo}-dist` }, requirements: [], why: "It fits." };
    await casebook.api("POST", `repos/${repo}/source-search`, [guess]);
  }
  await casebook.setUp(page);
  await page
    .getByRole("link", { name: /^Check the source/ })
    .first()
    .click();
  await expect(page.getByText("No replay worker is running")).toBeVisible();
  const stale = await page.context().newPage();
  await stale.goto(page.url());

  await page.getByRole("button", { name: "Approve one-dist from PyPI" }).dblclick();
  await expect(page.getByRole("button", { name: "Approve all 2" })).toBeVisible();
  await stale.getByRole("button", { name: "Approve all 3" }).click();
  await expect(stale.getByText("Approved 2 sources")).toBeVisible();
  await page.goto(`${casebook.url}/settings/three`);
  await expect(page.getByLabel("Or a package")).toHaveValue("three-dist");
});

test("a selection and a search are replayed from the queue, and a batch can be stopped", async ({ casebook, page }) => {
  casebook.importBugs(5);
  await casebook.setUp(page);
  await casebook.desk(page);
  for (const id of [2, 4]) await page.getByLabel(`Select #${id}`).check();
  await page.locator("#bulk").getByRole("button", { name: "Replay" }).dblclick();
  await expect(page.locator(".batches > li")).toHaveText([
    /A selection of 2 findings.*No source code is known for 2 findings/,
  ]);

  await casebook.desk(page, "/queue?repo=widgets");
  await page.locator("summary", { hasText: "Replay" }).click();
  await page.getByLabel("How many findings, from the top").fill("3");
  await page.getByRole("button", { name: "Replay these findings" }).click();
  const latest = page.locator(".batches > li").first();
  await expect(latest).toContainText(/The top 3 of repo:widgets is:open.*0 of 3 findings done/);
  await latest.getByRole("button", { name: "Stop" }).click();
  await expect(latest).toContainText("Stopped");
});
