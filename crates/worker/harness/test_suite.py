"""A re-run leaves out the properties that it is told to, and sizes the others."""

from types import SimpleNamespace

import pytest
from casebook_suite import pytest_collection_modifyitems
from hypothesis import given, seed, settings
from hypothesis import strategies as st

ALL = ["a/test_x.py::test_one", "a/test_x.py::test_not_test_one", "test_y.py::T::test_two"]


@pytest.mark.parametrize(
    ("skip", "kept"),
    [("", ALL), ("test_one", ALL[1:]), ("test_x.py::test_one\ntest_y.py::T::test_two", ALL[1:2]), ("one", ALL)],
)
def test_a_name_matches_whole_parts_from_the_end(monkeypatch, skip, kept):
    monkeypatch.setenv("CASEBOOK_SKIP", skip)
    items = [SimpleNamespace(nodeid=name) for name in ALL]
    pytest_collection_modifyitems(items)
    assert [item.nodeid for item in items] == kept


def test_a_property_gets_the_cases_that_are_asked_for_and_fresh_inputs(monkeypatch):
    seen = []

    @seed(1)
    @settings(max_examples=5, derandomize=True)
    @given(st.integers())
    def collect(number):
        seen.append(number)

    monkeypatch.setenv("CASEBOOK_CASES", "300")
    pytest_collection_modifyitems([SimpleNamespace(nodeid="collect", obj=collect)])
    collect()
    collect()
    assert len(seen) == 600
    assert seen[:300] != seen[300:]
