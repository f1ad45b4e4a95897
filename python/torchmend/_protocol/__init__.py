"""How torchmend's processes talk to each other, in the typed values of `messages.py`.

A parent hands its children one `State`, in one variable. Children append messages to the journal,
a file that the state names. Neither holds a secret. Every `import torchmend` loads this file, so
it imports nothing that Python has not loaded at startup.
"""

import os
import sys

VARIABLE = "_TORCHMEND_STATE"
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
START_DIRECTORY = os.path.realpath("/proc/self/cwd")  # os.getcwd() raises in a deleted folder
# Names this program and the workers that it forks, so that only one of them gives each notice.
FAMILY = os.urandom(16).hex()


def _has_core() -> bool:
    """False in the pure-Python wheel. A core that cannot load counts, so that it is reported."""
    # An editable install keeps the compiled files in a second folder.
    folders = filter(os.path.isdir, sys.modules[__name__.rpartition(".")[0]].__path__)
    names = (name for folder in folders for name in os.listdir(folder))
    return any(name.startswith("_core.") and name.endswith((".so", ".pyd")) for name in names)


HAS_CORE = _has_core()
CAN_REPAIR = HAS_CORE and sys.platform != "win32"  # the core for Windows only explains


def has(field: str) -> bool:
    """True if this process's state sets that field. It is far quicker than decoding the state."""
    return f'"{field}":' in os.environ.get(VARIABLE, "")


def with_torchmend(python_path: str) -> str:
    """Returns this PYTHONPATH, extended so that every Python starts torchmend."""
    boot = os.path.join(PACKAGE, "_boot")
    # That of another install, under which this one runs, would start first.
    paths = [
        each for each in python_path.split(os.pathsep) if not each.endswith("/torchmend/_boot")
    ]
    return os.pathsep.join([boot, *(paths if any(paths) else [])])


def entry_command(python: str, module: str) -> "list[str]":
    """The command that calls `main()` of one of our modules, whatever that Python has installed."""
    start = f"import sys; sys.path.append(sys.argv.pop(1)); import {module} as m; m.main()"
    return [python, "-I", "-c", start, os.path.dirname(PACKAGE)]


def file_identity(descriptor: int) -> str:
    """Is the same in each process whose descriptor leads to the same file, pipe or terminal."""
    try:
        status = os.fstat(descriptor)
    except OSError:
        return "closed"
    return f"{status.st_dev}.{status.st_ino}"
