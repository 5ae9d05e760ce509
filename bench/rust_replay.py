"""Time warm replays of the shared Rust reports against `cargo test`: `python3 bench/rust_replay.py`.

The baseline is one incremental `cargo test` of the report's test, after a change to the crate, with its dependencies built.
A replay may take twice that for each version and patch that it tries. It needs crates.io and bubblewrap.
"""

import json
import os
import re
import sqlite3
import statistics
import subprocess
import tarfile
import tempfile
import time
import urllib.request
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("CASEBOOK_BINARY", str(ROOT / "target/release/casebook"))
TIMES = 3


def warm_seconds(work: Callable[[], object]) -> float:
    work()
    seconds = []
    for _ in range(TIMES):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def cargo_test_seconds(run: Any, scratch: Path) -> float:
    name = f"{run['repo']}-{run['revision']}"
    url = f"https://static.crates.io/crates/{run['repo']}/{name}.crate"
    with urllib.request.urlopen(url) as reply, tarfile.open(fileobj=reply, mode="r|gz") as archive:
        archive.extractall(scratch, filter="data")
    crate, finding = scratch / name, run["findings"][0]
    test, library = finding["property_test"], crate / "src/lib.rs"

    manifest = re.sub(r"(?ms)^\[dev-dependencies.*?(?=^\[|\Z)", "", (crate / "Cargo.toml").read_text())
    manifest += f"\n[dev-dependencies]\n{'quickcheck' if 'quickcheck' in test else 'proptest'} = '1'\n"
    flags = [f"--features={feature}" for feature in re.findall(r"`(\w+)` feature", finding["summary"])]
    if "super::" in test:
        library.write_text(library.read_text() + test)
        flags += ["--lib", finding["property"]]
    else:
        (crate / "report.rs").write_text(test)
        manifest += "[[test]]\nname = 'report'\npath = 'report.rs'\n"
        flags += ["--test", "report"]
    (crate / "Cargo.toml").write_text(manifest)

    def run_test() -> None:
        library.touch()
        done = subprocess.run(["cargo", "test", *flags], cwd=crate, capture_output=True, text=True, check=False)
        assert "1 failed" in done.stdout, done.stderr

    return warm_seconds(run_test)


def replay_seconds(report: Path, scratch: Path) -> tuple[float, int]:
    """Also gives how many versions and patches were tried."""
    database = scratch / "bench.db"

    def casebook(*arguments: str) -> None:
        subprocess.run([BINARY, "--database", f"sqlite://{database}", *arguments], capture_output=True, check=True)

    casebook("import", str(report))
    seconds = warm_seconds(lambda: casebook("replay", "1", "--guess-sources"))
    stored = sqlite3.connect(database).execute("SELECT * FROM replay_logs ORDER BY replay_id DESC").fetchone()[-1]
    log = stored if isinstance(stored, str) else zlib.decompress(stored, 47).decode()
    return seconds, len(set(re.findall(r"(?m)^=== (.*): Property test", log)))


if __name__ == "__main__":
    print("crate, versions and patches, replay in s, one cargo test in s, ratio for each")
    for report in sorted((ROOT.parent / "shared/data/languages").glob("rust-*.json")):
        run = json.loads(report.read_text())
        with tempfile.TemporaryDirectory() as scratch:
            replay, tried = replay_seconds(report, Path(scratch))
            baseline = cargo_test_seconds(run, Path(scratch))
        print(f"{run['repo']}, {tried}, {replay:.1f}, {baseline:.2f}, {replay / tried / baseline:.1f}", flush=True)
