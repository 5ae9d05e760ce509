import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv-draft-04";
import { CAPTURES, expect, ROOT, test } from "../support/casebook.js";
import { checkout, FINDING } from "../support/project.js";

test("the workflow's upload fails a job for new failures, and not for known ones", async ({ casebook }) => {
  test.skip(spawnSync("jq", ["--version"]).status !== 0, "jq is not installed");
  const script = readFileSync(join(ROOT, "examples/github-actions.yml"), "utf8").split("run: |\n").at(-1);
  copyFileSync(join(CAPTURES, "hypothesis/plain/junit.xml"), join(casebook.folder, "junit.xml"));
  const token = casebook.run("token", "create", "ci", "--role", "uploader", "--repo", "lib").trim();
  const job = (BRANCH, REVISION, CASEBOOK_TOKEN = token, TESTS_STATUS = "1") => {
    const server = { CASEBOOK_URL: casebook.url, CASEBOOK_TOKEN, CASEBOOK_REPO: "lib" };
    const env = {
      PATH: process.env.PATH,
      ...server,
      BRANCH,
      REVISION,
      TESTS_STATUS,
      GITHUB_STEP_SUMMARY: "summary.md",
    };
    const { status, stdout } = spawnSync("bash", ["-e", "-c", script], { cwd: casebook.folder, env, encoding: "utf8" });
    return `${status} ${stdout}`;
  };
  expect(job("main", "a")).toMatch(/^1 ## Casebook: [1-9] new, 0 known/);
  expect(job("topic", "b")).toMatch(/^0 ## Casebook: 0 new, [1-9] known/);
  expect(job("main", "c", "wrong")).toMatch(/^1 .*the token is unknown/);
  expect(job("of-a-fork", "d", "")).toMatch(/^1 .*nothing is uploaded/);
  expect(job("of-a-fork", "e", "", "0")).toMatch(/^0 .*nothing is uploaded/);
});

test("findings export as SARIF that its schema accepts, and that imports again", async ({ casebook, page }) => {
  const schema = join(ROOT, "end2end/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  const ajv = new Ajv({ strict: false, unicodeRegExp: false, validateFormats: false });
  const isValid = ajv.compile(JSON.parse(readFileSync(schema, "utf8")));
  const exported = () => JSON.parse(casebook.run("findings", "--format", "sarif"));
  expect(isValid(exported())).toBe(true);

  casebook.run("import", `${CAPTURES}/hypothesis/plain`, "--repo", "tested");
  casebook.importRun({ repo: "odd", findings: [{ title: "{0} [x](y)", target: "src/a b.py:3:1" }, { title: "Bare" }] });
  await casebook.api("POST", "findings/1/verdict", { verdict: "rejected", reason: "unreachable" });
  const log = exported();
  expect([isValid(log), isValid.errors]).toEqual([true, null]);
  expect(isValid({ ...log, runs: [{ results: [] }] })).toBe(false);
  const results = log.runs.flatMap((run) => run.results);
  expect(results).toHaveLength(casebook.findings("-is:rejected").length);
  for (const result of results) {
    expect(result.locations[0].physicalLocation.region.startLine).toBeGreaterThan(0);
    expect(result.partialFingerprints.primaryLocationLineHash).toMatch(/^\w{16}:1$/);
  }
  const [emptied] = JSON.parse(casebook.run("findings", "repo:odd is:confirmed", "--format", "sarif")).runs;
  expect(emptied).toMatchObject({ automationDetails: { id: "casebook/odd/" }, results: [] });
  expect(results.find((it) => it.message.text === "{{0}} [x] (y)").locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: "src/a%20b.py" },
    region: { startLine: 3 },
  });

  await casebook.setUp(page);
  await casebook.desk(page, "/queue?stage=any");
  const download = page.waitForEvent("download");
  await page.getByText("Export", { exact: true }).click();
  await page.getByRole("link", { name: "SARIF" }).click();
  const file = join(casebook.folder, "findings.sarif");
  await (await download).saveAs(file);
  expect(JSON.parse(readFileSync(file, "utf8"))).toEqual(log);
  expect(casebook.run("import", file, "--repo", "copy")).toContain("0 skipped");
});

test("SARIF names the line that a replayed patch changes, and has at most 20 runs", async ({ casebook }) => {
  test.slow();
  casebook.importRun({ repo: "numeral", findings: [FINDING] });
  casebook.run("replay", "1", "--source", checkout(casebook));
  const exported = (query) => JSON.parse(casebook.run("findings", query, "--format", "sarif"));
  const { artifactLocation, region } = exported("").runs[0].results[0].locations[0].physicalLocation;
  const lines = readFileSync(join(casebook.folder, "numeral", artifactLocation.uri), "utf8").split("\n");
  expect(FINDING.patch).toContain(`-${lines[region.startLine - 1]}\n`);

  for (let index = 0; index < 20; index++) casebook.importBugs(1, `repo${index}`);
  expect(exported("").runs).toHaveLength(1);
});
