"""Checks a `load_inline()` as the `load()` of the files that it would write."""

from __future__ import annotations

import dataclasses
import inspect
import tempfile
from pathlib import Path
from typing import Any

from ..._api.report import Report
from .dry_run import check_load

_FILE_OF_ARGUMENT = {
    "cpp_sources": "main.cpp",
    "cuda_sources": "cuda.cu",
    "sycl_sources": "sycl.sycl",
}


def check_load_inline(module: Any, keywords: dict[str, Any]) -> Report:
    """A keyword that this torch's load_inline() lacks is a TypeError, as it would be there."""
    given = {"name": "extension", "cpp_sources": "", **keywords}
    inspect.signature(module.load_inline).bind(**given)
    shared = {key: given[key] for key in inspect.signature(module.load).parameters if key in given}
    with tempfile.TemporaryDirectory() as folder:
        arguments = {}  # by the file that stands for each
        for argument, name in _FILE_OF_ARGUMENT.items():
            strings = given.get(argument) or ""
            if strings or argument == "cpp_sources":
                text = strings if isinstance(strings, str) else "\n".join(strings)
                Path(folder, name).write_bytes(text.encode(errors="replace"))
                arguments[str(Path(folder, name))] = argument
        report = check_load(module, {**shared, "sources": list(arguments)})
    return Report(
        report.ok,
        [_with_arguments_named(each, arguments) for each in report.diagnostics],
        [_with_arguments_named(each, arguments) for each in report.repairs],
    )


def _with_arguments_named(finding: Any, arguments: dict[str, str]) -> Any:
    """The files are gone by the time that the user reads of them."""
    texts = {name: value for name, value in vars(finding).items() if isinstance(value, str)}
    for file, argument in arguments.items():
        texts = {name: text.replace(file, argument) for name, text in texts.items()}
    return dataclasses.replace(finding, **texts)
