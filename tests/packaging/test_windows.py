"""Windows' own Python, pip and torch, under wine. There is no compiler."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest

from harness import CHECKOUT, tool
from harness.pure import USES_EVERY_NAME, build_pure_wheel
from harness.run import HANG_SECONDS
from harness.stacks import require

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


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    """An active virtual environment with torch."""

    def __init__(self, folder):
        self.folder, self.scripts = folder, folder / "venv/Scripts"
        self._variables = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "WINEPREFIX": folder / "wine",
            "WINEDEBUG": "-all",
            "WINEPATH": ";".join(map(windows_path, [self.scripts, tool("windows-torch") / "bin"])),
            "KMP_AFFINITY": "disabled",  # wine cannot describe the processors to OpenMP
        }

    def run(self, *words, status=0):
        # Python refuses to start under wine unless its streams are pipes.
        finished = subprocess.run(
            ["wine", *words],
            cwd=self.folder,
            env=self._variables,
            input="",
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )
        assert finished.returncode == status, finished.stdout + finished.stderr
        return finished

    def python(self, *words):
        return self.run(self.scripts / "python.exe", *words)

    def torchmend(self, *words, status=0):
        return self.run(self.scripts / "torchmend.exe", *words, status=status)

    def pip(self, *words):
        return self.python("-m", "pip", *words, "--no-index", "--disable-pip-version-check")

    def close(self):
        subprocess.run(["wineserver", "--kill"], env=self._variables)
        shutil.rmtree(self.folder, ignore_errors=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_pure_wheel(tmp_path_factory.mktemp("pure"))


@pytest.fixture(scope="module")
def windows(wheel, tmp_path_factory):
    require(shutil.which("wine"), "wine; tools/test --windows installs it")
    windows = Windows(tmp_path_factory.mktemp("windows"))
    try:
        windows.run("winecfg", "-v", "win10")
        windows.run(tool("windows-python") / "python.exe", "-m", "venv", "venv")
        pointer = windows.folder / "venv/Lib/site-packages/torch.pth"
        pointer.write_text(windows_path(tool("windows-torch")))
        windows.pip("install", windows_path(wheel))
        yield windows
    finally:
        windows.close()


def test_every_public_name_works_beside_torch(windows):
    script = f"import torch.utils.cpp_extension\n{USES_EVERY_NAME}print(torch.ones(2).sum())"
    run = windows.python("-c", script)
    assert run.stdout.splitlines() == [
        "explain() needs torchmend's compiled core, which exists only for Linux",
        "tensor(2.)",
    ]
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
    assert "exists only for Linux" in windows.torchmend("doctor", status=1).stderr


def test_pip_builds_the_same_wheel_from_the_source_release(windows, wheel):
    python = tool("builder3.11") / "bin/python"
    options = ("--sdist", "--no-build-isolation", "--python", python, "--out-dir", windows.folder)
    subprocess.run([tool("uv") / "bin/uv", "build", *options, CHECKOUT], check=True)
    (release,) = windows.folder.glob("*.tar.gz")
    # The wheelhouse has scikit-build-core, and no CMake, ninja or library of the core's.
    windows.pip("wheel", "--find-links", windows_path(tool("wheelhouse")), release.name)
    built = windows.folder / wheel.name
    assert set(zipfile.ZipFile(built).namelist()) == set(zipfile.ZipFile(wheel).namelist())
