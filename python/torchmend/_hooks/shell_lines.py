"""Puts a runner before each command of a notebook's shell line that may build a package."""

from __future__ import annotations

import os
import re
import shlex
import sys

_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
# The text between two of the shell's separators. The & of 2>&1 is none.
_COMMAND = re.compile(rf"(?:{_QUOTED}|[<>]&|[^;&|\n])+", re.DOTALL)
# What may stand before a command's program: brackets, keywords and variables.
_LEAD = re.compile(
    rf"(?:\s|\(|(?:[{{!]|if|then|else|do|time|env)\s|\w+=(?:{_QUOTED}|[^\s'\"\\`(])*\s)*"
)
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")

_BUILDS = {
    "pip": {"install", "wheel", "download"},
    "uv": {"install", "sync", "add", "build"},
}
# After one of these, a word such as "wheel" is only an argument.
_OTHER_SUBCOMMANDS = {
    *("cache", "config", "hash", "help", "index", "search", "show", "uninstall"),
    *("compile", "init", "python", "remove", "run", "tool", "tree", "venv"),
}


def with_runner(line: str, runner: str) -> str:
    """Returns the line with `runner` before each installer. All its other text stays as it is."""
    if "<<" in line:  # the lines of a here-document are no commands
        return line

    def changed(command: re.Match[str]) -> str:
        program = _LEAD.sub("", command[0], count=1)
        if not _may_build(program):
            return command[0]
        # A cell has a terminal that nobody can type on, so no question must wait there.
        no_input = "" if _PIPE.search(line, 0, command.start()) else " </dev/null"
        return f"{command[0].removesuffix(program)}{runner}{no_input} {program}"

    return _COMMAND.sub(changed, line)


def _may_build(command: str) -> bool:
    try:
        first, *rest = shlex.split(command, comments=True)
    except ValueError:  # an open quote, or no word
        return False
    if re.search(r"[=`<>]|\$\(", first):  # no program, but an assignment or the like
        return False
    program = os.path.basename(first).rstrip("0123456789.")
    if program.startswith("python") or first == sys.executable:
        while rest and re.fullmatch(r"-[a-zA-Z]+", rest[0]) and rest[0] not in ("-c", "-m"):
            del rest[0]
        if rest[:1] != ["-m"] or len(rest) < 2:
            return False
        _, program, *rest = rest
    builds = _BUILDS.get(program, set())
    words = (word.rstrip(")") for word in rest)
    return next((word for word in words if word in builds | _OTHER_SUBCOMMANDS), None) in builds
