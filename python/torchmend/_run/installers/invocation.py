"""How an installer was started: its arguments, variables, and the files that those name.

These may hold passwords. So they are read from the installer's process when needed, and never
handed on or written down. Nothing here predicts what the installer will install.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import _core
from ..._protocol.programs import command_line, first_environment

# An option that names a file, in any form: -r FILE, -rFILE, -qr FILE, --requirement=FILE.
_FILE_OPTION = re.compile(
    r"(?:-[qvUIn]*([rcb])|--([\w-]*(?:requirement|constraint|override)[\w-]*)=?)(.*)", re.DOTALL
)
_FILE_VARIABLE = re.compile(r"(PIP|UV)_(REQUIREMENT|(BUILD_)?CONSTRAINT|OVERRIDE)")
_INDEX_LINE = re.compile(r"-[if]\b|--(no-index|(extra-)?index-url|find-links|trusted-host)\b")
AS_LINES = {
    **dict.fromkeys(("-i", "--index-url", "--default-index"), "--index-url"),
    **dict.fromkeys(("--index", "--extra-index-url"), "--extra-index-url"),
    **dict.fromkeys(("-f", "--find-links"), "--find-links"),
}
_MOST_FILES = 200


class Listed(NamedTuple):
    """A file of requirements."""

    path: str
    is_constraint: bool
    lines: list[str] | None  # None for a pipe or a URL, which we cannot read a second time


class Invocation(NamedTuple):
    arguments: Sequence[str]
    variables: Mapping[str, str]
    directory: str

    def sites(self, usual: Sequence[str]) -> list[str]:
        """The folders of --target, --prefix and --root, which take the place of the usual ones."""
        sites = [self._path(each) for each in self.values("--target", "-t")]
        for prefix in self.values("--prefix"):
            sites += map(str, Path(self._path(prefix)).glob("lib*/python*/*-packages"))
        for root in self.values("--root"):
            below = (self._path(root) + each for each in usual if each.endswith("-packages"))
            sites += filter(os.path.isdir, below)
        return sites

    def values(self, *names: str, prefix: str = "PIP") -> list[str]:
        """The values of one option, whose long name comes first; or else that of its variable."""
        variable = self.variables.get(prefix + names[0][1:].upper().replace("-", "_"))
        given = [value for name in names for value in _core.option_values(self.arguments, name)]
        return given or ([variable] if variable else [])

    def uv_values(self, *names: str) -> list[str]:
        return self.values(*names, prefix="UV")

    def files(self) -> list[Listed]:
        """The files of requirements and constraints, with those that they include."""
        queue = [(self._path(name), kind) for name, kind in self._named_files()]
        found: dict[tuple[str, bool], Listed] = {}
        for path, is_constraint in queue:
            if (path, is_constraint) in found or len(found) == _MOST_FILES:
                continue
            listed = found[path, is_constraint] = Listed(path, is_constraint, _lines_of(path))
            for line in listed.lines or []:
                for name, kind in _files_in(_words_of(line) if line.startswith("-") else []):
                    queue.append((_joined(os.path.dirname(path), name), is_constraint or kind))
        return list(found.values())

    def can_be_repeated(self) -> bool:
        """False if it reads from a pipe, which a second run would find empty."""
        is_pipe = (each.lines is None and "://" not in each.path for each in self.files())
        return not any(is_pipe) and "-" not in self.arguments

    def with_credentials(self, url: str) -> str:
        """Puts back the user's credentials, which an installer leaves out of the URL it records."""
        scheme, _, rest = url.partition("://")
        lines = [line for listed in self.files() for line in listed.lines or []]
        pattern = rf"://([^/\s]+@){re.escape(rest.partition('/')[0])}/"
        found = re.search(pattern, " ".join([*self.arguments, *lines]))
        return f"{scheme}://{found[1]}{rest}" if found else url

    def index_options(self) -> tuple[list[str], list[str]]:
        """Where packages come from, as arguments and as lines of a requirements file.

        A URL with a password becomes a line, for standard input, since `ps` shows arguments.
        """
        words: list[str] = []
        lines = []
        for word in _core.index_options(self.arguments):
            if words and words[-1] in AS_LINES and _core.without_passwords(word) != word:
                lines.append(f"{AS_LINES[words.pop()]} {re.sub('^[^:/]*=', '', word)}")
            else:
                words.append(word)
        for listed in self.files():
            for line in filter(_INDEX_LINE.match, listed.lines or []):
                option, *place = re.split(r"[=\s]\s*", line, maxsplit=1)
                beside = os.path.join(os.path.dirname(listed.path), *place)
                is_folder = option in ("-f", "--find-links") and os.path.exists(beside)
                lines.append(f"{option} {Path(beside).as_uri()}" if is_folder else line)
        return words, lines

    def hashed_lines(self) -> list[str]:
        lines = (line for listed in self.files() for line in listed.lines or [])
        return [line for line in lines if "--hash" in line or line == "--require-hashes"]

    def _named_files(self) -> Iterator[tuple[str, bool]]:
        yield from _files_in(self.arguments)
        if "sync" in self.arguments and "pip" in self.arguments:
            for word in self.arguments[self.arguments.index("sync") + 1 :]:
                if word.endswith((".txt", ".in")) or word.startswith(("/dev/", "/proc/")):
                    yield word, False
        for name, value in self.variables.items():
            if _FILE_VARIABLE.fullmatch(name):
                yield from ((each, "REQUIREMENT" not in name) for each in value.split())

    def _path(self, name: str) -> str:
        return _joined(self.directory, name)


def of_process(process: object) -> Invocation | None:
    """Returns None once the process has ended."""
    with contextlib.suppress(OSError):
        directory = os.readlink(f"/proc/{process}/cwd")
        found = Invocation(command_line(process), first_environment(process), directory)
        return found if found.arguments and found.variables else None
    return None


def _joined(folder: str, name: str) -> str:
    if name == "-":
        return "/dev/stdin"
    name = name.removeprefix("file://")
    return name if "://" in name else os.path.normpath(os.path.join(folder, name))


def _files_in(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each file that an option names, and whether it holds constraints."""
    for word, following in zip(words, [*words[1:], ""]):
        if match := _FILE_OPTION.fullmatch(word):
            letter, option, value = match.groups()
            yield value or following, letter != "r" and "requirement" not in (option or "")


def _words_of(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _lines_of(path: str) -> list[str] | None:
    if path == os.devnull:
        return []
    if "://" in path or path.startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return None
    if not os.path.isfile(path):
        return None if os.path.exists(path) else []  # the installer reports a missing one
    try:
        data = Path(path).read_bytes()
    except OSError:
        return None
    # PowerShell's `pip freeze > requirements.txt` writes UTF-16, and the installers read that.
    text = data.decode(
        "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
    )
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [*filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines))]
