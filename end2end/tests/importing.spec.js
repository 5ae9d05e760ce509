import { CAPTURES, expect, test } from "../support/casebook.js";

test("dropped files become one run, which is priced, and whose vacuous pass is flagged", async ({ casebook, page }) => {
  const turn = { type: "turn.completed", usage: { input_tokens: 2_000_000, output_tokens: 0 } };
  const context = { type: "turn_context", payload: { model: "some-model" } };
  const count = { type: "event_msg", payload: { type: "token_count", info: { total_token_usage: turn.usage } } };
  const rollout = [{ type: "session_meta", payload: { id: "t" } }, context, count].map((line) => JSON.stringify(line));
  await casebook.setUp(page);
  await page.getByLabel("Repo, if").fill("demo");
  await page.getByLabel("Files or archives").setInputFiles([
    { name: "rollout.jsonl", mimeType: "text/plain", buffer: Buffer.from(rollout.join("\n")) },
    { name: "empty.xml", mimeType: "text/plain", buffer: Buffer.from("") },
  ]);
  await page.getByLabel("A folder").setInputFiles(`${CAPTURES}/hypothesis/cover`);
  await page.getByRole("button", { name: "Import" }).click();
  await expect(page.getByRole("status")).toContainText(/Runs: 1 new.*Skipped empty.xml: the file is empty/);

  await page.getByRole("link", { name: "See the run" }).click();
  await expect(page.locator(".tiles")).toContainText(/unpriced.*33 passed, 2 failed, 100 discarded/);
  await expect(page.getByText("For 2 of these properties")).toBeVisible();
  await page.getByRole("link", { name: "test_props.py::test_vacuous" }).click();
  await expect(page.getByRole("region", { name: "Events" })).toContainText("95.2%");
  await page.getByLabel("Status").selectOption("quarantined");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.locator(".facts")).toContainText("Quarantinedhuman-verified");

  await page.goto(`${casebook.url}/prices`);
  await page.getByLabel("Input", { exact: true }).fill("1.5");
  await page.getByLabel("Output").fill("10");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("status")).toContainText("the cost of 1 run changed");
  await page.goto(casebook.url);
  await expect(page.locator(".tiles").last()).toContainText("$3.00estimated");
});
