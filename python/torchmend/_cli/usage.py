"""Parses the command line with argparse, and says what was meant where it is wrong."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from typing import Any

from .._api.settings import nearest
from .._core import without_passwords
from .help_texts import examples
from .output import UsageError

# What other tools call our actions. By its letters, "uninstall" would be taken for "install".
_SYNONYMS = {
    "info": ("list", "ls", "show", "dir"),
    "clean": ("purge", "prune", "remove", "rm", "delete"),
    "list": ("ls", "info", "show"),
    "remove": ("uninstall", "rm", "delete", "clean"),
}
# These are programs even where they are not installed, as pip is not in uv's environments.
_PROGRAM = re.compile(r"(pip|python)[\d.]*|uv|torchrun|cmake")


class Command:
    """A parser and the commands below it, which argparse does not let us list."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parser = parser
        self.below: dict[str, Command] = {}
        self._subparsers: Any = None
        parser.set_defaults(parser=parser)

    def add(
        self,
        name: str,
        summary: str,
        main: Callable[[argparse.Namespace], int] | None = None,
        has_json: bool = True,
    ) -> Command:
        if not self.below:
            self._subparsers = self.parser.add_subparsers(title="commands", metavar="COMMAND")
        parser = self._subparsers.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples(f"{self.parser.prog} {name}"),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.set_defaults(main=main, action=name)
        self.below[name] = Command(parser)
        if has_json:
            self.below[name].offer_json()
        return self.below[name]

    def offer_json(self) -> None:
        self.parser.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print versioned JSON"
        )


def parse(root: Command, words: list[str]) -> argparse.Namespace:
    _check_commands(root, words)
    defaults = argparse.Namespace(json=False, main=None)
    arguments, unknown = root.parser.parse_known_args(words, defaults)
    if unknown:
        raise UsageError(_about_extra_word(arguments.parser, unknown[0], words))
    if arguments.main is None:
        arguments.parser.print_help(sys.stderr)
        raise SystemExit(2)
    return arguments


def did_you_mean(*words: str) -> str:
    return f"did you mean `{without_passwords(shlex.join(['torchmend', *words]))}`?"


def _check_commands(command: Command, words: list[str]) -> None:
    for at, word in enumerate(words):
        if not command.below or (word.startswith("-") and word not in ("--json", "--")):
            return
        if word in command.below:
            command = command.below[word]
        elif not word.startswith("-"):
            before = [each for each in words[:at] if each != "--"]
            meant = _meant_instead(command, words[at:])
            advice = f"its commands are {', '.join(command.below)}"
            advice = did_you_mean(*before, *meant) if meant else advice
            raise UsageError(f"{command.parser.prog} has no command '{word}'; {advice}")


def _meant_instead(command: Command, words: list[str]) -> list[str] | None:
    """`words` start with one that is no command here."""
    word, *rest = words
    if word == "help":
        return [*rest, "--help"]
    if command.parser.prog == "torchmend" and (meant := _meant_at_the_start(command, words)):
        return meant
    synonyms = (name for name in command.below if word in _SYNONYMS.get(name, ()))
    name = next(synonyms, None) or nearest(word, list(command.below))
    return [name, *rest] if name else None


def _meant_at_the_start(root: Command, words: list[str]) -> list[str] | None:
    word, *rest = words
    if word == "version":
        return ["--version"]
    if word == "install" and not set(rest) <= {"--yes", "-y", "--dry-run", "--json"}:
        return ["run", "--", "pip", *words]
    for name, command in root.below.items():
        if word in command.below:
            return [name, *words]
    if shutil.which(word) or _PROGRAM.fullmatch(os.path.basename(word)):
        return ["run", "--", *words]
    if command_line := as_runnable(words):
        return ["run", "--", *command_line]
    return ["explain", *words] if os.path.isfile(word) else None


def as_runnable(words: list[str]) -> list[str] | None:
    """The command that was likely meant by words whose first is no program."""
    word = words[0]
    if re.match(r"\w+=\S*$", word) and words[1:]:
        return ["env", *words]
    if " " in word and not words[1:] and not os.path.exists(word):
        return ["sh", "-c", word]
    interpreter = {".py": "python", ".sh": "bash"}.get(os.path.splitext(word)[1])
    return [interpreter, *words] if interpreter else None


def _about_extra_word(parser: argparse.ArgumentParser, word: str, words: list[str]) -> str:
    advice = f"see `{parser.prog} --help`"
    if not word.startswith("-"):
        return f"{parser.prog} does not expect '{word}'; {advice}"
    option, equals, value = word.partition("=")
    options = ["--help", *re.findall(r"--\w[\w-]*", parser.format_usage())]
    if meant := nearest(option, options):
        at = words.index(word)
        advice = did_you_mean(*words[:at], meant + equals + value, *words[at + 1 :])
    return f"{parser.prog} has no option {option}; {advice}"
