"""Lists a project's C++ and CUDA files with the flags that its setup.py gives them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

# Runs a setup.py up to its call of setup().
_READ_EXTENSIONS = """
import json, os, runpy, sys, setuptools, distutils.core
report = sys.argv[1]
def setup(ext_modules=(), **others):
    fields = ("sources", "include_dirs", "define_macros", "undef_macros", "extra_compile_args")
    rows = [[getattr(each, name) for name in fields] for each in ext_modules]
    with open(report, "w") as file:
        json.dump(rows, file, default=str)
    os._exit(0)
setuptools.setup = distutils.core.setup = setup
sys.argv = ["setup.py", "build_ext"]
runpy.run_path("setup.py", run_name="__main__")
"""
_SUFFIXES = (".cpp", ".cc", ".cu")


class Unit(NamedTuple):
    source: Path
    includes: list[str]
    flags: list[str]


def _of_project(project: Path) -> list[Unit]:
    with tempfile.NamedTemporaryFile() as report:
        command = [sys.executable, "-c", _READ_EXTENSIONS, report.name]
        run = subprocess.run(command, cwd=project, capture_output=True, text=True)
        if not (text := report.read()):
            print(f"{project}: its setup.py failed: {run.stderr[-300:]}", file=sys.stderr)
            return []
    units = {}
    for sources, includes, defined, undefined, flags in json.loads(text):
        macros = [f"-D{name}" if value is None else f"-D{name}={value}" for name, value in defined]
        macros += [f"-U{name}" for name in undefined]
        folders = [str(project / each) for each in includes]
        for source in (project / each for each in sources if each.endswith(_SUFFIXES)):
            compiler = "nvcc" if source.suffix == ".cu" else "cxx"
            own = flags.get(compiler, []) if isinstance(flags, dict) else flags
            units[source] = Unit(source, folders, macros + own)
    return list(units.values())


def units_under(path: Path) -> list[Unit]:
    """A file outside any project gets torch's flags alone."""
    path = path.resolve()
    for folder in (path, *path.parents):
        if (folder / "setup.py").exists():
            return [each for each in _of_project(folder) if each.source.is_relative_to(path)]
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [Unit(file, [], []) for file in files if file.suffix in _SUFFIXES]
