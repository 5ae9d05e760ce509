"""A failure becomes a plain test, which fails in the same way."""

HEAD = "import lib\nfrom hypothesis import given, strategies as st\n"


def derive(harness, task, code):
    [raised] = harness.ask(task, code=code, shrink=True)["raised"]
    failure = {"example": raised.get("example"), "lines": raised["lines"], "was_caught": False}
    return harness.ask("derive", code=code, name="test_halve", **failure)


def raised_by(harness, code):
    return [it["name"] for it in harness.ask("test", code=code)["raised"]]


def test_a_property_gets_its_failing_input_and_loses_hypothesis(harness):
    code = derive(harness, "test", HEAD + "@given(st.integers())\ndef test_a(n):\n    lib.halve(n)")["test"]["code"]
    assert "100" in code and "hypothesis" not in code
    assert raised_by(harness, code) == ["ValueError"]


def test_a_script_becomes_a_function_without_its_prints(harness):
    test = derive(harness, "script", "import lib\nprint('trying')\nassert lib.halve(3) == 2")["test"]
    assert test["name"] == "test_halve" and "print" not in test["code"]
    assert raised_by(harness, test["code"]) == ["AssertionError"]


def test_one_that_would_still_need_hypothesis_is_refused(harness):
    code = HEAD + "@given(st.integers())\ndef test_a(n):\n    assert st.just(n) is None"
    assert derive(harness, "test", code) == {"refused": "it would still need Hypothesis's `st`"}
