// A finding with a replay that proves it, made with no worker.
const FILE = `${"# filler\n".repeat(200)}def half(number):\n    return number // 3\n`;
const PATCH = `--- a/widgets.py
+++ b/widgets.py
@@ -201,2 +201,2 @@
 def half(number):
-    return number // 3
+    return number // 2
`;

function side(version, ending) {
  const mismatch = ending === "failed" ? { expected: "3", actual: "2" } : undefined;
  const attempt = (check) => ({ check, ending, duration_ms: 1, output: "", mismatch });
  return { version, attempts: [attempt("property"), attempt("derived")] };
}

/** It is finding 1, and has passed no challenge. */
export async function importProved(casebook) {
  const claim = { title: "half gives a third", target: "widgets.half", failing_input: "number=6", patch: PATCH };
  casebook.importRun({
    repo: "widgets",
    findings: [{ ...claim, summary: "It divides by three.", language: "python" }],
  });
  await casebook.api("POST", "findings/1/replays", {
    sandboxed: true,
    before: side("widgets 1.0", "failed"),
    after: side("widgets 1.0 + patch", "passed"),
    latest: side("widgets 1.0", "failed"),
    patch: { state: "applied", clean: PATCH, repairs: [] },
    derived_test: { path: "tests/test_half.py", code: "def test_half():\n    assert half(6) == 3\n" },
    contract: { name: "widgets.half", path: "widgets.py", line: 201, docstring: "Halves it.", source: "def half(): …" },
    signs: { callers: 1, call_sites: [{ path: "shop.py", line: 8, first_line: 7, text: "# <b>\nprice = half(cost)" }] },
    files: [{ path: "widgets.py", text: FILE }],
  });
}
