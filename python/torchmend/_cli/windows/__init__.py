"""The commands on Windows, where torchmend explains failures but repairs none."""

from __future__ import annotations

import argparse
import sys

from ..usage import Command
from . import doctor, run

_NEED_LINUX = ("rebuild", "patch", "cache", "toolchain")


def complete(root: Command) -> None:
    root.parser.description = "Says why a PyTorch C++/CUDA extension build fails."
    root.parser.epilog = "On Windows, torchmend repairs nothing."

    summary = "show what builds would use here, and try a tiny one"
    meaning = "the Python to work on, or its environment's folder"
    examiner = root.add("doctor", summary, doctor.main).parser
    examiner.add_argument("--python", metavar="PATH", help=meaning)

    runner = root.add("run", "run a command, and explain its failure", run.main, False).parser
    runner.usage = "%(prog)s [-h] [--report FILE] -- COMMAND..."
    runner.epilog = None  # its examples are of repairs
    runner.add_argument("--report", metavar="FILE", help="write the diagnostics as JSON")
    runner.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND...", help="a program and its words"
    )

    for name in _NEED_LINUX:
        parser = root.add(name, "only on Linux", _refuse).parser
        parser.epilog = None
        parser.prefix_chars = "\0"  # so that its options get the same answer
        parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)


def _refuse(arguments: argparse.Namespace) -> int:
    print(f"torchmend: error: `{arguments.action}` works only on Linux", file=sys.stderr)
    return 1
