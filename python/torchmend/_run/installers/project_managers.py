"""Finds the target of Poetry, PDM and pixi, which fill a project's environment from its lock file.

Their arguments are not read, and they are never run again. What they do not document is pinned by
tests/integration/test_other_installers.py.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._hooks import when_imported
from ..._protocol.messages import Target
from . import environments

# The TOML of Poetry and PDM, and pixi's YAML. A build under Python 3.9 has a parser for neither.
_LOCKED_TORCH = re.compile(r'^ *name(?: =|:) "?torch"?\s+version(?: =|:) ["\']?([^"\'\s+]+)', re.M)


def _of_poetry(manager: Any, environment: Any) -> tuple[object, object]:
    return environment.python, manager._poetry.locker.lock


def _of_pdm(project: Any, environment: Any) -> tuple[object, object]:
    if environment.is_local:
        raise LookupError("__pypackages__ is not its Python's environment")
    return environment.interpreter.executable, project.lockfile._path


# By the module that starts the tool: the method that returns the project's environment.
WATCHED = {
    "poetry.console": ("poetry.utils.env", "EnvManager.create_venv", _of_poetry),
    "pdm.core": ("pdm.project.core", "Project.get_environment", _of_pdm),
}


def watch(tool: str, hear: Callable[[Target], None]) -> None:
    """Calls `hear` once the tool has chosen its environment, and never for an unknown release."""
    from ..._hooks.patcher import Patcher

    module, method, read = WATCHED[tool]

    def choose(original: Any, owner: Any, *args: Any, **kwargs: Any) -> Any:
        environment = original(owner, *args, **kwargs)
        with contextlib.suppress(AttributeError, LookupError, environments.Unusable):
            python, lock_file = map(str, read(owner, environment))
            hear(replace(environments.of_python(python), lock_file=lock_file))
        return environment

    def wrap(imported: Any) -> None:
        with contextlib.suppress(AttributeError, LookupError):
            Patcher(imported).wrap_path(method, choose)

    when_imported(module, wrap)


def pixi_lock_file(prefix: str) -> str:
    """Returns "" unless this is an environment of pixi's, which notes its manifest there."""
    import json

    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads(Path(prefix, "conda-meta/pixi").read_bytes())["manifest_path"]
        return str(Path(manifest).with_name("pixi.lock"))
    # The note is written last, so the first install has only the environment's place to go by.
    project = [each.parent for each in Path(prefix).parents if each.name == ".pixi"]
    return str(project[0] / "pixi.lock") if project else ""


def keeps_torch(target: Target, version: str) -> bool:
    """True if the lock file has no other torch than this one to put in its place."""
    try:
        locked = _LOCKED_TORCH.findall(Path(target.lock_file).read_text("utf-8", "replace"))
    except OSError:
        return False
    return set(locked) <= {version.partition("+")[0]}


def advice_on(module: str, torch: str) -> str:
    """For a module that a build lacks. `torch` is the target's version, or "" if it has none."""
    if module == "torch" and not torch:
        return "install torch first: install the project once without the packages that build on it"
    wanted = f"torch=={torch.partition('+')[0]}" if module == "torch" else module
    return f'have "{wanted}" among the [build-system] requires of the package\'s pyproject.toml'
