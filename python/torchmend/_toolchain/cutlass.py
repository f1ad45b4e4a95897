"""Fetches the newest CUTLASS that has the names which a build has missed.

No index says which release has a name, so they are read one by one. NVIDIA's wheels hold the
headers in a few megabytes, whereas conda's older packages bring a compiled library along.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from .._api.notices import say
from .._core import Session
from . import folder as toolchains
from . import wheels
from .channel import FetchError

_PACKAGE = "nvidia-cutlass"
LABEL = f"the newest {_PACKAGE} that will do (each one tried is about 5 MB)"


def fetch(session: Session) -> list[str]:
    """Returns the names of the new toolchains. Raises FetchError if there is none to be had."""
    folder = Path(session.toolchains_folder())
    with toolchains.explained(folder), toolchains.locked(folder, shares_failure=True):  # noqa: SIM117
        with toolchains.staging_in(folder) as staging:
            return _search(session, staging)


def _search(session: Session, staging: Path) -> list[str]:
    kept: list[str] = []
    tried: list[str] = []
    session.look_again(None)  # another rank may have fetched it by now
    while wanted := session.missing_cutlass():
        requirement = f"{_PACKAGE}<{tried[-1]}" if tried else _PACKAGE
        version = _unpack(requirement, staging / "site")
        if version is None:
            session.forget_missing_cutlass()
            if kept:
                break
            if not tried:
                raise FetchError(f"your package index has no {_PACKAGE}")
            raise FetchError(f"of {_PACKAGE} {', '.join(tried)}, none is {wanted}")
        tried.append(version)
        toolchain = staging / f"cutlass-{version}"
        _lay_out(staging / "site", toolchain)
        if session.finish_cutlass(str(toolchain), version, [f"{_PACKAGE} {version}"]):
            toolchains.close_to_others(toolchain)
            toolchains.publish(toolchain, staging.parent)
            kept.append(toolchain.name)
            session.look_again(None)
        shutil.rmtree(toolchain, ignore_errors=True)
    return kept


def _unpack(requirement: str, site: Path) -> str | None:
    """Returns the release's version; None if the index has no such release."""
    installer = wheels.choose_installer()
    if installer is None:
        raise FetchError(f"there is no pip or uv to fetch {_PACKAGE} with")
    say(f"fetching {requirement} with {installer.name}")
    output = installer.install(requirement, site, "--no-deps", "--no-compile")
    if record := next(site.glob("nvidia_cutlass-*.dist-info"), None):
        version = record.stem.partition("-")[2]
        return version.removesuffix(".0") if version.count(".") == 3 else version
    if wheels.found_no_release(output):
        return None
    raise FetchError(f"{installer.name} cannot fetch {_PACKAGE} ({wheels.reason_in(output)})")


def _lay_out(site: Path, toolchain: Path) -> None:
    """Keeps the headers, where CUTLASS's own sources have them, and the licence."""
    for part in ("include", "tools/util/include"):
        (toolchain / part).parent.mkdir(parents=True, exist_ok=True)
        if (headers := site / "cutlass_library/source" / part).is_dir():
            headers.rename(toolchain / part)
    for licence in list(site.glob("*.dist-info/**/LICENSE*")):
        licence.rename(toolchain / licence.name)
    shutil.rmtree(site)
