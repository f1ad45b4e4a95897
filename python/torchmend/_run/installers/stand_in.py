"""Lets the running torchmend serve a build that requires it, once an installer has found none.

Every Python under `torchmend run` has imported torchmend already, so the installer only needs a
wheel with its name and version. That wheel, the stand-in, has no code. It is offered to build
environments alone, and the versions, constraints and hashes that are asked for still hold.
"""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from ... import __version__, _core
from ..._api.notices import announce
from ..._hooks.patcher import Patcher
from ..._protocol import journal, programs
from ..._protocol.messages import Target
from ..._protocol.state import applied_fixes, restart
from . import uv_project, wishes
from .invocation import Invocation, of_process
from .target import session_in

NAME = "torchmend"
_INFO = f"{NAME}-{__version__}.dist-info"
_FIX = f"supply:{NAME}"
# As pip and uv say it.
_NONE_FOUND = re.compile(
    rf"(No matching distribution found for|Because( only)?|no versions? of) {NAME}(?![\w.-])",
    re.IGNORECASE,
)
_BUILD_ENVIRONMENT = re.compile(r"/(pip-)?build-env-\w{8}(/|$)")


def offer_to_this_pip(target: Target) -> None:
    """Restarts a pip that fills a build environment, if it finds no torchmend."""
    words = programs.own_command()
    if "install" not in words or not any(map(_BUILD_ENVIRONMENT.search, words)):
        return
    make_record = logging.getLogRecordFactory()

    def watch_log(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if record.levelname in ("ERROR", "CRITICAL") and _NONE_FOUND.match(record.getMessage()):
            atexit.register(try_again)  # by then pip has removed its temporary folders
        return record

    def try_again() -> None:
        if _announce_if_allowed(target):
            at = words.index("install") + 1
            links = ["--find-links", str(_write_wheel(journal.folder()).parent)]
            restart(_FIX, command=[*words[:at], *links, *words[at:]])

    if _FIX not in applied_fixes():
        logging.setLogRecordFactory(watch_log)


def offer_to_build(target: Target, build_env: ModuleType) -> None:
    """`build` starts its pip with -I, or uv, so torchmend is in neither."""

    def install(original: Any, environment: Any, wanted: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(environment, wanted, *args, **kwargs)
        except subprocess.CalledProcessError as error:
            this = of_process("self")
            if this is None or not _NONE_FOUND.search(f"{error.output} {error.stderr}"):
                raise
            if is_pinned_by_hash(this) or not _announce_if_allowed(target):
                raise
            installer = this._replace(arguments=error.cmd[:1])
        # pip gives up at a bare name that comes before the URL.
        wanted = [f"{NAME} @ {_write_wheel(journal.folder()).as_uri()}", *wanted]
        try:
            return original(environment, wanted, *args, **kwargs)
        finally:
            if os.path.basename(installer.arguments[0]) == "uv":
                remove_from_uvs_cache(installer, journal.folder())

    if hasattr(build_env, "DefaultIsolatedEnv"):
        Patcher(build_env).wrap("install", install, build_env.DefaultIsolatedEnv)


def _announce_if_allowed(target: Target) -> bool:
    verdict = session_in(target).judge_module_loan(NAME, "", False)
    if verdict.repairs:
        announce(verdict)
    return bool(verdict.repairs)


def is_pinned_by_hash(uv: Invocation) -> bool:
    """True if the user may have pinned torchmend by hash, which uv does not check for a URL."""
    if any(each.is_constraint and each.lines is None for each in uv.files()):
        return True
    pins = uv.hashed_lines()
    with contextlib.suppress(AttributeError, TypeError):  # uv reports a malformed setting itself
        for settings in wishes.uv_settings(uv):
            pins += map(str, settings.get("build-constraint-dependencies", []))
    return any(NAME in pin.lower() and "hash" in pin for pin in pins)


def offer_to_uv(
    command: Sequence[str], variables: Mapping[str, str], folder: str
) -> tuple[list[str], dict[str, str]]:
    """The command and its variables, with the stand-in added to the user's own settings."""
    wheel = _write_wheel(folder)
    uv = command[len(_words_before_uv(command)) :]
    if uv_project.is_project_command(uv):  # these take no build constraints from outside
        options, variable, separator = ["--find-links", "-f"], "UV_FIND_LINKS", ","
        value = wheel.parent.as_uri()
    else:
        options = ["--build-constraint", "--build-constraints", "-b"]
        variable, separator = "UV_BUILD_CONSTRAINT", " "
        constraints = wheel.with_name("constraints.txt")
        constraints.write_text(f"{NAME} @ {wheel.as_uri()}\n")
        value = constraints.as_uri()
    # uv ignores the variable if the option is given.
    if any(_core.option_values(uv, each) for each in options):
        end = command.index("--") if "--" in uv else len(command)
        return [*command[:end], options[0], value, *command[end:]], dict(variables)
    values = filter(None, (variables.get(variable), value))
    return list(command), {**variables, variable: separator.join(values)}


def remove_from_uvs_cache(installer: Invocation, folder: str) -> None:
    """uv unpacks every wheel there. `uv cache clean` would remove the user's torchmend too."""
    uv = installer.arguments[len(_words_before_uv(installer.arguments)) :]
    words = [*_words_before_uv(installer.arguments), uv[0]] if uv else ["uv"]
    words += ["cache", "dir", *(each for each in uv if each == "--no-config")]
    for option in ("--cache-dir", "--config-file", "--directory", "--project"):
        words += [w for value in _core.option_values(uv, option) for w in (option, value)]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        found = subprocess.check_output(words, env=installer.variables, stderr=subprocess.DEVNULL)
        start = _core.option_values(uv, "--directory")[-1:]
        cache = Path(*start, os.fsdecode(found).strip())
        for file in list(cache.glob(f"wheels-v*/*/*/{NAME}/*/{_INFO}/WHEEL")):
            if file.read_text() == _wheel_file(folder):
                shutil.rmtree(file.resolve().parents[1])
                shutil.rmtree(file.parents[3])  # uv names it after the stand-in's own folder


def _words_before_uv(command: Sequence[str]) -> Sequence[str]:
    """Such as `python -m`. It is the whole command if that starts uv by itself, as `build` can."""
    for at, word in enumerate(command):
        if os.path.basename(word) == "uv" and "--installer" not in command[:at]:
            return command[:at]
    return command


def _wheel_file(folder: str) -> str:
    """The generator's name marks the stand-ins of one `torchmend run`."""
    generator = f"{NAME} ({os.path.basename(folder)})"
    return f"Wheel-Version: 1.0\nGenerator: {generator}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _write_wheel(folder: str) -> Path:
    import zipfile

    # No real system has this marker's value. But uv locks a project for every system that it can
    # imagine, so the stand-in cannot get into a lock file, or from there into an environment.
    impossible = f'Requires-Dist: {NAME}<0; platform_version == "none"'
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {__version__}\n{impossible}\n",
        "WHEEL": _wheel_file(folder),
        "RECORD": "".join(f"{_INFO}/{name},,\n" for name in ("METADATA", "WHEEL", "RECORD")),
    }
    path = Path(tempfile.mkdtemp(dir=folder), f"{NAME}-{__version__}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(f"{_INFO}/{name}", text)
    return path
