"""Every value that passes between torchmend's processes, and their form as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from .findings import Diagnostic, Repair

# Whose torch a step of a package's build uses.
OPEN = "open"  # it has none of its own, and has not asked for one yet
LENT = "lent"  # the target's
KEPT = "kept"  # its own, with no other to try
TRIED = "tried"  # its own or none; a loan follows if that fails
FALLBACK = "fallback"  # its own or none, because it has failed with the loan


@dataclass
class Target:
    """The environment that an installer installs into."""

    python: str
    prefix: str
    folders: list[str]  # where its packages are
    installer: Sequence[str] = ()  # the words before "install"; later ones may hold passwords
    process: int = 0  # the installer's
    version: str = ""  # its Python's, such as "3.9.18"
    base_prefix: str = ""
    include: str = ""
    sites: Sequence[str] = ()  # where an installer puts packages, unless it is told otherwise
    user_site: str = ""
    is_managed: bool = False  # by another tool than pip (PEP 668)
    lock_file: str = ""  # that of Poetry, PDM or pixi, if one of those is the installer

    @property
    def short_version(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def markers(self) -> dict[str, str]:
        """What a requirement's marker sees there that it may not see in this Python."""
        full = self.version.rstrip("+")
        return {"extra": "", "python_version": self.short_version, "python_full_version": full}

    @property
    def is_uv(self) -> bool:
        return list(self.installer[1:]) == ["pip"]


@dataclass
class Held:
    """The notice of a repair, which is given once the repair has worked."""

    code: str
    text: str
    reported: Reported


@dataclass
class SetupRetry:
    """What a setup script that has been run again must know of its earlier runs."""

    held: Sequence[Held] = ()
    gpu_variables: Sequence[str] = ()  # set to make up for the GPU that it cannot see
    assumed_gpus: Sequence[int] | None = None  # it is told of a GPU, and of these capabilities
    trial_log: int | None = None  # a descriptor, once it has gone on without its CUDA sources
    extensions: str = ""  # digests of what it then gave to setup()
    metadata: str = ""
    trial_outcome: int = 0  # of a trial that has not worked


@dataclass
class State:
    """What a process inherits from those above it."""

    # From `torchmend run`.
    runner: str = ""  # its Python
    chosen_python: str = ""  # the value of its --python
    usual_prefix: str = ""  # the command's environment, if `rebuild` finds it without --python
    can_ask: bool = False  # it has a terminal to put a question on
    is_whole_command: bool = False  # nothing but an installer runs before the packages are checked
    is_rebuild: bool = False  # the installer builds one package again, and resolves nothing
    is_of_misfit: bool = False  # the package's earlier build does not fit the target's torch
    told_mistakes: Sequence[str] = ()  # in the settings, which it has warned of
    # From a `torchmend run` that supervises its command.
    journal: str = ""
    supervisor: int = 0
    stderr: str = ""  # the `file_identity` of the stderr that it gave to the command
    shows_progress: bool = False  # it can draw a progress line beside the command's output
    # From an installer, and from a step of a package's build.
    target: Target | None = None
    frontend: int = 0  # the process that called the step's PEP 517 hook
    step: int = 0  # the step's process
    choice: str = OPEN
    is_in_configure: bool = False  # torchmend already serves a CMake configure step above
    # From a program, for its Inductor workers.
    family: str = ""
    notice_descriptor: int = 0  # a copy of the program's stderr
    notice_file: str = ""  # its `file_identity`
    # From a toolchain's installation, for its trial build.
    staging: str = ""
    # From this process, before it was restarted.
    restarted: int = 0  # its ID, which exec keeps and no child has
    fixes: Sequence[str] = ()
    setup: SetupRetry | None = None


@dataclass
class Notice:
    text: str


@dataclass
class Progress:
    """Replaces a process's progress line. It is sent once a second."""

    process: int
    wordings: str  # one on each line, the longest first; "" removes the line


@dataclass
class Reported:
    """The warnings and repairs of something that has succeeded."""

    diagnostics: list[Diagnostic]
    repairs: list[Repair]
    is_of_build: bool = False


@dataclass
class Warned:
    """A warning to print last."""

    diagnostic: Diagnostic


@dataclass
class Failed:
    """An error to print last, if the command fails."""

    text: str
    diagnostics: list[Diagnostic]
    repairs: Sequence[Repair] = ()
    log_path: str = ""
    extension: str = ""
    step: int = 0


@dataclass
class Outlived:
    """The errors of this step have not ended the package's build."""

    step: int


@dataclass
class Suspected:
    """A build has looked for a module in vain, which may explain a later failure."""

    diagnostic: Diagnostic


@dataclass
class TorchUsed:
    step: int
    version: str  # "" if the step found none
    choice: str
    wishes: list[str]  # the requirements on torch that bear on this build
    target: Target
    is_users_choice: bool = False  # the user's configuration has ruled the target's torch out


@dataclass
class WheelWritten:
    step: int
    name: str
    version: str
    variables: Sequence[str] = ()  # the names of those that are set, and that the project mentions


@dataclass
class VersionPromised:
    """A step has written metadata with this version, which the wheel must have too."""

    name: str
    version: str


@dataclass
class ModuleWanted:
    """Every later build of the command is to be supplied with this module."""

    name: str


@dataclass
class Question:
    """Asks the supervisor for the user's `Consent`."""

    text: str


@dataclass
class Consent:
    request: Question
    is_given: bool


@dataclass
class OwnTorch:
    """Asks the supervisor for the `Wishes` of a step that has a torch of its own."""

    step: int
    project: str
    root: str
    version: str
    target: Target


@dataclass
class Wishes:
    request: OwnTorch
    requirements: list[str]
    excluding: str  # the one that rules the target's torch out, or ""
    is_users: bool = False  # that one comes from the user's configuration, and so it holds
    replaces_torch: bool = False  # the package needs another torch to run, too


_TYPES = {name: each for name, each in globals().items() if hasattr(each, "__dataclass_fields__")}


def encode(message: object) -> str:
    """One line of JSON. A field that has its default is left out."""

    def as_object(value: Any) -> dict[str, Any]:
        names = [each.name for each in fields(value) if getattr(value, each.name) != each.default]
        return {"type": type(value).__name__, **{name: getattr(value, name) for name in names}}

    return json.dumps(message, default=as_object)


def decode(text: str | bytes) -> Any:
    """Returns None for text that is no message, such as one from another version of torchmend."""
    try:
        return json.loads(text, object_hook=lambda given: _TYPES[given.pop("type")](**given))
    except (KeyError, TypeError, ValueError):
        return None
