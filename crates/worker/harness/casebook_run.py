"""Run one script or test file, and say what happened. Casebook decides what that means."""

import ast
import os
import runpy
import sys
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

from casebook_raised import FilesUnderTest, Json, leaves

MOST_RAISED = 20


def imports_code(source: ast.AST, own: list[str]) -> bool:
    """Whether the file imports the code under test, or imports by a name that is not known here."""
    names: set[str] = set()
    for node in ast.walk(source):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module or "")
    return any(name.split(".")[0] in {"importlib", "subprocess", "runpy", *own} for name in names)


def run_script(tested: FilesUnderTest, report: Json) -> None:
    """Many scripts catch the crash that they show, and print it. So this also notes what reached them."""
    arrived: dict[int, BaseException] = {}

    def trace(frame: FrameType, event: str, details: Any) -> Any:
        if frame.f_code.co_filename != tested.file:
            return None
        frame.f_trace_lines = False
        if event == "exception" and len(arrived) < MOST_RAISED:
            arrived[id(details[1])] = details[1].with_traceback(details[2])
        return trace

    sys.argv = [tested.file]
    try:
        if "except" in Path(tested.file).read_text():
            sys.settrace(trace)
        runpy.run_path(tested.file, run_name="__main__")
    except SystemExit as stop:
        report["exit"] = str(stop.code)[:200] if stop.code else None
    except BaseException as error:  # noqa: BLE001
        arrived.pop(id(error), None)
        tested.show(error)
        report["raised"] += [tested.describe(each) for each in leaves(error)]
    sys.settrace(None)
    report["caught"] = [tested.describe(error) for error in arrived.values()]


def test_names(source: ast.Module) -> list[str]:
    functions = [node for node in ast.walk(source) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    return [
        it.name
        for it in functions
        if it.name.startswith("test") or any("given(" in ast.unparse(d) for d in it.decorator_list)
    ]


def is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or (
        isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises"))
    )


def perform(request: Json) -> Json:
    own_test = request.get("own_test")
    if own_test:
        os.chdir(request["tree"])
    for path, text in (own_test["files"] if own_test else {"test_finding.py": request["code"]}).items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    tested = FilesUnderTest(os.path.abspath(own_test["file"] if own_test else "test_finding.py"), request["paths"])
    try:
        source = ast.parse(Path(tested.file).read_text(), tested.file)
    except (SyntaxError, ValueError) as error:
        traceback.print_exception(type(error), error, None)
        return {"unrunnable": f"{type(error).__name__}: {error}"}
    has_assertions = any(map(is_assertion, ast.walk(source)))
    report: Json = {
        "raised": [],
        "has_assertions": has_assertions,
        "imported_code": bool(own_test) or imports_code(source, request["own"]),
    }
    names = test_names(source)
    if request["task"] == "test" and (names or "TestCase" in ast.unparse(source)):
        from casebook_pytest import run_tests

        run_tests(tested, request, names, report)
    elif request["task"] == "test" and not has_assertions:
        report["unrunnable"] = "it holds no test"
    else:
        run_script(tested, report)
    return {**report, "raised": report["raised"][:MOST_RAISED]}
