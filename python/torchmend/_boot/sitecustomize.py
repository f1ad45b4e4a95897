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
    """Describes this Python to `torchmend run`, which prints one notice for all its processes."""
    import json

    python = {
        "version": ".".join(map(str, sys.version_info[:2])),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "folders": [path for path in sys.path if os.path.isabs(path)],
    }
    channel = os.environ.get("_TORCHMEND_CHANNEL", "").partition(":")[2]
    if os.path.exists(channel):
        with open(channel, "a") as file:
            file.write(json.dumps({"kind": "python", "text": json.dumps(python)}) + "\n")


def _start() -> None:
    import importlib.util

    if "torchmend" in sys.modules:  # the hidden one has imported it
        return importlib.import_module("torchmend._run.child").attach(_BOOT)  # type: ignore[no-any-return]
    if not _has_core_for_this_python():
        return _say_this_python_runs_as_stock()
    spec = importlib.util.spec_from_file_location(
        "torchmend", os.path.join(_PACKAGE, "__init__.py")
    )
    if spec is not None and spec.loader is not None:
        sys.modules["torchmend"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["torchmend"])
        importlib.import_module("torchmend._run.child").attach(_BOOT)
    return None


def _run_the_hidden_one() -> None:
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


# The hidden one goes first: pip's sets up the path of an isolated build.
try:
    _run_the_hidden_one()
finally:
    _start()
