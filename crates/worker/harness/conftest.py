"""What the harness's tests share. Most talk to it as a worker does, since its tasks change the process they run in."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

# A worker says where it has installed pytest and Hypothesis.
os.environ.setdefault("TOOLS", sys.prefix)

LIBRARY = '''\
__all__ = ["halve"]


def halve(number):
    """Half of the number, rounded down."""
    if number >= 100:
        raise ValueError("too large")
    return number // 2


def helper():
    pass
'''


class Harness:
    """A running casebook_serve.py, and a tree that holds the module `lib`."""

    def __init__(self, folder: Path) -> None:
        self.tree = folder / "tree"
        self.tree.mkdir()
        (self.tree / "lib.py").write_text(LIBRARY)
        self.log = folder / "log"
        variables = {"SCRATCH": str(folder), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
        variables["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("casebook_serve.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | variables,
                text=True,
            )

    def reply(self, task: str, **request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        usual = {"task": task, "tree": str(self.tree), "paths": [str(self.tree)], "own": ["lib"]}
        print(json.dumps(usual | request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, task: str, **request: Any) -> Any:
        reply = self.reply(task, **request)
        assert "result" in reply, self.log.read_text()
        return reply["result"]


@pytest.fixture(scope="session")
def harness(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Harness]:
    running = Harness(tmp_path_factory.mktemp("harness"))
    yield running
    running.process.communicate()


@pytest.fixture
def project(tmp_path: Path) -> Any:
    """Writes the files of another tree, and gives the part of a request that chooses it."""

    def write(files: dict[str, str]) -> dict[str, Any]:
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        return {"tree": str(tmp_path), "paths": [str(tmp_path)]}

    return write
