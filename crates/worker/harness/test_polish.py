"""A derived test is rewritten as a person would write it."""

import textwrap

import pytest


def polish(harness, body, title=None):
    code = f"import lib\n\ndef test_halve():\n{textwrap.indent(body, '    ')}"
    return harness.ask("polish", code=code, title=title)


def body_of(polished):
    return textwrap.dedent(polished["code"].partition("():\n")[2]).strip()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "n = 4\nbig = False\nif big:\n    n2 = 50\nelse:\n    n2 = n * 2\nassert lib.halve(n2) == n, 'BUG'",
            "assert lib.halve(8) == 4",
        ),
        (
            "try:\n    lib.halve(100)\n    assert False\nexcept (KeyError, ValueError):\n    pass",
            "with pytest.raises(ValueError):\n    lib.halve(100)",
        ),
        ("if lib.halve(2) != 1:\n    raise AssertionError('wrong')", "assert lib.halve(2) == 1"),
        ("given = {}\ngiven['number'] = 6\nassert lib.halve(**given) == 3", "assert lib.halve(number=6) == 3"),
        ("assert lib.helper() == None", "assert lib.helper() is None"),
        (
            "for n in [1, 2]:\n    if n > 1:\n        is_large = True\n        break\nassert lib.halve(2) == 1",
            "assert lib.halve(2) == 1",
        ),
        ("for n in [6]:\n    assert lib.halve(n) == n // 2", "assert lib.halve(6) == 3"),
    ],
)
def test_only_the_path_that_runs_is_left_with_its_values_written_out(harness, before, after):
    polished = polish(harness, before)
    assert (body_of(polished), polished["assertion"]) == (after, "value")


def test_a_value_that_the_test_changes_keeps_its_variable(harness):
    body = "items = [4]\nitems.insert(0, lib.halve(2))\nassert len(items) == 2"
    assert body_of(polish(harness, body)) == body


@pytest.mark.parametrize(
    ("body", "assertion"),
    [
        ("lib.halve(2)", "none"),
        ("half = lib.halve(2)\nif half > 5:\n    assert half == 6", "none"),
        ("assert isinstance(lib.halve(2), int)", "type"),
    ],
)
def test_an_assertion_counts_only_if_it_is_reached(harness, body, assertion):
    assert polish(harness, body)["assertion"] == assertion


def test_it_is_named_for_what_the_code_should_do(harness):
    polished = polish(harness, "assert lib.halve(2) == 1", "lib.halve() Incorrectly Accepts Floats, Causing TypeError")
    assert polished["name"] == "test_halve_rejects_floats"
    assert polish(harness, "assert lib.halve(2) == 1", "Zero does not crash")["name"] == "test_zero_does_not_crash"


def test_a_test_that_fails_is_not_polished(harness):
    assert polish(harness, "assert lib.halve(2) == 2") is None
