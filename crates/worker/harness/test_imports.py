"""Which imports are supplied to code that lacks them."""

import ast

import pytest
from casebook_imports import missing_imports


@pytest.mark.parametrize(
    ("code", "imports"),
    [
        ("given(st.text())", ["from hypothesis import given", "from hypothesis import strategies as st"]),
        ("math.pi", ["import math"]),
        ("datetime.date(1, 1, 1)", ["import datetime"]),
        ("datetime(1, 1, 1)", ["from datetime import datetime"]),
        ("dedent('')", ["from textwrap import dedent"]),
        ("from math import *\npi", []),
        ("def f(json):\n    return json", []),
        ("no_such_name", []),
    ],
)
def test_only_what_is_plainly_lacking_is_supplied(code, imports):
    assert missing_imports(code, [], ["textwrap.dedent"]) == imports


def test_the_reports_other_code_is_asked_first():
    assert missing_imports("math.pi", [ast.parse("import cmath as math")], []) == ["import cmath as math"]
