"""Builds the WKV extension through a setup.py that knows nothing of torchmend."""

import json

SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension
{preamble}
setup(
    name="wkv",
    version="1.0",
    py_modules=[],
    ext_modules=[{kind}("wkv", **{arguments!r})],
    cmdclass={{"build_ext": {command}}},
)
"""
IMPORT_INSTALLED = """
import sys
import torch
from wkv_user import checked_facts
sys.path.insert(0, "../site")
import wkv
result = checked_facts(wkv)
"""


def write_setup(machine, *, command="BuildExtension", preamble="", **arguments):
    """`arguments` are those of the Extension."""
    arguments = {"sources": ["wkv_op.cpp", "wkv_cuda.cu"], **arguments}
    arguments = json.loads(json.dumps(arguments, default=str))
    kind = (
        "CUDAExtension" if any(s.endswith(".cu") for s in arguments["sources"]) else "CppExtension"
    )
    text = SETUP.format(preamble=preamble, kind=kind, arguments=arguments, command=command)
    machine.write("setup.py", text)


def build_ext(machine, *, stock=False):
    """Runs `setup.py build_ext`. torchmend's result goes where `import_installed` looks."""
    folder = "../stock-site" if stock else "../site"
    script = f"""
        import runpy, sys
        sys.argv = ["setup.py", "build_ext", "-b", "{folder}", "-t", "{folder}-temp"]
        runpy.run_path("setup.py", run_name="__main__")
    """
    return machine.python(script, stock=stock)


def pip_install(machine, *options, stock=False):
    pip = ["python", "-m", "pip", "install", "--disable-pip-version-check", "--no-cache-dir"]
    pip += ["--no-build-isolation", "--no-index", "--no-deps", "--target", "../site", *options, "."]
    return machine.command(*([] if stock else ["torchmend", "run", "--"]), *pip)


def import_installed(machine):
    """Imports and checks the built module without torchmend. Returns its `facts()`."""
    return machine.python(IMPORT_INSTALLED, stock=True).result
