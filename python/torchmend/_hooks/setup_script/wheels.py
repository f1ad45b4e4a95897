"""Looks after a setup script that fetches a prebuilt wheel in place of compiling."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import tempfile
import traceback
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._api.frames import caller, module_of, package_of
from .. import core

_NETWORK = {"urllib", "urllib3", "http", "requests", "httpx"}
_WHEEL = re.compile(r"([^/\s]+\.whl)(\?\S*)?$")


def not_downloaded(error: BaseException) -> str:
    """The name of the wheel whose download has raised this error, or ""."""
    frames = [frame for frame, _ in traceback.walk_tb((error.__cause__ or error).__traceback__)]
    frames = [frame for frame in frames if package_of(frame) in _NETWORK]
    values = (value for frame in frames for value in frame.f_locals.values())
    urls = (getattr(each, "full_url", None) or each for each in values)
    found = (_WHEEL.search(each) for each in urls if isinstance(each, str))
    return next((each[1] for each in found if each), "")


def downloaded(distribution: Any, since: float) -> Path | None:
    """The wheel that the commands have produced without building anything."""
    if not distribution.have_run.get("bdist_wheel") or distribution.have_run.get("build"):
        return None
    wheels = Path(distribution.get_command_obj("bdist_wheel").dist_dir).glob("*.whl")
    return next((each for each in wheels if each.stat().st_ctime >= since), None)


@contextlib.contextmanager
def libraries_of(wheel: Path) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if re.search(r"\.so(\.\d+)*$", name)]
        yield [archive.extract(name, folder) for name in names]


def rename(original: Any, src: Any, dst: Any, **kwargs: Any) -> None:
    """Stands in for os.rename, which cannot reach pip's cache on another file system."""
    try:
        original(src, dst, **kwargs)
    except OSError as error:
        is_scripts = module_of(caller()) == "__main__" and str(src).endswith(".whl")
        if error.errno != errno.EXDEV or not is_scripts or not core.repair_script(_COPYING):
            raise
        shutil.copyfile(src, dst)
        os.unlink(src)


_COPYING = core.PythonRepair(
    "wheel-download",
    "the setup script cannot move the wheel that it downloaded to another file system",
    "copied the wheel",
    "in setup.py, call shutil.move in place of os.rename",
)
