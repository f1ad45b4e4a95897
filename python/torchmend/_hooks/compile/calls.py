"""Hands the core a command or a look-up of Inductor or Triton, and raises what they would."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..._api.faults import Fault, own_work, reraise_if_from_signal_handler
from ..._api.notices import announce_in_family, newest
from ..._api.session import open_session, torch_on_disk
from ..._core import Author, CallOutcome, CompilerCall, Diagnostic, FoundTool, Report, Session
from ..._protocol.family import FAMILY
from ..._toolchain.download import Fetcher

_Outcome = TypeVar("_Outcome", CallOutcome, FoundTool)

# For each compiler, what was repaired for it. Its later commands need not fail first.
_known: dict[str, list[Diagnostic]] = {}


def ask(
    question: Callable[[Session], _Outcome], again: Callable[[Session], _Outcome] | None = None
) -> _Outcome | None:
    """Gives None after a fault inside torchmend. `again` is asked once tools have been fetched."""
    try:
        with own_work():
            torch = torch_on_disk()
            session = open_session(torch)
            outcome = question(session)
            fetcher = Fetcher(session)
            while fetcher.has_fetched_for(outcome.report):
                outcome = (again or question)(session)
    except Fault as fault:
        fault.tell()
        return None
    if outcome.report.ok and outcome.report.repairs:
        newest.report = outcome.report
        announce_in_family(session, outcome.report, FAMILY)
    return outcome


def explained(error: Exception, report: Report) -> Exception:
    """An exception of the same type. Nothing is printed, since the caller may well go on."""
    from ..._api.errors import error_for

    newest.report = report
    return error_for("", report, error)


def run(
    argv: Sequence[str],
    directory: str,
    as_stock: Callable[[], object],
    output_of: Callable[[Exception], bytes | None],
) -> None:
    """`output_of` gives None for an exception that does not come from the compiler."""
    call = CompilerCall(Author.generator, argv, directory)
    known = _known.setdefault(argv[0], [])

    def run_repaired(session: Session) -> CallOutcome:
        return session.run_call(call, known)

    outcome = ask(run_repaired) if known else None
    if outcome is None or not outcome.report.ok:
        error, output = None, None
        try:
            as_stock()
        except Exception as raised:
            reraise_if_from_signal_handler(raised)
            error, output = raised, output_of(raised)
            if output is None:
                raise
        if outcome is None:
            outcome = ask(lambda session: session.finish_call(call, output), run_repaired)
        if error is not None and outcome is None:
            raise error
        if error is not None and outcome is not None and not outcome.report.ok:
            raise explained(error, outcome.report) from None
    if outcome is not None and len(outcome.repaired) > len(known):
        known[:] = outcome.repaired
