"""Tidy the lines that a change touches, and no others, as the project would want them."""

import ast
import difflib
import re
import sys
import textwrap

from casebook_changes import added_lines, comments_in
from casebook_join import File, merged_imports, single_imports_of
from casebook_linters import Project, ToolFailed
from casebook_raised import Json
from casebook_syntax import Function, Import, bound_by, module_of

# A comment that tells of the change would puzzle whoever reads the code after it.
ABOUT_THE_CHANGE = re.compile(
    r"(?i)^#+ *(fix(e[sd])?\b|bug ?fix|bug\b|changed?\b|added\b|new\b *:|was\b|<-|now\b|use .* instead)"
)
# A comment that a tool reads.
DIRECTIVE = re.compile(r"#\s*(noqa|type:|pragma|pylint:|fmt:)")
# As in "Line too long (86 > 79 characters)".
TOO_LONG = re.compile(r"(?i)line too long \(\d+(?: > |/)(\d+)")
SHORTEST_LIMIT = 79


def without_stray_spaces(before: str, after: str) -> str:
    """New lines lose the spaces at their ends, and old ones get theirs back."""
    old, new = before.split("\n"), after.split("\n")
    matcher = difflib.SequenceMatcher(None, [it.rstrip() for it in old], [it.rstrip() for it in new], autojunk=False)
    lines = []
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        lines += old[old_start:old_end] if kind == "equal" else [it.rstrip() for it in new[start:end]]
    tidied = "\n".join(lines)
    return tidied if means_the_same(after, tidied) else after


def without_comments_on_the_change(before: str, after: str) -> str:
    lines = after.split("\n")
    for comment in reversed(comments_in(after)):
        if comment.string not in before and ABOUT_THE_CHANGE.match(comment.string):
            index, column = comment.start[0] - 1, comment.start[1]
            code = lines[index][:column].rstrip()
            is_continued = not code and lines[index + 1].lstrip().startswith("#")
            if not is_continued:
                lines[index : index + 1] = [code] if code else []
    return "\n".join(lines)


def with_imports_at_top(before: str, after: str, own: list[str]) -> str:
    """Only the standard library's move. Another may be inside a function to break a cycle, or to stay optional."""
    file = File(after)
    new_lines = added_lines(before, after)
    functions = [it for it in ast.walk(ast.Module(file.body, [])) if isinstance(it, Function)]
    inner = {it for function in functions for it in ast.walk(function) if isinstance(it, Import)}
    guarded = {it for function in functions for node in ast.walk(function) if is_guard(node) for it in ast.walk(node)}
    defined = {name for name, node in file.bindings() if not isinstance(node, Import)}

    def can_move(node: Import) -> bool:
        is_standard = module_of(node).split(".")[0] in sys.stdlib_module_names
        return node.lineno in new_lines and is_standard and not bound_by(node) & defined

    moving = sorted(filter(can_move, inner - guarded), key=lambda it: -it.lineno)
    for node in moving:
        end = node.end_lineno or node.lineno
        has_blank_after = end + 1 in new_lines and not file.lines[end].strip()
        file = file.splice(node.lineno - 1, end + has_blank_after, "")
    return "".join(merged_imports(file, [it for node in moving for it in single_imports_of(node)], own).lines)


def is_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.Try) and any("ImportError" in ast.unparse(it) for it in node.handlers)


def with_linters_fixes(project: Project, path: str, before: str, after: str) -> str:
    """Only for the rules that the file kept before, so that the fixes touch nothing but the change."""
    if "isort" in project.linters and project.sort_imports(path, before) == before:
        after = project.sort_imports(path, after)
    broken = {it.rule for it in project.complaints("ruff", path, after)}
    if broken:
        broken -= {it.rule for it in project.complaints("ruff", path, before)}
    if not broken:
        return after
    return project.ruff_check(path, after, ["--fix-only", "--quiet", "--fixable", ",".join(sorted(broken))]) or after


def line_limit(project: Project, path: str, text: str, lines: list[int]) -> int | None:
    """The project's, if its linter finds one of these lines too long."""
    if all(len(text.split("\n")[line - 1]) <= SHORTEST_LIMIT for line in lines):
        return None
    complaints = (it for linter in project.linters for it in project.complaints(linter, path, text))
    limits = (TOO_LONG.search(it.message) for it in complaints if it.line in lines)
    return next((int(it[1]) for it in limits if it), None)


def with_long_lines_broken(project: Project, path: str, before: str, after: str) -> str:
    """A comment at the end of such a line moves above it. Code is wrapped, unless the formatter will do that."""
    new_lines = added_lines(before, after)
    limit = line_limit(project, path, after, new_lines)
    if limit is None:
        return after

    lines = after.split("\n")
    for comment in reversed(comments_in(after)):
        number, column = comment.start
        line = lines[number - 1]
        if number in new_lines and len(line) > limit and not DIRECTIVE.match(comment.string):
            code, margin = line[:column].rstrip(), line[: len(line) - len(line.lstrip())] + "# "
            above = textwrap.wrap(comment.string.lstrip("# "), limit, initial_indent=margin, subsequent_indent=margin)
            lines[number - 1 : number] = [*above, code] if code else above
    text = "\n".join(lines)
    if project.formatter:
        return text
    too_long = [line for line in added_lines(before, text) if len(lines[line - 1]) > limit]
    options = ["--isolated", f"--line-length={limit}", "--config=format.quote-style='preserve'"]
    return project.ruff_format(path, text, too_long, options)


def with_formatting(project: Project, path: str, before: str, after: str) -> str:
    text = project.format(path, before, after)
    if not means_the_same(after, text):
        raise ToolFailed(f"{project.formatter} would change more than the layout")
    return text


def means_the_same(text: str, other: str) -> bool:
    return ast.dump(ast.parse(text)) == ast.dump(ast.parse(other))


def perform(request: Json) -> Json:
    project = Project(request["tree"])
    path = request["path"]
    before, text = (request[it].replace("\r\n", "\n") for it in ("before", "after"))
    trouble = None
    try:
        if request["is_fix"]:
            text = without_stray_spaces(before, text)
            text = without_comments_on_the_change(before, text)
            text = with_imports_at_top(before, text, request["own"])
        text = with_linters_fixes(project, path, before, text)
        text = with_long_lines_broken(project, path, before, text)
        text = with_formatting(project, path, before, text)
    except (ToolFailed, SyntaxError) as why:
        trouble = str(why)
    if "\r\n" in request["after"]:
        text = text.replace("\n", "\r\n")
    return {"text": text, "formatter": project.formatter, "trouble": trouble}
