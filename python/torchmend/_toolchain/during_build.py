"""Fetches the tools whose lack has just failed a build, if the user consents."""

from __future__ import annotations

from pathlib import Path

from .. import _core
from .._api.notices import say
from .._protocol import journal
from .channel import FetchError
from .installer import LICENCE, Installer, Order, rough_order


def fetch_missing(session: _core.Session, with_cuda: bool, has_consent: bool) -> bool | str:
    installer = Installer(session, with_cuda, _tell_of_licence)
    try:
        missing = installer.missing()
        # If nothing is missing now, another rank has just fetched it.
        if not missing.label:
            return True
        folder = Path(session.toolchains_folder())
        if not (has_consent or journal.shares_stderr()):
            say("a question is waiting on the terminal of `torchmend run`")
        if not (has_consent or journal.ask_user(_question(missing, folder))):
            return False
        installer.run_unasked()
    except FetchError as error:
        return f"the download failed: {error}"
    if installer.installed:
        names = ", ".join(installer.installed)
        say(f"installed {names} in {folder}; `torchmend toolchain remove` undoes that")
    return True


def _question(missing: _core.MissingTools, folder: Path) -> str:
    """It has no exact size, as even the channel's index is read only with consent."""
    lines = [f"this build needs {missing.label}, which this machine lacks."]
    lines += [LICENCE] if missing.includes_cuda else []
    return "\n".join([*lines, f"Fetch {rough_order(missing, folder)}?"])


def _tell_of_licence(orders: list[Order]) -> bool:
    if any(order.has_nvidia_licence for order in orders):
        say(LICENCE)
    return True
