"""Turn a failing property test or script into one plain test, with the failing values written out.

Comments are left out: a report's comments tell of the bug, and would be false beside its fix.
"""

import ast
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from casebook_raised import Json
from casebook_run import test_names
from casebook_syntax import Function, bound_by, called, is_main, names_in, rewritten

BLANK_LINE = "casebook_blank_line"
NARRATION = re.compile(r"(?i)\b(hypothesis|propert(y|ies)|bugs?|demonstrat\w*|reproduc\w*|fails|crashes)\b")


class Underivable(Exception):
    pass


def is_machinery(node: ast.AST) -> bool:
    modules = [it.name for it in node.names] if isinstance(node, ast.Import) else [getattr(node, "module", "") or ""]
    return any(module.split(".")[0] == "hypothesis" for module in modules)


def covers(node: ast.stmt, lines: list[int]) -> bool:
    return any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)


def outer_calls(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        yield from (
            [child] if isinstance(child, (ast.Call, ast.Subscript, ast.Attribute, ast.BinOp)) else outer_calls(child)
        )


def without_noise(source: ast.Module, lines: list[int], machinery: set[str]) -> None:
    """Leave out prints, the agent's own paths, and calls such as `assume`."""

    def change(node: ast.stmt) -> list[ast.stmt]:
        name = called(node)
        is_output = name in ("print", "traceback.print_exc")
        if is_output and covers(node, lines):
            # What fails is one of the calls whose results it prints.
            return [ast.copy_location(ast.Expr(call), node) for call in outer_calls(vars(node)["value"])]
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        is_narration = is_text and (node in source.body or bool(NARRATION.search(ast.unparse(node))))
        is_noise = is_output or is_narration or name.startswith("sys.path.") or name.split(".")[0] in machinery
        return [] if is_noise or is_machinery(node) else [node]

    rewritten(source, change)


def without_unused(source: ast.Module, test: ast.stmt, machinery: set[str]) -> None:
    """Leave out strategies, and the helpers that only other tests used."""

    def is_spare(node: ast.stmt) -> bool:
        used = {name for other in source.body if other is not node for name in names_in(other)}
        has_effect = bool(getattr(node, "decorator_list", None)) or (
            isinstance(node, ast.Assign) and any(isinstance(it, ast.Call) for it in ast.walk(node))
        )
        if node is test or isinstance(node, (ast.Import, ast.ImportFrom)) or bound_by(node) & used:
            return False
        return bool(names_in(node) & machinery) or (bool(bound_by(node)) and not has_effect)

    for node in source.body:
        if node is not test and names_in(node) & machinery:
            machinery = machinery | bound_by(node)
    while spare := next(filter(is_spare, source.body), None):
        source.body.remove(spare)


def expression(name: str, text: str | None) -> ast.expr:
    if text is None:
        raise Underivable(f"the failing value of `{name}` cannot be written as code")
    return ast.parse(text, mode="eval").body


def with_draws(test: Function, example: Json) -> Iterator[str]:
    """Put what was drawn in the place of each `data.draw(…)`, and give the statements that this needs."""
    drawn = [expression(example["data"], text) for text in example["draws"]]
    sites = [it for it in ast.walk(test) if isinstance(it, ast.Call) and called(it) == f"{example['data']}.draw"]
    sites.sort(key=lambda it: (it.end_lineno, it.end_col_offset))
    if len(sites) != len(drawn):
        yield f"drawn = iter({ast.unparse(ast.List(drawn))})"
        drawn = [expression("", "next(drawn)")] * len(sites)

    class Drawn(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            return drawn[sites.index(node)] if node in sites else self.generic_visit(node)

    Drawn().visit(test)


def from_test(source: ast.Module, example: Json, machinery: set[str]) -> tuple[ast.stmt, str]:
    names = set(test_names(source))
    test = next((it for it in ast.walk(source) if isinstance(it, Function) and it.name == example["test"]), None)
    if test is None:
        raise Underivable("the failing test is not a function of its own")
    holder = next(it for it in source.body if test in ast.walk(it))

    def is_other(node: ast.stmt) -> bool:
        is_test_class = isinstance(node, ast.ClassDef) and set(test_names(ast.Module(node.body, []))) & names
        return node not in (test, holder) and bool((bound_by(node) | names_in(node)) & names or is_test_class)

    source.body = [it for it in source.body if it is holder or not (is_other(it) or is_main(it))]
    if isinstance(holder, ast.ClassDef):
        holder.body = [it for it in holder.body if not is_other(it)]
    used = {name for it in test.body for name in names_in(it)}
    values = {name: text for name, text in example["values"].items() if name in used}
    pinned = [f"{name} = {ast.unparse(expression(name, text))}" for name, text in values.items()]
    pinned += with_draws(test, example) if example["data"] else []
    has_self = holder is test and "self" in used
    gone = {*example["values"], example["data"], *(["self"] if holder is test and not has_self else [])}
    test.args.args = [it for it in test.args.args if it.arg not in gone]
    test.args.kwonlyargs, test.args.kw_defaults = [], []
    test.decorator_list = [
        it for it in test.decorator_list if not names_in(it) & machinery and not called(it).endswith("parametrize")
    ]
    start = 0 if ast.get_docstring(test) is None else 1
    test.body[start:start] = ast.parse("\n".join([*pinned, BLANK_LINE] if pinned else [])).body
    test.name = test.name if test.name.startswith("test") else f"test_{test.name}"
    imports = [*example["imports"], *(["import unittest"] if has_self else [])]
    if has_self:
        case = ast.parse("class RegressionTest(unittest.TestCase): pass").body[0]
        vars(case)["body"] = [test]
        source.body[source.body.index(test)] = holder = case
    start = sum(isinstance(it, ast.ImportFrom) and it.module == "__future__" for it in source.body)
    source.body[start:start] = ast.parse("\n".join(imports)).body
    return holder, test.name


def from_script(source: ast.Module, name: str, lines: list[int], was_caught: bool) -> tuple[ast.stmt, str]:
    def change(node: ast.stmt) -> list[ast.stmt]:
        if was_caught and isinstance(node, ast.Try) and any(covers(it, lines) for it in node.body):
            return [*node.body, *node.finalbody]
        return node.body if isinstance(node, ast.If) and is_main(node) else [node]

    if was_caught:
        source.body = [it for it in source.body if it.lineno <= max(lines, default=0)]
    rewritten(source, change)
    is_import = [isinstance(it, (ast.Import, ast.ImportFrom)) for it in source.body]
    start = [*is_import, False].index(False)
    test = ast.parse(f"def {name}(): pass").body[0]
    vars(test)["body"] = source.body[start:] or [ast.Pass()]
    source.body[start:] = [test]
    return test, name


def formatted(code: str, own: list[str], layout: list[str] | None = None) -> str:
    """Without unused imports. `layout` holds more settings for ruff."""
    file = Path("test_derived.py")
    file.write_text(re.sub(rf"(?m)^ *{BLANK_LINE}$", "", code))
    first_party = [it for it in own if it.isidentifier()]
    settings = [f"--config={it}" for it in [f"lint.isort.known-first-party={first_party!r}", *(layout or [])]]
    for command in (["check", "--fix-only", "--unsafe-fixes", "--select", "I,F401,F541,F811,F841"], ["format"]):
        if shutil.which("ruff"):
            subprocess.run(["ruff", *command, "--isolated", "--quiet", "--no-cache", *settings, file], check=False)
    return file.read_text()


def derive(request: Json) -> Json:
    source, example, lines = ast.parse(request["code"]), request.get("example"), request["lines"]
    imports = [it for it in ast.walk(source) if isinstance(it, ast.stmt) and is_machinery(it)]
    machinery = {name for it in imports for name in bound_by(it)}
    without_noise(source, lines, machinery)
    if example:
        test, name = from_test(source, example, machinery)
    else:
        test, name = from_script(source, request["name"], lines, request["was_caught"])
    without_unused(source, test, machinery)
    if needed := names_in(source) & machinery:
        raise Underivable(f"it would still need Hypothesis's `{min(needed)}`")
    code = formatted(ast.unparse(ast.fix_missing_locations(source)), request["own"])
    return {"test": {"name": name, "code": code}}


def perform(request: Json) -> Json:
    try:
        return derive(request)
    except Underivable as why:
        return {"refused": str(why)}
