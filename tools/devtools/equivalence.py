"""Compiles files under stock torch and with narrowed headers, and compares the code.

It uses the current interpreter's torch, torchmend and nvcc, and needs pyelftools. A folder stands
for the C++ and CUDA files in it; the default is tests/equivalence/traps. A file of a project gets
the flags of its setup.py. The comparison is made without optimisation, whose choices depend on
unused code too. A further compile with the project's own level shows whether that falls back.
"""

from __future__ import annotations

import argparse
import itertools
import json
import multiprocessing
import os
import re
import tempfile
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from . import object_code
from .project_units import Unit, units_under
from .shell import CHECKOUT

# PTX is the last form of the device code that the headers can affect.
PTX_ONLY = "-gencode=arch=compute_90,code=compute_90"
_ARCHITECTURES = re.compile(r"(?<!\S)(--?gencode|--generate-code|-arch|--threads|-t)[ =]\S+")
_OPTIMISATION = re.compile(r"-O\w*|-g\d?|-lineinfo")
_LATE = "did not compile"


class Built(NamedTuple):
    file: Path | None
    log: str

    @property
    def route(self) -> str:
        return "".join(re.findall(r"^torchmend route for \S+: (.*)", self.log, re.MULTILINE)[-1:])

    @property
    def first_error(self) -> str:
        return "".join(re.findall(r".*\berror\b.*", self.log)[:1])[-300:]


def _compile(unit: Unit, folder: Path, is_stock: bool) -> None:
    """Runs in a forked process, which spares each compile the import of torch."""
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.environ.update(MAX_JOBS="1", TORCHMEND_REPAIR="none", TORCHMEND_CACHE_DIR=f"{folder}/cache")
    if not is_stock:
        import torchmend  # noqa: F401
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension

    class WithoutLink(BuildExtension):  # type: ignore[misc]
        def build_extensions(self) -> None:
            self.compiler.link_shared_object = lambda *_, **__: None
            super().build_extensions()

    flags = {"cxx": list(unit.flags), "nvcc": list(unit.flags)}
    extension = CUDAExtension(
        "unit", [str(unit.source)], include_dirs=list(unit.includes), extra_compile_args=flags
    )
    arguments = ["-v", "build_ext", "--build-temp", str(folder), "--build-lib", str(folder)]
    commands = {"build_ext": WithoutLink}
    setup(name="unit", ext_modules=[extension], cmdclass=commands, script_args=arguments)


def build(unit: Unit, root: str, is_stock: bool = False) -> Built:
    folder = Path(tempfile.mkdtemp(dir=root))
    process = multiprocessing.get_context("fork").Process(
        target=_compile, args=(unit, folder, is_stock)
    )
    process.start()
    process.join()
    objects = (each for each in folder.rglob("*.o") if folder / "cache" not in each.parents)
    file = next(objects, None) if process.exitcode == 0 else None
    return Built(file, (folder / "log").read_text(errors="replace"))


def _fall_back(built: Built) -> tuple[str, str] | None:
    if built.file is None:
        return "FAILED", built.first_error
    if built.route.startswith("narrowed"):
        return None
    return "fell back late" if _LATE in built.route else "fell back early", built.route


def judge(unit: Unit, also_optimised: bool) -> tuple[str, str]:
    """A verdict, and its details."""
    is_cuda = unit.source.suffix == ".cu"
    own = _ARCHITECTURES.sub("", " ".join(unit.flags)).split() + [PTX_ONLY] * is_cuda
    flags = [each for each in own if not _OPTIMISATION.fullmatch(each)]
    flags += ["-O0", *(object_code.NVCC_FLAGS if is_cuda else object_code.FLAGS)]
    with tempfile.TemporaryDirectory() as root:
        narrowed = build(unit._replace(flags=flags), root)
        if "nothing of torch" in narrowed.route:
            return "no torch", ""
        if narrowed.file and (verdict := _fall_back(narrowed)):
            return verdict
        stock = build(unit._replace(flags=flags), root, is_stock=True)
        if stock.file is None:
            return "stock fails", stock.first_error
        if narrowed.file is None:
            return "FAILED", narrowed.first_error
        count, differing = object_code.differences(stock.file, narrowed.file)
        if differing:
            return "DIFFERENT", " ".join(differing[:8])
        if not also_optimised:
            return "same", f"{count} items"
        if verdict := _fall_back(build(unit._replace(flags=own), root)):
            return verdict[0] + " when optimised", verdict[1]
        return "same, and narrowed when optimised", f"{count} items"


def main() -> int:
    parser = argparse.ArgumentParser("tools/equivalence", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--results", type=Path, help="a file of verdicts to go on from")
    parser.add_argument("--skip", default="^$", help="a pattern for paths to leave out")
    parser.add_argument("--optimise-every", type=int, default=1, metavar="N", help="Nth file only")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as threads:
        lists = list(
            threads.map(units_under, options.paths or [CHECKOUT / "tests/equivalence/traps"])
        )
    # The paths take turns, so that a run which is cut short has seen something of each.
    units = [each for turn in itertools.zip_longest(*lists) for each in turn if each]
    has_results = options.results and options.results.exists()
    verdicts = json.loads(options.results.read_text()) if has_results else {}
    import torch.utils.cpp_extension  # noqa: F401

    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        names = {
            os.path.relpath(each.source): each
            for each in units
            if not re.search(options.skip, str(each.source))
        }
        tasks = {
            pool.submit(judge, unit, zlib.crc32(name.encode()) % options.optimise_every == 0): name
            for name, unit in names.items()
            if name not in verdicts
        }
        for task in as_completed(tasks):
            verdicts[tasks[task]] = task.result()
            print(tasks[task], *task.result(), sep=": ", flush=True)
            if options.results:
                options.results.write_text(json.dumps(verdicts, indent=0))
    totals = Counter(verdicts[name][0] for name in names)
    for kind, count in sorted(totals.items()):
        print(f"{count:4} {kind}")
    return int(any(kind.split()[0].isupper() for kind in totals))
