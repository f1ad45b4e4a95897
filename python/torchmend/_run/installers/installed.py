"""Finds the packages that a command has installed, and has the core check their libraries."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from ... import _core
from ..._protocol.messages import Target

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_LIBRARY = re.compile(r"\.so(\.\d+)*$")


def new_packages(target: Target, since: float) -> Iterator[Distribution]:
    for site in target.folders:
        for folder in glob.glob(os.path.join(glob.escape(site), "*.dist-info")):
            with contextlib.suppress(OSError):
                if os.stat(folder).st_ctime >= since and os.path.exists(f"{folder}/METADATA"):
                    from importlib.metadata import PathDistribution

                    yield PathDistribution(Path(folder))


def check_all_packages(session: _core.Session, target: Target) -> Iterator[_core.Diagnostic]:
    """The causes for which packages cannot load or run. None of them is imported."""
    from importlib.metadata import distributions

    seen = set()
    for distribution in distributions(path=target.folders):
        with contextlib.suppress(OSError, ValueError, KeyError):
            package = describe(distribution)
            if package.name in seen:
                continue  # an earlier folder on the path hides it
            seen.add(package.name)
            if cause := session.check_installed(package) or session.check_gpu_code(package):
                yield cause


def describe(package: Distribution, arguments: Sequence[str] = ()) -> _core.InstalledPackage:
    return _core.InstalledPackage(
        name=package.metadata["Name"],
        version=package.version,
        libraries=libraries_of(package),
        source=source_of(package),
        installer=(package.read_text("INSTALLER") or "").strip(),
        is_local_build=is_local_build(package),
        arguments=arguments,
    )


def is_local_build(package: Distribution) -> bool:
    """A local build has a plain `linux` tag, which PyPI refuses, or is an egg with no tag."""
    return "-linux_" in (package.read_text("WHEEL") or "-linux_")


def libraries_of(package: Distribution) -> list[str]:
    import csv

    # `files` would test each file's existence, which takes long for a package of torch's size.
    record = package.read_text("RECORD")
    rows = csv.reader(line for line in (record or "").splitlines() if ".so" in line)
    libraries = [str(package.locate_file(row[0])) for row in rows if _LIBRARY.search(row[0])]
    # An egg has no list of files, and an editable install keeps its libraries among the sources.
    roots = [] if record else [str(package.locate_file(""))]
    if '"editable": true' in (package.read_text("direct_url.json") or ""):
        roots = [source_of(package), os.path.join(source_of(package), "src")]
    for name in (package.read_text("top_level.txt") or "").split() if roots else []:
        for top in (glob.escape(os.path.join(root, name)) for root in roots):
            libraries += glob.glob(f"{top}.*so") + glob.glob(f"{top}/**/*.so", recursive=True)
    return libraries


def source_of(package: Distribution) -> str:
    """The folder or URL that a package was built from, as pip takes it; "" if there is none."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    url: str = origin.get("url", "")
    part = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}{part}"
    if url.endswith(".whl"):
        return ""
    return unquote(urlsplit(url).path) if url.startswith("file:") and not part else url + part
