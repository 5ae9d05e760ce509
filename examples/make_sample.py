"""Write sample.json by running the example libraries' property tests.

In Python, case counts, failing inputs and output come from Hypothesis. The prose comes
from each library's reports.toml. Needs `pip install hypothesis pytest`.
"""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
# A library that is run twice reports its bugs twice, which shows grouping.
RUNS = [("textkit", 1), ("ledger", 1), ("ledger", 2), ("spans", 1), ("spans", 2)]
# These bring a run of their own, which has no case counts.
OTHER_LANGUAGES = ["varint", "numeral", "roman"]
STATUSES = {"passed": "passed", "failed": "failed", "discarded": "gave_up"}

Json = dict[str, Any]


def observe(library: str, seed: int) -> list[Json]:
    """Run a library's tests in a copy of its folder, and return one row per test case."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(HERE / library, Path(scratch, library)))
        command = [sys.executable, "-m", "pytest", "-q", f"--hypothesis-seed={seed}"]
        environment = {**os.environ, "HYPOTHESIS_EXPERIMENTAL_OBSERVABILITY_NOCOVER": "1"}
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
        files = folder.glob(".hypothesis/observed/*_testcases.jsonl")
        text = "".join(file.read_text() for file in files).replace(f"{folder}/", "")
    if not text:
        sys.exit(f"Hypothesis recorded nothing for {library}; are hypothesis and pytest installed?")
    return [json.loads(line) for line in text.splitlines()]


def finding(library: str, name: str, row: Json) -> Json:
    report: Json = tomllib.loads((HERE / library / "reports.toml").read_text())[name]
    if "old" in report:
        before = (HERE / library / f"{library}.py").read_text()
        after = before.replace(report.pop("old"), report.pop("new"))
        lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
        report["patch"] = "".join(difflib.unified_diff(*lines, f"a/{library}.py", f"b/{library}.py"))
    blocks = (HERE / library / f"test_{library}.py").read_text().split("\n\n\n")
    test = [block.strip() for block in blocks if "def test_" not in block or f"def {name}(" in block]
    arguments = re.findall(r"(?m)^\s+(\w+=.*?),(?:\s+#.*)?$", row["representation"])
    return report | {
        "language": "python",
        "property": name,
        "property_test": "\n\n\n".join(test),
        "failing_input": ", ".join(arguments),
        "output": f"{row['representation']}\n{row['status_reason']}",
    }


def run(library: str, seed: int) -> Json:
    rows = observe(library, seed)
    properties: list[Json] = []
    findings: list[Json] = []
    for test in dict.fromkeys(row["property"] for row in rows):
        name = test.split("::")[-1]
        own = [row for row in rows if row["property"] == test]
        generated = [row["status"] for row in own if row["how_generated"].startswith("during generate")]
        failures = [row for row in own if row["how_generated"].startswith("minimal failing")]
        cases = {word: generated.count(status) for word, status in STATUSES.items()}
        properties.append({"name": name, "outcome": "failed" if failures else "passed", "cases": cases})
        findings += [finding(library, name, row) | {"seed": str(seed)} for row in failures]
    return {
        "version": 1,
        "repo": f"sample-{library}",
        "id": f"seed-{seed}",
        "campaign": "Sample",
        "target": library,
        "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "summary": f"A sample: `pytest --hypothesis-seed={seed}` in `examples/{library}`. No agent ran.",
        "properties": properties,
        "findings": findings,
    }


def given_run(library: str) -> Json:
    given: Json = json.loads((HERE / library / "run.json").read_text())
    summary = f"A sample: the report in `examples/{library}`. No agent ran."
    return given | {"repo": f"sample-{library}", "campaign": "Sample", "target": library, "summary": summary}


if __name__ == "__main__":
    runs = [run(*each) for each in RUNS] + [given_run(library) for library in OTHER_LANGUAGES]
    (HERE / "sample.json").write_text(json.dumps(runs, indent=2) + "\n")
