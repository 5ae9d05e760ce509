"""Measure imports with a release build: `python3 bench/imports.py study|stream`.

study     seconds to import ../shared/data/study; set CASEBOOK_DATABASE to an empty database to choose one
stream    peak memory while importing 1 GB of Hypothesis observations
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("CASEBOOK_BINARY", str(ROOT / "target/release/casebook"))


def casebook(scratch: Path, *arguments: str) -> tuple[float, str]:
    """Run a command, and give its seconds and its output."""
    environment = {"CASEBOOK_DATABASE": f"sqlite://{scratch}/bench.db", **os.environ}
    start = time.perf_counter()
    done = subprocess.run([BINARY, *arguments], env=environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def study(scratch: Path) -> None:
    seconds, summary = casebook(scratch, "import", str(ROOT.parent / "shared/data/study"))
    print(f"{summary}{seconds:.2f} s")


def stream(scratch: Path) -> None:
    """Real rows, each given an input of its own, which is the worst case for counting distinct inputs."""
    capture = next((ROOT / "crates/formats/tests/captures/hypothesis/setting").glob("*_testcases.jsonl"))
    row = json.loads(capture.read_text().splitlines()[1]) | {"representation": "INPUT", "status": "passed"}
    template, path, rows = json.dumps(row) + "\n", scratch / "observed.jsonl", 0
    with path.open("w") as file:
        while rows * len(template) < 10**9:
            file.write(template.replace("INPUT", f"n={rows}"))
            rows += 1
    seconds, _ = casebook(scratch, "import", str(path), "--repo", "big")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    passed = json.loads(casebook(scratch, "report", "--format", "json")[1])["totals"]["cases"]["passed"]
    print(
        f"{path.stat().st_size / 1e9:.2f} GB, {passed:,} of {rows:,} rows counted, {seconds:.1f} s, peak {peak:.0f} MB"
    )


if __name__ == "__main__":
    benchmarks = {"study": study, "stream": stream}
    if len(sys.argv) != 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[sys.argv[1]](Path(folder))
