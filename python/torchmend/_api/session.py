"""Tells the core what only this Python process knows."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
import sysconfig
import threading
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .. import _core
from .._protocol import PACKAGE, has
from .settings import warn_of_mistakes

if TYPE_CHECKING:
    from .._protocol.messages import Target

# An editable install keeps the compiled files in another folder than the Python ones.
_LAUNCHER = os.path.join(os.path.dirname(_core.__file__), "_launcher")

borrowed_from: Target | None = None  # the environment that has lent this build its torch


class _Thread(threading.local):
    is_stock = False


_this_thread = _Thread()


@contextlib.contextmanager
def without_repairs() -> Iterator[None]:
    """Turns repairs off in this thread, to check a build that torch will run by itself."""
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


def python_of(target: Target | None) -> _core.PythonInstall:
    """With None, describes this Python."""
    if target is not None:
        return _core.PythonInstall(
            executable=target.python,
            version=target.short_version,
            prefix=target.prefix,
            base_prefix=target.base_prefix,
            include=target.include,
            import_paths=target.folders,
        )
    return _core.PythonInstall(
        executable=sys.executable,
        version="{}.{}".format(*sys.version_info),
        prefix=sys.prefix,
        base_prefix=sys.base_prefix,
        include=sysconfig.get_path("include", scheme="posix_prefix"),
        import_paths=[path for path in sys.path if isinstance(path, str) and path[:1] == "/"],
    )


def open_session(
    torch: _core.TorchInstall | None = None, target: Target | None = None
) -> _core.Session:
    """`target` is the environment that the build is for, if that is not this Python's."""
    variables = dict(os.environb)
    if _this_thread.is_stock:
        variables[b"TORCHMEND_REPAIR"] = b"none"
    if has("staging"):
        from .._protocol.state import state_in

        variables[os.fsencode(_core.STAGING_VARIABLE)] = os.fsencode(state_in().staging)
    site = os.path.dirname(PACKAGE)
    context = _core.Context(
        environment=variables,
        working_directory=working_directory(),
        python=python_of(target or borrowed_from),
        torch=torch or _core.TorchInstall(),
        interpreter=plain_interpreter() or "python3",
        gpu_script=os.path.join(PACKAGE, "_api", "gpu_probe.py"),
        compat_headers=os.path.join(PACKAGE, "_compat"),
        launcher=[_LAUNCHER] if os.access(_LAUNCHER, os.X_OK) else [],
        ninja_folders=[
            os.path.normpath(os.path.join(site, relative))
            for relative in ("../../../bin", "bin", "ninja/data/bin")
        ],
    )
    warn_of_mistakes()
    return _core.Session(context)


def session_without_torch(target: Target | None = None) -> _core.Session:
    """For a process that does not import torch. It assumes the toolkit that torch would find."""
    torch = torch_of(target)
    torch.cuda_home = default_cuda_home()
    return open_session(torch, target)


def torch_of(target: Target | None) -> _core.TorchInstall:
    found = torch_on_disk(target.folders if target else None)
    # Only a Python's own finders know of a torch that is installed as editable.
    return (
        torch_on_disk() if target and target.python == sys.executable and not found.root else found
    )


def default_cuda_home() -> str | None:
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return named
    if nvcc := shutil.which("nvcc"):
        return os.path.dirname(os.path.dirname(nvcc))
    return "/usr/local/cuda" if os.path.exists("/usr/local/cuda") else None


def torch_on_disk(folders: list[str] | None = None) -> _core.TorchInstall:
    """Describes this Python's torch, or the first one in `folders`, without importing it."""
    if folders is None:
        spec = find_spec("torch")
        files = [spec.origin] if spec and spec.origin else []
    else:  # Python's finders remember what a folder held, and an installer changes that
        files = [os.path.join(each, "torch", "__init__.py") for each in folders]
    root = next((os.path.dirname(file) for file in files if os.path.exists(file)), None)
    if root is None:
        return _core.TorchInstall()
    root = os.path.abspath(root)
    try:
        with open(os.path.join(root, "version.py"), errors="replace") as file:
            values = dict(re.findall(r"^(\w+)\b.*= ['\"](.*)['\"]$", file.read(), re.MULTILINE))
    except OSError:
        values = {}
    return _core.TorchInstall(root=root, version=values.get("__version__"), cuda=values.get("cuda"))
