"""Parses Python source without running it. Text that does not parse is taken to be empty."""

from __future__ import annotations

import ast
import codecs
import functools
import itertools
import warnings
from pathlib import Path
from typing import NamedTuple

_LONGEST_SOURCE = 500_000
_TO_ASCII = bytes(range(128)) + b"x" * 128


@functools.lru_cache(maxsize=16)
def parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them when it compiled the file
            return ast.parse(text) if len(text) <= _LONGEST_SOURCE else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def nodes_of(source: bytes) -> list[ast.AST]:
    """Each byte outside ASCII is read as a letter, so columns count bytes in any encoding."""
    tree = parsed(source.removeprefix(codecs.BOM_UTF8).translate(_TO_ASCII).decode())
    return list(ast.walk(tree)) if tree else []


class Edit(NamedTuple):
    offset: int
    length: int  # of the text that goes
    text: bytes  # what takes its place


class Positions:
    """The offsets in a source at which its `nodes_of` start and end."""

    def __init__(self, source: bytes) -> None:
        lines = source.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        mark = len(source) - sum(map(len, lines))
        self._line_starts = list(itertools.accumulate(map(len, lines), initial=mark))

    def start(self, node: ast.expr | ast.stmt | ast.keyword) -> int:
        return self._line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: ast.expr | ast.stmt | ast.keyword) -> int:
        return self._line_starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)


def last_name(node: ast.AST) -> str:
    """The `b` of `b` or `a.b`; "" for another node."""
    return getattr(node, "attr", "") or getattr(node, "id", "")


def line_overwriting(script: str, variable: str) -> int:
    """The last line that assigns the environment variable, or 0.

    A script that also mentions the variable in another way is taken to respect the user's value.
    """
    source = read_source(script)
    nodes = nodes_of(source) if variable.encode() in source else []
    stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    mentions = {node for node in nodes if isinstance(node, ast.Constant) and node.value == variable}
    is_only_assigned = mentions <= set(map(environment_key, stores))
    return max((node.lineno for node in mentions), default=0) if is_only_assigned else 0


def environment_key(node: ast.AST) -> ast.expr | None:
    """The X of `environ[X]`, `X in environ`, `environ.get(X)` or `getenv(X)`."""
    if isinstance(node, ast.Subscript) and last_name(node.value) == "environ":
        return node.slice
    if isinstance(node, ast.Compare) and last_name(node.comparators[0]) == "environ":
        return node.left
    if isinstance(node, ast.Call) and node.args:
        owner, function = last_name(getattr(node.func, "value", node)), last_name(node.func)
        if function == "getenv" or (owner, function) == ("environ", "get"):
            return node.args[0]
    return None


def read_source(script: str) -> bytes:
    try:
        return Path(script).read_bytes() if Path(script).is_file() else b""  # never a pipe
    except (OSError, ValueError):
        return b""
