"""Times `torchmend doctor` with and without many installed packages that link torch."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "sources/swish.cpp"
BUILD = f"""
import torchmend
from torch.utils.cpp_extension import load
print(load("swish", [{str(SOURCE)!r}]).__file__)
"""


def install(site: Path, name: str, library: str) -> None:
    record = site / f"{name}-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (record / "RECORD").write_text(f"{name}.so,,\n")
    shutil.copy(library, site / f"{name}.so")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, default=300)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        folders = dict.fromkeys(("TORCHMEND_CACHE_DIR", "TORCH_EXTENSIONS_DIR"), root)
        environment = {**os.environ, **folders}
        library = subprocess.check_output([sys.executable, "-c", BUILD], env=environment, text=True)
        for number in range(options.packages):
            install(Path(root, "many"), f"package{number}", library.splitlines()[-1])

        def doctor(site: str) -> float:
            variables = {**environment, "PYTHONPATH": os.path.join(root, site)}
            command = [sys.executable, "-m", "torchmend", "doctor"]
            started = time.perf_counter()
            subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - started

        for site in ("none", "many"):
            doctor(site)  # caches the trial builds
        samples = [(doctor("none"), doctor("many")) for _ in range(options.runs)]
    without, many = map(statistics.median, zip(*samples))
    print(f"{without:.1f} s without them, {many:.1f} s with {options.packages} packages")


if __name__ == "__main__":
    main()
