"""How often a property fails, and which of the project's tests do."""

import pytest

HEAD = "import lib\nfrom hypothesis import given, strategies as st\n"


def test_failures_are_counted_and_stop_nothing(harness):
    code = HEAD + "@given(st.integers(97, 100))\ndef test_a(n):\n    lib.halve(n)"
    assert harness.ask("rate", code=code, name="test_a") == {"failed": 1, "tried": 4}


@pytest.fixture
def nearby(harness, tmp_path):
    def run(text, only=None):
        (tmp_path / "test_lib.py").write_text(text)
        return harness.ask("nearby", files=["test_lib.py"], extras=str(tmp_path), name="halve", only=only)

    return run


TESTS = "import lib\ndef test_other():\n    pass\ndef test_a():\n    lib.halve(1)\ndef test_b():\n    lib.halve(100)\n"


def test_the_tests_that_name_the_target_run_first(nearby):
    results = nearby(TESTS)
    assert results["passed"] == ["test_lib.py::test_a", "test_lib.py::test_other"]
    assert [(it["id"], it["test"]["passage"]["line"]) for it in results["failed"]] == [("test_lib.py::test_b", 6)]


def test_only_the_chosen_tests_run(nearby):
    assert nearby(TESTS, only=["test_lib.py::test_a"]) == {
        "passed": ["test_lib.py::test_a"],
        "failed": [],
        "error": None,
    }


def test_a_file_that_does_not_load_says_why(nearby):
    assert nearby("import not_installed")["error"] == "ModuleNotFoundError: No module named 'not_installed'"


def test_a_test_whose_teardown_fails_has_failed(nearby):
    fixture = "import pytest\n@pytest.fixture(autouse=True)\ndef no_leak():\n    yield\n    assert False\n"
    results = nearby(fixture + "def test_a():\n    pass\n")
    assert (results["passed"], [it["id"] for it in results["failed"]]) == ([], ["test_lib.py::test_a"])
