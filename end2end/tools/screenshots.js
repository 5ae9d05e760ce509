// Not a test: saves every page with the study in it to test-results/, and the README's pictures to docs/.
import { CAPTURES, ROOT, study, test } from "../support/casebook.js";
import { everyPage } from "../support/pages.js";

test("every page, light, dark and narrow", async ({ casebook, page }) => {
  test.setTimeout(600_000);
  casebook.run("import", study(), "--campaign", "study");
  casebook.run("target", "add", "numpy", "numpy.ma", "--package", "numpy");
  for (const tool of ["hypothesis/edge", "hypothesis/cover", "propcheck"]) {
    casebook.run("import", `${CAPTURES}/${tool}`, "--repo", "captures");
  }
  await casebook.setUp(page);
  const [finding] = casebook.findings("is:duplicate is:open sort:reports");
  const looks = { light: ["light", 1360, 860], dark: ["dark", 1360, 860], narrow: ["light", 375, 760] };
  for (const [look, [colorScheme, width, height]] of Object.entries(looks)) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    for (const [name, path] of Object.entries(everyPage(finding, "study"))) {
      await page.goto(casebook.url + path);
      await page.screenshot({ path: `test-results/${name}-${look}.png` });
    }
  }
});

test("the README's dashboard, from the study", async ({ casebook, page }) => {
  casebook.run("import", study(), "--campaign", "study");
  await casebook.setUp(page);
  await page.setViewportSize({ width: 1280, height: 1000 });
  await page.goto(`${casebook.url}/repos`);
  await page.screenshot({ path: `${ROOT}/docs/dashboard.png` });
});

test("the README's ready finding, from the sample", async ({ casebook, page }) => {
  test.setTimeout(600_000);
  await casebook.setUp(page);
  await page.getByRole("button", { name: "Load the sample" }).click();
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  casebook.run("replay", "--top", "20");
  const [finding] = casebook.findings("is:ready repo:sample-ledger split");
  await page.setViewportSize({ width: 1440, height: 900 });
  await casebook.desk(page, `/queue?finding=${finding.id}`);
  await page.screenshot({ path: `${ROOT}/docs/desk.png` });
});
