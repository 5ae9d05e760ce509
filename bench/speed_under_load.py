"""The parts of speed.py in which many requests run at once. A request that fails ends the benchmark."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from databases import temporary
from fill import STEP, filled
from generate import Generator
from harness import Client, casebook, peak_megabytes, percentile, signed_in


def load(folder: Path, scratch: Path) -> None:
    """A reviewer reads a finding and answers it every second or so. A worker uploads a run as often."""
    generator, original = Generator(6), filled(folder, 100_000)
    runs = [[json.dumps(generator.run(f"repo{worker}", 4)) for _ in range(30)] for worker in range(20)]
    stop = threading.Event()
    with temporary(scratch, original) as database, signed_in(database, scratch) as (admin, pid):
        ids = iter(
            [row["id"] for row in json.loads(admin.ask("/api/v1/findings?grouped=true&limit=5000&q=is:open")[1])]
        )

        def review(count: int) -> list[float]:
            client, seconds = Client(admin.port, admin.headers), []
            for _ in range(count):
                time.sleep(random.uniform(0, 2))
                finding = next(ids)
                client.ask(f"/findings/{finding}/pane")
                seconds.append(client.ask(f"/api/v1/findings/{finding}/verdict", '{"verdict": "confirmed"}')[0])
            return seconds

        def upload(bodies: list[str]) -> int:
            client = Client(admin.port, admin.headers)
            return len([client.ask("/api/v1/runs", body) for body in bodies if not stop.wait(random.uniform(0, 2))])

        with ThreadPoolExecutor(70) as crowd:
            workers = [crowd.submit(upload, bodies) for bodies in runs]
            verdicts = [seconds for some in crowd.map(review, [25] * 50) for seconds in some]
            stop.set()
            sent = sum(worker.result() for worker in workers)
        print(f"{len(verdicts):,} verdicts and {sent} uploads, no errors; peak {peak_megabytes(pid):.0f} MB")
        print(f"  verdict p95: {percentile(verdicts, 0.95):.1f} ms")


def confirm_until(stop: threading.Event, client: Client, finding: int) -> list[float]:
    seconds: list[float] = []
    while not stop.wait(0.1):
        verdict = ["confirmed", "discuss"][len(seconds) % 2]
        seconds.append(client.ask(f"/api/v1/findings/{finding}/verdict", json.dumps({"verdict": verdict}))[0])
    return seconds


def mending(folder: Path, scratch: Path) -> None:
    """A reviewer answers in another repo ten times a second, while 10,000 findings are merged, undone or deleted."""
    with temporary(scratch, filled(folder, STEP)) as database:
        for seed, repo in enumerate(["from", "into", "mistake"], 10):
            Generator(seed).write_runs(scratch / "runs.jsonl", STEP, repos=1)
            casebook(database, "import", scratch / "runs.jsonl", "--repo", repo)
        ((last_import,),) = database.numbers("SELECT MAX(id) FROM imports")
        with signed_in(database, scratch) as (admin, _pid), ThreadPoolExecutor(1) as reviewer:
            for action in ["repos/from/merge/into", f"imports/{last_import}/undo", "repos/into/deletion"]:
                stop = threading.Event()
                verdicts = reviewer.submit(confirm_until, stop, Client(admin.port, admin.headers), 1)
                try:
                    seen = json.loads(admin.ask(f"/api/v1/{action}")[1])["version"]
                    seconds = admin.ask(f"/api/v1/{action}", json.dumps({"confirm": seen}))[0]
                finally:
                    stop.set()
                print(f"{action}: {seconds:.1f} s; no request failed; slowest verdict {max(verdicts.result()):.1f} s")
