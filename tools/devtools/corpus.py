"""Installs old source releases with stock torch and under `torchmend run`, and imports each.

It uses this Python's torch, torchmend and pip, and installs into folders of its own. The releases'
run-time dependencies must be importable already.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .corpus_releases import RELEASES, Release

CHECKS = Path(__file__).with_name("corpus_checks.py")
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
TORCHMEND = (sys.executable, "-m", "torchmend")
MODES = ("stock", "torchmend", "patched")


@dataclass
class Result:
    release: str
    mode: str
    outcome: str = ""  # "imports", or the step that failed
    comparison: str = ""
    seconds: int = 0


@dataclass
class Trial:
    """One release in one mode, with a folder and a log of its own."""

    release: Release
    mode: str
    options: argparse.Namespace
    deadline: float = field(init=False)

    def __post_init__(self) -> None:
        self.deadline = time.monotonic() + self.options.timeout

    @property
    def folder(self) -> Path:
        return Path(self.options.work) / self.release.label / self.mode

    def passes(self, *command: object, cwd: Path, patch_file: Path | None = None) -> bool:
        # `patch` reads what the build under torchmend left in the cache.
        environment = {
            **os.environ,
            **dict(self.release.variables),
            "TORCHMEND_CACHE_DIR": str(self.folder.parent / "cache"),
            "TORCH_EXTENSIONS_DIR": str(self.folder / "extensions"),
        }
        with open(self.folder / "log", "ab") as log, open(patch_file or os.devnull, "wb") as file:
            child = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file if patch_file else log,
                stderr=log,
                start_new_session=True,
            )
        try:
            return child.wait(max(self.deadline - time.monotonic(), 0)) == 0
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            raise

    def fetch(self, release: Release) -> Path | None:
        """pip runs a release's setup.py to download it, which may need a repair itself."""
        sources = Path(self.options.sources)
        if not release.archive_in(sources):
            flags = ("--no-deps", "--no-binary", release.name)
            download = (*PIP, "download", *flags, "--dest", sources)
            requirement = f"{release.name}=={release.version}"
            self.passes(*TORCHMEND, "run", "--", *download, requirement, cwd=sources)
        return release.archive_in(sources)

    def install_and_import(self) -> str:
        archive = self.fetch(self.release)
        if archive is None:
            return "download"
        shutil.unpack_archive(archive, self.folder / "source")
        (project,) = (self.folder / "source").iterdir()
        if self.mode == "patched":
            diff = self.folder / "port.diff"
            if not (
                self.passes(*TORCHMEND, "patch", cwd=project, patch_file=diff)
                and self.passes("patch", "-p1", "-i", diff, cwd=project)
            ):
                return "patch"
        runner = (*TORCHMEND, "run", "--") if self.mode == "torchmend" else ()
        # Stock torch gets its best chance, and torchmend the command that users type.
        isolation = () if runner else ("--no-index", "--no-build-isolation", "--use-pep517")
        flags = ("--no-deps", *isolation)
        site = self.folder / "site"
        install = (*PIP, "install", *flags, "--target", site)
        if not self.passes(*runner, *install, ".", cwd=project):
            return "build"
        for need in (each for each in RELEASES if each.label == self.release.needs):
            if not self.passes(*TORCHMEND, "run", "--", *install, self.fetch(need), cwd=project):
                return "dependency"
        check = (*runner, sys.executable, CHECKS)
        if not self.passes(*check, "load", site, cwd=self.folder):
            return "load"
        is_imported = self.passes(*check, "import", site, self.release.module, cwd=self.folder)
        return "imports" if is_imported else "import"

    def run(self) -> Result:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        result, started = Result(self.release.label, self.mode), time.monotonic()
        try:
            result.outcome = self.install_and_import()
            result.seconds = round(time.monotonic() - started)
            if self.options.compare and self.release.comparison and (self.folder / "site").exists():
                command = (sys.executable, CHECKS, self.release.comparison, self.folder / "site")
                result.comparison = "agrees" if self.passes(*command, cwd=self.folder) else "FAILS"
        except subprocess.TimeoutExpired:
            result.outcome = result.outcome or "timeout"
        outcome = "imports" if result.outcome == "imports" else f"fails: {result.outcome}"
        row = f"{result.release:<36}{self.mode:<11}{outcome:<17}{result.seconds:>4} s"
        print(row, result.comparison, flush=True)
        return result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/corpus", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these releases: NAME or NAME-VERSION")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES[:2])
    parser.add_argument("--compare", action="store_true", help="check results; needs a GPU")
    parser.add_argument("--sources", type=Path, help="the folder of the archives")
    parser.add_argument("--work", type=Path, help="where builds, logs and results.json go")
    parser.add_argument("--jobs", type=int, default=1, help="releases to build side by side")
    parser.add_argument("--timeout", type=int, default=7200, help="seconds for each install")
    options = parser.parse_args()
    if unknown := set(options.names) - {name for each in RELEASES for name in each.names}:
        parser.error(f"not in the corpus: {', '.join(sorted(unknown))}")
    options.work = (options.work or Path(tempfile.mkdtemp(prefix="corpus-"))).resolve()
    options.sources = (options.sources or options.work / "archives").resolve()
    options.sources.mkdir(parents=True, exist_ok=True)
    options.work.mkdir(parents=True, exist_ok=True)
    return options


def main() -> int:
    options = parse_arguments()
    releases = [each for each in RELEASES if each.names & set(options.names) or not options.names]

    def try_modes(release: Release) -> list[Result]:
        return [Trial(release, mode, options).run() for mode in MODES if mode in options.modes]

    with ThreadPoolExecutor(options.jobs) as pool:
        results = [result for each in pool.map(try_modes, releases) for result in each]
    (options.work / "results.json").write_text(json.dumps(list(map(asdict, results)), indent=1))
    working = {(each.release, each.mode) for each in results if each.outcome == "imports"}
    labels = [release.label for release in releases]
    broken = [label for label in labels if (label, "stock") not in working]
    mended = sum((label, "torchmend") in working for label in broken)
    harmed = [each for each in labels if each not in broken and (each, "torchmend") not in working]
    print(f"logs in {options.work}")
    if {"stock", "torchmend"} <= set(options.modes):
        print(f"torchmend installs {mended} of the {len(broken)} that fail under stock torch")
        print(f"and breaks {len(harmed)} of the other {len(labels) - len(broken)}")
        if harmed or mended < 0.9 * len(broken):
            return 1
    return int(any(result.comparison == "FAILS" for result in results))
