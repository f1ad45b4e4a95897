"""A package's Python files together: which of their code can run, and what in it will fail."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .._api.source import last_name
from .._protocol.findings import Diagnostic, public
from .legacy_functions import legacy_functions
from .live_code import FUNCTIONS, Context, Reach
from .module import Module, Use, imported_name, removal_of

_NOT_FOR_USERS = re.compile(
    r"(tests?|testing|examples?|demos?|docs?|benchmarks?)|(test_.*|.*_test|conftest)\.py"
)
_NOT_THE_PROJECTS = re.compile(r"\..*|build|dist|node_modules|site-packages|third[-_]?party")


class Failure(NamedTuple):
    diagnostic: Diagnostic
    use: Use | None  # None for a legacy autograd function
    function_to_port: ast.ClassDef | None = None


def files_of_project(folder: str) -> Iterator[str]:
    """The Python files below a folder of sources, relative to it."""
    for parent, folders, files in os.walk(folder):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [e for e in folders if not (is_environment or _NOT_THE_PROJECTS.fullmatch(e))]
        paths = (os.path.join(parent, name) for name in files if name.endswith(".py"))
        # `patch` refuses to edit a link.
        yield from (os.path.relpath(each, folder) for each in paths if not os.path.islink(each))


class Package:
    def __init__(self, folder: str, files: Iterable[str]) -> None:
        self.folder = folder
        self.modules: dict[str, Module] = {}  # by path, relative to the folder
        for path in sorted(files):
            if not any(map(_NOT_FOR_USERS.fullmatch, path.split("/"))):
                with contextlib.suppress(OSError):
                    self.modules[path] = Module(Path(folder, path).read_bytes())
        self._paths = {self._module_name(path): path for path in self.modules}

    @functools.cached_property
    def removed_names(self) -> set[str]:
        """Those that the package uses, and does not define again itself."""
        names = {use.name for module in self.modules.values() for use in module.uses}
        if not names:
            return names
        own = [f"{e}." for module in self.modules.values() for e in module.names_given_back()]
        return {name for name in names if not f"{name}.".startswith(tuple(own))}

    def failures(self, missing: Collection[str]) -> Iterator[Failure]:
        """What fails in code that a user can reach, where these names are missing."""
        reached = {self.modules[path]: path for path in self._reached(missing)}
        unused = _unused_definitions(list(reached))
        for module, path in reached.items():
            for use in module.uses:
                removal = removal_of(use.name) if use.name in missing else None
                if removal and _runs(use.context, unused):
                    (cause,) = public(Diagnostic, [removal.diagnostic])
                    yield Failure(self._placed(cause, path, use.node.lineno), use)
        for module, node, context, can_be_ported in legacy_functions(list(reached)):
            if _runs(context, unused) and node.name not in unused:
                cause = Diagnostic(
                    "torch-api-removed",
                    "error",
                    f"`{node.name}` is a legacy autograd function, which torch no longer calls",
                    "torch.autograd.Function",
                    help="make forward and backward static methods that take ctx, and call apply()",
                )
                placed = self._placed(cause, reached[module], node.lineno)
                yield Failure(placed, None, node if can_be_ported else None)

    def _placed(self, cause: Diagnostic, path: str, line: int) -> Diagnostic:
        return dataclasses.replace(cause, file=os.path.join(self.folder, path), line=line)

    def _module_name(self, path: str) -> str:
        folder, name = os.path.split(path.removesuffix(".py").removesuffix("/__init__"))
        while folder and f"{folder}/__init__.py" in self.modules:
            folder, parent = os.path.split(folder)
            name = f"{parent}.{name}"
        return name

    def _imports_of(self, path: str) -> Iterator[tuple[str, Reach]]:
        """The package's other files that this one imports."""
        own = self._module_name(path) + (".__init__" if path.endswith("/__init__.py") else "")
        for node, context in self.modules[path].nodes:
            if not isinstance(node, (ast.Import, ast.ImportFrom)):
                continue
            level = getattr(node, "level", 0)
            for alias in node.names:
                parts = own.split(".")[:-level] + imported_name(node, alias)[level:].split(".")
                for count in range(1, len(parts) + 1):
                    if (other := self._paths.get(".".join(parts[:count]), path)) != path:
                        yield other, context.reach

    def _reached(self, missing: Collection[str]) -> list[str]:
        imports = {path: [*self._imports_of(path)] for path in self.modules}
        imported = {other for found in imports.values() for other, _ in found}

        def is_entry(name: str, path: str) -> bool:
            parent, _, last = name.rpartition(".")
            is_package = path.endswith("/__init__.py")
            if is_package and not parent:
                return True
            if path in imported or last.startswith("_"):
                return False
            # An __init__.py that imports its neighbours says which of them are meant for use.
            chosen = (other for other, _ in imports.get(self._paths.get(parent, ""), []))
            return is_package or all("version" in os.path.basename(each) for each in chosen)

        def fails_at_import(path: str) -> bool:
            uses = self.modules[path].uses
            return any(use.name in missing and not use.context.is_in_function for use in uses)

        reached = [path for name, path in self._paths.items() if is_entry(name, path)]
        for path in reached:
            for other, reach in imports[path]:
                runs = reach == Reach.LIVE or (reach == Reach.TRIED and not fails_at_import(other))
                if runs and other not in reached:
                    reached.append(other)
        return reached


def _runs(context: Context, unused: set[str]) -> bool:
    return context.reach == Reach.LIVE and unused.isdisjoint(context.owners)


def _unused_definitions(modules: list[Module]) -> set[str]:
    """Those that no running code mentions, if they are private or guarded code mentions them."""
    private, functions, guarded = set(), set(), set()
    mentions: set[tuple[str, tuple[str, ...]]] = set()
    for node, context in (each for module in modules for each in module.nodes):
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            if node.name.startswith("_") and not node.name.endswith("__"):
                private.add(node.name)
            elif context.is_in_function or not context.owners:
                functions.add(node.name)
        elif isinstance(node, ast.alias):
            if context.reach < Reach.GUARDED:
                mentions.add((node.name, context.owners))
        elif context.reach == Reach.LIVE:
            mentions.add((last_name(node), context.owners))
        elif context.reach > Reach.DOUBTFUL:
            guarded.add(last_name(node))
    unused = private | (functions & guarded)
    while used := {
        name for name, owners in mentions if name in unused and unused.isdisjoint(owners)
    }:
        unused -= used
    return unused
