"""Time a million test cases in a re-run against the same suite run by hand: `python3 bench/reruns.py [LIBRARY...]`.

Each side first runs a hundred cases, so that its downloads and builds are done. The re-run's time is the whole of
`casebook worker --replays --once`. It needs bubblewrap and the package registries. Hypothesis is slow.
`CASEBOOK_BENCH_CASES` sets another number than the million.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness import BINARY

CASES = int(os.environ.get("CASEBOOK_BENCH_CASES", "1_000_000"))

HYPOTHESIS = """
import os
from hypothesis import given, settings, strategies as st
from shares import split

@settings(max_examples=int(os.environ.get("CASES", "100")), database=None, deadline=None)
@given(st.integers(0, 2**60), st.integers(1, 50))
def test_total(cents, people):
    assert sum(split(cents, people)) == cents
"""
PROPTEST = """
proptest::proptest! {
    #[test]
    fn total(cents in 0..1u64 << 60, people in 1..50u64) {
        assert_eq!(shares::split(cents, people).iter().sum::<u64>(), cents);
    }
}
"""
FAST_CHECK = """
import { test } from "node:test";
import fc from "fast-check";
import { split } from "./index.mjs";

const adds = (cents, people) => split(cents, people).reduce((a, b) => a + b) === cents;
test("total", () => {
  fc.assert(fc.property(fc.nat(), fc.integer({ min: 1, max: 50 }), adds), { numRuns: Number(process.env.CASES ?? 100) });
});
"""


@dataclass
class Suite:
    project: dict[str, str]
    path: str
    text: str
    prepare_by_hand: str
    run_by_hand: str
    commands: dict[str, str] = field(default_factory=dict)


SUITES = {
    "hypothesis": Suite(
        {"shares.py": "def split(cents, people):\n    return [(cents + i) // people for i in range(people)]\n"},
        "test_shares.py",
        HYPOTHESIS,
        "python3 -m venv env && env/bin/pip install hypothesis pytest",
        "env/bin/pytest test_shares.py",
    ),
    "proptest": Suite(
        {
            "Cargo.toml": '[package]\nname = "shares"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn split(cents: u64, n: u64) -> Vec<u64> { (0..n).map(|i| (cents + i) / n).collect() }",
        },
        "tests/shares.rs",
        PROPTEST,
        "cargo add --dev proptest",
        "PROPTEST_CASES=$CASES cargo test --test shares",
    ),
    "fast-check": Suite(
        {
            "package.json": '{"name": "shares"}',
            "index.mjs": "export const split = (c, n) => Array.from({ length: n }, (_, i) => Math.floor((c + i) / n));",
        },
        "shares.test.mjs",
        FAST_CHECK,
        "npm install --no-save fast-check",
        "node --test shares.test.mjs",
        {"prepare": "npm install --no-save fast-check", "command": "node --test shares.test.mjs"},
    ),
}


def write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def shell(command: str, folder: Path, **variables: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{command}: {done.stdout[-2000:]}{done.stderr[-2000:]}"
    return time.perf_counter() - start, done.stdout


def seconds_by_hand(suite: Suite, folder: Path) -> float:
    write(folder, suite.project | {suite.path: suite.text})
    shell(suite.prepare_by_hand, folder)
    shell(suite.run_by_hand, folder, CASES="100")
    return shell(suite.run_by_hand, folder, CASES=str(CASES))[0]


def seconds_in_rerun(suite: Suite, folder: Path) -> float:
    def casebook(arguments: str) -> tuple[float, str]:
        return shell(f'"$CASEBOOK" --database sqlite://../bench.db {arguments}', folder, CASEBOOK=BINARY)

    def rerun(cases: int) -> float:
        casebook(f"campaign rerun Default --cases {cases}")
        return casebook("worker --replays --once")[0]

    write(folder, suite.project)
    shell("git init -b main && git add . && git -c user.name=b -c user.email=b@example.org commit -m Start", folder)
    write(folder, {suite.path: suite.text, "suite.json": json.dumps({"files": [suite.path], **suite.commands})})
    casebook("import suite.json --repo shares --source .")
    rerun(100)
    seconds = rerun(CASES)
    (counted,) = json.loads(casebook("properties --format json")[1])
    assert counted["cases"]["passed"] == CASES + 100, counted
    return seconds


if __name__ == "__main__":
    for name in sys.argv[1:] or SUITES:
        with tempfile.TemporaryDirectory() as scratch:
            ours = seconds_in_rerun(SUITES[name], Path(scratch, "kept"))
            theirs = seconds_by_hand(SUITES[name], Path(scratch, "by-hand"))
        print(f"{name}: {ours:.1f} s, and {theirs:.1f} s by hand: {ours / theirs:.2f} times", flush=True)
