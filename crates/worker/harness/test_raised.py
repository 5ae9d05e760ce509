"""How an exception is described."""


def described(harness, code):
    [raised] = harness.ask("script", code=code)["raised"]
    return raised


def test_a_raise_in_the_code_is_told_from_an_assertion_in_the_test(harness):
    crash = described(harness, "import lib\nlib.halve(100)")
    assert crash["in_code"] and crash["is_deliberate"] and not crash["in_test"] and not crash["is_assertion"]
    assert crash["lines"] == [2]

    assertion = described(harness, "import lib\nassert lib.halve(2) == 2")
    assert assertion["in_test"] and assertion["is_assertion"] and not assertion["in_code"]


def test_what_is_missing_is_named(harness):
    assert described(harness, "import not_installed")["missing_module"] == "not_installed"
    assert described(harness, "import subprocess\nsubprocess.run('not-a-program')")["lacks_program"]


def test_the_exception_that_was_being_handled_is_kept(harness):
    raised = described(harness, "try:\n    1 / 0\nfinally:\n    assert 0")
    assert raised["during"]["name"] == "ZeroDivisionError"


def test_a_message_that_cannot_be_made_is_no_crash(harness):
    code = "class Odd(Exception):\n    def __str__(self): raise TypeError\nraise Odd"
    assert described(harness, code)["message"] == "(its message cannot be shown)"
