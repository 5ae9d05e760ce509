// Gives each test the real binary, on a database and a port of its own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test as base, expect } from "@playwright/test";

export const ROOT = resolve(import.meta.dirname, "../..");
export const CAPTURES = join(ROOT, "crates/formats/tests/captures");
export const PASSWORD = "correct horse battery";
export const BINARY =
  process.env.CASEBOOK_BINARY ?? join(process.env.CARGO_TARGET_DIR ?? `${ROOT}/target`, "debug/casebook");

class Casebook {
  folder = mkdtempSync(join(tmpdir(), "casebook-"));
  options = {
    cwd: this.folder,
    env: {
      ...process.env,
      CASEBOOK_CACHE: join(ROOT, "target/tmp/replay-cache"),
      CASEBOOK_WORK_DIR: this.folder,
      CASEBOOK_DATABASE: `sqlite://${this.folder}/casebook.db`,
    },
  };

  log = "";
  children = [];

  constructor(flags, variables) {
    Object.assign(this.options.env, variables);
    this.flags = flags;
  }

  async start() {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    this.server = spawn(BINARY, ["serve", "--listen", listen, ...this.flags], {
      ...this.options,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.server.stderr.on("data", (text) => {
      this.log += text;
    });
    for await (const line of createInterface(this.server.stdout)) {
      const url = line.match(/http:\S+/)?.[0];
      if (url?.includes("/setup/")) this.setupLink = url;
      else if (url) {
        this.url = url;
        return;
      }
    }
    throw new Error(`the server ended before it listened: ${this.log}`);
  }

  async stop() {
    if (this.server.exitCode === null && this.server.kill()) await once(this.server, "exit");
  }

  run(...args) {
    return execFileSync(BINARY, args, { ...this.options, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
  }

  /** Starts a command that is ended with the test, if it has not ended by then. */
  spawn(args, variables) {
    const child = spawn(BINARY, args, { cwd: this.folder, env: { ...this.options.env, ...variables } });
    child.stderr.on("data", (text) => {
      this.log += text;
    });
    this.children.push(child);
    return child;
  }

  /** Calls the API as an admin. */
  async api(method, path, body) {
    this.token ??= this.run("token", "create", "tests", "--role", "admin").trim();
    const headers = { authorization: `Bearer ${this.token}`, connection: "close" };
    const response = await fetch(`${this.url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.status === 204 ? undefined : response.json();
  }

  findings(query = "") {
    return JSON.parse(this.run("findings", query, "--format", "json"));
  }

  importRun(run) {
    writeFileSync(join(this.folder, "run.json"), JSON.stringify({ version: 1, ...run }));
    this.run("import", "run.json");
  }

  /** Imports `count` different bugs. They score alike, so the queue holds them in the order of their ids. */
  importBugs(count, repo = "widgets") {
    const findings = Array.from({ length: count }, (_, index) => ({
      title: `Bug ${index + 1} in function${index + 1}`,
      target: `${repo}.function${index + 1}`,
      failing_input: `n=${index}`,
      script: `import ${repo}\n${repo}.function${index + 1}(${index})`,
      language: "python",
    }));
    this.importRun({ repo, target: repo, findings, spend: [{ model: "some-model", cost_usd: 1.5 }] });
  }

  async join(page, link, name) {
    await page.goto(link);
    await page.getByLabel("Name").fill(name);
    await page.getByLabel("Password").fill(PASSWORD);
    await page.getByRole("button", { name: "Create account" }).click();
    await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
  }

  async setUp(page) {
    await this.join(page, this.setupLink, "admin");
  }

  /** Invites someone from the admin's page, and gives the page on which they have joined. */
  async invite(admin, name, role, repo = "All repos") {
    await admin.goto(`${this.url}/members`);
    const form = admin.locator("form[action='/members/invitations']");
    await form.getByLabel("Role").selectOption(role);
    await form.locator("[name=repo]").selectOption({ label: repo });
    await form.getByRole("button").click();
    const page = await (await admin.context().browser().newContext()).newPage();
    await this.join(page, await admin.locator("figure code").innerText(), name);
    return page;
  }

  /** Opens a page of the desk, and waits until it listens for keys. */
  async desk(page, path = "/queue") {
    await page.goto(this.url + path);
    await deskReady(page);
  }
}

export const deskReady = (page) => page.locator(".desk[data-desk=ready]").waitFor();
export const expectShown = (page, id) =>
  expect(page.locator("#pane > article")).toHaveAttribute("data-finding", `${id}`);

/** Pauses first, as a reader does. Keys in quick succession may be taken for text. */
export async function press(page, keys) {
  await page.waitForTimeout(400);
  for (const key of keys) await page.keyboard.press(key);
}

/** Each finding's reason for rejection, or else its stage. */
export const stages = (casebook) => casebook.findings("sort:oldest").map((it) => it.reason ?? it.stage);

/** The study's folder. Without ../shared the test is skipped. */
export function study() {
  const folder = resolve(ROOT, "../shared/data/study");
  test.skip(!existsSync(resolve(ROOT, "../shared")), "../shared is absent");
  return folder;
}

export const test = base.extend({
  flags: [[], { option: true }],
  variables: [{}, { option: true }],
  casebook: async ({ page, flags, variables }, use, info) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
    const casebook = new Casebook(flags, variables);
    await casebook.start();
    await use(casebook);
    for (const child of casebook.children) child.kill("SIGKILL");
    await casebook.stop();
    if (info.status !== info.expectedStatus) console.error(casebook.log);
    rmSync(casebook.folder, { recursive: true });
    expect(faults, "script errors and CSP violations").toEqual([]);
  },
});

export { expect };
