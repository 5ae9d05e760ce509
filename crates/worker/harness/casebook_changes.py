"""What a patch changes in a Python file, in terms of its functions."""

import ast
import difflib
import tokenize
from collections.abc import Iterator
from io import StringIO

from casebook_raised import Json
from casebook_syntax import Function, Import, bound_by, is_docstring, rewritten


def functions_in(block: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Each function and method with its dotted name. One that is defined inside another is part of that."""
    for node in block:
        if isinstance(node, Function):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, f"{prefix}{node.name}.")
        else:
            yield from functions_in([it for it in ast.iter_child_nodes(node) if isinstance(it, ast.stmt)], prefix)


def first_line(function: Function) -> int:
    """As Python counts it for the function's code."""
    return min(it.lineno for it in [function, *function.decorator_list])


def behaviour_of(text: str) -> ast.Module:
    """Without the docstrings."""
    return rewritten(ast.parse(text), lambda it: [] if is_docstring(it) else [it])


def values_in(block: list[ast.stmt]) -> set[tuple[str, str]]:
    """Each statement outside functions, with a name that it sets or changes."""
    values: set[tuple[str, str]] = set()
    for node in block:
        if isinstance(node, ast.ClassDef):
            values |= values_in(node.body)
        elif not isinstance(node, Function):
            names = bound_by(node) or {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}
            values |= {(name, "" if isinstance(node, Import) else ast.dump(node)) for name in names}
    return values


def changed_functions(before: str, after: str) -> list[tuple[str, Function]]:
    """Those of `before` whose code has changed, that read a changed value of their module or class, or whose
    class has gained a method.
    """
    old, new = behaviour_of(before), behaviour_of(after)
    unchanged = {(name, ast.dump(function)) for name, function in functions_in(new.body)}
    changed_values = {name for name, _ in values_in(old.body) ^ values_in(new.body)}
    new_names = {name for name, _ in functions_in(new.body)} - {name for name, _ in functions_in(old.body)}
    grown_classes = {name.rpartition(".")[0] for name in new_names if "." in name}

    def reads_changed_value(function: Function) -> bool:
        return any(getattr(it, "id", getattr(it, "attr", None)) in changed_values for it in ast.walk(function))

    return [
        (name, function)
        for name, function in functions_in(old.body)
        if (name, ast.dump(function)) not in unchanged
        or reads_changed_value(function)
        or name.rpartition(".")[0] in grown_classes
    ]


def added_lines(before: str, after: str) -> list[int]:
    """The numbers of the lines of `after` that are new."""
    changes = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False).get_opcodes()
    return [line + 1 for kind, _, _, start, end in changes if kind != "equal" for line in range(start, end)]


def comments_in(text: str) -> list[tokenize.TokenInfo]:
    return [it for it in tokenize.generate_tokens(StringIO(text).readline) if it.type == tokenize.COMMENT]


def serves_other_hunks(original: str, without: str, whole: str) -> bool:
    """Whether a hunk only imports for the others, or only describes a function that they change.

    `whole` is the file with the whole patch, and `without` lacks the one hunk.
    """

    def code_of(text: str) -> str:
        return ast.dump(rewritten(behaviour_of(text), lambda it: [] if isinstance(it, Import) else [it]))

    def texts_of(text: str) -> set[tuple[str, str | None]]:
        return {(name, ast.get_source_segment(text, it)) for name, it in functions_in(ast.parse(text).body)}

    if code_of(without) != code_of(whole):
        return False
    if ast.dump(behaviour_of(without)) != ast.dump(behaviour_of(whole)):
        return True
    described = {name for name, _ in texts_of(without) ^ texts_of(whole)}
    return bool(described) and described <= {name for name, _ in changed_functions(original, whole)}


def perform(request: Json) -> object:
    if request["task"] == "serves":
        try:
            return serves_other_hunks(request["original"], request["without"], request["whole"])
        except SyntaxError:
            return False
    return [
        {"path": change["path"], "name": name, "line": first_line(function)}
        for change in request["changes"]
        for name, function in changed_functions(change["before"], change["after"])
    ]
