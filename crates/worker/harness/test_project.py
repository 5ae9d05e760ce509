"""Running the project's own tests."""

import pytest
from conftest import LIBRARY

TESTS = "import lib\ndef test_other():\n    pass\ndef test_a():\n    lib.halve(1)\ndef test_b():\n    lib.halve(100)\n"


@pytest.fixture
def run(harness, project):
    def ask(text, files=None, **request):
        usual = {"only": [], "notes_reach": True, "seconds": 60, "seconds_each": 20}
        tree = project({"lib.py": LIBRARY, "tests/test_lib.py": text} | (files or {}))
        return harness.ask("project", **tree, **usual | request)

    return ask


def passed(seen):
    return [it["id"].partition("::")[2] for it in seen["functions"] if it["passed"]]


def test_it_notes_what_passes_what_fails_and_what_each_test_reaches(run):
    seen = run(TESTS)
    assert passed(seen) == ["test_other", "test_a"]
    assert [(it["id"], it["passage"]["line"]) for it in seen["failed"]] == [("tests/test_lib.py::test_b", 6)]
    assert seen["reach"] == {"lib.py:4": f"{0b110:x}"}


def test_only_the_chosen_tests_run(run):
    seen = run(TESTS, only=["tests/test_lib.py::test_a"])
    assert (passed(seen), seen["failed"]) == (["test_a"], [])


def test_a_file_that_does_not_load_says_why(run):
    assert run("import absent")["unloaded"] == {"tests/test_lib.py": "ModuleNotFoundError: No module named 'absent'"}


def test_a_test_whose_teardown_fails_has_failed(run):
    fixture = "import pytest\n@pytest.fixture(autouse=True)\ndef no_leak():\n    yield\n    assert False\n"
    seen = run(fixture + "def test_a():\n    pass\n")
    assert (passed(seen), len(seen["failed"])) == ([], 1)


def test_a_test_that_hangs_costs_only_itself(run):
    seen = run("def test_hangs():\n    while True:\n        pass\n" + TESTS, seconds_each=1)
    assert passed(seen) == ["test_other", "test_a"]


def test_options_for_a_plugin_that_is_not_installed_stop_nothing(run):
    assert passed(run(TESTS, {"pytest.ini": "[pytest]\naddopts = --cov=lib"})) == ["test_other", "test_a"]


def test_neither_does_that_plugins_marker(run):
    files = {"pytest.ini": "[pytest]\nfilterwarnings = error"}
    assert passed(run("import pytest\n@pytest.mark.no_cover\ndef test_a():\n    pass", files)) == ["test_a"]


def test_a_plugin_that_cannot_be_imported_is_left_out(run):
    files = {
        "a-1.dist-info/entry_points.txt": "[pytest11]\na = absent",
        "a-1.dist-info/METADATA": "Name: a\nVersion: 1",
    }
    assert passed(run(TESTS, files)) == ["test_other", "test_a"]
