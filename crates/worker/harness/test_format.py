"""The project's formatter touches only the changed lines."""


def formatted(harness, before, after):
    return harness.ask("format", formatter="ruff", source=str(harness.tree), path="a.py", before=before, after=after)


def test_lines_that_the_change_leaves_alone_keep_their_layout(harness):
    assert formatted(harness, "a=1\n", "b=2\na=1\nc=3\n") == {"text": "b = 2\na=1\nc = 3\n"}


def test_a_formatter_that_fails_is_a_refusal(harness):
    assert formatted(harness, "", "def (\n")["refused"].startswith("CalledProcessError")


def test_a_change_beyond_the_layout_is_refused(harness):
    after = 'def f():\n    """  Padded.  """\n'
    assert formatted(harness, "", after) == {"refused": "it would change more than the layout"}
