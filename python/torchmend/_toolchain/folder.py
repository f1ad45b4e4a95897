"""Changes the folder of toolchains: one process at a time, and each toolchain by one rename."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .._api.notices import say
from .channel import FetchError

_HOST = hashlib.sha256(os.fsencode(os.uname().nodename)).hexdigest()[:8]
# Some file systems lock on one host only, so another host's staging folder may be in use.
_STAGING_PREFIX = f".staging-{_HOST}-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextlib.contextmanager
def locked(folder: Path, shares_failure: bool = False) -> Iterator[None]:
    """Creates the folder. The system frees the lock of a process that is killed.

    With `shares_failure`, a process that has waited raises the holder's error. Otherwise each of
    many ranks would sit through the same failure in turn.
    """
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    with open(folder / ".lock", "a+", encoding="utf-8", errors="replace") as lock:
        has_waited = _acquire(lock.fileno())
        lock.seek(0)
        if has_waited and shares_failure and (failure := lock.read()):
            raise FetchError(failure)
        lock.truncate(0)
        try:
            yield
        except FetchError as error:
            lock.write(str(error))
            raise


def _acquire(lock: int) -> bool:
    """True if it had to wait."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say("waiting for another process, which is changing the toolchains")
        fcntl.flock(lock, fcntl.LOCK_EX)
        return True
    except OSError as error:
        # Some cluster file systems have no locks. Several may then fetch, and one rename wins.
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    return False


def _is_abandoned(staging: Path) -> bool:
    if staging.name.startswith(_STAGING_PREFIX):
        owner = staging.name[len(_STAGING_PREFIX) :].partition("-")[0]
        if not os.path.exists(f"/proc/{owner}"):
            return True
    return time.time() - staging.stat().st_mtime > _ABANDONED_AFTER_SECONDS


@contextlib.contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """Also removes what killed processes have left."""
    for other in folder.glob(".staging-*"):
        with contextlib.suppress(OSError):
            if _is_abandoned(other):
                shutil.rmtree(other)
    staging = tempfile.mkdtemp(prefix=f"{_STAGING_PREFIX}{os.getpid()}-", dir=folder)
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


def remove(toolchains: list[Path]) -> None:
    for toolchain in toolchains:
        with explained(toolchain), locked(toolchain.parent):  # noqa: SIM117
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
