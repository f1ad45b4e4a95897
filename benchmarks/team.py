"""Times a second user of a shared cache against stock torch, in one run.

Each user has a copy of this Python's torch, of the toolkit in CUDA_HOME and of the sources. Each
installs a source release, and calls load() on a CUDA file. It needs no GPU. Get the archive with

    pip download --no-deps --no-binary :all: --no-build-isolation chamferdist
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LOAD = "from torch.utils.cpp_extension import load; load('scale', ['scale.cu'])"


def copy_torch(site: Path) -> None:
    """The headers get new times, as in another install. The large libraries are only linked."""
    spec = importlib.util.find_spec("torch")
    assert spec is not None and spec.origin is not None
    torch = Path(spec.origin).parent
    (site / "torch").mkdir(parents=True)
    for entry in torch.iterdir():
        if entry.name == "include":
            shutil.copytree(entry, site / "torch/include", copy_function=shutil.copyfile)
        elif entry.name == "utils" or entry.suffix == ".py":
            subprocess.run(["cp", "-a", entry, site / "torch"], check=True)
        else:
            (site / "torch" / entry.name).symlink_to(entry)


def work_as(home: Path, archive: Path, cache: Path | None) -> dict[str, list[float]]:
    """Returns each task's seconds and processor seconds. With no cache that is stock torch."""
    copy_torch(home / "site")
    subprocess.run(["cp", "-R", f"{os.environ['CUDA_HOME']}/.", home / "cuda"], check=True)
    shutil.copy(HERE / "sources/scale.cu", home)
    variables = {"TORCH_CUDA_ARCH_LIST": "9.0", **os.environ, "FORCE_CUDA": "1", "HOME": str(home)}
    variables |= {"PYTHONPATH": str(home / "site"), "CUDA_HOME": str(home / "cuda")}
    # pip compiles the bytecode of what it installs, so a user's torch has it already.
    variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(home / "bytecode")}
    imports = "import torchmend, torch.utils.cpp_extension, pip._internal.commands.install"
    subprocess.run([sys.executable, "-c", imports], env=variables, check=True)
    if cache:
        variables |= {"TORCHMEND_CACHE_DIR": str(cache), "TORCHMEND_CACHE_SHARED": "1"}
    run = [sys.executable, "-m", "torchmend", "run", "--"] if cache else []
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-deps"]
    tasks = {
        "pip install": [*run, *pip, "--no-index", "--no-cache-dir", "-t", "built", str(archive)],
        "load()": [sys.executable, "-c", ("import torchmend; " if cache else "") + LOAD],
    }
    used = {}
    for task, command in tasks.items():
        metered = [sys.executable, str(HERE / "meter.py"), "used.json"]
        subprocess.run([*metered, *command], cwd=home, env=variables, check=True)
        used[task] = json.loads((home / "used.json").read_text())[:2]
        print(f"{home.name}, {task}: {used[task][0]:.1f} s, {used[task][1]:.1f} processor s")
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    archive = parser.parse_args().archive.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder, cache = Path(name), Path(name, "cache")
        work_as(folder / "first", archive, cache)
        objects = set(cache.glob("*/objects/*/*"))
        ours = work_as(folder / "second", archive, cache)
        print(f"the second user compiled {len(set(cache.glob('*/objects/*/*')) - objects)} files")
        for task, stock in work_as(folder / "stock", archive, None).items():
            clock, processor = (theirs / own for theirs, own in zip(stock, ours[task]))
            print(f"{task}: {clock:.1f}x, and {processor:.1f}x in processor time")


if __name__ == "__main__":
    main()
