"""One Python file: what it imports, and where it names something that was removed."""

from __future__ import annotations

import ast
import functools
from typing import NamedTuple

from .. import _core
from .._api.source import last_name, nodes_of
from .live_code import Context, Reach, name_bound_by, walk

removal_of = functools.cache(_core.python_removal)


class Use(NamedTuple):
    name: str  # in full, such as "numpy.float"
    node: ast.Attribute | ast.Import | ast.ImportFrom
    context: Context


class Module:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self.line_end = "\r\n" if text.partition(b"\n")[0].endswith(b"\r") else "\n"
        everything = nodes_of(text)
        self.nodes = [*walk(everything[0])] if everything else []
        self.imported: dict[str, set[str]] = {}  # what each imported name may stand for
        self._assigned = set()
        for node, context in self.nodes:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                for alias in node.names:
                    variable, meaning = _binding(node, alias)
                    self.imported.setdefault(variable, set()).add(meaning)
            elif context == Context() and not isinstance(node, ast.arg):
                self._assigned.add(name_bound_by(node))

    def is_variable(self, name: str, context: Context) -> bool:
        return name in context.local_names or name in self._assigned

    def full_name(self, node: ast.AST, context: Context) -> str:
        """ "numpy.float" for `np.float`; "" unless the expression starts with an imported name."""
        parts: list[str] = []
        while isinstance(node, ast.Attribute):
            parts.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name) or self.is_variable(node.id, context):
            return ""
        meanings = self.imported.get(node.id, set())
        return ".".join([*meanings, *parts]) if len(meanings) == 1 else ""

    @functools.cached_property
    def uses(self) -> list[Use]:
        """Those that no guard covers. Whether the name is really gone is not known yet."""
        found = []
        passed: set[ast.AST] = set()
        for node, context in self.nodes:
            if context.reach > Reach.DOUBTFUL or node in passed:
                continue
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                names = (_removed_part(imported_name(node, alias)) for alias in node.names)
                found += [Use(name, node, context) for name in names if name]
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                name = self.full_name(node, context)
                # The outermost attribute comes first, and only the removed part of it is the use.
                is_innermost = isinstance(node.value, ast.Name)
                if removal_of(name) and (is_innermost or _removed_part(name) == name):
                    found.append(Use(name, node, context))
                    passed.update(ast.walk(node))
        return found

    def names_given_back(self) -> set[str]:
        """What the file defines in other modules, as by `np.float = float`."""
        names = set()
        for node, context in self.nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names.add(self.full_name(node, context))
            elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setattr":
                names.update(self.full_name(owner, context) for owner in node.args[:1])
            elif isinstance(node, ast.Subscript) and last_name(node.value) == "modules":
                names.add(str(getattr(node.slice, "value", "")))
        return names - {""}


def imported_name(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    """A relative name keeps its leading dots."""
    if isinstance(statement, ast.Import):
        return alias.name
    return "." * statement.level + ".".join(filter(None, [statement.module, alias.name]))


def _binding(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[str, str]:
    if isinstance(statement, ast.Import) and not alias.asname:
        package = alias.name.partition(".")[0]
        return package, package
    return alias.asname or alias.name, imported_name(statement, alias)


def _removed_part(name: str) -> str:
    """The start of a dotted name that was removed, or "". One that can be ported wins."""
    parts = name.split(".")
    starts = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
    removals = {each: removal for each in starts if (removal := removal_of(each))}
    exact = [each for each, removal in removals.items() if removal.today]
    return next(iter(exact or removals), "")
