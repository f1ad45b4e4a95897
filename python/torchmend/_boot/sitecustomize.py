"""Starts torchmend in each Python under `torchmend run`, which puts this folder on PYTHONPATH.

The folder holds nothing else, so no other package of our environment becomes visible. Any Python
may read this file, so it keeps to syntax that all of Python 3 parses.
"""

import os
import sys

_BOOT = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(_BOOT)


def _has_core_for_this_python() -> bool:
    from importlib.machinery import EXTENSION_SUFFIXES

    return any(
        os.path.exists(os.path.join(_PACKAGE, "_core" + each)) for each in EXTENSION_SUFFIXES
    )


def _say_this_python_runs_as_stock() -> None:
    """`torchmend run` prints equal notices once."""
    import json

    name = sys.implementation.name + " " + ".".join(map(str, sys.version_info[:2]))
    notice = {"type": "Notice", "text": name + " runs as stock, as it is no CPython 3.9 or later"}
    journal = json.loads(os.environ.get("_TORCHMEND_STATE", "{}")).get("journal", "")
    if os.path.exists(journal):
        with open(journal, "a") as file:
            file.write(json.dumps(notice) + "\n")


def _start() -> None:
    import importlib.util

    if sys.version_info < (3, 9) or sys.implementation.name != "cpython":
        return _say_this_python_runs_as_stock()
    if "torchmend" not in sys.modules:  # the shadowed file may have imported it
        has_core = _has_core_for_this_python()
        # A launcher may forward PYTHONPATH and not the state, which names the core's Python.
        if not has_core and '"runner":' not in os.environ.get("_TORCHMEND_STATE", ""):
            return None
        file = os.path.join(_PACKAGE, "__init__.py")
        spec = importlib.util.spec_from_file_location("torchmend", file)
        assert spec and spec.loader
        sys.modules["torchmend"] = importlib.util.module_from_spec(spec)
        if not has_core:
            importlib.import_module("torchmend._remote.stand_in").install()
        spec.loader.exec_module(sys.modules["torchmend"])
    importlib.import_module("torchmend._run.child").attach()


def _run_the_shadowed_file() -> None:
    """Imports the sitecustomize that this file shadows, such as the user's own or pip's."""
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _BOOT]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


# The shadowed file goes first, because pip's sets up the path of an isolated build.
try:
    _run_the_shadowed_file()
finally:
    _start()
