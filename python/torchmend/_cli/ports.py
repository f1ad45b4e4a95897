"""Puts a project's diff together from its stored patches and its Python, and finds its gaps."""

from __future__ import annotations

import ast
import difflib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from .. import _core
from .._api.settings import nearest
from .._api.source import Edit
from .._old_python import legacy_port, probe
from .._old_python.edits import Porter
from .._old_python.package import Package, files_of_project
from .._run.installers.environments import chosen_or_own
from .._run.installers.installed import source_of
from .._run.old_python import failures_in, way_to_sources
from .stored_patches import StoredPatch
from .usage import did_you_mean

_Files = dict[bytes, tuple[bytes, list[Edit]]]  # by its name in the diff: a text, and its edits
_OTHER_REPAIRS = (
    "a repair that edits no source, such as lending torch, has no diff; "
    "its notice says how to make it permanent"
)


@dataclass
class Port:
    """What the command prints."""

    diff: bytes = b""
    remarks: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # why the diff does not suffice


def find_port(patches: list[StoredPatch], name: str, here: bytes) -> Port:
    """The port of the project in `here`, or else of the one that was built last."""
    named = [each for each in patches if not name or _has_name(each, name)]
    if local := next((patch for patch in named if _is_in(patch, here)), None):
        return _port_here([each for each in named if each.project == local.project], here)
    if not name and (port := _port_here([], here)) != Port():
        port.remarks.append(
            "the cache holds no source edits from a build here; only Python was read"
        )
        return port
    if not named:
        names = [word for each in patches for word in (each.name, each.name.partition(".")[0])]
        remark = "the cache holds no source edits from a build" + (f" of '{name}'" if name else "")
        if meant := nearest(name, names):
            return Port(remarks=[f"{remark}; {did_you_mean('patch', meant)}"])
        return Port(remarks=[remark, _OTHER_REPAIRS])
    project = named[0].project
    if named[0].files and os.path.exists(project):
        where = os.fsdecode(project)
        elsewhere = f"the last repaired build was of {where}; run this command there"
        return Port(remarks=["the cache holds no source edits from a build here", elsewhere])
    return _port_elsewhere([each for each in named if each.project == project], here)


def _has_name(patch: StoredPatch, name: str) -> bool:
    # "warp-rnnt" names the extension warp_rnnt._C too, and torch renames a changed one to name_v1.
    module = name.replace("-", "_")
    is_its_package = canonicalize_name(patch.package.partition("==")[0]) == canonicalize_name(name)
    return is_its_package or f"{patch.name}.".startswith((f"{module}.", f"{module}_v"))


def _port_here(patches: list[StoredPatch], here: bytes) -> Port:
    changed = [
        name
        for name, (before, edits) in _merge(patches, here).items()
        if _read(here, name) not in (before, _core.apply_edits(before, edits))
    ]
    gaps = [f"{os.fsdecode(name)} has changed since the build; build again" for name in changed]
    # One file's edits may rely on another's, so a build's edits are made together or not at all.
    fitting = [each for each in patches if _merge([each], here).keys().isdisjoint(changed)]
    merged = _merge(fitting, here)
    files = {name: each for name, each in merged.items() if _read(here, name) == each[0]}
    for patch in fitting:
        if _merge([patch], here).keys() <= files.keys():
            gaps += _gaps_of(patch)
    project = patches[0].project if patches else here
    folder = project if _is_below(project, here) and os.path.isdir(project) else here
    gaps += _add_old_python(files, folder, here)
    port = Port(_diff_of(files), _titles(patches), list(dict.fromkeys(gaps)))
    if patches and not port.diff and not gaps:
        port.remarks.append("the sources already have the last build's edits")
    return port


def _port_elsewhere(patches: list[StoredPatch], here: bytes) -> Port:
    """For a build whose folder the installer has deleted."""
    gaps = list(dict.fromkeys(gap for patch in patches for gap in _gaps_of(patch)))
    port = Port(_diff_of(_merge(patches, here)), _titles(patches), gaps)
    if port.diff:
        port.remarks.append("the folder of that build is gone; apply this in the unpacked sources")
    name, _, version = patches[0].package.partition("==")
    if not name or os.path.exists(patches[0].project):
        return port
    source, target = "", chosen_or_own()
    for installed in metadata.distributions(name=name, path=target.folders):
        if installed.version == version:
            source = source_of(installed)
            if failures_in(installed, target):
                gaps.append("not ported: its old Python; run this command again in its sources")
            break
    else:
        port.remarks.append("its Python was not read; for that, run this command in its sources")
    port.remarks.append(way_to_sources(name, version, source))
    return port


def _titles(patches: list[StoredPatch]) -> list[str]:
    packages = [each.package.replace("==", " ") for each in patches if each.package]
    return [f"this is the port of {package}" for package in packages[:1]]


def _gaps_of(patch: StoredPatch) -> list[str]:
    gaps = [f"not ported: {os.fsdecode(line)}" for line in patch.unported]
    failure = f"not ported: the last build of {patch.name} failed with [{patch.failure}]"
    return [failure, *gaps] if patch.failure else gaps


def _add_old_python(files: _Files, folder: bytes, here: bytes) -> list[str]:
    """Adds the edits of a package's Python to `files`, and returns what they leave."""
    if all(_read(folder, name) is None for name in (b"setup.py", b"pyproject.toml")):
        return []
    package = Package(os.fsdecode(folder), files_of_project(os.fsdecode(folder)))
    answers = probe.ask(chosen_or_own().python, [], package.removed_names)
    missing = [name for name, is_missing in answers.items() if is_missing]
    wanted = [name for name in package.removed_names if _is_to_be_ported(name, answers.get(name))]
    failures, ported = [*package.failures(missing)], set()
    functions = {each.function_to_port for each in failures}
    for path, module in package.modules.items():
        porter = Porter(module, wanted)
        ported |= porter.ported
        own = [e for e, _ in module.nodes if isinstance(e, ast.ClassDef) and e in functions]
        if edits := porter.edits + legacy_port.edits_for(module, own):
            name = os.path.relpath(os.path.join(folder, os.fsencode(path)), here)
            files.setdefault(name, (module.text, []))[1].extend(edits)
    left = [
        each.diagnostic for each in failures if not (each.use in ported or each.function_to_port)
    ]
    return [
        f"not ported: {os.path.relpath(each.file or '', os.fsdecode(here))}:{each.line}: "
        f"{each.message}; {each.help}"
        for each in left
    ]


def _is_to_be_ported(name: str, is_missing: bool | None) -> bool:
    # Every Python has the replacements for its own old names, so those need not be gone yet.
    if not name.startswith(("numpy.", "torch")):
        return True
    # With no NumPy to ask, these two may be the new names of NumPy 2.
    return name not in ("numpy.bool", "numpy.long") if is_missing is None else is_missing


def _merge(patches: list[StoredPatch], here: bytes) -> _Files:
    """If builds saw different texts of a file, the newest text wins."""
    files: _Files = {}
    for patch in patches:
        for path, (text, edits) in patch.files.items():
            name = _name_in_diff(patch, path, here)
            if files.setdefault(name, (text, []))[0] == text:
                files[name][1].extend(edits)
    return files


def _diff_of(files: _Files) -> bytes:
    return b"".join(
        line
        for name, (before, edits) in sorted(files.items())
        for line in _unified_diff(name, before, _core.apply_edits(before, edits))
    )


def _is_in(patch: StoredPatch, here: bytes) -> bool:
    for path, (text, edits) in patch.files.items():
        now = _read(here, _name_in_diff(patch, path, here))
        # Every project has a setup.py, so one that was built elsewhere must have the same text.
        is_same = now in (text, _core.apply_edits(text, edits))
        if now is None or not (is_same or _is_below(path, here)):
            return False
    has_its_script = patch.script is not None and patch.script == _read(here, b"setup.py")
    return bool(patch.files) or patch.project == here or has_its_script


def _name_in_diff(patch: StoredPatch, path: bytes, here: bytes) -> bytes:
    """A file that is not below `here` is named as in a copy of the project, unpacked there."""
    is_here = _is_below(path, here) and os.path.exists(path)
    return os.path.relpath(path, here if is_here else patch.project)


def _is_below(path: bytes, folder: bytes) -> bool:
    return path.startswith(os.path.join(folder, b""))


def _read(folder: bytes, name: bytes) -> bytes | None:
    try:
        return Path(os.fsdecode(folder), os.fsdecode(name)).read_bytes()
    except OSError:
        return None


def _unified_diff(path: bytes, before: bytes, after: bytes) -> Iterator[bytes]:
    """Compares bytes, and cuts lines at LF alone, because `patch` does the same."""
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    names = _quoted(b"a/" + path), _quoted(b"b/" + path)
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, *names):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    """patch and git both read a C string where a name has blanks or control characters."""
    if all(byte > 32 and byte not in b'"\\' for byte in name):
        return name
    escaped = (b"\\%03o" % byte if byte < 32 or byte in b'"\\' else b"%c" % byte for byte in name)
    return b'"' + b"".join(escaped) + b'"'
