"""`torchmend run -- COMMAND`: runs a command with torchmend in each of its Python processes."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import termios
from pathlib import Path
from typing import IO

from .. import _channel, _trial
from .._core import Session
from .._hook import is_switched_off
from .._session import open_session, torch_on_disk
from .output import UsageError, is_yes, print_text

_BOOT = Path(__file__).resolve().parent.parent / "_boot"
_POLL_SECONDS = 0.1
_MOST_ERRORS = 3


class _Relay:
    """Prints the children's notices as they come, and keeps their errors for the end."""

    def __init__(self, channel: IO[bytes]) -> None:
        self._channel = channel
        self._unfinished = b""
        kinds = ("notice", "warning", "error", "build", "question")
        self.heard: dict[str, list[str]] = {kind: [] for kind in kinds}
        self._answered = 0
        self._is_asking = False

    def ask(self) -> None:
        """Puts the next question, or takes its answer. It never blocks, as the child may end."""
        if self._answered == len(self.heard["question"]):
            return
        question = self.heard["question"][self._answered]
        if not self._is_asking:
            self._is_asking = True
            # What was typed before the question is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            print(f"\ntorchmend: {question} [y/N]", file=sys.stderr, flush=True)
        if select.select([sys.stdin], [], [], 0)[0]:
            with open(self._channel.name, "ab") as file:
                file.write(_channel.answer_line(question, is_yes(sys.stdin.readline())))
            self._answered, self._is_asking = self._answered + 1, False

    def listen(self) -> None:
        *lines, self._unfinished = (self._unfinished + self._channel.read()).split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, KeyError):
                message = json.loads(line)
                if message["text"] not in self.heard[message["kind"]]:
                    self.heard[message["kind"]].append(message["text"])
                    if message["kind"] == "notice":
                        print_text(message["text"], sys.stderr)


def main(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UsageError("give a command: torchmend run -- COMMAND...")
    torch = torch_on_disk()
    torch.cuda_home = _trial.default_cuda_home()
    session = open_session(torch)
    try:
        folder = session.work_folder()
    except OSError:
        folder = None
    with tempfile.NamedTemporaryFile(prefix="channel-", dir=folder) as channel:
        environment = _environment(session, channel.name)
        try:
            # Launchers such as make and Slurm pass descriptors down.
            child = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            print(f"torchmend: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
            return 127 if isinstance(error, FileNotFoundError) else 126
        relay = _Relay(channel)
        status = _wait(child, relay, channel.name)
    for text in relay.heard["warning"]:
        print_text(f"\n{text}", sys.stderr)
    if status != 0:
        for text in relay.heard["error"][-_MOST_ERRORS:] or _why_unheard(command, relay):
            print_text(f"\n{text}", sys.stderr)
    return status if status >= 0 else 128 - status


def _environment(session: Session, channel: str) -> dict[str, str]:
    paths = [str(_BOOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(paths),
        _channel.VARIABLE: f"{_channel.stderr_identity()}:{channel}",
        _channel.ASKER: str(os.getpid())
        if os.isatty(0) and os.isatty(2) and _is_in_foreground()
        else "",
    }
    if not is_switched_off():
        with contextlib.suppress(OSError):
            if variables := session.toolchain_variables():
                names, folder = " and ".join(variables), session.toolchains_folder()
                print_text(f"torchmend: set {names} to reach the tools in {folder}", sys.stderr)
                environment.update(variables)
    return environment


def _wait(child: subprocess.Popen[bytes], relay: _Relay, channel: str) -> int:
    def pass_on(number: int, frame: object) -> None:
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _is_in_foreground():
            child.send_signal(number)

    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        signal.signal(getattr(signal, name), pass_on)
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
        relay.listen()
        if child.returncode is not None:
            return child.returncode
        relay.ask()
        with contextlib.suppress(OSError):
            os.utime(channel)  # or eviction would take it for abandoned


def _is_in_foreground() -> bool:
    """In the foreground, the terminal sends Ctrl-C to the child too, so it is not passed on."""
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _why_unheard(command: list[str], relay: _Relay) -> list[str]:
    installs = any(word in command for word in ("install", "wheel", "build", "sync", "add"))
    programs = {os.path.basename(word).rstrip("0123456789.") for word in command}
    is_isolated = not any(
        word.startswith(("--no-build-isolation", "--no-isolation")) for word in command
    )
    if relay.heard["build"] or not (installs and is_isolated and programs & {"pip", "uv", "build"}):
        return []
    return [
        "torchmend: no build of torch's was reached. Under build isolation a setup.py sees torch "
        "only if the package lists it in its build requirements; to use the installed torch, "
        "add --no-build-isolation."
    ]
