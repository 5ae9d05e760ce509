import { deskReady, expect, PASSWORD, study, test } from "../support/casebook.js";

test("a finding goes from the queue to acceptance, and is still there after a restart", async ({ casebook, page }) => {
  await casebook.setUp(page);
  await page.getByRole("button", { name: "Load the sample" }).click();
  await expect(page.getByText("No agent ran, so they record no cost")).toBeVisible();
  await expect(page.locator("main")).not.toContainText("$");

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.goto(`${casebook.url}/queue`);
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign in" }).click();
  await deskReady(page);

  const row = page.locator("#rows > li", { hasText: "split loses the remainder" });
  await row.getByRole("link").click();
  await expect(page.locator("#pane")).toContainText("cents=1, people=2");
  await page
    .locator("#answer")
    .getByRole("button", { name: /^Confirm( c)?$/ })
    .click();
  await expect(row).toContainText("Confirmed");
  await row.getByRole("link").click();
  await page.getByText("As maintainer").click();
  await page.locator("summary", { hasText: "Accept" }).click();
  await page.getByRole("button", { name: "Send the PR" }).click();
  await expect(row).toContainText("Accepted");

  await casebook.stop();
  await casebook.start();
  await casebook.desk(page, "/queue?stage=accepted");
  await expect(page.locator("#rows > li")).toHaveCount(1);
  await expect(page.locator(".history")).toContainText(/admin confirmed.*admin accepted \(send the PR\)/);

  await page.goto(casebook.setupLink);
  await expect(page.getByText("This link was used")).toBeVisible();
});

test("the study's figures and scores are on the pages (reads ../shared)", async ({ casebook, page }) => {
  casebook.run("import", study());
  await casebook.setUp(page);
  await page.getByRole("link", { name: "Repos", exact: true }).click();
  for (const figure of ["$5,474.20", "933", "984", "2.21 B", "136.6", "$5.81", "not recorded"]) {
    await expect(page.locator(".tiles").last()).toContainText(figure);
  }
  await page.getByRole("link", { name: "numpy", exact: true }).click();
  await expect(page.locator(".tiles")).toContainText("$105.60");

  await casebook.desk(page, "/queue?stage=any");
  await page.getByLabel("Order").selectOption("imported.obviousness");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.locator("#rows > li").first()).toContainText("imported obviousness 5");
});

test.describe("without JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test("a reviewer rejects, undoes, and keeps a note that was refused", async ({ casebook, page }) => {
    casebook.importBugs(3);
    await casebook.setUp(page);
    await page.goto(`${casebook.url}/queue`);
    await page.locator("#answer summary", { hasText: "Reject" }).click();
    await page.locator("#answer").getByRole("button", { name: "Contrived input" }).first().click();
    await expect(page.locator("#pane h2")).toHaveText("Bug 2 in function2");
    expect(casebook.findings("reason:contrived_input").map((it) => it.id)).toEqual([1]);
    await page.getByRole("button", { name: "Undo" }).click();
    await expect(page.locator("#rows > li")).toHaveCount(3);

    const long = `</textarea><b>${"x".repeat(20_001)}`;
    await page.getByLabel("Note").fill(long);
    await page
      .locator("#answer")
      .getByRole("button", { name: /^Confirm( c)?$/ })
      .click();
    await expect(page.getByRole("alert")).toContainText("at most 20,000");
    await expect(page.getByLabel("Note")).toHaveValue(long);
  });
});

test("text from a report stays text, and fetches nothing", async ({ casebook, page }) => {
  const attack = `</title></code></pre>"'><img src=x onerror=alert(1)><script>alert(1)</script>`;
  const prose = `${attack} ![pixel](http://127.0.0.1:9/pixel.png) [link](javascript:alert(1))`;
  const fields = ["title", "target", "failing_input", "script", "property_test", "patch", "output", "seed"];
  const finding = { ...Object.fromEntries(fields.map((name) => [name, attack])), summary: prose, argument: prose };
  casebook.importRun({ repo: "<i>a/b</i>", target: attack, summary: prose, findings: [finding] });
  await casebook.setUp(page);
  await page.getByRole("link", { name: "Repos", exact: true }).click();
  await page.getByRole("link", { name: "<i>a/b</i>" }).click();
  await expect(page.locator("h1")).toHaveText("<i>a/b</i>");

  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  for (const path of ["/queue", "/findings/1", "/runs/1", "/runs"]) {
    await page.goto(casebook.url + path);
    await expect(page.locator("main")).toContainText(attack);
    await expect(page.locator("main :is(img, script, i, a[href^=javascript])")).toHaveCount(0);
  }
  expect(requests.filter((url) => !url.startsWith(casebook.url))).toEqual([]);
});

test("code is copied exactly", async ({ casebook, page, context }) => {
  const patch = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-if a < b:\n+if a <= b & c:\n \n";
  casebook.importRun({ repo: "widgets", findings: [{ title: "Off by one", patch }] });
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await casebook.setUp(page);
  await casebook.desk(page, "/findings/1");
  await page.getByRole("button", { name: "Copy: The proposed fix" }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(patch);
});
