"""What is reported of tests that run under pytest."""

HEAD = "import lib, pytest\nfrom hypothesis import given, strategies as st\n"


def test_a_failing_property_gives_its_smallest_input(harness):
    code = HEAD + "@given(st.integers())\ndef test_halve(n):\n    lib.halve(n)"
    [raised] = harness.ask("test", code=code, shrink=True)["raised"]
    assert raised["name"] == "ValueError"
    assert (raised["example"]["test"], raised["example"]["values"]) == ("test_halve", {"n": "100"})


def test_values_are_noted_before_the_test_changes_them(harness):
    code = HEAD + "@given(st.lists(st.just(1), min_size=1))\ndef test_a(items):\n    items.clear()\n    assert items"
    [raised] = harness.ask("test", code=code, shrink=True)["raised"]
    assert raised["example"]["values"] == {"items": "[1, ]"}


def test_draws_inside_the_test_are_noted(harness):
    code = HEAD + "@given(st.data())\ndef test_a(data):\n    lib.halve(data.draw(st.integers()))"
    [raised] = harness.ask("test", code=code, shrink=True)["raised"]
    assert (raised["example"]["data"], raised["example"]["draws"]) == ("data", ["100"])


def test_a_skip_for_a_missing_module_names_it(harness):
    report = harness.ask("test", code=HEAD + "def test_a():\n    pytest.importorskip('not_installed')")
    assert (report["skipped_for"], report["unrunnable"]) == ("not_installed", "no test ran")


def test_of_the_repos_own_file_only_the_named_test_runs(harness):
    files = {"test_own.py": "def test_a():\n    assert 0, 'a'\ndef test_b():\n    raise KeyError"}
    report = harness.ask("test", own_test={"file": "test_own.py", "name": "test_b", "files": files})
    assert [it["name"] for it in report["raised"]] == ["KeyError"]
    assert not (harness.tree / "test_own.py").exists()
