"""For a script that imports a part of setuptools, distutils or pkg_resources that is gone."""

from __future__ import annotations

import importlib
import os
import re
import subprocess
import sys

from ...._protocol.messages import Target
from .. import supplies
from .remedy import Remedy

# The last release that has them all. It leaves `bdist_wheel` to the package `wheel`.
_REQUIREMENTS = ("setuptools<70", "wheel")


def diagnose(error: BaseException, target: Target) -> Remedy | None:
    if not isinstance(error, ImportError) or not error.name:
        return None
    if error.name.partition(".")[0] not in ("setuptools", "distutils", "pkg_resources"):
        return None
    member = re.match(r"cannot import name '(\w+)'", str(error))
    statement = f"from {error.name} import {member[1]}" if member else f"import {error.name}"
    folder, _ = supplies.fetch("old-setuptools", _REQUIREMENTS, target)
    probe = f"import sys; sys.path.insert(0, sys.argv[1]); import setuptools; {statement}"
    tried = subprocess.run([sys.executable, "-I", "-S", "-c", probe, folder], capture_output=True)
    if tried.returncode != 0:
        return None
    return Remedy(
        f"the setup script needs an older setuptools for `{statement}`",
        f"gave the build {_REQUIREMENTS[0]}",
        f'install "{_REQUIREMENTS[0]}" and wheel, and add --no-build-isolation',
        folder,
    )


def apply(folder: str) -> None:
    sys.path.insert(0, folder)
    # The newer release has been started by its path file, and only setuptools brings distutils.
    sys.meta_path[:] = [e for e in sys.meta_path if type(e).__module__ != "_distutils_hack"]
    sys.modules.pop("_distutils_hack", None)
    if os.environ.get("SETUPTOOLS_USE_DISTUTILS", "local") == "local":
        importlib.import_module("_distutils_hack").add_shim()
