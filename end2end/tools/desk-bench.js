// Not a test: measures the time from a verdict's key to the frame that shows the next finding.
import { study, test } from "../support/casebook.js";

const VERDICTS = 200;
const PAUSE_MS = 250;

test("key press to next finding", async ({ casebook, page }) => {
  casebook.run("import", study());
  await casebook.setUp(page);
  await casebook.desk(page);
  await page.evaluate(() => {
    const shown = () => document.querySelector("#pane > article")?.dataset.finding;
    const measure = (event) => {
      const before = shown();
      window.measured = new Promise((resolve) => {
        // A task queued from an animation frame runs after that frame is painted.
        const frame = () =>
          shown() && shown() !== before
            ? setTimeout(() => resolve(performance.now() - event.timeStamp))
            : requestAnimationFrame(frame);
        requestAnimationFrame(frame);
      });
    };
    addEventListener("keydown", measure, { capture: true });
  });
  const times = [];
  for (let count = 0; count < VERDICTS; count++) {
    await page.waitForTimeout(PAUSE_MS);
    await page.keyboard.press("c");
    times.push(await page.evaluate(() => window.measured));
  }
  times.sort((a, b) => a - b);
  const at = (share) => `${times[Math.ceil(times.length * share) - 1].toFixed(1)} ms`;
  console.log(`${VERDICTS} verdicts: median ${at(0.5)}, p95 ${at(0.95)}, worst ${at(1)}`);
});
