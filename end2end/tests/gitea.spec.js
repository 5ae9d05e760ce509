import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { expect } from "../support/casebook.js";
import { test } from "../support/gitea.js";
import { accept, checkout, FINDING, git, outbox, provenFindings, RUN, states } from "../support/project.js";

test.describe.configure({ timeout: 240_000 });
const patiently = expect.configure({ timeout: 100_000 });
const REPO = "repos/owner/numeral";
const SECRET = "a-webhook-secret";

/** Puts the example on Gitea, with a webhook to Casebook. Polling is left too slow to matter. */
async function host(casebook, gitea, content_type = "json") {
  const folder = checkout(casebook);
  await gitea.api("POST", "user/repos", { name: "numeral" });
  git(folder, "push", gitea.remote("numeral"), "main");
  await patiently.poll(async () => (await gitea.api("GET", REPO)).empty).toBe(false);
  const config = { url: `${casebook.url}/api/v1/forge-events/numeral`, content_type, secret: SECRET };
  const events = ["pull_request", "issues", "issue_comment"];
  await gitea.api("POST", `${REPO}/hooks`, { type: "gitea", active: true, config, events });
  return folder;
}

test("from import to merge, with a maintainer who has a phone and no account", async ({
  casebook,
  gitea,
  page,
  browser,
}, info) => {
  const folder = await host(casebook, gitea);
  await gitea.api("POST", `${REPO}/issues`, { title: `An old question on ${FINDING.target.split(".").at(-1)}` });
  // A fork that has fallen behind.
  await gitea.api("POST", `${REPO}/forks`, {}, "bot");
  for (const message of ["Later", "Later still"]) git(folder, "commit", "--allow-empty", "--message", message);
  git(folder, "push", gitea.remote("numeral"), "main");
  casebook.importRun(RUN);
  // Through a repo's own commands, three challenges cannot run.
  const commands = [
    "prepare=npm install fast-check@4",
    "test_file=test/one.js",
    "test=node test/one.js",
    "suite=npm test",
  ];
  casebook.run("settings", "numeral", ...commands.map((command) => `replay.${command}`));
  casebook.run("replay", "1", "--source", folder);

  await casebook.setUp(page);
  await page.goto(`${casebook.url}/settings/numeral?section=forge`);
  await page.getByLabel("Forge", { exact: true }).selectOption("gitea");
  const forge = { Address: gitea.url, Repo: "owner/numeral", Token: gitea.tokens.bot, "Webhook secret": SECRET };
  for (const [label, value] of Object.entries(forge)) await page.getByLabel(label, { exact: true }).fill(value);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("status")).toHaveText("Saved.");
  expect(await page.content()).not.toContain(gitea.tokens.bot);

  await casebook.desk(page, "/findings/1");
  await page.keyboard.press("c");
  await patiently.poll(async () => (await casebook.api("GET", "findings/1")).earlier_threads?.threads.length).toBe(1);
  await page.reload();
  await expect(page.getByRole("link", { name: /An old question/ })).toBeVisible();
  await page.getByRole("link", { name: "Ask the maintainer" }).click();
  for (const label of ["Same elsewhere", "A real test", "The project's style"]) {
    await page.getByText("Waive a challenge").click();
    await page.getByLabel("Challenge", { exact: true }).selectOption({ label });
    await page.getByLabel("Why send it anyway?").fill("I checked it myself.");
    await page.getByRole("button", { name: "Waive this challenge" }).dblclick();
    await expect(page.getByText(`“${label}” could not run. admin waived it`)).toBeVisible();
  }
  await page.getByLabel("Summary", { exact: true }).fill(FINDING.summary);
  await page.getByLabel("Maintainer's name").fill("owner");
  await page.getByRole("button", { name: "Make a private link" }).click();
  await expect(page.getByRole("alert")).toContainText("in your own words");
  await page.getByLabel("Summary", { exact: true }).fill("The 26th column is called AZ, where a spreadsheet says Z.");
  await page.getByRole("button", { name: "Make a private link" }).click();
  const link = await page.locator("figure code").first().innerText();

  const viewport = { width: 375, height: 740 };
  const reader = await (await browser.newContext({ viewport })).newPage();
  await reader.goto(link);
  expect((await new AxeBuilder({ page: reader }).analyze()).violations).toEqual([]);
  expect(await reader.evaluate(() => document.documentElement.scrollWidth)).toBe(viewport.width);
  await reader.screenshot({ path: info.outputPath("offer.png"), fullPage: true });
  const phone = await (await browser.newContext({ viewport, javaScriptEnabled: false })).newPage();
  await phone.goto(link);
  await expect(phone.getByText(/An AI agent.* found this\. admin confirmed it/)).toBeVisible();
  await expect(phone.getByText(FINDING.title.replaceAll("`", ""))).toBeHidden();
  await expect(phone.getByText("Waived by admin: I checked it myself.")).toHaveCount(3);
  expect(await outbox(casebook)).toEqual([]);
  await phone.getByRole("button", { name: "Send the PR" }).click();
  await phone.getByLabel("Name them").fill("Reading names back");
  await phone.getByRole("button", { name: "Add a lead" }).click();
  expect(await casebook.api("GET", "leads")).toMatchObject([{ text: "Reading names back" }]);

  await page.goto(`${casebook.url}/outbox`);
  await expect(page.getByText("A person must write the description of the pull request or issue.")).toBeVisible();
  await page.locator("tbody a").first().click();
  await page.getByRole("heading", { name: "Description of the pull request" }).click();
  await expect(page.getByLabel("Description", { exact: true })).toBeEmpty();
  await page.screenshot({ path: info.outputPath("upstream.png"), fullPage: true });
  await page.getByLabel("Title", { exact: true }).fill("Call column 26 Z");
  await page.getByLabel("Description", { exact: true }).fill("The carry came one step early, so I moved it.");
  await page.getByLabel("I wrote this myself").check();
  await page.getByRole("button", { name: "Save the description" }).click();
  await patiently.poll(() => outbox(casebook)).toMatchObject([{ state: "open", trouble: null }]);

  const [pull, ...others] = await gitea.api("GET", `${REPO}/pulls?state=all`);
  expect(others).toEqual([]);
  expect(pull).toMatchObject({
    title: "Call column 26 Z",
    user: { login: "bot" },
    head: { repo: { full_name: "bot/numeral" } },
  });
  expect(pull.body).toMatch(
    /^The carry came one step early, so I moved it\..*I checked it myself\..*An AI agent found/s,
  );
  git(folder, "fetch", gitea.remote("numeral"), `refs/pull/${pull.number}/head`);
  expect(git(folder, "rev-parse", "FETCH_HEAD^")).toBe(git(folder, "rev-parse", "main"));
  expect(git(folder, "log", "-1", "--format=%(trailers)", "FETCH_HEAD")).toMatch(/^Assisted-by: /);
  const { evidence } = (await casebook.api("GET", "findings/1")).last_replay;
  writeFileSync(join(casebook.folder, "fix.patch"), evidence.patch.clean);
  git(folder, "apply", "../fix.patch");
  writeFileSync(join(folder, FINDING.regression_test.path), FINDING.regression_test.code);
  git(folder, "add", "numeral.js", FINDING.regression_test.path);
  expect(git(folder, "write-tree")).toBe(git(folder, "rev-parse", "FETCH_HEAD^{tree}"));

  await gitea.api("POST", `${REPO}/issues/${pull.number}/comments`, { body: "Thanks, merging." });
  await gitea.api("POST", `${REPO}/issues/${pull.number}/comments`, { body: "Me too" }, "passerby");
  await patiently(() => gitea.api("POST", `${REPO}/pulls/${pull.number}/merge`, { Do: "merge" })).toPass();
  await patiently.poll(() => outbox(casebook)).toMatchObject([{ state: "merged", answer: "Thanks, merging." }]);
  await page.goto(`${casebook.url}/findings/1`);
  await expect(page.locator("header .stage")).toHaveText("Merged");
  expect(casebook.log).not.toContain(gitea.tokens.bot);
});

test("of 25 accepted three are open, and the next leaves when one closes", async ({ casebook, gitea, page }, info) => {
  await host(casebook, gitea, "form");
  await provenFindings(casebook, 25);
  const forge = {
    kind: "gitea",
    url: gitea.url,
    repo: "owner/numeral",
    token: gitea.tokens.bot,
    webhook_secret: SECRET,
  };
  await casebook.api("PUT", "repos/numeral/settings/forge", forge);
  for (let id = 1; id <= 25; id++) await accept(casebook, id);
  const held = (count) => Array(count).fill("held");
  const there = async () => (await gitea.api("GET", REPO)).open_pr_counter;
  await patiently.poll(() => states(casebook)).toEqual([...held(22), "open", "open", "open"]);
  expect(await there()).toBe(3);

  await gitea.api("PATCH", `${REPO}/pulls/1`, { state: "closed" });
  await patiently.poll(() => states(casebook)).toEqual([...held(21), "open", "open", "open", "closed"]);
  expect([await there(), (await gitea.api("GET", `${REPO}/pulls/4`)).title]).toEqual([3, "Bug 4"]);
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/outbox`);
  await page.screenshot({ path: info.outputPath("outbox.png") });
});

test("with no forge, git am takes the export, whatever the description holds", async ({ casebook }) => {
  const folder = checkout(casebook);
  casebook.importRun(RUN);
  casebook.run("replay", "1", "--source", folder);
  const body = "Größer.\n\n---\ndiff --git a/x b/x\nFrom here on.";
  await casebook.api("PUT", "findings/1/description", { title: "Call column 26 Z", body, attested: true });
  expect(() => casebook.run("outbox", "--export", "1")).toThrow("No maintainer has accepted this finding");
  await accept(casebook, 1);
  writeFileSync(join(casebook.folder, "fix.patch"), casebook.run("outbox", "--export", "1"));
  git(folder, "am", "../fix.patch");
  expect(git(folder, "log", "-1", "--format=%B")).toMatch(/^Call column 26 Z\n\nGrößer.*From here on.*Assisted-by/s);
  expect(readFileSync(join(folder, "test/numeral.test.js"), "utf8")).toContain('test("column 26 is Z"');
});
