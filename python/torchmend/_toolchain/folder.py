"""Changes the folder of toolchains: one process at a time, and each toolchain by one rename."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .channel import FetchError

_STAGING_PREFIX = ".staging-"


@contextlib.contextmanager
def locked(folder: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Creates the folder. The system frees the lock of a process that is killed."""
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    with open(folder / ".lock", "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            # Some cluster file systems have no locks. Several may then fetch, and one rename wins.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            yield
            return
        for abandoned in folder.glob(f"{_STAGING_PREFIX}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        yield


@contextlib.contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    staging = tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=folder)
    try:
        yield Path(staging)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def close_to_others(toolchain: Path) -> None:
    """Packages bring modes of their own, and a toolchain that others can write is not run."""
    for path in (toolchain, *toolchain.rglob("*")):
        mode = path.lstat().st_mode
        if not stat.S_ISLNK(mode) and mode & 0o022:
            path.chmod(stat.S_IMODE(mode) & ~0o022)


def publish(toolchain: Path, folder: Path) -> None:
    try:
        os.rename(toolchain, folder / toolchain.name)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
            raise


def remove(toolchains: list[Path], on_wait: Callable[[], None]) -> None:
    for toolchain in toolchains:
        with explained(toolchain), locked(toolchain.parent, on_wait):  # noqa: SIM117
            with staging_in(toolchain.parent) as staging, contextlib.suppress(FileNotFoundError):
                os.rename(toolchain, staging / toolchain.name)


@contextlib.contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FetchError(
            f"cannot write to {folder}: {error.strerror}; XDG_DATA_HOME chooses another place"
        ) from error
