"""Work out all in a test that does not depend on the code under test, and write the values where they are used."""

import ast
import builtins
import copy
from typing import Any

from casebook_syntax import Function, called, names_in, parse_expression

PURE_BUILTINS = """abs all any bool bytes chr dict divmod enumerate float int isinstance len list max min ord range repr
    reversed round set sorted str sum tuple zip"""
BUILTINS = {name: getattr(builtins, name) for name in PURE_BUILTINS.split()}
DISPLAYS = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set)
REPEATERS = (ast.For, ast.While, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, Function)
IDENTITIES: dict[type[ast.cmpop], ast.cmpop] = {ast.Eq: ast.Is(), ast.NotEq: ast.IsNot()}
# In characters. A longer value keeps its variable if it is used more than once.
SHORT = 20
LONGEST_FOLDED = 80


class NotConstant(Exception):
    pass


def uses(node: ast.AST, name: str, context: type[ast.expr_context] = ast.Load) -> list[ast.Name]:
    return [it for it in ast.walk(node) if isinstance(it, ast.Name) and it.id == name and isinstance(it.ctx, context)]


def assigned_once(test: Function, node: ast.stmt) -> str | None:
    """The variable that the statement sets, if nothing else in the test does."""
    if not (isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name)):
        return None
    name = node.targets[0].id
    is_parameter = any(isinstance(it, ast.arg) and it.arg == name for it in ast.walk(test))
    return name if len(uses(test, name, ast.Store)) == 1 and not is_parameter else None


def is_immutable(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_immutable, value))
    return not isinstance(value, (list, dict, set))


def evaluate(node: ast.expr, constants: dict[str, Any]) -> Any:
    """Raises NotConstant unless the value follows from the constants, leaves them as they are, and can be written."""
    names = BUILTINS | copy.deepcopy(constants)
    try:
        value = eval(ast.unparse(node), {"__builtins__": {}, **names})
        is_written_alike = repr(ast.literal_eval(repr(value))) == repr(value)
    except Exception:  # noqa: BLE001
        raise NotConstant from None
    if not is_written_alike or any(names[name] != constant for name, constant in constants.items()):
        raise NotConstant
    return value


class Folder(ast.NodeTransformer):
    """Replaces each expression that computes something from constants. A bare variable stays."""

    def __init__(self, constants: dict[str, Any]) -> None:
        self.constants = constants

    def visit(self, node: ast.AST) -> Any:
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        can_fold = is_read and not isinstance(node, (ast.Name, ast.FormattedValue, ast.Starred, ast.Slice, *DISPLAYS))
        if isinstance(node, ast.expr) and can_fold and names_in(node) & set(self.constants):
            try:
                text = repr(evaluate(node, self.constants))
                if len(text) <= max(LONGEST_FOLDED, len(ast.unparse(node))):
                    return parse_expression(text)
            except NotConstant:
                pass
        return self.generic_visit(node)


class Inliner(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self.name = name
        self.value = value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self.value) if node.id == self.name else node


class Simplifier(ast.NodeTransformer):
    """Tidies what inlining leaves, such as `f(**{"a": 1})`."""

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.test, ast.Constant):
            return node.body if node.test.value else node.orelse
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) == 1 and ast.unparse(node.comparators[0]) in ("True", "False", "None"):
            node.ops = [IDENTITIES.get(type(node.ops[0]), node.ops[0])]
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        self.generic_visit(node)
        for index, part in enumerate(node.values):
            is_plain = isinstance(part, ast.FormattedValue) and part.conversion == -1 and not part.format_spec
            if is_plain and isinstance(value := vars(part)["value"], ast.Constant):
                node.values[index] = ast.Constant(str(value.value))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.args = [new for old in node.args for new in spread_arguments(old)]
        node.keywords = [new for old in node.keywords for new in spread_keywords(old)]
        return node


def spread_arguments(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Starred) and isinstance(node.value, (ast.List, ast.Tuple)):
        return node.value.elts
    return [node]


def spread_keywords(node: ast.keyword) -> list[ast.keyword]:
    if node.arg or not isinstance(node.value, ast.Dict):
        return [node]
    names = [str(key.value) if isinstance(key, ast.Constant) else "" for key in node.value.keys]
    if not all(name.isidentifier() and name.isascii() for name in names):
        return [node]
    return [ast.keyword(name, value) for name, value in zip(names, node.value.values, strict=True)]


def add_to_display(display: ast.expr, name: str, node: ast.stmt) -> bool:
    """Takes `name[key] = value` or `name.append(value)` into the display that made `name`. False if it is neither."""
    if len(uses(node, name)) != 1:
        return False
    if isinstance(display, ast.List) and called(node) == f"{name}.append":
        display.elts += vars(node)["value"].args
        return True
    if isinstance(display, ast.Dict) and isinstance(node, ast.Assign):
        target = node.targets[0]
        if isinstance(target, ast.Subscript) and ast.unparse(target.value) == name:
            display.keys.append(target.slice)
            display.values.append(node.value)
            return True
    return False


def gather_displays(test: Function) -> None:
    kept: list[ast.stmt] = []
    for node in test.body:
        name = assigned_once(test, kept[-1]) if kept else None
        if not (name and add_to_display(vars(kept[-1])["value"], name, node)):
            kept.append(node)
    test.body = kept


def unpacked(node: ast.stmt, constants: dict[str, Any]) -> list[ast.stmt]:
    """`a, b = 1, 2` as two statements."""
    if not (isinstance(node, ast.Assign) and isinstance(target := node.targets[0], (ast.List, ast.Tuple))):
        return [node]
    try:
        values = evaluate(parse_expression(f"list({ast.unparse(node.value)})"), constants)
        lines = [f"{ast.unparse(part)} = {value!r}" for part, value in zip(target.elts, values, strict=True)]
        return [new for old in ast.parse("\n".join(lines)).body for new in unpacked(old, constants)]
    except (NotConstant, ValueError, SyntaxError):
        return [node]


def compute_constants(test: Function) -> None:
    constants: dict[str, Any] = {}
    body: list[ast.stmt] = []
    for original in list(test.body):
        # What a statement does not merely read, it may change before it has finished.
        is_compound = hasattr(original, "body")
        known = {name: value for name, value in constants.items() if is_immutable(value) or not is_compound}
        for node in unpacked(Folder(known).visit(original), known):
            body.append(node)
            constants = {name: it for name, it in constants.items() if is_immutable(it) or not uses(node, name)}
            if name := assigned_once(test, node):
                try:
                    constants[name] = evaluate(vars(node)["value"], constants)
                except NotConstant:
                    pass
    test.body = [it for it in body if not (isinstance(it, ast.Assert) and isinstance(it.test, ast.Constant))]


def can_inline(name: str, value: ast.expr, rest: list[ast.stmt]) -> bool:
    """`rest` are the statements after the one that gives `name` its value."""
    if not isinstance(value, (ast.UnaryOp, *DISPLAYS)):
        return False
    nodes = [it for statement in rest for it in ast.walk(statement)]
    for node in nodes:
        is_identity = isinstance(node, ast.Compare) and any(isinstance(it, (ast.Is, ast.IsNot)) for it in node.ops)
        is_looked_into = isinstance(node, (ast.Attribute, ast.Subscript)) and ast.unparse(node.value) == name
        if is_looked_into or (is_identity and uses(node, name)):
            return False

    is_used_once = sum(len(uses(it, name)) for it in rest) == 1
    is_repeated = any(isinstance(it, REPEATERS) and uses(it, name) for it in nodes)
    try:
        constant = evaluate(value, {})
    except NotConstant:
        # Its parts are computed, so it may not move past another statement.
        return is_used_once and not is_repeated and not hasattr(rest[0], "body") and bool(uses(rest[0], name))
    if is_immutable(constant):
        return is_used_once or len(repr(constant)) <= SHORT
    return is_used_once and not is_repeated


def inline_values(test: Function) -> None:
    for node in list(test.body):
        index = test.body.index(node)
        name = assigned_once(test, node)
        rest = test.body[index + 1 :]
        if name and can_inline(name, vars(node)["value"], rest):
            test.body[index:] = [Inliner(name, vars(node)["value"]).visit(it) for it in rest]


def fold(test: Function) -> None:
    gather_displays(test)
    compute_constants(test)
    inline_values(test)
    Simplifier().visit(test)
