from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

_Json = dict[str, Any]

NO_TOOLKIT: str
CONDA_PLATFORM: str
STAGING_VARIABLE: str
SUPPLY_VARIABLE: str
BUILD_MODULES: dict[str, str]

class LeftToTorch(Exception): ...

# What Python hands to the core. None stands for an empty string.

@dataclass
class TorchInstall:
    root: str | None = None
    version: str | None = None
    cuda: str | None = None
    cuda_home: str | None = None
    replaced_home: str | None = None

@dataclass
class PythonInstall:
    executable: str
    version: str
    prefix: str
    base_prefix: str
    include: str
    import_paths: Sequence[str]

@dataclass
class Context:
    environment: dict[bytes, bytes]
    working_directory: str
    python: PythonInstall = ...
    torch: TorchInstall = ...
    gpu_script: str = ""
    compat_headers: str = ""
    launcher: Sequence[str] = ()
    ninja_folders: Sequence[str] = ()

@dataclass
class InlinePiece:
    file: str
    first_line: int
    line_count: int
    label: str
    caller_file: str
    caller_line: int

class TorchCheck(Enum):
    architectures = 0
    toolkit_version = 1
    paths = 2

@dataclass
class Request:
    name: str = ""
    directory: str = ""
    verbose: bool = False
    is_jit: bool = True
    is_executable: bool = False
    is_first_call: bool = True
    torch_chose_targets: bool = False
    ninja_file: str = ""
    paths: Sequence[str] = ()
    pieces: Sequence[InlinePiece] = ()
    commands: Sequence[Sequence[str]] = ()
    script: str = ""
    project_sources: Sequence[str] = ()
    earlier_repairs: Sequence[Repair] = ()
    def refuse(self, check: TorchCheck, error: str) -> None: ...
    def copy(self) -> Request: ...

@dataclass
class SetupRun:
    script: str
    error: str
    sources: Sequence[str]
    was_told_yes: bool
    first_error: str | None
    can_run_again: bool

@dataclass
class CommandRun:
    status: int
    log: bytes
    was_interrupted: bool = False
    has_reported_error: bool = False
    repairs: Sequence[Repair] = ()
    suspects: Sequence[Diagnostic] = ()
    had_stand_in: bool = False
    other_python: PythonInstall = ...
    other_torch: TorchInstall = ...

@dataclass
class InstalledPackage:
    name: str
    version: str
    libraries: Sequence[str]
    source: str
    installer: str
    arguments: Sequence[str]

# What the core hands back.

class Diagnostic:
    """Has the fields of the public class of that name, as Repair has."""

    severity: str
    message: str

class Repair: ...

class Report:
    ok: bool
    code: str
    diagnostics: list[Diagnostic]
    repairs: list[Repair]
    log: str | None
    log_path: str
    failed_at_load: bool
    def as_success(self) -> Report: ...
    def as_proposed(self) -> Report: ...
    def add_note(self, note: str) -> None: ...
    def notices(self) -> list[tuple[str, bytes | None]]: ...
    def render(self, headline: bytes) -> str: ...

def merged(reports: list[Report]) -> Report: ...
def failed_report(diagnostics: list[Any], repairs: list[Any]) -> Report: ...
def render_diagnostic(diagnostic: object) -> str: ...
def exception_name(code: str) -> str: ...

class _Console(Protocol):
    def echo(self, output: bytes) -> None: ...
    def notice(self, text: bytes) -> None: ...
    def progress(self, text: bytes) -> None: ...

class RunTorchChecks:
    checks_compiler: bool

class OpenLibrary:
    hashed_file: str
    file: str
    preload: list[str]

class LoadResult:
    report: Report
    mapped: str
    def first_change(self, session: Session, directory: str) -> str: ...

class LoadJob:
    def __init__(self, session: Session, request: Request, console: _Console) -> None: ...
    def resume(self, error: str | None) -> RunTorchChecks | OpenLibrary | LoadResult: ...
    def close(self) -> None: ...

class ExtensionBuild:
    def __init__(self, session: Session) -> None: ...
    def run(self, request: Request, console: _Console) -> Report: ...
    def check(self, request: Request) -> Report: ...
    def needs_another_pass(self, has_succeeded: bool) -> bool: ...
    def make_objects_distinct(
        self, sources: list[str], objects: list[str]
    ) -> tuple[list[str], Report]: ...

class CommandKind(Enum):
    installer = 0
    uv_installer = 1
    hooked_script = 2
    shell = 3
    other = 4

class CommandJob:
    kind: CommandKind
    allows_stand_in: bool
    def __init__(self, session: Session, argv: Sequence[str]) -> None: ...
    def next_variables(self) -> dict[str, str] | None: ...
    def observe(self, run: CommandRun) -> None: ...
    def report(self) -> Report: ...

class SetupVerdict:
    run_again: bool
    report: Report

class FileChange:
    path: bytes
    before: bytes
    after: bytes

class Patch:
    changes: list[FileChange]
    remarks: list[str]

class MissingTools:
    label: str  # "" if nothing is missing
    rough_megabytes: int
    includes_cuda: bool
    obstacle: str

class PackageSet:
    specs: list[str]
    dependencies: str | None
    is_optional: bool
    folder: str

class Download:
    label: str
    is_noted: bool
    name: str
    cuda: str
    sets: list[PackageSet]
    obstacle: str

class DownloadOffer:
    with_cuda: bool
    has_consent: bool

class Session:
    def __init__(self, context: Context) -> None: ...
    def check(self, request: Request) -> Report: ...
    def explain_failure(
        self, request: Request, log: bytes, missing_source: str | None
    ) -> Report: ...
    def correct_cuda_home(self) -> tuple[str, Report]: ...
    def require_toolkit(self) -> tuple[str, Report]: ...
    def require_ninja(self) -> Report: ...
    def usable_build_folder(self, wanted: str, is_default: bool) -> tuple[str, Report]: ...
    def write_inline_source(self, directory: str, name: str, text: bytes) -> str: ...
    def find_patch(self, name: str) -> Patch: ...
    def judge_setup_run(self, run: SetupRun) -> SetupVerdict: ...
    def judge_torch_loan(self, excluded_by: str) -> Report: ...
    def warn_of_missing_torch(self) -> Report: ...
    def judge_module_loan(self, name: str) -> Report: ...
    def missed_module(self, name: str) -> Diagnostic: ...
    def check_installed(self, package: InstalledPackage) -> Diagnostic | None: ...
    def complaints(self) -> list[str]: ...
    def is_mapped(self, file: str) -> bool: ...
    def native_flags(self) -> list[str]: ...
    def inventory(self) -> _Json: ...
    def recall(self, key: str) -> bytes | None: ...
    def remember(self, key: str, answer: bytes) -> None: ...
    def work_folder(self) -> str: ...
    def temporary_path(self, folder: str) -> str: ...
    def cache_notices(self) -> Report: ...
    def cache_info(self) -> _Json: ...
    def cache_why(self, name: str) -> _Json | None: ...
    def cache_clean(self) -> int: ...
    def look_again(self, staging: str | None) -> None: ...
    def toolchains_folder(self) -> str: ...
    def toolchains(self) -> list[_Json]: ...
    def toolchain_variables(self) -> dict[str, str]: ...
    def missing_tools(self, with_cuda: bool) -> MissingTools: ...
    def offer_for(self, request: Request, failure: Report) -> DownloadOffer | None: ...
    def forget_need(self, download: Download) -> None: ...
    def plan_downloads(
        self, missing: MissingTools, versions: dict[str, list[str]]
    ) -> list[Download]: ...
    def finish_toolchain(
        self, download: Download, folder: str, packages: list[str]
    ) -> dict[str, str]: ...

class LogReader:
    def feed(self, piece: bytes) -> None: ...
    def finish(self) -> list[Diagnostic]: ...

def launch(context: Context, argv: list[str]) -> tuple[int, bytes]: ...
def uv_subcommand(argv: Sequence[str]) -> str: ...
def index_options(argv: Sequence[str]) -> list[str]: ...
def option_values(argv: Sequence[str], name: str, letter: str) -> list[str]: ...
def packages_to_look_up() -> list[str]: ...
def open_memory_file() -> int: ...
def check_log_size(size: int) -> None: ...
def describe_code(name: str) -> str: ...
def codes_markdown() -> str: ...
def no_cause_advice() -> str: ...
def all_codes() -> list[str]: ...
