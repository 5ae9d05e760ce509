"""Noting what the changed functions answer."""

import pytest

LIB = "def pad(text: str, width=None):\n    return text.ljust(width or 2)\n"
PROPERTY = """\
import lib
from hypothesis import given, strategies as st

@given(st.text("ab", max_size=4))
def test_width(text):
    assert len(lib.pad(text)) == 2
"""


@pytest.fixture
def observe(harness, project):
    def run(regression="def test_it():\n    pass"):
        tree = project({"lib.py": LIB, "test_lib.py": "import lib\ndef test_a():\n    lib.pad('long')"})
        limits = {"only": ["test_lib.py::test_a"], "seconds": 60, "seconds_each": 20}
        code = {"functions": [{"path": "lib.py", "name": "pad"}], "property": PROPERTY, "regression": regression}
        return harness.ask("observe", changes=[], **tree, **limits, **code)

    return run


def test_calls_come_from_the_projects_tests_the_property_and_variations(observe):
    seen = {(it["origin"], it["call"], it["result"], it["property"]) for it in observe()["calls"]}
    assert seen >= {
        ("project_tests", "pad(text='long')", "'long'", "fails"),
        ("property", "pad(text='')", "'  '", "passes"),
        ("variation", "pad(text='long', width=7)", "'long   '", None),
        ("variation", "pad(text='LONG')", "'LONG'", "fails"),
    }


def test_each_run_makes_the_same_calls(observe):
    assert observe() == observe()


def test_an_argument_outside_the_type_hints_is_named(observe):
    seen = observe("import lib\ndef test_it():\n    lib.pad(b'a')")
    assert seen["broken_hint"] == "`text` is given a `bytes`, and its type hint is `str`"
