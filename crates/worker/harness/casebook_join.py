"""Add a regression test to one of the project's test files. The file's own lines stay as they are."""

import ast
import re
import sys
from collections.abc import Iterator

from casebook_changes import functions_in
from casebook_idiom import adapt
from casebook_raised import Json
from casebook_syntax import Function, Import, bound_by, is_docstring, is_main, module_of, names_in

LINE_LENGTH = 79


class Unjoinable(Exception):
    pass


class File:
    def __init__(self, text: str) -> None:
        self.lines = re.findall(r".*\n|.+", text)
        self.body = ast.parse(text).body

    def start(self, node: ast.stmt) -> int:
        """The index of its first line, with its decorators and the comments above it."""
        at = min(it.lineno for it in [node, *getattr(node, "decorator_list", [])]) - 1
        while at and self.lines[at - 1].lstrip().startswith("#"):
            at -= 1
        return int(at)

    def text(self, node: ast.stmt) -> str:
        return "".join(self.lines[self.start(node) : node.end_lineno]).rstrip() + "\n"

    def splice(self, start: int, end: int, text: str) -> "File":
        before = "".join(self.lines[:start])
        return File(before + ("\n" if before[-1:] not in "\n" else "") + text + "".join(self.lines[end:]))

    def after(self, node: ast.stmt, text: str) -> "File":
        return self.splice(node.end_lineno or 0, node.end_lineno or 0, text)

    def bindings(self) -> Iterator[tuple[str, ast.stmt]]:
        for node in self.body:
            inner = ast.walk(node) if isinstance(node, (ast.Try, ast.If)) else [node]
            yield from ((name, it) for it in inner if isinstance(it, ast.stmt) for name in bound_by(it))

    def imports(self) -> list[Import]:
        """Those before its first definition."""
        end = next((at for at, it in enumerate(self.body) if isinstance(it, (Function, ast.ClassDef))), len(self.body))
        return [it for it in self.body[:end] if isinstance(it, Import)]


def is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(map(is_test, node.body))
    return isinstance(node, Function) and node.name.startswith("test")


def section(node: Import, own: list[str]) -> int:
    top = module_of(node).split(".")[0]
    kinds = [top == "__future__", top in sys.stdlib_module_names, top not in [*own, "", "tests"], top in own, True]
    return kinds.index(True)


def name_order(alias: ast.alias) -> tuple[bool, bool, str]:
    return (not alias.name.isupper(), not alias.name[0].isupper(), alias.name.lower())


def with_name(file: File, node: ast.ImportFrom, alias: ast.alias) -> File:
    """The name joins a `from` import, in the layout that this has."""
    index = next((at for at, it in enumerate(node.names) if name_order(it) > name_order(alias)), len(node.names))
    near, name = node.names[min(index, len(node.names) - 1)], ast.unparse(alias)
    line, at = file.lines[near.lineno - 1], near.lineno - 1
    if line.split("#")[0].strip() == f"{ast.unparse(near)},":
        at += index == len(node.names)
        return file.splice(at, at, f"{line[: near.col_offset]}{name},\n")
    column, added = (near.col_offset, f"{name}, ") if index < len(node.names) else (near.end_col_offset, f", {name}")
    line = line[:column] + added + line[column:]
    if len(line.rstrip()) > max(LINE_LENGTH, *map(len, file.lines)) and node.lineno == node.end_lineno:
        names = "".join(f"    {ast.unparse(it)},\n" for it in [*node.names[:index], alias, *node.names[index:]])
        line = f"from {module_of(node)} import (\n{names})\n"
    return file.splice(at, at + 1, line)


def with_import(file: File, new: Import, own: list[str]) -> File:
    """`new` imports one name."""
    imports, line = file.imports(), ast.unparse(new) + "\n"
    alike = [it for it in imports if isinstance(it, ast.ImportFrom) and module_of(it) == module_of(new)]
    if isinstance(new, ast.ImportFrom) and len(alike) == 1 and alike[0].names[0].name != "*":
        return with_name(file, alike[0], new.names[0])

    def order(node: Import) -> tuple[int, bool, str, tuple[bool, bool, str]]:
        return (
            section(node, own),
            isinstance(node, ast.ImportFrom),
            module_of(node).lower(),
            name_order(node.names[0]),
        )

    peers = [it for it in imports if section(it, own) == section(new, own)]
    earlier = [it for it in peers or imports if order(it) <= order(new)]
    gap = "" if peers else "\n"
    if earlier:
        return file.after(earlier[-1], gap + line)
    first = next(iter(peers or imports or (it for it in file.body if not is_docstring(it))))
    at = first.lineno - 1 if imports else file.start(first)
    return file.splice(at, at, line + (gap if imports else "\n\n"))


def single_imports_of(node: Import) -> Iterator[Import]:
    for alias in node.names:
        yield ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], 0)


def is_shadowed(new: Import, file: File) -> bool:
    """Whether the file has that name for something else. Two imports that cannot be tried are taken to agree."""
    name = bound_by(new).pop()

    def imported(node: ast.stmt) -> object:
        names: Json = {}
        exec(ast.unparse(node), names)  # noqa: S102
        return names[name]

    known = [it for bound, it in file.bindings() if bound == name]
    try:
        return not all(isinstance(it, Import) for it in known) or any(imported(it) is not imported(new) for it in known)
    except ImportError:
        return False


def merged_imports(file: File, imports: list[Import], own: list[str]) -> File:
    for new in imports:
        alias, known = new.names[0], [it for bound, it in file.bindings() if bound in bound_by(new)]
        is_submodule = "." in alias.name and not alias.asname
        if not known or (is_submodule and not any(alias.name in ast.unparse(it) for it in known)):
            file = with_import(file, new, own)
    return file


def with_local_imports(function: str, imports: list[Import]) -> str:
    file = File(function)
    node = file.body[0]
    if not isinstance(node, Function):
        raise Unjoinable(f"it has another meaning for `{bound_by(imports[0]).pop()}`")
    first = node.body[1 if ast.get_docstring(node) and node.body[1:] else 0]
    lines = "".join(f"{' ' * first.col_offset}{ast.unparse(it)}\n" for it in imports)
    return "".join(file.splice(file.start(first), file.start(first), lines + "\n").lines)


def indented_like(text: str, sibling: ast.stmt) -> str | None:
    """With its step of indentation and, beside a method, as one. Nothing, if that would change a string."""
    step, node = vars(sibling)["body"][0].col_offset - sibling.col_offset, ast.parse(text).body[0]
    own_step = vars(node)["body"][0].col_offset if "body" in vars(node) else step
    new = re.sub(
        rf"(?m)^( {{{own_step}}})*(?=.)", lambda it: " " * (sibling.col_offset + len(it[0]) // own_step * step), text
    )
    try:
        parsed = vars(ast.parse(f"class C:\n{new}").body[0])["body"] if sibling.col_offset else ast.parse(new).body
        is_same = ast.dump(parsed[0]) == ast.dump(node)
    except SyntaxError:
        return None
    if sibling.col_offset:
        new = re.sub(r"(?m)^( *def \w+\()(\)?)", lambda it: it[1] + ("self)" if it[2] else "self, "), new, count=1)
    return new if is_same else None


def tests_of(target: str, nodes: list[ast.stmt], file: File) -> list[ast.stmt]:
    """Those that are named for the target, or else those that use it."""
    tests = [it for it in nodes if is_test(it)]
    named = [it for it in tests if target.lower().replace("_", "") in vars(it)["name"].lower().replace("_", "")]
    return named or [it for it in tests if re.search(rf"\b{re.escape(target)}\b", file.text(it))]


def last_test(target: str, nodes: list[ast.stmt], file: File) -> ast.stmt:
    return (tests_of(target, nodes, file) or list(filter(is_test, nodes)))[-1]


def class_for(target: str, file: File) -> ast.ClassDef | None:
    """The class that tests the target, or the only one."""
    holder = last_test(target, file.body, file)
    is_apt = bool(tests_of(target, file.body, file)) or sum(map(is_test, file.body)) == 1
    return holder if isinstance(holder, ast.ClassDef) and not holder.decorator_list and is_apt else None


def placed(file: File, parts: list[str], target: str, is_function: bool) -> File:
    """After the last test of the target. In its class, a single function becomes a method."""
    if is_function and (holder := class_for(target, file)):
        sibling = last_test(target, holder.body, file)
        if method := indented_like(parts[0], sibling):
            return file.after(sibling, f"\n{method}")
    neighbour = last_test(target, file.body, file)
    return file.after(neighbour, "".join(f"\n\n{indented_like(it, neighbour) or it}" for it in parts))


def definitions_in(guest: File, host: File) -> list[ast.stmt]:
    """All but its imports, and what the host has already."""
    present = {ast.dump(it) for it in host.body if not is_test(it)}
    return [
        it
        for it in guest.body
        if not (isinstance(it, Import) or is_main(it) or is_docstring(it) or ast.dump(it) in present)
    ]


def is_one_function(definitions: list[ast.stmt]) -> bool:
    return len(definitions) == 1 and isinstance(definitions[0], ast.FunctionDef)


def join(file: File, guest: File, target: str, own: list[str]) -> tuple[File, list[str]]:
    """Also gives the names of the tests that were added."""
    definitions = definitions_in(guest, file)
    taken = {name for name, _ in file.bindings()} | set(re.findall(r"\bdef (test\w*)", "".join(file.lines)))
    imports = [it for node in guest.body if isinstance(node, Import) for it in single_imports_of(node)]
    local = [it for it in imports if is_shadowed(it, file)]
    shared = [it for it in imports if it not in local]
    parts, names = [], []
    for node in definitions:
        needed = [it for it in local if bound_by(it) & names_in(node)]
        part = with_local_imports(guest.text(node), needed) if needed else guest.text(node)
        if not bound_by(node):
            raise Unjoinable("the test runs code as it is imported, which would affect the file's other tests")
        for name in bound_by(node):
            if name in taken and not is_test(node):
                raise Unjoinable(f"it defines `{name}` too")
            unique = f"{name}_regression" if name in taken else name
            part = re.sub(rf"\b(def|class) {name}\b", rf"\1 {unique}", part, count=1)
            names += [unique] if is_test(node) else []
        parts.append(part)
    if not names:
        raise Unjoinable("the regression test is no function or class")
    return placed(merged_imports(file, shared, own), parts, target, is_one_function(definitions)), names


def ids_of(file: File, names: list[str]) -> list[str]:
    """What pytest calls the tests with these names, and those in the classes with these names."""
    paths = [dotted.split(".") for dotted, function in functions_in(file.body) if is_test(function)]
    return ["::".join(path) for path in paths if set(path) & set(names)]


def add_to_file(request: Json) -> Json:
    text, code, target, own = (request[it] for it in ("text", "code", "target", "own"))
    file = File(text.replace("\r\n", "\n"))
    if not any(map(is_test, file.body)):
        raise Unjoinable("it holds no test")
    if request["is_derived"]:
        becomes_method = is_one_function(definitions_in(File(code), file)) and class_for(target, file) is not None
        code = adapt(code, text, target, own, is_joined=True, becomes_method=becomes_method)

    file, names = join(file, File(code), target, own)
    joined = "".join(file.lines)
    return {"text": joined.replace("\n", "\r\n") if "\r\n" in text else joined, "ids": ids_of(file, names)}


def make_file(request: Json) -> Json:
    """`text` is that of another of the project's test files."""
    code = request["code"]
    if request["is_derived"] and request["text"]:
        code = adapt(code, request["text"], request["target"], request["own"], is_joined=False, becomes_method=False)
    file = File(code)
    return {"text": code, "ids": ids_of(file, [vars(it)["name"] for it in file.body if is_test(it)])}


def perform(request: Json) -> Json:
    try:
        return {"placed": add_to_file(request) if request["task"] == "join" else make_file(request)}
    except (Unjoinable, SyntaxError) as why:
        return {"refused": str(why)}
