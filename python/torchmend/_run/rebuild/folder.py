"""What is kept about a folder of installed packages. It is no cache, so nothing evicts it."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from pathlib import Path

from ..._api.session import open_session
from ..._protocol.findings import Json

FORMAT = 1


@functools.cache
def folder_for(site: Path) -> Path:
    """Raises OSError if the user has no home."""
    import hashlib

    toolchains = open_session().toolchains_folder()
    if not toolchains:
        raise OSError("neither HOME nor XDG_DATA_HOME is set")
    digest = hashlib.sha256(os.fsencode(site.resolve())).hexdigest()[:16]
    return Path(toolchains).with_name(f"environments-{FORMAT}") / digest


def make(site: Path) -> Path:
    """Only its owner may enter it, since it holds wheels that will be installed."""
    folder = folder_for(site)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.geteuid():
        raise OSError(f"{folder} belongs to another user")
    return folder


def write(file: Path, fields: Json) -> None:
    """The file appears whole or not at all, even if the machine stops."""
    file.parent.mkdir(exist_ok=True)
    unfinished = file.with_name(f".{file.name}.{os.getpid()}")
    with open(unfinished, "w") as stream:
        json.dump(fields, stream)
        stream.flush()
        os.fsync(stream.fileno())
    unfinished.replace(file)


def read(file: Path) -> Json:
    """Empty if it is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(file.read_text()))
    return {}
