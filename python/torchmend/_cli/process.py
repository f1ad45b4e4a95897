"""Runs the command of `torchmend run` once, and passes signals on to it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from .. import _channel
from .relay import Relay
from .tee import Tee

_POLL_SECONDS = 0.1
_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


class Process:
    def __init__(
        self, command: Sequence[str], variables: Mapping[str, str], channel: str, tee: Tee
    ) -> None:
        self.was_interrupted = False
        self._tee = tee
        self._folder = os.path.dirname(channel)
        ends = tee.child_ends
        can_ask = os.isatty(0) and os.isatty(2) and _is_in_foreground()
        environment = {
            **variables,
            _channel.VARIABLE: f"{_channel.identity(ends.get(2, 2))}:{channel}",
            _channel.ASKER: str(os.getpid()) if can_ask else "",
        }
        try:
            # Launchers such as make and Slurm pass descriptors down.
            self._child = subprocess.Popen(
                command, env=environment, close_fds=False, stdout=ends.get(1), stderr=ends.get(2)
            )
        finally:
            tee.close_child_ends()

    def wait(self, relay: Relay) -> int:
        """Gives the exit status as a shell would."""
        handlers = {getattr(signal, name): self._pass_on for name in _PASSED_ON}
        handlers[signal.SIGWINCH] = self._resize
        # Under nohup the command inherits the ignored signal, and so must a second run.
        earlier = {
            number: signal.signal(number, handler)
            for number, handler in handlers.items()
            if signal.getsignal(number) != signal.SIG_IGN
        }
        while self._child.poll() is None:
            if self._tee.is_open:
                self._tee.pump(_POLL_SECONDS)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(_POLL_SECONDS)
            relay.listen()
            relay.ask()
            with contextlib.suppress(OSError):
                os.utime(self._folder)  # or eviction would take it for abandoned
        self._tee.finish()
        relay.listen()
        for number, handler in earlier.items():
            signal.signal(number, handler)
        status = self._child.returncode
        return status if status >= 0 else 128 - status

    def _pass_on(self, number: int, frame: object) -> None:
        self.was_interrupted |= number not in (signal.SIGUSR1, signal.SIGUSR2)
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _is_in_foreground():
            self._child.send_signal(number)

    def _resize(self, number: int, frame: object) -> None:
        self._tee.resize()
        self._child.send_signal(number)  # it may have read the old size on the terminal's signal


def _is_in_foreground() -> bool:
    """In the foreground, the terminal sends Ctrl-C to the child too, so it is not passed on."""
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
