"""The program that stands in for a configure step, and that the launcher calls on a failed compile.

It also stands in for the make of a setup script.
Its arguments are "configure", "make" or "compile", the encoded `Target`, and the command.
"""

from __future__ import annotations

import contextlib
import logging
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from ... import _core
from ..._api.faults import Fault, own_work
from ..._api.notices import announce, announce_in_family, report_failure, say
from ..._api.session import session_without_torch
from ..._hooks import is_switched_off
from ..._protocol import entry_command, has, journal
from ..._protocol.messages import Target, decode, encode
from ..._protocol.state import change_state, state_in
from ..._toolchain.download import fetch
from ..installers.environments import chosen_or_own
from ..installers.target import of_this_build
from ..tee import Tee
from . import routing

_HERE = Path(__file__).parent
# The launcher's script prints the compiler's output itself after any other failure.
_FAILED_AND_SHOWN = 3


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    action, described, *command = sys.argv[1:]
    is_in_build = has("target") or has("frontend")
    target = decode(described) or (of_this_build() if is_in_build else chosen_or_own())
    actions = {"configure": _configure, "make": _make, "compile": _compile}
    sys.exit(actions[action](target, command))


def _configure(target: Target, command: list[str]) -> int:
    folders = [each for each in os.get_exec_path() if routing.SHIM_FOLDER not in each]
    os.environ["PATH"] = os.pathsep.join(folders)
    change_state(is_in_configure=True)
    if _core.cmake_configures(command) and not is_switched_off():
        try:
            with own_work():
                return _configure_with_repairs(target, command)
        except Fault as fault:
            if not isinstance(fault.__cause__, OSError):  # CMake has its own words for those
                fault.tell()
    os.execvp(command[0], command)


def _configure_with_repairs(target: Target, command: list[str]) -> int:
    session = session_without_torch(target)
    session.fetch_with(fetch)
    hooks = (_HERE / "hooks.cmake").read_text()
    job = _core.ConfigureJob(session, command, hooks, _launcher_for(target))
    status = None
    while (step := job.next_command()) is not None:
        if status is not None:
            announce(job.report())
            say("configuring again")
        status, log = _run(*step)
        if status < 0:
            return 128 - status
        job.observe(status, log)
    report = job.finish()
    if report.ok:
        announce(report)
    else:
        _tell_of_failure(report)
    return 0 if report.ok else status or 1


def _launcher_for(target: Target) -> str:
    described = encode(replace(target, installer=[], process=0))
    entry = shlex.join([*entry_command(sys.executable, routing.PROGRAM), "compile", described])
    return (_HERE / "launcher.sh").read_text().replace("ENTRY", entry)


def _make(target: Target, command: list[str]) -> int:
    """Runs make as it is. Only if nvcc has failed is it run again, with the launcher."""
    status, log = _run(command, {})
    if status > 0 and b"nvcc" in log and not is_switched_off():
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory() as folder:
            shell = Path(folder, "shell")
            shell.write_bytes((_HERE / "recipe_shell.sh").read_bytes())
            shell.chmod(0o700)
            Path(folder, "launcher.sh").write_text(_launcher_for(target))
            # make cuts the value at blanks, and expands it.
            if shlex.quote(folder) == folder and os.access(shell, os.X_OK):
                flags = f"{os.environ.get('MAKEFLAGS', '')} SHELL={shell}"
                status, _ = _run(command, {"MAKEFLAGS": flags})
    return status if status >= 0 else 128 - status


def _run(command: list[str], changes: dict[str, str]) -> tuple[int, bytes]:
    tee = Tee(spares_terminals=False)
    ends, variables = tee.child_ends, {**os.environ, **changes}
    try:
        child = subprocess.Popen(
            command, env=variables, close_fds=False, stdout=ends.get(1), stderr=ends.get(2)
        )
    finally:
        tee.close_child_ends()
    signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
    has_ended = threading.Event()
    pumps = tee.start_pumps(has_ended)
    status = child.wait()
    has_ended.set()
    for pump in pumps:
        pump.join()
    return status, tee.log


def _compile(target: Target, command: list[str]) -> int:
    if is_switched_off():
        return 1
    output = sys.stdin.buffer.read()
    session = session_without_torch(target)
    session.fetch_with(fetch)
    call = _core.CompilerCall(_core.Author.project, command, os.getcwd())
    report = session.finish_call(call, output).report
    if report.ok:
        # The build tool would show a notice that `torchmend run` shows too.
        if not journal.shares_stderr():
            logging.getLogger("torchmend").disabled = True
        announce_in_family(session, report, state_in().journal)
        return 0
    with contextlib.suppress(OSError):
        sys.stderr.buffer.write(output)
        sys.stderr.flush()
    _tell_of_failure(report)
    return _FAILED_AND_SHOWN


def _tell_of_failure(report: _core.Report) -> None:
    """`torchmend run` answers the other causes itself, and may run its command again for them."""
    if report.code == "unknown" or _core.exception_name(report.code) == "ResourceError":
        return
    text = f"torchmend: {report.render(b'')}"
    if not has("journal"):
        print(text, file=sys.stderr)
    elif report.diagnostics[0].subject not in _core.BUILD_MODULES:
        report_failure(text, report)
