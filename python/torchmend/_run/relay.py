"""Reads what the processes of one command send through the channel."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import select
import shlex
import sys
import termios
from typing import IO

from .._api.findings import Diagnostic, Json, Repair
from .._api.output import say
from .._protocol import channel as _channel
from .installers import invocation
from .installers.target import Target


class Relay:
    """Prints the children's notices as they come, and keeps the rest for the end."""

    def __init__(self, channel: IO[bytes]) -> None:
        self._channel = channel
        self._unfinished = b""
        self.heard: dict[str, list[str]] = collections.defaultdict(list)
        self.installers: dict[int, invocation.Invocation] = {}  # by process, read while it runs
        self._answered = 0
        self._is_asking = False
        self._other_versions: set[str] = set()

    def forget_failure(self) -> None:
        """For a second run of the command. What was printed stays known, and is not repeated."""
        for kind in ("error", "cause", "suspect"):
            self.heard[kind].clear()

    def values(self, kind: str) -> list[Json]:
        return [json.loads(text) for text in self.heard[kind]]

    def targets(self) -> list[Target]:
        return [Target(*json.loads(text)) for text in self.heard["target"]]

    def diagnostics(self, kind: str) -> list[Diagnostic]:
        return [Diagnostic(**each) for sent in self.values(kind) for each in sent["diagnostics"]]

    def repairs(self) -> list[Repair]:
        sent = [*self.values("report"), *self.values("cause")]
        return [Repair(**each) for report in sent for each in report["repairs"]]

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
                file.write(_channel.answer_line(question, _channel.is_yes(sys.stdin.readline())))
            self._answered, self._is_asking = self._answered + 1, False

    def listen(self) -> None:
        *lines, self._unfinished = (self._unfinished + self._channel.read()).split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, KeyError):
                message = json.loads(line)
                kind, text = message["kind"], message["text"]
                if text in self.heard[kind]:
                    continue
                self.heard[kind].append(text)
                if kind == "notice":
                    say(text)
                elif kind == "target":
                    process = Target(*json.loads(text)).process
                    if process and (found := invocation.of_process(process)):
                        self.installers[process] = found
                elif kind == "python":
                    self._tell_of_other_python(json.loads(text))

    def _tell_of_other_python(self, python: Json) -> None:
        if python["version"] not in self._other_versions:
            self._other_versions.add(python["version"])
            say(
                f"Python {python['version']} runs as stock, as this torchmend is for "
                f"another version\n  help: {advise_install_for(python['executable'])}"
            )


def advise_install_for(python: str) -> str:
    from importlib import metadata

    from .installers.installed import source_of

    source = "torchmend"
    with contextlib.suppress(metadata.PackageNotFoundError):
        source = source_of(metadata.distribution("torchmend")) or source
    if "/builds-v" in python:  # uv has removed this one by now, and knows the target itself
        install, runner = f"uv pip install {shlex.quote(source)}", "that environment's torchmend"
    else:
        has_pip = os.path.exists(os.path.join(os.path.dirname(python), "pip3"))
        words = (
            [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", python]
        )
        install, runner = (
            shlex.join([*words, source]),
            shlex.join([python, "-m", "torchmend", "run"]),
        )
    return f"for its builds to be repaired, run `{install}`, and start the command with {runner}"
