"""Carries out one job: builds the package aside, checks it, and has it swapped in."""

from __future__ import annotations

import contextlib
import filecmp
import os
import shutil
import time
from collections.abc import Iterator
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from ... import _core
from ..._api.session import torch_on_disk
from ..._protocol.messages import Target
from ..installers import fitness, installed, reinstall, step
from ..installers.environments import rebuild_command
from ..installers.installed import canonical, files_of, libraries_of, packages_in, source_of
from ..installers.target import session_in
from ..supervisor import Supervisor
from . import folder
from .plan import Job, edited_files, short_name
from .swap import Failure

_FOR_PIP = ("--no-user", "--no-compile", "--no-warn-script-location", "--use-pep517")


def carry_out(job: Job) -> None:
    """Raises Failure or OSError."""
    assert job.target is not None
    if job.package is None:
        job.swap.finish(job.target, was_interrupted=True)
    else:
        _replace(job, job.package, job.target)
    package = packages_in([str(job.swap.site)])[job.swap.name]
    cause = fitness.check(session_in(job.target), job.target, package)
    if cause and cause.severity == "error":  # torch may have changed since the build
        raise Failure(cause.message, cause.help or "")


def _replace(job: Job, old: Distribution, target: Target) -> None:
    work = folder.make(job.swap.site) / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    # The old package's metadata is gone after the swap.
    origin = old.read_text("direct_url.json") if source_of(old) else None
    is_copied_folder = os.path.isabs(source_of(old)) and not installed.is_editable(old)
    try:
        with _libraries_kept(old, work / "libraries"):
            new = _stage(job, old, target, work)
            _check(job, old, new, target)
            job.new_version = new.version
            _keep_edits(job, old, new)
            job.swap.begin(old, new, origin, target)
        job.swap.finish(target)
    finally:
        shutil.rmtree(work, ignore_errors=True)
    if target.is_uv and is_copied_folder:
        # uv does not take the result for that folder's, and would bring its old wheel back.
        reinstall.forget_wheels(job.name, job.version, target, job.installer)


def _stage(job: Job, old: Distribution, target: Target, work: Path) -> Distribution:
    """Has the installer put the new package into a spare prefix."""
    prefix, installer = work / "prefix", job.installer
    options = [*job.options, "--no-cache-dir", "--prefix", str(prefix)]
    installer = installer._replace(arguments=options)
    words, lines = reinstall.install_command(old, target, installer, job.release)
    lines += "".join(f" --hash={each}" for each in job.hashes)
    words += ["--link-mode=copy"] if target.is_uv else _FOR_PIP
    objects = str(work / "objects") if os.path.isabs(source_of(old)) else ""
    variables = {**step.forcing_variables(str(work), objects), **installer.variables}
    with _file_with(lines, work) as file:
        supervisor = Supervisor(
            [file if w == "/dev/stdin" else w for w in words], target, variables
        )
        report = supervisor.supervise()
    if supervisor.was_interrupted:
        raise KeyboardInterrupt
    torch = torch_on_disk(target.folders).version or ""
    if report["status"] != 0:
        errors = [each for each in report["diagnostics"] if each["severity"] == "error"]
        known = "" if source_of(old) else _core.advise_known_package(job.name.lower(), torch)
        if not errors:
            raise Failure("the installer failed; its own words are above", known)
        error = f"its build failed: [{errors[0]['code']}] {errors[0]['message']}"
        raise Failure(error, errors[0]["help"] or known)
    for built in supervisor.builds:
        if canonical(built.name) == job.swap.name and built.torch != torch:
            setting = "UV_NO_BUILD_ISOLATION=1" if target.is_uv else "PIP_NO_BUILD_ISOLATION=0"
            raise Failure(
                f"it was built with {f'torch {built.torch}' if built.torch else 'no torch'}",
                f"to try the installed torch, run `{setting} {rebuild_command(target)} {job.name}`",
            )
    sites = [*prefix.glob("lib*/*/*-packages"), *prefix.glob("local/lib*/*/*-packages")]
    new = packages_in([*map(str, sites)]).get(job.swap.name)
    if new is None or not files_of(new):
        raise Failure(f"its sources no longer give a package named {job.name}")
    return new


@contextlib.contextmanager
def _file_with(lines: str, work: Path) -> Iterator[str]:
    """A real file lets `run` repeat the command, but a URL with a secret stays in memory."""
    if "?" not in lines and _core.without_passwords(lines) == lines:
        (work / "requirements.txt").write_bytes(os.fsencode(lines))
        yield str(work / "requirements.txt")
        return
    with open(_core.open_memory_file(), "wb", buffering=0) as file:
        file.write(os.fsencode(lines))
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


def _check(job: Job, old: Distribution, new: Distribution, target: Target) -> None:
    cause = fitness.check(session_in(target), target, new)
    # A published wheel may hold a library for another device. The same release again is no cure.
    if cause and (cause.severity == "error" or new.version == old.version):
        torch = torch_on_disk(target.folders).version or ""
        advice = _core.advise_known_package(job.name.lower(), torch)
        if cause.code in ("undefined-symbol", "no-kernel-image") and not job.release:
            advice = "check TORCH_CUDA_ARCH_LIST, and the project's sources and switches"
        message = cause.message.replace(" is installed, but", "")
        raise Failure(f"the new build was turned down: {message}", advice)
    if libraries_of(old) and not libraries_of(new):
        advice = "set the variable with which its setup.py builds the extension, and run this again"
        raise Failure("the new build was turned down: it has no compiled part", advice)
    others = packages_in(target.folders)
    del others[job.swap.name]
    unmet_before = _unmet_needs(old, others, target)
    if unmet := [
        text for name, text in _unmet_needs(new, others, target).items() if name not in unmet_before
    ]:
        raise Failure(
            f"{new.version} needs {', '.join(unmet)}, and `rebuild` changes no other package",
            "install that first",
        )
    _check_files(old, new, others)


def _unmet_needs(
    package: Distribution, others: dict[str, Distribution], target: Target
) -> dict[str, str]:
    unmet = {}
    for text in package.requires or []:
        with contextlib.suppress(InvalidRequirement):
            need = Requirement(text)
            found = others.get(canonical(need.name))
            is_met = found and need.specifier.contains(found.version, prereleases=True)
            if not is_met and (not need.marker or need.marker.evaluate(target.markers)):
                unmet[canonical(need.name)] = f"{need.name}{need.specifier}"
    return unmet


def _check_files(old: Distribution, new: Distribution, others: dict[str, Distribution]) -> None:
    """An installer would overwrite another package's file without a word."""
    taken = _files_in_the_way(old, new)
    for other in others.values() if taken else []:
        if shared := taken.intersection(files_of(other)):
            raise Failure(
                f"the new build would overwrite {min(shared)} of {other.metadata['Name']}"
            )


def _files_in_the_way(old: Distribution, new: Distribution) -> set[str]:
    """Those that the new package will overwrite, though they are not the old one's."""
    staged, site = str(new.locate_file("")), str(old.locate_file(""))
    files = (os.path.join(site, os.path.relpath(each, staged)) for each in files_of(new))
    return {*filter(os.path.isfile, map(os.path.normpath, files))} - {*files_of(old)}


def _keep_edits(job: Job, old: Distribution, new: Distribution) -> None:
    name = f"{job.swap.name}-{time.strftime('%Y%m%d-%H%M%S')}"
    copies = folder.folder_for(job.swap.site) / "edited" / name
    # `setup.py develop` lists no files, so its scripts would look like the user's.
    unlisted = _files_in_the_way(old, new) if files_of(old) else set()
    added = [each for each in unlisted if ".dist-info/" not in each]
    job.edited = [*edited_files(old), *added]  # more may have been edited during the build
    for file in job.edited:
        _copy(Path(file), copies / short_name(file, old))
    if job.edited:
        job.notes.append(f"the edited files are kept in {copies}")


@contextlib.contextmanager
def _libraries_kept(old: Distribution, copies: Path) -> Iterator[None]:
    """An editable build writes over the libraries among its sources. A failure puts them back."""
    libraries = libraries_of(old) if installed.is_editable(old) else []
    originals = [Path(each).resolve() for each in libraries if os.path.isfile(each)]
    for number, original in enumerate(originals):
        _copy(original, copies / str(number))
    try:
        yield
    except BaseException:
        for number, original in enumerate(originals):
            copy = copies / str(number)
            if not (original.exists() and filecmp.cmp(copy, original, shallow=False)):
                original.unlink(missing_ok=True)  # a running program may have it mapped
                _copy(copy, original)
        raise


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, destination)
