import { deskReady, expect, press, study, test } from "../support/casebook.js";

const tab = (page, name) =>
  page.getByRole("navigation", { name: "Parts of the report" }).getByRole("link", { name }).click();

test("a lead follows the funnel, audits blind, sets a budget and compares", async ({ casebook, page }) => {
  casebook.importBugs(8);
  for (const campaign of ["spring", "summer"]) {
    casebook.importRun({
      repo: "widgets",
      id: campaign,
      campaign,
      spend: [{ cost_usd: campaign === "spring" ? 8.5 : 2 }],
    });
  }
  await casebook.setUp(page);
  await page.getByRole("link", { name: "Report" }).click();
  await page.locator(".point").last().focus();
  await expect(page.locator(".point text").last()).toBeVisible();
  await expect(page.locator(".point text").last()).toHaveText("3 runs: 8 findings for $12.00");
  await tab(page, "Costs");
  await page
    .getByRole("row", { name: /^Reports 8/ })
    .getByRole("link")
    .click();
  await expect(page.locator(".count")).toHaveText("8 reports");

  await page.goBack();
  await tab(page, "Quality");
  await page.getByLabel("Sample size").fill("4");
  await page.getByRole("button", { name: "Start an audit" }).click();
  await deskReady(page);
  await expect(page.locator("#rows .total")).toHaveText(["?", "?", "?", "?"]);
  for (const keys of ["c", "c", "c", "r1"]) {
    await expect(page.locator("#pane")).toContainText("its scores are hidden");
    await press(page, keys);
  }
  await expect(page.getByRole("status")).toContainText("rejected");
  await page.getByRole("link", { name: "Report", exact: true }).click();
  await expect(page.locator(".three-answers")).toContainText("suggests that 75% of the reports are real bugs");
  await tab(page, "Quality");
  await expect(page.locator("main")).toContainText(/3 valid of 4.*Estimated cost per valid finding\$2\.00/);

  await tab(page, "Costs");
  await page.getByLabel("Budget for campaign").selectOption("spring");
  await page.getByLabel("Dollars").fill("$10");
  await page.getByRole("button", { name: "Set budget" }).click();
  await expect(page.locator(".notice.warn").first()).toContainText("spring has spent $8.50 (85%) of its $10.00");
  await tab(page, "Compare");
  await expect(page.getByRole("row", { name: "summer" })).toContainText("too few to tell");
  await page.locator("select[name=campaign]").selectOption("spring");
  await page.getByLabel("Side by side with").selectOption("campaign:summer");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.getByRole("row", { name: "Total" })).toHaveText("Total$8.50$2.00");
});

test("the study's report is honest, sorts, and prints on one page (reads ../shared)", async ({ casebook, page }) => {
  casebook.run("import", study(), "--campaign", "study");
  casebook.run("audit", "--seed", "1");
  casebook.run("audit", "--seed", "1", "--repo", "numpy");
  casebook.run("budget", "study", "6000");
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/report`);
  await expect(page.locator(".three-answers > *").last()).toBeInViewport({ ratio: 1 });
  await expect(page.locator(".three-answers")).toContainText("984 reports, which describe 745 distinct findings");
  await expect(page.locator(".three-answers")).toContainText("Too early to tell: no repo's recent runs");
  await expect(page.locator("main")).toContainText("147 found nothing");
  await tab(page, "Quality");
  await expect(page.locator("main")).toContainText(
    /18 valid, and 17 worth reporting, of 21 reviewed.*This sample is not random/,
  );
  await tab(page, "Costs");
  const repos = page.getByRole("region", { name: "Repos" });
  await expect(repos.getByRole("row").nth(1)).toContainText("troposphere$1,545.7428%");
  await repos.getByRole("link", { name: "Repo", exact: true }).click();
  await expect(repos.getByRole("row").nth(1)).toContainText("addict");

  await page.getByRole("link", { name: "One page to print" }).click();
  await page.waitForURL(/sheet/);
  await expect(page.locator("main")).toContainText("Audit 1 of all runs");
  for (const format of ["A4", "Letter"]) {
    expect((await page.pdf({ format })).toString("latin1").match(/\/Type \/Page\b/g), format).toHaveLength(1);
  }
});
