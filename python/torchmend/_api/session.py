"""Tells the core what only this Python process knows."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import sysconfig
import threading
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec

from .. import _core
from .notices import say_once

_HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# An editable install keeps the compiled files in another folder than the Python ones.
_LAUNCHER = os.path.join(os.path.dirname(_core.__file__), "_launcher")

# The Python, prefix and package folders of the environment that has lent this build its torch.
borrowed_from: tuple[str, str, list[str]] | None = None


class _Thread(threading.local):
    is_stock = False


_this_thread = _Thread()


@contextlib.contextmanager
def without_repairs() -> Iterator[None]:
    """For this thread's checks of a build that torchmend will not be part of."""
    outer, _this_thread.is_stock = _this_thread.is_stock, True
    try:
        yield
    finally:
        _this_thread.is_stock = outer


def working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return "/"


def plain_interpreter() -> str:
    """The `python` program of this installation, or "" if it has none.

    `sys.executable` must not be started: in a frozen or embedding program it is that program.
    """
    name = "python{}.{}{}".format(*sys.version_info[:2], sys.abiflags)
    candidates = [os.path.join(sys.base_exec_prefix, "bin", name)]
    if sys.prefix != sys.base_prefix:
        candidates.insert(0, os.path.join(sys.prefix, "bin", "python"))
    return next((each for each in candidates if os.access(each, os.X_OK)), "")


def open_session(
    torch: _core.TorchInstall | None = None, python: tuple[str, str, list[str]] | None = None
) -> _core.Session:
    executable, prefix, paths = python or borrowed_from or (sys.executable, sys.prefix, sys.path)
    variables = dict(os.environb)
    if _this_thread.is_stock:
        variables[b"TORCHMEND_REPAIR"] = b"none"
    site = os.path.dirname(_HERE)
    context = _core.Context(
        environment=variables,
        working_directory=working_directory(),
        python=_core.PythonInstall(
            executable=executable,
            version="{}.{}".format(*sys.version_info),
            prefix=prefix,
            base_prefix=sys.base_prefix,
            include=sysconfig.get_path("include", scheme="posix_prefix"),
            import_paths=[path for path in paths if isinstance(path, str) and path[:1] == "/"],
        ),
        torch=torch or _core.TorchInstall(),
        interpreter=plain_interpreter() or "python3",
        gpu_script=os.path.join(_HERE, "_api", "gpu_probe.py"),
        compat_headers=os.path.join(_HERE, "_compat"),
        launcher=[_LAUNCHER] if os.access(_LAUNCHER, os.X_OK) else [],
        ninja_folders=[
            os.path.normpath(os.path.join(site, relative))
            for relative in ("../../../bin", "bin", "ninja/data/bin")
        ],
    )
    session = _core.Session(context)
    for complaint in session.complaints():
        say_once(f"warning: {complaint}")
    return session


def torch_on_disk(folders: list[str] | None = None) -> _core.TorchInstall:
    """What `open_session` wants to know of this Python's torch, or of one in `folders`.

    It does not import torch.
    """
    spec = find_spec("torch") if folders is None else PathFinder.find_spec("torch", folders)
    if spec is None or spec.origin is None:
        return _core.TorchInstall()
    root = os.path.dirname(spec.origin)
    try:
        with open(os.path.join(root, "version.py"), errors="replace") as file:
            values = dict(re.findall(r"^(\w+)\b.*= ['\"](.*)['\"]$", file.read(), re.MULTILINE))
    except OSError:
        values = {}
    return _core.TorchInstall(root=root, version=values.get("__version__"), cuda=values.get("cuda"))
