"""Tells the code that runs from the code that its author has guarded, or that is dead.

A condition is never evaluated. If it may depend on a version, neither branch counts as running.
"""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._api.source import last_name

_OF_VERSIONS = re.compile(
    r"(?i:version)|PY_?\d|^(hasattr|getattr|dir|vars|find_spec|TYPE_CHECKING)$"
)
_CATCHING = {
    *("BaseException", "Exception", "AttributeError", "RuntimeError"),
    *("ImportError", "ModuleNotFoundError"),
}
_EXITS = (ast.Return, ast.Continue, ast.Break)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Reach(enum.IntEnum):
    LIVE = 0
    DOUBTFUL = 1  # under a condition on the module's settings
    TRIED = 2  # it runs, and its failure is caught
    GUARDED = 3


class Context(NamedTuple):
    reach: Reach = Reach.LIVE
    owners: tuple[str, ...] = ()  # the classes and functions around the code, outermost first
    local_names: frozenset[str] = frozenset()
    is_in_function: bool = False

    def under(self, reach: Reach) -> Context:
        return self._replace(reach=max(self.reach, reach))


_Placed = tuple[ast.AST, Context]


def walk(tree: ast.AST) -> Iterator[_Placed]:
    """Every node that can be evaluated, in the order of the text."""
    walker = _Walker(tree)
    pending: list[_Placed] = [(tree, Context())]
    while pending:
        node, context = pending.pop()
        yield node, context
        pending += reversed([*walker.children(node, context)])


def name_bound_by(node: ast.AST) -> str:
    """The name that the node assigns or defines, other than by an import; "" if none."""
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else ""
    if isinstance(node, ast.arg):
        return node.arg
    return node.name if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else ""


class _Walker:
    def __init__(self, tree: ast.AST) -> None:
        self._flags: set[str] = set()  # the variables whose value may depend on a version
        self._skips_annotations = False
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                self._skips_annotations |= any(each.name == "annotations" for each in node.names)
            elif isinstance(node, ast.Assign) and self._tests_version(node.value):
                self._note_flags(node.targets)
            elif isinstance(node, ast.Try):
                self._note_flags(node.handlers)

    def _note_flags(self, nodes: Iterable[ast.AST]) -> None:
        self._flags.update(name_bound_by(each) for node in nodes for each in ast.walk(node))
        self._flags.discard("")

    def _tests_version(self, test: ast.AST) -> bool:
        names = map(last_name, ast.walk(test))
        return any(name in self._flags or _OF_VERSIONS.search(name) for name in names)

    def _branches(self, test: ast.expr, context: Context) -> tuple[Context, Context]:
        """The contexts of the code that runs if the test is true, and if it is false."""
        guarded = context.under(Reach.GUARDED)
        if isinstance(test, ast.Constant):
            return (context, guarded) if test.value else (guarded, context)
        if self._tests_version(test):
            return guarded, guarded
        names = set(map(last_name, ast.walk(test)))
        is_about_input = names & context.local_names or names & {"cuda", "is_cuda"}
        branch = context if is_about_input else context.under(Reach.DOUBTFUL)
        return branch, branch

    def children(self, node: ast.AST, context: Context) -> Iterator[_Placed]:
        if isinstance(node, ast.BoolOp):
            for value in node.values:
                yield value, context
                context = self._branches(value, context)[isinstance(node.op, ast.Or)]
            return
        contexts = self._contexts_of_fields(node, context)
        for field, value in ast.iter_fields(node):
            if self._skips_annotations and field in ("annotation", "returns"):
                continue
            inner = contexts.get(field, context)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield child, inner
                    inner = self._after(child, inner)

    def _contexts_of_fields(self, node: ast.AST, context: Context) -> dict[str, Context]:
        if isinstance(node, (ast.If, ast.IfExp, ast.While)):
            return dict(zip(("body", "orelse"), self._branches(node.test, context)))
        if isinstance(node, ast.Try) and _catches(node):
            tried = context.under(Reach.TRIED)
            return {"body": tried, "orelse": tried, "handlers": context.under(Reach.GUARDED)}
        if isinstance(node, ast.With):
            managers = {last_name(getattr(each.context_expr, "func", each)) for each in node.items}
            return {"body": context.under(Reach.TRIED)} if "suppress" in managers else {}
        if isinstance(node, ast.ClassDef):
            return {"body": context._replace(owners=(*context.owners, node.name))}
        if not isinstance(node, (*FUNCTIONS, ast.Lambda)):
            return {}
        inside = [each for child in ast.iter_child_nodes(node) for each in ast.walk(child)]
        names = context.local_names.union(filter(None, map(name_bound_by, inside)))
        owners = (*context.owners, getattr(node, "name", "lambda"))
        return {"body": Context(context.reach, owners, names, is_in_function=True)}

    def _after(self, statement: ast.AST, context: Context) -> Context:
        """What follows an early exit is the other branch of the condition around that exit."""
        if isinstance(statement, (ast.Raise, *_EXITS)):
            return context.under(Reach.GUARDED)
        if isinstance(statement, ast.Try) and _catches(statement):
            return context.under(Reach.GUARDED) if _leaves(statement.body) else context
        if isinstance(statement, ast.If) and context.is_in_function:
            if_true, if_false = self._branches(statement.test, context)
            if _leaves(statement.body):
                return if_false
            if _leaves(statement.orelse):
                return if_true
        return context


def _leaves(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], _EXITS)


def _catches(statement: ast.Try) -> bool:
    kinds = [handler.type for handler in statement.handlers]
    return any(
        kind is None or _CATCHING.intersection(map(last_name, ast.walk(kind))) for kind in kinds
    )
