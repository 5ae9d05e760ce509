"""Tidying touches only the changed lines."""

import pytest

RUFF = {"pyproject.toml": "[tool.ruff.format]\n"}


@pytest.fixture
def tidy(harness, project):
    def run(before, after, files=RUFF):
        return harness.ask("tidy", path="a.py", before=before, after=after, is_fix=True, **project(files))

    return run


def test_lines_that_the_change_leaves_alone_keep_their_layout(tidy):
    assert tidy("a=1\n", "b=2\na=1\nc=3\n") == {"text": "b = 2\na=1\nc = 3\n", "formatter": "ruff", "trouble": None}


def test_a_project_with_no_formatter_gets_none(tidy):
    assert tidy("a=1 \r\n", "a=1\r\nb=2  \r\n", {})["text"] == "a=1 \r\nb=2\r\n"


def test_code_that_does_not_parse_stays_as_it_is(tidy):
    tidied = tidy("", "def (\n")
    assert tidied["text"] == "def (\n" and "syntax" in tidied["trouble"]


def test_a_change_beyond_the_layout_is_refused(tidy):
    after = 'def f():\n    """  Padded.  """\n'
    assert tidy("", after) == {"text": after, "formatter": "ruff", "trouble": "ruff would change more than the layout"}


def test_a_new_import_moves_to_the_top_and_one_that_is_left_unused_goes(tidy):
    before = "from itertools import repeat\n\n\ndef f(a):\n    return repeat(a)\n"
    after = "from itertools import repeat\n\n\ndef f(a):\n    import math\n\n    return math.floor(a)\n"
    assert tidy(before, after)["text"] == "import math\n\n\ndef f(a):\n    return math.floor(a)\n"


def test_an_import_that_may_break_a_cycle_stays_in_its_function(tidy):
    after = "def f(a):\n    from lib import halve\n\n    return halve(a)\n"
    assert tidy("def f(a):\n    return a\n", after)["text"] == after


def test_a_comment_on_the_change_goes_and_one_on_the_code_stays(tidy):
    after = "# Fixed: it was 1\na = 2  # Changed from 1\n# In seconds\nb = 3\n"
    assert tidy("a = 1\n", after)["text"] == "a = 2\n# In seconds\nb = 3\n"


def test_a_line_that_is_too_long_for_the_linter_is_broken(tidy):
    files = {"ruff.toml": "line-length = 80\nlint.select = ['E501']"}
    code, remark, text = f"a = {'1 + ' * 12}1", "# In seconds, counted from the start of the day", "'x y'"
    assert tidy("", f"{code}  {remark}\n", files)["text"] == f"{remark}\n{code}\n"
    arguments = ", ".join([text] * 11)
    assert tidy("", f"print({arguments})\n", files)["text"] == f"print(\n    {arguments}\n)\n"
