"""The supervisor's end of the journal."""

from __future__ import annotations

import contextlib
import os
import select
import sys
import termios
import time
from pathlib import Path
from typing import TypeVar

from .._protocol import journal
from .._protocol.findings import Repair
from .._protocol.messages import (
    Consent,
    Failed,
    Notice,
    OwnTorch,
    Progress,
    Question,
    Reported,
    Target,
    decode,
)
from .installers import invocation, wishes
from .screen import Screen

_Message = TypeVar("_Message")
_LONGEST_SILENCE = 5  # in seconds; a build that is killed cannot take its progress line back


class Relay:
    """Prints notices and answers requests as they come, and keeps every message for the end."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = str(path)
        self.installers: dict[int, invocation.Invocation] = {}  # by process, read while it runs
        self._position = 0
        self._heard: dict[bytes, object] = {}  # by line, since many ranks send the same
        self._open_question: Question | None = None
        self._questions: list[Question] = []  # those not put yet
        self._progress: dict[int, tuple[str, float]] = {}  # by process, with the time of hearing

    def heard(self, kind: type[_Message]) -> list[_Message]:
        return [each for each in list(self._heard.values()) if isinstance(each, kind)]

    def forget(self, *kinds: type) -> None:
        self._heard = {
            key: each for key, each in self._heard.items() if not isinstance(each, kinds)
        }

    def repairs(self) -> list[Repair]:
        repairs = [each for sent in self.heard(Reported) for each in sent.repairs]
        return repairs + [each for sent in self.heard(Failed) for each in sent.repairs]

    def listen(self, screen: Screen) -> None:
        now = time.monotonic()
        lines_before = self._progress_lines()
        for line in self._new_lines():
            message = None if line in self._heard else decode(line)
            if isinstance(message, Progress):
                self._progress[message.process] = message.wordings, now
            elif message is not None:
                self._act_on(message, screen)
                self._heard[line] = message
        for process, (wordings, heard) in list(self._progress.items()):
            if not wordings or now > heard + _LONGEST_SILENCE:
                del self._progress[process]
        if self._progress_lines() != lines_before:
            screen.show_progress(self._progress_lines())

    def _progress_lines(self) -> list[str]:
        """uv builds several packages at once, and each has a line."""
        return [wordings for wordings, _ in self._progress.values()]

    def _new_lines(self) -> list[bytes]:
        # The command itself may have removed the folder, by cleaning the cache.
        with contextlib.suppress(OSError):
            if os.path.getsize(self.path) > self._position:
                with open(self.path, "rb") as file:
                    file.seek(self._position)
                    lines = file.read().split(b"\n")[:-1]
                self._position += sum(len(line) + 1 for line in lines)
                return lines
        return []

    def _act_on(self, message: object, screen: Screen) -> None:
        if isinstance(message, Notice):
            screen.say(message.text)
        elif isinstance(message, Question):
            self._questions.append(message)
        elif isinstance(message, Target):
            if found := invocation.of_process(message.process):
                self.installers[message.process] = found
        elif isinstance(message, OwnTorch):
            journal.append(self.path, wishes.of_build(message))

    def ask_user(self, screen: Screen) -> None:
        """Puts the next question, or takes its answer. It never blocks, as the child may end."""
        if self._open_question is None and self._questions:
            self._open_question = question = self._questions.pop(0)
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before is no answer
            screen.say(f"{question.text} [y/N]")
        if self._open_question is not None and select.select([sys.stdin], [], [], 0)[0]:
            is_given = journal.is_yes(sys.stdin.readline())
            journal.append(self.path, Consent(self._open_question, is_given))
            self._open_question = None
            screen.note_typed_line()
