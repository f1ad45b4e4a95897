"""Installs real source releases with stock torch, under `torchmend run`, and patched then stock.

It uses this Python's torch, torchmend and pip, or without a torch the stack `corpus` and the
checkout. It installs into folders of its own. A trial that is already in the file of results is
not repeated. A new file starts from the record in git.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import importlib.metadata
import importlib.util
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

from . import builds, stacks
from .corpus_releases import BUILD_REQUIREMENTS, EXTRAS, RELEASES, Release
from .corpus_results import MODES, RECORD, Results
from .corpus_trial import PIP, Bench, StoppedError, Trial
from .shell import CHECKOUT, output_of, run

_PYTHON = "{}.{}".format(*sys.version_info)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/corpus", description=__doc__)
    add, cores = parser.add_argument, len(os.sched_getaffinity(0))
    add("names", nargs="*", help="only these releases: NAME or NAME-VERSION")
    add("--modes", nargs="+", choices=MODES, default=MODES)
    add("--sample", type=int, metavar="N", help="only a random N of them, always the same")
    add("--work", type=Path, default=CHECKOUT / "build/corpus", help="for builds and logs")
    add("--sources", type=Path, help="the folder of downloads; by default in the work folder")
    add("--results", type=Path, help="the file of results; by default in the work folder")
    add("--fetch", nargs="?", const=_PYTHON, metavar="PYTHON", help="only download, for --offline")
    add("--offline", action="store_true", help="use nothing but what --fetch has downloaded")
    add("--again", action="store_true", help="repeat the trials that failed or lacked a GPU")
    add("--afresh", action="store_true", help="start a new file of results empty")
    add("--record", action="store_true", help="write each result to the record that git keeps")
    add("--jobs", type=int, default=max(cores // 2, 1), help="trials to run side by side")
    add("--minutes", type=float, help="stop then; unfinished trials are left for the next run")
    add("--timeout", type=int, default=14400, help="seconds until a trial is left unfinished")
    options = parser.parse_args()
    if unknown := set(options.names) - {name for each in RELEASES for name in each.names}:
        parser.error(f"not in the corpus: {', '.join(sorted(unknown))}")
    options.work = options.work.resolve()
    options.sources = (options.sources or options.work / "sources").resolve()
    options.results = (options.results or options.work / "results.jsonl").resolve()
    return options


def chosen_releases(options: argparse.Namespace) -> list[Release]:
    named = [each for each in RELEASES if each.names & set(options.names) or not options.names]
    drawn = random.Random(0).sample(named, len(named))[: options.sample]
    # The cheapest come first, so that a run which is cut short has the most results.
    return [each for each in reversed(named) if each in drawn]


def fetch_archives(releases: list[Release], sources: Path, is_offline: bool) -> None:
    """pip would run each setup.py to download it, whereas unearth only reads the index."""
    needed = {each.needs for each in releases}
    index = os.environ.get("PIP_INDEX_URL")
    for release in RELEASES:
        if (release in releases or release.label in needed) and not release.archive_in(sources):
            if is_offline:
                sys.exit(
                    f"{sources} lacks {release.label}; run with --fetch where there is an index"
                )
            sources.mkdir(parents=True, exist_ok=True)
            unearth = (stacks.uv(), "tool", "run", "--quiet", "unearth", "--no-binary")
            where = ("--download", sources, *(("--index-url", index) if index else ()))
            output_of(*unearth, *where, f"{release.name}=={release.version}")


def fetch_wheels(sources: Path, python: str) -> None:
    platforms = [f"--platform=manylinux_2_{glibc}_{os.uname().machine}" for glibc in (28, 17)]
    options = ("--quiet", "--only-binary=:all:", f"--python-version={python}", *platforms)
    # Some build requirements are releases of one package, so those go one by one.
    for requirements in [EXTRAS, *((each,) for each in BUILD_REQUIREMENTS)]:
        run(*PIP, "download", *options, "--dest", sources / "wheels", *requirements)


def install_extras(bench: Bench) -> None:
    def is_there(name: str) -> bool:
        return any(importlib.metadata.distributions(name=name, path=[*sys.path, str(bench.extras)]))

    if missing := [name for name in EXTRAS if not is_there(name)]:
        install = (*PIP, "install", "--quiet", "--no-deps", "--target", bench.extras)
        run(*install, *missing, env=bench.variables)


def restart_in_stack() -> NoReturn:
    builds.install_into("corpus")
    python = stacks.ensure("corpus") / "bin/python"
    os.execv(python, [str(python), *sys.argv])


def open_bench(options: argparse.Namespace) -> Bench:
    query = "import torch; print(torch.__version__, torch.cuda.is_available())"
    torch, has_gpu = subprocess.check_output([sys.executable, "-c", query], text=True).split()
    stack = f"torch {torch}, Python {_PYTHON}"
    for folder in (options.work, options.results.parent):
        folder.mkdir(parents=True, exist_ok=True)
    return Bench(
        options.sources, options.work, stack, has_gpu == "True", options.offline, options.timeout
    )


def can_be_tried(release: Release) -> bool:
    if absent := [name for name in release.imports.split() if not importlib.util.find_spec(name)]:
        print(f"{release.label} is not run: this Python lacks {', '.join(absent)}")
    return not absent


def try_one(bench: Bench, results: Results, release: Release, mode: str) -> None:
    """A patched trial takes its diff from the result under `run`."""
    under_run, stock = (results.latest(release.label, each) for each in ("run", "stock"))
    if bench.stop.is_set() or (mode == "patched" and under_run is None):
        return
    if mode == "patched" and under_run and under_run.diff is None:
        try_one(bench, results, release, "run")
        under_run = results.latest(release.label, "run")
    diff = under_run.diff if under_run and mode == "patched" else ""
    if diff is None:  # that trial was stopped
        return
    with contextlib.suppress(StoppedError):
        if mode == "patched" and not diff and stock:
            result = dataclasses.replace(stock, mode=mode, seconds=0, remark="no edits: as stock")
        else:
            result = Trial(bench, release, mode).run(diff)
        results.add(result)
        row = f"{release.label:<40}{mode:<9}{result.verdict:<28}{result.seconds:>4} s"
        print(f"{row}  {result.remark}".rstrip() + "\n", end="", flush=True)


def try_all(
    bench: Bench, results: Results, releases: list[Release], options: argparse.Namespace
) -> None:
    def is_due(release: Release, mode: str) -> bool:
        last = results.latest(release.label, mode)
        if mode not in options.modes or last is None:
            return mode in options.modes
        if bench.has_gpu:
            return options.again and last.outcome != "agrees"
        # A call that has failed on a GPU must not be outdone by a trial that stops before it.
        needs_gpu = release.needs_gpu_to != "" and last.outcome == "call"
        return options.again and not (last.counts or needs_gpu)

    def after(earlier: list[Future[None]], release: Release) -> None:
        for each in earlier:
            each.result()
        try_one(bench, results, release, "patched")

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            first = {
                release: [
                    pool.submit(try_one, bench, results, release, mode)
                    for mode in ("run", "stock")
                    if is_due(release, mode)
                ]
                for release in releases
            }
            due = [each for each in releases if is_due(each, "patched")]
            last = [pool.submit(after, first[release], release) for release in due]
            for future in [each for futures in first.values() for each in futures] + last:
                future.result()
        finally:
            bench.stop.set()


def main() -> int:
    started, options = time.monotonic(), parse_arguments()
    if not (options.fetch or importlib.util.find_spec("torch")):
        restart_in_stack()
    releases = chosen_releases(options)
    fetch_archives(releases, options.sources, options.offline)
    if options.fetch:
        fetch_wheels(options.sources, options.fetch)
        return 0
    bench = open_bench(options)
    signal.signal(signal.SIGTERM, lambda *_: bench.stop.set())
    if options.minutes is not None:
        alarm = threading.Timer(started + options.minutes * 60 - time.monotonic(), bench.stop.set)
        alarm.daemon = True
        alarm.start()
    install_extras(bench)
    if not (options.results.exists() or options.afresh):
        shutil.copy(RECORD, options.results)
    results = Results(options.results, bench.stack, RECORD if options.record else None)
    try_all(bench, results, list(filter(can_be_tried, releases)), options)
    labels = [each.label for each in releases]
    summary, has_passed = results.summary(labels)
    left = sum(not results.tries(label, mode) for label in labels for mode in options.modes)
    print(results.table(labels), summary, f"{left} trials have no result", sep="\n")
    print(f"results in {options.results}, logs in {options.work}")
    return 0 if has_passed and not left else 1
