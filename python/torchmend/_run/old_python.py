"""Names what will fail in the Python of a package that was just built and installed."""

from __future__ import annotations

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import _core
from .._old_python import probe
from .._old_python.module import removal_of
from .._old_python.package import Failure, Package, files_of_project
from .._protocol.findings import Diagnostic
from .._protocol.messages import Target
from .installers.installed import source_of

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_MOST_WARNINGS = 5


def failures_in(installed: Distribution, target: Target) -> list[Failure]:
    if '"editable": true' in (installed.read_text("direct_url.json") or ""):
        folder = source_of(installed)
        files = [each for each in files_of_project(folder) if each != "setup.py"]
    else:
        folder = str(installed.locate_file(""))
        files = [str(each) for each in installed.files or [] if each.suffix == ".py"]
    package = Package(folder, files)
    answers = probe.ask(target.python, target.folders, package.removed_names)
    return [*package.failures([name for name, is_missing in answers.items() if is_missing])]


def warnings_about(installed: Distribution, target: Target) -> list[Diagnostic]:
    """One for each cause, at its first place. Those that stop an import come first."""
    name, causes = installed.metadata["Name"], dict[str, list[Failure]]()
    for failure in sorted(failures_in(installed, target), key=lambda each: not _is_at_import(each)):
        causes.setdefault(failure.diagnostic.message, []).append(failure)
    warnings: list[Diagnostic] = []
    for first, *others in [*causes.values()][:_MOST_WARNINGS]:
        when = "this file is imported" if _is_at_import(first) else "this code is called"
        notes = [f"{name} {installed.version} is installed, but will fail when {when}"]
        if others:
            notes.append(f"it is used in {len(others) + 1} places")
        if len(warnings) == _MOST_WARNINGS - 1 and len(causes) > _MOST_WARNINGS:
            notes.append(f"there are {len(causes) - _MOST_WARNINGS} more such causes")
        advice = first.diagnostic.help
        removal = removal_of(first.diagnostic.subject or "")
        if first.function_to_port or (removal and removal.today):
            advice = f"{advice}; in the package's sources, `torchmend patch | patch -p1` ports it"
            notes.append(way_to_sources(name, installed.version, source_of(installed)))
        evidence = "\n".join(f"note: {each}" for each in notes)
        warnings.append(
            replace(first.diagnostic, severity="warning", evidence=evidence, help=advice)
        )
    return warnings


def way_to_sources(name: str, version: str, source: str) -> str:
    """`source` is the folder or URL that the package was built from, or "" for an index."""
    if source:
        return f"its sources came from {_core.without_passwords(source)}"
    folder = shlex.quote(f"{name}-{version}")
    options = ["--no-deps", "--no-binary", name, "--dest", f"{name}-{version}"]
    download = shlex.join(["pip", "download", *options, f"{name}=={version}"])
    unpack = f"cd {folder} && tar xf *.tar.gz --strip-components=1"
    return f"to get its sources from the index: torchmend run -- {download} && {unpack}"


def _is_at_import(failure: Failure) -> bool:
    return failure.use is not None and not failure.use.context.is_in_function
