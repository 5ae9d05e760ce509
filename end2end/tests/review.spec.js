// A Python project on a real Gitea, with its own tests, formatter, template and changelog.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { expect } from "../support/casebook.js";
import { test } from "../support/gitea.js";
import { accept, git, outbox } from "../support/project.js";

test.use({ flags: ["--poll-seconds", "1"] });
test.describe.configure({ timeout: 400_000 });
const patiently = expect.configure({ timeout: 100_000 });
const REPO = "repos/owner/shares";

const FILES = {
  "pyproject.toml": '[project]\nname = "shares"\nversion = "1.0"\n\n[tool.ruff.format]\nquote-style = "double"\n',
  "src/shares/__init__.py": "",
  "src/shares/money.py":
    'def split(cents, people):\n    """The parts add up to the whole."""\n    return [cents // people] * people\n\n\ndef half(cents):\n    return cents // 2\n',
  "tests/test_money.py": "from shares.money import half\n\n\ndef test_half():\n    assert half(4) == 2\n",
  "CHANGELOG.md": "# Changes\n\n## 1.0\n\n- First release.\n",
  "CONTRIBUTING.md": "One fix, one test.\n",
  ".gitea/pull_request_template.md": "## Summary\n\n## Checklist\n\n- [ ] I added a test\n- [x] I signed the CLA\n",
};
const patch = (line) => `-    return [cents // people] * people\n+    ${line}\n`;
const FINDING = {
  title: "split loses the remainder",
  target: "shares.money.split",
  property_test:
    "from shares.money import split\n@given(st.integers(0, 99), st.integers(1, 9))\ndef test_split_adds_up(cents, people):\n    assert sum(split(cents, people)) == cents\n",
  patch: patch("return [cents//people+(i<cents%people) for i in range(people)]"),
};

/** Puts the project on Gitea, and proves its finding. */
async function begin(casebook, gitea) {
  const folder = join(casebook.folder, "shares");
  for (const [path, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  git(folder, "init", "--quiet", "--initial-branch=trunk");
  git(folder, "add", ".");
  git(folder, "commit", "--quiet", "--message=Start");
  await gitea.api("POST", "user/repos", { name: "shares", default_branch: "trunk" });
  git(folder, "push", gitea.remote("shares"), "trunk");
  await patiently.poll(async () => (await gitea.api("GET", REPO)).empty).toBe(false);
  casebook.importRun({ repo: "shares", findings: [FINDING] });
  casebook.run("settings", "shares", `replay.git=${gitea.url}/owner/shares.git`, "policy.min_score=0");
  casebook.run("replay", "1");
  return folder;
}

const pullLine = async (casebook) => (await outbox(casebook)).find((it) => it.kind === "pull_request");
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

async function look(page, info, name) {
  await page.screenshot({ path: info.outputPath(`${name}.png`), fullPage: true });
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
}

test("asking, acceptance, a requested change, an update and the merge", async ({ casebook, gitea, page }, info) => {
  const folder = await begin(casebook, gitea);
  casebook.run("settings", "shares", "policy.ask_on_forge=true");
  await casebook.api("POST", "findings/1/verdict", { verdict: "confirmed" });
  await casebook.setUp(page);
  const screen = `${casebook.url}/findings/1/upstream`;
  await page.goto(screen);
  await page.getByText("No forge is set up").click();
  await page.getByLabel("Token").fill(gitea.tokens.bot);
  await press(page, "Use this forge");
  expect((await casebook.api("GET", "repos/shares/settings")).forge).toMatchObject({ kind: "gitea", branch: "trunk" });
  await page.getByLabel("Summary", { exact: true }).fill("Splitting a sum unevenly makes cents vanish.");
  await page.getByLabel("These are my own words").check();
  await page.getByLabel("Changelog entry").fill("`split` keeps every cent.");
  await page.getByLabel("I added a test").check();
  await look(page, info, "one-screen");
  await page.getByRole("button", { name: "Ask on the forge" }).dblclick();
  await patiently.poll(() => outbox(casebook)).toMatchObject([{ state: "open", is_question: true }]);

  const comment = (number, body, as) => gitea.api("POST", `${REPO}/issues/${number}/comments`, { body }, as);
  await gitea.api("PUT", `${REPO}/collaborators/passerby`, { permission: "read" });
  await gitea.api("PUT", `${REPO}/collaborators/helper`, { permission: "write" });
  await comment(1, "Send the PR", "passerby");
  await comment(1, "Looking.");
  await patiently.poll(async () => (await outbox(casebook))[0].answer).toBe("Looking.");
  expect((await casebook.api("GET", "findings/1")).facts.decision).toBeNull();
  await comment(1, "Send the PR\nKeep it small.", "helper");
  await patiently.poll(() => pullLine(casebook)).toMatchObject({ state: "open", acceptance: { how: "forge" } });

  const pull = await gitea.api("GET", `${REPO}/pulls/2`);
  expect(pull.allow_maintainer_edit).toBe(true);
  expect(pull.body).toMatch(/^## Summary\n\nSplitting.*\[x\] I added a test\n- \[ \] I signed the CLA\n\nFixes #1/s);
  const fetched = () => git(folder, "fetch", gitea.remote("shares").replace("/owner/", "/bot/"), pull.head.ref);
  fetched();
  const changed = git(folder, "diff", "--name-only", "trunk", "FETCH_HEAD").trim().split("\n");
  expect(changed).toEqual(["CHANGELOG.md", "src/shares/money.py", "tests/test_money.py"]);
  expect(git(folder, "show", "FETCH_HEAD")).toMatch(/bot@noreply.*\(i < cents % people\).*import half, split/s);

  // The maintainer adds a commit of their own, and asks for a change.
  git(folder, "checkout", "--quiet", "FETCH_HEAD");
  writeFileSync(join(folder, "CONTRIBUTING.md"), "The maintainer's.\n");
  git(folder, "commit", "--quiet", "--all", "--message=Mine");
  git(folder, "push", gitea.remote("shares").replace("/owner/", "/bot/"), `HEAD:${pull.head.ref}`);
  const theirs = git(folder, "rev-parse", "HEAD").trim();
  await patiently.poll(async () => (await gitea.api("GET", `${REPO}/pulls/2`)).head.sha).toBe(theirs);
  await gitea.api("POST", `${REPO}/statuses/${theirs}`, { state: "failure", context: "lint" });
  const comments = [{ path: "src/shares/money.py", new_position: 3, body: "Call it `index`." }];
  await gitea.api("POST", `${REPO}/pulls/2/reviews`, { event: "REQUEST_CHANGES", body: "One thing.", comments });
  await patiently
    .poll(async () => (await pullLine(casebook)).review)
    .toMatchObject({
      changes_requested_by: ["owner"],
      readiness: { checks: [{ name: "lint", state: "failed" }] },
    });
  await page.goto(screen);
  await expect(page.getByText("src/shares/money.py:3")).toBeVisible();
  await look(page, info, "review");
  await page.getByLabel("Comment on the forge").fill("Will do.");
  await press(page, "Post the comment");
  await page.getByRole("link", { name: "Edit the fix and its test" }).click();
  await page.getByRole("link", { name: "Edit the diff" }).click();
  await page
    .getByLabel("Patch", { exact: true })
    .fill(patch("return [(cents + index) // people for index in range(people)]"));
  await press(page, "Save and replay");
  await expect(page.getByText("Version 1 has not been pushed")).toBeVisible();
  await expect(page.getByRole("button", { name: "Push version 1" })).toBeHidden();
  casebook.run("replay", "1");
  await page.goto(screen);
  await look(page, info, "update");
  await press(page, "Push version 1");
  await patiently.poll(() => pullLine(casebook)).toMatchObject({ fix_version: 1, follow_ups: [] });
  const said = await gitea.api("GET", `${REPO}/issues/2/comments`);
  expect(said.filter((it) => it.body.startsWith("Will do."))).toHaveLength(1);

  await casebook.api("POST", "findings/1/fixes", { patch: patch("return never_pushed") });
  await patiently(() => gitea.api("POST", `${REPO}/pulls/2/merge`, { Do: "merge" })).toPass();
  await patiently.poll(async () => (await outbox(casebook)).map((it) => it.state)).toEqual(["merged", "closed"]);
  await page.goto(screen);
  await expect(page.getByText("Version 1 of the fix was merged. Version 2 was not part of that.")).toBeVisible();
  git(folder, "pull", "--quiet", gitea.remote("shares"), "trunk");
  expect(git(folder, "log", "--format=%H")).toContain(theirs);
  expect(readFileSync(join(folder, "src/shares/money.py"), "utf8")).toContain("for index in");
  const code = "import sys; sys.path += ['src', 'tests']; import test_money; test_money.test_split_adds_up()";
  execFileSync("python3", ["-c", code], { cwd: folder });
  expect(readFileSync(join(casebook.folder, "casebook.db-wal"), "latin1")).not.toContain(gitea.tokens.bot);
});

test("two fields make an offer; an edit asks again; a renamed repo; a withdrawal", async ({
  casebook,
  gitea,
  page,
  browser,
}, info) => {
  await begin(casebook, gitea);
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/findings/1`);
  await press(page, "Confirm and ask the maintainer");
  await page.getByLabel("Summary", { exact: true }).fill("Splitting a sum unevenly makes cents vanish.");
  await page.getByLabel("These are my own words").check();
  await press(page, "Make a private link");
  await expect(page.getByRole("alert")).toContainText("maintainer's name");
  await page.getByLabel("Maintainer's name").fill("owner");
  await press(page, "Make a private link");
  const maintainer = await (await browser.newContext()).newPage();
  const link = await page.locator("figure code").first().innerText();
  await maintainer.goto(link);
  await expect(maintainer.getByText("assert sum(split(1, 2)) == 1").first()).toBeVisible();
  await look(maintainer, info, "link");
  await maintainer.getByLabel("A note or a question").fill("Before Friday, please.");
  await press(maintainer, "Send the PR");

  await page.goto(`${casebook.url}/findings/1/fix`);
  await press(page, "Save and replay");
  expect(await pullLine(casebook)).toMatchObject({ holds: [{ kind: "no_forge" }], acceptance: { how: "link" } });
  await page.goto(`${casebook.url}/findings/1/fix?as=diff`);
  await page.getByLabel("Patch", { exact: true }).fill(patch("return [(cents + i) // people for i in range(people)]"));
  await press(page, "Save and replay");
  await expect(page.getByRole("alert")).toContainText("accepted version 0");
  await press(page, "Save and replay");
  casebook.run("replay", "1");
  await page.goto(`${casebook.url}/outbox`);
  await expect(page.locator("tbody")).toContainText(/edited since, to version 1.*Before Friday/s);
  await look(page, info, "outbox");
  await page.getByRole("link", { name: "Ask again" }).click();
  await expect(page.getByRole("button", { name: "Ask again, with a new link" })).toBeVisible();

  await gitea.api("PATCH", REPO, { name: "portions" });
  const forge = { kind: "gitea", url: gitea.url, repo: "owner/shares", token: gitea.tokens.bot };
  await casebook.api("PUT", "repos/shares/settings/forge", forge);
  await accept(casebook, 1);
  await patiently.poll(() => pullLine(casebook)).toMatchObject({ url: `${gitea.url}/owner/portions/pulls/1` });
  await page.reload();
  await page.getByText("Withdraw the pull request").click();
  await press(page, "Close the pull request");
  await patiently.poll(async () => (await pullLine(casebook)).state).toBe("closed");
  await maintainer.goto(`${link}?finding=1`);
  await expect(maintainer.getByText("we will not send it again")).toBeVisible();
  await expect(maintainer.getByRole("button", { name: "Send the PR" })).toBeHidden();
});

test("a question, a conflict, a rebase and the merge, with the reviewer using only the inbox", async ({
  casebook,
  gitea,
  page,
  browser,
}, info) => {
  const folder = await begin(casebook, gitea);
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/settings/shares?section=forge`);
  await page.getByLabel("Token", { exact: true }).fill("a-mistyped-token");
  await press(page, "Save");
  await expect(page.getByRole("alert")).toContainText("Check the token");
  await page.getByLabel("Token", { exact: true }).fill(gitea.tokens.bot);
  await press(page, "Save");
  await expect(page.getByText("Saved.", { exact: true })).toBeVisible();

  const inbox = async (section, text) => {
    await page.goto(casebook.url);
    const line = page.locator(".inbox section", { hasText: section }).locator("li", { hasText: text });
    await patiently(line).toBeVisible();
    await look(page, info, `inbox ${text}`);
    await line.locator("a.button").click();
  };
  const isEmpty = async () => {
    await page.goto(casebook.url);
    await patiently(page.getByText("Nothing waits for you.")).toBeVisible();
  };
  await inbox("Ready for your review", "split loses");
  await press(page, "Confirm and ask the maintainer");
  await page.getByLabel("Summary", { exact: true }).fill("Splitting a sum unevenly makes cents vanish.");
  await page.getByLabel("These are my own words").check();
  await page.getByLabel("Maintainer's name").fill("owner");
  await press(page, "Make a private link");
  const link = await page.locator("figure code").first().innerText();
  await expect(page.getByText("owner has a private link")).toBeVisible();
  await isEmpty();

  // A lead does not discard the question that was typed above it, and that question comes with the answer.
  const maintainer = await (await browser.newContext()).newPage();
  await maintainer.goto(link);
  await maintainer.getByLabel("A note or a question").fill("Does it keep the order?");
  await maintainer.getByText("Which parts of the code worry you?").click();
  await maintainer.getByLabel("Name them").fill("Rounding in half");
  await press(maintainer, "Add a lead");
  await expect(maintainer.getByLabel("A note or a question")).toHaveValue("Does it keep the order?");
  await look(maintainer, info, "lead");
  await press(maintainer, "Send the PR");
  await expect(maintainer.getByRole("status")).toContainText("Your answer to “Splitting a sum");
  await patiently.poll(async () => (await pullLine(casebook))?.state).toBe("open");

  await inbox("From maintainers", "Does it keep the order");
  await look(page, info, "question");
  await page.getByLabel("Reply", { exact: true }).fill("The first people get the spare cents.");
  await press(page, "Reply");
  await page.goto(casebook.url);
  await page.locator("li", { hasText: "Rounding in half" }).getByRole("button", { name: "Done" }).dblclick();
  await expect(page.getByText("Nothing waits for you.")).toBeVisible();

  // The project changes the line above the fix.
  const money = join(folder, "src/shares/money.py");
  writeFileSync(money, readFileSync(money, "utf8").replace("The parts add up", "The shares add up"));
  git(folder, "commit", "--quiet", "--all", "--message=Reword");
  git(folder, "push", gitea.remote("shares"), "trunk");
  await gitea.api("POST", `${REPO}/issues/1/comments`, { body: "Please rebase." });
  await inbox("Accepted fixes that need you", "needs a rebase");
  await inbox("From maintainers", "Please rebase");
  await page.getByLabel("Comment on the forge").fill("On it.");
  await press(page, "Post the comment");
  await expect(page.locator(".messages").getByText("On it.")).toBeVisible();
  await patiently.poll(async () => (await pullLine(casebook)).follow_ups).toEqual([]);
  await inbox("Accepted fixes that need you", "needs a rebase");
  await look(page, info, "conflict");
  await press(page, "Rebase");
  await expect(page.getByText("Version 1 has not been pushed")).toBeVisible();
  casebook.run("replay", "1");
  await patiently(page.getByRole("button", { name: "Push version 1" })).toBeVisible();
  await press(page, "Push version 1");
  await patiently(() => gitea.api("POST", `${REPO}/pulls/1/merge`, { Do: "merge" })).toPass();
  await patiently.poll(async () => (await pullLine(casebook)).state).toBe("merged");
  await isEmpty();
  git(folder, "pull", "--quiet", gitea.remote("shares"), "trunk");
  expect(readFileSync(money, "utf8")).toMatch(/The shares add up.*i < cents % people/s);
});

test("the first press makes a link; a stop says who asked, and is lifted only on purpose", async ({
  casebook,
  gitea,
  page,
  browser,
}, info) => {
  await begin(casebook, gitea);
  await casebook.api("POST", "findings/1/verdict", { verdict: "confirmed" });
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/offers`);
  await page.getByLabel("Summary of #1").fill("Splitting a sum unevenly makes cents vanish.");
  await page.getByLabel("Maintainer's name").fill("Kim");
  await press(page, "Make a private link");
  const maintainer = await (await browser.newContext()).newPage();
  await maintainer.goto(await page.locator("figure code").first().innerText());
  await maintainer.getByText("Send this project nothing more").click();
  await maintainer.getByLabel("Why, if you care to say").fill("release freeze until March");
  await press(maintainer, "Stop sending");
  await accept(casebook, 1);

  await page.setViewportSize({ width: 375, height: 700 });
  await page.goto(`${casebook.url}/outbox`);
  await expect(page.getByText(/Kim.*release freeze until March/)).toBeInViewport({ ratio: 1 });
  await page.goto(`${casebook.url}/settings/shares?section=policy`);
  await look(page, info, "stop");
  await page.getByLabel("What the project accepts").selectOption("pull_requests");
  await press(page, "Save");
  await expect(page.getByRole("alert")).toContainText("Lift that stop first");
  await page.getByLabel("Reason for lifting the stop").fill("Kim says that the freeze is over.");
  await press(page, "Lift the stop");
  await expect(page.getByText("The stop is lifted")).toBeVisible();
  expect((await pullLine(casebook)).holds[0].why).toContain("send nothing");
});
