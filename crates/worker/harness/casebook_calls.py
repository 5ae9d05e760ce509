"""Watch some functions of the code under test, and note each call's arguments and result."""

import ast
import builtins
import contextlib
import copy
import functools
import hashlib
import inspect
import itertools
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any

from casebook_changes import functions_in
from casebook_describe import MOST_ITEMS, describe
from casebook_raised import Json
from casebook_syntax import parse_expression

MOST_CALLS_IN_CASE = 20
LONGEST_SHOWN = 240
LONGEST_ARGUMENT = 80


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def shown(text: str, longest: int = LONGEST_SHOWN) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


@dataclass
class Call:
    name: str
    function: Callable[..., Any]
    # A copy from before the call, by the parameters' names. None if they cannot be copied.
    arguments: dict[str, Any] | None
    # The test made it itself, and not through other code.
    is_direct: bool
    record: Json

    def run_with(self, arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(inspect.signature(self.function), copy.deepcopy(arguments))
        return self.function(*bound.args, **bound.kwargs)


class Watcher:
    """Of calls within calls, only the outermost counts: a patch may well change what its own helpers tell each other."""

    def __init__(self, tree: str, functions: list[Json], added_lines: dict[str, list[int]]) -> None:
        self.names = {(f"{tree}/{it['path']}", it["name"]) for it in functions}
        self.added_lines = {f"{tree}/{path}": set(lines) for path, lines in added_lines.items()}
        self.tree = tree
        # None while no case runs, and while a watched call does.
        self.calls: list[Call] | None = None
        # A generator's items can be taken only where nothing else waits for them.
        self.drains_generators = False

    def install(self) -> None:
        """Each watched function gets a decorator as its module is imported."""
        get_code = SourceFileLoader.get_code
        files = {file for file, _ in self.names}

        def get_watched_code(loader: SourceFileLoader, name: str) -> Any:
            if loader.path not in files:
                return get_code(loader, name)
            source = ast.parse(loader.get_data(loader.path))
            for dotted, function in functions_in(source.body):
                if (loader.path, dotted) in self.names and isinstance(function, ast.FunctionDef):
                    function.decorator_list.append(parse_expression(f"__casebook_watch__({dotted!r})"))
                    ast.increment_lineno(function.decorator_list[-1], function.lineno - 1)
            return compile(source, loader.path, "exec", dont_inherit=True)

        setattr(builtins, "__casebook_watch__", lambda name: functools.partial(self.watched, name))  # noqa: B010
        setattr(SourceFileLoader, "get_code", get_watched_code)  # noqa: B010

    @contextlib.contextmanager
    def case(self) -> Iterator[list[Call]]:
        """Gives the calls that are made within it."""
        calls: list[Call] = []
        self.calls = calls
        try:
            yield calls
        finally:
            self.calls = None

    def watched(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            calls = self.calls
            is_main_thread = threading.current_thread() is threading.main_thread()
            if calls is None or len(calls) >= MOST_CALLS_IN_CASE or not is_main_thread:
                return function(*arguments, **keywords)
            self.calls = None
            try:
                is_direct = not sys._getframe(1).f_code.co_filename.startswith(self.tree)
                call = Call(name, wrapper, None, is_direct, {})
                return self.noted(call, calls, function, arguments, keywords)
            finally:
                self.calls = calls

        return wrapper

    def noted(
        self, call: Call, calls: list[Call], function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]
    ) -> Any:
        given = dict(inspect.signature(function).bind(*arguments, **keywords).arguments)
        described = [f"{name}={describe(value)}" for name, value in given.items()]
        text = shown(f"{call.name}({', '.join(shown(it, LONGEST_ARGUMENT) for it in described)})")
        with contextlib.suppress(Exception):
            call.arguments = copy.deepcopy(given)

        lines: set[str] = set()
        call.record = {"id": digest(f"{call.name} {described}"), "function": call.name, "call": text}
        try:
            with self.noting_lines(lines):
                result = function(*arguments, **keywords)
                if self.drains_generators and inspect.isgenerator(result):
                    result = list(itertools.islice(result, MOST_ITEMS))
        except Exception as error:
            call.record |= self.of_exception(error) | {"lines": sorted(lines)}
            calls.append(call)
            raise
        call.record |= of_result(result, given) | {"lines": sorted(lines)}
        calls.append(call)
        return result

    @contextlib.contextmanager
    def noting_lines(self, lines: set[str]) -> Iterator[None]:
        """Adds those of the patch's lines that run."""

        def note(frame: FrameType, _event: str, _details: Any) -> Any:
            added = self.added_lines.get(frame.f_code.co_filename)
            if added and frame.f_lineno in added:
                lines.add(f"{frame.f_code.co_name}:{frame.f_lineno}")
            return note if added else None

        sys.settrace(note if self.added_lines else None)
        try:
            yield
        finally:
            sys.settrace(None)

    def of_exception(self, error: Exception) -> Json:
        """Only its class is compared, since a patch may reword a message."""
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_deliberate = last.filename.startswith(self.tree) and (last.line or "").startswith(("raise", "assert"))
        name = type(error).__name__
        return {"ending": "refused" if is_deliberate else "crashed", "result": f"raises {name}", "digest": name}


def of_result(result: Any, given: dict[str, Any]) -> Json:
    """A function that returns nothing works through its first argument, as a method does through `self`."""
    text = describe(result)
    if result is None and next(iter(given), None) == "self":
        state = describe(given["self"])
        return {"ending": "returned", "result": text, "state": shown(state), "digest": digest(state)}
    is_empty = text in ("None", "[]", "()", "{}", "''", "b''")
    return {"ending": "empty" if is_empty else "returned", "result": shown(text), "digest": digest(text)}
