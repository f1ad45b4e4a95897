"""`torchmend rebuild`: shows the plan, asks, and says how each package has fared."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from .._api.session import torch_on_disk
from .._api.settings import nearest
from .._protocol.findings import Json
from .._protocol.journal import is_yes
from .._protocol.messages import Target
from .._run.installers import environments
from .._run.installers.installed import sites_of
from .._run.output import print_text, say
from .._run.rebuild import folder
from .output import UsageError, counted, print_json
from .usage import did_you_mean

if TYPE_CHECKING:
    from .._run.rebuild.plan import Job, Planner


def main(arguments: argparse.Namespace) -> int:
    target = environments.chosen(arguments.python)
    torch = torch_on_disk(target.folders).version
    fields: Json = {"ok": False, "torch": torch, "packages": [], "error": None}
    try:
        if not torch:
            raise OSError(f"torch is not installed for {target.python}")
        with _output_to_stderr() if arguments.json else contextlib.nullcontext():
            jobs = _rebuild(arguments, target, torch)
        wanted = "planned" if arguments.dry_run else "rebuilt"
        fields.update(
            ok=all(job.outcome == wanted for job in jobs), packages=[*map(_as_json, jobs)]
        )
    except BrokenPipeError:
        raise
    except OSError as error:
        fields["error"] = str(error)
        say(f"error: {error}")
    if arguments.json:
        print_json(fields)
    return 0 if fields["ok"] else 1


def _rebuild(arguments: argparse.Namespace, target: Target, torch: str) -> list[Job]:
    from .._run.rebuild.plan import Planner  # the other commands start faster without it

    with contextlib.nullcontext() if arguments.dry_run else _lock(target):
        planner = Planner(target)
        jobs = planner.plan([_name_of(word, planner) for word in arguments.names])
        planned = [job for job in jobs if job.outcome == "planned"]
        heading = f"torch {torch} in {target.prefix}" + ("" if jobs else ": every package fits")
        print_text("\n\n".join([heading, *("\n".join(_plan_of(job)) for job in jobs)]))
        if arguments.dry_run or (planned and not (arguments.yes or _agrees(len(planned)))):
            return jobs
        for swap in planner.swaps:
            if swap.is_whole():  # nothing of it is left to finish
                swap.close()
        for number, job in enumerate(planned, 1):
            say(f"rebuilding {job.name} ({number} of {len(planned)})", is_apart=True)
            _carry_out(job)
    if planned:
        print_text("\n".join(["", *(line for job in jobs for line in _outcome_of(job))]))
    return jobs


def _carry_out(job: Job) -> None:
    from .._run.rebuild.build import carry_out
    from .._run.rebuild.swap import Failure

    try:
        carry_out(job)
        job.outcome = "rebuilt"
    except KeyboardInterrupt:
        say("interrupted; no package is left half installed", is_apart=True)
        raise
    except Failure as failure:
        job.outcome, job.error, job.help = "failed", str(failure), failure.advice
    except Exception as fault:  # such as a full disk; the other packages still get their turn
        job.outcome, job.error = "failed", f"{type(fault).__name__}: {fault}"


def _name_of(word: str, planner: Planner) -> str:
    if name := planner.name_of(word):
        return name
    meant = nearest(word, [each.metadata["Name"] for each in planner.packages.values()])
    advice = f"; {did_you_mean('rebuild', meant)}" if meant else ""
    raise UsageError(f"no package named {word} is installed for {planner.target.python}{advice}")


def _agrees(count: int) -> bool:
    if sys.stdin is None or not sys.stdin.isatty():
        say("nothing was changed, as there is no terminal to ask on; add --yes", is_apart=True)
        return False
    print(f"\nRebuild {counted(count, 'package')}? [y/N] ", end="", file=sys.stderr, flush=True)
    if not (has_agreed := is_yes(sys.stdin.readline())):
        say("nothing was changed")
    return has_agreed


@contextlib.contextmanager
def _lock(target: Target) -> Iterator[None]:
    """One rebuild at a time works on an environment."""
    try:
        file = os.open(folder.make(sites_of(target)[0]) / "lock", os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError as error:
        raise OSError(f"no folder to work in ({error}); set XDG_DATA_HOME to one") from error
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("waiting for another rebuild of this environment")
                fcntl.flock(file, fcntl.LOCK_EX)
        yield
    finally:
        os.close(file)


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """That of the installers too, so that stdout holds nothing but JSON."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _switches_of(job: Job) -> list[str]:
    return [*(f"{name}={shlex.quote(each)}" for name, each in job.variables.items()), *job.options]


def _plan_of(job: Job) -> Iterator[str]:
    yield f"{job.name} {job.version}"
    if job.cause:
        yield f"  cause: [{job.cause.code}] {job.cause.message}"
    if job.outcome == "skipped":
        yield f"  skipped: {job.error}"
        yield from [f"  help: {job.help}"] if job.help else []
        return
    yield f"  from: {job.origin}"
    if job.new_version not in ("", job.version):
        yield f"  version: changes to {job.new_version}"
    if switches := _switches_of(job):
        yield f"  with: {' '.join(switches)}"
    yield from (f"  note: {note}" for note in job.notes)


def _outcome_of(job: Job) -> Iterator[str]:
    line = f"{job.outcome:<8} {job.name} {job.version}"
    if job.outcome == "rebuilt":
        yield line + (f", which is now {job.new_version}" * (job.new_version != job.version))
        yield from [f"  note: {job.notes[-1]}"] if job.edited else []
    else:
        yield f"{line}: {job.error}"
    yield from [f"  help: {job.help}"] if job.help else []


def _as_json(job: Job) -> Json:
    return {
        "name": job.name,
        "version": job.version,
        "cause": asdict(job.cause) if job.cause else None,
        "origin": job.origin or None,
        "new_version": job.new_version or None,
        "switches": _switches_of(job),
        "notes": job.notes,
        "outcome": job.outcome,
        "error": job.error or None,
        "help": job.help or None,
    }
