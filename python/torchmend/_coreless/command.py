"""The `torchmend` command without the core: `run` runs its command as it is, and no more."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys

from . import needs_core, preflight


def main(version: str) -> int:
    parser = argparse.ArgumentParser(
        prog="torchmend",
        description="Repairs PyTorch C++/CUDA extension builds, or says exactly why it cannot.",
        epilog=needs_core("Repairing or explaining a build"),
        formatter_class=argparse.RawDescriptionHelpFormatter,  # a command must stay on one line
    )
    parser.add_argument("--version", action="version", version=f"torchmend {version}")
    commands = parser.add_subparsers(required=True, dest="subcommand", metavar="COMMAND")
    runner = commands.add_parser("run", help="run a command as it is, with no repairs")
    runner.add_argument("--report", metavar="FILE", help="write how it ended as JSON")
    runner.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...")

    name = next((word for word in sys.argv[1:] if not word.startswith("-")), "run")
    if name != "run":
        print(f"torchmend: error: {needs_core('every command but `run`')}", file=sys.stderr)
        return 1
    arguments = parser.parse_args()
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        parser.error("give a command: torchmend run -- COMMAND...")
    if arguments.report is None:
        return _run(command, may_become_it=sys.platform != "win32")
    try:
        open(arguments.report, "a").close()  # a bad path is refused before a long build
    except OSError as error:
        parser.error(f"cannot write {arguments.report}: {error.strerror}")
    status = _run(command, may_become_it=False)
    outcome = {**preflight().to_dict(), "ok": status == 0, "status": status}
    outcome.update(extension=None, log_path=None)
    with open(arguments.report, "w") as file:
        print(json.dumps(outcome, indent=2), file=file)
    return status


def _run(command: list[str], may_become_it: bool) -> int:
    """Returns the status as a shell would."""
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"torchmend: running it as it is, as {needs_core('a repair')}", file=sys.stderr)
    try:
        if may_become_it:
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # exec would keep them ignored
                signal.signal(number, signal.SIG_DFL)
            os.execvp(command[0], command)
        return _wait_for(command)
    except OSError as error:
        print(f"torchmend: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


def _wait_for(command: list[str]) -> int:
    # Windows would look beside this Python before PATH, and would not find a .bat or .cmd file.
    program = shutil.which(command[0]) or command[0]
    child = subprocess.Popen([program, *command[1:]], close_fds=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends Ctrl-C to the child too
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    # Windows reports a crash by an unsigned 32-bit status, and Python exits with signed ones only.
    return 128 - status if status < 0 else ctypes.c_int32(status).value
