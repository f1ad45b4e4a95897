"""Watches a setup.py for the gates at which it stops before any compiler runs.

The core hears when the script fails, when it calls `setup()` without its CUDA sources, and when it
has fetched a wheel. The script may then be run again, with a switch of its own or an assumed GPU.
"""

from __future__ import annotations

import atexit
import contextlib
import dis
import functools
import os
import re
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from types import FrameType
from typing import Any, NoReturn

from ..._api import script_needs
from ..._api.frames import callers, file_of
from ..._api.notices import say_once
from ..._api.source import read_source
from ..._protocol import START_DIRECTORY, programs
from ..._protocol.state import state_in
from .. import core
from ..patcher import Patcher
from . import commands, failures, retries, switches, wheels
from .failures import Place
from .gpus import Gpus
from .trial_log import Mark, TrialLog

# File times come from a coarser clock than time.time().
_CLOCK_SLACK = 0.02
_NO_GPU = "gpu-not-visible"


class Watcher:
    def __init__(self, cuda: Any, script: FrameType) -> None:
        self._frame, self._process = script, os.getpid()
        self._script = os.path.normpath(os.path.join(START_DIRECTORY, file_of(script)))
        # A script removes its own options from sys.argv, perhaps before it imports torch.
        self._arguments = [*programs.command_line(), *sys.argv]
        # A debugger or another program that runs the script must not be restarted with it.
        self._is_main = script.f_back is None
        is_alone = self._is_main or programs.is_build_step()
        self._can_restart = is_alone and bool(programs.command_line())
        self._retry, self._started = retries.so_far(), time.time() - _CLOCK_SLACK
        self._trial = None if self._retry.trial_log is None else TrialLog(self._retry.trial_log)
        if self._trial:
            self._trial.watch_files(self._is_restored)
        # Given its own switch, a script may not ask again.
        self._has_asked = any(each.code == _NO_GPU for each in self._retry.held)
        self._has_gpu = cuda.is_available
        # A function's frame is not kept, as that would keep its open files from being closed.
        self._modules = {script: self._script}  # the script and the modules that have asked
        self._may_exit: list[Place] = []  # where functions that can raise SystemExit have asked
        self._exit: tuple[BaseException, list[Place]] | None = None
        self._has_called_setup = self._is_judged = False
        self._extensions: set[str] = set()
        self._next_run: Callable[[], None] | None = None
        self._last_words: list[str] = []
        self._patcher = Patcher(cuda)
        Gpus(self._patcher, self._note_asker, self._retry.assumed_gpus)
        self._patcher.wrap("excepthook", self._on_error, sys)
        self._patcher.wrap("exit", self._on_sys_exit, sys)
        atexit.register(self._at_exit)

    def stop(self) -> None:
        atexit.unregister(self._at_exit)
        self._patcher.undo()

    def watch_setup(self, distutils_dist: Any) -> None:
        """Every `setup()` parses the command line first, once it has its arguments."""
        self._patcher.wrap("parse_command_line", self._on_setup, distutils_dist.Distribution)
        self._patcher.wrap("run_commands", self._on_commands, distutils_dist.Distribution)
        if self._trial:
            self._patcher.wrap("run_command", self._on_trial_command, distutils_dist.Distribution)

    # The script's files.

    def _is_projects(self, file: str) -> bool:
        folder = os.path.join(os.path.dirname(self._script), "")
        is_of_environment = re.search(r"site-packages|lib/python\d", file[len(folder) :])
        return file.startswith(folder) and not is_of_environment

    def _is_restored(self, file: str) -> bool:
        return self._is_projects(file) and file != state_in().journal

    def _file_of(self, frame: FrameType) -> str:
        is_script = frame.f_globals is self._frame.f_globals
        return self._script if is_script else os.path.abspath(file_of(frame) or "/")

    def _places(self, lines: Iterable[tuple[FrameType, int]]) -> list[Place]:
        places = ((self._file_of(frame), line) for frame, line in lines)
        return [place for place in places if self._is_projects(place[0])]

    @functools.cached_property
    def _sources(self) -> list[bytes]:
        named = (getattr(each, "__dict__", {}).get("__file__") for each in [*sys.modules.values()])
        files = [each for each in named if isinstance(each, str) and self._is_projects(each)]
        return [*map(read_source, dict.fromkeys([self._script, *files]))]

    @functools.cached_property
    def _reads(self) -> list[switches.Read]:
        return [read for source in self._sources for read in switches.reads_in(source)]

    def _misses_toolkit(self) -> bool:
        """True if the script looks for a toolkit in a way that finds none."""
        if any(map(switches.runs_nvcc, self._sources)) and not shutil.which("nvcc"):
            return True
        if not any(b"CUDA_HOME" in source for source in self._sources):
            return False
        is_read = any(each.name == "CUDA_HOME" for each in self._reads)
        return not (os.environ.get("CUDA_HOME") if is_read else core.cuda_home())

    def _switches(self) -> switches.Switches:
        found = switches.switches_among(self._reads, {**programs.first_environment(), **os.environ})
        return found._replace(cuda_switch="", list_variable="") if self._has_gpu_repair() else found

    def _is_switched_off(self) -> bool:
        has_option = any(map(switches.is_option_against_cuda, self._arguments))
        return has_option or switches.is_cuda_switched_off(self._reads, os.environ)

    def _has_gpu_repair(self) -> bool:
        return bool(self._retry.gpu_variables) or self._retry.assumed_gpus is not None

    # What the script does.

    def _note_asker(self) -> bool:
        frames = list(callers())
        if not frames or not self._is_projects(self._file_of(frames[0])):
            return False
        for frame in frames:
            if frame.f_code.co_name == "<module>":
                self._modules[frame] = self._file_of(frame)
            elif {"SystemExit", "exit", "quit"}.intersection(frame.f_code.co_names):
                self._may_exit.append((self._file_of(frame), frame.f_lineno))
        self._has_asked = self._has_asked or not self._has_gpu()
        return self._has_asked

    def _on_setup(self, original: Any, distribution: Any) -> Any:
        result = original(distribution)
        is_first, self._has_called_setup = not self._has_called_setup, True
        with self._then_unwinding():
            self._extensions.update(each.name for each in distribution.ext_modules or [])
            if is_first and self._trial:
                self._trial.add(Mark.CALLED_SETUP)
                self._check_trial(distribution)
            elif is_first:
                self._announce()
                if result and commands.compiles(distribution):
                    self._judge_left_out(distribution)
        return result

    def _on_commands(self, original: Any, distribution: Any) -> Any:
        if "bdist_wheel" in distribution.cmdclass:
            self._patcher.wrap("rename", wheels.rename, os)
        try:
            result = original(distribution)
        except BaseException as error:
            if self._trial:
                self._trial.add(Mark.FAILED)
            # setup() turns some errors into an exit, which no excepthook sees.
            with self._then_unwinding():
                self._judge_failure(error, self._places(traceback.walk_tb(error.__traceback__)))
            raise
        if self._trial:
            self._trial.add(Mark.BUILT)
        with self._then_unwinding():
            wheel = wheels.downloaded(distribution, self._started)
            if wheel is not None and self._switches().build_switch:
                with wheels.libraries_of(wheel) as libraries:
                    self._judge(wheel=wheel.name, wheel_libraries=libraries)
        with self._guarded():
            self._announce()
            if commands.compiles(distribution):
                package = f"{distribution.get_name()}=={distribution.get_version()}"
                core.record_script_needs(self._script, package, script_needs.noted())
            self._last_words += core.tell_of_outlived_errors(self._script, self._extensions)
            if missing := [*commands.requirements_left_out(distribution)]:
                self._last_words += core.tell_of_missing_requirements(missing)
        return result

    def _on_trial_command(self, original: Any, distribution: Any, command: str) -> Any:
        """A script that swallows its error would end with less than it had without CUDA."""
        if self._trial and command == "build_ext":
            for library in retries.libraries_of(distribution.get_command_obj(command)):
                self._trial.keep(library)
        result = original(distribution, command)
        if core.has_unusable_build(self._extensions):
            raise SystemExit(retries.FAILED)
        return result

    def _on_error(self, original: Any, kind: type, error: BaseException, trace: Any) -> None:
        with self._guarded():
            self._judge_failure(error, self._places(traceback.walk_tb(trace)))
        self._run_again_if_due()
        original(kind, error, trace)

    def _on_sys_exit(self, original: Any, status: object = None) -> NoReturn:
        self._exit = SystemExit(status), self._places((each, each.f_lineno) for each in callers())
        raise original(status)

    def _at_exit(self) -> None:
        """Python reports no SystemExit, but a finished frame still shows where it stopped."""
        stopped = [frame for frame in self._modules if _has_raised(frame)]
        with self._guarded():
            if self._frame not in stopped:
                self._announce()
            elif error := getattr(sys, "last_value", None):  # the script has its own excepthook
                self._judge_failure(error, self._places(traceback.walk_tb(error.__traceback__)))
            elif not self._has_called_setup:
                places = [(self._modules[frame], frame.f_lineno) for frame in stopped]
                error = SystemExit(failures.statement_at(*places[0]))
                self._judge_failure(*self._exit or (error, [*self._may_exit, *places]))
        self._run_again_if_due()
        for text in self._last_words:
            say_once(text)

    # What is put to the core.

    def _judge_failure(self, error: BaseException, places: list[Place]) -> None:
        is_ours = type(error).__module__ == "torchmend"
        if self._is_judged or is_ours or not isinstance(error, (Exception, SystemExit)):
            return
        self._is_judged = True
        text = core.without_passwords(f"{type(error).__name__}: {error}").partition("\n")[0][:500]
        was_told_yes = self._retry.assumed_gpus is not None
        if version := failures.least_cuda(error, places):
            self._judge(error=text, least_cuda=version)
        elif wheel := wheels.not_downloaded(error):
            if self._switches().build_switch:
                self._judge(error=text, wheel=wheel)
        elif self._has_called_setup or not self._has_asked or self._is_switched_off():
            return
        elif self._retry.gpu_variables and not failures.is_of_missing_file(error):
            self._judge_gpu(error="" if self._trial else text)  # they have not helped
        elif was_told_yes:
            self._judge_gpu(error=text, was_told_yes=True)
        elif failures.is_of_gpu(error, places):
            # An exit with 0 fails only an installer, which gets no wheel.
            if self._is_main and isinstance(error, SystemExit) and not error.code:
                self._judge_left_out(None)
            else:
                self._judge_gpu(error=text)

    def _judge_left_out(self, distribution: Any) -> None:
        """`distribution` is None for a script that has left out `setup()` itself."""
        retry = self._retry
        if retry.trial_outcome == retries.CHANGES_NOTHING or self._trial or self._has_gpu_repair():
            return
        if not (self._has_asked or self._misses_toolkit()):
            return
        if self._is_switched_off():
            return
        log = TrialLog(core.open_memory_file())
        self._retry = replace(
            retry,
            trial_log=log.descriptor,
            extensions=retries.describe_extensions(distribution) if distribution else "",
            metadata=retries.describe_metadata(distribution) if distribution else "",
        )
        extensions = getattr(distribution, "ext_modules", None) or []
        try:
            self._judge_gpu(
                sources=[os.fspath(each) for item in extensions for each in item.sources],
                can_run_again=self._can_restart and not retry.trial_outcome,
                has_failed_with_cuda=retry.trial_outcome == retries.FAILED,
            )
        finally:
            self._retry = retry
        if self._next_run is None:
            return os.close(log.descriptor)
        outcome = retries.try_in_child(retry, log)
        self._process = os.getpid()
        if outcome is not None:
            os.close(log.descriptor)
            self._next_run, self._retry = None, replace(retry, trial_outcome=outcome)
            self._judge_left_out(distribution)

    def _check_trial(self, distribution: Any) -> None:
        if retries.describe_extensions(distribution) == self._retry.extensions:
            if self._retry.gpu_variables and self._has_asked:
                self._judge_gpu()
            self._next_run = self._next_run or functools.partial(os._exit, retries.CHANGES_NOTHING)
        # An installer has resolved by the metadata, and refuses a wheel of another version.
        elif not self._is_main and retries.describe_metadata(distribution) != self._retry.metadata:
            self._next_run = functools.partial(os._exit, retries.CHANGES_METADATA)
        # setuptools would take a library that an earlier build made for the CPU to be up to date.
        distribution.get_option_dict("build_ext")["force"] = ("torchmend", 1)

    def _judge_gpu(self, **seen: Any) -> None:
        """This repair takes the place of the switches that were tried before it."""
        seen.update(has_asked_for_gpu=self._has_asked, misses_toolkit=self._misses_toolkit())
        verdict = self._verdict(**seen)
        if verdict.held is None:
            return
        retry = replace(
            self._retry,
            held=[
                *(each for each in self._retry.held if each.code != _NO_GPU),
                verdict.held,
            ],
            gpu_variables=[] if verdict.assumed_gpus is not None else [*verdict.variables],
            assumed_gpus=verdict.assumed_gpus,
        )
        dropped = dict.fromkeys(set(self._retry.gpu_variables) - {"CUDA_HOME", "PATH"})
        self._next_run = functools.partial(
            retries.run_again, retry, {**dropped, **verdict.variables}
        )

    def _judge(self, **seen: Any) -> None:
        verdict = self._verdict(**seen)
        if verdict.held is not None:
            retry = replace(self._retry, held=[*self._retry.held, verdict.held])
            self._next_run = functools.partial(retries.run_again, retry, {**verdict.variables})

    def _verdict(self, **seen: Any) -> core.SetupVerdict:
        seen = {"can_run_again": self._can_restart, **self._switches()._asdict(), **seen}
        verdict = core.judge_setup_run(self._script, seen)
        self._last_words += verdict.last_words
        return verdict

    # What follows from a verdict.

    def _announce(self) -> None:
        core.announce_held(self._retry.held)
        for each in self._retry.held:
            script_needs.note(each.code, each.reported.repairs[0].permanent_fix or "")
        self._retry = replace(self._retry, held=())

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            say_once(f"warning: the setup script is left as it is: {fault}")

    @contextlib.contextmanager
    def _then_unwinding(self) -> Iterator[None]:
        """Exits if another run is due, so that the build backend removes its temporary folders."""
        with self._guarded():
            yield
        if self._next_run is not None:
            self._is_judged = True
            raise SystemExit(1) from None

    def _run_again_if_due(self) -> None:
        if self._next_run is not None and os.getpid() == self._process:
            self._next_run()


def _has_raised(frame: FrameType) -> bool:
    return not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
