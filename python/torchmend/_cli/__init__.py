"""The `torchmend` command. Exit status: 0 fine, 1 problems found, 2 wrong usage."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from .._api.settings import warn_of_mistakes
from .._protocol import CAN_REPAIR
from .._run.installers.environments import Unusable
from . import explain, help_texts
from .output import UsageError
from .usage import Command, parse


def _root() -> Command:
    root = Command(
        argparse.ArgumentParser(
            prog="torchmend",
            description="Repairs PyTorch C++/CUDA extension builds, or says exactly why it cannot.",
            epilog=help_texts.overview(),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    )
    root.parser.add_argument("--version", action="version", version=f"torchmend {__version__}")
    root.offer_json()
    return root


def _commands() -> Command:
    from . import cache, doctor, patch, rebuild, run, toolchain  # they need Linux

    root = _root()
    summary = "show what builds would use here, and try a tiny one"
    _offer_python(root.add("doctor", summary, doctor.main).parser)

    _offer_explain(root)

    summary = "run a command, and repair the builds inside it"
    runner = root.add("run", summary, run.main, has_json=False).parser
    runner.usage = "%(prog)s [-h] [--python PATH] [--report FILE] -- COMMAND..."
    _offer_python(runner)
    runner.add_argument("--report", metavar="FILE", help="write diagnostics and repairs as JSON")
    runner.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND...", help="a program and its words"
    )

    summary = "build again the installed packages that do not fit this torch or GPU"
    rebuilder = root.add("rebuild", summary, rebuild.main).parser
    rebuilder.add_argument("names", nargs="*", metavar="NAME", help="these, even if they fit")
    rebuilder.add_argument("--yes", "-y", action="store_true", help="do not ask")
    rebuilder.add_argument("--dry-run", action="store_true", help="only show the plan")
    _offer_python(rebuilder)

    summary = "print the diff that makes a build's repairs permanent"
    patcher = root.add("patch", summary, patch.main, has_json=False).parser
    patcher.add_argument("name", nargs="?", default="", metavar="NAME", help="one extension alone")

    actions = root.add("cache", "inspect or empty the build cache")
    actions.add("info", "list the cached extensions, and the cache's size", cache.info)
    actions.add("clean", "remove all that no running build needs", cache.clean)
    why = actions.add("why", "say why load() last built an extension", cache.why).parser
    why.add_argument("name", metavar="NAME", help="the name that was given to load()")

    actions = root.add("toolchain", "fetch the tools that builds lack here, without root")
    install = actions.add("install", "fetch what is missing", toolchain.main).parser
    install.add_argument("--yes", "-y", action="store_true", help="do not ask")
    install.add_argument("--dry-run", action="store_true", help="only show what would be fetched")
    _offer_python(install)
    actions.add("list", "show what has been fetched", toolchain.main)
    remove = actions.add("remove", "delete what has been fetched", toolchain.main).parser
    remove.add_argument("names", nargs="*", metavar="NAME", help="only these; the default is all")
    return root


def _commands_on_windows() -> Command:
    from . import windows

    root = _root()
    _offer_explain(root)
    windows.complete(root)
    return root


def _offer_explain(root: Command) -> None:
    explainer = root.add("explain", "name the cause in a build log", explain.main)
    what = explainer.parser.add_mutually_exclusive_group()
    what.add_argument("file", nargs="?", metavar="FILE", help="the log; - or nothing reads stdin")
    what.add_argument("--code", help="describe one code instead")


def _offer_python(parser: argparse.ArgumentParser) -> None:
    meaning = "the Python to work on, or its environment's folder"
    parser.add_argument("--python", metavar="PATH", help=meaning)


def main(argv: Sequence[str] | None = None) -> int:
    if hasattr(sys.stdout, "reconfigure"):
        # An ASCII locale usually means that none was set, and the terminal can show UTF-8.
        is_unset = sys.stdout.encoding.lower() in ("ascii", "ansi_x3.4-1968")
        sys.stdout.reconfigure(encoding="utf-8" if is_unset else None, errors="backslashreplace")
    warn_of_mistakes()
    try:
        commands = _commands() if CAN_REPAIR else _commands_on_windows()
        arguments = parse(commands, list(sys.argv[1:] if argv is None else argv))
        return int(arguments.main(arguments))
    except (UsageError, Unusable) as error:
        print(f"torchmend: error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        sys.stderr.close()
        return 1
    except KeyboardInterrupt:
        return 130
