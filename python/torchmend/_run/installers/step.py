"""One step of a package's build: whose torch it uses, and what it tells the supervisor.

A step that is lent the target's torch might have worked without the loan, and the reverse. So it
runs in a child, and if that fails the process is restarted with the other choice.
"""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from ..._api import script_needs
from ..._api.session import open_session
from ..._core import open_memory_file
from ..._protocol import START_DIRECTORY, journal, programs
from ..._protocol.messages import FALLBACK, KEPT, LENT, OPEN, VersionPromised, WheelWritten
from ..._protocol.state import applied_fixes, change_state, restart, run_in_child, state_in

_VERSION_HAS_CHANGED = 75  # an exit status
_RESULT = re.compile(
    r"(?P<name>[^/-]+)-(?P<version>[^/-]+)(\.dist-info/METADATA|(?P<tags>(-[^/-]+){3,4})\.whl)$"
)


def is_this_process() -> bool:
    """False in a process that the step has forked or started."""
    return state_in().step == os.getpid()


def begin() -> bool:
    """Makes this process a step. False if it has chosen its torch already, before a restart."""
    if is_this_process() and state_in().choice != OPEN:
        return False
    if programs.hooks_called():
        change_state(frontend=os.getppid())
    choose(OPEN)
    return True


def choose(choice: str) -> None:
    change_state(step=os.getpid(), choice=choice)


def choose_with_fallback(first: str, second: str, *, is_quiet: bool) -> None:
    """Returns in a child. This process ends with the child, or is restarted if that fails.

    The output of a quiet try is shown only if it succeeds.
    """
    held = {each: open_memory_file() for each in (1, 2) if is_quiet}
    ended = run_in_child()
    if ended is None:
        for stream_number, file in held.items():
            os.dup2(file, stream_number)
        return choose(first)
    if (status := ended[1]) != 0:
        if second == FALLBACK and status != _VERSION_HAS_CHANGED:
            # If both fail, the output to show is the one about the user's own torch.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            for descriptor in (1, 2):
                os.dup2(nowhere, descriptor)
        choose(KEPT if second == FALLBACK and status == _VERSION_HAS_CHANGED else second)
        forcing = None if "DIST_EXTRA_CONFIG" in os.environ else forcing_variables(journal.folder())
        restart(f"torch:{second}", forcing)
    for stream_number, file in held.items():
        with open(file, "rb") as kept, open(stream_number, "wb", closefd=False) as shown:
            kept.seek(0)
            shown.write(kept.read())
    os._exit(status if status >= 0 else 128 - status)


def forcing_variables(folder: str, objects: str = "") -> dict[str, str]:
    """Has setuptools compile everything again. It would keep objects that suit another torch.

    So would ninja, if the new torch's headers have older times. `objects` is a new folder for it.
    """
    path = os.path.join(folder, f"force-{os.getpid()}.cfg")
    with contextlib.suppress(OSError), open(path, "w") as file:
        file.write("[build]\nforce = 1\n")
        if objects:
            file.write(f"build_temp = {objects.replace('%', '%%')}\n")
    return {"DIST_EXTRA_CONFIG": path}  # setuptools passes over a file that is missing


def makes_wheel() -> bool:
    """False for the steps that only ask a project for its requirements or its metadata."""
    is_legacy = "bdist_wheel" in programs.command_line()
    return is_legacy or bool(programs.hooks_called() & programs.WHEEL_HOOKS)


def watch_results(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. Every backend writes a wheel or its metadata, whose name gives the package.

    A project's version may name its torch. PEP 517 forbids a wheel that differs from the metadata
    which was made for it, so such a package is built as without torchmend, and again at the end.
    """
    is_created = event == "open" and arguments[2] & os.O_CREAT
    path = arguments[0] if is_created else arguments[1] if event == "os.rename" else ""
    if not isinstance(path, (str, os.PathLike)) or not (found := _RESULT.search(str(path))):
        return
    state, name, version = state_in(), found["name"].lower().replace(".", "_"), found["version"]
    if not makes_wheel():
        journal.send(VersionPromised(name, "" if state.choice == LENT else version))
    elif found["tags"]:
        with contextlib.suppress(OSError):
            promised = {each.name: each.version for each in journal.read(VersionPromised)}
            has_other_try = state.choice == LENT and f"torch:{LENT}" not in applied_fixes()
            if has_other_try and promised.get(name, "") not in ("", version):
                os._exit(_VERSION_HAS_CHANGED)
        journal.send(WheelWritten(state.step, found["name"], version, _variables_of_project()))
        # A script that does not import torch has no hook of its own to do this.
        with contextlib.suppress(Exception):
            script, package = f"{START_DIRECTORY}/setup.py", f"{found['name']}=={version}"
            open_session().record_script_needs(script, package, script_needs.noted())


def _variables_of_project() -> list[str]:
    """Any mention counts, since many scripts read their switches through a helper."""
    words: set[str] = set()
    for name in ("setup.py", "pyproject.toml", "CMakeLists.txt"):
        with contextlib.suppress(OSError), open(f"{START_DIRECTORY}/{name}", "rb") as file:
            words.update(re.findall(r"\b[A-Z]\w+", file.read().decode("latin-1")))
    return sorted(words.intersection(os.environ))
