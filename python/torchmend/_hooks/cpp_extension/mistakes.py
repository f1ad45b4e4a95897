"""Finds what is wrong with a call of `load()` that torch gave up on, and how to put it right."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._protocol.findings import Diagnostic


def mistake_in(arguments: Mapping[str, Any], error: Exception, script: str) -> Diagnostic | None:
    """`script` is the file that has made the call."""
    sources = arguments["sources"]
    if isinstance(error, (AssertionError, TypeError)) and not sources:
        advice = "list at least one; a glob finds none if it starts in the wrong folder"
        return Diagnostic("source-not-found", "error", "sources is empty", help=advice)
    if isinstance(error, OSError) and str(error.filename) in map(str, sources):
        return _unreadable_source(str(error.filename), error, script)
    folder = arguments["build_directory"]
    if isinstance(error, (FileExistsError, NotADirectoryError)) and not os.path.isdir(folder):
        message = f"the build_directory {folder} is a file, or lies inside one"
        advice = "name a folder, or leave the argument out"
        return Diagnostic("argument-invalid", "error", message, "build_directory", help=advice)
    flags = arguments["extra_cflags"]
    if isinstance(flags, Mapping) and flags.keys() & {"cxx", "nvcc"}:
        message = "extra_cflags is a dict, whose keys torch takes for the flags"
        advice = "pass the 'cxx' list as extra_cflags, and the 'nvcc' list as extra_cuda_cflags"
        return Diagnostic("argument-invalid", "error", message, "extra_cflags", help=advice)
    return None


def _unreadable_source(source: str, error: OSError, script: str) -> Diagnostic | None:
    file = os.path.abspath(source)
    if isinstance(error, IsADirectoryError):
        message = f"the source {file} is a folder"
        advice = "list the files in it; a folder of headers belongs in extra_include_paths"
        return Diagnostic("source-unsupported", "error", message, source, help=advice)
    if not isinstance(error, (FileNotFoundError, NotADirectoryError)):
        return None
    message = f"the source file {file} does not exist"
    return Diagnostic("source-not-found", "error", message, source, help=_way_to(source, script))


def _way_to(source: str, script: str) -> str:
    if source.startswith("~") and os.path.exists(os.path.expanduser(source)):
        return f"torch does not expand ~, so pass os.path.expanduser({source!r})"
    if glob.glob(source) and not os.path.islink(source):
        return f"torch does not expand patterns, so pass the files of glob.glob({source!r})"
    for level, folder in enumerate(Path(script).parents if script else ()):
        if not os.path.isabs(source) and os.path.isfile(folder / source):
            base = f"Path(__file__).resolve().parents[{level}]"
            return (
                f"a relative path starts at the working directory: run from {folder}, "
                f"or in {os.path.basename(script)} pass str({base} / {source!r})"
            )
    if any(os.path.isfile(source[:end]) for end in range(1, len(source))):
        return "give each source its own list item; a comma may be missing between two"
    return "correct the path; a relative one starts at the working directory"
