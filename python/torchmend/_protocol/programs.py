"""Reads how a process was started, and tells from that whether it is an installer or a build.

Every Python under `torchmend run` loads this file, so it imports nothing slow. The constants
that no installer documents are pinned by tests/integration/test_installer_contract.py.
"""

from __future__ import annotations

import os
import sys

# The hooks of PEP 517 and PEP 660.
WHEEL_HOOKS = {"build_wheel", "build_editable"}
_HOOKS = {
    *WHEEL_HOOKS,
    *(f"get_requires_for_{each}" for each in (*WHEEL_HOOKS, "build_sdist")),
    *(f"prepare_metadata_for_{each}" for each in WHEEL_HOOKS),
    "build_sdist",
}
# The script through which pip, `build`, Poetry and PDM call the hook that its argument names.
_HOOK_SCRIPT = "_in_process.py"
# A mark in the code through which uv calls a hook.
_UV_MARK = " as backend\n"
# A mark in the code through which an older pip runs a setup.py that has no pyproject.toml.
_LEGACY_MARK = "pip-setuptools-caller"


def _read_words(process: object, name: str) -> list[str]:
    """Returns nothing where /proc is not mounted."""
    if not os.path.exists(f"/proc/{process}/{name}"):
        return []
    with open(f"/proc/{process}/{name}", "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]


def command_line(process: object = "self") -> list[str]:
    return _read_words(process, "cmdline")


def first_environment(process: object = "self") -> dict[str, str]:
    """The variables that a process started with. Python itself changes LC_CTYPE in the C locale."""
    entries = (word.partition("=") for word in _read_words(process, "environ"))
    return {name: value for name, _, value in entries if name}


def own_command() -> list[str]:
    return [sys.executable, *command_line()[1:]]


def _program() -> tuple[str, str, list[str]]:
    """The code after -c, or else the script or module; and the arguments.

    sys.argv lacks the code and the module, and build backends change it.
    """
    words = own_command()
    for at, word in enumerate(words[1:], 1):
        if words[at - 1] == "-c":
            return word, "", words[at + 1 :]
        if word == "-":  # the program is on stdin
            break
        program = word.removeprefix("-m")
        if program and not program.startswith("-") and words[at - 1] not in ("-W", "-X"):
            return "", program, words[at + 1 :]
    return "", "", []


def hooks_called() -> set[str]:
    """The PEP 517 hooks that this process was started to call. uv names them in its code."""
    code, program, arguments = _program()
    if os.path.basename(program) == _HOOK_SCRIPT:
        return _HOOKS.intersection(arguments[:1])
    if _UV_MARK not in code:  # a user's own code may mention a hook too
        return set()
    words = "".join(each if each.isalpha() or each == "_" else " " for each in code).split()
    return _HOOKS.intersection(words)


def calls_hook(command: object) -> bool:
    """True for the words of a process that is to call a PEP 517 hook through that script."""
    words = command if isinstance(command, (list, tuple)) else ()
    return any(os.path.basename(str(each)) == _HOOK_SCRIPT for each in words[1:2])


def is_build_step() -> bool:
    """True if this process does nothing but build a package, so that it is safe to restart."""
    code, program, _ = _program()
    if os.path.basename(program) == "setup.py" and os.path.isfile(program):
        # Some projects give that name to a script that sets up a workspace.
        with open(program, "rb") as file:
            text = file.read()
        return any(name in text for name in (b"setuptools", b"distutils", b"skbuild"))
    return _LEGACY_MARK in code or bool(hooks_called())


def is_installer() -> bool:
    """True if an installer is the program itself, so that it is safe to restart."""
    name = os.path.basename(_program()[1]).rstrip("0123456789.")
    return name in ("pip", "build", "pyproject-build", "poetry", "pdm")
