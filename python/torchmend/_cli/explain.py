"""`torchmend explain`: names the causes in a build log, or describes one code."""

from __future__ import annotations

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

from .. import _core
from .._api.explain import BINARY_STARTS, read
from .._api.settings import nearest
from .._protocol.findings import Diagnostic, public
from .._run.output import print_text
from .output import UsageError, print_json
from .usage import did_you_mean

_MOST_MISTAKES = 3


def main(arguments: argparse.Namespace) -> int:
    if arguments.code is not None:
        return _describe(arguments.code, arguments.json)
    if arguments.file is None and sys.stdin.isatty():
        raise UsageError("give a log file, pipe one in, or use - to paste one")
    try:
        if arguments.file and Path(arguments.file).is_file():
            with open(arguments.file, "rb") as file:
                if file.read(8).startswith(BINARY_STARTS):
                    raise UsageError(f"{arguments.file} is a library or an archive, not a log")
        reader = read(sys.stdin.buffer if arguments.file in (None, "-") else Path(arguments.file))
    except OSError as error:
        problem = f"cannot read {arguments.file}: {error.strerror}"
        if code := nearest(arguments.file or "", _core.all_codes(), cutoff=0.9):
            problem += f"; {did_you_mean('explain', '--code', code)}"
        raise UsageError(problem) from None
    except ValueError as error:
        raise UsageError(str(error)) from None
    diagnostics = public(Diagnostic, reader.finish())
    advice = None if diagnostics else reader.advice()
    if arguments.json:
        print_json({"diagnostics": [asdict(each) for each in diagnostics], "advice": advice})
    else:
        print_text(advice or _describe_all(diagnostics))
    return int(any(each.severity == "error" for each in diagnostics))


def _describe_all(diagnostics: list[Diagnostic]) -> str:
    """Later mistakes in the source often follow from the first, so most are only counted."""
    mistakes = [index for index, each in enumerate(diagnostics) if each.code == "source-error"]
    left_out = set(mistakes[_MOST_MISTAKES:])
    texts = [str(each) for index, each in enumerate(diagnostics) if index not in left_out]
    if left_out:
        texts.append(f"and {len(left_out)} more in the source; --json lists them")
    return "\n\n".join(texts)


def _describe(code: str, as_json: bool) -> int:
    codes = _core.all_codes()
    if code not in codes:
        related = [each for each in codes if code.lower() in each]
        advice = f"try one of: {', '.join(related or codes)}"
        if meant := nearest(code, codes):
            advice = did_you_mean("explain", "--code", meant)
        raise UsageError(f"there is no code '{code}'; {advice}")
    text = _core.describe_code(code)
    if as_json:
        print_json({"code": code, "exception": _core.exception_name(code), "description": text})
    else:
        print_text(text.rstrip())
    return 0
