"""`torchmend doctor`. Torch is imported only in a child, so a broken one cannot take us down."""

from __future__ import annotations

import argparse
import json
import os
import sys

from .. import __version__, _trial
from .._core import Session
from .._findings import Diagnostic, Json
from .._session import open_session, torch_on_disk
from .output import print_json, print_text


def main(arguments: argparse.Namespace) -> int:
    torch = torch_on_disk()
    torch.cuda_home = _trial.default_cuda_home()
    session = open_session(torch)
    inventory = session.inventory()
    trial = _verdict(session, inventory.pop("fingerprint"))
    fields = {
        "ok": trial["ok"] and not trial["torch_error"],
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
    }
    print_json(fields) if arguments.json else print_text("\n".join(_screen(fields)))
    return 0 if fields["ok"] else 1


def _verdict(session: Session, fingerprint: str) -> Json:
    """Returns the trial build's verdict, from the cache if possible.

    Only a success is cached, with torch working or absent. Any change to the machine might cure a
    failure, and the fingerprint would not always show it.
    """
    if known := session.recall(fingerprint):
        return dict(json.loads(known))
    verdict = _trial.run(session, dict(os.environ))
    if verdict["ok"] and (not verdict["torch_error"] or "named 'torch'" in verdict["torch_error"]):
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
    applied = [each for each in fields["repairs"] if each["outcome"] == "applied"]
    for repair in applied:
        change = f"[{repair['code']}] {repair['description']}"
        lines += _rows("repair", [change, f"to make it permanent: {repair['permanent_fix']}"])
    repaired = {each["code"] for each in applied}
    standing = [each for each in fields["diagnostics"] if each["code"] not in repaired]
    return lines + [str(Diagnostic(**each)) for each in standing[:2]]
