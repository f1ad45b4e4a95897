"""Times builds under stock torch and with torchmend's default settings, in one run.

It uses the current interpreter's torch and nvcc. Every build is a new process, the sides take
turns, and medians are reported. As for most users, TORCH_CUDA_ARCH_LIST is unset and torch asks the
GPU. On a machine without one it is 8.0, and the kernels' values are not checked.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import queue
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import projects

HERE = Path(__file__).resolve().parent
SIDES = ("stock", "torchmend")

# torch is imported before the clock starts; torchmend and cpp_extension after.
TIMED = """
import os, sys, time, torch
started = time.perf_counter()
if os.environ["BENCHMARK_SIDE"] != "stock":
    import with_torchmend
from torch.utils.cpp_extension import load, load_inline
exec(sys.argv[1])
seconds = time.perf_counter() - started
exec(sys.argv[2])
print(seconds)
"""
FALLBACK = re.compile("wasted|full headers, as (?!it includes nothing)|its own passes|ran short")
HAS_BARE_INLINE = "'no_implicit_headers' in inspect.signature(extension.load_inline).parameters"
TWICE = "at::Tensor twice(const at::Tensor& x) { return x.add(x); }"
BY_HAND = "#include <torch/csrc/Exceptions.h>\n#include <torch/csrc/utils/pybind.h>\n"
SWISH_CHECK = "x = torch.randn(99); assert torch.allclose(op.swish(x), x * x.sigmoid())"
SCALE_CHECK = "x = torch.randn(99, device='cuda'); assert torch.allclose(op.scale(x, 3), x * 3)"


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    disk_mib: float
    guesses_used: float
    guesses_wasted: float


class Row(NamedTuple):
    title: str
    sample: Sample
    variant: str = ""  # in place of the side's name


Rows = Iterator[Row]


class Side:
    """An empty cache and a copy of the sources."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.root = Path(tempfile.mkdtemp(dir=root))
        self.sources = self.root / "sources"
        shutil.copytree(HERE / "sources", self.sources)
        self.environment = {
            **os.environ,
            "TORCH_CUDA_ARCH_LIST": "8.0",
            "GUESS_LOG": str(self.root / "guesses"),
            "PYTHONPATH": os.pathsep.join([str(self.sources), *sys.path[1:]]),
            "BENCHMARK_SIDE": name,
            "TORCH_EXTENSIONS_DIR": str(self.root / "built/extensions"),
            "TORCHMEND_CACHE_DIR": str(self.root / "built/cache"),
        }
        if gpu_name():  # images for GPUs export the variable
            del self.environment["TORCH_CUDA_ARCH_LIST"]

    def python(self, *arguments: object) -> tuple[Sample, str]:
        """Gives the output too."""
        report, guesses = self.root / "meter.json", self.root / "guesses"
        guesses.write_text("")
        command = [
            *map(str, [sys.executable, HERE / "meter.py", report, sys.executable, *arguments])
        ]
        run = subprocess.run(
            command, env=self.environment, cwd=self.root, capture_output=True, text=True
        )
        if run.returncode != 0 or "torchmend:" in run.stderr:
            sys.exit(f"the benchmark needs a healthy machine:\n{run.stderr}")
        files = [path.stat() for path in (self.root / "built").rglob("*") if path.is_file()]
        seconds, cpu_seconds, peak = json.loads(report.read_text())
        disk = sum({f.st_ino: f.st_size for f in files}.values()) / 2**20
        fates = Counter(line.split()[0] for line in guesses.read_text().splitlines())
        used, wasted = fates["used"], fates["made"] - fates["used"]
        for line in run.stdout.splitlines():
            if line.startswith("torchmend route") and FALLBACK.search(line):
                print(f"  {self.name}: {line}", file=sys.stderr)
        return Sample(seconds, cpu_seconds, peak, disk, used, wasted), run.stdout

    def build(self, statement: str, check: str = "") -> Sample:
        """Off the clock, the program then runs `check`."""
        sample, output = self.python("-c", TIMED, statement, check)
        return sample._replace(seconds=float(output.splitlines()[-1]))

    def load(self, file: str, check: str = "") -> Sample:
        return self.build(f"op = load({Path(file).stem!r}, [{str(self.sources / file)!r}])", check)

    def pip_install(self, project: Path) -> Sample:
        """From a source release, which pip unpacks into a new folder."""
        release = shutil.make_archive(str(project), "gztar", project.parent, project.name)
        target = tempfile.mkdtemp(dir=self.root)
        options = ("--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir")
        return self.python("-m", "pip", "install", *options, "--target", target, release)[0]

    def load_inline(self, name: str, source: str, **options: bool) -> Sample:
        call = f"op = load_inline({name!r}, {source!r}, functions=['twice'], **{options})"
        return self.build(call, "assert op.twice(torch.ones(1)).item() == 2")


def ask_torch(expression: str) -> str:
    script = f"import inspect, torch, torch.utils.cpp_extension as extension; print({expression})"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return run.stdout.splitlines()[-1]


@functools.cache
def gpu_name() -> str:
    return ask_torch("torch.cuda.get_device_name() if torch.cuda.is_available() else ''")


def everyday(side: Side) -> Rows:
    yield Row("first extension", side.load("swish.cpp", SWISH_CHECK))
    with open(side.sources / "swish.cpp", "a") as file:
        file.write("int edited = 1;\n")
    yield Row("rebuild after an edit", side.load("swish.cpp", SWISH_CHECK))


def cuda(side: Side) -> Rows:
    check = SCALE_CHECK if gpu_name() else ""
    yield Row(".cu with torch/extension.h", side.load("scale.cu", check))


def inline_kernels(side: Side) -> Rows:
    """As kernel benchmarks make them: each call has another kernel, and a process of its own."""
    samples = [
        side.build(projects.inline_call(formula), projects.inline_check(name) if gpu_name() else "")
        for name, formula in projects.FORMULAS.items()
    ]
    seconds, cpu, peak, disk, _, _ = zip(*samples)
    total = Sample(sum(seconds), sum(cpu), max(peak), disk[-1], 0, 0)
    yield Row("ten CUDA load_inline calls", total)


def script(side: Side) -> Rows:
    check = "import model_check" if gpu_name() else ""
    yield Row("script with seven extensions", side.build("import model", check=check))


def setup_py(side: Side) -> Rows:
    package = projects.write_package(side.root / "shifts-1.0")
    first = side.pip_install(package)
    yield Row("pip install of six extensions", first)
    # Stock torch keeps nothing from one install for the next, so one sample serves it.
    is_stock = side.name == "stock"
    yield Row("the same again", first if is_stock else side.pip_install(package))
    edited = package / "shift3.cpp"
    edited.write_text(edited.read_text().replace("x + 3", "x - 3"))
    yield Row("the same with one file edited", first if is_stock else side.pip_install(package))


def seen_beforehand(side: Side) -> Rows:
    yield Row("needs full headers, seen before", side.load("doubtful.cpp"))


def seen_late(side: Side) -> Rows:
    yield Row("needs full headers, seen late", side.load("surprising.cpp"))


def inline(side: Side) -> Rows:
    yield Row("load_inline", side.load_inline("plain", TWICE))
    if side.name == "stock" and ask_torch(HAS_BARE_INLINE) == "True":
        bare = side.load_inline("bare", BY_HAND + TWICE, no_implicit_headers=True)
        yield Row("load_inline", bare, "no_implicit_headers=True")


Scenario = Callable[[Side], Rows]
SCENARIOS: list[Scenario] = [
    inline_kernels,
    script,
    setup_py,
    everyday,
    cuda,
    seen_beforehand,
    seen_late,
    inline,
]


def report(results: dict[str, dict[str, list[Sample]]]) -> None:
    """Extra processor time is that beyond stock's: wrong guesses and torchmend's own.

    The last two columns count the look-ahead's guesses.
    """
    columns = ("seconds", "faster", "CPU s", "extra", "peak MiB", "disk MiB", "used", "wasted")
    print(" " * 27 + "".join(f"{column:>10}" for column in columns))
    for title, variants in results.items():
        print(title)
        medians = {
            variant: Sample(*map(statistics.median, zip(*samples)))
            for variant, samples in variants.items()
        }
        for variant, (seconds, cpu, peak, disk, used, wasted) in medians.items():
            stock = medians.get("stock")
            ratio = f"{stock.seconds / seconds:.2f}x" if stock else ""
            extra = f"{cpu - stock.cpu_seconds:+.0f}" if stock else ""
            print(
                f"  {variant:<25}{seconds:10.1f}{ratio:>10}{cpu:10.0f}{extra:>10}"
                f"{peak:10.0f}{disk:10.0f}{used:10.0f}{wasted:10.0f}"
            )


def main() -> None:
    known = {each.__name__: each for each in SCENARIOS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--jobs", type=int, default=1, help="builds at once; they share out the cores"
    )
    parser.add_argument("--only", nargs="+", choices=known, default=list(known))
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    options = parser.parse_args()
    processors = sorted(os.sched_getaffinity(0))
    print(f"torch {ask_torch('torch.__version__')}, {len(processors) // options.jobs} processors")
    print(gpu_name() or "no GPU")
    shares: queue.Queue[list[int]] = queue.Queue()
    for job in range(options.jobs):
        shares.put(processors[job :: options.jobs])
    results: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as root:

        def measure(task: tuple[Scenario, str]) -> list[Row]:
            side, share = Side(Path(root), task[1]), shares.get()
            os.sched_setaffinity(0, share)  # for this thread and what it starts
            rows = []
            try:
                for title, sample, variant in task[0](side):
                    rows.append(Row(title, sample, variant or side.name))
                    print(f"  {title}, {rows[-1].variant}: {sample}", file=sys.stderr)
            finally:
                shares.put(share)
            shutil.rmtree(side.root)
            return rows

        tasks = [
            (scenario, side)
            for scenario in SCENARIOS
            if scenario.__name__ in options.only
            for run in range(options.runs)
            for side in (options.sides[::-1] if run % 2 else options.sides)
        ]
        with ThreadPoolExecutor(options.jobs) as pool:
            for rows in pool.map(measure, tasks):
                for title, sample, variant in rows:
                    results[title][variant].append(sample)
    report(results)


if __name__ == "__main__":
    main()
