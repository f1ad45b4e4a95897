"""Tells the core what only this Python process knows."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from importlib.machinery import PathFinder
from importlib.util import find_spec

from . import _core
from ._notices import say_once

_HERE = os.path.dirname(os.path.abspath(__file__))

# The Python, prefix and package folders of the environment that has lent this build its torch.
borrowed_from: tuple[str, str, list[str]] | None = None


def open_session(
    torch: _core.TorchInstall | None = None, python: tuple[str, str, list[str]] | None = None
) -> _core.Session:
    executable, prefix, paths = python or borrowed_from or (sys.executable, sys.prefix, sys.path)
    try:
        working_directory = os.getcwd()
    except OSError:
        working_directory = "/"
    site = os.path.dirname(_HERE)
    context = _core.Context(
        environment=dict(os.environb),
        working_directory=working_directory,
        python=_core.PythonInstall(
            executable=executable,
            version="{}.{}".format(*sys.version_info),
            prefix=prefix,
            base_prefix=sys.base_prefix,
            include=sysconfig.get_path("include", scheme="posix_prefix"),
            import_paths=[path for path in paths if isinstance(path, str) and path[:1] == "/"],
        ),
        torch=torch or _core.TorchInstall(),
        gpu_script=os.path.join(_HERE, "_gpu_probe.py"),
        compat_headers=os.path.join(_HERE, "_compat"),
        launcher=[sys.executable, "-I", "-S", os.path.join(_HERE, "_launcher.py"), _core.__file__],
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
