"""Questions about Python source that several tasks ask."""

import ast
import sys
from collections.abc import Callable
from typing import TypeVar

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
Node = TypeVar("Node", bound=ast.AST)

TESTING_TOOLS = {"pytest", "hypothesis", "mock"}
OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
}
# unittest's method for each comparison.
ASSERT_METHODS: dict[type[ast.cmpop], str] = {
    ast.Eq: "assertEqual",
    ast.NotEq: "assertNotEqual",
    ast.Is: "assertIs",
    ast.IsNot: "assertIsNot",
    ast.In: "assertIn",
    ast.NotIn: "assertNotIn",
    ast.Lt: "assertLess",
    ast.LtE: "assertLessEqual",
    ast.Gt: "assertGreater",
    ast.GtE: "assertGreaterEqual",
}


def parse_statement(text: str) -> ast.stmt:
    return ast.parse(text).body[0]


def parse_expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def names_in(node: ast.AST) -> set[str]:
    """The names that it takes from outside itself."""
    if isinstance(node, ast.Name):
        return {node.id}
    names = {name for child in ast.iter_child_nodes(node) for name in names_in(child)}
    if not isinstance(node, Function):
        return names
    inner = [it for child in [node.args, *node.body] for it in ast.walk(child)]
    own = {it.id for it in inner if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    own |= {it.arg for it in inner if isinstance(it, ast.arg)}
    shared = {name for it in inner if isinstance(it, ast.Global) for name in it.names}
    return (names - own) | shared | {name for it in node.decorator_list for name in names_in(it)}


def bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, (Function, ast.ClassDef)):
        return {node.name}
    if isinstance(node, Import):
        return {(it.asname or it.name).split(".")[0] for it in node.names}
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return {it.id for it in targets if isinstance(it, ast.Name)}


def module_of(node: Import) -> str:
    return node.names[0].name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")


def called(node: ast.AST) -> str:
    """What a statement or an expression calls, such as `print`."""
    call = node.value if isinstance(node, ast.Expr) else node
    return ast.unparse(call.func) if isinstance(call, ast.Call) else ""


def is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in names_in(node.test)


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def expected_exception(node: ast.AST) -> ast.Call | None:
    """The call in `with pytest.raises(…):`, or in unittest's equivalent."""
    if isinstance(node, ast.With) and isinstance(call := node.items[0].context_expr, ast.Call):
        return call if called(call).split(".")[-1].startswith(("raises", "assertRaises")) else None
    return None


def negated(condition: ast.expr) -> ast.expr:
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        return condition.operand
    if isinstance(condition, ast.Compare) and len(condition.ops) == 1:
        return ast.Compare(condition.left, [OPPOSITES[type(condition.ops[0])]()], condition.comparators)
    return ast.UnaryOp(ast.Not(), condition)


def rewritten(node: Node, change: Callable[[ast.stmt], list[ast.stmt]]) -> Node:
    """Replace each statement below the node, the innermost first. A branch that is left empty goes too."""
    for child in ast.iter_child_nodes(node):
        rewritten(child, change)
    for field in ("body", "orelse", "finalbody"):
        block = getattr(node, field, None)
        if isinstance(block, list) and block:
            kept = [new for old in block for new in change(old) if not is_idle(new)]
            setattr(node, field, kept or ([] if field == "orelse" else [ast.Pass()]))
    return node


def is_idle(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and all(isinstance(it, ast.Pass) for it in node.body)


def names_from_code(source: ast.Module) -> set[str]:
    """The names of a test file whose values come from the code under test, directly or through others."""
    names: set[str] = set()
    for node in ast.walk(source):
        if isinstance(node, Import) and module_of(node).split(".")[0] not in sys.stdlib_module_names | TESTING_TOOLS:
            names |= bound_by(node)

    statements = [it for it in ast.walk(source) if isinstance(it, ast.stmt)]
    for node in sorted(statements, key=lambda it: getattr(it, "lineno", 0)):
        if isinstance(node, (Function, ast.ClassDef)) and names_in(node) & names:
            names.add(node.name)
        elif isinstance(node, ast.Assign) and names_in(node.value) & names:
            names.update(*map(names_in, node.targets))
        elif isinstance(node, ast.For) and names_in(node.iter) & names:
            names |= names_in(node.target)
    return names
