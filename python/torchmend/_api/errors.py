"""The exceptions. Each is also of the type that torch would have raised, so handlers still work."""

from __future__ import annotations

import contextlib
import copyreg
import functools
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, cast

from .._protocol import HAS_CORE
from .._protocol.codes import Code
from .._protocol.findings import SCHEMA_VERSION, Diagnostic, Json, Repair, public
from .notices import report_failure

if HAS_CORE:  # the classes here must import without it
    from .. import _core

# Built-in exceptions keep these outside __dict__.
_BUILT_IN_FIELDS = ("errno", "strerror", "filename", "filename2", "name", "path", "msg")


class BuildError(RuntimeError):
    """An extension could not be built or loaded."""

    code: Code = "unknown"
    extension: str | None = None
    diagnostics: Sequence[Diagnostic]
    repairs: Sequence[Repair]
    log: str | None = None
    log_path: str | None = None

    def __init__(self, *args: object) -> None:
        self.args = args
        self.diagnostics = []
        self.repairs = []

    def __str__(self) -> str:
        return BaseException.__str__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.args, _state_of(self))

    def to_dict(self) -> Json:
        return {
            "schema_version": SCHEMA_VERSION,
            "code": self.code,
            "extension": self.extension,
            "message": str(self),
            "diagnostics": [asdict(each) for each in self.diagnostics],
            "repairs": [asdict(each) for each in self.repairs],
            "log_path": self.log_path,
        }


class ToolchainError(BuildError):
    """The CUDA toolkit, a compiler or another tool is missing or does not fit."""


class FlagError(BuildError):
    """A flag, an input or an architecture is at fault."""


class CompileError(BuildError):
    """A source file does not compile."""


class LinkError(BuildError):
    """The objects do not link."""


class LoadError(BuildError):
    """The library does not load."""


class ResourceError(BuildError):
    """Memory, disk space, a permission or a cache entry is lacking."""


_CLASSES = {each.__name__: each for each in BuildError.__subclasses__()}
_CLASSES["BuildError"] = BuildError
for _public in _CLASSES.values():
    _public.__module__ = "torchmend"


def error_for(
    headline: str, report: _core.Report, original: BaseException | None = None
) -> BuildError:
    """The exception for a failed report; `original` is what torch raised or would have."""
    message = report.render(headline.encode(errors="replace"))
    state = {} if original is None else _state_of(original)
    if "msg" in state:
        state["msg"] = message
    state.update(
        code=report.code,
        diagnostics=public(Diagnostic, report.diagnostics),
        repairs=public(Repair, report.repairs),
        log=report.log,
        log_path=report.log_path or None,
    )
    torch_type = None if original is None else type(original)
    kind = _mixed(*cast(Any, (_CLASSES[_core.exception_name(report.code)], torch_type)))
    return _rebuild(kind, (message,), state)


def reported_error(
    headline: str, report: _core.Report, original: BaseException | None = None, extension: str = ""
) -> BuildError:
    """Like `error_for`, and `torchmend run` ends with this error if its command fails."""
    error = error_for(headline, report, original)
    error.extension = extension or None
    report_failure(f"torchmend.{type(error).__name__}: {error}", report, extension)
    return error


def _state_of(error: BaseException) -> Json:
    built_in = {name: getattr(error, name, None) for name in _BUILT_IN_FIELDS}
    return {**{name: value for name, value in built_in.items() if value is not None}, **vars(error)}


class _Mixed(type):
    """The metaclass of our errors that are also torch's. pickle cannot find those by name."""


@functools.cache
def _mixed(ours: Any, theirs: Any) -> Any:
    if theirs is None or issubclass(ours, theirs):
        return ours
    try:
        return _Mixed(ours.__name__, (ours, theirs), {"__module__": "torchmend"})
    except TypeError:  # a type that cannot be combined with RuntimeError
        return ours


# The class itself must survive pickling, as a DataLoader's worker sends it to its parent.
copyreg.pickle(_Mixed, lambda kind: (_mixed, kind.__bases__))


def _rebuild(kind: type[BuildError], args: tuple[object, ...], state: Json) -> BuildError:
    error = kind(*args)
    for name, value in state.items():
        with contextlib.suppress(AttributeError):
            setattr(error, name, value)
    return error
