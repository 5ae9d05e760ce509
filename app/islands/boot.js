// Starts the islands. It is a file and not an inline script, so that the CSP can forbid those.
const PAUSE_MS = 400;
const islands = document.querySelectorAll("leptos-island");
if (islands.length > 0) {
  let lastKey = -PAUSE_MS;
  addEventListener("keydown", (event) => {
    lastKey = event.timeStamp;
  });
  const wasm = await import("./casebook.js");
  await wasm.default({ module_or_path: new URL("casebook_bg.wasm", import.meta.url) });
  // Otherwise the rest of a sentence that was begun on a loading page would run as the desk's keys.
  while (performance.now() - lastKey < PAUSE_MS) await new Promise((resume) => setTimeout(resume, 50));
  wasm.hydrate();
  for (const island of islands) wasm[island.dataset.component](island);
}
