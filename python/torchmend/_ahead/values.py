"""The values that the look-ahead may compute with, and the functions that it may call.

Only exact built-in types count as plain, since a subclass could bring code of the user's.
"""

from __future__ import annotations

import builtins
import glob
import os
import pathlib
import re
import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

MOST_ITEMS = 2000  # in one value, at all its levels
_MOST_CHARACTERS = 100_000


class Unknown(Exception):
    """The value cannot be had without running the program."""


class Budget:
    """Bounds the processor time, whatever loops the source has: the real build is waiting."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    def check(self) -> None:
        if time.thread_time() > self._end:
            raise Unknown


UNKNOWN = object()

_SCALARS = (str, int, float, bool, type(None), pathlib.PosixPath)
_SEQUENCES = (list, tuple, set, frozenset)


def _all(owner: object, names: str) -> list[object]:
    return [getattr(owner, name) for name in names.split()]


_PURE_FUNCTIONS = [
    *_all(builtins, "abs all any bool dict enumerate float int len list max min range repr"),
    *_all(builtins, "reversed set sorted str sum tuple zip"),
    *_all(os.path, "abspath basename dirname exists expanduser expandvars isdir isfile join"),
    *_all(os.path, "normpath realpath relpath split splitext"),
    *_all(os, "fspath getcwd"),
    *_all(shlex, "quote split"),
    glob.glob,
    pathlib.Path,
]
# The methods of strings and copied containers whose result is about as large as their input.
METHODS = frozenset(
    [
        "add",
        "append",
        "copy",
        "endswith",
        "extend",
        "format",
        "get",
        "insert",
        "items",
        "join",
        "keys",
        "lower",
        "lstrip",
        "partition",
        "removeprefix",
        "removesuffix",
        "replace",
        "rpartition",
        "rsplit",
        "rstrip",
        "setdefault",
        "split",
        "splitlines",
        "startswith",
        "strip",
        "update",
        "upper",
        "values",
        "pop",
        "remove",
        "sort",
        "index",
        "count",
    ]
)
PATH_METHODS = frozenset(
    [
        "absolute",
        "as_posix",
        "exists",
        "expanduser",
        "glob",
        "is_dir",
        "is_file",
        "joinpath",
        "name",
        "parent",
        "parents",
        "relative_to",
        "resolve",
        "stem",
        "suffix",
        "with_name",
        "with_suffix",
    ]
)


def is_one_of(kind: type, kinds: tuple[type, ...]) -> bool:
    """Compares by identity, as `==` would ask the user's metaclass."""
    return any(kind is each for each in kinds)


def checked_format(template: Any) -> Any:
    """Refuses a format such as "{:1000000000}" or "%*d", whose result could fill the memory."""
    if type(template) is str and re.search(r"(%|:)[^%{}a-z\s]*(\d{3}|\*|\{)", template):
        raise Unknown
    return template


def is_pure(function: object) -> bool:
    return any(function is each for each in _PURE_FUNCTIONS)


def finds_sources(pattern: str) -> bool:
    """True for a glob of source files. Any other might take minutes to list a data set."""
    return "**" not in pattern and pattern.rpartition(".")[2].startswith(("cpp", "cu", "cc", "c*"))


def _leaves(value: Any) -> Iterator[Any]:
    """What the built-in containers in `value` hold. Raises Unknown for one that is too large."""
    queue = [value]
    for item in queue:
        if not is_one_of(type(item), (*_SEQUENCES, dict, range)):
            yield item
        elif len(queue) + len(item) > MOST_ITEMS:
            raise Unknown
        else:
            queue += [*item, *item.values()] if type(item) is dict else item


def plain(value: Any) -> Any:
    """Returns `value` if it is built-in data throughout."""
    size = 0
    for each in _leaves(value):
        size += len(each) if type(each) is str else each.bit_length() if type(each) is int else 0
        if not is_one_of(type(each), _SCALARS) or size > _MOST_CHARACTERS:
            raise Unknown
    return value


class Copies:
    """Stands in for the program's lists and dictionaries, so that appending to one is harmless."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Any]] = {}  # holds each original, so its id stays taken

    def clear(self) -> None:
        self._known.clear()

    def of(self, value: Any) -> Any:
        if value is os.environ:
            return self._known.setdefault(id(value), (value, dict(value)))[1]
        if value is sys.version_info:
            return tuple(value)
        kind = type(value)
        if not is_one_of(kind, (*_SEQUENCES, dict)):
            return value
        if id(value) not in self._known:
            list(_leaves(value))
            if kind is dict:
                copy = {plain(key): self.of(item) for key, item in list(value.items())}
            elif kind is list or kind is tuple:
                copy = kind(map(self.of, value))
            else:
                copy = kind(plain(value))
            self._known[id(value)] = (value, copy)
            self._known[id(copy)] = (copy, copy)
        return self._known[id(value)][1]


class Scope:
    """The names of one function or module: those set by the look-ahead, over the real ones."""

    def __init__(self, copies: Copies, real: Mapping[str, Any], outer: Scope | None = None) -> None:
        self.names: dict[str, Any] = {}
        self._copies, self._real, self._outer = copies, real, outer

    def child(self) -> Scope:
        return Scope(self._copies, {}, self)

    def __getitem__(self, name: str) -> Any:
        if name in self.names:
            value = self.names[name]
        elif name in self._real:
            value = self._copies.of(self._real[name])
        elif self._outer is not None:
            value = self._outer[name]
        else:
            value = self._copies.of(vars(builtins).get(name, UNKNOWN))
        if value is UNKNOWN:
            raise Unknown
        return value
