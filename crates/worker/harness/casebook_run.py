"""Run one script or test file, and say what happened. Casebook decides what that means.

Usage: casebook_run.py script|test FILE[::NAME]. The report goes to stdout as JSON, and all that
the code prints goes to stderr.
"""

import ast
import contextlib
import json
import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

SCRATCH = os.environ["SCRATCH"]
TREE = f"{SCRATCH}/tree/"
Json = dict[str, Any]


def reserve_stdout() -> TextIO:
    """Keep stdout for the report."""
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return report


def leaves(error: BaseException) -> Iterator[BaseException]:
    inner = getattr(error, "exceptions", None)
    if isinstance(inner, (tuple, list)) and type(error).__name__.endswith(("Group", "FlakyFailure")):
        for each in inner:
            yield from leaves(each)
    else:
        yield error


def describe(error: BaseException, file: str, depth: int = 0) -> Json:
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__) if "importlib" not in frame.filename]
    message = "(its message cannot be shown)"
    with contextlib.suppress(Exception):
        message = str(error)[:1000].encode(errors="backslashreplace").decode()
    return {
        "name": type(error).__name__,
        "message": message,
        "module": type(error).__module__,
        "is_assertion": isinstance(error, AssertionError) or (type(error).__name__ == "Failed" and file in files),
        "in_test": files[-1:] == [file],
        "in_code": any(it != file and it.startswith((TREE, f"{SCRATCH}/deps/")) for it in files),
        "during": describe(error.__context__, file, depth + 1) if error.__context__ and depth < 3 else None,
    }


def imports_code(source: ast.AST) -> bool:
    """Whether the file imports a module of the tree, or imports by a name that is not known here."""
    names: set[str] = set()
    for node in ast.walk(source):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    tops = {name.split(".")[0] for name in names}
    if tops & {"importlib", "subprocess", "runpy"}:
        return True
    roots = [Path(root) for root in os.environ["PYTHONPATH"].split(":") if f"{root}/".startswith(TREE)]
    return any((root / top).is_dir() or any(root.glob(f"{top}.*")) for root in roots for top in tops)


def run_script(file: str, report: Json) -> None:
    sys.argv = [file]
    try:
        runpy.run_path(file, run_name="__main__")
    except SystemExit as stop:
        report["exit"] = str(stop.code)[:200] if stop.code else None
    except BaseException as error:  # noqa: BLE001
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != file:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        report["raised"] += [describe(each, file) for each in leaves(error)]


def run_tests(subject: str, names: list[str], report: Json) -> None:
    import hypothesis
    import pytest
    from hypothesis.internal.conjecture import engine

    file, _, own_name = subject.partition("::")
    ran: list[str] = []

    class Watcher:
        @pytest.fixture(name="self")
        def stand_in(self) -> unittest.TestCase:
            """For a method that was quoted without its class."""
            return unittest.TestCase()

        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            if own_name:
                items[:] = [item for item in items if getattr(item, "originalname", item.name) == own_name]

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.when == "call" and not report.skipped:
                ran.append(report.nodeid)

        def pytest_exception_interact(self, call: Any) -> None:
            error = call.excinfo.value
            if type(error).__name__ == "CollectError":
                error = error.__cause__ or error
            report["raised"] += [describe(each, os.path.abspath(file)) for each in leaves(error)]

    # A slow machine must not turn a pass into a failure, nor a long shrink a failure into a time-out.
    phases = [phase for phase in hypothesis.Phase if phase.name != "explain"]
    checks = [hypothesis.HealthCheck.too_slow]
    hypothesis.settings.register_profile(
        "replay", database=None, deadline=None, phases=phases, suppress_health_check=checks
    )
    hypothesis.settings.load_profile("replay")
    engine.MAX_SHRINKING_SECONDS = 10
    options = [
        "-q",
        "--tb=short",
        "--no-header",
        "-rN",
        "-p",
        "no:cacheprovider",
        "-p",
        "no:warnings",
        "-o",
        "addopts=",
    ]
    options += [f"--hypothesis-seed={os.environ['CASEBOOK_SEED']}"]
    if not own_name:
        os.chdir(os.path.dirname(file))
        options += ["-c", os.devnull, "--rootdir", ".", "-o", f"python_functions=test {' '.join(names)}"]
    status = pytest.main([*options, file], plugins=[Watcher()])
    if not ran and not report["raised"]:
        report["unrunnable"] = "no test ran" if status in (0, 5) else f"pytest could not run it: {status!r}"


def test_names(source: ast.Module) -> list[str]:
    functions = [node for node in ast.walk(source) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    return [
        it.name
        for it in functions
        if it.name.startswith("test") or any("given(" in ast.unparse(d) for d in it.decorator_list)
    ]


def is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or (
        isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises"))
    )


def observe(mode: str, subject: str) -> Json:
    file = subject.partition("::")[0]
    try:
        source = ast.parse(Path(file).read_text(), file)
    except (SyntaxError, ValueError) as error:
        traceback.print_exception(type(error), error, None)
        return {"unrunnable": f"{type(error).__name__}: {error}"}
    has_assertions = any(map(is_assertion, ast.walk(source)))
    report: Json = {
        "raised": [],
        "has_assertions": has_assertions,
        "imported_code": file != subject or imports_code(source),
    }
    names = test_names(source)
    if mode == "test" and (names or "TestCase" in ast.unparse(source)):
        run_tests(subject, names, report)
    elif mode == "test" and not has_assertions:
        report["unrunnable"] = "it holds no test"
    else:
        os.chdir(os.path.dirname(file))
        run_script(file, report)
    return report


if __name__ == "__main__":
    channel, process = reserve_stdout(), os.getpid()
    observed = observe(*sys.argv[1:])
    if os.getpid() == process:
        json.dump({**observed, "raised": observed.get("raised", [])[:20]}, channel)
        channel.flush()
    # Threads that the code left running must not hold up the end.
    os._exit(0)
