"""Work out the imports that a piece of code plainly lacks."""

import ast
import builtins
import contextlib
import symtable
import sys
from collections.abc import Iterator
from typing import Any

ALIASES = {
    "st": "from hypothesis import strategies as st",
    "strategies": "from hypothesis import strategies",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "pytest": "import pytest",
    "hypothesis": "import hypothesis",
}
TESTING_MODULES = ["hypothesis", "hypothesis.stateful"]
# Names that mean one thing in nearly all code. Guessing more could make a test fail for a false reason.
STANDARD_NAMES = {
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "contextlib": "contextmanager redirect_stderr redirect_stdout",
    "copy": "deepcopy",
    "dataclasses": "dataclass",
    "datetime": "date datetime timedelta timezone",
    "decimal": "Decimal",
    "enum": "Enum",
    "fractions": "Fraction",
    "functools": "partial reduce",
    "hypothesis.strategies": "composite",
    "io": "BytesIO StringIO",
    "pathlib": "Path",
    "typing": "Any Callable Dict List Optional Tuple Union",
    "unittest": "mock",
    "unittest.mock": "MagicMock Mock patch",
    "urllib.parse": "quote unquote urlencode urlparse",
}


def bound_by(statement: str) -> dict[str, Any]:
    """The names that an import binds; none if it fails."""
    namespace: dict[str, Any] = {}
    with contextlib.suppress(Exception, SystemExit):
        exec(statement, namespace)  # noqa: S102
    return namespace


def own_imports(source: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that the code imports, with a statement that imports it alone."""
    for node in ast.walk(source):
        if isinstance(node, ast.Import):
            yield from ((it.asname or it.name.split(".")[0], ast.unparse(ast.Import([it]))) for it in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((it.asname or it.name, ast.unparse(ast.ImportFrom(node.module, [it], 0))) for it in node.names)


def undefined_names(code: str) -> list[str]:
    top = symtable.symtable(code, "finding", "exec")
    tables = [top]
    for table in tables:
        tables.extend(table.get_children())
    symbols = [it for table in tables for it in table.get_symbols() if table is top or it.is_global()]
    bound = {it.get_name() for it in symbols if it.is_assigned() or it.is_imported()}
    stars = [statement for name, statement in own_imports(ast.parse(code)) if name == "*"]
    bound.update(dir(builtins), ["__file__"], *map(bound_by, stars))
    return sorted({it.get_name() for it in symbols if it.is_referenced()} - bound)


def candidates(name: str, siblings: list[ast.Module], targets: list[str]) -> Iterator[str]:
    """The likeliest first: what the report's other code imports, then testing tools, the target, the standard library."""
    yield from (statement for source in siblings for bound, statement in own_imports(source) if bound == name)
    yield from [ALIASES[name]] if name in ALIASES else []
    homes = [".".join(parts[:end]) for parts in (it.split(".") for it in targets) for end in range(len(parts), 0, -1)]
    for home in homes:
        parent, _, last = home.rpartition(".")
        if last == name:
            yield f"from {parent} import {name}" if parent else f"import {name}"
    yield from (f"from {module} import {name}" for module in TESTING_MODULES)
    yield from [f"import {name}"] if name in sys.stdlib_module_names else []
    yield from (f"from {home} import {name}" for home in homes)
    yield from (f"from {module} import {name}" for module, names in STANDARD_NAMES.items() if name in names.split())


def fits(value: object, name: str, source: ast.Module) -> bool:
    """Whether the value can be used as the code uses the name, which tells `datetime` from `datetime.datetime`."""
    for node in ast.walk(source):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == name and not hasattr(value, node.attr):
            return False
        if isinstance(node, ast.Call) and ast.unparse(node.func) == name and not callable(value):
            return False
    return True


def missing_imports(code: str, siblings: list[ast.Module], targets: list[str]) -> list[str]:
    source, imports = ast.parse(code), []
    for name in undefined_names(code):
        for statement in candidates(name, siblings, targets):
            if name in (bound := bound_by(statement)) and fits(bound[name], name, source):
                imports.append(statement)
                break
    return imports
