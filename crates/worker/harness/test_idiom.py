"""A derived test takes on the manner of the file that it joins."""

CODE = """\
import pytest

from lib import halve


def test_limit():
    assert halve(2) == 1
    with pytest.raises(ValueError):
        halve(100)
"""
UNITTEST = """\
import unittest

import lib


class TestHalve(unittest.TestCase):
    def test_even(self):
        self.assertEqual(lib.halve(4), 2)
"""
METHOD = """
    def test_limit(self):
        self.assertEqual(lib.halve(2), 1)
        with self.assertRaises(ValueError):
            lib.halve(100)
"""


def test_among_unittests_cases_it_uses_their_methods_and_imports(harness):
    answer = harness.ask("join", text=UNITTEST, code=CODE, target="halve", is_derived=True)
    assert answer == {"placed": {"text": UNITTEST + METHOD, "ids": ["TestHalve::test_limit"]}}


def test_a_new_file_follows_its_neighbours(harness):
    placed = harness.ask("new_file", text=UNITTEST, code=CODE, target="halve", is_derived=True)["placed"]
    assert "pytest" not in placed["text"] and placed["ids"] == ["TestHalve::test_limit"]


def test_a_persons_test_is_left_in_their_manner(harness):
    assert harness.ask("new_file", text=UNITTEST, code=CODE, target="halve", is_derived=False)["placed"]["text"] == CODE


def test_it_has_a_return_type_where_the_others_do(harness):
    placed = harness.ask("join", text="def test_a() -> None:\n    pass\n", code=CODE, target="halve", is_derived=True)
    assert "def test_limit() -> None:" in placed["placed"]["text"]


def test_names_are_imported_as_the_file_imports_them(harness):
    text = "from lib import halve\n\n\ndef test_a():\n    halve(1)\n"
    code = "import lib as it\n\n\ndef test_b():\n    assert it.halve(2) != it.helper()\n"
    joined = harness.ask("join", text=text, code=code, target="halve", is_derived=True)["placed"]["text"]
    assert joined == text.replace("halve\n", "halve, helper\n") + "\n\ndef test_b():\n    assert halve(2) != helper()\n"


def test_a_function_that_is_named_like_its_module_keeps_that_module(harness, project):
    tree = project({"pkg/__init__.py": "", "pkg/cut.py": "def cut():\n    pass\n"})
    text = "from pkg.cut import cut\n\n\ndef test_a():\n    cut()\n"
    code = "from pkg import cut\n\n\ndef test_b():\n    assert not cut.cut()\n"
    joined = harness.ask("join", text=text, code=code, target="cut", is_derived=True, **tree)["placed"]["text"]
    assert joined.endswith("    from pkg import cut\n\n    assert not cut.cut()\n")
