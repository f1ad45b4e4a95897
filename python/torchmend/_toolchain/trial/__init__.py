"""A tiny extension, on Python.h alone, that stands for any other when the machine is checked."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..._core import Request, Session
from ..._protocol import VARIABLE
from ..._protocol.findings import Json
from ..._protocol.state import lending_torchmend

NAME = "torchmend_trial"
ANSWER = 42
NEWS = "torchmend-verdict:"  # starts each line of JSON that the child prints

_PROGRAM = "torchmend._cli.trial"
_HERE = os.path.dirname(os.path.abspath(__file__))


def sources(with_cuda: bool) -> list[str]:
    names = ["module.cpp", "answer.cu" if with_cuda else "answer.cpp"]
    return [os.path.join(_HERE, name) for name in names]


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
        for libraries in (f"{toolkit}/lib64", f"{toolkit}/lib"):
            # No torch has loaded the CUDA runtime, so the trial must find it by itself.
            link += [f"-L{libraries}", "-Xlinker", "-rpath", "-Xlinker", libraries]
        link.append("-lcudart")
    commands = [
        [*cxx, "-isystem", include, "-c", module, "-o", objects[0]],
        [*second, "-c", answer, "-o", objects[1]],
        link,
    ]
    return Request(name=NAME, directory="/", is_jit=False, commands=commands)


def run(
    session: Session,
    environment: dict[str, str],
    with_cuda: bool = True,
    scope: str = "load",
    hear: Callable[[Json], None] = lambda verdict: None,
    python: str = sys.executable,
) -> Json:
    """Builds and loads the extension in a child, so that a broken torch cannot take us down.

    With the scope "all", setup.py and torch.compile get a verdict too. `hear` gets the verdict so
    far, each time that it has grown.
    """
    verdict: Json = {"ok": False, "torch_error": None, "diagnostics": [], "repairs": []}
    with tempfile.TemporaryDirectory(dir=session.work_folder()) as folder:
        # An empty cache forces a real build.
        environment = {**environment, "TORCHMEND_CACHE_DIR": os.path.join(folder, "cache")}
        environment.update(TORCHMEND="on", TORCHMEND_NO_COMPILE="0", TORCHMEND_DOWNLOAD="never")
        command = [python, "-m", _PROGRAM, folder, "cuda" if with_cuda else "c++", scope]
        log = Path(folder, "stderr")
        with log.open("wb") as stderr:
            child = subprocess.Popen(
                command, env=environment, stdout=subprocess.PIPE, stderr=stderr
            )
        with child:
            for line in child.stdout or ():
                # The user's sitecustomize may print before the child has taken its stdout over.
                if news := line.partition(NEWS.encode())[2]:
                    verdict.update(json.loads(news))
                    hear(verdict)
                if verdict.pop("is_whole", False):
                    return verdict
        last_words = "".join(log.read_text(errors="replace").strip().splitlines()[-1:])
    return {**verdict, "crash": f"Python ended with status {child.wait()}. {last_words}".strip()}


def run_on_new_tools(
    session: Session, with_cuda: bool, variables: dict[str, str], staging: str
) -> Json:
    """Judges the tools alone: the user's flags and architectures are left out."""
    unwanted = (VARIABLE, "NVCC_", "TORCHMEND_REPAIR")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(unwanted)
    }
    # One architecture is quick. With PTX, any later nvcc can serve it.
    environment["TORCH_CUDA_ARCH_LIST"] = "8.0+PTX"
    # Under `torchmend run`, torchmend may not be installed in this Python.
    return run(session, lending_torchmend({**environment, **variables}, staging=staging), with_cuda)
