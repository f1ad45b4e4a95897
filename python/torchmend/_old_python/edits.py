"""Works out the edits that put today's form in place of a removed name, for `torchmend patch`."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from .. import _core
from .._api.source import Edit, Positions, nodes_of
from . import own_version
from .module import Module, Use, imported_name, removal_of

_FUNCTION = "lambda value: "


class Porter:
    """Ports one file's uses of these names. A use that cannot be ported is left as it is."""

    def __init__(self, module: Module, names: Collection[str]) -> None:
        self._module, self._at = module, Positions(module.text)
        self._needs: set[str] = set()
        self.edits: list[Edit] = []
        self.ported: set[Use] = set()
        uses = [use for use in module.uses if use.name in names]
        for use in uses:
            if isinstance(use.node, ast.Attribute):
                self._port_expression(use, use.node)
        for node in dict.fromkeys(use.node for use in uses):
            if not isinstance(node, ast.Attribute):
                self._port_import(node, [use for use in uses if use.node is node])
        self._add_imports()
        of_versions = {use for use in uses if use.name == own_version.OLD}
        if of_versions and (edits := own_version.edits_for(module)):
            self.edits += edits
            self.ported |= of_versions
        if self.edits and not nodes_of(_core.apply_edits(module.text, self.edits)):
            self.edits, self.ported = [], set()

    def _replace(self, start: int, end: int, text: str) -> None:
        self.edits.append(Edit(start, end - start, text.encode()))

    def _is_free(self, expression: str, use: Use) -> bool:
        """False if the file has another meaning for a name in the expression."""
        nodes = ast.walk(ast.parse(expression))
        names = {node.id for node in nodes if isinstance(node, ast.Name)} - {"value"}
        for name in names:
            # `from numpy import float` is itself about to become the builtin.
            meanings = self._module.imported.get(name, set()) - {name, use.name}
            if meanings or self._module.is_variable(name, use.context):
                return False
        return True

    def _port_expression(self, use: Use, node: ast.Attribute) -> None:
        removal = removal_of(use.name)
        start, end = self._at.start(node), self._at.end(node)
        # Before Python 3.12, the parts of an f-string may have no true positions.
        is_placed = b"".join(self._module.text[start:end].split()) == ast.unparse(node).encode()
        if not (removal and removal.today and is_placed and self._is_free(removal.today, use)):
            return
        today, needs = removal.today, removal.needs
        if needs and self._module.full_name(node.value, use.context) == needs:
            today, needs = today.replace(needs, ast.unparse(node.value)), ""
        calls = (each for each, _ in self._module.nodes if isinstance(each, ast.Call))
        call = next((each for each in calls if each.func is node), None)
        if not today.startswith(_FUNCTION):
            self._replace(start, end, today)
        elif call is None:
            self._replace(start, end, f"({today})")
        elif len(call.args) == 1 and not call.keywords:
            before, _, after = today.removeprefix(_FUNCTION).partition("(value)")
            self._replace(start, end, before)
            self._replace(self._at.end(call), self._at.end(call), after)
        else:
            return
        self._needs.add(needs)
        self.ported.add(use)

    def _port_import(self, node: ast.Import | ast.ImportFrom, uses: list[Use]) -> None:
        kept, statements = [], []
        for alias in node.names:
            name = imported_name(node, alias)
            use = next((each for each in uses if f"{name}.".startswith(f"{each.name}.")), None)
            new = self._statements_for(node, alias, use) if use else None
            if use is None or new is None:
                kept.append(alias)
            else:
                statements += new
                self.ported.add(use)
        if len(kept) == len(node.names):
            return
        if kept:
            statements.insert(0, ast.unparse(type(node)(**{**vars(node), "names": kept})))
        start = self._at.start(node)
        indent = self._module.text[start - node.col_offset : start]
        separator = "; " if indent.strip() else self._module.line_end + indent.decode()
        self._replace(
            start, self._at.end(node), separator.join(dict.fromkeys(statements)) or "pass"
        )

    def _statements_for(
        self, node: ast.Import | ast.ImportFrom, alias: ast.alias, use: Use
    ) -> list[str] | None:
        removal, name = removal_of(use.name), imported_name(node, alias)
        binds_package = isinstance(node, ast.Import) and not alias.asname
        if not (removal and removal.today) or binds_package:
            # The import of a module can go once nothing is taken from it.
            taken = {e for e in self._module.uses if f"{e.name}.".startswith(f"{name}.")} - {use}
            if not taken or not taken <= self.ported:
                return None
            return [f"import {name.partition('.')[0]}"] if binds_package else []
        today, variable = removal.today + name[len(use.name) :], alias.asname or alias.name
        parent, _, last = today.rpartition(".")
        renaming = "" if last == variable else f" as {variable}"
        if removal.needs and re.fullmatch(r"[\w.*]+", today):
            return [f"from {parent} " * bool(parent) + f"import {last}{renaming}"]
        if not self._is_free(today, use):
            return None
        imports = [f"import {removal.needs}"] if removal.needs else []
        return imports + [f"{variable} = {today}"] * (variable != today)

    def _add_imports(self) -> None:
        body: list[ast.stmt] = getattr(self._module.nodes[0][0], "body", []) if self.edits else []
        code = [each for each in body if not _must_come_first(each)]
        present = {
            alias.name
            for each in code
            if isinstance(each, ast.Import)
            and each.lineno < min(use.node.lineno for use in self.ported)
            for alias in each.names
            if not alias.asname
        }
        if needs := sorted(self._needs - present - {""}):
            first = [*getattr(code[0], "decorator_list", []), code[0]][0]
            start = self._at.start(first) - first.col_offset
            self._replace(
                start, start, "".join(f"import {e}{self._module.line_end}" for e in needs)
            )


def _must_come_first(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or getattr(statement, "module", "") == "__future__"
