"""The expected and the actual value of an assertion that has failed."""

import ast
import contextlib
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

from casebook_syntax import ASSERT_METHODS, called, expected_exception, names_from_code, names_in, negated

LONGEST = 280
Mismatch = dict[str, str]


def failed_statement(source: ast.Module, line: int) -> ast.stmt:
    """The innermost one that holds this line."""
    holders = [it for it in ast.walk(source) if isinstance(it, ast.stmt) and it.lineno <= line <= (it.end_lineno or 0)]
    return max(holders, key=lambda it: it.lineno)


def comparison_in(statement: ast.stmt) -> ast.Compare | None:
    if isinstance(statement, ast.Assert) and isinstance(statement.test, ast.Compare):
        return statement.test if len(statement.test.ops) == 1 else None
    for operator, method in ASSERT_METHODS.items():
        if called(statement) == f"self.{method}":
            left, right, *_ = vars(statement)["value"].args
            return ast.Compare(left, [operator()], [right])
    return None


def value_of(expression: ast.expr, frame: FrameType) -> Any:
    return eval(ast.unparse(expression), frame.f_globals | dict(frame.f_locals))


def of_comparison(comparison: ast.Compare, frame: FrameType, from_code: set[str]) -> Mismatch | None:
    # The values are worked out a second time, which tells nothing if they have changed.
    if value_of(comparison, frame):
        return None
    left, operator, right = comparison.left, comparison.ops[0], comparison.comparators[0]
    is_right_actual = bool(names_in(right) & from_code) and not names_in(left) & from_code
    actual, expected = (right, left) if is_right_actual else (left, right)
    actual_text, expected_text = (repr(value_of(side, frame)) for side in (actual, expected))

    is_equality = isinstance(operator, (ast.Eq, ast.Is))
    if " at 0x" in actual_text + expected_text or (is_equality and actual_text == expected_text):
        return {"expected": ast.unparse(comparison), "actual": ast.unparse(negated(comparison))}
    if is_equality:
        return {"expected": expected_text, "actual": actual_text}
    value = ast.Name(expected_text)
    demand = ast.Compare(value, [operator], [right]) if is_right_actual else ast.Compare(left, [operator], [value])
    return {"expected": ast.unparse(demand), "actual": f"{ast.unparse(actual)} is {actual_text}"}


def of_statement(error: BaseException, file: str) -> Mismatch | None:
    frame, line = [it for it in traceback.walk_tb(error.__traceback__) if it[0].f_code.co_filename == file][-1]
    source = ast.parse(Path(file).read_text())
    statement = failed_statement(source, line)
    if (raises := expected_exception(statement)) and "not raise" in str(error).lower():
        return {"expected": f"{ast.unparse(raises.args[0])} is raised", "actual": "Nothing is raised"}
    comparison = comparison_in(statement)
    return of_comparison(comparison, frame, names_from_code(source)) if comparison else None


def mismatch_of(error: BaseException, file: str) -> Mismatch | None:
    """`file` is the test's. None if the assertion compares no two values."""
    with contextlib.suppress(Exception):
        if found := of_statement(error, file):
            return {side: text if len(text) <= LONGEST else f"{text[:LONGEST]}…" for side, text in found.items()}
    return None
