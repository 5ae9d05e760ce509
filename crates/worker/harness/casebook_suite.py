"""A pytest plugin for re-runs: it leaves out the properties that CASEBOOK_SKIP lists."""

import os

import pytest


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    skipped = os.environ.get("CASEBOOK_SKIP", "").splitlines()
    endings = tuple(f"{mark}{name}" for name in skipped for mark in ("::", "/"))
    items[:] = [item for item in items if not f"/{item.nodeid}".endswith(endings)]
