"""The pure-Python wheel, and a program that uses every public name with it."""

import os
import subprocess

from .stacks import CHECKOUT, tool

USES_EVERY_NAME = """
import pickle, sys
finders = list(sys.meta_path)
import torchmend
from torchmend import *

uninstall()
install()
assert sys.meta_path == finders
torchmend.load_ipython_extension(None)
torchmend.unload_ipython_extension(None)
assert last_report() is None

for report in (preflight(), preflight([]), preflight(name="a", sources=["missing.cu"])):
    report.raise_for_errors()
    assert isinstance(report, Report) and report.to_dict()["ok"] and report.repairs == []
    (only,) = report.diagnostics
    assert isinstance(only, Diagnostic)
    assert str(only).startswith("warning[unknown]: nothing was checked")

error = pickle.loads(pickle.dumps(LinkError("text")))
assert isinstance(error, BuildError) and error.to_dict()["message"] == "text"
try:
    explain("/usr/bin/ld: cannot find -lcudart")
except NotImplementedError as refusal:
    print(refusal)
"""


def build_pure_wheel(folder):
    """Nothing is on PATH, so no compiler or CMake can take part."""
    python = tool("builder3.11") / "bin/python"
    options = ("--wheel", "--no-build-isolation", "-Cwheel.cmake=false", "--python", python)
    command = (tool("uv") / "bin/uv", "build", *options, "--out-dir", folder, CHECKOUT)
    subprocess.run(command, env={**os.environ, "PATH": str(folder)}, check=True)
    (wheel,) = folder.glob("torchmend-*-py3-none-any.whl")
    return wheel
