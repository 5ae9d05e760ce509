"""Our settings take effect on the pinned Hypothesis. Some rest on its internals."""

import importlib.metadata
from pathlib import Path

from packaging.requirements import Requirement

HEAD = "import lib\nfrom hypothesis import given, settings, strategies as st\n"


def test_these_tests_run_on_the_versions_that_workers_install():
    lines = Path(__file__).with_name("constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line.startswith(("hypothesis", "pytest", "ruff"))]
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate()]
    assert len(pins) == 3
    for pin in pins:
        assert importlib.metadata.version(pin.name) in pin.specifier


def test_the_seed_decides_the_inputs(harness):
    code = HEAD + "seen = []\n@given(st.integers())\ndef test_draw(n):\n    seen.append(n)\n"
    code += "def test_tell():\n    raise ValueError(seen[:10])"
    first, again, other = (harness.ask("test", code=code, seed=seed)["raised"][0]["message"] for seed in (1, 1, 2))
    assert first == again != other


def test_a_fixture_that_is_shared_between_inputs_fails_no_test(harness):
    code = HEAD + "@settings(suppress_health_check=[])\n@given(n=st.integers())\ndef test_a(tmp_path, n):\n    pass"
    report = harness.ask("test", code=code)
    assert report["raised"] == [] and "unrunnable" not in report


def test_a_script_may_use_hypothesis_without_a_warning(harness):
    code = "import warnings\nwarnings.simplefilter('error')\n" + HEAD + "st.emails().validate()"
    assert harness.ask("script", code=code)["raised"] == []


def test_shrinking_stops_when_its_time_is_up(harness):
    code = HEAD + "import casebook_hypothesis as ours\nours.MOST_SHRINKING_SECONDS = -1\n"
    code += "ours.configure(shrink=True, target_file=None)\n"
    code += "@given(st.integers(0, 10**9))\ndef test_a(n):\n    lib.halve(n)"
    [raised] = harness.ask("test", code=code, shrink=True)["raised"]
    assert int(raised["example"]["values"]["n"]) > 100


def test_constants_are_drawn_from_the_targets_file_alone(harness):
    (harness.tree / "secret.py").write_text("WORD = 'open sesame'\n")
    code = HEAD + "import secret\n@settings(max_examples=1000)\n@given(st.text())\n"
    code += "def test_a(text):\n    assert text != secret.WORD"
    assert harness.ask("test", code=code, target_file="secret.py")["raised"]
    assert not harness.ask("test", code=code, target_file="lib.py")["raised"]


def test_a_value_with_no_useful_repr_is_written_as_it_was_drawn(harness):
    code = HEAD + "class Box:\n    def __init__(self, size): pass\n"
    code += "@given(st.builds(Box, size=st.just(3)))\ndef test_a(box):\n    assert 0"
    [raised] = harness.ask("test", code=code, shrink=True)["raised"]
    assert raised["example"]["values"] == {"box": "Box(size=3)"}
