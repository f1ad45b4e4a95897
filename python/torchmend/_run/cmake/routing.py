"""Sends the calls of `cmake`, and a setup script's of `make`, through `main.py`.

A script that `run` has become has no supervisor, so its calls of uv and of a shell get one here.
Every Python there that imports `subprocess` loads this file, so the rest is imported when needed.
"""

from __future__ import annotations

import os
import sys

from ..._protocol import VARIABLE, entry_command, has, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

SHIM_FOLDER = "torchmend-cmake"
PROGRAM = "torchmend._run.cmake.main"


def for_command(
    command: list[str], variables: Mapping[str, str], folder: str
) -> tuple[list[str], dict[str, str]]:
    """For the command of `torchmend run` itself, which may be cmake or a script that calls it."""
    entry = [*entry_command(sys.executable, PROGRAM), "configure", ""]
    if _is_configure(command, variables):
        return [*entry, *command], dict(variables)
    return command, _with_shim(variables, entry, folder)


def watch(subprocess: Any) -> None:
    start, system = subprocess.Popen.__init__, os.system
    if getattr(start, "__module__", None) == __name__:
        return

    def start_routed(self: Any, args: Any, *others: Any, **options: Any) -> None:
        words, variables = args, os.environ if options.get("env") is None else options["env"]
        is_shell = options.get("shell") or os.path.basename(_first_word(args)) in ("sh", "bash")
        if others or options.get("executable"):
            pass
        elif _needs_supervisor(args, is_shell, variables):
            listed = [args] if isinstance(args, (str, bytes)) else args
            words = _supervised(
                ["/bin/sh", "-c", *listed] if options.pop("shell", False) else listed
            )
        elif has("step") and _is_make(args, variables):
            shell = ["/bin/sh", "-c"] if options.pop("shell", False) else []
            listed = [args] if isinstance(args, str) else args
            words = [*_entry_for_build("make"), *shell, *listed]
        elif "cmake" in repr(args) and is_shell:
            options["env"] = _with_shim(variables, _entry_for_build())
        elif "cmake" in repr(args) and _is_configure(args, variables):
            words = [*_entry_for_build(), *args]
        start(self, words, *others, **options)
        self.args = args

    def system_routed(command: Any) -> int:
        import shlex

        if isinstance(command, str) and _needs_supervisor(command, True, os.environ):
            command = shlex.join(_supervised(["/bin/sh", "-c", command]))
        elif has("step") and isinstance(command, str) and _is_make(command, os.environ):
            command = shlex.join([*_entry_for_build("make"), "/bin/sh", "-c", command])
        elif isinstance(command, str) and "cmake" in command:
            path = _with_shim(os.environ, _entry_for_build()).get("PATH")
            command = f"PATH={shlex.quote(path)}; {command}" if path else command
        return system(command)

    start_routed.__wrapped__ = start  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_routed
    if os.path.basename(sys.argv[0]) in ("setup.py", "-c") or programs.hooks_called():
        os.system = system_routed


def _needs_supervisor(args: Any, is_shell: object, variables: Mapping[Any, Any]) -> bool:
    if has("journal") or VARIABLE not in variables:
        return False
    if is_shell:
        import re

        return re.search(r"\b(cmake|uv (pip|sync|add|build))\b", str(args)) is not None
    is_uv = os.path.basename(_first_word(args)) == "uv" and _find(_first_word(args), variables)
    return bool(is_uv) and any(word in args for word in ("install", "sync", "add", "build"))


def _supervised(command: Any) -> list[Any]:
    from ..._protocol.state import supervisor_command

    return [*supervisor_command(), *command]


def _first_word(args: Any) -> str:
    is_list = isinstance(args, (list, tuple)) and len(args) > 0
    return os.fsdecode(args[0]) if is_list else ""


def _find(program: str, variables: Mapping[Any, Any]) -> str | None:
    import shutil

    return shutil.which(program, path=os.pathsep.join(os.get_exec_path(variables)))


def _is_configure(args: Sequence[Any], variables: Mapping[Any, Any]) -> bool:
    program = _first_word(args)
    if os.path.basename(program) not in ("cmake", "cmake3") or has("is_in_configure"):
        return False
    from ..._core import cmake_configures

    return bool(_find(program, variables)) and cmake_configures([*map(os.fsdecode, args)])


def _is_make(args: Any, variables: Mapping[Any, Any]) -> bool:
    """A shell's line counts only if it does nothing else, since it may be run twice."""
    if "make" not in repr(args) or VARIABLE not in variables or not _find("make", variables):
        return False
    if not isinstance(args, str):
        return _first_word(args) == "make"
    import re

    return re.fullmatch(r"\s*(cd [\w./-]+ *(&&|;) *)?make( [\w ./=-]*)?", args) is not None


def _entry_for_build(action: str = "configure") -> list[str]:
    """Uses the Python of `torchmend run`. A build's own is temporary, and CMake keeps the path."""
    from ..._protocol.messages import encode
    from ..._protocol.state import state_in
    from ..installers.target import of_this_build

    python = state_in().runner or sys.executable
    return [*entry_command(python, PROGRAM), action, encode(of_this_build())]


def _with_shim(variables: Mapping[Any, Any], entry: list[str], parent: str = "") -> dict[Any, Any]:
    """A shell finds cmake by PATH alone, so a script of that name goes first on it."""
    import contextlib
    import shlex
    import tempfile

    from ..._protocol import journal

    parent = parent or journal.folder()
    if parent and not has("is_in_configure") and "PATH" in variables and _find("cmake", variables):
        with contextlib.suppress(OSError):
            folder = tempfile.mkdtemp(prefix=SHIM_FOLDER, dir=parent)
            with open(os.path.join(folder, "cmake"), "wb") as file:
                file.write(os.fsencode(f'#!/bin/sh\nexec {shlex.join(entry)} cmake "$@"\n'))
            os.chmod(file.name, 0o700)
            return {**variables, "PATH": f"{folder}{os.pathsep}{variables['PATH']}"}
    return dict(variables)
