"""How often a property fails, and on which inputs."""

HEAD = "import lib\nfrom hypothesis import given, strategies as st\n"


def test_failures_are_counted_and_stop_nothing(harness):
    code = HEAD + "@given(st.integers(97, 100))\ndef test_a(n):\n    lib.halve(n)"
    assert harness.ask("rate", code=code, name="test_a") == {"failed": 1, "tried": 4}


def test_the_shortest_failing_inputs_are_noted(harness):
    code = HEAD + "@given(st.sampled_from([5, 1000, 100]))\ndef test_a(n):\n    lib.halve(n)"
    assert [it["values"] for it in harness.ask("examples", code=code, name="test_a")] == [{"n": "100"}, {"n": "1000"}]
