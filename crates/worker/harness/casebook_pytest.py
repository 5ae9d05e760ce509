"""Run tests under pytest and Hypothesis, and note the example on which each fails."""

import contextlib
import functools
import importlib
import importlib.metadata
import inspect
import os
import re
import shutil
import sys
import time
import unittest
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pytest
from casebook_hypothesis import SeedOption, configure, is_reported_input, multiply_cases
from casebook_raised import FilesUnderTest, Json, leaves
from casebook_values import Writer
from hypothesis import configuration, strategies

# Each plugin costs time in every run. A repo's own settings may name these, so its own tests keep them.
UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml pastebin setuponly setupplan threadexception unraisableexception"
)
NOT_IMPORTED = re.compile(r"could not import '([\w.]+)'")


def warm_up() -> None:
    """Load what every test would load. Hypothesis's table of characters was computed with the tools."""
    from _pytest.config import default_plugins

    storage = Path(os.environ["SCRATCH"], "hypothesis")
    with contextlib.suppress(OSError):
        shutil.copytree(Path(os.environ["TOOLS"], "hypothesis"), storage, dirs_exist_ok=True)
    configuration.set_hypothesis_home_dir(storage)
    for plugin in default_plugins:
        with contextlib.suppress(ImportError):
            importlib.import_module(f"_pytest.{plugin}")
    for module in ("pdb", "unittest.mock", "hypothesis.stateful"):
        importlib.import_module(module)
    strategies.text().validate()


class Draws:
    """Stands in for `st.data()`, to note what is drawn."""

    def __init__(self, data: Any, writer: Writer, drawn: list[str | None]) -> None:
        self.data, self.writer, self.drawn = data, writer, drawn

    def draw(self, *arguments: Any, **options: Any) -> Any:
        value = self.data.draw(*arguments, **options)
        self.drawn.append(self.writer.write(value))
        return value


def example_of(item: Any, writer: Writer, inputs: Mapping[str, Any]) -> Json:
    """A test's parameters and drawn inputs as source text, from which a plain test can be derived."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    drawn = {name: value for name, value in inputs.items() if name != "self" and name not in item.funcargs}
    values = {name: writer.write(value) for name, value in (parameters | drawn).items()}
    return {"test": item.originalname, "values": values, "imports": writer.imports, "data": None, "draws": []}


class MoreCases:
    """A pytest plugin that has each property draw more cases than it asks for, and counts them."""

    def __init__(self, times: int, seconds: float) -> None:
        self.times = times
        self.end = time.monotonic() + seconds
        self.cases = 0
        self.is_complete = True

    def counting(self, test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def counted(*arguments: Any, **given: Any) -> Any:
            if time.monotonic() > self.end:
                self.is_complete = False
                raise KeyboardInterrupt
            result = test(*arguments, **given)
            self.cases += 1
            return result

        return counted

    def pytest_collection_finish(self, session: Any) -> None:
        properties = {it.obj for it in session.items if hasattr(getattr(it, "obj", None), "hypothesis")}
        for test in properties:
            multiply_cases(test, self.times)
            if not inspect.iscoroutinefunction(test.hypothesis.inner_test):
                test.hypothesis.inner_test = self.counting(test.hypothesis.inner_test)


class Watcher:
    """A pytest plugin."""

    def __init__(self, tested: FilesUnderTest, only: str | None) -> None:
        self.tested, self.only = tested, only
        self.ran = False
        self.raised: list[Json] = []
        self.skipped_for: str | None = None
        self.examples: list[tuple[BaseException, Json]] = []

    @pytest.fixture(name="self")
    def stand_in(self) -> unittest.TestCase:
        """For a method that was quoted without its class."""
        return unittest.TestCase()

    def noting(self, test: Callable[..., Any], item: Any) -> Callable[..., Any]:
        """The values are written down before the test runs, since it may change them."""

        @functools.wraps(test)
        def noted(*arguments: Any, **given: Any) -> Any:
            if not is_reported_input():
                return test(*arguments, **given)
            call, writer = inspect.signature(test).bind(*arguments, **given), Writer(vars(item.module))
            data = [name for name, value in call.arguments.items() if isinstance(value, strategies.DataObject)]
            example = example_of(item, writer, {name: it for name, it in call.arguments.items() if name not in data})
            for name in data:
                example["data"], call.arguments[name] = name, Draws(call.arguments[name], writer, example["draws"])
            try:
                return test(*call.args, **call.kwargs)
            except BaseException as error:
                self.examples.append((error, example))
                raise

        return noted

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        if any(item.get_closest_marker("asyncio") for item in items) and not config.pluginmanager.has_plugin("asyncio"):
            self.skipped_for, items[:] = "pytest_asyncio", []
        items[:] = [item for item in items if self.only in (None, getattr(item, "originalname", item.name))]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        handle = getattr(getattr(item, "obj", None), "hypothesis", None)
        if handle and not inspect.iscoroutinefunction(handle.inner_test):
            handle.casebook_test = getattr(handle, "casebook_test", handle.inner_test)
            handle.inner_test = self.noting(handle.casebook_test, item)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped and (found := NOT_IMPORTED.search(str(report.longrepr))):
            self.skipped_for = found[1]

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.pytest_collectreport(report)
        self.ran |= report.when == "call" and not report.skipped

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        error = call.excinfo.value
        if type(error).__name__ == "CollectError":
            error = error.__cause__ or error
        print(f"\n{report.capstdout[-2000:]}".rstrip(), f"--- {node.name}", sep="\n", file=sys.__stderr__)
        for each in leaves(error):
            self.tested.show(each)
            example = next((it for raised, it in self.examples if raised is each), None)
            if call.when == "call" and hasattr(node, "originalname") and not hasattr(node.obj, "hypothesis"):
                example = example_of(node, Writer(vars(node.module)), {})
            self.raised.append(self.tested.describe(each) | {"outside_test": call.when != "call", "example": example})


def has_plugins(paths: list[str]) -> bool:
    files = (file for path in paths for file in Path(path).glob("*.dist-info/entry_points.txt"))
    return any(b"[pytest11]" in file.read_bytes() for file in files)


def options_for(paths: list[str], names: list[str] | None) -> list[str]:
    """pytest's options for a file of a report, whose tests have these names, or else for tests of the repo's own."""
    if not has_plugins(paths):
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-q", "--tb=no", "--no-header", "-rN", "--disable-warnings", "-o", "addopts=", "-pno:hypothesispytest"]
    if names is None:
        return options
    alone = ["-c", os.devnull, "--rootdir", ".", "--confcutdir", ".", "-o", f"python_functions=test {' '.join(names)}"]
    return [*options, *(f"-pno:{name}" for name in UNUSED_PLUGINS.split()), *alone]


def configure_hypothesis(request: Json) -> None:
    """Call it before any test is imported, since a test takes its settings then."""
    configure(shrink=bool(request.get("shrink")), target_file=request.get("target_file"))


def skip_broken_plugins() -> None:
    """One that cannot be imported would stop pytest, though few tests need it."""
    load = importlib.metadata.EntryPoint.load

    def load_or_skip(entry: importlib.metadata.EntryPoint) -> Any:
        try:
            return load(entry)
        except ImportError as error:
            if entry.group != "pytest11":
                raise
            print(f"pytest's plugin {entry.name} is left out: {error}", file=sys.__stderr__)
            return object()

    setattr(importlib.metadata.EntryPoint, "load", load_or_skip)  # noqa: B010


def run_pytest(request: Json, arguments: list[str], *plugins: object) -> int | pytest.ExitCode:
    """With the request's seed, so that the same request draws the same inputs."""
    seed = request.get("seed") or 0
    skip_broken_plugins()
    return pytest.main([f"--hypothesis-seed={seed}", *arguments], plugins=[SeedOption(), *plugins])


def run_tests(tested: FilesUnderTest, request: Json, names: list[str], report: Json) -> None:
    configure_hypothesis(request)
    own_test = request.get("own_test")
    watcher = Watcher(tested, own_test["name"] if own_test else None)
    more = [MoreCases(**request["more"])] if "more" in request else []
    status = run_pytest(request, [*options_for(tested.paths, None if own_test else names), tested.file], watcher, *more)
    report["raised"] += watcher.raised
    for plugin in more:
        report |= {"cases": plugin.cases, "is_complete": plugin.is_complete}
    if not watcher.ran and not watcher.raised and report.get("is_complete", True):
        report["skipped_for"] = watcher.skipped_for
        report["unrunnable"] = "no test ran" if status in (0, 5) else f"pytest could not run it: {status!r}"
