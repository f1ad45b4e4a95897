"""The hooks' only way to the core.

Hooks say what their library is doing, and this module acts on the core's verdicts: it keeps the
reports, prints the notices and makes the errors. Arguments and results are strings, numbers and
records. Sessions, jobs and reports stay on this side, behind a `Build` or a `Lookup`.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from .. import _core
from .._api import notices
from .._api.faults import Fault, own_work, reraise_if_from_signal_handler
from .._api.session import (
    default_cuda_home,
    open_session,
    session_without_torch,
    torch_on_disk,
    without_repairs,
)
from .._api.source import line_overwriting
from .._core import (
    NO_TOOLKIT,
    InlineSource,
    Request,
    TorchCheck,
    TorchInstall,
    open_memory_file,
    without_passwords,
)
from .._toolchain.download import fetch

if TYPE_CHECKING:
    from .._api.errors import BuildError
    from .._api.report import Report
    from .._protocol.codes import Code
    from .._protocol.findings import Diagnostic
    from .._protocol.messages import Held

# Beside what is defined here, hooks may use these records and helpers.
__all__ = [
    "NO_TOOLKIT",
    "InlineSource",
    "Request",
    "TorchCheck",
    "TorchInstall",
    "open_memory_file",
    "without_passwords",
    "without_repairs",
]

# Repairs made before their build began, which that build then reports.
_toolkit_repairs: dict[str, _core.Report] = {}  # by the toolkit's root
_folder_repairs: dict[str, _core.Report] = {}
_replaced_homes: dict[str | None, str] = {}  # by the corrected CUDA_HOME that took their place
# By compiler: what was repaired for it. Its later commands need not fail first.
_known: dict[str, list[_core.Diagnostic]] = {}
# By the path at which torch would have put the library. A library stays mapped when torchmend is
# imported a second time, so this is kept outside the package.
_mapped: dict[str, _core.LoadResult] = vars(sys).setdefault("_torchmend_mapped", {})
# The extension and the cause of the latest errors, which a setup script may have swallowed.
_errors: collections.deque[tuple[str, Diagnostic]] = collections.deque(maxlen=16)


class Loaded(NamedTuple):
    ok: bool
    failed_at_load: bool = False
    log: str | None = None


class PythonRepair(NamedTuple):
    """A safe change to what torch's Python code is given, with the phrases of its notice."""

    code: Code
    cause: str
    change: str
    permanent_fix: str


def repair_import(repair: PythonRepair, requirement: str) -> bool:
    """Tells of a repair that installing something makes needless. False if repairs are off."""
    session = open_session(torch_on_disk())
    install = f"{session.pip_command(requirement)} --upgrade"
    report = session.python_repair(*repair._replace(permanent_fix=install))
    notices.announce(report)
    return bool(report.repairs)


def _with_script_read(request: Request) -> Request:
    """Adds what the core needs to know of the Python source, which it cannot parse."""
    request.line_overwriting_list = line_overwriting(request.script, "TORCH_CUDA_ARCH_LIST")
    return request


class Build:
    """One build or check by cpp_extension. It gathers the reports of all its calls."""

    def __init__(self, torch: TorchInstall, parent: Build | None = None) -> None:
        """`parent` is the setup.py that this extension belongs to."""
        torch.replaced_home = _replaced_homes.get(torch.cuda_home or None)
        self._session, self._home, self._parent = open_session(torch), torch.cuda_home, parent
        self._reports: list[_core.Report] = []
        self._guesses: list[Request] = []
        self._guesses_started: set[bool] = set()
        self.has_mapped = False

    # The machine and the build folder.

    def corrected_cuda_home(self) -> str:
        """Returns "" if torch's own will do, or there is no better one."""
        root, report = self._session.correct_cuda_home()
        if root:
            _toolkit_repairs[root] = report
            _replaced_homes[root] = os.path.abspath(self._home) if self._home else NO_TOOLKIT
            # Replacing None matters only to a build with CUDA code, which reports it then.
            if self._home:
                notices.announce(report)
        return root

    def require_toolkit(self) -> str:
        """Returns the toolkit's root, or "" if there is none."""
        self._session.fetch_with(fetch)
        with own_work():
            root, report = self._session.require_toolkit()
        self._reports.append(report)
        return root

    def require_ninja(self) -> None:
        self._reports.append(self._session.require_ninja())

    def gpu_capabilities(self) -> list[int]:
        """Of the visible GPUs, each once, such as 86. CUDA is not initialised for this."""
        return self._session.gpu_capabilities()

    def torch_architectures(self) -> list[int]:
        return self._session.torch_architectures()

    def may_look_ahead(self) -> bool:
        return self._session.may_look_ahead()

    def prepare_folder(self, wanted: str, *, is_default: bool = False) -> str:
        """Returns the folder for a later build; only a default may be replaced. Raises OSError."""
        if not is_default and wanted in _folder_repairs:
            return wanted
        folder, report = self._session.usable_build_folder(wanted, is_default)
        _folder_repairs[folder if is_default else wanted] = report
        return folder

    def use_folder(self, folder: str) -> None:
        report = _folder_repairs.pop(folder, None)
        self._reports.append(report or self._session.usable_build_folder(folder, False)[1])

    @contextlib.contextmanager
    def private_folder(self, parent: str | None = None) -> Iterator[str]:
        """A temporary folder, named so that the core can remove it if this process is killed."""
        path = self._session.temporary_path(os.path.abspath(parent or self._session.work_folder()))
        os.mkdir(path, 0o700)
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def write_inline_source(self, directory: str, name: str, text: bytes) -> str:
        return self._session.write_inline_source(directory, name, text)

    # load() and load_inline().

    def repair(self, repair: PythonRepair) -> bool:
        """Notes a repair that the caller is about to make. False if repairs are off."""
        self._reports.append(self._session.python_repair(*repair))
        return bool(self._reports[-1].repairs)

    def adopt(self, earlier: Build) -> None:
        """Takes over what was noted on the way to this build."""
        self._reports += earlier._reports

    def check(self, request: Request) -> None:
        self._add_toolkit_repairs(request)
        with own_work():
            self._reports.append(self._session.check(_with_script_read(request)))

    def load(
        self,
        request: Request,
        file: str,
        before_building: Callable[[bool], list[Request]],
        open_library: Callable[[str, str, list[str]], str | None],
    ) -> Loaded:
        """Builds the library that torch expects at `file`, unless this process has mapped it.

        `before_building` hears whether to check the compiler, and returns guesses of later loads.
        `open_library` gets the file to open, the file that it stands for and those to load first,
        and returns the text of any error.
        """
        if not request.is_executable and (file in _mapped or self._session.is_mapped(file)):
            return Loaded(True)
        self._add_toolkit_repairs(request)
        self._session.fetch_with(fetch)
        error = None
        with own_work(), contextlib.ExitStack() as stack:
            console = stack.enter_context(contextlib.closing(notices.Console()))
            job = _core.LoadJob(self._session, request, console)
            stack.callback(job.close)
            while not isinstance(need := job.resume(error), _core.LoadResult):
                error = None
                if isinstance(need, _core.OpenLibrary):
                    error = open_library(need.hashed_file, need.file, need.preload)
                elif isinstance(need, _core.ReadScript):
                    job.note_script(_with_script_read(request))
                else:
                    job.look_ahead([*map(_with_script_read, before_building(need.checks_compiler))])
        result = need
        self._reports.append(result.report)
        if result.mapped and not request.is_executable:
            _mapped[file], self.has_mapped = result, True
        return Loaded(result.report.ok, result.report.failed_at_load, result.report.log)

    def reload(self, file: str, name: str) -> str:
        """For a library that `is_mapped`. Returns the file that was opened for it."""
        loaded = _mapped[file]
        self._reports.append(loaded.report.as_success())
        if not os.path.exists(file):
            with contextlib.suppress(OSError):
                loaded.put_back(self._session, file)
        if change := loaded.first_change(self._session, os.path.dirname(file)):
            notices.say_once(
                f"warning: {change} after '{name}' was loaded; "
                "restart the process to use the new code"
            )
        return loaded.mapped

    # setuptools.

    @functools.cached_property
    def _extension(self) -> _core.ExtensionBuild:
        self._session.fetch_with(fetch)
        return _core.ExtensionBuild(self._session)

    def expect(self, guesses: list[Request]) -> None:
        """Notes the compiles that this setup.py is likely to ask for."""
        self._guesses = [*map(_with_script_read, guesses)]

    def compile(self, request: Request, commands: list[list[str]], *, is_dry: bool) -> bool:
        """Runs these commands, or else the request's ninja file. A dry run only checks them."""
        script, request = self._parent or self, _with_script_read(request)
        earlier = self._reports if script is self else [*script._reports, *self._reports]
        request.earlier_repairs, request.commands = _core.merged(earlier).repairs, commands
        self._add_toolkit_repairs(request, *(word for each in commands for word in each))
        with own_work(), contextlib.closing(notices.Console()) as console:
            self._extension.look_ahead(script._guesses_to_start(request))
            if is_dry:
                self._reports.append(self._extension.check(request))
            else:
                self._reports.append(self._extension.run(request, console))
        return is_dry or self._reports[-1].ok

    def _guesses_to_start(self, real: Request) -> list[Request]:
        """All of them for the first plan, and again once old sources have changed the commands."""
        is_ported = real.follows_porting()
        if is_ported in self._guesses_started:
            return []
        self._guesses_started.add(is_ported)
        for guess in self._guesses:
            guess.earlier_repairs = real.earlier_repairs
        return self._guesses

    def distinct_objects(self, sources: list[str], objects: list[str]) -> list[str]:
        """Returns nothing if no two sources share an object file."""
        distinct, report = self._extension.make_objects_distinct(sources, objects)
        self._reports.append(report)
        return distinct if report.repairs else []

    def end_extension(self) -> None:
        (self._parent or self)._reports += self._reports

    # The outcome.

    def _add_toolkit_repairs(self, request: Request, *words: str) -> None:
        commands = " ".join(words) or request.ninja_file
        self._reports += [each for root, each in _toolkit_repairs.items() if root in commands]

    def explain(self, name: str, log: bytes) -> bool:
        """Diagnoses a build that torch has run or refused. False if the cause is unknown."""
        self._reports.append(self._session.explain_failure(Request(name=name), log))
        return self._reports[-1].code != "unknown"

    def blame(self, mistake: Diagnostic) -> None:
        """Notes a cause that Python has found. It comes before any that the core has."""
        self._reports.insert(0, _core.failed_report([mistake], []))

    @property
    def ok(self) -> bool:
        return all(report.ok for report in self._reports)

    def announce(self) -> None:
        notices.announce(_core.merged(self._reports))

    def conclude(self) -> str:
        """Makes this the thread's last report, and tells the user. Returns its code."""
        notices.newest.report = report = _core.merged(self._reports)
        notices.announce(report, is_of_build=True)
        return report.code

    def error(self, headline: str, original: BaseException | None, extension: str) -> BuildError:
        from .._api.errors import reported_error

        error = reported_error(headline, _core.merged(self._reports), original, extension)
        _errors.extend((extension, cause) for cause in error.diagnostics[:1])
        return error

    def proposal(self) -> Report:
        from .._api.report import report_from

        return report_from(_core.merged(self._reports).as_proposed())


def is_mapped(file: str) -> bool:
    return file in _mapped


def note_stock_build() -> None:
    notices.newest.report = None
    with contextlib.suppress(Fault):  # the build may be torch's because the core's process is gone
        notices.newest.report = _core.merged([])


def check_machine_without_torch() -> Report:
    from .._api.report import report_from
    from .._toolchain.trial import request_without_torch

    session = session_without_torch()
    return report_from(session.check(request_without_torch(session, os.devnull)))


def diagnose(lines: list[str]) -> tuple[Diagnostic, str]:
    """The cause that a traceback shows, and the name of that cause's exception class."""
    from importlib.machinery import PathFinder

    from .._protocol.findings import Diagnostic, public
    from .._protocol.state import state_in

    torch = torch_on_disk()
    facts = [f"torch.__version__ = {torch.version}"]
    # In either case, `torchmend rebuild` serves this environment.
    if PathFinder.find_spec("torchmend") or state_in().usual_prefix == sys.prefix:
        facts.append("torchmend.__version__ = installed")
    log = "\n".join([*facts, *lines]).encode(errors="replace")
    report = open_session(torch).explain_failure(Request(name="import"), log)
    return public(Diagnostic, report.diagnostics)[0], _core.exception_name(report.code)


# A setup.py that stops at a gate of its own.


class SetupVerdict(NamedTuple):
    held: Held | None  # set if the script is to run again
    variables: dict[str, str]
    assumed_gpus: list[int] | None
    last_words: list[str]


def _last_words(cause: object) -> list[str]:
    return [] if notices.report_cause(cause) else [_core.render_diagnostic(cause)]


def cuda_home() -> str | None:
    """The toolkit that torch shows to a script."""
    home = getattr(sys.modules.get("torch.utils.cpp_extension"), "CUDA_HOME", default_cuda_home())
    return os.fspath(home) if home else None


def judge_setup_run(script: str, seen: dict[str, Any]) -> SetupVerdict:
    """`seen` has fields of the core's SetupRun."""
    from .._protocol.messages import Held, Reported

    torch = torch_on_disk()
    torch.cuda_home = cuda_home()
    session = open_session(torch)
    session.fetch_with(fetch)
    verdict = session.judge_setup_run(_core.SetupRun(script=script, **seen))
    report = verdict.report
    if not verdict.run_again:
        return SetupVerdict(
            None, {}, None, [w for e in report.diagnostics[:1] for w in _last_words(e)]
        )
    reported = Reported(*notices.findings_of(report))
    held = Held(reported.repairs[0].code, report.notices()[0][0], reported)
    assumed = verdict.capabilities if verdict.answers_yes else None
    return SetupVerdict(held, verdict.variables, assumed, [])


def announce_held(held: Sequence[Held]) -> None:
    for each in held:
        from .._protocol import journal

        notices.say_once(each.text)
        journal.send(each.reported)


def record_script_needs(script: str, package: str, needs: list[bytes]) -> None:
    open_session().record_script_needs(script, package, needs)


def repair_script(repair: PythonRepair) -> bool:
    """Tells of a repair that the caller is about to make. False if repairs are off."""
    report = open_session(torch_on_disk()).python_repair(*repair)
    notices.announce(report)
    return bool(report.repairs)


def error_of_script(cause: Diagnostic, original: Exception) -> BuildError:
    """For a cause that Python has found, before any build has begun."""
    from .._api.errors import reported_error

    return reported_error(str(original), _core.failed_report([cause], []), original)


def tell_of_missing_requirements(names: list[str]) -> list[str]:
    """Returns any text to print last."""
    from .._protocol.findings import Diagnostic

    message = f"`setup.py install` no longer installs requirements: {', '.join(names)} left out"
    advice = "run `torchmend run -- pip install .` in its place"
    return _last_words(Diagnostic("build-dependency", "warning", message, names[0], help=advice))


def _errors_of(extensions: Collection[str]) -> list[tuple[str, Diagnostic]]:
    """Other names are those of a script's own probes. A check of the toolkit has no name."""
    return [each for each in _errors if each[0] in ("", *extensions)]


def has_unusable_build(extensions: Collection[str]) -> bool:
    """True if one of these has failed to build, or will not load."""
    found = notices.findings_of(notices.newest.report)[0] if notices.newest.report else []
    flaws = (_core.exception_name(each.code) for each in found if not each.repaired)
    return bool(_errors_of(extensions)) or "LoadError" in flaws


def tell_of_outlived_errors(script: str, extensions: Collection[str]) -> list[str]:
    """For a script whose commands have succeeded. Returns any text to print last."""
    errors = _errors_of(extensions)
    if not errors:
        return []
    from .._protocol import journal
    from .._protocol.findings import Diagnostic
    from .._protocol.messages import Outlived
    from .._protocol.state import state_in

    name, cause = errors[-1]
    _errors.clear()
    if not name and not torch_on_disk().cuda:
        return []  # with a torch for the CPU, doing without CUDA is the right thing
    journal.send(Outlived(state_in().step))
    lacking = f"the extension '{name}'" if name else "its CUDA code"
    return _last_words(
        Diagnostic(
            cause.code,
            "warning",
            f"the setup script went on after an error, so the package may lack {lacking}",
            cause.subject,
            script,
            evidence=cause.message,
            help="mend that error and install again; pip needs --force-reinstall --no-deps "
            "--no-cache-dir for that",
        )
    )


# Inductor and Triton, which run their own commands and keep their own caches.


def _ask(question: Callable[[_core.Session], Any]) -> Any:
    """Returns None after a fault inside torchmend."""
    try:
        with own_work():
            session = open_session(torch_on_disk())
            session.fetch_with(fetch)
            outcome = question(session)
    except Fault as fault:
        fault.tell()
        return None
    if outcome.report.ok and outcome.report.repairs:
        notices.newest.report = outcome.report
        notices.announce_in_family(session, outcome.report)
    return outcome


def _raise_explained(error: Exception, outcome: Any) -> NoReturn:
    """The exception keeps its type. Nothing is printed, since the caller may well go on."""
    from .._api.errors import error_for

    if outcome is None or outcome.report.ok or not outcome.report.diagnostics:
        raise error
    notices.newest.report = outcome.report
    raise error_for("", outcome.report, error) from None


class Lookup:
    """A search for a tool to use in place of one that has failed. `path` is "" if none is found."""

    def __init__(
        self,
        search: Literal[
            "replace_missing_compiler",
            "replace_compiler_of_result",
            "find_driver_folder",
            "replace_old_ptxas",
        ],
        *arguments: object,
    ) -> None:
        self._found = _ask(lambda session: getattr(session, search)(*arguments))
        self.path: str = self._found.path if self._found else ""
        self.version: str = self._found.version if self._found else ""

    def fail(self, error: Exception) -> NoReturn:
        """Raises the library's error, with the diagnosis if there is one."""
        _raise_explained(error, self._found)


def run_compiler(
    argv: Sequence[str],
    directory: str,
    as_stock: Callable[[], object],
    output_of: Callable[[Exception], bytes | None],
) -> None:
    """Runs a command by `as_stock`, and repairs it if that fails.

    `output_of` returns None for an exception that does not come from the compiler.
    """
    call = _core.CompilerCall(_core.Author.generator, argv, directory)
    known = _known.setdefault(argv[0], [])
    outcome = _ask(lambda session: session.run_call(call, known)) if known else None
    if outcome is None or not outcome.report.ok:
        error, output = None, None
        try:
            as_stock()
        except Exception as raised:
            reraise_if_from_signal_handler(raised)
            error, output = raised, output_of(raised)
            if output is None:
                raise
        outcome = outcome or _ask(lambda session: session.finish_call(call, output))
        if error is not None and not (outcome and outcome.report.ok):
            _raise_explained(error, outcome)
    if outcome is not None and len(outcome.repaired) > len(known):
        known[:] = outcome.repaired
