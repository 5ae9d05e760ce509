"""The expected and the actual value of a failed assertion."""

import pytest


@pytest.mark.parametrize(
    ("statement", "expected", "actual"),
    [
        ("assert lib.halve(5) == 3", "3", "2"),
        ("half = lib.halve(5)\nassert 3 == half, 'no'", "3", "2"),
        ("assert lib.halve(5) > 2", "lib.halve(5) > 2", "lib.halve(5) is 2"),
        ("with pytest.raises(ValueError):\n    lib.halve(5)", "ValueError is raised", "Nothing is raised"),
    ],
)
def test_the_side_that_comes_from_the_code_is_the_actual_one(harness, statement, expected, actual):
    [raised] = harness.ask("script", code=f"import lib, pytest\n{statement}")["raised"]
    assert raised["mismatch"] == {"expected": expected, "actual": actual}


@pytest.mark.parametrize("statement", ["assert False", "items = [1, 2]\nassert items.pop() == 1"])
def test_with_no_sure_values_there_are_none(harness, statement):
    assert harness.ask("script", code=statement)["raised"][0]["mismatch"] is None
