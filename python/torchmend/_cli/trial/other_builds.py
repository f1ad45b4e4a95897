"""Judges, without a long build, whether a setup.py and torch.compile would work in this process."""

from __future__ import annotations

import os
import sysconfig
from importlib import import_module
from importlib.util import find_spec

from ... import _core
from ..._api.report import Report, report_from
from ..._api.session import open_session, torch_on_disk
from ..._protocol.findings import Json
from ..._toolchain.trial import NAME, sources

_INDUCTORS_NEEDS = """#include <Python.h>
#include <omp.h>
#include <c10/util/C++17.h>
#include <iostream>
int threads() { std::cout << ""; return omp_get_max_threads(); }
"""


def _verdict(report: Report, works: str, repaired: str) -> Json:
    fields = report.to_dict()
    repairs = [{**each, "outcome": "applied"} for each in fields["repairs"]] if report.ok else []
    verdict = (
        f"fails: {report.diagnostics[0].code}" if not report.ok else repaired if repairs else works
    )
    causes = [] if report.ok else fields["diagnostics"]
    return {"ok": report.ok, "verdict": verdict, "diagnostics": causes, "repairs": repairs}


def _plain_verdict(is_ok: bool, text: str) -> Json:
    return {"ok": is_ok, "verdict": text, "diagnostics": [], "repairs": []}


def check_setup_py() -> Json:
    """BuildExtension refuses toolkits and compilers that load() takes."""
    if find_spec("setuptools") is None:
        return _plain_verdict(True, "not checked, as setuptools is not installed")
    from ..._hooks.cpp_extension import dry_run

    with dry_run.patched_module() as module:
        with_cuda = bool(module.torch.version.cuda)
        try:
            kind = module.CUDAExtension if with_cuda else module.CppExtension
            report = dry_run.check_extensions(module, [kind(NAME, sources(with_cuda))])
        except OSError as error:
            return _plain_verdict(False, f"fails: {getattr(error, 'code', error)}")
    return _verdict(report, "passes its checks", "passes its checks under `torchmend run`")


def _standard_flag() -> str:
    """The C++ standard that Inductor compiles with."""
    try:
        return f"-{import_module('torch._inductor.cpp_builder')._get_cpp_std_cflag()[0]}"
    except (ImportError, AttributeError):
        return "-std=c++17"


def check_compile(folder: str) -> Json:
    """Compiles a few lines that need what Inductor's code needs, and asks Triton about the GPU."""
    import torch

    if not hasattr(torch, "compile"):
        return _plain_verdict(False, "this torch has no torch.compile")
    try:
        torch.compile(abs)
    except RuntimeError as error:
        return _plain_verdict(False, f"torch.compile fails: {error}")
    source = os.path.join(folder, "inductor.cpp")
    with open(source, "w") as file:
        file.write(_INDUCTORS_NEEDS)
    includes = [
        sysconfig.get_path("include"),
        *import_module("torch.utils.cpp_extension").include_paths(),
    ]
    compiler = os.environ.get("CXX", "g++").split()
    command = [*compiler, source, _standard_flag(), "-shared", "-fPIC", "-fopenmp"]
    command += [*(f"-I{each}" for each in includes), "-o", os.path.join(folder, "inductor.so")]
    call = _core.CompilerCall(_core.Author.generator, command, folder)
    reports = [open_session(torch_on_disk()).run_call(call, []).report]
    where = "the CPU"
    if torch.cuda.is_available() and reports[0].ok:
        where = "the CPU and the GPU"
        if problem := _triton_problem(folder, reports):
            return _plain_verdict(False, f"torch.compile fails on the GPU: {problem}")
    works = f"torch.compile will work on {where}"
    verdict = _verdict(
        report_from(_core.merged(reports)), works, f"{works}, after `import torchmend`"
    )
    return (
        verdict if verdict["ok"] else {**verdict, "verdict": f"torch.compile {verdict['verdict']}"}
    )


def _triton_problem(folder: str, reports: list[_core.Report]) -> str:
    """Runs a real kernel, which is quick. Our own causes and repairs go into `reports`."""
    from ..._api.errors import BuildError
    from ..._api.notices import newest

    os.environ["TRITON_CACHE_DIR"] = os.path.join(folder, "triton")
    newest.report, problem = None, ""
    try:
        import_module(".triton_kernel", __package__).run()
    except BuildError:
        pass
    except Exception as error:
        problem = f"{type(error).__name__}: {error}".splitlines()[0]
    reports += filter(None, [newest.report])
    return problem
