"""Installs one release in one mode, then loads, imports and calls it without torchmend."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from .corpus_releases import RELEASES, Release
from .corpus_results import SUCCESSES, Result

CHECKS = Path(__file__).with_name("corpus_checks.py")
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
TORCHMEND = (sys.executable, "-m", "torchmend")
_NOT_ISOLATED = ("--no-build-isolation", "--use-pep517")
# pip would install a torch for the build alone, and none can be carried along.
_WANTS_TORCH = re.compile(r"No matching distribution found for torch\b(?!-)")


class StoppedError(Exception):
    """The trial was cut short. A busy machine can cause that, so it is no result."""


@dataclass(frozen=True)
class Bench:
    """What all trials share."""

    sources: Path
    work: Path
    stack: str
    has_gpu: bool
    is_offline: bool
    timeout: int
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def extras(self) -> Path:
        return self.work / "extras"

    @property
    def variables(self) -> dict[str, str]:
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.sources / "wheels")}
        cache = {"TORCHMEND_CACHE_DIR": str(self.work / "cache")}
        # Optimising the host's code is slow, and has no bearing on a repair. These flags replace
        # Python's own, which define NDEBUG.
        defaults = dict.fromkeys(("CFLAGS", "CXXFLAGS"), "-O0 -DNDEBUG")
        if not self.has_gpu:
            defaults["TORCH_CUDA_ARCH_LIST"] = "8.0"
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return {**defaults, **os.environ, **path, **cache, **(offline if self.is_offline else {})}


class Trial:
    def __init__(self, bench: Bench, release: Release, mode: str) -> None:
        self._bench, self._release, self._mode = bench, release, mode
        self._folder = bench.work / release.label / mode
        self._log, self._site = self._folder / "log", self._folder / "site"
        self._started = time.monotonic()
        self._processor_seconds = 0.0
        self._remarks: list[str] = []

    def run(self, diff: str) -> Result:
        """`diff` is applied to the sources first."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        project = self._unpack(self._release)
        outcome = self._install(project, diff) or self._use()
        seconds = round(self._processor_seconds)
        ending = "" if outcome in SUCCESSES else self._output()[-4000:]
        if outcome in SUCCESSES and _lacks_kernels(project, self._site):
            self._remarks.append("built without its CUDA sources")
        diff = self._ask_for_patch(project) if self._mode == "run" else ""
        shutil.rmtree(project / "build", ignore_errors=True)
        trial = (self._release.label, self._mode, self._bench.stack, self._bench.has_gpu)
        return Result(*trial, outcome, seconds, "; ".join(self._remarks), ending, diff)

    def _unpack(self, release: Release) -> Path:
        archive = release.archive_in(self._bench.sources)
        assert archive is not None
        shutil.unpack_archive(archive, self._folder / release.name)
        (project,) = (self._folder / release.name).iterdir()
        return project

    def _install(self, project: Path, diff: str) -> str:
        """Returns the step that failed, if one did."""
        if diff:
            file = self._folder / "port.diff"
            file.write_bytes(os.fsencode(diff))
            if self._status("patch", "--binary", "-p1", "-i", file, cwd=project) != 0:
                return "patch"
        if not self._pip_installs(project, self._mode == "run"):
            return "build"
        for need in (each for each in RELEASES if each.label == self._release.needs):
            if not self._pip_installs(self._unpack(need), True):
                return "dependency"
        return ""

    def _pip_installs(self, project: Path, under_run: bool) -> bool:
        """Stock torch gets its best chance, and torchmend the command that users type."""
        install = (*PIP, "install", "--no-deps", "--target", self._site)
        runner = (*TORCHMEND, "run", "--") if under_run else ()
        if under_run:
            if self._status(*runner, *install, ".", cwd=project, path=()) == 0:
                return True
            if not (self._bench.is_offline and _WANTS_TORCH.search(self._output())):
                return False
            self._remarks.append("not isolated, as its build requires torch from an index")
        return self._status(*runner, *install, *_NOT_ISOLATED, ".", cwd=project) == 0

    def _use(self) -> str:
        release = self._release
        steps = [("load", self._site), ("import", release.module), ("call", release.check)]
        reached = ""
        for (step, subject), success in zip(steps, reversed(SUCCESSES)):
            if step == release.needs_gpu_to and not self._bench.has_gpu:
                break
            check = (sys.executable, CHECKS, step, subject)
            if self._status(*check, cwd=self._folder, path=(self._site, self._bench.extras)) != 0:
                return step
            reached = success
        return reached

    def _ask_for_patch(self, project: Path) -> str:
        file = self._folder / "port.diff"
        status = self._status(*TORCHMEND, "patch", cwd=project, output=file)
        if status != 0 and file.stat().st_size:
            self._remarks.append("`torchmend patch` calls its port partial")
        return os.fsdecode(file.read_bytes())

    def _output(self) -> str:
        return self._log.read_text(errors="replace")

    def _status(
        self,
        *command: object,
        cwd: Path,
        path: tuple[Path, ...] | None = None,
        output: Path | None = None,
    ) -> int:
        """`path` goes before PYTHONPATH, and is by default the folder of extras."""
        variables = self._bench.variables
        folders = [*((self._bench.extras,) if path is None else path), variables.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, folders)))
        variables.update(each.partition("=")[::2] for each in self._release.switch.split())
        variables["TORCH_EXTENSIONS_DIR"] = str(self._folder / "extensions")
        with open(self._log, "ab") as log, open(output or self._log, "ab") as stdout:
            child = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                start_new_session=True,
            )
        has_ended = 0
        while not has_ended:
            is_stopped = self._bench.stop.wait(0.1)
            if is_stopped or time.monotonic() > self._started + self._bench.timeout:
                _end(child)
                raise StoppedError
            has_ended, status, usage = os.wait4(child.pid, os.WNOHANG)
        self._processor_seconds += usage.ru_utime + usage.ru_stime
        child.returncode = os.waitstatus_to_exitcode(status)
        return child.returncode


def _lacks_kernels(project: Path, site: Path) -> bool:
    """nvcc puts a library's kernels into a section of this name."""
    has_kernels = any(b".nv_fatbin" in library.read_bytes() for library in site.rglob("*.so"))
    return any(project.rglob("*.cu")) and not has_kernels


def _end(child: subprocess.Popen[bytes]) -> None:
    """ninja gives each compiler a process group of its own, and ends them only if it is asked."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, ending)
            child.wait(5)
            time.sleep(1)
