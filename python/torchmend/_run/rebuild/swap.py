"""Has the installer replace a package by a wheel that has been checked.

No installer does that atomically. So the old package is packed first, and both wheels are kept
until one of them is installed whole. The file `swap.json` says that a swap has begun.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path

from ... import _core
from ..._protocol import VARIABLE
from ..._protocol.messages import Target
from ..installers.egg_links import Developed
from ..installers.environments import rebuild_command
from ..installers.installed import files_of, installer_of, is_in_user_site, packages_in, site_of
from ..process import end_with_parent
from . import folder, wheels

_INTERRUPTS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
# The user's settings could put another wheel in the place of ours, or refuse it. The build has
# followed them, and the plan has asked whether they let the installer change this Python.
_SETTINGS = {
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "UV_NO_CONFIG": "1",
    "UV_BREAK_SYSTEM_PACKAGES": "1",
    "UV_LINK_MODE": "copy",
}


class Failure(Exception):
    """Why one package was not rebuilt."""

    def __init__(self, error: str, advice: str = "") -> None:
        super().__init__(error)
        self.advice = advice


@dataclass
class Swap:
    site: Path
    name: str  # canonical

    @property
    def _folder(self) -> Path:
        return folder.folder_for(self.site) / "swaps" / self.name

    @property
    def facts(self) -> dict[str, str]:
        """Empty unless it has begun."""
        return folder.read(self._folder / "swap.json")

    @staticmethod
    def begun_in(site: Path) -> list[Swap]:
        marks = folder.folder_for(site).glob("swaps/*/swap.json")
        return [swap for each in marks if (swap := Swap(site, each.parent.name)).facts]

    def is_whole(self) -> bool:
        """True if the package has all of its files, or someone else has installed it since."""
        package, facts = packages_in([str(self.site)]).get(self.name), self.facts
        if package is None or isinstance(package, Developed):
            return package is not None
        is_ours = installer_of(package) in ("", facts["installer"], facts.get("old_installer"))
        if not is_ours or package.version not in (facts["old"], facts["new"]):
            return True
        return _was_completed(package) and all(map(os.path.lexists, files_of(package)))

    def begin(
        self, old: Distribution, new: Distribution, origin: str | None, target: Target
    ) -> None:
        """Only writes to our own folder."""
        self.close()
        self._folder.mkdir(parents=True)
        try:
            wheels.pack(new, origin, self._folder / "new")
            if not isinstance(old, Developed):
                wheels.pack(old, old.read_text("direct_url.json"), self._folder / "old")
            # pip keeps the old files to the end, and adds bytecode.
            size = sum(each.stat().st_size for each in self._folder.glob("new/*"))
            if shutil.disk_usage(site_of(old)).free < size * 1.2:
                raise Failure(f"the disk of {self.site} has no room for it", "free some space")
            facts = {"name": old.metadata["Name"], "old": old.version, "new": new.version}
            facts.update(installer="uv" if target.is_uv else "pip", old_installer=installer_of(old))
            facts.update(scheme="user" if is_in_user_site(old, target) else "default")
            folder.write(self._folder / "swap.json", facts)
        except BaseException:
            self.close()
            raise

    def finish(self, target: Target, was_interrupted: bool = False) -> None:
        """Installs the new wheel, or else the old one. Ctrl-C waits until that is done."""
        with _interrupts_held():
            # Only an install that is whole tells the installer which files to remove.
            if was_interrupted:
                self._restore(target)
            error = self._install("new", target)
            if error:
                self._restore(target)
            if error and not self.is_whole():
                raise Failure(
                    f"it is half installed, as the installer failed: {error}",
                    f"mend that cause, and run `{rebuild_command(target)}` to finish it",
                )
            self.close()
            if error:
                raise Failure(f"the installer failed: {error}")

    def close(self) -> None:
        (self._folder / "swap.json").unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _restore(self, target: Target) -> None:
        # No installer removes or replaces the metadata that it has left half written.
        for file in self._folder.glob("*/*.whl"):
            with zipfile.ZipFile(file) as wheel:
                info = self.site / Path(wheel.namelist()[-1]).parent  # the last is the RECORD
            if info.exists() and not _was_completed(PathDistribution(info)):
                shutil.rmtree(info)
        if not self.is_whole() and (self._folder / "old").exists():
            self._install("old", target)

    def _install(self, which: str, target: Target) -> str:
        """Returns the installer's error, if it fails."""
        words = [*target.installer, "install", "--no-deps", "--force-reinstall", "--no-cache-dir"]
        if target.is_uv:
            words += ["--python", target.python]
        else:
            words.append("--user" if self.facts["scheme"] == "user" else "--no-user")
        # By its name and not its path, or the installer would record our folder as its origin.
        words += ["--no-index", "--find-links", (self._folder / which).as_uri()]
        words.append(f"{self.name}=={self.facts[which]}")
        dropped = ("PIP_", "UV_", VARIABLE)
        variables = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
        with open(_core.open_memory_file(), "w+", errors="replace") as output:
            # In a session of its own it does not hear the terminal's Ctrl-C.
            status = subprocess.call(
                words,
                cwd=self._folder,
                env={**variables, **_SETTINGS},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=end_with_parent,
            )
            output.seek(0)
            return (error_in(output.read()) or f"status {status}") if status else ""


def error_in(output: str) -> str:
    """An installer's last words, on one line."""
    found = re.search(r"^ *(error|\N{MULTIPLICATION SIGN}).*", output, re.I | re.M | re.S)
    return _core.without_passwords(" ".join((found[0] if found else output[-400:]).split()))[:400]


def _was_completed(package: Distribution) -> bool:
    """An installer's last step is to write the RECORD that lists its own name."""
    return bool(package.read_text("METADATA") and files_of(package, ".dist-info/INSTALLER"))


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
