import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "../support/casebook.js";
import { GitHub, TOKEN } from "../support/github.js";
import { accept, checkout, FINDING, git, outbox, provenFindings, states } from "../support/project.js";

const test = base.extend({
  flags: [["--poll-seconds", "1"], { option: true }],
  github: async ({ casebook }, use) => {
    const github = new GitHub();
    await github.start(casebook.folder, checkout(casebook));
    await provenFindings(casebook, 1);
    const forge = { kind: "github", url: github.url, repo: "owner/numeral", token: TOKEN };
    await casebook.api("PUT", "repos/numeral/settings/forge", forge);
    await patiently.poll(() => casebook.api("GET", "jobs")).toEqual([]);
    await use(github);
    github.stop();
    expect(github.faults, "departures from GitHub's OpenAPI description").toEqual([]);
    expect(casebook.log).not.toContain(TOKEN);
  },
});
test.describe.configure({ timeout: 300_000 });
const patiently = expect.configure({ timeout: 100_000 });

test("waits for the fork, obeys Retry-After, pages through comments, and polls conditionally", async ({
  casebook,
  github,
}) => {
  github.once("pulls/create", () => [
    403,
    { message: "You have exceeded a secondary rate limit" },
    { "retry-after": 4 },
  ]);
  github.once("pulls/create", () => [
    422,
    { message: "Validation Failed", errors: [{ code: "custom", field: "fork_collab" }] },
  ]);
  await accept(casebook, 1);
  await patiently.poll(() => states(casebook)).toEqual(["open"]);

  const [limited, refused, opened] = github.asked("pulls/create");
  await patiently
    .poll(async () => (await outbox(casebook))[0].review.readiness)
    .toMatchObject({ mergeable: true, checks: [{ name: "tests", state: "failed" }, { state: "passed" }] });
  expect(
    github
      .asked("repos/get-branch")
      .slice(0, 3)
      .map((it) => it.status),
  ).toEqual([404, 404, 200]);
  expect(github.heard[github.heard.indexOf(limited) + 1].at - limited.at).toBeGreaterThanOrEqual(4000);
  expect(opened.at - refused.at).toBeGreaterThanOrEqual(1000);
  expect(opened.body).toMatchObject({ base: "main", maintainer_can_modify: false });
  const changed = git(github.path("bot"), "diff", "--name-only", "main", opened.body.head.replace("bot:", ""));
  expect(changed.trim().split("\n")).toEqual(["numeral.js", FINDING.regression_test.path]);
  const polls = [
    "issues/get",
    "pulls/get",
    "repos/list-commit-statuses-for-ref",
    "checks/list-for-ref",
    "actions/list-workflow-runs-for-repo",
  ];
  await patiently.poll(() => polls.map((name) => github.asked(name).at(-1)?.status)).toEqual(polls.map(() => 304));

  const said = (id, author_association, body) => ({ id, author_association, body, user: { login: `user${id}` } });
  const comments = [said(1, "NONE", "+1"), { ...said(2, "NONE", "gone"), user: null }, said(3, "MEMBER", "Good catch")];
  github.comments = comments.map((it) => ({ ...it, created_at: "2030-01-01T00:00:00Z" }));
  github.reviews = [{ ...said(3, "OWNER", ""), state: "APPROVED", submitted_at: "2030-01-02T00:00:00Z" }];
  Object.assign(github.items[0], { state: "closed", merged_at: "2030-01-03T00:00:00Z" });
  await patiently.poll(() => states(casebook)).toEqual(["merged"]);
  const { history } = await casebook.api("GET", "findings/1");
  expect(history.filter((it) => it.change.kind === "remarked").map((it) => it.note)).toEqual([
    "Good catch",
    "Approved.",
  ]);
});

test("takes a 422 for a duplicate as the pull request that it is", async ({ casebook, github }) => {
  github.once("pulls/create", (usual) => usual() && usual());
  await accept(casebook, 1);
  await patiently.poll(() => states(casebook)).toEqual(["open"]);
  expect(github.asked("pulls/create").map((it) => it.status)).toEqual([422]);
  expect((await outbox(casebook))[0].url).toBe(github.items[0].html_url);
});

test("finds an issue whose reply was lost, on a later page, and opens no second one", async ({ casebook, github }) => {
  for (const title of ["function1 is slow", "Other", "Another"]) github.add({ title });
  casebook.run("settings", "numeral", "policy.channel=issues");
  github.once("issues/create", (usual) => void usual());
  await casebook.api("POST", "findings/1/verdict", { verdict: "confirmed" });
  await accept(casebook, 1);
  await patiently.poll(async () => (await outbox(casebook))[0].trouble).toContain("cannot reach the forge");
  await casebook.api("POST", "findings/1/jobs", { kind: "send" });
  await patiently.poll(() => states(casebook)).toEqual(["open"]);
  expect(github.asked("issues/create")).toHaveLength(1);

  Object.assign(github.items[3], { state: "closed", state_reason: "duplicate" });
  await patiently.poll(async () => (await outbox(casebook))[0].reason).toBe("known_upstream");
  const { earlier_threads } = await casebook.api("GET", "findings/1");
  expect(earlier_threads.threads.map((it) => it.title)).toEqual(["function1 is slow"]);
});

test("names a refusal, without the token that the forge echoed", async ({ casebook, github }) => {
  github.once("users/get-authenticated", () => [401, { message: `Bad credentials: ${TOKEN}` }]);
  await accept(casebook, 1);
  await patiently
    .poll(async () => (await outbox(casebook))[0].trouble)
    .toContain("401 Unauthorized Bad credentials: (token)");
});

test("builds on a stale fork where the token may not bring in the repo's new workflows", async ({
  casebook,
  github,
}) => {
  const folder = join(casebook.folder, "numeral");
  git(github.folder, "clone", "--bare", github.path("owner"), github.path("bot"));
  mkdirSync(join(folder, ".github/workflows"), { recursive: true });
  writeFileSync(join(folder, ".github/workflows/ci.yml"), "on: push\n");
  git(folder, "add", ".");
  git(folder, "commit", "--message=Add CI");
  git(folder, "push", github.path("owner"), "main");
  const hook = join(github.path("bot"), "hooks/update");
  const refusal = "refusing to allow a Personal Access Token to create or update workflow without \\`workflow\\` scope";
  writeFileSync(hook, `#!/bin/sh\n! git cat-file -e "$3:.github" || { echo "${refusal}"; exit 1; }\n`);
  chmodSync(hook, 0o755);
  await accept(casebook, 1);
  await patiently.poll(() => states(casebook)).toEqual(["open"]);
  const branch = github.asked("pulls/create")[0].body.head.replace("bot:", "");
  expect(git(github.path("bot"), "rev-parse", `${branch}^`)).toBe(git(folder, "rev-parse", "main^"));
});

test("waits when it was submitted too quickly", async ({ casebook, github }) => {
  const errors = [{ code: "custom", message: "was submitted too quickly" }];
  github.once("pulls/create", () => [422, { message: "Validation Failed", errors }]);
  await accept(casebook, 1);
  await patiently
    .poll(() => outbox(casebook))
    .toMatchObject([{ state: "sending", trouble: expect.stringContaining("rate limit") }]);
});

test("follows a question that was transferred, and takes a private member's answer", async ({ casebook, github }) => {
  await askOnForge(casebook);
  await patiently.poll(() => states(casebook)).toEqual(["open"]);

  github.staff = ["quiet"];
  const said = (id, login, body, place) => ({
    id,
    body,
    user: { login },
    author_association: "NONE",
    created_at: "2030-01-01T00:00:00Z",
    issue_url: `${github.url}/${place}`,
  });
  github.comments = [
    said(1, "quiet", "Not a bug", "numeral/issues/7"),
    said(2, "stranger", "Will not fix", "core/issues/7"),
  ];
  Object.assign(github.items[0], { number: 7, html_url: `${github.url}/owner/core/issues/7` });
  await patiently.poll(async () => (await outbox(casebook))[0].url).toContain("core/issues/7");
  github.comments.push(said(3, "quiet", "I will fix it", "core/issues/7"));
  github.items[0].comments = 2;
  await patiently
    .poll(async () => (await casebook.api("GET", "findings/1")).facts.decision)
    .toMatchObject({ identity: "forge", value: { plan: "will_fix" } });
  expect((await outbox(casebook))[0].review.remarks.map((it) => it.text)).toEqual(["I will fix it"]);
});

async function askOnForge(casebook) {
  casebook.run("settings", "numeral", "policy.ask_on_forge=true");
  await casebook.api("POST", "findings/1/verdict", { verdict: "confirmed" });
  await casebook.api("PUT", "findings/1/pitch", {
    summary: "Z is lost.",
    reproduction: "f(26)",
    expected: "Z",
    actual: "AZ",
  });
  await casebook.api("POST", "findings/1/question");
}

const saveForge = (casebook, github, changes) =>
  casebook.api("PUT", "repos/numeral/settings/forge", {
    kind: "github",
    url: github.url,
    repo: "owner/numeral",
    ...changes,
  });

test("never says that checks pass while one has failed, needs action or waits for approval", async ({
  casebook,
  github,
  page,
}) => {
  github.checkRuns = [];
  github.workflowRuns = [{ name: "CI", status: "completed", conclusion: "action_required" }];
  await accept(casebook, 1);
  const checks = async () => (await outbox(casebook))[0].review.readiness?.checks.map((it) => `${it.name} ${it.state}`);
  await patiently.poll(checks).toEqual(["CI awaits_approval", "docs passed"]);
  await casebook.setUp(page);
  await page.goto(`${casebook.url}/outbox`);
  await expect(page.locator("tbody")).toContainText("Checks wait for a maintainer's approval");

  const ended = (id, name, conclusion) => ({ id, name, status: "completed", conclusion });
  github.workflowRuns = [{ name: "CI", status: "completed", conclusion: "failure" }];
  github.checkRuns = [ended(1, "test", "failure"), ended(2, "test", "success"), ended(3, "DCO", "action_required")];
  await patiently.poll(checks).toEqual(["test failed", "DCO needs_action", "docs passed", "test passed"]);
});

test("tries the settings on saving, and sends nothing to a repo that takes nothing", async ({ casebook, github }) => {
  await expect(saveForge(casebook, github, { token: "mistyped-token" })).rejects.toThrow(/401.*Check the token/);
  await expect(saveForge(casebook, github, { repo: "owner/mistyped" })).rejects.toThrow(/404.*Check its name/);
  await expect(saveForge(casebook, github, { token: "github_pat_fakeTokenForTests" })).rejects.toThrow(/fine-grained/);
  await expect(saveForge(casebook, github, { fork: false })).rejects.toThrow(/may not push/);
  const cases = [
    [{ has_issues: false }, "turned issues off"],
    [{ has_pull_requests: false }, "turned pull requests off"],
    [{ pull_request_creation_policy: "collaborators_only" }, "collaborators only"],
    [{ archived: true }, "archived"],
  ];
  for (const [settings, words] of cases) {
    github.settings = settings;
    expect((await saveForge(casebook, github)).warnings).toEqual([expect.stringContaining(words)]);
  }
  await accept(casebook, 1);
  await patiently.poll(async () => (await outbox(casebook))[0].holds[0]?.why).toContain("archived");
  expect(github.asked("repos/create-fork")).toEqual([]);
});

test("does not ask on an organisation's repo, and takes the template of its .github", async ({ casebook, github }) => {
  const folder = join(casebook.folder, "defaults");
  mkdirSync(folder);
  writeFileSync(join(folder, "PULL_REQUEST_TEMPLATE.md"), "## Summary\n\n- [ ] I read the guide\n");
  git(folder, "init", "--initial-branch=main");
  git(folder, "add", ".");
  git(folder, "commit", "--message=Start");
  git(folder, "clone", "--bare", ".", github.path("owner", ".github"));
  github.ownerType = "Organization";
  await saveForge(casebook, github);
  await patiently
    .poll(async () => (await casebook.api("GET", "findings/1/preview")).boxes)
    .toEqual(["I read the guide"]);
  await expect(askOnForge(casebook)).rejects.toThrow(/could not be verified/);
});

test("a deleted question gives up its place", async ({ casebook, github }) => {
  await askOnForge(casebook);
  await patiently.poll(() => states(casebook)).toEqual(["open"]);
  github.items[0].isDeleted = true;
  await patiently.poll(() => states(casebook)).toEqual(["closed"]);
});
