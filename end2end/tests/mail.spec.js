import { expect, PASSWORD } from "../support/casebook.js";
import { test } from "../support/smtp.js";

test("an invitation, a maintainer's link, a question, its answer and a lost password go by mail", async ({
  casebook,
  smtp,
  page,
  browser,
}) => {
  const local = (text) => casebook.url + text.match(/http:\/\/casebook\.invalid([^\s>]+)/)[1];
  const stranger = async () => (await browser.newContext()).newPage();
  casebook.importBugs(1);
  await casebook.join(page, local(casebook.setupLink), "admin");
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("link", { name: "Members" }).click();
  await page.getByLabel("Mail it to").fill("zoe@example.org");
  await page.getByRole("button", { name: "Create invitation link" }).dblclick();
  const zoe = await stranger();
  await casebook.join(zoe, local((await smtp.next()).body), "Zoë <b>");
  const inbox = zoe.url();
  await zoe.goto(`${casebook.url}/account`);
  await expect(zoe.getByLabel("Address", { exact: true })).toHaveValue("");
  await zoe.getByLabel("Address", { exact: true }).fill("zoe@example.org");
  await zoe.getByLabel("Your password, to confirm an address").fill(PASSWORD);
  await zoe.getByRole("button", { name: "Save your mail" }).click();
  await zoe.goto(local((await smtp.next()).body));
  await zoe.getByRole("button", { name: "Confirm" }).click();
  await expect(zoe.locator("main")).toContainText("Your address is confirmed.");

  await casebook.api("POST", "findings/1/verdict", { verdict: "confirmed" });
  await casebook.api("PUT", "findings/1/pitch", {
    summary: "It drops one.",
    reproduction: "f()",
    expected: "1",
    actual: "0",
  });
  await zoe.goto(inbox);
  await zoe.getByRole("link", { name: /^Ask the maintainer: Bug 1/ }).click();
  await zoe.getByLabel("Maintainer's name").fill("Kim");
  await zoe.getByLabel("Mail it to").fill("kim@example.org");
  await zoe.getByRole("button", { name: "Make a private link" }).click();
  const offer = await smtp.next();
  expect(offer.headers).toMatchObject({
    "x-rcptto": "kim@example.org",
    "x-greeting": "example.org",
    "list-unsubscribe-post": "List-Unsubscribe=One-Click",
    subject: "Zoë <b> asks about 1 possible bug in widgets",
  });
  const question = { answer: "question", finding: 1, note: "Which version?" };
  await casebook.api("POST", new URL(local(offer.body)).pathname.slice(1), question);
  expect(await smtp.next()).toMatchObject({
    headers: { to: "zoe@example.org" },
    body: expect.stringContaining("> Which version?"),
  });

  await zoe.getByRole("link", { name: "Inbox" }).click();
  await zoe.getByRole("link", { name: /^Read: Bug 1/ }).click();
  await expect(zoe.locator("main")).toContainText("Which version?");
  await casebook.api("POST", "findings/1/replies", { body: "The latest." });
  const answer = await smtp.next();
  expect(answer.body).toContain("> The latest.");
  const kim = await stranger();
  await kim.goto(local(answer.headers["list-unsubscribe"]));
  await kim.getByRole("button", { name: "Unsubscribe" }).click();
  await expect(kim.getByRole("heading")).toHaveText("You are unsubscribed");

  await zoe.getByRole("button", { name: "Sign out" }).click();
  await zoe.getByRole("link", { name: "Reset your password by mail" }).click();
  await zoe.getByLabel("Name or mail address").fill("zoe@example.org");
  await zoe.getByRole("button", { name: "Mail me a link" }).click();
  await zoe.goto(local((await smtp.next()).body));
  await zoe.getByLabel("New password").fill(`new ${PASSWORD}`);
  await zoe.getByRole("button", { name: "Set the password and sign in" }).click();
  await expect(zoe.getByRole("heading", { name: "Inbox" })).toBeVisible();

  await page.goto(`${casebook.url}/mail`);
  await expect(page.locator("tbody .stage")).toHaveText(Array(6).fill("Sent"));
});

const invite = (casebook) => casebook.api("POST", "invitations?mail_to=kim@example.org", { role: "viewer" });

test.describe("with TLS from the start", () => {
  test.use({ security: "smtps" });
  test("a mail program unsubscribes with one request", async ({ casebook, smtp }) => {
    await invite(casebook);
    const link = new URL((await smtp.next()).headers["list-unsubscribe"].slice(1, -1));
    const body = new URLSearchParams({ "List-Unsubscribe": "One-Click" });
    expect((await fetch(casebook.url + link.pathname, { method: "POST", body, redirect: "manual" })).status).toBe(200);
    await expect(invite(casebook)).rejects.toThrow("has asked for no more mail");
  });
});

test.describe("with a wrong password", () => {
  test.use({ smtpPassword: "wrong" });
  test("the invitation says why its mail has not gone", async ({ casebook, page }) => {
    await casebook.join(page, casebook.url + new URL(casebook.setupLink).pathname, "admin");
    await invite(casebook);
    await expect(async () => {
      await page.goto(`${casebook.url}/members`);
      await expect(page.getByText(/kim@example.org \(waiting: .*535/)).toBeVisible({ timeout: 500 });
    }).toPass();
  });
});
