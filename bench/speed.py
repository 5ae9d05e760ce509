"""Measure a release build: `python3 bench/speed.py FOLDER [PART...]`. Databases are kept in FOLDER, and used again.
With `CASEBOOK_POSTGRES=postgres://USER@HOST/postgres`, they are kept on that server as `casebook_bench_*`.

sarif    import 10,000 SARIF results, against CodeChecker (on PATH)
reports  import 10,000 Markdown reports, against a bare insert with a text index; it reads ../shared/data/study
flat     import cost per finding as one repo grows to 100,000
memory   peak memory of the command and the server during large imports
ci       size and speed as a repo grows to 4,000 CI runs
listing  the list API at 100,000 findings, against Datasette (on PATH)
scale    pages at 1,000,000 findings, against the same at 10,000; it takes a quarter of an hour and 10 GB on SQLite,
         and an hour on PostgreSQL; `CASEBOOK_BENCH_FINDINGS` sets another size than the million
load     50 reviewers while 20 workers upload, at 100,000 findings
mending  verdicts during a merge, an undo and a deletion
"""

import sys
import tempfile
from pathlib import Path

from speed_of_imports import ci, flat, memory, reports, sarif
from speed_of_pages import listing, scale
from speed_under_load import load, mending

if __name__ == "__main__":
    parts = {part.__name__: part for part in [memory, sarif, reports, flat, ci, listing, scale, load, mending]}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    kept = Path(sys.argv[1]).resolve()
    kept.mkdir(exist_ok=True)
    for chosen in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory(dir=kept) as scratch:
            parts[chosen](kept, Path(scratch))
