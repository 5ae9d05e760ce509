import { deskReady, expect, study, test } from "../support/casebook.js";

const DAY = 86_400_000;
const tile = (page, name) => page.locator(".tiles > div").filter({ has: page.getByText(name, { exact: true }) });
const repoNames = (page) => page.getByRole("region", { name: "Repos" }).locator("tbody td:first-child");

function importRun(casebook, repo, campaign, daysAgo, dollars, functions) {
  casebook.importRun({
    repo,
    campaign,
    id: `${campaign}-${daysAgo}`,
    started_at: new Date(Date.now() - daysAgo * DAY).toISOString(),
    spend: [{ cost_usd: dollars }],
    properties: [{ name: "holds", outcome: "passed", cases: { passed: 1000 } }],
    findings: functions.map((name) => ({ title: `${name} is wrong`, target: `${repo}.${name}`, failing_input: name })),
  });
}

test("one filter serves every chart and row, and a bar leads to what it counts", async ({ casebook, page }) => {
  importRun(casebook, "alpha", "spring", 40, 10, ["parse", "split"]);
  importRun(casebook, "alpha", "summer", 2, 4, ["parse", "merge", "round"]);
  importRun(casebook, "beta", "summer", 3, 20, ["pack"]);
  await casebook.setUp(page);
  await page.getByRole("link", { name: "Repos", exact: true }).click();
  await expect(tile(page, "Cost")).toContainText("$34.00");
  await expect(repoNames(page)).toHaveText(["beta", "alpha"]);
  await page.getByRole("columnheader", { name: "Findings", exact: true }).getByRole("link").click();
  await expect(repoNames(page)).toHaveText(["alpha", "beta"]);

  await page.getByRole("link", { name: "7 days" }).click();
  await expect(tile(page, "Cost")).toContainText("$24.00");
  await expect(tile(page, "Test cases")).toContainText("2,000");
  await page.getByLabel("Find a repo by name").fill("ALP");
  await page.getByRole("button", { name: "Find" }).click();
  await expect(repoNames(page)).toHaveText(["alpha"]);
  await page.getByRole("link", { name: "alpha" }).click();
  await expect(tile(page, "Cost")).toContainText("$4.00");

  const bar = page.getByRole("group", { name: "Findings per day" }).getByRole("link");
  await expect(bar.locator("text")).toBeHidden();
  await bar.focus();
  await expect(bar.locator("text")).toBeVisible();
  await expect(bar.locator("text")).toContainText("2 new, 1 duplicate");
  await page.getByText("Show these charts as a table").click();
  await expect(page.getByRole("region", { name: "Over time" }).locator("tbody tr")).toHaveText([/\$4\.001,00032$/]);
  await bar.click();
  await expect(page.locator(".count")).toHaveText("3 reports");

  await page.goto(`${casebook.url}/campaigns`);
  await page.getByRole("link", { name: "spring" }).click();
  await expect(tile(page, "Cost")).toContainText("$10.00");
  await page.getByRole("link", { name: "7 days" }).click();
  await expect(page.locator("main")).toContainText("Choose a longer time range");
  expect((await page.goto(`${casebook.url}/campaigns/sprnig`)).status()).toBe(404);
});

test("the home page keeps itself current, and lists an import by its file", async ({ casebook, page }) => {
  casebook.importBugs(2);
  await casebook.setUp(page);
  await expect(tile(page, "Found").getByRole("link")).toHaveText("2");
  casebook.importBugs(3, "gadgets");
  await expect(tile(page, "Found").getByRole("link")).toHaveText("5");
  await page.getByRole("link", { name: "Open the queue" }).click();
  await deskReady(page);
  await expect(page.locator("#rows")).not.toContainText("Unreviewed");

  await page.goto(`${casebook.url}/import`);
  await expect(page.getByRole("region", { name: "Earlier imports" }).getByRole("row").nth(1)).toContainText("run.json");
});

test("an audit of what is all reviewed leads to its estimate", async ({ casebook, page }) => {
  casebook.importBugs(2);
  for (const id of ["1", "2"]) casebook.run("verdict", id, "confirmed");
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/report?tab=quality`);
  await page.getByRole("button", { name: "Start an audit" }).click();
  await expect(page.locator("main")).toContainText(/has a verdict already.*2 valid of 2/);
  const [columns, row] = casebook
    .run("report", "--format", "csv")
    .split("\n")
    .map((line) => line.split(","));
  expect(row[columns.indexOf("audit_valid_bugs_high")]).toBe("2");
});

test("the study's home page and first repos fit one screen (reads ../shared)", async ({ casebook, page }) => {
  casebook.run("import", study());
  await page.setViewportSize({ width: 1440, height: 900 });
  await casebook.setUp(page);
  expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBeLessThanOrEqual(900);
  await page.getByRole("link", { name: "Repos", exact: true }).click();
  await expect(page.getByRole("row", { name: /^troposphere \$1,545\.74 not recorded/ })).toBeInViewport();
  await expect(page.locator("main")).toContainText("These runs did not record their test cases");
});
