"""Words what `torchmend doctor` finds, and prints each line as soon as it is known."""

from __future__ import annotations

from collections.abc import Iterator

from .._api.notices import Console
from .._hooks import is_switched_off
from .._protocol.findings import Diagnostic, Json
from .._run.output import print_text
from .output import counted

OTHER_BUILDS = {"setup_py": "setup.py", "compile": "compile"}
# The fields in the order in which they are found, with what a terminal shows meanwhile.
_STAGES = {
    "compilers": "looking for GPUs, toolkits and compilers",
    "trial": "building a tiny extension",
    "setup_py": "checking a setup.py",
    "compile": "checking torch.compile",
    "packages": "reading the installed packages",
}


class Screen:
    def __init__(self, rebuild_command: str) -> None:
        self._console, self._printed = Console(), 0
        self._known = {"rebuild_command": rebuild_command}

    def __enter__(self) -> Screen:
        return self

    def __exit__(self, *error: object) -> None:
        self._console.progress(b"")

    def show(self, fields: Json) -> None:
        """Prints the lines that these fields add to the earlier ones."""
        self._console.progress(b"")
        for line in list(_lines({**self._known, **fields}))[self._printed :]:
            print_text(line)
            self._printed += 1
        work = next((text for name, text in _STAGES.items() if name not in fields), "")
        self._console.progress(work.encode())


def _lines(fields: Json) -> Iterator[str]:
    """Ends at the first field that is not known yet."""
    torch = fields["torch"]
    kind = f"CUDA {torch['cuda']}" if torch["cuda"] else "no CUDA"
    about_torch = f"{torch['version'] or 'unknown version'}, {kind} ({torch['path']})"
    yield from _rows("python", ["{version} ({path})".format(**fields["python"])])
    yield from _rows("torch", [about_torch if torch["path"] else "not installed"])
    if "compilers" not in fields:
        return
    gpus = [f"{fields['gpus'].count(name)} x {name}" for name in dict.fromkeys(fields["gpus"])]
    yield from _rows("driver", [f"for CUDA up to {fields['driver']}"] if fields["driver"] else [])
    yield from _rows("GPUs", gpus)
    yield from _rows("toolkits", _candidates(fields["toolkits"]))
    yield from _rows("compilers", _candidates(fields["compilers"]))
    if "trial" not in fields:
        return
    if torch["path"] and torch["error"]:
        yield from _rows("import", [f"torch cannot be imported: {torch['error']}"])
    trial = fields["trial"]
    outcome = "compiled, linked and loaded" if trial["ok"] else trial["error"] or "failed"
    yield from _rows("trial", [outcome + (", without torch" if torch["error"] else "")])
    for name, title in OTHER_BUILDS.items():
        if name not in fields:
            return
        if fields[name]:
            yield from _rows(title, [fields[name]["verdict"]])
        elif trial["ok"] and trial["error"]:
            yield from _rows(title, [f"not checked: {trial['error']}"])
    if "packages" in fields:
        yield from _conclusion(fields)


def _rows(title: str, lines: list[str]) -> list[str]:
    return [
        f"{title if index == 0 else '':<10} {line}" for index, line in enumerate(lines or ["none"])
    ]


def _candidates(candidates: list[Json]) -> list[str]:
    return [
        f"{each['label']}: {'will be used; ' if each['chosen'] else ''}{each['reason']}"
        for each in candidates
    ]


def _conclusion(fields: Json) -> Iterator[str]:
    if fields["torch"]["path"]:
        count = len(fields["packages"])
        yield from _rows(
            "packages", [f"{count} must be built again" if count else "all fit this torch"]
        )
    others = [fields[name] for name in OTHER_BUILDS if fields[name]]
    repairs = [*fields["repairs"], *(each for other in others for each in other["repairs"])]
    by_change = {each["description"]: each for each in repairs if each["outcome"] == "applied"}
    for repair in by_change.values():
        change = f"[{repair['code']}] {repair['description']}"
        yield from _rows("repair", [change, f"to make it permanent: {repair['permanent_fix']}"])
    repaired = {each["code"] for each in by_change.values()}
    standing = [each for each in fields["diagnostics"] if each["code"] not in repaired]
    failures = [each for other in others for each in other["diagnostics"][:1]]
    # A warning of load() may be an error of setup.py, and is then shown only as that.
    standing = [each for each in standing[:2] if each["code"] not in {f["code"] for f in failures}]
    causes = {each["code"]: each for each in [*standing, *failures]}
    for cause in [*causes.values(), *fields["packages"]]:
        yield f"\n{Diagnostic(**cause)}"
    yield ""
    yield from _rows("verdict", [_verdict(fields, len(by_change))])


def _verdict(fields: Json, repairs: int) -> str:
    if not fields["ok"]:
        return "not ready: " + "; ".join(_obstacles(fields))
    kinds = "C++ and CUDA" if fields["torch"]["cuda"] else "C++"
    text = f"ready: {kinds} extensions build here"
    if repairs:
        text += f", with {counted(repairs, 'repair')} by torchmend"
        text += " once TORCHMEND=off is unset" if is_switched_off() else ""
    if fields["compile"] and not fields["compile"]["ok"]:
        text += ", but torch.compile does not work"
    return text


def _obstacles(fields: Json) -> Iterator[str]:
    if not fields["torch"]["path"]:
        yield f"torch is not installed for {fields['python']['path']}"
    elif fields["torch"]["error"]:
        yield "torch cannot be imported"
    trial = "the trial" if fields["torch"]["error"] else "load()"
    failed = [] if fields["trial"]["ok"] else [(trial, fields)]
    if fields["setup_py"] and not fields["setup_py"]["ok"]:
        failed.append(("setup.py", fields["setup_py"]))
    for name, part in failed:
        codes = [each["code"] for each in part["diagnostics"] if each["severity"] == "error"]
        yield f"{name} fails" + "".join(f" [{code}]" for code in codes[:1])
    if fields["packages"]:
        count = counted(len(fields["packages"]), "package")
        yield f"{count} must be built again by `{fields['rebuild_command']}`"
