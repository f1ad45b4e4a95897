"""Builds the old sources of tests/porting/sources, and applies what `torchmend patch` prints."""

import shutil

from .stacks import CHECKOUT

SOURCES = CHECKOUT / "tests/porting/sources"
# load() stands in a file of the project, where `torchmend patch` looks for its flags.
LOADER = """
import ctypes, os, sys
import torch
from torch.utils.cpp_extension import _get_build_directory, load

load("old", {sources!r}, is_python_module=False{arguments})
library = ctypes.CDLL(os.path.join(_get_build_directory("old", False), "old.so"))
library.check.restype = ctypes.c_char_p
false_claims = library.check().decode()
"""


def write_loader(machine, *sources, **arguments):
    """Takes each source from SOURCES, unless the project has it."""
    for name in ("expect.h", *sources):
        if not (machine.project / name).exists():
            shutil.copy(SOURCES / name, machine.project)
    keywords = "".join(f", {name}={value!r}" for name, value in arguments.items())
    machine.write("loader.py", LOADER.format(sources=list(sources), arguments=keywords))


def run_loader(machine, **options):
    """The result is the text of the claims that the library found false."""
    return machine.python("from loader import false_claims as result", **options)


def add_cuda_libraries(machine):
    """The tests' toolkits lack the headers of cuBLAS and its kin, which torch's wheels bring."""
    folders = sorted(machine.stack.site_packages.glob("nvidia/*/include/cu[bs]*_v2.h"))
    folders += machine.stack.site_packages.glob("nvidia/*/include/cusolverDn.h")
    view = machine.folder("cuda-libraries")
    for header in {each for found in folders for each in found.parent.glob("cu[bs]*.h")}:
        (view / header.name).symlink_to(header)
    machine.env["CPLUS_INCLUDE_PATH"] = view


def snapshot(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def apply_patch(machine, *name):
    """Runs the command that the notice advises. Returns the run of `torchmend patch` alone."""
    printed = machine.command("torchmend", "patch", *name).succeeded()
    command = " ".join(["torchmend patch", *name, "| patch -p1"])
    applied = machine.command("sh", "-c", command).succeeded()
    assert "fuzz" not in applied.output, applied
    assert "torchmend" not in printed.stdout, printed
    return printed


def assert_ported(machine, stock_says, code, *, env=None):
    """Stock torch fails, torchmend gives the right values, and after the patch so does stock."""
    before = snapshot(machine.project)
    run_loader(machine, stock=True).failed_with(stock_says)
    run = run_loader(machine, env=env)
    assert run.result == "", run
    assert code in run.notices, run
    assert snapshot(machine.project) == before
    printed = apply_patch(machine)
    assert printed.stderr == "", printed
    assert run_loader(machine, stock=True).result == ""
    return run
