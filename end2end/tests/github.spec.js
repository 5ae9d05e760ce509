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
  await patiently.poll(() => github.asked("issues/get").at(-1)?.status).toBe(304);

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
