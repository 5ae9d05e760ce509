"""Write a derived test in the manner of the file that it joins."""

import ast
import contextlib
import re
from types import ModuleType
from typing import Any

from casebook_derive import BLANK_LINE, formatted
from casebook_fold import Inliner
from casebook_syntax import (
    ASSERT_METHODS,
    Function,
    Import,
    bound_by,
    called,
    expected_exception,
    names_in,
    parse_expression,
    parse_statement,
)


def uses_unittest(text: str) -> bool:
    return text.count("self.assert") > len(re.findall(r"(?m)^\s*assert |pytest\.raises", text))


def has_return_types(text: str) -> bool:
    tests = [it for it in ast.walk(ast.parse(text)) if isinstance(it, Function) and it.name.startswith("test")]
    return sum(it.returns is not None for it in tests) * 2 > len(tests)


def imported_values(source: ast.Module) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for node in source.body:
        if isinstance(node, Import):
            with contextlib.suppress(Exception):
                exec(ast.unparse(node), values)  # noqa: S102
    return {name: value for name, value in values.items() if not name.startswith("__")}


class DirectNames(ast.NodeTransformer):
    """Replaces `module.name` with `name`, where the host has imported that name, or others of that module."""

    def __init__(self, source: ast.Module, host: ast.Module) -> None:
        self.ours, self.theirs = imported_values(source), imported_values(host)
        self.taken = names_in(source) | {it.id for it in ast.walk(host) if isinstance(it, ast.Name)}
        self.their_modules = {it.module for it in host.body if isinstance(it, ast.ImportFrom) and not it.level}
        self.variables = {
            it.id for it in ast.walk(source) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
        }
        self.imports: set[str] = set()

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        module = self.module_at(node.value)
        value = getattr(module, node.attr, None) if module else None
        # A test that sets a module's attribute means that very one.
        is_read = callable(value) and isinstance(node.ctx, ast.Load) and node.attr not in self.variables
        if not is_read or not self.suits_host(module, node.attr):
            return self.generic_visit(node)
        self.imports.add(f"from {module.__name__} import {node.attr}")
        return ast.Name(node.attr, ast.Load())

    def suits_host(self, module: ModuleType, name: str) -> bool:
        if name in self.ours:
            return False
        if name in self.theirs:
            return self.theirs[name] is getattr(module, name)
        has_module = any(it is module for it in self.theirs.values())
        return name not in self.taken and module.__name__ in self.their_modules and not has_module

    def module_at(self, node: ast.expr) -> Any:
        value = None
        if isinstance(node, ast.Name):
            value = self.ours.get(node.id)
        elif isinstance(node, ast.Attribute):
            value = getattr(self.module_at(node.value), node.attr, None)
        return value if isinstance(value, ModuleType) else None


def reuse_imports(source: ast.Module, host: ast.Module) -> None:
    """Where the host reaches a thing through a module that it has imported, the test does so too."""
    theirs = imported_values(host)
    modules = {name: value for name, value in theirs.items() if isinstance(value, ModuleType)}
    for name, value in imported_values(source).items():
        ways = [other for other, module in modules.items() if module is value]
        ways += [f"{other}.{name}" for other, module in modules.items() if vars(module).get(name) is value]
        # Any module may happen to have imported the same standard one.
        is_own_way = bool(ways) and (not isinstance(value, ModuleType) or "." not in ways[0])
        if name not in theirs and is_own_way:
            Inliner(name, parse_expression(ways[0])).visit(source)


def method_call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(parse_expression(f"self.{method}"), list(arguments), [])


def as_assert_method(condition: ast.expr) -> ast.Call:
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        return method_call("assertFalse", condition.operand)
    if isinstance(condition, ast.Call) and called(condition) == "isinstance":
        return method_call("assertIsInstance", *condition.args)
    if not (isinstance(condition, ast.Compare) and len(condition.ops) == 1):
        return method_call("assertTrue", condition)

    method, right = ASSERT_METHODS[type(condition.ops[0])], condition.comparators[0]
    if method in ("assertIs", "assertIsNot") and ast.unparse(right) == "None":
        return method_call(f"{method}None", condition.left)
    return method_call(method, condition.left, right)


class Unittest(ast.NodeTransformer):
    def __init__(self) -> None:
        self.caught: set[str] = set()

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        self.generic_visit(node)
        return ast.copy_location(ast.Expr(as_assert_method(node.test)), node)

    def visit_With(self, node: ast.With) -> ast.AST:
        raises = expected_exception(node)
        if raises and called(raises) == "pytest.raises":
            pattern = [it.value for it in raises.keywords if it.arg == "match"]
            item = node.items[0]
            item.context_expr = method_call("assertRaisesRegex" if pattern else "assertRaises", *raises.args, *pattern)
            if isinstance(item.optional_vars, ast.Name):
                self.caught.add(item.optional_vars.id)
                item.optional_vars.id = "cm"
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "value" and ast.unparse(node.value) in self.caught:
            return parse_expression("cm.exception")
        return self.generic_visit(node)


def wrap_in_class(source: ast.Module, test: Function, subject: str) -> None:
    name = "".join(word[:1].upper() + word[1:] for word in subject.split("_"))
    case = parse_statement(f"class Test{name}(unittest.TestCase): pass")
    vars(case)["body"] = [test]
    test.args.args.insert(0, ast.arg("self"))
    source.body[source.body.index(test)] = case
    source.body.insert(0, parse_statement("import unittest"))


def keep_blank_lines(test: Function, code: str) -> None:
    lines = code.split("\n")
    for node in test.body[1:]:
        if not lines[node.lineno - 2].strip():
            test.body.insert(test.body.index(node), parse_statement(BLANK_LINE))


def layout_of(text: str) -> list[str]:
    """ruff's settings for code that is to look like this text."""
    has_single_quotes = text.count("'") > re.sub('"""', "", text).count('"')
    width = 79 if max(map(len, text.split("\n"))) <= 79 else 88
    return [f"format.quote-style='{'single' if has_single_quotes else 'double'}'", f"line-length={width}"]


def adapt(code: str, model: str, subject: str, own: list[str], *, is_joined: bool, becomes_method: bool) -> str:
    """`model` is the text of the file that the test joins or, unless `is_joined`, of one that will lie beside it."""
    source = ast.parse(code)
    tests = [it for it in source.body if isinstance(it, Function) and it.name.startswith("test")]
    if not tests:
        return code
    test = tests[0]
    keep_blank_lines(test, code)
    if has_return_types(model):
        test.returns = ast.Constant(None)
    if is_joined:
        host = ast.parse(model)
        direct = DirectNames(source, host)
        direct.visit(source)
        source.body[:0] = map(parse_statement, sorted(direct.imports))
        reuse_imports(source, host)

    # unittest has no fixtures, and runs no coroutine.
    if uses_unittest(model) and not test.args.args and isinstance(test, ast.FunctionDef):
        Unittest().visit(test)
        if not becomes_method:
            taken = {name for it in ast.parse(model).body for name in bound_by(it)} if is_joined else set()
            wrap_in_class(source, test, test.name[5:] if f"Test{subject}" in taken else subject)
    return formatted(ast.unparse(ast.fix_missing_locations(source)), own, layout_of(model))
