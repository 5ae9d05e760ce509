"""Note what the changed functions answer to many calls. Casebook asks with the patch and without it, and compares.

The calls come from the project's tests, the regression test, the property's cases, and small variations of all these.
Each is noted with what the property says of it, since that tells the reported bug from any other change.
"""

import contextlib
import copy
import functools
import inspect
import os
import time
import types
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import hypothesis
import pytest
from casebook_calls import Call, Watcher, digest
from casebook_changes import added_lines
from casebook_describe import describe
from casebook_project import TookTooLong, function_of, run_project_tests, time_limit
from casebook_pytest import configure_hypothesis, options_for, run_pytest
from casebook_raised import Json
from casebook_vary import with_one_more, with_one_varied

MOST_CASES = 60
# How many cases, and how many calls of each function from each origin, are varied.
MOST_VARIED = 8
MOST_RECORDS = 2_500
SECONDS_FOR_CASES = 5
SECONDS_FOR_VARIATIONS = 5
SECONDS_FOR_ONE = 1

Inputs = dict[str, Any]
Case = tuple[Inputs, list[Call]]


class Observer:
    """A pytest plugin."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.records: dict[str, Json] = {}
        self.calls: list[Call] = []
        # For each property: a function that runs it on given inputs, and the cases that Hypothesis drew.
        self.properties: list[tuple[Callable[..., Any], list[Case]]] = []
        self.regression_calls: list[Call] = []

    def keep(self, calls: list[Call], case: str, verdict: str | None, **about: Any) -> None:
        for call in calls:
            key = digest(case + call.record["id"])
            if key not in self.records and len(self.records) < MOST_RECORDS:
                call.record |= {"id": key, "property": verdict, **about}
                self.records[key] = call.record
                self.calls.append(call)

    def run_case(self, test: Callable[..., Any], inputs: Inputs) -> tuple[str | None, list[Call]]:
        """Whether the property holds: `passes`, `fails`, or None if it does not apply to these inputs."""
        with self.watcher.case() as calls:
            try:
                with time_limit(SECONDS_FOR_ONE):
                    test(**inputs)
            except (hypothesis.errors.HypothesisException, TookTooLong, pytest.skip.Exception):
                return None, []
            except (Exception, SystemExit, pytest.fail.Exception):  # noqa: BLE001
                return "fails", calls
        return "passes", calls

    def observing(self, item: Any, inner_test: Callable[..., Any]) -> Callable[..., None]:
        """No failure reaches Hypothesis, so that it draws the same cases with the patch and without it."""
        cases: list[Case] = []
        end = time.monotonic() + SECONDS_FOR_CASES

        @functools.wraps(inner_test)
        def observed(*arguments: Any, **given: Any) -> None:
            if len(cases) >= MOST_CASES or time.monotonic() > end:
                return
            inputs = dict(inspect.signature(inner_test).bind(*arguments, **given).arguments)
            fixed = {name: inputs.pop(name) for name in list(inputs) if name == "self" or name in item.funcargs}
            test = functools.partial(inner_test, **fixed)
            if not cases:
                self.properties.append((test, cases))

            name, untouched = item.name + describe(inputs), copied(inputs)
            verdict, calls = self.run_case(test, inputs)
            self.keep(calls, name, verdict, origin="property")
            cases.append((untouched, calls))

        return observed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Any:
        is_reports = item.path.name in ("test_finding.py", "test_finding_regression.py")
        if is_reports and (handle := getattr(getattr(item, "obj", None), "hypothesis", None)):
            handle.inner_test = self.observing(item, handle.inner_test)
            yield
            return

        with self.watcher.case() as calls:
            outcome = yield
        if is_reports:
            self.keep(calls, item.nodeid, "fails" if outcome.excinfo else "passes", origin="property")
            self.regression_calls += calls if item.path.name == "test_finding_regression.py" else []
        else:
            self.keep(calls, function_of(item), None, origin="project_tests")

    def varied_cases(self) -> Iterator[None]:
        for number, (test, cases) in enumerate(self.properties):
            for inputs in (it for original, _ in cases[:MOST_VARIED] for it in with_one_varied(original)):
                name = f"{number} {describe(inputs)}"
                verdict, calls = self.run_case(test, copied(inputs))
                self.keep(calls, name, verdict, origin="variation")
                yield

    def varied_calls(self, bases: list[Call]) -> Iterator[None]:
        for base in bases:
            arguments = base.arguments or {}
            widened = with_one_more(inspect.signature(base.function), arguments)
            for other in [*widened, arguments, *with_one_varied(arguments)]:
                self.watcher.drains_generators = True
                _, calls = self.run_case(functools.partial(base.run_with, other), {})
                self.watcher.drains_generators = False
                is_widened = any(other is it for it in widened)
                self.keep(calls, "", None, origin="variation", widens=base.record["id"] if is_widened else None)
                yield

    def vary(self) -> None:
        bases: dict[tuple[str, str], list[Call]] = {}
        for call in self.calls:
            alike = bases.setdefault((call.name, f"{call.record['origin']} {call.record['property']}"), [])
            if call.arguments is not None and len(alike) < MOST_VARIED:
                alike.append(call)

        for steps in (self.varied_calls([it for alike in bases.values() for it in alike]), self.varied_cases()):
            end = time.monotonic() + SECONDS_FOR_VARIATIONS
            for _ in steps:
                if time.monotonic() > end:
                    break

    def ask_property(self) -> None:
        """Where a property passes its inputs straight on to a function, it can judge that function's other calls too."""
        end = time.monotonic() + SECONDS_FOR_VARIATIONS
        for test, cases in self.properties:
            for call in self.calls:
                inputs = inputs_for(call, cases) if call.record["property"] is None else None
                if inputs is not None and time.monotonic() < end:
                    verdict, calls = self.run_case(test, copied(inputs))
                    if any(it.record["call"] == call.record["call"] for it in calls):
                        call.record["property"] = verdict


def copied(inputs: Inputs) -> Inputs:
    try:
        return copy.deepcopy(inputs)
    except Exception:  # noqa: BLE001
        return inputs


def inputs_for(call: Call, cases: list[Case]) -> Inputs | None:
    """The inputs with which the property would probably make this call."""
    pairs = [(inputs, it.arguments) for inputs, calls in cases for it in calls[:1] if it.name == call.name][:10]
    if not pairs or call.arguments is None:
        return None

    def receives(parameter: str, name: str) -> bool:
        return all(describe((given or {}).get(parameter)) == describe(inputs[name]) for inputs, given in pairs)

    found = {name: value for name in pairs[0][0] for it, value in call.arguments.items() if receives(it, name)}
    return found if len(found) == len(pairs[0][0]) else None


def fits(value: Any, hint: Any) -> bool:
    """True unless the hint plainly rules the value out."""
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return any(fits(value, it) for it in typing.get_args(hint))
    kind = typing.get_origin(hint) or hint
    try:
        return kind is Any or isinstance(value, (int, float) if kind is float else kind)
    except TypeError:
        return True


def broken_hint(calls: list[Call]) -> str | None:
    """An argument of the regression test's that its function's type hint rules out."""
    for call in calls:
        with contextlib.suppress(Exception):
            hints = typing.get_type_hints(call.function)
            parameters = inspect.signature(call.function).parameters
            for name, value in (call.arguments or {}).items():
                is_single = parameters[name].kind not in (
                    inspect.Parameter.VAR_POSITIONAL,
                    inspect.Parameter.VAR_KEYWORD,
                )
                if call.is_direct and is_single and not fits(value, hints.get(name, Any)):
                    return f"`{name}` is given a `{type(value).__name__}`, and its type hint is `{inspect.formatannotation(hints[name])}`"
    return None


def perform(request: Json) -> Json:
    added = {it["path"]: added_lines(it["before"], it["after"]) for it in request["changes"]}
    watcher = Watcher(request["tree"], request["functions"], added)
    watcher.install()
    observer = Observer(watcher)

    work = os.getcwd()
    if request["only"]:
        run_project_tests(request, [observer])
    os.chdir(work)

    # Hypothesis would draw on the constants in the target's file, which the patch may change.
    configure_hypothesis({})
    files = {"test_finding.py": request["property"], "test_finding_regression.py": request["regression"]}
    for name, code in files.items():
        Path(name).write_text(code or "")
    options = options_for(request["paths"], [])
    run_pytest(request, [*options, "--continue-on-collection-errors", *files], observer)

    observer.vary()
    if not added:
        observer.ask_property()
    return {"calls": list(observer.records.values()), "broken_hint": broken_hint(observer.regression_calls)}
