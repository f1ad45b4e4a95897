"""Finds the source of running code, and the statements that come after a line of it."""

from __future__ import annotations

import ast
import functools
import linecache
from types import CodeType
from typing import Any, NamedTuple

from .._api.source import parsed


class Rest(NamedTuple):
    """What follows in one block, once the statement that is `running` has ended."""

    running: ast.stmt
    following: list[ast.stmt]


def function_of(code: CodeType, names: dict[str, Any]) -> ast.Module | ast.FunctionDef | None:
    module = parsed("".join(linecache.getlines(code.co_filename, names)))
    if module is None or code.co_name == "<module>":
        return module
    return _functions_in(module).get((code.co_name, code.co_firstlineno))


@functools.lru_cache(maxsize=16)
def _functions_in(module: ast.Module) -> dict[tuple[str, int], ast.FunctionDef]:
    return {
        (node.name, (node.decorator_list[0] if node.decorator_list else node).lineno): node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef)
    }


def statements_after(block: list[ast.stmt], line: int) -> list[Rest]:
    """One Rest for each block around `line`, from the innermost outwards."""
    for index, statement in enumerate(block):
        if statement.lineno <= line <= (statement.end_lineno or 0):
            blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
            blocks += [handler.body for handler in getattr(statement, "handlers", [])]
            inner = [rest for each in blocks for rest in statements_after(each, line)]
            return [*inner, Rest(statement, block[index + 1 :])]
    return []
