"""Replay the PyPI rows of study-replay.csv, and compare: `python3 bench/replay.py [REPLAY FLAGS...]`.

The rows were recorded on Python 3.13, so give `--python` one of those. It needs PyPI and bubblewrap.
Run it twice for times with a warm cache. With another build in CASEBOOK_BASELINE, that one is timed too, row by row.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared/data"
BINARY = os.environ.get("CASEBOOK_BINARY", str(ROOT / "target/release/casebook"))
BASELINE = os.environ.get("CASEBOOK_BASELINE")
# The words of the file's `property` column, and the outcomes of ours that say the same.
OUTCOMES = {
    "fails as claimed": {"reproduced"},
    "flaky": {"flaky"},
    "never fails": {"not_reproduced"},
    "fails for another reason": {"needs_reading", "broken_test"},
}


def casebook(binary: str, scratch: str, *arguments: str) -> str:
    environment = {**os.environ, "CASEBOOK_DATABASE": f"sqlite://{scratch}/bench.db"}
    done = subprocess.run([binary, *arguments], env=environment, capture_output=True, text=True, check=False)
    return done.stdout or sys.exit(done.stderr)


def replay(binary: str, scratch: str, row: dict[str, str], seconds: list[float]) -> Any:
    report = DATA / "study/results" / row["report"]
    casebook(binary, scratch, "import", str(report))
    findings = json.loads(casebook(binary, scratch, "findings", "--format", "json"))
    finding = next(str(it["id"]) for it in findings if it["source_name"] == report.name)
    flags = ["--package", f"{row['package']}=={row['version']}", "--format", "json", *sys.argv[1:]]
    start = time.perf_counter()
    printed = casebook(binary, scratch, "replay", finding, *flags)
    seconds.append(time.perf_counter() - start)
    return json.loads(printed)[0]


def main(scratch: str) -> None:
    with (DATA / "study-replay.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if not row["version"].startswith("CPython")]
    checks: dict[str, list[bool]] = {}
    seconds: list[float] = []
    baseline: list[float] = []
    for row in rows:
        if BASELINE:
            replay(BASELINE, f"{scratch}/baseline", row, baseline)
        ours = replay(BINARY, scratch, row, seconds)
        outcome, patch = ours["assessment"]["outcome"], ours["assessment"]["patch"]
        applied = (ours["evidence"]["patch"] or {}).get("state") == "applied"
        results = {"Outcome agrees": any(k in row["property"] and outcome in v for k, v in OUTCOMES.items())}
        # The file's `property` column is about the property test alone, and a script can show a bug that it misses.
        if "never fails" in row["property"] and "shows claimed" not in row["script"]:
            results["Never fails, and is not called reproduced"] = outcome not in ("reproduced", "flaky")
        if row["patch_applies"] != "does not apply":
            results["Can apply, and does"] = applied
        else:
            results["Cannot apply, and is refused"] = not applied
        if row["passes_after_patch"] in ("yes", "no"):
            results["Patch outcome agrees"] = (patch == "fixes") == (row["passes_after_patch"] == "yes")
        if row["verdict"] == "fixed in latest":
            results["Fixed in latest, and called so"] = ours["assessment"]["fixed_in_latest"] is True
        for name, holds in results.items():
            checks.setdefault(name, []).append(holds)
        if not all(results.values()):
            theirs = f"{row['property']}; {row['patch_applies']}; {row['passes_after_patch']}"
            print(f"{row['report']}\n  theirs: {theirs}", flush=True)
            print(f"  ours: {ours['assessment']['why']} {ours['assessment']['patch_why']}", flush=True)
    for name, held in checks.items():
        print(f"{name}: {sum(held)} of {len(held)}")
    for name, times in [("This build", seconds), ("The baseline", baseline)]:
        if times:
            print(f"{name}: median {statistics.median(times):.2f} s, mean {statistics.mean(times):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
