"""The `torchmend` command. Exit status: 0 fine, 1 problems found, 2 wrong usage."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from . import cache, doctor, explain, patch, run, toolchain
from .output import UsageError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="torchmend",
        description="Repairs PyTorch C++/CUDA extension builds, or says exactly why it cannot.",
    )
    parser.add_argument("--version", action="version", version=f"torchmend {__version__}")
    as_json = argparse.ArgumentParser(add_help=False)
    for each in (parser, as_json):
        each.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print versioned JSON"
        )
    commands = parser.add_subparsers(required=True, dest="subcommand", metavar="COMMAND")

    def add(name: str, summary: str, main: object) -> argparse.ArgumentParser:
        parents = [] if main in (run.main, patch.main) else [as_json]
        command = commands.add_parser(name, help=summary, description=summary, parents=parents)
        command.set_defaults(main=main)
        return command

    add("doctor", "show what builds would use here, and try a tiny one", doctor.main)

    what = add(
        "explain", "name the cause in a build log", explain.main
    ).add_mutually_exclusive_group()
    what.add_argument("file", nargs="?", metavar="FILE", help="the log; - or nothing reads stdin")
    what.add_argument("--code", help="describe one code instead")

    runner = add("run", "run a command with torchmend in its Python processes", run.main)
    runner.add_argument("--report", metavar="FILE", help="write diagnostics and repairs as JSON")
    runner.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...")

    patcher = add("patch", "print the diff that makes a build's repairs permanent", patch.main)
    patcher.add_argument("name", nargs="?", default="", metavar="NAME", help="one extension alone")

    actions = add("cache", "inspect or empty the build cache", cache.main).add_subparsers(
        required=True, dest="action", metavar="ACTION"
    )
    actions.add_parser("info", help="where it is and what it holds", parents=[as_json])
    actions.add_parser("clean", help="remove all that no running build needs", parents=[as_json])
    why = actions.add_parser("why", help="why an extension was last built", parents=[as_json])
    why.add_argument("name", metavar="NAME")

    summary = "fetch the tools that builds lack here, without root"
    actions = add("toolchain", summary, toolchain.main).add_subparsers(
        required=True, dest="action", metavar="ACTION"
    )
    install = actions.add_parser("install", help="fetch what is missing", parents=[as_json])
    install.add_argument("--yes", "-y", action="store_true", help="do not ask")
    install.add_argument("--dry-run", action="store_true", help="only show what would be fetched")
    actions.add_parser("list", help="show what has been fetched", parents=[as_json])
    remove = actions.add_parser("remove", help="delete what has been fetched", parents=[as_json])
    remove.add_argument("names", nargs="*", metavar="NAME", help="only these; the default is all")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv, argparse.Namespace(json=False))
    if hasattr(sys.stdout, "reconfigure"):
        # An ASCII locale usually means that none was set, and the terminal can show UTF-8.
        is_unset = sys.stdout.encoding.lower() in ("ascii", "ansi_x3.4-1968")
        sys.stdout.reconfigure(encoding="utf-8" if is_unset else None, errors="backslashreplace")
    try:
        return int(arguments.main(arguments))
    except UsageError as error:
        print(f"torchmend: error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        sys.stderr.close()
        return 1
    except KeyboardInterrupt:
        return 130
