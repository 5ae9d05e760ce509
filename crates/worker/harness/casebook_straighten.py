"""Rewrite a test as the one path that it takes when it passes: no dead branches, and no `try` around a failure."""

import ast

from casebook_syntax import called, names_in, negated, parse_statement
from casebook_trace import Trace


def is_failure(node: ast.stmt) -> bool:
    """Such as `assert False`."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    if isinstance(node, ast.Raise):
        return node.exc is not None and "AssertionError" in names_in(node.exc)
    return called(node) in ("pytest.fail", "self.fail")


class Straightener:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [new for old in statements if self.trace.has_run(old) for new in self.statement(old)]

    def statement(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, ast.If):
            return self.branch(node)
        if isinstance(node, ast.Try):
            return self.attempt(node)
        if isinstance(node, ast.For):
            return self.loop(node)
        if isinstance(node, ast.With):
            node.body = self.block(node.body) or [ast.Pass()]
        return [] if isinstance(node, (ast.Pass, ast.Return)) else [node]

    def branch(self, node: ast.If) -> list[ast.stmt]:
        if any(map(is_failure, node.body)):
            return [ast.Assert(negated(node.test)), *self.block(node.orelse)]
        if any(map(is_failure, node.orelse)):
            return [ast.Assert(node.test), *self.block(node.body)]
        return self.block([*node.body, *node.orelse])

    def loop(self, node: ast.For) -> list[ast.stmt]:
        """A loop passes its first line once more than it has turns."""
        turns = self.trace.lines[node.lineno] - 1
        jumps = [it for it in ast.walk(node) if isinstance(it, (ast.Break, ast.Continue))]
        if turns > 1 or jumps or node.orelse:
            return [node]
        if turns == 0:
            return []
        unpacking = parse_statement(f"[{ast.unparse(node.target)}] = {ast.unparse(node.iter)}")
        return [unpacking, *self.block(node.body)]

    def attempt(self, node: ast.Try) -> list[ast.stmt]:
        handler = next((it for it in node.handlers if self.trace.has_run(it.body[0])), None)
        if handler is None:
            body = self.block([*node.body, *node.orelse])
        else:
            body = self.expecting(node.body, handler)
        # Cleaning up must still happen when the test fails.
        return [ast.Try(body, [], [], node.finalbody)] if node.finalbody and body else body

    def expecting(self, body: list[ast.stmt], handler: ast.ExceptHandler) -> list[ast.stmt]:
        """The statement that raised goes under `pytest.raises`."""
        *before, raising = [it for it in body if self.trace.has_run(it)]
        afterwards = self.block(handler.body)
        exception = exception_name(handler, self.trace.exception_in(raising))
        is_examined = any(handler.name in names_in(it) for it in afterwards)

        expectation = parse_statement(f"with pytest.raises({exception}){' as excinfo' * is_examined}: pass")
        vars(expectation)["body"] = self.statement(raising) or [raising]
        for name in (it for statement in afterwards for it in ast.walk(statement) if isinstance(it, ast.Name)):
            if name.id == handler.name:
                name.id = "excinfo.value"
        return [*self.block(before), expectation, *afterwards]


def exception_name(handler: ast.ExceptHandler, raised: type[BaseException] | None) -> str:
    """Of those that the handler catches, the one that was raised, if the test has a name for it."""
    if raised is not None and raised.__module__ == "builtins":
        return raised.__name__
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type] if handler.type else []
    same = [it for it in caught if raised and ast.unparse(it).split(".")[-1] == raised.__name__]
    if same:
        return ast.unparse(same[0])
    return ast.unparse(handler.type) if handler.type else "Exception"
