"""Gives the arguments of `load()` and `load_inline()` the types that torch needs.

An argument is changed only if torch is sure to fail on it, and it can mean only one thing.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ..core import Build, PythonRepair

_PATH_TYPES = (str, bytes, os.PathLike)


def correct(build: Build, arguments: dict[str, Any]) -> None:
    """`arguments` are those of one call, by name."""
    for name in arguments:
        value = arguments[name]
        if not (mistake := _mistake_in(name, value, arguments)):
            continue
        repair = PythonRepair(
            "argument-invalid",
            f"{name} {mistake}, which torch does not accept",
            f"passed {name} to torch as a list of strings",
            f"pass {name} as a list of strings",
        )
        if build.repair(repair):
            arguments[name] = [*_strings_in(value)]


def _mistake_in(name: str, value: Any, arguments: Mapping[str, Any]) -> str:
    """Such as "is a tuple"; "" if torch can take the value, or its meaning is not plain."""
    is_wrong = f"is {_kind_of(value)}"
    if name == "cpp_sources" and value is None:
        return is_wrong
    if not value or isinstance(value, Mapping):
        return ""
    if name == "sources":
        if isinstance(value, (os.PathLike, Iterator)):
            return is_wrong
        return _wrong_item(value, _PATH_TYPES)
    if name in ("cpp_sources", "cuda_sources"):
        is_extended = not arguments.get("no_implicit_headers") or (
            name == "cpp_sources" and arguments.get("functions") is not None
        )
        return is_wrong if isinstance(value, tuple) and is_extended else ""
    if name == "functions":
        return (
            is_wrong if isinstance(value, Iterable) and not isinstance(value, (str, list)) else ""
        )
    if name not in ("extra_cflags", "extra_cuda_cflags", "extra_ldflags", "extra_include_paths"):
        return ""
    if isinstance(value, str):
        return is_wrong if _are_letters_fatal(name, arguments) else ""
    # Torch appends its own flags for the linker.
    is_fixed = name == "extra_ldflags" and isinstance(value, (tuple, set, frozenset, Iterator))
    return is_wrong if is_fixed or isinstance(value, os.PathLike) else _wrong_item(value, (str,))


def _are_letters_fatal(name: str, arguments: Mapping[str, Any]) -> bool:
    """Torch takes each letter of a string for an item. As folders, those do no harm."""
    if name != "extra_cuda_cflags":
        return name != "extra_include_paths"
    sources = arguments.get("sources")
    files = sources if isinstance(sources, Collection) else []
    return any(str(file).endswith((".cu", ".cuh")) for file in files)


def _wrong_item(items: Any, allowed: tuple[type, ...]) -> str:
    if not isinstance(items, (list, tuple, set)):
        return ""
    wrong = [item for item in items if not isinstance(item, allowed)]
    return f"holds {_kind_of(wrong[0])}" if wrong and all(map(_is_plain, wrong)) else ""


def _is_plain(item: object) -> bool:
    if isinstance(item, (list, tuple)):
        return all(map(_is_plain, item))
    return item is None or type(item) is int or isinstance(item, _PATH_TYPES)


def _kind_of(value: object) -> str:
    if value is None:
        return "None"
    if isinstance(value, Iterator):
        return "an iterator"
    kind = "Path" if isinstance(value, os.PathLike) else type(value).__name__
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def _strings_in(value: Any) -> Iterator[str]:
    """None is left out, as it comes from `flag if condition else None`."""
    if isinstance(value, _PATH_TYPES):
        yield os.fsdecode(value)
    elif isinstance(value, Iterable):
        for item in value:
            yield from _strings_in(item)
    elif value is not None:
        yield str(value)
