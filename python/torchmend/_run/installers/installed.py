"""Finds installed packages, and reads their metadata: their files, and where they came from."""

from __future__ import annotations

import ast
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
from ..._protocol.findings import Json
from ..._protocol.messages import Target
from .environments import rebuild_command

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_LIBRARY = re.compile(r"\.so(\.\d+)*$")


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def new_packages(target: Target, since: float) -> Iterator[Distribution]:
    for each in target.folders:
        for folder in glob.glob(os.path.join(glob.escape(each), "*.dist-info")):
            with contextlib.suppress(OSError):
                if os.stat(folder).st_ctime >= since and os.path.exists(f"{folder}/METADATA"):
                    from importlib.metadata import PathDistribution

                    yield PathDistribution(Path(folder))


def packages_in(folders: Sequence[str]) -> dict[str, Distribution]:
    """By canonical name. A package in an earlier folder hides one in a later folder."""
    from importlib.metadata import PathDistribution

    from .egg_links import developed_in

    found: dict[str, Distribution] = {}
    for folder in map(Path, folders):
        # pip puts a ~ before the folders that it is about to delete.
        patterns = ("[!~]*.dist-info", "[!~]*.egg-info", "EGG-INFO")
        infos = [
            info for each in patterns for info in glob.glob(f"{glob.escape(str(folder))}/{each}")
        ]
        for package in [*(PathDistribution(Path(info)) for info in infos), *developed_in(folder)]:
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                found.setdefault(canonical(package.metadata["Name"]), package)
    return found


def describe(
    package: Distribution, target: Target, arguments: Sequence[str] = ()
) -> _core.InstalledPackage:
    script, command = setup_script_of(package), rebuild_command(target)
    return _core.InstalledPackage(
        name=package.metadata["Name"],
        version=package.version,
        libraries=libraries_of(package),
        source=source_of(package),
        installer=installer_of(package),
        is_local_build=is_local_build(package),
        arguments=arguments,
        rebuild_command=command if is_in_reach(package, target) else "",
        is_from_index=installer_of(package) not in ("", "conda") and not origin_of(package),
        has_cuda_sources="CUDAExtension" in script and bool(re.search(r"\.cu['\"]", script)),
    )


def installer_of(package: Distribution) -> str:
    return (package.read_text("INSTALLER") or "").strip()


def site_of(package: Distribution) -> Path:
    return Path(os.path.realpath(str(package.locate_file(""))))


def is_in_user_site(package: Distribution, target: Target) -> bool:
    return bool(target.user_site) and site_of(package) == Path(target.user_site).resolve()


def sites_of(target: Target) -> list[Path]:
    """Where an installer puts that environment's packages."""
    folders = filter(None, [*target.sites, target.user_site])
    return [*dict.fromkeys(Path(each).resolve() for each in folders)]


def is_in_reach(package: Distribution, target: Target) -> bool:
    """Of `torchmend rebuild`."""
    return site_of(package) in sites_of(target)


def is_local_build(package: Distribution) -> bool:
    """A local build has a plain `linux` tag, which PyPI refuses, or is an egg with no tag."""
    return "-linux_" in (package.read_text("WHEEL") or "-linux_")


def files_of(package: Distribution, holding: str = "") -> dict[str, str]:
    """The paths that its RECORD lists and that hold this text, each with its hash. No bytecode."""
    import csv

    # `files` would test each file's existence, which takes long for a package of torch's size.
    lines = (package.read_text("RECORD") or "").splitlines()
    rows = csv.reader(each for each in lines if holding in each and "__pycache__/" not in each)
    return {os.path.normpath(str(package.locate_file(row[0]))): row[1] for row in rows if row[1:]}


def libraries_of(package: Distribution) -> list[str]:
    libraries = [*filter(_LIBRARY.search, files_of(package, ".so"))]
    # An egg has no list of files, and an editable install keeps its libraries among the sources.
    if is_editable(package) or not package.read_text("RECORD"):
        for top in map(glob.escape, tops_of(package)):
            libraries += glob.glob(f"{top}.*so") + glob.glob(f"{top}/**/*.so", recursive=True)
    # A checkout may also hold libraries for other Pythons, which this one never loads.
    minor = re.search(r"/python3\.(\d+)", str(package.locate_file("")))
    of_other_python = re.compile(rf"\.cpython-3(?!{minor[1] if minor else ''})[^/]*$")
    return [each for each in dict.fromkeys(libraries) if not of_other_python.search(each)]


def tops_of(package: Distribution) -> list[str]:
    """Where its top-level packages and modules may be, less any suffix."""
    roots, tops = [str(package.locate_file(""))], []
    names = (package.read_text("top_level.txt") or "").split()
    if is_editable(package):
        roots = [source_of(package), os.path.join(source_of(package), "src")]
        # setuptools leads to the sources by a path file, or by a finder with a table.
        for file in files_of(package, "__editable__"):
            with contextlib.suppress(OSError, ValueError, SyntaxError):
                text = Path(file).read_text("utf-8")
                roots += re.findall(r"^/.*", text, re.MULTILINE) if file.endswith(".pth") else []
                for table in re.findall(r"^MAPPING\b.*?= (.*)", text, re.MULTILINE):
                    tops += ast.literal_eval(table).values()
    elif not names:
        names = re.findall(r"^(\w+)/", package.read_text("RECORD") or "", re.MULTILINE)
    return [
        *dict.fromkeys([*tops, *(os.path.join(each, name) for each in roots for name in names)])
    ]


def origin_of(package: Distribution) -> Json:
    """Empty for a package from an index."""
    return dict(json.loads(package.read_text("direct_url.json") or "{}"))


def is_editable(package: Distribution) -> bool:
    return bool(origin_of(package).get("dir_info", {}).get("editable"))


def is_from_wheel_file(package: Distribution) -> bool:
    return urlsplit(str(origin_of(package).get("url", ""))).path.endswith(".whl")


def local_origin_of(package: Distribution) -> str:
    """The folder, repository or file on this machine that it came from; "" if there is none."""
    url = urlsplit(str(origin_of(package).get("url", "")))
    return unquote(url.path) if url.scheme == "file" else ""


def source_of(package: Distribution) -> str:
    """The folder or URL that a package was built from, as pip takes it; "" if there is none."""
    origin = origin_of(package)
    url: str = origin.get("url", "")
    part = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}{part}"
    if is_from_wheel_file(package):
        return ""
    return url + part if part else local_origin_of(package) or url


def setup_script_of(package: Distribution) -> str:
    """The text of the setup.py in the folder that it came from; "" if there is none."""
    with contextlib.suppress(OSError):
        if os.path.isabs(source := source_of(package)):
            return Path(source, "setup.py").read_text("utf-8", "replace")
    return ""
