"""Small variations of a value, always the same for the same value."""

import inspect
from typing import Any

MOST_KEYS = 4
# For a parameter whose default is None, and so says nothing of its type. Code that cannot use it is not compared.
ANY_VALUE = 7


def variations(value: Any, depth: int = 2) -> list[Any]:
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind is int:
        return [value + 1, value - 1, -value, 0]
    if kind is float:
        return [value + 0.5, -value, 0.0]
    if kind in (str, bytes):
        return [value[:0], value[1:], value[:-1], value + value[-1:], value.swapcase()]
    if depth == 0:
        return []
    if kind in (list, tuple):
        of_first = [kind([it, *value[1:]]) for first in value[:1] for it in variations(first, depth - 1)]
        return [value[:0], value[1:], value + value[-1:], value[::-1], *of_first]
    if kind is dict:
        keys = list(value)[:MOST_KEYS]
        without_one = [{other: it for other, it in value.items() if other != key} for key in keys]
        return [*without_one, *(value | {key: it} for key in keys for it in variations(value[key], depth - 1)[:2])]
    return []


def with_one_varied(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    return [arguments | {name: other} for name, value in arguments.items() for other in variations(value)]


def with_one_more(signature: inspect.Signature, arguments: dict[str, Any]) -> list[dict[str, Any]]:
    """Each gives a value to an optional parameter that the call left alone."""
    unused = [it for it in signature.parameters.values() if it.name not in arguments and it.default is not it.empty]
    others = {it.name: [ANY_VALUE] if it.default is None else variations(it.default)[:2] for it in unused}
    return [arguments | {name: other} for name, values in others.items() for other in values]
