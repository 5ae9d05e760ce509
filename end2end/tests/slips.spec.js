// Two people at once, a reload, Back, a double click: no answer is lost, or lands where it was not meant.
import { deskReady, expect, expectShown, PASSWORD, press, stages, test } from "../support/casebook.js";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const tick = (page, id) => page.getByLabel(`Select #${id}`);
const told = (page, text) => expect(page.locator(".toasts")).toContainText(text);
const verdict = (casebook, id) => casebook.api("POST", `findings/${id}/verdict`, { verdict: "confirmed" });
const PITCH = { summary: "It breaks.", reproduction: "f()", expected: "1", actual: "2" };

async function begin(casebook, page, count) {
  casebook.importBugs(count);
  await casebook.setUp(page);
  await casebook.desk(page);
}

async function offer(casebook) {
  await verdict(casebook, 1);
  await casebook.api("PUT", "findings/1/pitch", PITCH);
  return casebook.url + (await casebook.api("POST", "offers", { findings: [1], recipient: "Kim" })).path;
}

test("another's verdict is told after a comment, and on a row that was loaded ahead", async ({ casebook, page }) => {
  await begin(casebook, page, 3);
  await verdict(casebook, 1);
  await verdict(casebook, 2);
  await page.getByLabel("Note").fill("Hm");
  await button(page, "Comment").click();
  await expect(page.locator(".news")).toContainText("confirmed by tests");
  await press(page, "ir1");
  await told(page, "#1 was already confirmed by tests");
  await expectShown(page, 2);
  await press(page, "r1");
  await told(page, "#2 was already confirmed by tests");
  await expect(page.locator(".sides").first()).toContainText("Saved nowconfirmedYoursrejected");
  expect(stages(casebook)).toEqual(["confirmed", "confirmed", "unreviewed"]);
});

test("another's override, assignment and acceptance are told first", async ({ casebook, page }) => {
  await begin(casebook, page, 1);
  await casebook.invite(page, "bo", "reviewer");
  await casebook.desk(page);
  await page.getByText("Why this score").click();
  await page.getByLabel("Override impact").click();
  await page.locator(".score .menu[open]").getByLabel("Reason").fill("Mine");
  await casebook.api("POST", "findings/1/rating", { dimension: "impact", value: 5, reason: "Theirs" });
  await casebook.api("POST", "findings/1/assignee", { member: "bo" });
  await page.keyboard.press("Enter");
  await told(page, "The impact of #1 changed");
  await button(page, "Keep theirs").click();
  await press(page, "i");
  await told(page, "Saved nowboYoursadmin");
  expect(casebook.findings()[0]).toMatchObject({ assignee: "bo", score: { impact: 5 } });

  await casebook.api("POST", "findings/1/decision", { decision: "accepted" });
  await casebook.desk(page, "/findings/1");
  await press(page, "r1");
  await told(page, "nothing is sent for a finding that the team rejects");
  await button(page, "Go ahead").click();
  await told(page, "#1 rejected");
});

test("undo takes back what its toast names, also after a reload", async ({ casebook, page }) => {
  await begin(casebook, page, 3);
  await press(page, "c");
  await told(page, "#1 confirmed");
  await page.getByLabel("Note").fill("A remark");
  await button(page, "Comment").click();
  await told(page, "#2");
  await expect(button(page, "Undo")).toHaveCount(0);
  await press(page, "u");
  await told(page, "That cannot be undone: Commented on #2");
  expect(stages(casebook)[0]).toBe("confirmed");
  await page.reload();
  await deskReady(page);
  await press(page, "u");
  await told(page, "Undone: #1 confirmed");
  await expect(page.locator("#rows > li")).toHaveCount(3);

  await verdict(casebook, 3);
  await casebook.desk(page, "/findings/3");
  await button(page, "Back to unreviewed").click();
  await expect.poll(() => stages(casebook)).toEqual(Array(3).fill("unreviewed"));
});

test("ticks stay on their rows, are counted, and take a note", async ({ casebook, page }) => {
  await begin(casebook, page, 5);
  await tick(page, 3).check();
  await tick(page, 4).check();
  await page.getByRole("link", { name: "Report", exact: true }).click();
  await verdict(casebook, 1);
  await page.goBack();
  await expect(page.locator("#rows > li")).toHaveCount(4);
  await deskReady(page);
  expect(await page.locator("#rows input:checked").evaluateAll((all) => all.map((it) => it.value))).toEqual(["3", "4"]);
  await expect(page.locator("#bulk")).toContainText("2 selected");

  await press(page, "c");
  await expect(page.getByRole("dialog")).toContainText("You are reading #2, but have selected #3, #4.");
  await button(page, "Only #2").click();
  await told(page, "#2 confirmed");
  const [bar, toast] = [await page.locator("#bulk").boundingBox(), await page.locator(".toast").boundingBox()];
  expect(toast.y).toBeGreaterThanOrEqual(bar.y + bar.height);

  await page.getByLabel("Remark on all").fill("One cause");
  await button(page.locator("#bulk"), "Discuss").click();
  await expect.poll(() => stages(casebook)).toEqual(["confirmed", "confirmed", "discuss", "discuss", "unreviewed"]);
  expect((await casebook.api("GET", "findings/4")).history.at(-1).note).toBe("One cause");
});

test("a double click, Enter on a tick, keys behind Help and stray text answer nothing more", async ({
  casebook,
  page,
}) => {
  await begin(casebook, page, 12);
  await button(page, "Confirm").dblclick({ delay: 60 });
  await expectShown(page, 2);
  await tick(page, 2).focus();
  await press(page, [" ", "Enter", " ", "?", "c", "d", "j", "Escape"]);
  await expectShown(page, 2);

  let resolve;
  const promise = new Promise((done) => {
    resolve = done;
  });
  await page.route("**/desk/pane", (route) => promise.then(() => route.continue()));
  await page.getByRole("link", { name: "Bug 12" }).click();
  await page.keyboard.type("docs ");
  resolve();
  await page.keyboard.type("could describe it", { delay: 40 });
  await expectShown(page, 12);
  await told(page, "the keys did nothing");
  expect(stages(casebook)).toEqual(["confirmed", ...Array(11).fill("unreviewed")]);
});

test("a sentence that starts with a shortcut, and a key that bounces, answer nothing unread", async ({
  casebook,
  page,
}) => {
  await begin(casebook, page, 4);
  // The events are made together, so that a busy machine puts no pause between them.
  const burst = (text) =>
    page.evaluate((keys) => {
      const events = [...keys].map((key) => new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
      for (const event of events) document.body.dispatchEvent(event);
    }, text);
  await burst("crash is intended");
  await told(page, "Undone: #1 confirmed");
  await expectShown(page, 1);
  expect(stages(casebook)).toEqual(Array(4).fill("unreviewed"));

  await page.waitForTimeout(500);
  await burst("cc");
  await told(page, "#1 confirmed");
  await expectShown(page, 2);
  expect(stages(casebook)).toEqual(["confirmed", ...Array(3).fill("unreviewed")]);
});

test("a draft does not pass to the next person who signs in", async ({ casebook, page }) => {
  await begin(casebook, page, 1);
  await casebook.invite(page, "bo", "reviewer");
  await casebook.desk(page);
  await page.getByLabel("Note").fill("For my eyes");
  await button(page, "Sign out").click();
  await page.getByLabel("Name").fill("bo");
  await page.getByLabel("Password").fill(PASSWORD);
  await button(page, "Sign in").click();
  await expect(page.locator(".who")).toContainText("bo");
  await casebook.desk(page);
  await expect(page.getByLabel("Note")).toHaveValue("");
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("For my eyes");
});

test("the list follows a merge and a move, and history says what happened", async ({ casebook, page }) => {
  await begin(casebook, page, 3);
  await page.getByText("Merge with another finding").click();
  await page.getByLabel("Same bug as finding").fill("the second");
  await page.keyboard.press("Enter");
  await expect(page.locator(".mistake")).toContainText("Give a finding's number");
  await page.getByLabel("Same bug as finding").fill("#2");
  await page.keyboard.press("Enter");
  await expect(page.locator(".count")).toHaveText("2 findings");
  await expect(page.locator("#rows > li")).toHaveCount(2);
  await expect(page.locator(".history")).toContainText("merged 1 report into finding #1");

  const twin = { title: "parse drops the last item", target: "widgets.parse", summary: "The final one is missing." };
  for (const repo of ["widgets", "gadgets"]) casebook.importRun({ repo, findings: [twin] });
  await verdict(casebook, 4);
  await casebook.desk(page, "/queue?repo=gadgets");
  await button(page, "Move to widgets").click();
  await told(page, "The answer on #4 covers #5 too");
  expect(casebook.findings("repo:gadgets")).toHaveLength(1);
  await button(page, "Go ahead").click();
  await expect(page.locator(".count")).toHaveText("0 findings");
  await expect(page.locator(".history")).toContainText("moved 1 report from gadgets to widgets, into finding #4");
});

test("search takes a number and a negated stage, and a view keeps every report", async ({ casebook, page }) => {
  await begin(casebook, page, 3);
  await verdict(casebook, 2);
  for (const query of ["-is:unreviewed", "#2"]) {
    await casebook.desk(page);
    await page.getByRole("searchbox").fill(query);
    await page.keyboard.press("Enter");
    await expectShown(page, 2);
    await expect(page.locator("#rows > li")).toHaveCount(1);
  }
  await casebook.desk(page, "/queue?each=true");
  await page.getByText("Views", { exact: true }).click();
  await page.getByLabel("Save this view as").fill("All");
  await page.keyboard.press("Enter");
  await page.waitForURL(/stage=any.*each=true/);
  await expect(page.locator(".count")).toHaveText("2 reports");
});

test("a view is not lost to another of the same name", async ({ casebook, page }) => {
  await begin(casebook, page, 2);
  for (const search of ["sort:newest", "sort:oldest"]) {
    await casebook.desk(page, `/queue?q=${search}`);
    await page.getByText("Views", { exact: true }).click();
    await page.getByLabel("Save this view as").fill("Mine");
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  }
  await expect(page.getByText("choose another name, or remove it first").first()).toBeVisible();
  await expect(page.getByRole("link", { name: "Mine" })).toHaveAttribute("href", /newest/);
});

test("a policy form that was open does not cancel a maintainer's stop", async ({ casebook, page }) => {
  await begin(casebook, page, 1);
  const maintainer = await (await page.context().browser().newContext()).newPage();
  await maintainer.goto(await offer(casebook));
  await page.goto(`${casebook.url}/settings/widgets?section=policy`);
  await page.getByLabel("Most pull requests and issues open at once").fill("9");
  await maintainer.getByText("Send this project nothing more").click();
  await button(maintainer, "Stop sending").click();
  await expect(maintainer.getByText("Nothing more will be sent")).toBeVisible();

  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("changed after you loaded the page");
  await expect(page.locator(".sides")).toHaveCount(1);
  await button(page, "Save anyway").click();
  await expect(page.getByRole("status")).toHaveText("Saved.");
  expect((await casebook.api("GET", "repos/widgets/settings")).policy).toMatchObject({
    channel: "nothing",
    max_open: 9,
  });
});

test("saving the summary keeps the description, and another's security tick", async ({ casebook, page }) => {
  await begin(casebook, page, 1);
  await offer(casebook);
  await page.goto(`${casebook.url}/findings/1/upstream`);
  await page.getByLabel("Summary", { exact: true }).fill("It breaks badly.");
  await page.getByRole("heading", { name: "Description of the pull request" }).click();
  await page.getByLabel("Description", { exact: true }).fill("Half a thought");
  await casebook.api("PUT", "findings/1/pitch", { ...PITCH, security: true });
  await button(page, "Save the summary").click();
  await expect(page.locator(".sides")).toContainText("Saved nowTickedYoursNot ticked");
  await button(page, "Save anyway").click();
  await expect(page.getByRole("status")).toContainText("are not saved yet");
  await expect(page.getByLabel("Description", { exact: true })).toHaveValue("Half a thought");
  const { pitch, description } = await casebook.api("GET", "findings/1");
  expect([pitch.value.summary, pitch.value.security, description]).toEqual(["It breaks badly.", true, null]);
});

test("a double click and a reload make one token, and show it each time", async ({ casebook, page }) => {
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/tokens`);
  await page.getByLabel("Name").fill("ci");
  await button(page, "Create token").dblclick();
  const token = await page.locator("figure code").innerText();
  await page.reload();
  await expect(page.locator("figure code")).toHaveText(token);
  await expect(page.getByRole("cell", { name: "ci", exact: true })).toHaveCount(1);
});

test("removing the sample first lists the verdicts that would go", async ({ casebook, page }) => {
  await casebook.setUp(page);
  await page.getByRole("button", { name: "Load the sample" }).click();
  await expect(page.getByRole("link", { name: "Remove the sample" })).toBeVisible();
  const [{ id }] = casebook.findings("");
  await casebook.api("POST", `findings/${id}/verdict`, { verdict: "confirmed" });
  await page.getByRole("link", { name: "Remove the sample" }).click();
  await expect(page.getByRole("heading", { name: "People's work that is lost: 1 item." })).toBeVisible();
  await page.getByRole("button", { name: "Remove the sample" }).click();
  await expect(page.getByText("The sample is removed.")).toBeVisible();
  expect(casebook.findings("")).toEqual([]);
});

test("a verdict from before a colleague's merge is asked about first", async ({ casebook, page }) => {
  await begin(casebook, page, 3);
  await casebook.api("POST", "findings/1/merge", { finding: 3 });
  await press(page, "c");
  await told(page, "after a merge by tests (token), your verdict would cover 2 reports");
  expect(stages(casebook)).toEqual(["unreviewed", "unreviewed", "unreviewed"]);
  await button(page, "Go ahead").click();
  await expect.poll(() => stages(casebook)).toEqual(["confirmed", "unreviewed", "confirmed"]);
});

test("a verdict on a selection names the colleague's that it replaces", async ({ casebook, page }) => {
  await begin(casebook, page, 2);
  await verdict(casebook, 2);
  await casebook.desk(page, "/queue?stage=any");
  await page.getByLabel("Select all that are listed").check();
  await press(page, "r1");
  await told(page, "This replaced 1 verdict of your colleagues: #2 was confirmed by tests");
});

test("a selection of more than one page outlasts a reload", async ({ casebook, page }) => {
  await begin(casebook, page, 120);
  await page.getByRole("link", { name: "More", exact: true }).click();
  await expect(page.locator("#rows > li")).toHaveCount(100);
  await page.getByLabel("Select all that are listed").check();
  await page.reload();
  await expect(page.locator("#rows input:checked")).toHaveCount(100);
  await expect(page.locator("#bulk")).toContainText("100 selected");
});
