"""Builds and loads the trial extension in this process, and prints the verdict part by part."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict

from ..._api.errors import BuildError
from ..._api.report import last_report, report_from
from ..._api.session import default_cuda_home, open_session
from ..._core import ExtensionBuild, TorchInstall
from ..._hooks.uncaught import cause_of
from ..._protocol.findings import Json
from ..._toolchain.trial import ANSWER, NAME, NEWS, request_without_torch, sources
from .other_builds import check_compile, check_setup_py


def _with_torch(folder: str, with_cuda: bool) -> Json:
    import torch
    from torch.utils.cpp_extension import load

    try:
        module = load(NAME, sources(with_cuda and bool(torch.version.cuda)), build_directory=folder)
    except BuildError as error:
        return {**error.to_dict(), "ok": False}
    report = last_report()
    return {**(report.to_dict() if report else {}), "ok": module.answer == ANSWER}


def _without_torch(folder: str) -> Json:
    from ..._api.notices import Console

    session = open_session(TorchInstall(cuda_home=default_cuda_home()))
    verdict = report_from(
        ExtensionBuild(session).run(request_without_torch(session, folder), Console())
    ).to_dict()
    spec = importlib.util.spec_from_file_location(NAME, os.path.join(folder, f"{NAME}.so"))
    if verdict["ok"] and spec is not None:
        verdict["ok"] = importlib.util.module_from_spec(spec).answer == ANSWER
    return verdict


def _parts_of_verdict(folder: str, language: str, scope: str) -> Iterator[Json]:
    torch_error, cause = None, None
    try:
        import torch.utils.cpp_extension  # noqa: F401
    except Exception as error:
        torch_error, cause = f"{type(error).__name__}: {error}", cause_of(error)
    try:
        built = _without_torch(folder) if torch_error else _with_torch(folder, language == "cuda")
        if cause:
            built["diagnostics"].append(asdict(cause))
        yield {**built, "torch_error": torch_error}
        if not torch_error and scope == "all":
            yield {"setup_py": check_setup_py()}
            yield {"compile": check_compile(folder)}
    except Exception as error:
        yield {"crash": f"{type(error).__name__}: {error}", "torch_error": torch_error}
    yield {"is_whole": True}


def main(folder: str, language: str, scope: str) -> None:
    with open(os.dup(1), "w") as parent:
        os.dup2(2, 1)  # what torch or a tool prints must not mix with the verdict
        for part in _parts_of_verdict(folder, language, scope):
            print(NEWS + json.dumps(part), file=parent, flush=True)


main(*sys.argv[1:])
