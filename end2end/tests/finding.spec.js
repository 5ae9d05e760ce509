// What a reviewer sees of one finding, and does with it.
import { deskReady, expect, press, stages, test } from "../support/casebook.js";
import { importProved } from "../support/evidence.js";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const menu = (page, name) => page.locator("#answer summary", { hasText: name });

async function begin(casebook, page) {
  await importProved(casebook);
  await page.setViewportSize({ width: 1440, height: 900 });
  await casebook.setUp(page);
  await casebook.desk(page);
}

test("the first screen holds the claim, the failure, the diff and the score", async ({ casebook, page }) => {
  await begin(casebook, page);
  const pane = page.locator("#pane");
  await expect(pane.locator(".input")).toContainText("Failing inputnumber=6Expected3Actual2");
  for (const part of [".input", ".patch .line.added", ".score > .with-bar >> nth=2", ".proof > summary"]) {
    await expect(pane.locator(part)).toBeInViewport({ ratio: 1 });
  }
  await expect(pane.locator(".patch .line.added")).toHaveAttribute("data-new", "202");
  await expect(pane.locator(".patch mark")).toHaveText(["3", "2"]);
  await expect(pane.locator(".proof")).not.toHaveAttribute("open");
  await expect(pane.locator(".challenges details[open]")).toHaveCount(6);

  await pane.getByText("1 caller in the project").click();
  await expect(pane.getByText("shop.py:8")).toBeVisible();
  await expect(pane.locator(".caller .line")).toHaveText(["# <b>", "price = half(cost)"]);
  await expect(pane.locator(".caller .marked")).toHaveAttribute("data-new", "8");
});

test("the patched file is edited as code, and a mistake loses nothing", async ({ casebook, page }) => {
  await begin(casebook, page);
  await page.getByRole("link", { name: "Edit the fix" }).click();
  await expect(page.locator(".gutter mark")).toBeInViewport();
  const file = page.getByLabel("widgets.py");
  await file.fill((await file.inputValue()).replace("number // 2", "number >> 1"));
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await page.getByRole("link", { name: "Edit the diff" }).click({ noWaitAfter: true });
  await asked;
  await page.getByLabel("File for the test").fill("");
  await button(page, "Save and replay").click();
  await expect(page.locator(".mistake")).toContainText("needs a path");

  await page.getByLabel("File for the test").fill("tests/test_half.py");
  await button(page, "Save and replay").click();
  await expect(page.locator(".patch :is(.removed, .added)")).toHaveText([/number \/\/ 3/, /number >> 1/]);
});

test("Confirm and ask the maintainer confirms at once, with the note", async ({ casebook, page }) => {
  await begin(casebook, page);
  await page.getByLabel("Note").fill("The docstring is clear.");
  await button(page, "Confirm and ask the maintainer").dblclick();
  await expect(button(page, "Make a private link")).toBeVisible();
  const { stage, history } = await casebook.api("GET", "findings/1");
  expect([stage, history.filter((event) => event.note === "The docstring is clear.").length]).toEqual(["confirmed", 1]);
});

test("each role has its own row of answers", async ({ casebook, page }) => {
  await begin(casebook, page);
  await expect(menu(page, "Accept")).toBeHidden();
  const maintainer = await casebook.invite(page, "kim", "maintainer");
  await casebook.desk(maintainer);
  await expect(menu(maintainer, "Accept")).toBeVisible();
  await expect(menu(maintainer, "Reject")).toBeHidden();
  await press(maintainer, "r");
  await maintainer.locator("#answer").getByRole("button", { name: "Does not reproduce" }).click();
  await expect.poll(() => stages(casebook)).toEqual(["does_not_reproduce"]);
});

test("on a phone, a long link in the note and the reasons for a rejection stay in reach", async ({
  casebook,
  page,
}) => {
  await begin(casebook, page);
  await page.setViewportSize({ width: 390, height: 664 });
  await casebook.desk(page, "/queue?finding=1");
  await page.getByLabel("Note").fill(`https://example.org/${"a".repeat(300)}`);
  await expect(button(page, "Comment")).toBeInViewport({ ratio: 1 });
  await menu(page, "Reject").click();
  await page.locator("#answer .choices button:visible").first().click({ timeout: 2000 });
  await expect.poll(() => stages(casebook)).toEqual(["intended_behaviour"]);
});

test("Replay says at once that the code is unknown", async ({ casebook, page }) => {
  casebook.importBugs(1);
  await casebook.setUp(page);
  await casebook.desk(page, "/findings/1");
  await button(page, "Replay").click();
  await expect(page.locator("body")).toContainText("cannot be replayed until Casebook knows where its code is");
  await page.reload();
  await deskReady(page);
  await expect(page.locator(".replay")).not.toContainText("worker");
});
