"""The pure-Python wheel under wine, which is what a build from source gives on Windows."""

import json
import re
import subprocess
import zipfile

import pytest

from harness import CHECKOUT, tool
from harness.pure import USES_EVERY_NAME, build_pure_wheel
from harness.wine import windows_path, windows_with

pytestmark = pytest.mark.windows

LOG_PREFIX = re.compile(r"^W\d+ [\d:.]+ \d+", re.MULTILINE)  # torch's, with a time and a process
BUILD = """
import sys
from torch.utils.cpp_extension import load_inline
try:
    load_inline("tiny", "int answer;")
except Exception as error:
    print(sys.platform, repr(error))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_pure_wheel(tmp_path_factory.mktemp("pure"))


@pytest.fixture(scope="module")
def windows(wheel, tmp_path_factory):
    with windows_with(wheel, tmp_path_factory.mktemp("windows")) as windows:
        yield windows


def test_every_public_name_works_beside_torch(windows):
    script = f"import torch.utils.cpp_extension\n{USES_EVERY_NAME}print(torch.ones(2).sum())"
    run = windows.python("-c", script)
    assert run.stdout.startswith("explain() needs torchmend's compiled core, which only its wheels")
    assert run.stdout.endswith("\ntensor(2.)\n")
    assert "torchmend:" not in run.stderr


def test_a_build_ends_as_under_stock_torch(windows):
    stock = windows.python("-c", BUILD)
    assert stock.stdout.startswith("win32 ") and "Visual C++" in stock.stdout
    ours = windows.python("-c", f"import torchmend{BUILD}")
    assert ours.stdout == stock.stdout
    assert LOG_PREFIX.sub("", ours.stderr) == LOG_PREFIX.sub("", stock.stderr)


def test_the_example_with_a_fallback_takes_it(windows):
    said = windows.python(windows_path(CHECKOUT / "examples/fallback/fallback.py")).stdout
    assert said.startswith("using plain PyTorch")
    assert said.endswith("[1.0, 3.0, 3.0, 5.0, 5.0]\n")


def test_the_command(windows):
    script = "import sys; print(sys.prefix[-4:], sys.argv[1:]); sys.exit(3)"
    words = ["a b", 'c"d', "", "--report"]
    run = windows.torchmend("run", "--report=r", "--", "python", "-c", script, *words, status=3)
    assert (run.stdout, run.stderr) == (f"venv {words}\n", "")
    assert json.loads((windows.folder / "r").read_text())["status"] == 3
    (windows.scripts / "batch.cmd").write_text("@echo from a batch file\n")
    assert windows.torchmend("run", "batch").stdout == "from a batch file\n"
    assert "needs torchmend's compiled core" in windows.torchmend("doctor", status=1).stderr


def test_pip_builds_the_same_wheel_from_the_source_release(windows, wheel):
    python = tool("builder3.11") / "bin/python"
    options = ("--sdist", "--no-build-isolation", "--python", python, "--out-dir", windows.folder)
    subprocess.run([tool("uv") / "bin/uv", "build", *options, CHECKOUT], check=True)
    (release,) = windows.folder.glob("*.tar.gz")
    # The wheelhouse has scikit-build-core, and no CMake, ninja or library of the core's.
    windows.pip("wheel", "--no-deps", "-f", windows_path(tool("wheelhouse")), release.name)
    built = windows.folder / wheel.name
    assert set(zipfile.ZipFile(built).namelist()) == set(zipfile.ZipFile(wheel).namelist())
