"""Says what became of each guess, in debug records of the logger `torchmend.ahead`.

A record starts with "made", "used" or "wasted". A guess whose call never comes has only the first.
"""

from __future__ import annotations

import itertools
import logging

from ..core import Request

_LOGGER = logging.getLogger("torchmend.ahead")

_unsettled: dict[tuple[str, str], list[str]] = {}  # the words of each guess's commands


def note_guess(guess: Request) -> None:
    _unsettled[_subject_of(guess)] = _words_of(guess)
    _LOGGER.debug("made a guess of '%s'", guess.name)


def note_call(call: Request, *, missed_cache: bool = False) -> str:
    """Returns why the guess of this call was wasted; "" if it was used, or there was none."""
    guessed = _unsettled.pop(_subject_of(call), None)
    if guessed is None:
        return ""
    pairs = itertools.zip_longest(_words_of(call), guessed, fillvalue="nothing")
    reasons = (f"its call has {real} for {guess}" for real, guess in pairs if real != guess)
    otherwise = "it had not begun, failed or needed a repair, or its inputs have changed"
    reason = next(reasons, otherwise if missed_cache else "")
    if reason:
        _LOGGER.debug("wasted the guess of '%s', as %s", call.name, reason)
    else:
        _LOGGER.debug("used the guess of '%s'", call.name)
    return reason


def _subject_of(request: Request) -> tuple[str, str]:
    """Without ninja each file is a build of its own, which its output names."""
    words = [word for command in request.commands for word in command]
    return request.name, "".join(word for flag, word in zip(words, words[1:]) if flag == "-o")


def _words_of(request: Request) -> list[str]:
    return [word for command in request.commands for word in command] or request.ninja_file.split()
