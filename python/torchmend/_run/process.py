"""Runs the command of `torchmend run`: in this process's place, or as a child that it supervises.

A supervisor blocks all signals, and takes them one by one. The child must hear each exactly once,
so one that was sent to the whole process group is not passed on.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import resource
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

from .._core import open_memory_file
from .._protocol import file_identity
from .._protocol.state import with_state
from .installers.invocation import Invocation
from .relay import Relay
from .tee import Tee

_POLL_SECONDS = 0.02
_LISTEN_SECONDS = 0.05
# The terminal stops the whole group, and the shell waits for this process to stop with it.
_TAKEN = signal.valid_signals() - {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
_INTERRUPTS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
_PRCTL, _PR_SET_PDEATHSIG = ctypes.CDLL(None).prctl, 1


def become(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], list(command), variables)


def die_by(number: int) -> None:
    """Dies by this signal. A shell would not stop its script for an exit status of 128 + n."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the command's own core file must stay
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    os.kill(os.getpid(), number)


def end_with_parent() -> None:
    """For a new child. Its parent cannot pass a SIGKILL on."""
    _PRCTL(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


class Process:
    def __init__(
        self, command: Invocation, relay: Relay, tee: Tee, given_input: str | None
    ) -> None:
        self.was_interrupted = False
        self._command, self._relay, self._tee, self._input = command, relay, tee, given_input

    def run(self) -> int:
        """Returns the exit status, or minus the signal that ended it. Raises OSError."""
        with self._signals_taken(), contextlib.closing(_Witness()) as witness:
            try:
                child = self._start(list(self._command.arguments))
            finally:
                self._tee.close_child_ends()
            has_ended = threading.Event()
            # Threads do all the writing, so that a stalled reader cannot hold a signal up.
            listener = threading.Thread(target=self._listen, args=(has_ended,), daemon=True)
            listener.start()
            helpers = [listener, *self._tee.start_pumps(has_ended)]
            while child.poll() is None:
                if number := _next_signal():  # SIGCHLD ends the wait
                    self._pass_on(number, child, witness)
            has_ended.set()
            return self._finish(helpers, child.returncode)

    @contextlib.contextmanager
    def _signals_taken(self) -> Iterator[None]:
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _TAKEN)
        # While SIGCHLD is ignored, the kernel throws a child's status away.
        self._on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        try:
            yield
        finally:
            signal.signal(signal.SIGCHLD, self._on_child)
            signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def _start(self, words: list[str]) -> subprocess.Popen[bytes]:
        ends = self._tee.child_ends
        variables = with_state(
            self._command.variables,
            journal=self._relay.path,
            supervisor=os.getpid(),
            stderr=file_identity(ends.get(2, 2)),
            shows_progress=self._tee.screen.has_footer,
        )

        def prepare() -> None:
            end_with_parent()
            signal.signal(signal.SIGCHLD, self._on_child)
            signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

        with contextlib.ExitStack() as stack:
            given = None
            if self._input is not None:  # a file in memory, as it may hold a password
                given = stack.enter_context(open(open_memory_file(), "w+b"))
                given.write(os.fsencode(self._input))
                given.seek(0)
            try:
                # Launchers such as make and Slurm pass descriptors down.
                return subprocess.Popen(
                    words,
                    cwd=self._command.directory or None,
                    env=variables,
                    close_fds=False,
                    stdin=given,
                    stdout=ends.get(1),
                    stderr=ends.get(2),
                    preexec_fn=prepare,
                )
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
        # A shell takes a file with no #! line for a script of its own.
        script = shutil.which(words[0], path=variables.get("PATH")) or words[0]
        return self._start([shutil.which("bash") or "/bin/sh", script, *words[1:]])

    def _listen(self, has_ended: threading.Event) -> None:
        screen, touched = self._tee.screen, 0.0
        while not has_ended.wait(_LISTEN_SECONDS):
            self._relay.listen(screen)
            self._relay.ask_user(screen)
            if time.monotonic() > touched + 60:
                touched = time.monotonic()
                with contextlib.suppress(OSError):  # the cache evicts a folder that looks unused
                    os.utime(os.path.dirname(self._relay.path))
        self._relay.listen(screen)

    def _pass_on(self, number: int, child: subprocess.Popen[bytes], witness: _Witness) -> None:
        self.was_interrupted |= _is_interrupt(number)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if number == signal.SIGWINCH:
                self._tee.resize()
            has_heard = witness.has_heard(number) and os.getpgid(child.pid) == os.getpgrp()
            # The child may have read its window's size before we updated it, so it is told again.
            if not has_heard or (number == signal.SIGWINCH and self._tee.has_terminal):
                child.send_signal(number)

    def _finish(self, helpers: list[threading.Thread], status: int) -> int:
        """Waits until the output has been passed on, unless the user wants this process gone."""
        self.was_interrupted |= status < 0 and -status in _INTERRUPTS
        deadline = time.monotonic() + 1
        for helper in helpers:
            while helper.is_alive() and not (self.was_interrupted and time.monotonic() > deadline):
                helper.join(_POLL_SECONDS)
                self._take_pending()
        # A signal that came as the child ended would kill us once it is unblocked.
        self._take_pending()
        return status

    def _take_pending(self) -> None:
        while signal.sigpending() & _TAKEN:
            self.was_interrupted |= _is_interrupt(_next_signal())


class _Witness:
    """An idle process in our group. A signal that is pending there went to the whole group."""

    def __init__(self) -> None:
        self._process = self._start()

    @staticmethod
    def _start() -> subprocess.Popen[bytes] | None:
        with contextlib.suppress(OSError):
            # It inherits the blocked signals, and ends when we do.
            quiet = subprocess.DEVNULL
            return subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
        return None

    def has_heard(self, number: int) -> bool:
        # Slurm signals the processes of a job one after another.
        for _ in range(5):
            with contextlib.suppress(OSError, AttributeError, IndexError):
                with open(f"/proc/{self._process and self._process.pid}/status") as file:
                    pending = int(file.read().split("ShdPnd:")[1].split()[0], 16)
                if pending >> (number - 1) & 1:
                    fresh = self._start()  # only a new process has nothing pending
                    self.close()
                    self._process = fresh
                    return True
            time.sleep(_POLL_SECONDS / 2)
        return False

    def close(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()


def _next_signal() -> int:
    """Waits for a signal. Returns 0 for SIGCHLD, and for one that we have caused ourselves."""
    # Python's sigtimedwait returns garbage if the process was stopped past the deadline.
    heard = signal.sigwaitinfo(_TAKEN)
    return 0 if heard.si_signo == signal.SIGCHLD or heard.si_pid == os.getpid() else heard.si_signo


def _is_interrupt(number: int) -> bool:
    return number in _INTERRUPTS and signal.getsignal(number) != signal.SIG_IGN


def has_terminal() -> bool:
    """True if this process can put a question to the user."""
    with contextlib.suppress(OSError):
        return os.isatty(0) and os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp()
    return False
