"""Imports torch's cpp_extension where setuptools or pkg_resources cannot be imported.

The module imports them at its top. `load()` uses nothing of setuptools, and of pkg_resources only
the copy of `packaging` that it once had. So stand-ins serve, during that one import.
"""

from __future__ import annotations

import linecache
import sys
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .._api.faults import without_frames


def import_again(module: ModuleType, run: Callable[[ModuleType], None], error: Exception) -> bool:
    """Runs the module's code again after `error`. False if no stand-in would help."""
    line = _failed_line(module, error)
    name = next((each for each in ("pkg_resources", "setuptools") if each in line), None)
    if name is None or "import " not in line or hasattr(sys.modules.get(name), "_is_stand_in"):
        return False
    from .core import PythonRepair, repair_import

    if name == "setuptools":
        requirement, change = name, "imported it without setuptools, which load() does not use"
    else:
        requirement, change = "setuptools<70", "gave it the `packaging` package in its place"
    cause = f"torch.utils.cpp_extension fails to import {name}: {error}"
    if not repair_import(PythonRepair("build-dependency", cause, change, ""), requirement):
        return False
    stand_ins = _setuptools(error) if name == "setuptools" else _pkg_resources()
    vars(stand_ins[name])["_is_stand_in"] = True
    real = {each: sys.modules[each] for each in stand_ins if each in sys.modules}
    sys.modules.update(stand_ins)
    try:
        run(module)
    except Exception as later:
        if not import_again(module, run, later):
            raise
    finally:
        for each in stand_ins:
            del sys.modules[each]
        sys.modules.update(real)
    return True


def _failed_line(module: ModuleType, error: Exception) -> str:
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is vars(module):
            return linecache.getline(frame.f_code.co_filename, number)
    return ""


def _pkg_resources() -> dict[str, ModuleType]:
    import packaging.version

    module = ModuleType("pkg_resources")
    vars(module)["packaging"] = packaging
    return {"pkg_resources": module}


def _setuptools(error: Exception) -> dict[str, ModuleType]:
    """Torch may derive from its classes. Any use of them raises the error of the real import."""
    text = f"this needs setuptools, which cannot be imported: {without_frames(error)}"

    class Unusable:
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            raise ImportError(text, name="setuptools")

    names = ("setuptools", "setuptools.command", "setuptools.command.build_ext")
    modules = {name: ModuleType(name) for name in names}
    for module in modules.values():
        vars(module).update(Command=Unusable, Extension=Unusable, build_ext=Unusable)
    return modules
