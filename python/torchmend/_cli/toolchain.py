"""`torchmend toolchain install`, `list` and `remove`."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
import textwrap
from pathlib import Path

from .._api.notices import say
from .._api.session import open_session
from .._api.settings import nearest
from .._core import MissingTools, Session
from .._hooks import CPP_EXTENSION
from .._protocol.findings import Json
from .._protocol.journal import is_yes
from .._protocol.state import lending_torchmend
from .._run.installers import environments
from .._run.output import print_text
from .._toolchain import folder as toolchains
from .._toolchain import solver
from .._toolchain.channel import FetchError, channel_name
from .._toolchain.installer import LICENCE, Installer, Order, megabytes, rough_order, size_of
from .output import UsageError, print_json
from .usage import did_you_mean


def main(arguments: argparse.Namespace) -> int:
    action = {"install": _install, "list": _list, "remove": _remove}[arguments.action]
    try:
        fields, text = action(arguments)
    except FetchError as error:
        fields, text = {"ok": False, "error": str(error)}, ""
        print(f"torchmend: error: {error}", file=sys.stderr)
    if arguments.json:
        print_json(fields)
    elif text:
        print_text(text)
    return 0 if fields.get("ok", True) else 1


def _session_with_torch() -> Session:
    """torch is imported, as the libstdc++ that it loads decides which g++ will do."""
    try:
        module = importlib.import_module(CPP_EXTENSION)
    except Exception as error:
        raise FetchError(
            f"the tools must fit torch, so install one that {sys.executable} can import: {error}"
        ) from error
    from .._hooks.cpp_extension.call import torch_of

    return open_session(torch_of(module, module.CUDA_HOME))


def _install(arguments: argparse.Namespace) -> tuple[Json, str]:
    if not environments.is_own(target := environments.chosen(arguments.python)):
        # Only that Python can import its torch.
        start = "import sys; from torchmend import _cli; sys.exit(_cli.main())"
        variables = lending_torchmend(os.environ, chosen_python=target.python)
        os.execve(target.python, [target.python, "-c", start, *sys.argv[1:]], variables)
    session = _session_with_torch()
    folder = session.toolchains_folder()
    shown: list[Order] = []
    has_consent = arguments.yes

    def asks(plan: str) -> bool:
        print_text(plan, sys.stderr if arguments.json else sys.stdout)
        if arguments.dry_run or has_consent:
            return not arguments.dry_run
        print("Fetch them? [y/N] ", end="", file=sys.stderr, flush=True)
        return is_yes(sys.stdin.readline())

    def approves(orders: list[Order]) -> bool:
        shown.extend(orders)
        return asks(_describe(orders, folder))

    installer = Installer(session, True, approves)
    try:
        missing = installer.missing()
    except FetchError as error:
        # With no nvcc to be had, C++ extensions can still be served.
        installer.with_cuda = False
        if not (missing := installer.missing()).label:
            raise
        say(f"warning: {error}")
    can_ask = sys.stdin is not None and sys.stdin.isatty()
    if missing.label and not (arguments.yes or arguments.dry_run or can_ask):
        raise UsageError(
            f"this machine lacks {missing.label}, and there is no terminal to ask on; --dry-run "
            "shows what would be fetched, and --yes fetches it"
        )
    advice = None
    if not missing.label:
        is_done = True
    elif solver.find(Path(folder)) and not missing.includes_cutlass:
        is_done = installer.run()
    else:  # the packages cannot be listed yet, so one rough question covers them all
        has_consent = asks(_describe_roughly(missing, folder))
        is_done = has_consent and installer.run()
        if arguments.dry_run and missing.uses_channel and not solver.find(Path(folder)):
            advice = f"to list the packages, first run: {solver.command_for(Path(folder))}"
    names = installer.installed
    fields = {
        "ok": is_done or arguments.dry_run,
        "directory": folder,
        "packages": [
            {"toolchain": order.download.name, "file": each.file, "bytes": each.size}
            for order in shown
            for each in order.packages
        ],
        "installed": names,
        "advice": advice,
    }
    if names:
        return fields, f"installed {', '.join(names)}; builds will now find them"
    if is_done:
        return fields, "nothing is missing"
    return fields, f"nothing was fetched; {advice}" if advice else "nothing was fetched"


def _describe_roughly(missing: MissingTools, folder: str) -> str:
    lines = [
        f"This machine lacks {missing.label}.",
        f"That takes {rough_order(missing, Path(folder))}",
    ]
    return "\n".join(lines + [LICENCE] * missing.includes_cuda)


def _describe(orders: list[Order], folder: str) -> str:
    lines = []
    for order in orders:
        download = order.download
        lines.append(f"{download.name}, for {download.label}: {megabytes(size_of([order]))}")
        labels = ", ".join(sorted(each.label.replace(" ", "=") for each in order.packages))
        lines += [f"  {line}" for line in textwrap.wrap(labels, 96, break_on_hyphens=False)]
    lines.append(f"{megabytes(size_of(orders))} from {channel_name()}, into {folder}")
    if any(order.has_nvidia_licence for order in orders):
        lines.append(LICENCE)
    return "\n".join(lines)


def _bytes_in(*folders: Path) -> int:
    return sum(path.lstat().st_size for folder in folders for path in folder.rglob("*"))


def _list(arguments: argparse.Namespace) -> tuple[Json, str]:
    session = open_session()
    found = [{**each, "bytes": _bytes_in(Path(each["path"]))} for each in session.toolchains()]
    lines = [
        f"{len(found) or 'no'} toolchain{'s' * (len(found) != 1)} in {session.toolchains_folder()}"
    ]
    for each in found:
        remark = f"  not used: {each['problem']}" if each["problem"] else ""
        lines.append(f"  {each['name']:<28}{megabytes(each['bytes']):>8}{remark}")
    if copies := solver.copies_in(Path(session.toolchains_folder())):
        lines.append(f"py-rattler, which fetches them, takes {megabytes(_bytes_in(*copies))} there")
    return {"directory": session.toolchains_folder(), "toolchains": found}, "\n".join(lines)


def _remove(arguments: argparse.Namespace) -> tuple[Json, str]:
    session = open_session()
    found = {each["name"]: Path(each["path"]) for each in session.toolchains()}
    if unknown := [name for name in arguments.names if name not in found]:
        there = f"there are {', '.join(found)}" if found else "there are none"
        if meant := nearest(unknown[0], list(found)):
            names = [meant if name == unknown[0] else name for name in arguments.names]
            there += f"; {did_you_mean('toolchain', 'remove', *names)}"
        raise FetchError(f"no toolchain is called {unknown[0]}; {there}")
    names = list(dict.fromkeys(arguments.names or found))
    copies = [] if arguments.names else solver.copies_in(Path(session.toolchains_folder()))
    folders = [found[name] for name in names] + copies
    size = _bytes_in(*folders)
    toolchains.remove(folders)
    gone = ", ".join(names + ["py-rattler"] * bool(copies))
    text = f"removed {gone}, {megabytes(size)}" if gone else "there is no toolchain"
    return {"removed": names, "freed_bytes": size}, text
