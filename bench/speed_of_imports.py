"""The parts of speed.py that measure imports."""

import csv
import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from databases import POSTGRES, psql, temporary
from fill import STEP
from generate import Generator
from harness import BINARY, ROOT, Client, casebook, free_port, peak_megabytes, percentile, serving, signed_in, timed

STUDY = ROOT.parent / "shared/data/study/results"


def sarif(_: Path, scratch: Path) -> None:
    results, port = Generator(2).write_sarif(scratch, STEP), free_port()
    with temporary(scratch) as database:
        ours, said = casebook(database, "import", results, "--repo", "lint")
    assert "10,000 new" in said, said
    server = ["CodeChecker", "server", "--workspace", str(scratch / "cc"), "--port", str(port)]
    with serving(port, scratch / "cc.log", *server):
        url = f"http://127.0.0.1:{port}/Default"
        theirs, _said = timed("CodeChecker", "store", results, "--name", "lint", "--url", url)
        stored = len(json.loads(timed("CodeChecker", "cmd", "results", "lint", "--url", url, "-o", "json")[1]))
    inside = float(re.findall(r"in ([\d.]+) seconds", (scratch / "cc.log").read_text())[-1])
    print(f"SARIF: {ours:.2f} s. CodeChecker stored {stored:,} in {theirs:.1f} s, {inside:.1f} s of it in its server")
    print(f"  {inside / ours:.1f} times faster than its server, and {theirs / ours:.1f} than its command")


def bare_sqlite(folder: Path, scratch: Path) -> float:
    (scratch / "bare.db").unlink(missing_ok=True)
    start = time.perf_counter()
    with sqlite3.connect(scratch / "bare.db") as bare:
        bare.execute("CREATE TABLE reports (id INTEGER PRIMARY KEY, name TEXT, body TEXT)")
        bare.execute("CREATE VIRTUAL TABLE words USING fts5 (body, content = reports, content_rowid = id)")
        bare.executemany(
            "INSERT INTO reports VALUES (NULL, ?, ?)", ((it.name, it.read_text()) for it in folder.iterdir())
        )
        bare.execute("INSERT INTO words (rowid, body) SELECT id, body FROM reports")
    return time.perf_counter() - start


def bare_postgres(folder: Path, scratch: Path) -> float:
    with temporary(scratch) as database:
        start = time.perf_counter()
        with (scratch / "bare.csv").open("w") as table:
            csv.writer(table).writerows((it.name, it.read_text().replace("\0", "")) for it in folder.iterdir())
        words = "words tsvector GENERATED ALWAYS AS (to_tsvector('simple', body)) STORED"
        psql(database.url, f"CREATE TABLE reports (id BIGSERIAL PRIMARY KEY, name TEXT, body TEXT, {words})")
        psql(database.url, "CREATE INDEX ON reports USING gin (words)")
        psql(database.url, f"\\copy reports (name, body) FROM '{scratch}/bare.csv' CSV")
        return time.perf_counter() - start


def against_bare_insert(name: str, texts: list[str], scratch: Path) -> None:
    """Each time is the less of two."""
    folder, bare = scratch / name, bare_postgres if POSTGRES else bare_sqlite
    folder.mkdir()
    size = sum((folder / f"bug_{number}.md").write_text(text) for number, text in enumerate(texts))
    ours, theirs = [], []
    for _try in range(2):
        theirs.append(bare(folder, scratch))
        with temporary(scratch) as database:
            seconds, said = casebook(database, "import", folder, "--repo", "lib")
        assert f"{len(texts):,} new" in said, said
        ours.append(seconds)
    print(f"{len(texts):,} {name} reports of {size // len(texts):,} bytes: {min(ours):.2f} s")
    print(f"  bare {min(theirs):.2f} s; {min(ours) / min(theirs):.1f} times that")


def reports(_: Path, scratch: Path) -> None:
    generator = Generator(3)
    against_bare_insert("generated", [generator.report("lib") for _ in range(STEP)], scratch)
    study = [path.read_text() for path in sorted(STUDY.glob("*/bug_reports/*.md"))]
    against_bare_insert("real", [f"{text}\n\nCopy {copy}\n" for copy in range(11) for text in study], scratch)


def flat(_: Path, scratch: Path) -> None:
    generator, costs = Generator(4), []
    with temporary(scratch) as database:
        for _step in range(10):
            generator.write_runs(scratch / "runs.jsonl", STEP, repos=1)
            costs.append(casebook(database, "import", scratch / "runs.jsonl")[0] * 1000 / STEP)
    print("ms per finding, in each 10,000:", *(f"{cost:.2f}" for cost in costs), f"({costs[-1] / costs[0]:.2f} times)")


def memory(_: Path, scratch: Path) -> None:
    runs = scratch / "runs.jsonl"
    Generator(7).write_runs(runs, STEP, repos=1)
    with temporary(scratch) as database:
        timed("/usr/bin/time", "-o", scratch / "peak", "-f", "%M", BINARY, "--database", database.url, "import", runs)
    print(f"The command: peak {int((scratch / 'peak').read_text()) * 1024 / 1e6:.0f} MB")
    body = runs.read_text()
    with temporary(scratch) as database, signed_in(database, scratch) as (admin, pid):
        for count in [1, 8]:
            paths = [f"/api/v1/imports?repo=repo{count}-{number}" for number in range(count)]
            with ThreadPoolExecutor(count) as crowd:
                list(crowd.map(lambda path: Client(admin.port, admin.headers).ask(path, body), paths))
            print(f"The server, {count} at once, of {len(body) / 1e6:.0f} MB each: peak {peak_megabytes(pid):.0f} MB")


def ci(_: Path, scratch: Path) -> None:
    """Each run has 2,000 passing tests."""
    generator, figures = Generator(8), []
    with temporary(scratch) as database, signed_in(database, scratch) as (client, _pid):
        uploads = []
        for number in range(1, 4_001):
            junit = generator.junit(number, tests=2_000)
            seconds, reply = client.ask(f"/api/v1/imports?repo=lib&branch=main&revision={number:07}", junit)
            uploads.append(seconds)
            if number in [40, 400, 4_000]:
                (run,) = json.loads(reply)["run_ids"]
                pages = [percentile(client.times([it] * 20), 0.5) for it in [f"/runs/{run}", "/runs", "/properties"]]
                figures.append((number, database.size(), [percentile(uploads[-20:], 0.5), *pages]))
    first_number, first_size, first_times = figures[0]
    print(f"Medians in ms of an upload, a run's page, Runs and Properties. A file has {len(junit):,} bytes")
    for number, size, times in figures:
        growth = [f"{now:.1f} ({now / first:.2f} times)" for now, first in zip(times, first_times)]
        print(f"  at {number:,} runs and {size / 1e6:.0f} MB:", ", ".join(growth))
    print(f"  Each run adds {(size - first_size) / (number - first_number) / len(junit):.2f} of its file's size")
