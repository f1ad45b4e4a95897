"""For a script that imports its own package, mostly for the version, before that is built.

It worked for the author, who had built in place. The package's `__init__` is now run one statement
at a time. A name that a failed statement would have set raises that statement's error.
"""

from __future__ import annotations
import __future__

import ast
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from ...._api.frames import file_of, module_of
from ...._protocol import START_DIRECTORY
from ...._protocol.messages import Target
from .remedy import Remedy

_FOLDERS = [START_DIRECTORY, os.path.join(START_DIRECTORY, "src")]
_passed_over: list[Exception] = []


def diagnose(error: BaseException, target: Target) -> Remedy | None:
    if _passed_over:
        # A function of the package has missed a name. The error to show is the one that lost it.
        if isinstance(error, NameError):
            error.__cause__ = _passed_over[0]
        return None
    missing = getattr(error, "name", None) or ""
    if not isinstance(error, (ImportError, OSError)) or missing == "torch":
        return None
    permanent_fix = "in setup.py, read what it needs from the file, without importing it"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        name = module_of(frame)
        is_own = os.path.abspath(file_of(frame)) in (f"{e}/{name}/__init__.py" for e in _FOLDERS)
        if is_own and frame.f_code.co_name == "<module>":
            cause = f"the setup script imports {name}, which is not built or installed yet: {error}"
            return Remedy(
                cause, "imported it without the statements that fail", permanent_fix, name
            )
    is_top_level = isinstance(error, ModuleNotFoundError) and missing.isidentifier()
    if is_top_level and getattr(PathFinder.find_spec(missing, _FOLDERS), "origin", None):
        cause = f"the setup script imports the project's own {missing}, which is not on its path"
        return Remedy(cause, "imported it from the sources", permanent_fix, missing)
    return None


def apply(package: str) -> None:
    sys.meta_path.insert(0, _Finder(package))


class _Finder:
    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != self._package:
            return None
        spec = PathFinder.find_spec(name, path or _FOLDERS)
        if spec and spec.origin and spec.origin.endswith("/__init__.py"):
            spec.loader = _LenientLoader(name, spec.origin)
        return spec


class _LenientLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        lost: dict[str, Exception] = {}
        flags = 0
        for statement in ast.parse(self.get_data(self.path), self.path).body:
            code = compile(ast.Module([statement], []), self.path, "exec", flags, dont_inherit=True)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            try:
                exec(code, vars(module))
            except Exception as error:
                if not (_passed_over or isinstance(error, (ImportError, OSError))):
                    raise
                _passed_over.append(error)
                for name in _names_set_by(statement):
                    vars(module).pop(name, None)
                    lost[name] = error

        def explain_absence(name: str) -> None:
            raise lost.get(name) or AttributeError(
                f"module {self.name!r} has no attribute {name!r}"
            )

        vars(module).setdefault("__getattr__", explain_absence)


def _names_set_by(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name
