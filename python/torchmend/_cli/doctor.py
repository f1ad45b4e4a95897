"""`torchmend doctor`. Torch is imported only in a child, so a broken one cannot take us down."""

from __future__ import annotations

import argparse
import json
import os
import sys
from dataclasses import asdict

from .. import __version__
from .._api.session import session_without_torch, torch_on_disk
from .._core import Session
from .._protocol.findings import Diagnostic, Json, public
from .._run.installers import target
from .._run.installers.installed import check_all_packages
from .._run.output import print_text
from .._toolchain import trial as trial_build
from .output import print_json

_OTHER_BUILDS = {"setup_py": "setup.py", "compile": "compile"}


def main(arguments: argparse.Namespace) -> int:
    torch, session = torch_on_disk(), session_without_torch()
    inventory = session.inventory()
    trial = _verdict(session, inventory.pop("fingerprint"))
    others = {name: trial.get(name) for name in _OTHER_BUILDS}
    packages = public(Diagnostic, check_all_packages(session, target.of_this_python()))
    can_install = others["setup_py"] is None or others["setup_py"]["ok"]
    fields = {
        "ok": trial["ok"] and not trial["torch_error"] and can_install and not packages,
        "torchmend": __version__,
        "python": {"version": sys.version.split()[0], "path": sys.executable},
        "torch": {
            "version": torch.version or None,
            "cuda": torch.cuda,
            "path": torch.root or None,
            "error": trial["torch_error"],
        },
        **inventory,
        "trial": {"ok": trial["ok"], "error": trial.get("crash")},
        "diagnostics": trial["diagnostics"],
        "repairs": trial["repairs"],
        **others,
        "packages": [*map(asdict, packages)],
    }
    print_json(fields) if arguments.json else print_text("\n".join(_screen(fields)))
    return 0 if fields["ok"] else 1


def _verdict(session: Session, fingerprint: str) -> Json:
    """Returns the trial build's verdict, from the cache if possible.

    Only a success is cached, with torch working or absent. Any change to the machine might cure a
    failure, and the fingerprint would not always show it.
    """
    known = json.loads(session.recall(fingerprint) or "{}")
    if known.get("torch_error") or "compile" in known:
        return dict(known)
    verdict = trial_build.run(session, dict(os.environ), scope="all")
    is_ok = verdict["ok"] and not any(
        verdict.get(name, {}).get("diagnostics") for name in _OTHER_BUILDS
    )
    if is_ok and (not verdict["torch_error"] or "named 'torch'" in verdict["torch_error"]):
        session.remember(fingerprint, json.dumps(verdict).encode())
    return verdict


def _rows(title: str, lines: list[str]) -> list[str]:
    return [
        f"{title if index == 0 else '':<10} {line}" for index, line in enumerate(lines or ["none"])
    ]


def _candidates(candidates: list[Json]) -> list[str]:
    return [
        f"{each['label']}: {'will be used; ' if each['chosen'] else ''}{each['reason']}"
        for each in candidates
    ]


def _screen(fields: Json) -> list[str]:
    torch, trial = fields["torch"], fields["trial"]
    about_torch = ["not installed"]
    if torch["path"]:
        kind = f"CUDA {torch['cuda']}" if torch["cuda"] else "no CUDA"
        about_torch = [f"{torch['version']}, {kind} ({torch['path']})"]
        about_torch += [f"cannot be imported: {torch['error']}"] if torch["error"] else []
    gpus = [f"{fields['gpus'].count(name)} x {name}" for name in dict.fromkeys(fields["gpus"])]
    verdict = "compiled, linked and loaded" if trial["ok"] else trial["error"] or "failed"
    lines = [
        *_rows("python", ["{version} ({path})".format(**fields["python"])]),
        *_rows("torch", about_torch),
        *_rows("driver", [f"for CUDA up to {fields['driver']}"] if fields["driver"] else []),
        *_rows("GPUs", gpus),
        *_rows("toolkits", _candidates(fields["toolkits"])),
        *_rows("compilers", _candidates(fields["compilers"])),
        *_rows("trial", [verdict + (", without torch" if torch["error"] else "")]),
    ]
    others = {title: fields[name] for name, title in _OTHER_BUILDS.items() if fields[name]}
    for title, other in others.items():
        lines += _rows(title, [other["verdict"]])
    if torch["path"]:
        count = len(fields["packages"])
        lines += _rows(
            "packages", [f"{count} must be reinstalled" if count else "all fit this torch"]
        )
    repairs = [
        *fields["repairs"],
        *(each for other in others.values() for each in other["repairs"]),
    ]
    by_change = {each["description"]: each for each in repairs if each["outcome"] == "applied"}
    applied = by_change.values()
    for repair in applied:
        change = f"[{repair['code']}] {repair['description']}"
        lines += _rows("repair", [change, f"to make it permanent: {repair['permanent_fix']}"])
    repaired = {each["code"] for each in applied}
    standing = [each for each in fields["diagnostics"] if each["code"] not in repaired]
    failures = [each for other in others.values() for each in other["diagnostics"][:1]]
    # A warning of load() may be an error of setup.py, and is then shown only as that.
    standing = [each for each in standing[:2] if each["code"] not in {f["code"] for f in failures}]
    causes = {each["code"]: each for each in [*standing, *failures]}
    return lines + [str(Diagnostic(**each)) for each in [*causes.values(), *fields["packages"]]]
