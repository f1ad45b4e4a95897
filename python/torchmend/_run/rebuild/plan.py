"""Decides what `rebuild` will do for each package, or why it cannot. It changes nothing."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from importlib.metadata import Distribution
from pathlib import Path
from typing import Literal

from ... import _core
from ..._api.session import torch_on_disk, working_directory
from ..._protocol.findings import Diagnostic
from ..._protocol.messages import Target
from ..._protocol.programs import first_environment
from ..installers import fitness, installed, reinstall
from ..installers.egg_links import Developed
from ..installers.environments import rebuild_command
from ..installers.installed import canonical, files_of, site_of, source_of
from ..installers.invocation import Invocation
from ..installers.target import session_in
from . import releases, switches, wheels
from .swap import Failure, Swap

# torch's own install brings these, and they have no source release.
_OF_TORCH = re.compile(r"torch|(pytorch_)?triton|nvidia_.*_cu\d+")


@dataclass
class Job:
    """One package of the plan."""

    name: str
    version: str
    swap: Swap
    package: Distribution | None  # None if its swap was interrupted
    cause: Diagnostic | None = None
    origin: str = ""  # as the user is shown it
    release: str = ""  # the published one that takes its place; "" if it is built
    new_version: str = ""
    target: Target | None = None  # with its installer
    options: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    hashes: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outcome: Literal["planned", "rebuilt", "failed", "skipped"] = "planned"
    error: str = ""
    help: str = ""

    @property
    def installer(self) -> Invocation:
        variables = {**self.variables, **(first_environment() or os.environ)}
        return Invocation(self.options, reinstall.for_one_package(variables), working_directory())


class Planner:
    def __init__(self, target: Target) -> None:
        self.target, self.session = target, session_in(target)
        self.packages = installed.packages_in(target.folders)
        self.swaps = [swap for each in installed.sites_of(target) for swap in Swap.begun_in(each)]
        self._interrupted = {swap.name: swap for swap in self.swaps if not swap.is_whole()}

    def name_of(self, word: str) -> str | None:
        """The canonical name of a package, given its own name or one that it is imported by."""
        if canonical(word) in {*self.packages, *self._interrupted}:
            return canonical(word)
        for name, package in self.packages.items():
            with contextlib.suppress(OSError, ValueError, KeyError):
                tops = map(os.path.basename, installed.tops_of(package))
                if canonical(word) in map(canonical, tops):
                    return name
        return None

    def plan(self, names: Sequence[str]) -> list[Job]:
        """With no names, it takes every package that does not fit."""
        swaps = [swap for swap in self._interrupted.values() if not names or swap.name in names]
        jobs = [*map(self._finishing, swaps)]
        causes = fitness.misfits(self.session, self.target)
        for name, package in self.packages.items():
            job = Job(
                package.metadata["Name"], package.version, Swap(site_of(package), name), package
            )
            job.cause = causes.get(name)
            is_wanted = name in names if names else job.cause
            if is_wanted and name not in self._interrupted:
                jobs.append(job)
                try:
                    self._plan(job, package, is_named=bool(names))
                except Failure as failure:
                    job.outcome, job.error, job.help = "skipped", str(failure), failure.advice
        # A build may import another package of the plan, so those that need none go first.
        planned = {job.swap.name for job in jobs}
        return sorted(jobs, key=lambda job: (len(planned & _needs(job)), not job.release, job.name))

    def advice_by_hand(self, package: Distribution) -> str:
        described = installed.describe(package, self.target)
        described.rebuild_command = ""
        return self.session.advise_reinstall(described)

    def _finishing(self, swap: Swap) -> Job:
        facts = swap.facts
        job = Job(facts["name"], facts["old"], swap, None, new_version=facts["new"])
        job.origin = "the wheel that an interrupted rebuild has made"
        try:
            job.target = self._with_installer(facts["installer"], facts["scheme"] == "user")
            _check_permission(job, job.target)
        except Failure as failure:
            job.outcome, job.error, job.help = "skipped", str(failure), failure.advice
        return job

    def _plan(self, job: Job, package: Distribution, is_named: bool) -> None:
        name = job.swap.name
        is_tied = name in releases.TIED and not source_of(package)
        if _OF_TORCH.fullmatch(name):
            raise Failure("it is a part of torch's own install, which `rebuild` never changes")
        if job.cause and job.cause.severity == "warning" and not (is_named or is_tied):
            advice = f"if it fails, run `{rebuild_command(self.target)} {job.name}`"
            raise Failure("its other libraries fit, so it may work as it is", advice)
        self._check_place(package)
        self._check_origin(package, is_tied)
        job.target = self._with_installer(
            installed.installer_of(package), installed.is_in_user_site(package, self.target)
        )
        _check_permission(job, job.target)
        if is_tied:
            self._plan_release(job, package, job.target)
        else:
            self._plan_build(job, package)
        job.edited = [*edited_files(package)]
        if job.edited:
            files = ", ".join(short_name(each, package) for each in job.edited[:3])
            job.notes.append(f"the edits of {files} will be replaced; a copy is kept")

    def _plan_release(self, job: Job, package: Distribution, target: Target) -> None:
        torch = self.packages.get("torch")
        if torch is None:
            raise Failure(
                "torch has no metadata to choose a release by", self.advice_by_hand(package)
            )
        # The index that has this torch has its companions too.
        if (first := switches.recall(torch)).version == torch.version:
            _use_indexes(job, first)
        try:
            job.release = releases.release_for(package, torch.version, target, job.installer)
        except Failure as failure:
            raise Failure(str(failure), self.advice_by_hand(package)) from None
        job.origin, job.new_version = f"the index's wheel for torch {torch.version}", job.release

    def _plan_build(self, job: Job, package: Distribution) -> None:
        first, source = switches.recall(package), source_of(package)
        settings = " ".join(v for key, v in os.environ.items() if key.startswith(("PIP_", "UV_")))
        for host in [] if source else first.private_hosts:
            # The public index may have another project of the same name.
            if (host or "@") not in settings:
                raise Failure(
                    f"it came from an index whose URL may hold a secret, and was not kept ({host})",
                    "give that URL in a variable such as PIP_INDEX_URL, PIP_FIND_LINKS or UV_INDEX",
                )
        _use_indexes(job, first)
        job.options += first.options
        job.hashes = [] if source else first.hashes
        job.notes += [
            f"its first build had {each} set, whose value was not kept"
            for each in first.withheld
            if each not in os.environ
        ]
        job.variables.update(first.variables)
        if job.cause and job.cause.code == "no-kernel-image":
            self._add_gpus(job)
        job.variables = {name: v for name, v in job.variables.items() if name not in os.environ}
        shown = re.sub(r"\?[^#]*", "?****", _core.without_passwords(source))
        job.origin = f"{shown}, as an editable install" if installed.is_editable(package) else shown
        job.origin = job.origin or "the index's source release"

    def _add_gpus(self, job: Job) -> None:
        gpus = [f"{each // 10}.{each % 10}" for each in self.session.gpu_capabilities()]
        earlier = re.findall(r"[^\s;,]+", job.variables.get("TORCH_CUDA_ARCH_LIST", ""))
        job.variables["TORCH_CUDA_ARCH_LIST"] = ";".join(dict.fromkeys([*earlier, *gpus]))
        # Its script would download the same wheel again, since that one loads.
        if switch := _core.force_build_variable(job.name.lower()):
            job.variables[switch] = "TRUE"

    def _check_place(self, package: Distribution) -> None:
        place = site_of(package)
        if name := self._conda_name(package):
            raise Failure("conda installed it", self._conda_advice(name))
        if not installed.is_in_reach(package, self.target):
            error = f"it lies in {place}, outside this environment"
            raise Failure(error, self.advice_by_hand(package))
        for each in sorted({str(place), *map(os.path.dirname, files_of(package))}):
            if os.path.exists(each) and not os.access(each, os.W_OK):
                raise Failure(
                    f"the environment is read-only: {each} cannot be written",
                    "have its owner run this command, or work in a virtual environment of your own",
                )

    def _check_origin(self, package: Distribution, is_tied: bool) -> None:
        by_hand = "torchmend run -- pip install --force-reinstall --no-deps SOURCES"
        if installed.installer_of(package) == "uv":
            by_hand = by_hand.replace("pip", "uv pip")
        advice = f"run `{by_hand}`, with its project's folder or URL for SOURCES"
        if installed.is_from_wheel_file(package):
            # On the index, an unknown name may belong to another project.
            if not (is_tied or _core.advise_known_package(package.metadata["Name"].lower(), "")):
                raise Failure("its sources are unknown: it came from a wheel's file", advice)
        elif (path := installed.local_origin_of(package)) and not os.path.exists(path):
            raise Failure(
                f"its sources are gone: there is no {path}", f"put them back, or {advice}"
            )
        has_record = installed.installer_of(package) and files_of(package)
        if not (has_record or isinstance(package, Developed)):
            raise Failure("its origin is unknown: no installer has recorded it", advice)

    def _with_installer(self, installer: str, is_in_user_site: bool) -> Target:
        """The installer that it came by if that is here, and else the other."""
        python = self.target.python
        uv = shutil.which("uv") or shutil.which("uv", path=os.path.dirname(python))
        has_pip = PathFinder.find_spec("pip", self.target.folders) is not None
        if uv and not is_in_user_site and (installer.startswith("uv") or not has_pip):
            return replace(self.target, installer=[uv, "pip"])
        if not has_pip:
            advice = f"put uv on PATH, or run `{shlex.join([python, '-m', 'ensurepip'])}`"
            raise Failure("this environment has no installer", advice)
        return replace(self.target, installer=[python, "-m", "pip"])

    def _conda_name(self, package: Distribution) -> str:
        """Empty unless conda has installed it. pip may have replaced a package of conda's."""
        if installed.installer_of(package) not in ("conda", ""):
            return ""
        infos = [*files_of(package, ".dist-info/METADATA")]
        mark = f"/{Path(infos[0]).parent.name}/" if infos else f"/{package.metadata['Name']}-"
        for record in Path(self.target.prefix).glob("conda-meta/*.json"):
            if f"site-packages{mark}" in record.read_text("utf-8", "replace"):
                return record.name.rsplit("-", 2)[0]
        return package.metadata["Name"] if installed.installer_of(package) else ""

    def _conda_advice(self, name: str) -> str:
        program = os.environ.get("CONDA_EXE") or os.environ.get("MAMBA_EXE") or "conda"
        torch = (torch_on_disk(self.target.folders).version or "").partition("+")[0]
        words = [os.path.basename(program), "install", "--prefix", self.target.prefix]
        command = shlex.join([*words, "--force-reinstall", name, f"pytorch={torch}"])
        return f"run `{command}`, as conda's builds fit only conda's torch"


def _check_permission(job: Job, target: Target) -> None:
    """Only the installer knows whether its settings let it change a managed Python (PEP 668)."""
    if not target.is_managed:
        return
    words = [*target.installer, "install", "--dry-run", "--no-deps", "--no-index", job.name]
    words += ["--python", target.python] if target.is_uv else []
    done = subprocess.run(words, env=job.installer.variables, capture_output=True)
    if re.search(rb"externally[\s-]+managed", done.stderr):
        setting = f"{'UV' if target.is_uv else 'PIP'}_BREAK_SYSTEM_PACKAGES=1"
        command = f"{setting} {rebuild_command(target)} {job.name}"
        raise Failure(
            "this Python is managed by another tool, so the installer refuses to change it",
            f"work in a virtual environment, or run `{command}`",
        )


def _use_indexes(job: Job, first: switches.Switches) -> None:
    for option in first.indexes:
        place = option.partition("=")[2].removeprefix("file://")
        if not os.path.isabs(place) or os.path.exists(place):  # uv refuses a folder that is gone
            job.options.append(option)
    for name, value in first.variables.items():
        if name.startswith(("PIP_", "UV_")) and name not in os.environ:
            job.variables[name] = value


def _needs(job: Job) -> set[str]:
    needs = (job.package and job.package.requires) or []
    return {canonical(re.split(r"[^\w.-]", each)[0]) for each in needs}


def edited_files(package: Distribution) -> Iterator[str]:
    """People patch an installed package by hand, and an installer overwrites that unasked."""
    for name, recorded in files_of(package, "sha256=").items():
        file = Path(name)
        is_source = ".so" not in file.suffixes and file.parent.suffix != ".dist-info"
        if is_source and file.is_file() and wheels.hash_of(file) != recorded:
            yield name


def short_name(file: str, package: Distribution) -> str:
    """Such as `ext/ops.py`, or `bin/tool` for a file outside site-packages."""
    return re.sub(r"^(\.\./)+", "", os.path.relpath(file, str(package.locate_file(""))))
