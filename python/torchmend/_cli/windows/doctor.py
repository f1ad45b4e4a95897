"""`torchmend doctor` on Windows. Torch is imported only in a child, as it may be broken."""

from __future__ import annotations

import argparse
import contextlib
import glob
import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

from ... import __version__, _core
from ..._api.explain import explain
from ..._api.session import torch_of
from ..._protocol.findings import Diagnostic, Json, public
from ..._protocol.messages import Target
from ..._run.installers import environments, installed
from ..._run.output import print_text
from ..._windows import sightings, trial
from ..._windows.failures import errors_in
from ..output import counted, print_json

# What torch raises where it builds a setup.py in a prompt that setuptools would set up again.
_SDK_REFUSAL = "UserWarning: the VC environment is activated but DISTUTILS_USE_SDK is not set"


class _Package(NamedTuple):
    name: str
    version: str
    libraries: list[str]
    is_from_index: bool


def main(arguments: argparse.Namespace) -> int:
    target = environments.chosen(arguments.python)
    fields, obstacles = _survey(target)
    if not arguments.json:
        print_text("\n".join(_tool_lines(fields)))
    fields.update(_judge(target, fields["torch"], obstacles))
    if arguments.json:
        print_json({"ok": not any(_failures(fields)), **fields})
    else:
        print_text("\n".join(_conclusion(fields)))
    return int(any(_failures(fields)))


def _survey(target: Target) -> tuple[Json, list[Diagnostic]]:
    torch = torch_of(target)
    found = _core.survey_windows(sightings.look_around(target, torch.cuda))
    files = {name: found[name] for name in ("header", "library")}
    fields = {
        "torchmend": __version__,
        "python": {"version": target.version, "path": target.python, **files},
        "torch": {"version": torch.version, "cuda": torch.cuda, "path": torch.root, "error": None},
        "toolkits": found["toolkits"],
        "compilers": found["compilers"],
    }
    return fields, public(Diagnostic, found["obstacles"])


def _judge(target: Target, torch: Json, obstacles: list[Diagnostic]) -> Json:
    if not torch["path"]:
        return {"trial": None, "packages": [], "diagnostics": [*map(asdict, obstacles)]}
    tried = trial.run(target.python, bool(torch["cuda"]))
    if tried.ok:  # load() does not compare the toolkit with torch, and a setup.py does
        causes = [each for each in obstacles if each.code == "toolkit-mismatch"]
    else:
        known = {each.code for each in obstacles}
        causes = [*obstacles, *(e for e in errors_in(tried.output)[:1] if e.code not in known)]
    if "VSCMD_ARG_TGT_ARCH" in os.environ and "DISTUTILS_USE_SDK" not in os.environ:
        causes += explain(_SDK_REFUSAL)
    misfits = _core.check_windows_packages(torch["path"], torch["version"], [*_packages(target)])
    return {
        "torch": {**torch, "error": None if tried.has_imported_torch else tried.last_line},
        "trial": {"ok": tried.ok, "error": None if tried.ok else tried.last_line},
        "packages": [*map(asdict, public(Diagnostic, misfits))],
        "diagnostics": [*map(asdict, causes)],
    }


def _packages(target: Target) -> Iterator[_Package]:
    for name, package in installed.packages_in(target.folders).items():
        with contextlib.suppress(OSError, ValueError, KeyError):
            files = [*installed.files_of(package, ".pyd"), *installed.files_of(package, ".dll")]
            # An egg has no list of files, and an editable install has them among its sources.
            if installed.is_editable(package) or not package.read_text("RECORD"):
                for top in map(glob.escape, installed.tops_of(package)):
                    files += glob.glob(f"{top}.*pyd") + glob.glob(f"{top}/**/*.pyd", recursive=True)
            if files and name != "torch":
                is_from_index = installed.installer_of(package) not in ("", "conda")
                is_from_index = is_from_index and not installed.origin_of(package)
                yield _Package(package.metadata["Name"], package.version, files, is_from_index)


def _rows(title: str, *lines: str) -> list[str]:
    return [f"{'' if at else title:<10} {line}" for at, line in enumerate(lines or ["none"])]


def _tool_lines(fields: Json) -> Iterator[str]:
    python, torch = fields["python"], fields["torch"]
    kind = f"CUDA {torch['cuda']}" if torch["cuda"] else "no CUDA"
    about_torch = f"{torch['version'] or 'unknown version'}, {kind} ({torch['path']})"
    yield from _rows("python", "{version} ({path})".format(**python))
    yield from _rows("headers", python["header"] or "missing")
    yield from _rows("library", python["library"] or "missing")
    yield from _rows("torch", about_torch if torch["path"] else "not installed")
    for name in ("toolkits", "compilers"):
        lines = (
            f"{each['label']}: {'will be used; ' * each['chosen']}{each['reason']}"
            for each in fields[name]
        )
        yield from _rows(name, *lines)


def _conclusion(fields: Json) -> Iterator[str]:
    if fields["trial"]:
        if fields["torch"]["error"]:
            yield from _rows("import", f"torch cannot be imported: {fields['torch']['error']}")
        else:
            yield from _rows("trial", fields["trial"]["error"] or "compiled, linked and loaded")
        count = len(fields["packages"])
        yield from _rows("packages", f"{count} must be replaced" if count else "all fit this torch")
    for cause in [*fields["diagnostics"], *fields["packages"]]:
        yield f"\n{Diagnostic(**cause)}"
    yield ""
    failures = "; ".join(_failures(fields))
    kinds = "C++ and CUDA" if fields["torch"]["cuda"] else "C++"
    ready = f"ready: {kinds} extensions build here"
    yield from _rows("verdict", f"not ready: {failures}" if failures else ready)


def _failures(fields: Json) -> Iterator[str]:
    code = "".join(f" [{each['code']}]" for each in fields["diagnostics"][:1])
    if not fields["torch"]["path"]:
        yield f"torch is not installed for {fields['python']['path']}"
    elif fields["torch"]["error"]:
        yield "torch cannot be imported"
    elif not fields["trial"]["ok"]:
        yield f"load() fails{code}"
    elif code:
        yield f"setup.py fails{code}"
    if fields["packages"]:
        yield f"{counted(len(fields['packages']), 'package')} must be replaced"
