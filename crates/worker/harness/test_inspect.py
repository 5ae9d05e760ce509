"""Finding a target, and making a report's code runnable."""

import pytest


def test_the_targets_source_and_docstring_are_found(harness):
    contract = harness.ask("inspect", codes=[], targets=["absent.f", "lib.halve"])["contract"]
    assert (contract["name"], contract["path"], contract["line"]) == ("lib.halve", "lib.py", 4)
    assert contract["docstring"] == "Half of the number, rounded down."


@pytest.mark.parametrize(("target", "is_exported"), [("lib.halve", True), ("lib.helper", False), ("lib", None)])
def test_all_says_what_is_public(harness, target, is_exported):
    assert harness.ask("inspect", codes=[], targets=[target])["contract"]["is_exported"] is is_exported


def test_imports_are_supplied_except_to_a_regression_test(harness):
    found = harness.ask("inspect", codes=[["script", "halve(1)"], ["regression", "halve(1)"]], targets=["lib.halve"])
    assert dict(found["codes"]) == {"script": "from lib import halve\nhalve(1)", "regression": "halve(1)"}
    assert found["supplied"] == [{"check": "script", "line": "from lib import halve"}]


def test_a_property_does_not_call_itself(harness):
    found = harness.ask("inspect", codes=[["property", "def test_a():\n    pass\ntest_a()"]], targets=[])
    assert dict(found["codes"])["property"].endswith("# test_a()")
