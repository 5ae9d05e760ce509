"""The parts of speed.py that measure pages and lists."""

import csv
import io
import os
import sqlite3
from pathlib import Path

from databases import Database
from fill import filled
from generate import Generator
from harness import Client, casebook, free_port, peak_megabytes, percentile, serving, signed_in

TRIES = 200
FEW = 40
LARGE = int(os.environ.get("CASEBOOK_BENCH_FINDINGS", "1_000_000"))


def listing(folder: Path, scratch: Path) -> None:
    database, port = filled(folder, 100_000), free_port()
    with signed_in(database, scratch) as (client, _pid):
        ours = percentile(client.times(["/api/v1/findings?limit=50"] * TRIES), 0.5)
    rows = list(csv.DictReader(io.StringIO(casebook(database, "findings", "--format", "csv")[1])))
    # A plain table of the columns that the queue lists, with an index for its order.
    with sqlite3.connect(scratch / "plain.db") as plain:
        plain.execute("CREATE TABLE findings (id INTEGER PRIMARY KEY, repo, title, target, severity, total, rank)")
        plain.executemany(
            "INSERT INTO findings VALUES (:id, :repo, :title, :target, :severity, :score, CAST(:score AS INTEGER))",
            rows,
        )
        plain.execute("CREATE INDEX by_rank ON findings (rank DESC, id)")
    with serving(port, scratch / "datasette.log", "datasette", scratch / "plain.db", "--port", str(port)):
        page = "/plain/findings.json?_sort_desc=rank&_size=50&_nofacet=1&_nosuggest=1"
        theirs = percentile(Client(port).times([page] * TRIES), 0.5)
    print(f"50 findings, median: {ours:.2f} ms. Datasette: {theirs:.2f} ms, or {theirs / ours:.1f} times that")


def pages(database: Database, scratch: Path) -> dict[str, float]:
    """Each page's 95th percentile, and the time of the first report and dashboard after a start."""
    places = database.numbers(
        f"SELECT best_rank, best_id FROM finding_groups WHERE size > 0 ORDER BY id % 1009, id LIMIT {TRIES}"
    )
    words = Generator(1).words
    paths = {
        "queue": ["/queue"] * TRIES,
        "queue, deep pages": [f"/queue?after={rank}_{id}" for rank, id in places],
        "queue, one repo": [f"/queue?repo=repo{id % 10}" for _, id in places],
        "finding": [f"/findings/{id}" for _, id in places],
        "inbox": ["/"] * TRIES,
        "repo": [f"/repos/repo{number % 10}" for number in range(FEW)],
        **{page: [f"/{page}"] * FEW for page in ["outbox", "runs", "properties", "activity", "replays", "campaigns"]},
        "rare word": ["/queue?q=xylograph"] * TRIES,
        "common word": [f"/queue?q={words[number % 10]}" for number in range(FEW)],
        "word in every finding": ["/queue?q=hypothesis"] * FEW,
        "word in 1% to 5%": [f"/queue?q={words[600 + 200 * (number % 10)]}" for number in range(FEW)],
        "without a common word": [f"/queue?q=-{words[20 + number % 10]}" for number in range(FEW)],
        "common prefix": [f"/queue?q={words[number % 10][:4]}*" for number in range(FEW // 2)],
        "is:held": ["/queue?q=is:held"] * 5,
        "is:held, one repo": ["/queue?q=is:held+repo:repo50"] * FEW,
        "report": ["/report"] * FEW,
        "report, one repo": ["/report?repo=repo50"] * FEW,
        "report, one campaign": ["/report?campaign=campaign-1"] * 5,
        "dashboard": ["/repos"] * FEW,
    }
    with signed_in(database, scratch) as (client, pid):
        first = {f"{path}, first time": client.ask(path)[0] * 1000 for path in ["/report", "/repos"]}
        for warming in paths.values():
            client.times(warming[:5])
        figures = {name: percentile(client.times(some), 0.95) for name, some in paths.items()}
        return figures | first | {"peak MB": peak_megabytes(pid)}


def scale(folder: Path, scratch: Path) -> None:
    databases = [filled(folder, findings) for findings in [10_000, LARGE]]
    small, large = (pages(database, scratch) for database in databases)
    for name in small:
        print(f"{name:22} {small[name]:9.1f} {large[name]:9.1f} {large[name] / small[name]:7.1f} times")
