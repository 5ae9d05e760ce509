"""Where a regression test and its imports go in a project's test file."""

import pytest
from casebook_join import perform

GUEST = "import math\n\nfrom lib.text import cut\n\n\ndef test_edge():\n    assert cut(math.pi)\n"
TEST = "def test_edge():\n    assert cut(math.pi)\n"


def join(text, code=GUEST):
    answer = perform({"task": "join", "text": text, "code": code, "target": "cut", "own": ["lib"], "is_derived": False})
    return answer["placed"]["text"] if "placed" in answer else answer["refused"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "import os\n\nfrom lib.text import add, pad\n",
            "import math\nimport os\n\nfrom lib.text import add, cut, pad\n",
        ),
        ("from lib.text import (\n    add,\n)\n", "import math\n\nfrom lib.text import (\n    add,\n    cut,\n)\n"),
        ("import math\nfrom lib import cut\n", "import math\nfrom lib import cut\n"),
        (
            '"""Doc."""\n\nimport math\n\nimport pytest\n',
            '"""Doc."""\n\nimport math\n\nimport pytest\n\nfrom lib.text import cut\n',
        ),
    ],
)
def test_imports_are_merged_in_the_files_own_layout(before, after):
    rest = "\n\ndef test_a():\n    pass\n"
    assert join(before + rest) == f"{after}{rest}\n\n{TEST}"


def test_it_follows_the_last_test_of_the_target_and_keeps_line_ends():
    head, tail = (
        "import math\nfrom lib import cut\n\n\ndef test_cut():\n    pass\n",
        "\n\n# Next\ndef test_pad():\n    pass",
    )
    assert join((head + tail).replace("\n", "\r\n")) == f"{head}\n\n{TEST}{tail}".replace("\n", "\r\n")


def test_among_classes_it_becomes_a_method_with_a_name_of_its_own():
    text = "import math\nfrom lib import cut\n\n\nclass T(Case):\n    def test_edge(self):\n        cut(1)\n"
    assert join(text) == text + "\n    def test_edge_regression(self):\n        assert cut(math.pi)\n"
    assert join(text, 'def test_x():\n    assert """\na"""\n').endswith('\n\n\ndef test_x():\n    assert """\na"""\n')


def test_a_name_that_means_something_else_there_is_imported_in_the_test():
    text = "from datetime import datetime\n\n\ndef test_a():\n  pass\n"
    code = "import datetime\n\n\ndef test_b():\n    if datetime:\n        pass\n"
    assert join(text, code) == text + "\n\ndef test_b():\n  import datetime\n\n  if datetime:\n    pass\n"


def test_what_the_file_has_already_is_not_repeated():
    text = "import math\nfrom lib import cut\n\nNAME = 'a'\nconfigure()\n\n\ndef test_a():\n    pass\n"
    assert join(text, 'NAME = "a"\nconfigure()\n' + TEST) == f"{text}\n\n{TEST}"


def test_what_would_change_the_other_tests_is_refused():
    text = "def cut():\n    pass\n\n\ndef test_a():\n    pass\n"
    assert join(text, "cut = 1\n" + TEST) == "it defines `cut` too"
    assert "as it is imported" in join(text, "configure()\n" + TEST)
    assert join("x = 1\n") == "it holds no test"
