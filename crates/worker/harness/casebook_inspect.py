"""Find a finding's target, and make its code runnable."""

import ast
import contextlib
import inspect
import os
import pkgutil
import textwrap

from casebook_imports import missing_imports
from casebook_raised import Json
from casebook_run import test_names

MOST_LINES = 80


def contract(target: str, tree: str) -> Json | None:
    """The source and docstring of the target or, failing that, of what holds it."""
    parts = target.split(".")
    for end in range(len(parts), min(len(parts) - 1, 1), -1):
        name = ".".join(parts[:end])
        with contextlib.suppress(Exception, SystemExit):
            found = pkgutil.resolve_name(name)
            found = inspect.unwrap(found.fget if isinstance(found, property) and found.fget else found)
            docstring = (inspect.getdoc(found) or "")[:4000] or None
            try:
                file, (lines, line) = inspect.getsourcefile(found) or "", inspect.getsourcelines(found)
            except (OSError, TypeError):
                # Compiled code has a docstring, but no source.
                if not callable(found):
                    raise
                file, lines, line = "", [], 0
            source = textwrap.dedent("".join(lines[:MOST_LINES])) + ("…" if len(lines) > MOST_LINES else "")
            path = file.removeprefix(f"{tree}/") if file.startswith(f"{tree}/") else os.path.basename(file)
            return {"name": name, "path": path, "line": max(line, 1), "docstring": docstring, "source": source[:8000]}
    return None


def without_test_calls(code: str, source: ast.Module) -> str:
    """A test that calls itself on import would run before it has its seed."""
    lines, names = code.split("\n"), test_names(source)
    for node in source.body:
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(call, ast.Call) and not call.args and not call.keywords and ast.unparse(call.func) in names:
            lines[node.lineno - 1] = f"# {lines[node.lineno - 1]}"
    return "\n".join(lines)


def with_imports(code: str, source: ast.Module, imports: list[str]) -> str:
    futures = [node for node in source.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    at, lines = max((node.end_lineno or 0 for node in futures), default=0), code.split("\n")
    return "\n".join([*lines[:at], *imports, *lines[at:]])


def perform(order: Json) -> Json:
    codes: dict[str, str] = {check: textwrap.dedent(code) for check, code in order["codes"]}
    sources: dict[str, ast.Module] = {}
    for check, code in codes.items():
        with contextlib.suppress(SyntaxError, ValueError):
            compile(code, check, "exec")
            sources[check] = ast.parse(code)
    supplied: list[Json] = []
    # A regression test goes upstream as it stands, so it gets no help.
    for check, source in sources.items():
        if check != "regression":
            imports = missing_imports(codes[check], list(sources.values()), order["targets"])
            supplied += [{"check": check, "line": line} for line in imports]
            code = without_test_calls(codes[check], source) if check == "property" else codes[check]
            codes[check] = with_imports(code, source, imports)
    found = next(filter(None, (contract(target, order["tree"]) for target in order["targets"])), None)
    return {"codes": list(codes.items()), "supplied": supplied, "contract": found}
