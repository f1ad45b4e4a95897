"""For a script that starts pip. Today's `setup.py develop` does so too.

An isolated build has no pip, and one that it was lent would not see the installed packages, and
replace them. So what the script asks for is fetched for this build alone.
"""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .... import _core
from ...._api.notices import report_cause
from ...._api.source import read_source
from ...._hooks.patcher import Patcher
from ...._protocol import journal, programs
from ...._protocol.findings import Diagnostic
from ...._protocol.messages import FALLBACK, TRIED, Failed, Target
from ...._protocol.state import state_in
from .. import supplies
from .remedy import Remedy

_DEVELOP = ["-e", ".", "--use-pep517"]
_HARMLESS = ("-q", "--quiet", "-U", "--upgrade", "--user", "--no-cache-dir")
_WITH_PIP = "use --no-build-isolation in an environment that has pip"
_TORCH = re.compile(r"torch(vision|audio)?\b(?![-_.])", re.IGNORECASE)


def diagnose(error: BaseException, target: Target) -> Remedy | None:
    # A status below 0 is that of a command that was killed.
    is_failed_command = isinstance(error, subprocess.CalledProcessError) and error.returncode > 0
    words = _words_after_install(getattr(error, "cmd", "")) if is_failed_command else []
    if words[:3] == _DEVELOP:
        return _for_develop(words)
    if not words or find_spec("pip") or not programs.hooks_called():
        return None
    wanted = _requirements(words)
    others = [each for each in wanted or [] if not _TORCH.match(each)]
    if others != wanted and state_in().choice in (TRIED, FALLBACK):
        return None  # with the target's torch it may not start pip at all
    mark, shown = _mark_of(words), _core.without_passwords(shlex.join(["pip", "install", *words]))
    cause = f"the setup script runs `{shown}`, and the build has no pip"
    folder, reason = supplies.fetch(mark, others, target) if others else ("", "")
    if wanted is None or (folder and not os.listdir(folder)):
        advice = f"{_WITH_PIP}, which lets the script change that environment"
        report_cause(Diagnostic("build-isolation", "error", cause, evidence=reason, help=advice))
        return None
    return Remedy(
        cause,
        "supplied those packages to the build alone, and did not install them",
        f"{_WITH_PIP}, which lets the script install them",
        [mark, ["true"], folder],
    )


def _for_develop(words: list[str]) -> Remedy | None:
    if find_spec("pip"):
        # A build that has reported its error has got past what isolation hides.
        if journal.read(Failed):
            return None
        return Remedy(
            "`setup.py develop` now has pip build in isolation, which has failed",
            "ran pip again with --no-build-isolation",
            "run `pip install --no-build-isolation -e .` in its place",
            [_mark_of(words), ["--no-build-isolation"], ""],
        )
    cause = f"`setup.py develop` now runs pip, which {sys.prefix} lacks"
    # uv does not read pip's settings, such as its index, so it must be this environment's own.
    config = read_source(os.path.join(sys.prefix, "pyvenv.cfg"))
    uv = shutil.which("uv") if re.search(rb"^uv *=", config, re.MULTILINE) else None
    if uv is None or not set(words[3:]) <= {"--no-deps"}:
        advice = f"run `{shlex.quote(sys.executable)} -m ensurepip` first"
        report_cause(Diagnostic("build-dependency", "error", cause, "pip", help=advice))
        return None
    options = ["--no-build-isolation", "-e", ".", *words[3:]]
    return Remedy(
        cause,
        "ran uv in its place",
        f"run `uv pip install {' '.join(options)}`",
        [_mark_of(words), [uv, "pip", "install", "--python", sys.executable, *options], ""],
    )


def apply(detail: tuple[str, list[str], str]) -> None:
    """`change` is another command, or options to add. Commands are marked, for their passwords."""
    mark, change, folder = detail
    if folder:
        supplies.for_this_build.append(folder)

    def start(original: Any, process: Any, args: Any, *more: Any, **kwargs: Any) -> None:
        if _mark_of(_words_after_install(args)) == mark:
            args = [*args, *change] if change[0].startswith("-") else change
        original(process, args, *more, **kwargs)

    Patcher(subprocess).wrap("__init__", start, subprocess.Popen)


def _words_after_install(command: Any) -> list[str]:
    """Empty for any other command than `pip install`, and for a shell's line that does more."""
    is_list = isinstance(command, (list, tuple))
    if not is_list and re.search(r"[;&|$`\n]", str(command).strip()):
        return []
    words = [*map(str, command)] if is_list else str(command).split()
    words = words[2:] if words[1:2] == ["-m"] else words
    is_pip = bool(words) and re.fullmatch(r"pip[\d.]*", os.path.basename(words[0]))
    return [each.strip("'\"") for each in words[2:]] if is_pip and words[1:2] == ["install"] else []


def _mark_of(words: list[str]) -> str:
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:16]


def _requirements(words: list[str]) -> list[str] | None:
    """None if the command does more than name packages of the index."""
    lines: list[str] = []
    for before, word in zip(["", *words], words):
        if before in ("-r", "--requirement") and os.path.isfile(word):
            text = Path(word).read_text("utf-8-sig", "replace")
            lines += filter(None, (line.partition("#")[0].strip() for line in text.splitlines()))
        elif word not in (*_HARMLESS, "-r", "--requirement"):
            lines.append(word)
    return lines if all(re.fullmatch(r"[a-zA-Z][^/@]*", line) for line in lines) else None
