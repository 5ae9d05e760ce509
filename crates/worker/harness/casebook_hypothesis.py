"""Set Hypothesis up for a replay.

All that a replay uses of its internals is in this file, and only where it has no public way. test_hypothesis.py shows that
each still takes effect, so run that when the version in constraints.txt is raised.
"""

from typing import Any

import hypothesis
from hypothesis.control import current_build_context
from hypothesis.extra import pytestplugin
from hypothesis.internal.conjecture import engine, providers
from hypothesis.vendor.pretty import RepresentationPrinter

MOST_SHRINKING_SECONDS = 10

plugin: Any = pytestplugin
# From the plugin's import until this hook, Hypothesis warns of any use. Scripts use it with no pytest session at all.
plugin.pytest_sessionstart(None)


class SeedOption:
    """The part of Hypothesis's pytest plugin that gives `--hypothesis-seed`.

    The whole plugin would fail some tests on matters of style, such as a fixture that is shared between inputs.
    """

    pytest_addoption = staticmethod(plugin.pytest_addoption)
    pytest_configure = staticmethod(plugin.pytest_configure)


def configure(*, shrink: bool, target_file: str | None) -> None:
    """Neither a slow machine nor a wasteful generator may fail a test, and a long shrink must not time it out."""
    left_out = {"explain"} if shrink else {"explain", "shrink"}
    phases = [phase for phase in hypothesis.Phase if phase.name not in left_out]
    checks = list(hypothesis.HealthCheck)
    # Where `CI` is set, Hypothesis would otherwise ignore the seed.
    hypothesis.settings.register_profile(
        "replay", database=None, deadline=None, derandomize=False, phases=phases, suppress_health_check=checks
    )
    hypothesis.settings.load_profile("replay")

    # No setting limits shrinking. Hypothesis keeps this constant so that it can be patched.
    engine.MAX_SHRINKING_SECONDS = MOST_SHRINKING_SECONDS
    # Hypothesis draws on the constants in the code. Reading all of a large package takes it most of a minute.
    vars(providers)["is_local_module_file"] = lambda path: bool(target_file) and path.endswith(f"/{target_file}")


def multiply_cases(test: Any, times: int) -> None:
    """A test's own `@settings` outrank any profile, and there is no public way to change them."""
    own = test._hypothesis_internal_use_settings
    cases = own.max_examples * times
    vars(getattr(test, "__func__", test))["_hypothesis_internal_use_settings"] = hypothesis.settings(
        own, max_examples=cases, deadline=None, derandomize=False
    )


def is_reported_input() -> bool:
    """Whether the test is running on the input that Hypothesis will report, and not on one of its search."""
    return current_build_context().is_final


def as_drawn(value: Any) -> str:
    """The call that built a value of the running test, as source text."""
    printer = RepresentationPrinter(context=current_build_context())
    printer.pretty(value)
    return str(printer.getvalue())
