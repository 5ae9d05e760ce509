"""A pytest plugin for kept suites. It leaves out the properties that CASEBOOK_SKIP lists, and sizes the others.

It uses two of Hypothesis's internals, for which there is no public way. test_suite.py shows that they take effect.
"""

import os
from typing import Any

import hypothesis
import pytest


def resized(own: hypothesis.settings) -> hypothesis.settings:
    """On fresh inputs, and with no time limit: among a million cases, some are slow through no fault of the code."""
    return hypothesis.settings(
        own,
        max_examples=int(os.environ.get("CASEBOOK_CASES") or own.max_examples),
        database=None,
        derandomize=False,
        deadline=None,
        suppress_health_check=[*own.suppress_health_check, hypothesis.HealthCheck.too_slow],
    )


def resize(item: Any) -> None:
    """A test's own `@settings` and `@seed` outrank any profile or option."""
    test = getattr(item, "obj", None)
    test = getattr(test, "__func__", test)
    machine = getattr(item, "cls", None)
    if isinstance(getattr(machine, "settings", None), hypothesis.settings):
        item.cls.settings = resized(item.cls.settings)
    elif hasattr(test, "_hypothesis_internal_use_settings"):
        vars(test)["_hypothesis_internal_use_settings"] = resized(vars(test)["_hypothesis_internal_use_settings"])
        vars(test)["_hypothesis_internal_use_seed"] = None


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    skipped = os.environ.get("CASEBOOK_SKIP", "").splitlines()
    endings = tuple(f"{mark}{name}" for name in skipped for mark in ("::", "/"))
    items[:] = [item for item in items if not f"/{item.nodeid}".endswith(endings)]
    for item in items:
        resize(item)
