"""Write a value as the source text that makes it."""

import ast
import builtins
import contextlib
import enum
import math
import sys
from typing import Any

from casebook_hypothesis import as_drawn


class Writer:
    """Uses the names that the test's module has, and collects the imports that are needed beside them."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.imports: list[str] = []

    def write(self, value: Any) -> str | None:
        """`None` if there is no way."""
        with contextlib.suppress(Exception):
            text = self.source(value)
            ast.parse(text, mode="eval")
            return text
        return None

    def name_of(self, thing: Any) -> str:
        for name, bound in [*self.namespace.items(), *vars(builtins).items()]:
            if bound is thing and name.isidentifier() and not name.startswith("__"):
                return name
        if isinstance(thing, type(sys)):
            self.imports.append(f"import {thing.__name__}")
            return str(thing.__name__)
        module, (first, *rest) = sys.modules[thing.__module__], thing.__qualname__.split(".")
        if any(bound is module for bound in self.namespace.values()):
            return ".".join([self.name_of(module), first, *rest])
        self.imports.append(f"from {module.__name__} import {first}")
        return ".".join([first, *rest])

    def source(self, value: Any) -> str:
        kind = type(value)
        if value is None or kind in (bool, int, str, bytes, bytearray, range):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind is complex:
            return f"complex({self.source(value.real)}, {self.source(value.imag)})"
        if kind is dict:
            return "{" + ", ".join(f"{self.source(key)}: {self.source(it)}" for key, it in value.items()) + "}"
        if kind in (list, tuple, set, frozenset):
            items = "".join(f"{self.source(item)}, " for item in value)
            forms: dict[type, str] = {
                list: f"[{items}]",
                tuple: f"({items})",
                set: f"{{{items}}}" if items else "set()",
            }
            return forms.get(kind, f"frozenset([{items}])")
        if isinstance(value, enum.Enum) and str(value.name).isidentifier():
            return f"{self.name_of(kind)}.{value.name}"
        if kind.__module__ == "numpy" and hasattr(value, "tolist"):
            return self.array(value)
        if "<" not in getattr(value, "__qualname__", "<"):
            return self.name_of(value)
        return self.by_repr(value) or as_drawn(value)

    def array(self, value: Any) -> str:
        numpy, items = self.name_of(sys.modules["numpy"]), self.source(value.tolist())
        if type(value).__name__ != "ndarray":
            return f"{numpy}.{type(value).__name__}({items})"
        shape = f".reshape({value.shape})" if value.size == 0 and value.ndim > 1 else ""
        return f"{numpy}.array({items}, dtype='{value.dtype}'){shape}"

    def by_repr(self, value: Any) -> str | None:
        """For `Decimal('1')`, `datetime.date(2000, 1, 1)` and their like: a `repr` that gives the value back."""
        module = sys.modules[type(value).__module__]
        with contextlib.suppress(Exception):
            tree = ast.parse(repr(value).replace(f"{module.__name__}.", ""), mode="eval")
            if repr(eval(compile(tree, "value", "eval"), dict(vars(module)))) == repr(value):
                for node in ast.walk(tree):
                    if isinstance(node, ast.Name) and node.id in vars(module):
                        node.id = self.name_of(vars(module)[node.id])
                return ast.unparse(tree)
        return None
