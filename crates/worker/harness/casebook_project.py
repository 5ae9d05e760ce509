"""Run the project's own tests, in a copy of its source and with its own settings for pytest."""

import contextlib
import inspect
import os
import re
import signal
import sys
import textwrap
import time
from collections import defaultdict
from collections.abc import Iterator
from types import FrameType
from typing import Any

import pytest
from casebook_pytest import configure_hypothesis, run_pytest
from casebook_raised import Json

OPTIONS = """-q --tb=no --no-header -rN --disable-warnings --maxfail=0 --assert=plain --continue-on-collection-errors
    -pno:hypothesispytest -pno:randomly"""
NOT_TESTS = ["docs", "doc", "examples", "benchmarks", "build"]
# Plugins for coverage and speed are not installed, and a project may treat an unknown marker as an error.
MARKERS_OF_ABSENT_PLUGINS = ["no_cover", "benchmark", "xdist_group", "limit_memory"]
# These go last, since time may run out.
SLOW = re.compile(r"integration|functional|benchmark|e2e|stress|slow|perf")
INTERNAL_ERROR = 3
USAGE_ERROR = 4
MOST_FAILURES = 2_000
MOST_SOURCES = 20


class TookTooLong(BaseException):
    """It is no Exception, so that the code under test does not catch it."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise TookTooLong(f"it was still running after {seconds} s")

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def function_of(item: Any) -> str:
    """Such as `tests/test_a.py::TestA::test_b`, for all the parameters of that function."""
    return f"{os.path.relpath(item.path, item.config.invocation_params.dir)}::{item.nodeid.partition('::')[2]}".split(
        "["
    )[0]


def case_of(item: Any) -> str:
    return (function_of(item) + "".join(item.name.partition("[")[1:]))[:300]


def passage_of(item: Any) -> Json:
    lines, line = ["(Its source cannot be shown.)"], 1
    with contextlib.suppress(Exception):
        lines, line = inspect.getsourcelines(item.obj)
    path = function_of(item).partition("::")[0]
    return {"kind": "test", "path": path[:300], "line": line, "text": textwrap.dedent("".join(lines[:40]))[:1500]}


class Selector:
    """A pytest plugin that chooses the tests, and keeps them to their time."""

    def __init__(self, request: Json) -> None:
        self.only = tuple(f"{it}::" for it in request["only"])
        self.skipped = set(request.get("skip", []))
        self.seconds_each = request["seconds_each"]
        self.end = time.monotonic() + request["seconds"]
        self.is_complete = True

    def pytest_configure(self, config: Any) -> None:
        for pattern in ("test.py", "tests.py", "*_tests.py"):
            config.addinivalue_line("python_files", pattern)
        for marker in MARKERS_OF_ABSENT_PLUGINS:
            config.addinivalue_line("markers", marker)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.only:
            items[:] = [it for it in items if f"{function_of(it)}::".startswith(self.only)]
        items[:] = [it for it in items if case_of(it) not in self.skipped]
        items.sort(key=lambda it: bool(SLOW.search(function_of(it).partition("::")[0])))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Iterator[None]:
        yield
        if nextitem and time.monotonic() > self.end:
            self.is_complete = False
            item.session.shouldstop = "its time is up"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with time_limit(self.seconds_each):
            yield

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


class Recorder:
    """A pytest plugin that notes how each test ends."""

    def __init__(self) -> None:
        self.functions: dict[str, Json] = defaultdict(lambda: {"passed": 0, "seconds": 0.0})
        self.failed: dict[str, Json] = {}
        self.unloaded: dict[str, str] = {}
        self.has_passed_call = False

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value.__cause__ or call.excinfo.value
            path = os.path.relpath(node.path, node.config.invocation_params.dir)
            self.unloaded[path] = f"{type(error).__name__}: {error}"[:200]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        report = (yield).get_result()
        function = self.functions[function_of(item)]
        function["seconds"] += call.duration
        if report.failed and len(self.failed) < MOST_FAILURES:
            passage = passage_of(item) if len(self.failed) < MOST_SOURCES else None
            why = call.excinfo.exconly()[:200] if call.excinfo else "it was expected to fail"
            self.failed.setdefault(case_of(item), {"why": why, "in_set_up": call.when == "setup", "passage": passage})
        # A test has passed only after its teardown, in which projects check that it has left nothing behind.
        if call.when == "teardown":
            function["passed"] += self.has_passed_call and report.passed
        self.has_passed_call = call.when == "call" and report.passed


class Reach:
    """A pytest plugin that notes which functions of the project each test calls."""

    def __init__(self, tree: str) -> None:
        self.tree = f"{tree}/"
        self.tests_by_place: dict[str, set[str]] = defaultdict(set)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        codes = {}

        def note(frame: FrameType, _event: str, _details: Any) -> None:
            codes[id(frame.f_code)] = frame.f_code

        sys.settrace(note)
        yield
        sys.settrace(None)
        test = function_of(item)
        for code in codes.values():
            if code.co_filename.startswith(self.tree) and not code.co_name.startswith(("<", "test")):
                self.tests_by_place[f"{code.co_filename.removeprefix(self.tree)}:{code.co_firstlineno}"].add(test)

    def as_bits(self, functions: list[str]) -> dict[str, str]:
        """For each place, a number in hexadecimal with a bit for each of the functions, the first one's the lowest."""
        bits = {name: 1 << index for index, name in enumerate(functions)}
        return {place: f"{sum(bits[it] for it in tests):x}" for place, tests in self.tests_by_place.items()}


def run_project_tests(request: Json, plugins: list[object]) -> tuple[bool, bool]:
    """Gives whether there was time for all, and whether pytest started."""
    os.chdir(request["tree"])
    configure_hypothesis(request)
    files = sorted({it.partition("::")[0] for it in request["only"]})
    arguments = [*OPTIONS.split(), *(files or (f"--ignore={it}" for it in NOT_TESTS))]

    selector = Selector(request)
    status = run_pytest(request, arguments, selector, *plugins)
    if status == USAGE_ERROR:
        # The project's own options often name plugins for coverage or speed, which are not installed.
        status = run_pytest(request, [*arguments, "-o", "addopts=", "-o", "required_plugins="], selector, *plugins)
    return selector.is_complete, status not in (INTERNAL_ERROR, USAGE_ERROR)


def perform(request: Json) -> Json:
    recorder, reach = Recorder(), Reach(request["tree"])
    is_complete, has_started = run_project_tests(request, [recorder, reach] if request["notes_reach"] else [recorder])
    return {
        "functions": [{"id": name, **about} for name, about in recorder.functions.items()],
        "failed": [{"id": name, **about} for name, about in recorder.failed.items()],
        "unloaded": recorder.unloaded,
        "reach": reach.as_bits(list(recorder.functions)),
        "is_complete": is_complete,
        "has_started": has_started,
    }
