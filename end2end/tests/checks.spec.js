// Second opinions, merges by evidence and misfiled reports, on the desk.
import AxeBuilder from "@axe-core/playwright";
import { deskReady, expect, test } from "../support/casebook.js";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const upload = (casebook, repo, findings) => casebook.api("POST", "runs", { version: 1, repo, findings });
const report = (title) => ({ title, target: "lib.pack", patch: `-old\n+${title}` });
const PASSAGE = { kind: "docstring", path: "lib.py", line: 2, text: "Keeps <b>every</b> item." };

function proof(more) {
  const side = (ending) => ({
    version: "lib 1.0",
    attempts: ["property", "derived"].map((check) => ({ check, ending, duration_ms: 1, output: "" })),
  });
  const patch = { state: "applied", clean: "-old\n+new\n", repairs: [] };
  const derived_test = { path: "test_pack.py", code: "assert pack([1]) == [1]" };
  return { before: side("failed"), after: side("passed"), latest: side("failed"), patch, derived_test, ...more };
}

test("a check is asked for once, and shows with the contract and the proof on the first screen", async ({
  casebook,
  page,
}) => {
  await upload(casebook, "lib", [{ ...report("Overflow"), summary: "The last item is lost." }]);
  casebook.run("settings", "lib", "replay.package=lib");
  const quotes = [{ text: "keeps every item", passage: PASSAGE }];
  await casebook.api("POST", "findings/1/replays", proof({ signs: { quotes } }));
  await casebook.setUp(page);
  await casebook.desk(page);
  await button(page, "Ask an agent for one").dblclick();
  await expect(page.locator(".checks")).toContainText("Waiting for a worker that has an agent");

  const lease = () => casebook.api("POST", "assignments", { worker: "w", checks: true });
  const [order, mark] = [await lease(), { rating: 1, reason: "It is tested." }];
  expect(await lease()).toBeNull();
  const check = { conclusion: "intended", reason: "A test expects it.", quotes, legitimacy: mark, impact: mark };
  await casebook.api("POST", `assignments/${order.assignment}/results`, {
    secret: order.lease.secret,
    ending: "finished",
    check,
  });
  await page.reload();
  await deskReady(page);
  for (const text of ["The last item is lost.", "Keeps <b>every</b> item.", "Second opinion: intended", "Proved"]) {
    await expect(page.locator("#pane").getByText(text).first()).toBeInViewport();
  }
  await expect(page.locator(".opinion")).toContainText("A test expects it.");
  await expect(page.locator("#rows")).toContainText("Second opinion: intended");
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test("a merge that replay made is undone in the history, and is then only proposed", async ({ casebook, page }) => {
  await upload(casebook, "lib", ["Overflow", "Garbled"].map(report));
  await casebook.api("POST", "findings/1/replays", proof());
  await casebook.api(
    "POST",
    "findings/2/replays",
    proof({ exchanges: [{ finding: 1, fix_version: 0, overlap: "mutual" }] }),
  );
  await casebook.setUp(page);
  await casebook.desk(page);
  await button(page, "Undo this merge").click();
  await expect(page.locator("#rows")).toContainText("Garbled");
  await button(page, "Merge them").click();
  await expect(page.locator("#rows")).toContainText("2 reports");
});

test("a misfiled repeat is listed once, and all are shown and then moved in one action", async ({ casebook, page }) => {
  await upload(casebook, "lib", [report("Overflow")]);
  await upload(casebook, "app", ["Overflow", "Garbled"].map(report));
  await casebook.setUp(page);
  await casebook.desk(page);
  await expect(page.getByText("3 findings, 1 duplicate hidden")).toBeVisible();
  await page.getByRole("link", { name: "See which, and move them" }).click();
  await expect(page.locator(".lines > li", { hasText: "Garbled" })).toContainText("from app to lib");
  await button(page, "Move 2 findings").click();
  await expect(page.locator(".toasts")).toContainText("Moved 2 findings to the right repo");
  expect(casebook.findings("repo:lib").map((it) => it.group_size)).toEqual(expect.arrayContaining([2, 2, 1]));
  expect(casebook.findings("is:misplaced")).toEqual([]);
});
