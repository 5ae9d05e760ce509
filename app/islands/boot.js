// Starts the islands. It is a file and not an inline script, so that the CSP can forbid those.
const islands = document.querySelectorAll("leptos-island");
if (islands.length > 0) {
  const wasm = await import("./casebook.js");
  await wasm.default({ module_or_path: new URL("casebook_bg.wasm", import.meta.url) });
  wasm.hydrate();
  for (const island of islands) wasm[island.dataset.component](island);
}
