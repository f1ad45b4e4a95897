"""Speed and peak memory of `torchmend.explain` on large logs: python benchmarks/explain.py

Each log is read from a file by a new process, at a fifth of its size and at its full size. Equal
speeds show linear time. Exits with 1 if a bar is missed.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MB = 1_000_000
RUNS = 3  # the fastest counts
LEAST_SPEED = 100  # MB/s
MOST_MEMORY = 200  # MB
MOST_SLOWDOWN = 1.5  # of the full size against a fifth of it

# Processor time, so that other work on the machine does not count.
MEASURE = """
import json, pathlib, sys, time, torchmend
torchmend.explain("")
start = time.process_time()
found = torchmend.explain(pathlib.Path(sys.argv[1]))
seconds = time.process_time() - start
peak_kb = int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(json.dumps([seconds, peak_kb * 1024, [diagnostic.code for diagnostic in found]]))
"""

TORCH = "/opt/conda/lib/python3.11/site-packages/torch/include"
LAST_WORDS = "/usr/bin/ld: cannot find -lcudart: No such file or directory\n"


def build_step(n: int) -> str:
    """One file of a verbose build: its command, and warnings from gcc, nvcc and ptxas."""
    source = f"/src/project/csrc/kernel_{n}.cu"
    return (
        f"[{n}/9000] /usr/local/cuda/bin/nvcc -DTORCH_EXTENSION_NAME=ops -I{TORCH} "
        f"-I{TORCH}/torch/csrc/api/include -I/usr/local/cuda/include -D__CUDA_NO_HALF_OPERATORS__ "
        "-D__CUDA_NO_HALF_CONVERSIONS__ --expt-relaxed-constexpr --compiler-options '-fPIC' -O3 "
        "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 -std=c++17 "
        f"-c {source} -o kernel_{n}.o\n"
        f"In file included from {TORCH}/ATen/ATen.h:11,\n                 from {source}:1:\n"
        f"{source}:{n}:27: warning: \u2018at::DeprecatedTypeProperties& at::Tensor::type() const"
        "\u2019 is deprecated: Tensor.type() is deprecated [-Wdeprecated-declarations]\n"
        f"  {n} |   TORCH_CHECK(input.type().is_cuda());\n      |               ~~~~~~~~~~^~\n"
        f"{TORCH}/ATen/core/TensorBody.h:225:30: note: declared here\n"
        f'{source}({n}): warning #177-D: variable "lane" was declared but never referenced\n'
        "    const int lane = threadIdx.x % 32;\n              ^\n\n"
        f"ptxas info    : Compiling entry function '_Z6kernelILi{n}EEvPKfPfii' for 'sm_80'\n"
        "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "ptxas info    : Used 40 registers, 384 bytes cmem[0]\n"
    )


class Log(NamedTuple):
    name: str
    megabytes: int
    block: str
    has_speed_bar: bool


def logs() -> list[Log]:
    build = "".join(map(build_step, range(1, 500)))
    errors = "".join(
        f'k{n}.cu({n}): error: identifier "v{n}" is undefined\n' for n in range(1, 9999)
    )
    docker = "".join(f"#9 12.34 \x1b[91m{line}\x1b[0m\r\n" for line in build.splitlines())
    return [
        Log("verbose build", 500, build, True),
        Log("the same as one line", 50, build.replace("\n", " "), True),
        Log("one word", 50, "x" * MB, True),
        Log("with prefixes, colour and CRLF", 100, docker, True),
        Log("an error on every line", 50, errors, False),
        Log("errors on one line", 50, errors.replace("\n", " "), False),
    ]


def measure(log: Log, size: float, path: Path) -> tuple[float, float]:
    """MB/s, and peak memory in MB."""
    block = log.block.encode()
    with path.open("wb") as file:
        for _ in range(max(1, round(size * MB / len(block)))):
            file.write(block)
        file.write(f" {LAST_WORDS}".encode())
    command = [sys.executable, "-c", MEASURE, str(path)]
    seconds, peak, codes = min(json.loads(subprocess.check_output(command)) for _ in range(RUNS))
    if "library-not-found" not in codes:
        sys.exit(f"{log.name}: the error at the end was missed")
    return path.stat().st_size / MB / seconds, peak / MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="factor for the logs' sizes")
    scale = parser.parse_args().scale
    missed = []
    print(f"{'log':32} {'MB':>5} {'MB/s':>6} {'at 1/5':>7} {'peak MB':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for log in logs():
            size = log.megabytes * scale
            small_speed, _ = measure(log, size / 5, Path(folder, "log"))
            speed, peak = measure(log, size, Path(folder, "log"))
            print(f"{log.name:32} {size:5.0f} {speed:6.0f} {small_speed:7.0f} {peak:8.0f}")
            is_slow = log.has_speed_bar and speed < LEAST_SPEED
            if is_slow or peak > MOST_MEMORY or small_speed > speed * MOST_SLOWDOWN:
                missed.append(log.name)
    if missed:
        print("missed a bar:", "; ".join(missed))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
