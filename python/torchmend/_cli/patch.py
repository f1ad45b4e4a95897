"""`torchmend patch [NAME]`: prints the diff that makes a build's repairs permanent."""

from __future__ import annotations

import argparse
import difflib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import _core
from .._api.session import open_session, working_directory
from .._api.settings import nearest
from .._run.output import print_text
from .script_edits import Edit
from .stored_patches import StoredPatch, read_patches
from .usage import did_you_mean


def main(arguments: argparse.Namespace) -> int:
    patches = read_patches(open_session().stored_patches())
    diff, remarks = find_diff(patches, arguments.name or "", os.fsencode(working_directory()))
    sys.stdout.buffer.write(diff)
    sys.stdout.buffer.flush()
    for remark in remarks:
        print_text(f"torchmend: {remark}", sys.stderr)
    return 0 if diff else 1


def find_diff(patches: list[StoredPatch], name: str, here: bytes) -> tuple[bytes, list[str]]:
    """The diff and the remarks for the project that was built last, preferring one in `here`."""
    # "warp-rnnt" names the extension warp_rnnt._C too, and torch renames a changed one to name_v1.
    module = name.replace("-", "_")
    names = [each.name for each in patches]
    if name:
        patches = [
            each for each in patches if f"{each.name}.".startswith((f"{module}.", f"{module}_v"))
        ]
    if not patches:
        remark = "the cache knows of no repaired build" + (f" of '{name}'" if name else "")
        meant = nearest(name, [*names, *(each.partition(".")[0] for each in names)])
        return b"", [f"{remark}; {did_you_mean('patch', meant)}" if meant else remark]
    local = next((patch for patch in patches if _is_in(patch, here)), None)
    project = (local or patches[0]).project
    if not local and patches[0].files and os.path.exists(project):
        return b"", [
            f"the last repaired build was of {os.fsdecode(project)}; run this command there"
        ]
    diff, remarks = _merge([each for each in patches if each.project == project], here, bool(local))
    if diff and not local:
        remarks.append("the folder of that build is gone; apply this in the unpacked sources")
    if not diff and not remarks:
        remarks.append("the sources already have the last build's edits")
    return diff, remarks


def _merge(patches: list[StoredPatch], here: bytes, is_local: bool) -> tuple[bytes, list[str]]:
    """If builds saw different texts of a file, the newest text wins."""
    files: dict[bytes, tuple[bytes, list[Edit]]] = {}
    remarks = []
    for patch in patches:
        is_current = True
        for path, (text, edits) in patch.files.items():
            name = _name_in_diff(patch, path, here)
            if files.setdefault(name, (text, []))[0] == text:
                files[name][1].extend(edits)
            is_current &= not is_local or _read(here, name) == text
        remarks += [f"not ported: {os.fsdecode(line)}" for line in patch.unported if is_current]
    diff = b""
    for name, (before, edits) in sorted(files.items()):
        after = _core.apply_edits(before, edits)
        now = _read(here, name) if is_local else before
        if now == before:
            diff += b"".join(_unified_diff(name, before, after))
        elif now != after:
            remarks.append(f"{os.fsdecode(name)} has changed since the build; build again")
    return diff, list(dict.fromkeys(remarks))


def _is_in(patch: StoredPatch, here: bytes) -> bool:
    for path, (text, _) in patch.files.items():
        now = _read(here, _name_in_diff(patch, path, here))
        # Every project has a setup.py, so one that was built elsewhere must have the same text.
        if now is None or (now != text and not _is_below(path, here)):
            return False
    return bool(patch.files) or patch.project == here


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
