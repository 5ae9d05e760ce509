"""What is reported of a script, and of a file that holds no test."""


def test_a_crash_is_reported(harness):
    report = harness.ask("script", code="import lib\nlib.halve(100)")
    assert [it["name"] for it in report["raised"]] == ["ValueError"]
    assert report["imported_code"] and not report["has_assertions"]


def test_a_crash_that_the_script_catches_is_reported_apart(harness):
    report = harness.ask("script", code="import lib\ntry:\n    lib.halve(100)\nexcept ValueError:\n    pass")
    assert report["raised"] == []
    assert [it["message"] for it in report["caught"]] == ["too large"]


def test_an_exit_code_is_reported(harness):
    report = harness.ask("script", code="raise SystemExit(2)")
    assert report["exit"] == "2" and not report["imported_code"]


def test_code_that_cannot_be_a_test_says_why(harness):
    assert harness.ask("test", code="def broken(:")["unrunnable"].startswith("SyntaxError")
    assert harness.ask("test", code="x = 1")["unrunnable"] == "it holds no test"
