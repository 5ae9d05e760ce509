// Not a test: saves every page with the study in it to test-results/, and the README's picture to docs/.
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
    for (const [name, path] of Object.entries(everyPage(finding))) {
      await page.goto(casebook.url + path);
      await page.screenshot({ path: `test-results/${name}-${look}.png` });
    }
  }
});

test("the README's picture, from the sample", async ({ casebook, page }) => {
  await casebook.setUp(page);
  await page.getByRole("button", { name: "Load the sample" }).click();
  await page.setViewportSize({ width: 1280, height: 720 });
  await casebook.desk(page);
  await page.screenshot({ path: `${ROOT}/docs/desk.png` });
});
