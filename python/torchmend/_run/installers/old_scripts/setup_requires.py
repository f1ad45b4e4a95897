"""For a package of `setup_requires` that lacks its own dependencies.

Without build isolation setuptools fetches such a package itself, as an egg. Today's releases
leave out what the egg depends on.
"""

from __future__ import annotations

import os
import re
import sys
import traceback

from ...._api.frames import file_of
from ...._protocol.messages import Target
from .. import supplies
from .remedy import Remedy

_EGG = re.compile(r"/\.eggs/(?P<name>\w[\w.]*)-(?P<version>[\w.!+]+)-py[^/]+\.egg/")


def diagnose(error: BaseException, target: Target) -> Remedy | None:
    files = [file_of(frame) for frame, _ in traceback.walk_tb(error.__traceback__)]
    egg = _EGG.search(files[-1]) if files else None
    if egg is None or not isinstance(error, ModuleNotFoundError):
        return None
    requirement = f"{egg['name']}=={egg['version']}"
    folder, _ = supplies.fetch(requirement, [requirement], target)
    if not os.listdir(folder):
        return None
    return Remedy(
        f"setuptools fetched {egg['name']} for setup_requires without its dependencies: {error}",
        "supplied them to the build alone",
        f"install {egg['name']} first",
        folder,
    )


def apply(folder: str) -> None:
    sys.path.append(folder)
