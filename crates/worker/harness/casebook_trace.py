"""Run a plain test, and see which of its statements run."""

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
from casebook_pytest import options_for, run_pytest
from casebook_raised import Json
from casebook_run import test_names
from casebook_syntax import called, expected_exception

# These hold of nearly any result, right or wrong.
CHECKS_OF_TYPE = {"isinstance", "callable", "hasattr", "assertIsInstance", "assertIsNotNone"}


class Trace:
    """A pytest plugin."""

    def __init__(self, file: Path) -> None:
        self.file = str(file.absolute())
        self.lines: Counter[int] = Counter()
        # The class of each exception, by the line that it came through.
        self.raised: dict[int, type[BaseException]] = {}
        self.has_passed = False

    def note(self, frame: FrameType, event: str, details: Any) -> Any:
        if frame.f_code.co_filename != self.file:
            return None
        if event == "line":
            self.lines[frame.f_lineno] += 1
        elif event == "exception" and details[0] is not StopIteration:
            self.raised[frame.f_lineno] = details[0]
        return self.note

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        sys.settrace(self.note)
        yield
        sys.settrace(None)

    def has_run(self, node: ast.stmt) -> bool:
        return any(self.lines[line] for line in lines_of(node))

    def exception_in(self, node: ast.stmt) -> type[BaseException] | None:
        return next((self.raised[line] for line in lines_of(node) if line in self.raised), None)


def lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def run_traced(request: Json, code: str) -> Trace:
    file = Path("test_traced.py")
    file.write_text(code)
    trace = Trace(file)
    status = run_pytest(request, [*options_for(request["paths"], test_names(ast.parse(code))), str(file)], trace)
    trace.has_passed = status == 0
    return trace


def checks_only_type(condition: ast.expr) -> bool:
    if isinstance(condition, ast.BoolOp):
        verdicts = [checks_only_type(it) for it in condition.values]
        return all(verdicts) if isinstance(condition.op, ast.And) else any(verdicts)
    is_constant = isinstance(condition, ast.Constant)
    return is_constant or called(condition) in CHECKS_OF_TYPE or ast.unparse(condition).endswith(" is not None")


def assertion_in(node: ast.stmt) -> str | None:
    """`value` if the statement checks a value or an exception, and `type` if it only checks a type."""
    method = called(node).split(".")[-1]
    if isinstance(node, ast.Assert):
        return "type" if checks_only_type(node.test) else "value"
    if method.startswith(("assert", "raises")):
        return "type" if method in CHECKS_OF_TYPE else "value"
    return "value" if expected_exception(node) else None


def best_assertion(statements: list[ast.stmt]) -> str:
    kinds = {assertion_in(it) for it in statements}
    return next((kind for kind in ("value", "type") if kind in kinds), "none")


def perform(request: Json) -> str:
    """The best of the assertions that a test reaches."""
    trace = run_traced(request, request["code"])
    statements = [it for it in ast.walk(ast.parse(request["code"])) if isinstance(it, ast.stmt)]
    return best_assertion([it for it in statements if trace.has_run(it)])
