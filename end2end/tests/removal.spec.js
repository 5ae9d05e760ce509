import { expect, test } from "../support/casebook.js";

const runs = (...repos) => ({
  name: "runs.jsonl",
  mimeType: "application/json",
  buffer: Buffer.from(
    repos.map((repo) => JSON.stringify({ version: 1, repo, findings: [{ title: `In ${repo}` }] })).join("\n"),
  ),
});

test("the Import page keeps the repos that files name, sets a model, and can be undone", async ({ casebook, page }) => {
  await casebook.setUp(page);
  await page.getByLabel("Repo, if the files do not say").fill("typed");
  await page.getByLabel("Model, if the files do not say").fill("some-model");
  await page.getByLabel("Files or archives").setInputFiles(runs("one", "two"));
  await page.getByRole("button", { name: "Import", exact: true }).click();
  await expect(page.getByRole("status")).toContainText("and not to typed: one, two");
  expect(casebook.findings("model:some-model").map((it) => it.repo)).toEqual(["one", "two"]);

  await page.getByRole("link", { name: "Undo this import" }).click();
  await expect(page.locator("main")).toContainText("This removes 2 reports and 2 runs");
  await page.getByRole("button", { name: "Undo import 1" }).dblclick();
  await expect(page.getByRole("status")).toContainText("Undid import 1");
  expect(casebook.findings()).toEqual([]);

  await page.getByLabel("Repo, if the files do not say").fill("typed");
  await page.getByLabel("Put everything in the repo").check();
  await page.getByLabel("Files or archives").setInputFiles(runs("one", "two"));
  await page.getByRole("button", { name: "Import", exact: true }).click();
  await expect(page.getByRole("status")).toContainText("all went to typed");
});

test("at phone width, an admin merges and deletes, and is shown a verdict that came meanwhile", async ({
  casebook,
  page,
}) => {
  await page.setViewportSize({ width: 375, height: 760 });
  casebook.importBugs(2, "widgets");
  casebook.importBugs(1, "wigdets");
  await casebook.setUp(page);
  const links = await page.getByRole("navigation", { name: "Sections" }).getByRole("link").all();
  const rows = await Promise.all(links.map(async (link) => (await link.boundingBox()).y));
  expect(rows).toEqual(Array(6).fill(rows[0]));

  await page.goto(`${casebook.url}/settings/wigdets`);
  await page.getByRole("link", { name: "Rename, merge, delete" }).click();
  await page.getByRole("button", { name: "See what a merge does" }).click();
  await page.getByRole("button", { name: "Merge wigdets into widgets" }).click();
  await expect(page.getByRole("status")).toHaveText("wigdets is merged into widgets.");

  await page.goto(`${casebook.url}/manage/widgets`);
  await page.getByRole("link", { name: "See what would be deleted" }).click();
  await expect(page.locator("main")).toContainText("No verdict");
  await casebook.api("POST", "findings/2/verdict", { verdict: "confirmed" });
  await page.getByRole("button", { name: "Delete widgets" }).click();
  await expect(page.getByRole("alert")).toContainText("Something has changed");
  await expect(page.getByRole("row", { name: "confirmed" })).toContainText("Bug 2");
  await page.getByRole("button", { name: "Delete widgets" }).click();
  await expect(page.getByRole("status")).toContainText("Deleted widgets, with 3 reports and 2 runs that cost $3.00");
});

test("the text about a worker token owns up to what it can take", async ({ casebook, page }) => {
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/tokens`);
  await expect(page.locator("main")).toContainText("take jobs for its repos");
  await expect(page.getByLabel("Role")).toHaveValue("uploader");
});
