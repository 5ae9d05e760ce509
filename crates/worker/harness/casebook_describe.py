"""Describe a value so that two runs can be compared: what it holds, and nothing of where it lies in memory."""

import enum
import inspect
import itertools
import os
import re
from typing import Any

DEEPEST = 6
MOST_ITEMS = 200
ADDRESS = re.compile(r" at 0x[0-9a-f]+| id='\d+'")


def describe(value: Any) -> str:
    try:
        text = described(value, DEEPEST)
    except Exception:  # noqa: BLE001
        text = f"<{type(value).__name__}>"
    # Each run has a folder of its own.
    return ADDRESS.sub("", text).replace(os.path.dirname(os.environ["HOME"]), "").encode(errors="replace").decode()


def described(value: Any, depth: int) -> str:
    def listed(items: Any) -> list[str]:
        return [described(it, depth - 1) for it in itertools.islice(items, MOST_ITEMS)]

    kind = type(value)
    if value is None or isinstance(value, (bool, int, float, complex, str, bytes, enum.Enum)):
        return repr(value)
    if isinstance(value, type) or inspect.isroutine(value) or inspect.ismodule(value):
        return str(value.__name__)
    if depth == 0:
        return "…"
    if kind in (list, tuple):
        return f"[{', '.join(listed(value))}]" if kind is list else f"({', '.join(listed(value))})"
    if kind in (set, frozenset):
        return f"{{{', '.join(sorted(listed(value)))}}}"
    if kind is dict:
        return f"{{{', '.join(map(': '.join, zip(listed(value), listed(value.values()), strict=True)))}}}"
    return described_object(value, depth)


def described_object(value: Any, depth: int) -> str:
    """A patch is free to change private attributes, so only the public ones count."""
    kind = type(value)
    parts = []
    if isinstance(value, dict):
        parts.append(described(dict(dict.items(value)), depth))
    elif isinstance(value, (list, tuple)):
        parts.append(described(list(value), depth))

    attributes = getattr(value, "__dict__", {})
    public = sorted(name for name in attributes if isinstance(name, str) and not name.startswith("_"))
    parts += [f"{name}={described(attributes[name], depth - 1)}" for name in public[:MOST_ITEMS]]
    if not parts and not ADDRESS.search(repr(value)):
        return repr(value)
    return f"{kind.__name__}({', '.join(parts)})"
