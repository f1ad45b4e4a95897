"""Windows' own Python, pip and torch, under wine. Visual Studio cannot be installed there."""

import contextlib
import os
import shutil
import subprocess

from devtools.windows import COMPILER, windows_path

from .run import HANG_SECONDS
from .stacks import require, tool

# It prints NAME.exe.txt, whose first character is its status, and "links" NAME.exe.out.
_STAND_IN = r"""
#include <windows.h>
#include <fstream>
#include <iostream>
#include <string>
int main(int count, char** words) {
  const std::string self = _pgmptr;
  for (int at = 1; at < count; ++at) {
    if (_strnicmp(words[at], "/out:", 5) == 0) CopyFileA((self + ".out").c_str(), words[at] + 5, 0);
  }
  std::ifstream text(self + ".txt", std::ios::binary);
  const int status = text.get() - '0';
  std::cout << text.rdbuf();
  return status;
}
"""


class Windows:
    """An active virtual environment with torch."""

    def __init__(self, folder):
        self.folder, self.scripts = folder, folder / "venv/Scripts"
        self.site, self.drive = folder / "venv/Lib/site-packages", folder / "wine/drive_c"
        self.path = [self.scripts, tool("windows-torch") / "bin"]
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "LANG": "C.UTF-8",
            "WINEPREFIX": folder / "wine",
            "WINEDEBUG": "-all",
            "KMP_AFFINITY": "disabled",  # wine cannot describe the processors to OpenMP
        }

    def run(self, *words, status=0, env=None, input=""):
        path = ";".join(map(windows_path, self.path))
        # Python refuses to start under wine unless its streams are pipes.
        finished = subprocess.run(
            ["wine", *words],
            cwd=self.folder,
            env={**self.variables, "WINEPATH": path, **(env or {})},
            input=input,
            capture_output=True,
            encoding="cp1252",
            errors="replace",
            timeout=HANG_SECONDS,
        )
        assert finished.returncode == status, finished.stdout + finished.stderr
        return finished

    def python(self, *words, **options):
        return self.run(self.scripts / "python.exe", *words, **options)

    def torchmend(self, *words, **options):
        return self.run(self.scripts / "torchmend.exe", *words, **options)

    def pip(self, *words):
        return self.python("-m", "pip", *words, "--no-index", "--disable-pip-version-check")

    def stand_in(self, path, prints="", status=0):
        """Makes a program that only prints, in the place of one of Visual Studio's."""
        built = self.folder / "stand_in.exe"
        if not built.exists():
            command = [COMPILER, "-static", "-s", "-xc++", "-", "-o", built]
            subprocess.run(command, input=_STAND_IN, text=True, check=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        shutil.copy(built, path)
        path.with_suffix(".exe.txt").write_text(f"{status}{prints}")


@contextlib.contextmanager
def windows_with(wheel, folder):
    require(shutil.which("wine"), "wine; tools/test --windows installs it")
    windows = Windows(folder)
    try:
        windows.run("winecfg", "-v", "win10")
        windows.run(tool("windows-python3.11") / "python.exe", "-m", "venv", "venv")
        torch = windows_path(tool("windows-torch"))
        (windows.site / "torch.pth").write_text(torch)
        windows.pip("install", windows_path(wheel))
        yield windows
    finally:
        subprocess.run(["wineserver", "--kill"], env=windows.variables)
        shutil.rmtree(folder, ignore_errors=True)
