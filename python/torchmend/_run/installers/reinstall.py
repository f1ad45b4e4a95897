"""Has an installer forget one package's wheels, and build that package again."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ... import _core
from ..._protocol.messages import Target
from .installed import canonical, is_editable, is_from_wheel_file, source_of
from .invocation import Invocation

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# A rebuild repeats the options that say how to build and where to install, and no others.
_FLAGS = ("--no-build-isolation", "--user", "--break-system-packages", "--system", "-q", "--quiet")
_OPTIONS = ("--target", "-t", "--prefix", "--root", "--config-settings", "--config-setting", "-C")
_OPTIONS_OF_BUILDS = ("--build-constraint", "--build-constraints", "--no-build-isolation-package")


def for_one_package(variables: Mapping[str, str]) -> dict[str, str]:
    """Without those that would add the other packages, or change the folder a second time."""
    dropped = ("PIP_REQUIREMENT", "PIP_EDITABLE", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY")
    return {name: value for name, value in variables.items() if name not in dropped}


def forget_wheels(name: str, version: str, target: Target, installer: Invocation) -> None:
    if not target.installer:
        return
    cache = [w for each in installer.values("--cache-dir") for w in ("--cache-dir", each)]
    if target.is_uv:
        # Without --force, a newer uv waits for every other uv to end, such as a `uv run` above us.
        clean = [target.installer[0], "cache", "clean", *cache, name]
        attempts = [[*clean, "--force"], clean]
    else:
        letters = (
            f"[{each}{each.upper()}]" if each.isalpha() else "?" if each == "_" else each
            for each in canonical(name)
        )
        attempts = [[*target.installer, "cache", *cache, "remove", f"{''.join(letters)}-{version}"]]
    for command in attempts:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            subprocess.run(
                command,
                cwd=installer.directory,
                env=installer.variables,
                capture_output=True,
                check=True,
            )
            return


def command_for(
    package: Distribution, target: Target, installer: Invocation, is_whole_command: bool
) -> tuple[list[str], str] | None:
    """The command that rebuilds the package, and its standard input. None if none is safe."""
    name, given = package.metadata["Name"], list(installer.arguments)
    only_binary = ",".join(installer.values("--only-binary")).split(",")
    forbids_builds = "--no-build" in given or ":all:" in only_binary or name in only_binary
    is_forbidden = is_from_wheel_file(package) or (forbids_builds and not source_of(package))
    if not target.installer or is_forbidden:
        return None
    if is_whole_command and target.is_uv and _core.uv_subcommand(given) in ("sync", "add"):
        # Only the project knows its sources and hashes, so its command is repeated. That is not
        # done within a script, where it would undo the later steps.
        return [target.installer[0], *_for_uv(given)[1:], "--reinstall-package", name], ""
    if installer.values("--target", "-t") and not target.is_uv and _shares_folders(package):
        return None
    return install_command(package, target, installer)


def install_command(
    package: Distribution, target: Target, installer: Invocation, release: str = ""
) -> tuple[list[str], str]:
    """Builds the package from where it came, or takes the published wheel of `release`."""
    name, given = package.metadata["Name"], list(installer.arguments)
    index_words, lines = installer.index_options()
    words = [*target.installer, "install", "--no-deps", "--force-reinstall"]
    words += ["--python", target.python] if target.is_uv else []
    words += [*index_words, *(each for each in _FLAGS if each in given)]
    for option in (*_OPTIONS, *_OPTIONS_OF_BUILDS):
        words += [w for value in _core.option_values(given, option) for w in (option, value)]
    if installer.values("--target", "-t") and not target.is_uv:
        words.append("--upgrade")  # pip then replaces each of the package's top folders whole
    if not target.is_uv and (installer.values("--prefix") or installer.values("--root")):
        words.append("--ignore-installed")  # or pip removes the environment's own copy
    source = source_of(package)
    hashed = [
        each
        for each in installer.hashed_lines()
        if canonical(re.split(r"[^\w.-]", each)[0]) == canonical(name)
    ]
    if release:
        lines.append(f"{name}=={release}")
        words += ["--only-binary", name]
    elif is_editable(package):
        words += ["--editable", source]
    elif "://" in source and not hashed:
        lines.append(f"{name} @ {installer.with_credentials(source)}")
    elif source and not hashed:
        words.append(source)
    else:
        # A build may add a local version, as in 1.0+cu130, that the index does not know.
        lines += hashed or [f"{name}=={package.version.partition('+')[0]}"]
        words += ["--no-binary", name]
    if lines and not (target.is_uv or source in words):
        # pip gives its own config settings only to the packages on its command line.
        for setting in installer.values("--config-settings", "-C"):
            lines[-1] += f" --config-settings={shlex.quote(setting)}"
    return [*words, "-r", "/dev/stdin"] if lines else words, "\n".join(lines)


def _for_uv(words: list[str]) -> list[str]:
    """The words from uv's name on, less those that must not apply a second time."""
    start = next((i for i, word in enumerate(words) if os.path.basename(word) == "uv"), 0)
    # The working folder that we have read already includes --directory.
    return [
        word
        for before, word in zip(["", *words[start:]], words[start:])
        if word not in ("-U", "--upgrade", "--reinstall")
        and "--directory" not in (before, word.partition("=")[0])
    ]


def _shares_folders(package: Distribution) -> bool:
    from importlib.metadata import distributions

    def tops(each: Distribution) -> set[str]:
        rows = (each.read_text("RECORD") or "").splitlines()
        return {row.lstrip("./").partition("/")[0] for row in rows} - {"__pycache__"}

    name = package.metadata["Name"]
    others = distributions(path=[str(package.locate_file(""))])
    return any(tops(package) & tops(each) for each in others if each.metadata["Name"] != name)
