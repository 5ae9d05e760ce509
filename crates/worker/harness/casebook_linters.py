"""The formatter and the linters that a project has set up, and what they find new in a change."""

import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from casebook_changes import added_lines
from casebook_raised import Json

SETTINGS_FILES = """.pre-commit-config.yaml pyproject.toml setup.cfg tox.ini noxfile.py Makefile ruff.toml .ruff.toml
    .flake8 .isort.cfg .pylintrc pylintrc"""
# Each tool, with what shows it to be in use: a file's name, or text in one of those files.
FORMATTERS = {
    "ruff": r"ruff-format|ruff format|\[tool\.ruff\.format\]|^\[format\]",
    "black": r"\[tool\.black\]|psf/black|\bblack +(--check|\.)|profile *= *\W?black",
}
LINTERS = {
    "ruff": r"\[tool\.ruff|ruff\.toml|ruff-pre-commit|ruff check",
    "flake8": r"\[flake8\]|/flake8$|commands *= *flake8",
    "isort": r"\[(tool\.|tool:)?isort\]|\.isort\.cfg",
    "pylint": r"\[tool\.pylint|pylintrc",
}
# What any reviewer would point out, for a project with no linter: pyflakes's checks, and spaces at the ends of lines.
BASIC_RULES = "F,W291,W293"
# Those of ruff's releases that most projects pin. Later ones turn on hundreds more.
RUFFS_OLD_DEFAULTS = "E4,E7,E9,F"


class ToolFailed(Exception):
    pass


@dataclass(frozen=True)
class Complaint:
    rule: str
    message: str
    line: int


def ranges_of(lines: list[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of numbers."""
    runs = (list(run) for _, run in itertools.groupby(enumerate(lines), lambda it: it[1] - it[0]))
    return [(run[0][1], run[-1][1]) for run in runs]


class Project:
    def __init__(self, root: str) -> None:
        self.root = root
        files = [it for name in SETTINGS_FILES.split() if (it := Path(root, name)).is_file()]
        self.settings = "\n".join(f"{it.name}\n{it.read_text(errors='replace')}" for it in files)
        self.formatter = next(iter(self.in_use(FORMATTERS)), None)
        self.linters = self.in_use(LINTERS)

    def in_use(self, tools: dict[str, str]) -> list[str]:
        return [name for name, sign in tools.items() if re.search(sign, self.settings, re.MULTILINE)]

    def run(self, tool: str, arguments: list[str], text: str, good_statuses: range = range(2)) -> str:
        """Our own copy of the tool runs, even where it is the code under test."""
        command = ["ruff"] if tool == "ruff" else [sys.executable, "-I", "-m", tool]
        try:
            done = subprocess.run(
                [*command, *arguments], input=text.encode(), cwd=self.root, capture_output=True, check=False
            )
        except OSError as error:
            raise ToolFailed(f"{tool} did not start: {error}") from error
        said = done.stderr.decode(errors="replace").strip()
        if done.returncode not in good_statuses or (done.returncode and not done.stdout):
            raise ToolFailed(f"{tool} failed: {' '.join(said.splitlines()[-2:])[:200]}")
        return done.stdout.decode()

    def ruff_check(self, path: str, text: str, options: list[str]) -> str:
        if "ruff" not in self.linters:
            rules = ["--isolated", "--select", BASIC_RULES]
        elif re.search(r"(?m)^(lint\.)?(extend-)?select *=", self.settings):
            rules = []
        else:
            rules = ["--select", RUFFS_OLD_DEFAULTS]
        usual = ["check", "--no-cache", "--force-exclude", "--stdin-filename", path]
        return self.run("ruff", [*usual, *rules, *options], text)

    def format(self, path: str, before: str, after: str) -> str:
        """Only the lines that are new."""
        lines = added_lines(before, after)
        if self.formatter == "black" and lines:
            options = [f"--line-ranges={first}-{last}" for first, last in ranges_of(lines)]
            return self.run("black", ["--quiet", *options, "--stdin-filename", path, "-"], after)
        return self.ruff_format(path, after, lines, []) if self.formatter == "ruff" else after

    def ruff_format(self, path: str, text: str, lines: list[int], options: list[str]) -> str:
        """It takes one range at a time, so it begins with the last."""
        usual = ["format", "--no-cache", "--force-exclude", "--stdin-filename", path]
        for first, last in reversed(ranges_of(lines)):
            text = self.run("ruff", [*usual, f"--range={first}-{last + 1}", *options], text)
        return text

    def sort_imports(self, path: str, text: str) -> str:
        return self.run("isort", ["--settings-path", ".", "--filename", path, "-"], text) or text

    def complaints(self, linter: str, path: str, text: str) -> list[Complaint]:
        if linter == "ruff":
            found = json.loads(self.ruff_check(path, text, ["--no-fix", "--output-format", "json"]) or "[]")
            return [Complaint(it["code"] or "syntax", it["message"], it["location"]["row"]) for it in found]
        if linter == "flake8":
            printed = self.run(linter, ["--format", "default", "--stdin-display-name", path, "-"], text)
            found = re.findall(r"(?m)^.*?:(\d+):\d+: (\w+) (.*)", printed)
            return [Complaint(rule, message, int(line)) for line, rule, message in found]
        if linter == "pylint":
            # Its status has a bit for each kind of message, and 32 means that it could not run.
            options = ["--from-stdin", path, "--output-format=json", "--disable=import-error", "--persistent=n"]
            found = json.loads(self.run(linter, options, text, range(32)) or "[]")
            return [Complaint(it["symbol"], it["message"], it["line"]) for it in found]
        is_sorted = self.sort_imports(path, text) == text
        return [] if is_sorted else [Complaint("isort", "the imports are out of order", 1)]

    def new_complaints(self, linter: str, path: str, before: str, after: str) -> list[Complaint]:
        def kind(complaint: Complaint) -> tuple[str, str]:
            return complaint.rule, re.sub(r"\d+", "", complaint.message)

        found = self.complaints(linter, path, after)
        new = Counter(map(kind, found))
        if found and before:
            new -= Counter(map(kind, self.complaints(linter, path, before)))
        return [next(it for it in reversed(found) if kind(it) == each) for each in new]


def perform(request: Json) -> Json:
    project = Project(request["tree"])
    checks_code = bool(set(project.linters) - {"isort"})
    complaints = []
    try:
        for change in request["changes"]:
            if project.format(change["path"], change["before"], change["after"]) != change["after"]:
                complaints.append(f"{change['path']}: {project.formatter} would lay it out otherwise")
            for linter in project.linters if checks_code else ["ruff", *project.linters]:
                new = project.new_complaints(linter, change["path"], change["before"], change["after"])
                complaints += [f"{change['path']}:{it.line}: {it.rule} {it.message}"[:300] for it in new]
    except ToolFailed as why:
        return {"not_run": str(why)}
    tools = dict.fromkeys([project.formatter, *project.linters])
    return {"ran": {"tools": [it for it in tools if it], "complaints": complaints}}
