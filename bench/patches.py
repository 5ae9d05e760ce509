"""Export the ready findings of a replayed SQLite database, and try each patch on its project's latest source
distribution, with none of Casebook's code: `python3 bench/patches.py DATABASE_FILE PYTHON`.

It works on a copy, where it stands in for the maintainers. It needs PyPI, git, uv and bubblewrap.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from databases import Sqlite, temporary
from harness import casebook, signed_in, timed

POLICY = ["policy.human_description=false", "policy.min_score=0", "policy.max_open=100", "policy.max_per_day=100"]
GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@localhost"]


def unpack_latest(package: str, folder: Path) -> Path | None:
    """Gives it as a git repo, or nothing if the latest release has only wheels."""
    page = f"https://pypi.org/pypi/{package}/json"
    with urllib.request.urlopen(page) as reply:
        archives = [it for it in json.load(reply)["urls"] if it["packagetype"] == "sdist"]
    if not archives:
        return None
    archive, _ = urllib.request.urlretrieve(
        urllib.parse.urljoin(page, archives[0]["url"]), folder / archives[0]["filename"]
    )
    shutil.unpack_archive(archive, folder / "source", filter="data")
    (source,) = (folder / "source").iterdir()
    for step in [["init"], ["add", "--force", "."], ["commit", "--message", "As released"]]:
        timed(*GIT, "-C", source, *step)
    return source


def outcomes(folder: Path, source: Path, test_file: str) -> dict[str, bool]:
    """Whether each test of the file passes. The source comes before the installed release."""
    report = folder / "junit.xml"
    report.unlink(missing_ok=True)
    sandbox = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", str(folder), str(folder)]
    roots = ":".join(str(source / it) for it in ["src", "lib", "python", "."])
    environment = {"PYTHONPATH": roots, "PYTHONDONTWRITEBYTECODE": "1", "HOME": str(folder), "TMPDIR": str(folder)}
    pytest = [str(folder / "venv/bin/python"), "-m", "pytest", "-o", "addopts=", f"--junitxml={report}", test_file]
    command = [*sandbox, "--clearenv", *(word for pair in environment.items() for word in ["--setenv", *pair]), *pytest]
    subprocess.run(command, cwd=source, capture_output=True, timeout=900, check=False)
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
    run = [it for it in cases if it.find("skipped") is None]
    return {f"{it.get('classname')}.{it.get('name')}": not (it.findall("failure") + it.findall("error")) for it in run}


def try_patch(package: str, patch: str, test_file: str, folder: Path) -> str:
    source = unpack_latest(package, folder)
    if not source:
        return "no source distribution"
    timed("uv", "venv", "--python", sys.argv[2], folder / "venv")
    timed("uv", "pip", "install", "--python", folder / "venv", package, "pytest", "pytest-cov")
    place = "its own test file" if (source / test_file).exists() else "a new test file"
    released = outcomes(folder, source, test_file)
    mailed = patch.encode()
    if subprocess.run([*GIT, "am", "--keep-cr"], input=mailed, cwd=source, capture_output=True, check=False).returncode:
        return "does not apply"
    fixed = outcomes(folder, source, test_file)
    timed(*GIT, "-C", source, "checkout", "HEAD~", "--", ".", f":!{test_file}")
    unfixed = outcomes(folder, source, test_file)
    added = fixed.keys() - released.keys()
    if not added or not all(fixed[test] for test in added) or all(unfixed.get(test, True) for test in added):
        return f"applies, but its test was not seen to fail and then pass, in {place}"
    if any(passed and not fixed.get(test) for test, passed in released.items()):
        return "breaks another test"
    return f"holds, in {place}"


def main(scratch: Path) -> None:
    original, results = Sqlite(Path(sys.argv[1]).parent, Path(sys.argv[1]).stem), Counter[str]()
    original.numbers("PRAGMA wal_checkpoint(TRUNCATE)")
    with temporary(scratch, original) as database, signed_in(database, scratch) as (admin, _pid):
        ready: list[Any] = json.loads(admin.ask("/api/v1/findings?grouped=true&limit=5000&q=is:ready")[1])
        for finding in ready:
            path, repo = f"/api/v1/findings/{finding['id']}", finding["repo"]
            casebook(database, "settings", repo, *POLICY)
            admin.ask(f"{path}/decision", '{"decision": "accepted"}')
            holds = {it["kind"] for it in json.loads(admin.ask(f"{path}/preview")[1])["holds"]} - {"no_forge"}
            if holds:
                result = f"held by the gate: {', '.join(sorted(holds))}"
            else:
                patch = json.loads(admin.ask(f"{path}/export")[1])["patch"]
                package = json.loads(admin.ask(f"{path}/replay-order")[1])["recipe"]["package"].split("==")[0]
                with tempfile.TemporaryDirectory(dir=scratch) as folder:
                    test_file = re.findall(r"^\+\+\+ b/(.*\.py)", patch, re.MULTILINE)[-1]
                    result = try_patch(package, patch, test_file, Path(folder))
            results[result] += 1
            print(f"#{finding['id']} {repo}: {result}", flush=True)
    for result, count in results.most_common():
        print(f"{count:3} {result}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
