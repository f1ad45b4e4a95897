"""A tiny extension, on Python.h alone, that stands for any other when the machine is checked."""

from __future__ import annotations

import os
import shutil
import sysconfig

from .._core import Request, Session

NAME = "torchmend_trial"
ANSWER = 42

_HERE = os.path.dirname(os.path.abspath(__file__))


def sources(with_cuda: bool) -> list[str]:
    names = ["module.cpp", "answer.cu" if with_cuda else "answer.cpp"]
    return [os.path.join(_HERE, name) for name in names]


def default_cuda_home() -> str | None:
    """Where torch would look, for when it cannot be asked."""
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return named
    if nvcc := shutil.which("nvcc"):
        return os.path.dirname(os.path.dirname(nvcc))
    return "/usr/local/cuda" if os.path.exists("/usr/local/cuda") else None


def request_without_torch(session: Session, folder: str) -> Request:
    """Commands like torch's, for the toolkit that would be used, if there is one."""
    toolkit = next(
        (each["path"] for each in session.inventory()["toolkits"] if each["chosen"]), None
    )
    module, answer = sources(toolkit is not None)
    objects = [os.path.join(folder, name) for name in ("module.o", "answer.o")]
    cxx = [os.environ.get("CXX", "c++"), "-fPIC"]
    include = sysconfig.get_path("include", scheme="posix_prefix")
    second, link = cxx, [*cxx, "-shared", *objects, "-o", os.path.join(folder, f"{NAME}.so")]
    if toolkit is not None:
        host = ["-ccbin", os.environ["CC"]] if "CC" in os.environ else []
        second = [os.path.join(toolkit, "bin", "nvcc"), *host, "-Xcompiler", "-fPIC"]
        link += [f"-L{toolkit}/lib64", f"-L{toolkit}/lib", "-lcudart"]
    commands = [
        [*cxx, "-isystem", include, "-c", module, "-o", objects[0]],
        [*second, "-c", answer, "-o", objects[1]],
        link,
    ]
    return Request(name=NAME, directory="/", is_jit=False, commands=commands)
