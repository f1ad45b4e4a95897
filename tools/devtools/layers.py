"""Checks that the core's includes and the Python package's imports point one way."""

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
    "preflight inspect windows",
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
_PRIVATE_BLOCK = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
_DEFINITION = re.compile(
    r"^(?:(?:struct|class|enum class) (\w+)|[A-Za-z][^=(){}\n]*?[ *&](\w+)(?:\(| =|\{))",
    re.MULTILINE,
)

# The same for the parts of python/torchmend.
FLOORS = (
    "_core _boot",
    "_protocol",
    "_api",
    "_ahead _coreless _old_python _remote _toolchain _windows",
    "_hooks",
    "__init__",
    "_run",
    "_cli",
    "__main__",
)
_FLOOR_RANKS = {part: rank for rank, floor in enumerate(FLOORS) for part in floor.split()}
# Of the hooks, only this module may import what leads to the core.
_HOOKS_DOOR = "_hooks/core.py"
_BEHIND_THE_DOOR = ("_core.py", "_api/session.py", "_toolchain/download.py")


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
    yield from _private_names_used_twice(root)


def _types_defined_twice(root: Path) -> Iterator[str]:
    """The linker silently merges the code of two types of one name, and the result crashes."""
    homes: dict[tuple[str, str], Path] = {}
    for path in sorted(root.rglob("*.hpp")):
        text = path.read_text()
        namespace = " ".join(re.findall(r"^namespace (\S+)", text, re.MULTILINE)[:1])
        for name in re.findall(r"^(?:struct|class) (\w+)[^;\n]*\{", text, re.MULTILINE):
            if (home := homes.setdefault((namespace, name), path)) != path:
                yield f"{path.relative_to(root)}: {name} is defined in {home.relative_to(root)} too"


def _private_names_used_twice(root: Path) -> Iterator[str]:
    """A folder is compiled as one file, where one private function could take another's calls."""
    homes: dict[tuple[Path, str], Path] = {}
    for path in sorted(root.rglob("*.cpp")):
        private = "".join(_PRIVATE_BLOCK.findall(path.read_text()))
        for name in sorted({"".join(each) for each in _DEFINITION.findall(private)}):
            if (home := homes.setdefault((path.parent, name), path)) != path:
                yield f"{path.relative_to(root)}: {name} is a private name of {home.name} too"


def _imports_of(path: Path, package: Path) -> Iterator[str]:
    """The files of the package that this one imports. Imports inside functions count too."""
    for node in ast.walk(ast.parse(path.read_text())):
        modules: list[Path] = []
        if isinstance(node, ast.Import):
            modules = [package.parent.joinpath(*each.name.split(".")) for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = path.parents[node.level - 1] if node.level else package.parent
            base = start.joinpath(*(node.module or "").split("."))
            inner = (base / each.name for each in node.names)
            modules = [each if _is_module(each) else base for each in inner]
        for module in modules:
            if module.is_relative_to(package):
                file = module / "__init__.py" if module.is_dir() else module.with_suffix(".py")
                yield file.relative_to(package).as_posix()


def _is_module(path: Path) -> bool:
    return path.is_dir() or any(path.with_suffix(each).exists() for each in (".py", ".pyi"))


def _part_of(file: str) -> str:
    return file.partition("/")[0].removesuffix(".py")


def python_problems(package: Path) -> Iterator[str]:
    graph: dict[str, set[str]] = {}
    for path in sorted(package.rglob("*.py")):
        file = path.relative_to(package).as_posix()
        graph[file] = set(_imports_of(path, package))
        if (own := _part_of(file)) not in _FLOOR_RANKS:
            yield f"{file}: its part is not in FLOORS ({__file__})"
            continue
        for other in sorted(graph[file]):
            part = _part_of(other)
            if part != own and _FLOOR_RANKS.get(part, -1) >= _FLOOR_RANKS[own]:
                yield f"{file}: imports {other}, which is not on a floor below {own}"
            if own == "_hooks" and file != _HOOKS_DOOR and other in _BEHIND_THE_DOOR:
                yield f"{file}: imports {other}; hooks reach the core through {_HOOKS_DOOR}"
    yield from _circle_in(graph)
