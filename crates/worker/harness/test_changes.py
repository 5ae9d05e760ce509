"""Which functions a patch changes, and which hunks only serve the others."""

from casebook_changes import changed_functions, serves_other_hunks

CODE = 'LIMIT = 1\nclass A:\n    def f(self):\n        "Doc."\n        return 2\ndef g():\n    return LIMIT\n'


def changed(old, new):
    return [name for name, _ in changed_functions(CODE, CODE.replace(old, new))]


def test_a_function_is_changed_by_its_code_or_by_a_value_that_it_reads():
    assert changed("return 2", "return 3") == ["A.f"]
    assert changed("LIMIT = 1", "LIMIT = 0") == ["g"]
    assert changed("def g():", "    def h(self):\n        pass\ndef g():") == ["A.f"]
    assert changed("Doc.", "Other.") == []


def test_a_hunk_may_import_for_the_fix_or_describe_it():
    fixed = CODE.replace("return 2", "return math.pi")
    assert serves_other_hunks(CODE, fixed, "import math\n" + fixed)
    assert serves_other_hunks(CODE, fixed, fixed.replace("Doc.", "Gives pi."))
    assert not serves_other_hunks(CODE, fixed, fixed.replace("LIMIT\n", "LIMIT  # A note\n"))
    assert not serves_other_hunks(CODE, fixed, fixed.replace("= 1", "= 0"))
