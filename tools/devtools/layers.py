"""Checks that the core's includes point one way, and that no Python modules import each other."""

from __future__ import annotations

import ast
import graphlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

# A folder may include its own files and those of the folders before it. Folders that share a
# place may not include each other. docs/architecture.md says what each is for.
LAYERS = (
    "util",
    "sys model",
    "storage",
    "toolchain diagnose port",
    "preflight inspect",
    "repair",
    "cache patch fetch",
    "speed",
    "engine",
    "frontends/torch",
    "frontends/cmake frontends/command frontends/compiler frontends/load frontends/setuptools",
    "frontends/ahead",
    "report",
    "bindings launcher",
)
_RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer.split()}


def _folder_of(file: str) -> str | None:
    return next((folder for folder in _RANKS if file.startswith(f"{folder}/")), None)


def _circle_in(graph: Mapping[str, set[str]]) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "a circle: " + " <- ".join(error.args[1])


def core_problems(root: Path) -> Iterator[str]:
    graph: dict[str, set[str]] = {}
    for path in sorted(root.rglob("*.[ch]pp")):
        file = path.relative_to(root).as_posix()
        graph[file] = set(re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE))
        if (own := _folder_of(file)) is None:
            yield f"{file}: its folder is not in LAYERS ({__file__})"
            continue
        for header in sorted(graph[file]):
            other = _folder_of(header)
            if other is not None and other != own and _RANKS[other] >= _RANKS[own]:
                yield f"{file}: includes {header}, which is not in a layer below {own}"
    yield from _circle_in(graph)
    yield from _types_defined_twice(root)


def _types_defined_twice(root: Path) -> Iterator[str]:
    """The linker silently merges the code of two types of one name, and the result crashes."""
    homes: dict[tuple[str, str], Path] = {}
    for path in sorted(root.rglob("*.hpp")):
        text = path.read_text()
        namespace = " ".join(re.findall(r"^namespace (\S+)", text, re.MULTILINE)[:1])
        for name in re.findall(r"^(?:struct|class) (\w+)[^;\n]*\{", text, re.MULTILINE):
            if (home := homes.setdefault((namespace, name), path)) != path:
                yield f"{path.relative_to(root)}: {name} is defined in {home.relative_to(root)} too"


def _imports_of(path: Path) -> Iterator[Path]:
    """Those inside functions count too: they only hide a circle."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level > 0:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for target in [base] if node.module else [base / each.name for each in node.names]:
                yield target / "__init__.py" if target.is_dir() else target.with_suffix(".py")


def python_problems(package: Path) -> Iterator[str]:
    graph = {
        str(path.relative_to(package)): {
            str(each.relative_to(package)) for each in _imports_of(path)
        }
        for path in package.rglob("*.py")
    }
    return _circle_in(graph)
