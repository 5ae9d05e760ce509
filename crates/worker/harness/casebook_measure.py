"""Run a property with no failure stopping it: to see how often it fails, and on which inputs."""

import functools
import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hypothesis
import pytest
from casebook_pytest import configure_hypothesis, example_of, options_for, run_pytest
from casebook_raised import Json
from casebook_values import Writer

MOST_INPUTS = 100
COUNTING_SECONDS = 2
MOST_EXAMPLES = 4


class Counter:
    """A pytest plugin."""

    def __init__(self, name: str, notes_examples: bool) -> None:
        self.name = name
        self.notes_examples = notes_examples
        self.failed = 0
        self.tried = 0
        self.examples: list[Json] = []

    def counting(self, item: Any, test: Callable[..., Any]) -> Callable[..., Any]:
        end = time.monotonic() + COUNTING_SECONDS

        @functools.wraps(test)
        def counted(*arguments: Any, **given: Any) -> None:
            if self.tried >= MOST_INPUTS or time.monotonic() > end:
                raise KeyboardInterrupt
            example = None
            if self.notes_examples:
                inputs = inspect.signature(test).bind(*arguments, **given).arguments
                example = example_of(item, Writer(vars(item.module)), inputs)
            try:
                test(*arguments, **given)
            except hypothesis.errors.HypothesisException:
                raise
            except (Exception, pytest.fail.Exception):  # noqa: BLE001
                self.failed += 1
                self.examples += [example] if example else []
            self.tried += 1

        return counted

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [
            it for it in items if getattr(it, "originalname", None) == self.name and hasattr(it.obj, "hypothesis")
        ][:1]
        for item in items:
            item.obj.hypothesis.inner_test = self.counting(item, item.obj.hypothesis.inner_test)


def perform(request: Json) -> object:
    configure_hypothesis(request)
    Path("test_finding.py").write_text(request["code"])
    counter = Counter(request["name"], request["task"] == "examples")
    run_pytest(request, [*options_for(request["paths"], [request["name"]]), "test_finding.py"], counter)
    if request["task"] == "rate":
        return {"failed": counter.failed, "tried": counter.tried}
    return sorted(counter.examples, key=lambda it: len(ascii(it["values"])))[:MOST_EXAMPLES]
