"""A value is written as source text that gives it back."""

import datetime
import decimal
import http

import pytest
from casebook_values import Writer


@pytest.mark.parametrize(
    "value",
    [
        None,
        "a\n\ud800",
        float("nan"),
        complex(float("-inf"), 1),
        {"a": [(1,), set(), frozenset([b"b"])]},
        decimal.Decimal("1.50"),
        datetime.date(2000, 1, 2),
        http.HTTPStatus.OK,
        int,
    ],
    ids=ascii,
)
def test_the_text_and_its_imports_give_the_value_back(value):
    writer, namespace = Writer({}), {}
    text = writer.write(value)
    exec("\n".join([*writer.imports, f"value = {text}"]), namespace)  # noqa: S102
    assert repr(namespace["value"]) == repr(value)


def test_the_names_that_the_test_has_are_used():
    writer = Writer({"D": decimal.Decimal})
    assert (writer.write(decimal.Decimal(1)), writer.imports) == ("D('1')", [])


def test_a_value_that_no_text_makes_is_not_written():
    assert Writer({}).write(object()) is None
