import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function chromium() {
  const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error("No Chromium is on PATH. Install one, or name it in CHROMIUM.");
  return found;
}

export default defineConfig({
  timeout: 120_000,
  expect: { timeout: 15_000 },
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  use: {
    viewport: { width: 1360, height: 860 },
    launchOptions: { executablePath: chromium(), args: ["--disable-quic", "--disable-background-networking"] },
  },
  projects: [
    { name: "tests", testDir: "tests" },
    { name: "bench", testDir: "tools", testMatch: "desk-bench.js" },
    { name: "screenshots", testDir: "tools", testMatch: "screenshots.js" },
  ],
});
