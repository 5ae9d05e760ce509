import { deskReady, expect, expectShown, press, stages, test } from "../support/casebook.js";

test("20 verdicts by keyboard alone, at most two keys each, and one undone", async ({ casebook, page }) => {
  casebook.importBugs(22);
  await casebook.setUp(page);
  await casebook.desk(page);
  let loads = 0;
  page.on("load", () => loads++);

  const answers = { c: "confirmed", r2: "outside_domain", d: "discuss", r5: "contrived_input", rm: "too_many" };
  const given = Array.from({ length: 20 }, (_, index) => Object.keys(answers)[index % 5]);
  for (const [index, keys] of given.entries()) {
    await expectShown(page, index + 1);
    await press(page, keys);
  }
  await expectShown(page, 21);
  await press(page, "u");
  await expectShown(page, 20);
  await expect(page.getByRole("status")).toContainText("Undone: #20 rejected");

  expect(stages(casebook)).toEqual([
    ...given.slice(0, 19).map((keys) => answers[keys]),
    ...Array(3).fill("unreviewed"),
  ]);
  expect(loads).toBe(0);
});

test("moving, skipping, back, reload, help and search", async ({ casebook, page }) => {
  casebook.importBugs(60);
  await casebook.setUp(page);
  await casebook.desk(page);
  await press(page, "jjk");
  await expectShown(page, 2);
  await press(page, "s");
  await expectShown(page, 3);
  await page.goBack();
  await expectShown(page, 2);
  await page.reload();
  await deskReady(page);
  await expectShown(page, 2);

  for (let id = 3; id <= 55; id++) {
    await expect(page.locator(`#rows > [data-finding="${id}"]`)).toBeAttached();
    await press(page, "j");
  }
  await expectShown(page, 55);

  await press(page, "?");
  await expect(page.getByText("Next and previous finding")).toBeVisible();
  await press(page, ["Escape", "/"]);
  await page.keyboard.type("function7 is:unreviewed\n");
  await expect(page.locator("#rows > li")).toHaveCount(1);
  await expectShown(page, 7);
  await page.getByRole("searchbox").fill("score:high");
  await page.keyboard.press("Enter");
  await expect(page.locator(".notice.bad")).toContainText("expected a whole number from 0 to 15");
  expect(casebook.findings("is:unreviewed")).toHaveLength(60);
});

test("a save that fails is shown, and the note survives a reload", async ({ casebook, page }) => {
  casebook.importBugs(3);
  await casebook.setUp(page);
  await casebook.desk(page);
  await page.route("**/desk/act", (route) => route.abort());
  await press(page, "n");
  await page.keyboard.type("The **docs** promise this");
  await press(page, ["Escape", "c"]);
  await expect(page.getByRole("alert")).toContainText("Not saved. The server cannot be reached.");
  await page.getByRole("link", { name: "Show #1" }).click();
  await expect(page.getByLabel("Note")).toHaveValue("The **docs** promise this");

  await page.unrouteAll();
  await page.reload();
  await deskReady(page);
  await expect(page.getByRole("alert")).toContainText("Not saved.");
  await expect(page.getByLabel("Note")).toHaveValue("The **docs** promise this");
  await press(page, "c");
  await expect(page.getByRole("status")).toContainText("#1 confirmed");
  await press(page, "k");
  await expect(page.locator(".history strong")).toHaveText("docs");
  await expect(page.getByLabel("Note")).toHaveValue("");
});

test("undo after a failed save does not undo the verdict before it", async ({ casebook, page }) => {
  casebook.importBugs(3);
  await casebook.setUp(page);
  await casebook.desk(page);
  await page.route("**/desk/act", (route) =>
    route.request().postDataJSON().request.command.findings[0] === 2 ? route.abort() : route.continue(),
  );
  for (const id of [1, 2]) {
    await expectShown(page, id);
    await press(page, "c");
  }
  await press(page, "u");
  await expect(page.getByRole("status")).toContainText("Dropped what was not saved on #2");
  expect(stages(casebook)).toEqual(["confirmed", "unreviewed", "unreviewed"]);
});

test("the second of two people is told of the first verdict", async ({ casebook, page }) => {
  casebook.importBugs(2);
  await casebook.setUp(page);
  const second = await casebook.invite(page, "second", "reviewer");
  await casebook.desk(second);
  await casebook.desk(page);
  await press(page, "c");
  await expect(page.getByRole("status")).toContainText("#1 confirmed");

  await press(second, "r1");
  await expect(second.getByRole("alert")).toContainText("#1 was already confirmed by admin");
  expect(stages(casebook)[0]).toBe("confirmed");
  await second.getByRole("button", { name: "Replace theirs" }).click();
  await expect.poll(() => stages(casebook)[0]).toBe("intended_behaviour");
});

test("one verdict on many, undone as one", async ({ casebook, page }) => {
  casebook.importBugs(4);
  await casebook.setUp(page);
  await casebook.desk(page);
  await press(page, "xjj");
  await expectShown(page, 3);
  await press(page, "xr4");
  await expect(page.getByRole("status")).toContainText("2 findings rejected");
  expect(stages(casebook)).toEqual(["does_not_reproduce", "unreviewed", "does_not_reproduce", "unreviewed"]);
  await press(page, "u");
  await expect.poll(() => stages(casebook)).toEqual(Array(4).fill("unreviewed"));
});

test("override, assign, merge, split, move and save a view", async ({ casebook, page }) => {
  casebook.importBugs(2);
  casebook.importRun({ repo: "gadgets", findings: [{ title: "Filed in the wrong place", target: "widgets.spin" }] });
  await casebook.setUp(page);
  await casebook.desk(page);

  await page.getByText("Why this score").click();
  await page.getByLabel("Override impact").click();
  await page.locator(".score .menu[open]").getByLabel("Value").selectOption("5");
  await page.locator(".score .menu[open]").getByLabel("Reason").fill("It loses data");
  await page.keyboard.press("Enter");
  await expect(page.locator(".score")).toContainText("It loses data Raised from 2 by admin");
  await press(page, "i");
  await expect(page.locator("#answer")).toContainText("@admin");

  await page.getByText("Merge with another finding").click();
  await page.getByLabel("Same bug as finding").fill("#2");
  await page.keyboard.press("Enter");
  await expect(page.locator(".group")).toContainText("merged by admin");
  await page.getByRole("button", { name: "Split off" }).last().click();
  await expect(page.locator(".group")).toContainText("only this report");

  await casebook.desk(page, "/queue?q=is:misplaced");
  await page.getByRole("button", { name: "Move to widgets" }).click();
  await expect.poll(() => casebook.findings("repo:widgets").length).toBe(3);

  await casebook.desk(page, "/queue?q=assignee:me");
  await page.getByText("Views", { exact: true }).click();
  await page.getByLabel("Save this view as").fill("Mine");
  await page.keyboard.press("Enter");
  await page.waitForURL(/stage=any/);
  await casebook.desk(page);
  await page.getByText("Views", { exact: true }).click();
  await page.getByRole("link", { name: "Mine" }).click();
  await expect(page.locator("#rows > li")).toHaveCount(1);
});

test("a viewer of one repo sees nothing of another, and cannot answer", async ({ casebook, page }) => {
  casebook.importBugs(1, "open");
  casebook.importBugs(1, "secret");
  await casebook.setUp(page);
  const viewer = await casebook.invite(page, "viewer", "viewer", "open");
  for (const path of ["/", "/queue", "/runs", "/activity", "/findings/2", "/runs/2"]) {
    await viewer.goto(casebook.url + path);
    expect(await viewer.content(), path).not.toContain("secret");
  }
  await viewer.goto(`${casebook.url}/queue`);
  await expectShown(viewer, 1);
  await expect(viewer.getByRole("button", { name: "Confirm" })).toHaveCount(0);
});
