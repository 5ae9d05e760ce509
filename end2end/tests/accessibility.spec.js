import AxeBuilder from "@axe-core/playwright";
import { expect, expectShown, test } from "../support/casebook.js";
import { everyPage } from "../support/pages.js";

async function audit(page, name) {
  const { violations } = await new AxeBuilder({ page }).analyze();
  const serious = violations.filter((it) => ["serious", "critical"].includes(it.impact));
  const found = serious.flatMap((it) => it.nodes.map((node) => `${it.id}: ${node.html.slice(0, 160)}`));
  expect.soft(found, name).toEqual([]);
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect.soft(overflow, `${name} scrolls sideways`).toBeLessThanOrEqual(0);
}

for (const [colorScheme, width] of [
  ["light", 1360],
  ["dark", 1360],
  ["light", 375],
]) {
  test(`axe finds nothing serious: ${colorScheme}, ${width} px`, async ({ casebook, page }) => {
    test.setTimeout(300_000);
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const url of [`${casebook.url}/login`, casebook.setupLink]) {
      await page.goto(url);
      await audit(page, url);
    }
    await casebook.setUp(page);
    await audit(page, "empty overview");
    await page.getByRole("button", { name: "Load the sample" }).click();
    casebook.importBugs(2);
    casebook.run("target", "add", "widgets", "widgets.parse", "--package", "widgets");
    casebook.run("token", "create", "ci", "--role", "worker");
    const [finding] = casebook.findings("is:duplicate");

    await casebook.desk(page, `/queue?finding=${finding.id}`);
    await expectShown(page, finding.id);
    for (const [key, name] of [
      ["?", "help"],
      ["r", "reasons"],
      ["c", "after a verdict"],
    ]) {
      await page.keyboard.press(key);
      await audit(page, name);
      await page.keyboard.press("Escape");
    }
    for (const [name, path] of Object.entries(everyPage(finding))) {
      await page.goto(casebook.url + path);
      await audit(page, name);
    }
  });
}
