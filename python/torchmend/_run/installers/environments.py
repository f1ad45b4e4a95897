"""Chooses the environment that a command works on, which need not be the one that we are in."""

from __future__ import annotations

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..._api import python_probe
from ..._api.session import torch_on_disk, working_directory
from ..._protocol.messages import Target
from ..._protocol.state import state_in

_PYTHONS_IN_A_PREFIX = (
    (r"Scripts\python.exe", "python.exe") if os.name == "nt" else ("bin/python", "bin/python3")
)


class Unusable(Exception):
    """Says why a Python cannot be worked on."""


def chosen(given: str | None = None) -> Target:
    """`given` is the value of --python. Raises Unusable."""
    return of_python(_default_python() if given is None else _python_named(given))


def chosen_or_own() -> Target:
    try:
        return chosen()
    except Unusable:
        return own()


def expected_by(command: Sequence[str]) -> Target:
    """A Python, its pip and its torchrun work on their own environment, whichever is active."""
    program = Path(os.path.abspath(shutil.which(command[0]) or os.devnull))
    name = program.name.rstrip("0123456789.")
    python = str(program) if name == "python" else ""
    if name in ("pip", "torchrun") and not state_in().chosen_python:
        python = _python_in(str(program.parent.parent))
    try:
        return of_python(python or _default_python())
    except Unusable:
        return own()


def own() -> Target:
    return Target(**python_probe.facts())  # type: ignore[arg-type]


def of_python(python: str) -> Target:
    """Asks that Python itself. Raises Unusable."""
    if _is_same(python, sys.executable):
        return own()
    command = [python, python_probe.__file__]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Unusable(f"cannot run {python}: {error.strerror}") from None
    if answer := done.stdout.partition(python_probe.MARK.encode())[2]:
        return Target(**json.loads(answer.splitlines()[0]))
    reason = os.fsdecode(done.stderr).strip().splitlines() or ["it does not answer as Python does"]
    raise Unusable(f"cannot work on {python}: {reason[-1]}")


def is_own(target: Target) -> bool:
    return _is_same(target.python, sys.executable)


def rebuild_command(target: Target) -> str:
    """The words that make `rebuild` work on this environment, when typed where this command was."""
    option = [] if is_usual(target.python) else ["--python", target.python]
    return shlex.join(["torchmend", "rebuild", *option])


def activating(target: Target) -> dict[str, str | None]:
    """The variables with which a command's python, pip and uv mean this environment."""
    prefix, folder = Path(target.prefix), os.path.dirname(target.python)
    is_venv, is_conda = (prefix / "pyvenv.cfg").exists(), (prefix / "conda-meta").is_dir()
    has_pip = (is_venv or is_conda) and os.path.exists(os.path.join(folder, "pip"))
    changes: dict[str, str | None] = {
        "VIRTUAL_ENV": target.prefix if is_venv else None,
        "PIP_PYTHON": None if has_pip else target.python,
    }
    # It is a last resort, since `uv sync` deletes a project's .venv that has another Python.
    if not is_venv or os.environ.get("UV_PYTHON") or os.environ.get("UV_SYSTEM_PYTHON"):
        changes["UV_PYTHON"] = target.python
    if is_conda:
        changes["CONDA_PREFIX"] = changes["CONDA_DEFAULT_ENV"] = target.prefix
    # A folder such as /usr/bin would bring other compilers to the front too.
    if is_venv or is_conda:
        changes["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
    return changes


@functools.cache
def is_usual(python: str) -> bool:
    """True if a command without --python works on it."""
    # Under `run --python`, the active environment is not that of the user's shell.
    return not state_in().chosen_python and _is_same(python, _usual_python())


def _python_named(given: str) -> str:
    """It may be a Python, an environment's folder, or a program on PATH."""
    path = os.path.expanduser(given)
    if os.path.isdir(path):
        found = _python_in(path) or shutil.which("python", path=path)
    else:
        found = path if os.sep in path and os.path.exists(path) else shutil.which(path)
    if not found:
        raise Unusable(f"--python {shlex.quote(given)} is neither a Python nor an environment")
    # Links are kept, as a virtual environment's Python is one.
    return os.path.abspath(found)


def _default_python() -> str:
    return state_in().chosen_python or _usual_python()


def _usual_python() -> str:
    # `python -m torchmend` names its Python, and a torchmend beside a torch is there to serve it.
    if os.path.basename(sys.argv[0]) == "__main__.py" or torch_on_disk().root:
        return sys.executable
    pythons = filter(None, map(_python_in, filter(None, _usual_prefixes())))
    return (
        next(pythons, None) or shutil.which("python") or shutil.which("python3") or sys.executable
    )


def _usual_prefixes() -> Iterator[str]:
    """In uv's order. conda's base is active in every shell, so a project comes before it."""
    conda, directory = os.environ.get("CONDA_PREFIX", ""), Path(working_directory())
    yield os.environ.get("VIRTUAL_ENV", "")
    yield "" if os.environ.get("CONDA_DEFAULT_ENV") == "base" else conda
    yield from (str(each / ".venv") for each in (directory, *directory.parents))
    yield conda


def _python_in(prefix: str) -> str:
    """A link whose Python has been removed counts, so that it is reported."""
    pythons = (os.path.join(prefix, name) for name in _PYTHONS_IN_A_PREFIX)
    return next(filter(os.path.lexists, pythons), "")


def _is_same(python: str, other: str) -> bool:
    """Two virtual environments may link to one program, so the folders must be the same too."""

    def place(program: str) -> tuple[str, str]:
        return os.path.realpath(os.path.dirname(program)), os.path.realpath(program)

    return place(python) == place(other)
