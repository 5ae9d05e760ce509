"""Only what a change brings counts against it."""

import pytest


@pytest.fixture
def lint(harness, project):
    def run(before, after, files):
        changes = [{"path": "a.py", "before": before, "after": after}]
        return harness.ask("lint", changes=changes, **project(files))

    return run


def test_an_old_complaint_is_not_the_changes_fault(lint):
    seen = lint("import os\n", "import re\nimport os\n", {})
    assert seen == {"ran": {"tools": [], "complaints": ["a.py:1: F401 `re` imported but unused"]}}


def test_the_projects_own_rules_apply(lint):
    files = {"pyproject.toml": "[tool.ruff.lint]\nselect = ['T20']\n[tool.ruff.format]\n"}
    assert lint("", "import re\n\nprint( 1)\n", files)["ran"] == {
        "tools": ["ruff"],
        "complaints": ["a.py: ruff would lay it out otherwise", "a.py:3: T201 `print` found"],
    }


def test_a_linter_that_cannot_run_has_not_passed(lint):
    assert lint("", "a = 1\n", {"ruff.toml": "select = ['NOPE']"})["not_run"].startswith("ruff failed")
