"""Finds the packages that cannot load, have no code for this GPU, or lack their compiled part.

Their files are only read. None of them is imported.
"""

from __future__ import annotations

import ast
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ... import _core
from ..._api.session import torch_on_disk
from ..._api.source import nodes_of
from ..._protocol.findings import Diagnostic, public
from ..._protocol.messages import Target
from .installed import (
    describe,
    is_editable,
    libraries_of,
    packages_in,
    setup_script_of,
    source_of,
    tops_of,
)

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# The names that torch's projects give to their compiled module.
_COMPILED = ("_C", "_ext")
_MAY_IMPORT_IT = re.compile(rb"[ .](?:_C|_ext)\b")
_NEEDS_TORCH = re.compile(r"^Requires-Dist: *torch\b(?!-)", re.MULTILINE)


def misfits(session: _core.Session, target: Target) -> dict[str, Diagnostic]:
    """By the packages' canonical names."""
    found = {}
    for name, package in packages_in(target.folders).items():
        with contextlib.suppress(OSError, ValueError, KeyError):
            if cause := check(session, target, package):
                found[name] = cause
    return found


def check(session: _core.Session, target: Target, package: Distribution) -> Diagnostic | None:
    described = describe(package, target)
    if cause := session.check_installed(described) or session.check_gpu_code(described):
        return public(Diagnostic, [cause])[0]
    if lack := _missing_part(package, target):
        name = package.metadata["Name"]
        message = f"{name} {package.version} lacks its compiled part: {lack}"
        advice = session.advise_reinstall(described)
        return Diagnostic("artifact-missing", "error", message, name, help=advice)
    return None


def _missing_part(package: Distribution, target: Target) -> str:
    has_torch_build = "cpp_extension" in setup_script_of(package)
    if not (has_torch_build or _NEEDS_TORCH.search(package.read_text("METADATA") or "")):
        return ""
    if libraries := libraries_of(package):
        return next((f"{each} is gone" for each in libraries if not os.path.exists(each)), "")
    if has_torch_build and is_editable(package) and "-linux_" in (package.read_text("WHEEL") or ""):
        return f"no library is left in {source_of(package)}"
    # A script may leave its extension out where it finds no CUDA, and the package then guards the
    # import. A published wheel does without by design, unless it cannot be imported at all.
    has_skipped_cuda = bool(source_of(package) and torch_on_disk(target.folders).cuda)
    for top in map(Path, tops_of(package)):
        for file in top.rglob("*.py") if source_of(package) else top.glob("__init__.py"):
            for module, is_guarded in _missing_imports(file, top):
                if has_skipped_cuda or not is_guarded:
                    return f"{file.relative_to(top.parent)} imports {module}, which was not built"
    return ""


def _missing_imports(file: Path, top: Path) -> Iterator[tuple[str, bool]]:
    """The package's own compiled modules that the file imports in vain."""
    text = file.read_bytes()
    for node in nodes_of(text) if _MAY_IMPORT_IT.search(text) else []:
        if not isinstance(node, (ast.Import, ast.ImportFrom)):
            continue
        level = getattr(node, "level", 0)
        start = Path(file, *[".."] * level) if level else top.parent
        module = Path(os.path.normpath(start), *(getattr(node, "module", "") or "").split("."))
        for path in [module, *(Path(module, *each.name.split(".")) for each in node.names)]:
            if path.name in _COMPILED and top in path.parents and _is_absent(path, file):
                yield path.name, node.col_offset > 0


def _is_absent(module: Path, importer: Path) -> bool:
    if not module.parent.is_dir() or module.with_suffix(".py").exists() or any(module.glob("*.py")):
        return False
    # The name may be a variable of the package above it, as `_C` is in many configurations.
    above = module.with_name("__init__.py")
    if above == importer or not above.exists():
        return True
    return not re.search(rf"\b{module.name}\b|import \*", above.read_text("latin-1"))
