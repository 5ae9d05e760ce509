"""Describe an exception, so that Casebook can tell whether it is the failure that a report claims."""

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from casebook_mismatch import mismatch_of

Json = dict[str, Any]
OURS = (os.environ["TOOLS"], os.path.dirname(__file__), "<frozen ")


def leaves(error: BaseException) -> Iterator[BaseException]:
    inner = getattr(error, "exceptions", None)
    if isinstance(inner, (tuple, list)) and type(error).__name__.endswith(("Group", "FlakyFailure")):
        for each in inner:
            yield from leaves(each)
    else:
        yield error


@dataclass
class FilesUnderTest:
    """The file that is run, and the folders of the code under test."""

    file: str
    paths: list[str]

    def is_code(self, file: str) -> bool:
        return file != self.file and file.startswith(tuple(path + os.sep for path in self.paths))

    def show(self, error: BaseException) -> None:
        """Print its traceback, without the frames of our tools."""
        trace = traceback.TracebackException.from_exception(error)
        link: traceback.TracebackException | None = trace
        while link:
            link.stack[:] = [it for it in link.stack if it.filename == self.file or not it.filename.startswith(OURS)]
            link = link.__cause__ or link.__context__
        print("".join(trace.format()), file=sys.__stderr__)

    def describe(self, error: BaseException, depth: int = 0) -> Json:
        frames = [it for it in traceback.extract_tb(error.__traceback__) if "importlib" not in it.filename]
        own = [it.lineno for it in frames if it.filename == self.file]
        message = "(its message cannot be shown)"
        with contextlib.suppress(Exception):
            message = str(error)[:1000].encode(errors="backslashreplace").decode()
        earlier = error.__cause__ or error.__context__
        is_assertion = isinstance(error, AssertionError) or (type(error).__name__ == "Failed" and bool(own))
        return {
            "name": type(error).__name__,
            "message": message,
            "module": type(error).__module__,
            "is_assertion": is_assertion,
            "mismatch": mismatch_of(error, self.file) if is_assertion else None,
            "in_test": bool(frames) and frames[-1].filename == self.file,
            "in_code": any(self.is_code(it.filename) for it in frames),
            "is_deliberate": any(self.is_code(it.filename) and "raise " in (it.line or "") for it in frames[-1:]),
            "missing_module": next(
                (it.name for it in (error, error.__cause__) if isinstance(it, ModuleNotFoundError)), None
            ),
            "lacks_program": isinstance(error, FileNotFoundError) and any(it.name == "_execute_child" for it in frames),
            "lines": own,
            "during": self.describe(earlier, depth + 1) if earlier and depth < 3 else None,
        }
