"""Asks a Python which of some names it lacks. Run as a script, this file is what answers."""

from __future__ import annotations

import importlib
import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Collection, Sequence

_PATIENCE = 120  # seconds; importing torch from a network disk is slow


def ask(python: str, folders: Sequence[str], names: Collection[str]) -> dict[str, bool]:
    """Whether each name is missing. One whose package is not installed has no answer."""
    if not names:
        return {}
    try:
        finished = subprocess.run(
            [python, "-B", __file__],
            input=json.dumps([folders, sorted(names)]).encode(),
            env={**os.environ, "TORCHMEND": "off"},
            capture_output=True,
            timeout=_PATIENCE,
        )
        return dict(json.loads(finished.stdout.splitlines()[-1]))
    except (OSError, subprocess.TimeoutExpired, ValueError, IndexError):
        return {}


def _is_missing(name: str) -> bool:
    try:
        value = pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return True
    # torch keeps some removed functions, which do nothing but raise an error that says so.
    constants = getattr(getattr(value, "__code__", None), "co_consts", ())
    return any("is now removed" in each for each in constants if isinstance(each, str))


def _answer() -> None:
    folders, names = json.load(sys.stdin)
    sys.path[:1] = [each for each in folders if each not in sys.path]
    answers = {}
    for name in names:
        package, dot, _ = name.partition(".")
        try:
            if dot:
                importlib.import_module(package)
            answers[name] = _is_missing(name)
        except Exception:
            continue  # a package that cannot be imported says nothing about its names
    print("\n" + json.dumps(answers))


if __name__ == "__main__":
    _answer()
