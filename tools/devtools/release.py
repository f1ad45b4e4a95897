"""Builds the released commit from git history, for the tests that compare today's code with it."""

from __future__ import annotations

import shutil
from pathlib import Path

from . import builds, stacks
from .shell import announce, attempt, run

COMMIT = "45eed11"
PYTHON = "3.11"
FOLDER = stacks.ROOT / "release"

# No optimisation, and many files to a compile, so that each template is instantiated only once.
# The files that are listed reuse another file's private names.
_CHEAP_BUILD = """
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 70)
set_source_files_properties(
  csrc/diagnose/rules/missing_file.cpp csrc/diagnose/text/canonical.cpp
  csrc/diagnose/text/pattern.cpp csrc/model/architecture.cpp csrc/model/ninja_reader.cpp
  csrc/model/options.cpp csrc/model/settings.cpp csrc/sys/elf.cpp csrc/toolchain/toolkits.cpp
  csrc/frontends/load/library_loader.cpp csrc/frontends/setuptools/setup_script.cpp
  csrc/model/stored.cpp csrc/diagnose/rules/compilers.cpp csrc/diagnose/rules/missing_header.cpp
  csrc/engine/failure_cache.cpp csrc/repair/environment.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_compile_options(-O0 -w)
"""


def ensure() -> Path:
    """Returns a folder that holds the released package, for a test to put on PYTHONPATH."""
    stamp = FOLDER / ".recipe"
    if not stamp.exists() or stamp.read_text() != COMMIT:
        announce(f"Building the release, commit {COMMIT}")
        # A fixed name, so that ccache can resume a build that was interrupted.
        work = stacks.ROOT / "release-build"
        for folder in (work, FOLDER):
            shutil.rmtree(folder, ignore_errors=True)
        wheel = _build_wheel(_unpack_sources(work), work)
        shutil.unpack_archive(wheel, FOLDER, "zip")
        stamp.write_text(COMMIT)
        shutil.rmtree(work)
    return FOLDER


def _unpack_sources(work: Path) -> Path:
    archive, sources = work / "sources.tar", work / "sources"
    sources.mkdir(parents=True)
    if attempt("git", "archive", "--output", archive, COMMIT):
        raise SystemExit(f"the tests need commit {COMMIT}; run `git fetch --unshallow`")
    run("tar", "-xf", archive, "-C", sources)
    return sources


def _build_wheel(sources: Path, work: Path) -> Path:
    script = work / "cheap.cmake"
    script.write_text(_CHEAP_BUILD)
    return builds.build_wheel(sources, work / "build", PYTHON, CMAKE_PROJECT_INCLUDE=script)
