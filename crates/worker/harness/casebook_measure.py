"""Two measurements beside a finding's own checks: how often its inputs fail, and what its patch does to nearby tests."""

import contextlib
import functools
import importlib
import inspect
import os
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hypothesis
import pytest
from casebook_pytest import configure_hypothesis, options_for, run_pytest
from casebook_raised import Json

MOST_INPUTS = 100
COUNTING_SECONDS = 2
NEARBY_SECONDS = 10


class Counter:
    """A pytest plugin that lets no failure stop one property test."""

    def __init__(self, name: str) -> None:
        self.name, self.failed, self.tried = name, 0, 0

    def counting(self, test: Callable[..., Any]) -> Callable[..., Any]:
        end = time.monotonic() + COUNTING_SECONDS

        @functools.wraps(test)
        def counted(*arguments: Any, **given: Any) -> None:
            if self.tried >= MOST_INPUTS or time.monotonic() > end:
                raise KeyboardInterrupt
            try:
                test(*arguments, **given)
            except hypothesis.errors.HypothesisException:
                raise
            except (Exception, pytest.fail.Exception):  # noqa: BLE001
                self.failed += 1
            self.tried += 1

        return counted

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [
            it for it in items if getattr(it, "originalname", None) == self.name and hasattr(it.obj, "hypothesis")
        ][:1]
        for item in items:
            item.obj.hypothesis.inner_test = self.counting(item.obj.hypothesis.inner_test)


class Recorder:
    """A pytest plugin. The tests that name the target go first, since time may run out."""

    def __init__(self, request: Json, roots: list[str]) -> None:
        self.request, self.roots = request, roots
        self.outcomes: dict[str, bool] = {}
        self.tests: dict[str, Json] = {}
        self.end = time.monotonic() + NEARBY_SECONDS
        self.error: str | None = None

    def describe(self, item: Any) -> Json:
        lines, line = ["(Its source cannot be shown.)"], 1
        with contextlib.suppress(Exception):
            lines, line = inspect.getsourcelines(item.obj)
        path = next(
            (str(item.path).removeprefix(f"{it}/") for it in self.roots if item.path.is_relative_to(it)), item.path.name
        )
        passage = {
            "kind": "test",
            "path": path[:300],
            "line": line,
            "text": textwrap.dedent("".join(lines[:40]))[:1500],
        }
        return {"name": f"{path}::{item.nodeid.partition('::')[2]}"[:300], "passage": passage}

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        described = [(self.describe(item), item) for item in items]
        only = self.request["only"]
        described = [it for it in described if only is None or it[0]["name"] in only]
        described.sort(key=lambda it: self.request["name"] not in it[0]["passage"]["text"])
        self.tests = {item.nodeid: test for test, item in described}
        items[:] = [item for _, item in described]

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value.__cause__ or call.excinfo.value
            self.error = f"{type(error).__name__}: {error}"[:200]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" and not report.skipped:
            self.outcomes[report.nodeid] = self.outcomes.get(report.nodeid, True) and report.passed
        elif report.when == "teardown" and report.failed and report.nodeid in self.outcomes:
            # Projects check in a fixture that a test has left nothing behind.
            self.outcomes[report.nodeid] = False

    def pytest_runtest_teardown(self, item: Any) -> None:
        if time.monotonic() > self.end:
            item.session.shouldstop = "its time is up"

    def results(self) -> Json:
        ran = [(self.tests[key], passed) for key, passed in self.outcomes.items() if key in self.tests]
        failed = [{"id": test["name"], "test": test} for test, passed in ran if not passed]
        return {"passed": [test["name"] for test, passed in ran if passed], "failed": failed[:50], "error": self.error}


def keep_tested_code(source: Path, file: Path, own: list[str]) -> None:
    """A project's source holds its code too, unbuilt and unpatched. Only the tests may be imported from there."""
    for name in own:
        if (source / name).is_dir() or (source / f"{name}.py").is_file():
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    parts = file.parent.relative_to(source).parts
    start = next((at for at, part in enumerate(parts) if part in own), len(parts))
    with contextlib.suppress(Exception):
        for end in range(start + 1, len(parts) + 1):
            importlib.import_module(".".join(parts[start:end])).__path__.append(str(source.joinpath(*parts[:end])))


def failure_rate(request: Json) -> Json:
    Path("test_finding.py").write_text(request["code"])
    counter = Counter(request["name"])
    run_pytest(request, [*options_for(request["paths"], [request["name"]]), "test_finding.py"], counter)
    return {"failed": counter.failed, "tried": counter.tried}


def nearby_tests(request: Json) -> Json:
    roots = [it for it in (request["tree"], request["extras"]) if it]
    files = [next(f"{it}/{file}" for it in roots if os.path.exists(f"{it}/{file}")) for file in request["files"]]
    for file in map(Path, files):
        if not file.is_relative_to(request["tree"]):
            keep_tested_code(Path(request["extras"]), file, request["own"])
    recorder = Recorder(request, roots)
    options = ["-pno:cacheprovider", "--continue-on-collection-errors", "-c", os.devnull, "--rootdir", "/"]
    run_pytest(request, [*options_for(request["paths"], None), *options, *files], recorder)
    return recorder.results()


def perform(request: Json) -> Json:
    configure_hypothesis(request)
    return failure_rate(request) if request["task"] == "rate" else nearby_tests(request)
