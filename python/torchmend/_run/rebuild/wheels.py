"""Packs an installed package into a wheel again.

Neither pip nor uv hands out the wheel of an editable install, and uv hands out none at all. But
both install into a spare folder, and both take a wheel that is made from that.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution
from pathlib import Path

from ..installers.installed import canonical, files_of

# The installer writes these by itself.
_OF_THE_INSTALLER = ("INSTALLER", "RECORD", "REQUESTED", "direct_url.json", "uv_cache.json")
# A name such as ${TOKEN} is no secret, and the installer keeps it.
_CREDENTIALS = re.compile(r'(https?://)[^/"$]*@')


def pack(package: Distribution, origin: str | None, folder: Path) -> None:
    """`origin` is the text of direct_url.json, which must not come to name this wheel."""
    site = Path(str(package.locate_file("")))
    info = next(Path(each).parent for each in files_of(package) if _is_metadata(Path(each), site))
    folder.mkdir()
    # The tags in the name only have to be ones that the installer takes.
    name = f"{canonical(package.metadata['Name'])}-{package.version.replace('-', '_')}"
    with open(folder / f"{name}-py3-none-any.whl", "wb") as stream:
        with zipfile.ZipFile(stream, "w", strict_timestamps=False) as wheel:
            rows = []
            for file, member in _members(package, site, info):
                wheel.write(file, member)
                rows.append([member, hash_of(file), str(file.stat().st_size)])
            if origin:
                member, text = f"{info.name}/direct_url.json", _CREDENTIALS.sub(r"\1", origin)
                wheel.writestr(member, text)
                rows.append([member, _hash_of_pieces([text.encode()]), str(len(text.encode()))])
            record = io.StringIO()
            csv.writer(record, lineterminator="\n").writerows(
                [*rows, [f"{info.name}/RECORD", "", ""]]
            )
            wheel.writestr(f"{info.name}/RECORD", record.getvalue())
        stream.flush()
        os.fsync(stream.fileno())


def hash_of(file: Path) -> str:
    """As a RECORD has it."""
    with open(file, "rb") as stream:
        return _hash_of_pieces(iter(lambda: stream.read(1 << 20), b""))


def _hash_of_pieces(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return "sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")


def _is_metadata(file: Path, site: Path) -> bool:
    return file.match("*.dist-info/METADATA") and file.parents[1] == site


def _members(package: Distribution, site: Path, info: Path) -> Iterator[tuple[Path, str]]:
    """Each file that is there, with its name in the wheel."""
    prefix = site.parents[2]
    scripts = [each.name for each in package.entry_points if each.group.endswith("_scripts")]
    generated = {*(info / each for each in _OF_THE_INSTALLER)}
    generated.update(prefix / "bin" / each for each in scripts)
    for file in map(Path, files_of(package)):
        if file in generated or not file.is_file():
            continue
        if site in file.parents:
            yield file, str(file.relative_to(site))
        elif prefix in file.parents:
            yield file, f"{info.stem}.data/data/{file.relative_to(prefix)}"
