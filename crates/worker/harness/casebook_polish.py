"""Make a derived test read as if a person had written it. This runs with the patch, so that the test passes."""

import ast
import re

from casebook_derive import BLANK_LINE, formatted, without_unused
from casebook_fold import fold, uses
from casebook_raised import Json
from casebook_straighten import Straightener
from casebook_syntax import (
    Function,
    Import,
    bound_by,
    is_docstring,
    names_from_code,
    names_in,
    parse_statement,
    rewritten,
)
from casebook_trace import assertion_in, best_assertion, run_traced

# They speak of the report, and not of the code.
REPORTERS_WORDS = """bug bugs crash crashes crashing demonstrate demonstrates demonstration failure hypothesis incorrect
    incorrectly invariant issue prop reproduce reproduction violates violation wrong"""
NEGATIONS = {"no", "not", "dont", "doesnt", "never", "without"}
# A report's title says what the code does wrong, and a test's name what it should do.
OPPOSITES = {
    "accepts": "rejects",
    "allows": "rejects",
    "rejects": "accepts",
    "drops": "keeps",
    "loses": "keeps",
    "ignores": "respects",
    "mutates": "does_not_mutate",
    "modifies": "does_not_modify",
}
CONSEQUENCE = re.compile(r"(?i) (?:caus(?:es|ing)|lead(?:s|ing) to|due to|instead of|breaking|despite) ")
MOST_WORDS = 10
# A test of more statements gets a blank line before its checks.
SHORT_TEST = 4


def words_of_title(title: str, own: list[str]) -> list[str]:
    """Without the path to the target, and without what the bug leads to."""
    title = re.sub(r"(\w+\.)+(?=\w)", "", title)
    title = re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", CONSEQUENCE.split(title)[0])
    words = [it for name in re.findall(r"\w+", title.lower(), re.ASCII) if name not in own for it in name.split("_")]
    return [OPPOSITES.get(it, it) for it in words]


def name_for_behaviour(name: str, own: list[str], title: str | None) -> str:
    """`title` is the report's, for a test that had no name of its own."""
    words = words_of_title(title, own) if title else name.removesuffix("_property").split("_")[1:]
    pairs = zip(["", *words], words, strict=False)
    words = [it for before, it in pairs if it and (it not in REPORTERS_WORDS.split() or before in NEGATIONS)]
    return "_".join(["test", *list(dict.fromkeys(words))[:MOST_WORDS]]) if words else name


def without_narration(node: ast.stmt) -> list[ast.stmt]:
    """An assertion's message tells of the bug, and pytest shows the values anyway."""
    if isinstance(node, ast.Assert):
        node.msg = None
    return [] if is_docstring(node) else [node]


def lift_imports(source: ast.Module, test: Function) -> None:
    imports = [it for it in test.body if isinstance(it, Import)]
    test.body = [it for it in test.body if it not in imports]
    start = sum(isinstance(it, ast.ImportFrom) and it.module == "__future__" for it in source.body)
    source.body[start:start] = [parse_statement("import pytest"), *imports]


def as_from_import(node: ast.stmt) -> ast.stmt:
    """`import a.b as b` is written `from a import b`."""
    found = re.fullmatch(r"import ([\w.]+)\.(\w+) as \2", ast.unparse(node)) if isinstance(node, ast.Import) else None
    return parse_statement(f"from {found[1]} import {found[2]}") if found else node


def is_idle_loop(node: ast.stmt, test: Function) -> bool:
    """One that only looks at values, and leaves none for later."""
    if not isinstance(node, ast.For):
        return False
    statements = [it for it in ast.walk(node) if isinstance(it, ast.stmt)]
    only_looks = all(isinstance(it, (ast.For, ast.If, ast.Break, ast.Continue, ast.Pass)) for it in statements)
    return only_looks and all(len(uses(test, name)) == len(uses(node, name)) for name in names_in(node.target))


def drop_unused_variables(test: Function, from_code: set[str]) -> None:
    """A call of the code under test stays, though its result goes."""

    def change(node: ast.stmt) -> list[ast.stmt]:
        if is_idle_loop(node, test) and not names_in(node) & from_code:
            return []
        names = bound_by(node) if isinstance(node, (ast.Assign, Function)) else set()
        if not names or any(uses(test, name) for name in names):
            return [node]
        if not isinstance(node, ast.Assign) or not names_in(node.value) & from_code:
            return []
        return [ast.Expr(node.value)]

    before = None
    while before != ast.dump(test):
        before = ast.dump(test)
        rewritten(test, change)


def set_checks_apart(test: Function) -> None:
    first_check = next((index for index, it in enumerate(test.body) if assertion_in(it)), 0)
    if len(test.body) > SHORT_TEST and first_check > 1:
        test.body.insert(first_check, parse_statement(BLANK_LINE))


def perform(request: Json) -> Json | None:
    """None if the test does not pass."""
    trace = run_traced(request, request["code"])
    source = ast.parse(request["code"])
    tests = [it for it in ast.walk(source) if isinstance(it, Function) and it.name.startswith("test")]
    if not trace.has_passed or not tests:
        return None
    test = tests[0]
    from_code = names_from_code(source)

    ast.fix_missing_locations(rewritten(test, without_narration))
    test.body = Straightener(trace).block(test.body)
    lift_imports(source, test)
    source.body = [as_from_import(it) for it in source.body]
    # Parsing it again gives the new statements all that the parser's own have.
    test.body = ast.parse("\n".join(ast.unparse(ast.fix_missing_locations(it)) for it in test.body)).body
    drop_unused_variables(test, from_code)
    fold(test)
    drop_unused_variables(test, from_code)
    if not test.body:
        return None

    test.name = name_for_behaviour(test.name, request["own"], request["title"])
    assertion = best_assertion([it for it in ast.walk(test) if isinstance(it, ast.stmt)])
    set_checks_apart(test)
    without_unused(source, next(it for it in source.body if test in ast.walk(it)), set())
    code = formatted(ast.unparse(ast.fix_missing_locations(source)), request["own"])
    return {"name": test.name, "code": code, "assertion": assertion}
