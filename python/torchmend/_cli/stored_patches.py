"""Reads the patches that builds have stored. docs/cache.md describes their rows."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass

from .._api.source import Edit
from .script_edits import BuildScript

Rows = list[list[bytes]]


@dataclass
class StoredPatch:
    name: str  # of the extension; "" for what the setup script itself has needed
    project: bytes  # a folder that holds all of its files
    built_at: int
    unported: list[bytes]  # what a person must do, one line each
    files: dict[bytes, tuple[bytes, list[Edit]]]  # each path's text, and the edits of that text
    script: bytes | None = None  # the text of the setup.py, or of the file that called load()
    package: str = ""  # as "name==version"
    failure: str = ""  # the code with which the build failed all the same
    script_folder: bytes = b""


def read_patches(stored: list[Rows]) -> list[StoredPatch]:
    """The newest first. One that is damaged, or of another format, is left out."""
    patches = []
    for rows in stored:
        with contextlib.suppress(ValueError, LookupError):
            if rows[0][:2] == [b"patch", b"1"]:
                patches.append(_read(rows))
    for of_script in [each for each in patches if not each.name]:
        # An extension's project is a wider folder if it takes sources from above its script.
        own = [e for e in patches if e.name and of_script.project in (e.project, e.script_folder)]
        for patch in own:
            patch.unported += of_script.unported
        if own:
            patches.remove(of_script)
    return sorted(patches, key=lambda patch: -patch.built_at)


def _read(rows: Rows) -> StoredPatch:
    def tagged(tag: bytes) -> Rows:
        return [row[1:] for row in rows if row[0] == tag]

    _, name, project, built_at, *unported = rows[0][1:]
    patch = StoredPatch(os.fsdecode(name), project, int(built_at), unported, {})
    for path, text in tagged(b"file"):
        patch.files[path] = (text, [])
    for path, offset, length, text in tagged(b"edit"):
        patch.files[path][1].append(Edit(int(offset), int(length), text))
    for path, text in tagged(b"script"):
        patch.script, patch.script_folder = text, os.path.dirname(path)
        _edit_script(patch, path, text, tagged(b"change"))
    for (package,) in tagged(b"package"):
        patch.package = os.fsdecode(package)
    for (code,) in tagged(b"failed"):
        patch.failure = os.fsdecode(code)
    return patch


def _edit_script(patch: StoredPatch, path: bytes, text: bytes, changes: Rows) -> None:
    script, edits, settled = BuildScript(text), [], set[int]()
    for kind, word, replacement, option, *remarks in changes:
        if found := _edits_for(script, kind, word, replacement, option):
            edits += found
            settled.update(map(int, remarks))
    if not edits:
        return
    patch.unported = [line for at, line in enumerate(patch.unported) if at not in settled]
    # The script that called load() may lie outside the folder that the build took for the project.
    shared = os.path.commonpath([patch.project, path])
    if shared != patch.project:
        patch.project = shared if patch.files else os.path.dirname(path)
    patch.files[path] = (text, edits)


def _edits_for(
    script: BuildScript, kind: bytes, word: bytes, replacement: bytes, option: bytes
) -> list[Edit]:
    if kind == b"replace-flag":
        return script.replace_flag(word, replacement)
    if kind == b"remove-flag":
        return script.remove_flag(word, replacement, option)
    change = {
        b"split-item": script.split_item,
        b"remove-folder": script.remove_folder,
        b"add-nvcc-flag": script.add_nvcc_flag,
        b"add-toolkit-folder": script.add_toolkit_folder,
    }.get(kind)
    return change(word) if change else []
