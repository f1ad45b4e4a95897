"""`torchmend doctor`. Torch is imported only in a child, so a broken one cannot take us down."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from dataclasses import asdict

from .. import __version__
from .._api.session import session_without_torch, torch_of
from .._core import Session
from .._protocol.findings import Json
from .._protocol.messages import Target
from .._protocol.state import lending_torchmend
from .._run.installers import environments
from .._run.installers.fitness import misfits
from .._toolchain import trial as trial_build
from .doctor_screen import OTHER_BUILDS, Screen
from .output import print_json


def main(arguments: argparse.Namespace) -> int:
    target = environments.chosen(arguments.python)
    if arguments.json:
        fields = _examine(target, lambda fields: None)
        print_json(fields)
    else:
        with Screen(environments.rebuild_command(target)) as screen:
            fields = _examine(target, screen.show)
    return 0 if fields["ok"] else 1


def _examine(target: Target, show: Callable[[Json], None]) -> Json:
    """Returns the fields of the JSON form, and shows them each time that more are known."""
    torch, session = torch_of(target), session_without_torch(target)
    fields: Json = {
        "torchmend": __version__,
        "python": {"version": target.version, "path": target.python},
        "torch": {"version": torch.version or None, "cuda": torch.cuda, "path": torch.root or None},
    }
    show(fields)
    fields.update(session.inventory())
    show(fields)

    def hear(verdict: Json) -> None:
        fields["torch"]["error"] = verdict["torch_error"]
        fields["trial"] = {"ok": verdict["ok"], "error": verdict.get("crash")}
        for name in ("diagnostics", "repairs", *OTHER_BUILDS):
            if name in verdict:
                fields[name] = verdict[name]
        show(fields)

    hear(_verdict(session, target, fields.pop("fingerprint"), hear))
    fields.update({name: fields.get(name) for name in OTHER_BUILDS})
    show(fields)
    packages = misfits(session, target).values()
    can_load = fields["trial"]["ok"] and not fields["torch"]["error"]
    can_install = fields["setup_py"] is None or fields["setup_py"]["ok"]
    is_ok = can_load and can_install and not packages
    fields = {"ok": is_ok, **fields, "packages": [*map(asdict, packages)]}
    show(fields)
    return fields


def _verdict(
    session: Session, target: Target, fingerprint: str, hear: Callable[[Json], None]
) -> Json:
    """Returns the trial build's verdict, from the cache if possible.

    Only a success is cached, with torch working or absent. Any change to the machine might cure a
    failure, and the fingerprint would not always show it.
    """
    known = json.loads(session.recall(fingerprint) or "{}")
    if known.get("torch_error") or "compile" in known:
        return dict(known)
    variables = dict(os.environ) if environments.is_own(target) else lending_torchmend(os.environ)
    verdict = trial_build.run(session, variables, scope="all", hear=hear, python=target.python)
    is_ok = verdict["ok"] and not any(
        verdict.get(name, {}).get("diagnostics") for name in OTHER_BUILDS
    )
    if is_ok and (not verdict["torch_error"] or "named 'torch'" in verdict["torch_error"]):
        session.remember(fingerprint, json.dumps(verdict).encode())
    return verdict
