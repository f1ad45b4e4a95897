"""Tells a uv project's commands from uv's others, and names a package as its settings must."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from ... import _core


def is_project_command(arguments: Sequence[str]) -> bool:
    """For a command line of uv's."""
    commands = ("add", "export", "lock", "remove", "run", "sync", "tree")
    return _core.uv_subcommand(arguments) in commands


def package_in(folder: str) -> tuple[str, bool]:
    """The name of the package in `folder`, and whether uv reads its metadata without a build.

    No TOML parser is used, because a build under Python 3.9 or 3.10 may have none.
    """
    project = _section(_text(folder, "pyproject.toml"), "project")
    names = (
        _first(r"""^\s*name\s*=\s*["'](.+?)["']""", project),
        _first(r"^Name: *(\S+)", _text(folder, "PKG-INFO")),
        _first(r"^name\s*[=:]\s*(\S+)", _section(_text(folder, "setup.cfg"), "metadata")),
        _name_given_to_setup(_text(folder, "setup.py")),
    )
    name = re.sub(r"[-_.]+", "-", next(filter(None, names), "")).lower()
    is_static = bool(names[0]) and not re.search(r"^\s*dynamic\s*=\s*\[\s*[^\s\]]", project, re.M)
    return name or "PACKAGE", is_static


def _text(folder: str, name: str) -> str:
    with contextlib.suppress(OSError):
        return Path(folder, name).read_text("utf-8-sig", "replace")
    return ""


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def _section(text: str, name: str) -> str:
    return _first(rf"(?s)^\s*\[\s*{name}\s*\](.*?)(?=^\s*\[|\Z)", text)


def _name_given_to_setup(script: str) -> str:
    """Follows a variable that the script sets to a string."""
    try:
        nodes = list(ast.walk(ast.parse(script)))
    except (SyntaxError, ValueError):
        return ""
    assigned = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
            for given in (each.value for each in node.keywords if each.arg == "name"):
                value = assigned.get(ast.unparse(given), given)
                if isinstance(value, ast.Constant):
                    return str(value.value)
    return ""
