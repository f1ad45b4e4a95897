"""Old names give the values of the releases that had them, under torchmend and once patched.

Each probe prints values. It is built against the real old releases, and against today's tools.
"""

import shutil
import subprocess
from dataclasses import dataclass

import pytest

from harness.porting import add_cuda_libraries, apply_patch, run_loader, write_loader
from harness.run import HANG_SECONDS
from harness.stacks import CHECKOUT, STACKS, conda_toolkit, tool

pytestmark = pytest.mark.originals

PROBES = CHECKOUT / "tests/porting/probes"
TORCH_LIBRARIES = ("c10", "c10_cuda", "caffe2", "caffe2_gpu", "torch", "torch_cpu", "torch_cuda")


def nvcc(version):
    toolkit = conda_toolkit(version)
    (target,) = toolkit.glob("targets/*")
    folders = ["-isystem", target / "include", "-L", target / "lib"]
    return [toolkit / "bin/nvcc", "-x", "cu", "-arch=compute_70", "-code=compute_70", *folders]


@dataclass(frozen=True)
class Torch:
    version: str

    def command(self, probe):
        recent = STACKS["torch231"].site_packages
        home = (recent if self.version == "2.3.1" else tool(f"torch{self.version}")) / "torch"
        words = ["g++"]
        if probe != "aten.cc":
            words = [*nvcc("12.1"), "--expt-relaxed-constexpr", "-D__CUDA_NO_HALF_OPERATORS__"]
            for library in ("cublas", "curand", "cusolver", "cusparse"):
                words += ["-I", recent / "nvidia" / library / "include"]
        words += ["-std=c++17" if self.version == "2.3.1" else "-std=c++14"]
        words += ["-D_GLIBCXX_USE_CXX11_ABI=0", "-L", home / "lib"]
        words += ["-I", home / "include", "-I", home / "include/torch/csrc/api/include"]
        words += [f"-l{name}" for name in TORCH_LIBRARIES if (home / f"lib/lib{name}.so").exists()]
        # The old libraries must find the probe's stand-ins for cuBLAS before their own.
        linker = ("--export-dynamic", "--allow-shlib-undefined", "--disable-new-dtags")
        for option in (*linker, f"-rpath={home / 'lib'}"):
            words += ["-Xlinker", option]
        return words


@dataclass(frozen=True)
class Cuda:
    version: str

    def command(self, probe):
        if self.version == "11.8":  # its nvcc does not accept g++ 12
            return [*nvcc("12.1"), "-I", tool("cccl118") / "nvidia/cuda_cccl/include"]
        return nvcc(self.version)


# The oldest comes first. Where two disagree, the later one counts.
RELEASES = {
    "aten.cc": [Torch("1.1.0"), Torch("1.4.0"), Torch("1.10.2"), Torch("2.3.1")],
    "thc.cc": [Torch("1.1.0"), Torch("1.4.0"), Torch("1.10.2")],
    "device_tensor.cu": [Torch("1.10.2")],
    "cccl.cu": [Cuda("11.8"), Cuda("12.1"), Cuda("12.9")],
}


def values_in(text):
    values = {}
    for line in text.splitlines():
        label, value = line.split(" = ")
        values.setdefault(label, []).append(value)
    return values


def output_of(*words):
    run = subprocess.run(words, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert run.returncode == 0, run.stderr
    return run.stdout


def original_values(probe, folder):
    values = {}
    for release in RELEASES[probe]:
        major, minor = map(int, release.version.split(".")[:2])
        compiler, *flags = release.command(probe)
        flags += ["-w", f"-DRELEASE={major * 100 + minor}", "-o", folder / "probe"]
        output_of(compiler, PROBES / probe, *flags)
        values.update(values_in(output_of(folder / "probe")))
    return values


def differences(original, text):
    today = values_in(text)
    return {
        label: f"was {original.get(label)}, is {today.get(label)}"
        for label in {**original, **today}
        if original.get(label) != today.get(label)
    }


@pytest.mark.parametrize("probe", RELEASES)
def test_values(machine, probe):
    original = original_values(probe, machine.folder("original"))
    assert len(original) > 500
    shutil.copytree(PROBES, machine.project, dirs_exist_ok=True)
    add_cuda_libraries(machine)
    # With -Bsymbolic the probe calls its own stand-ins, and not the cuBLAS that torch has loaded.
    write_loader(machine, probe, with_cuda=probe != "aten.cc", extra_ldflags=["-Wl,-Bsymbolic"])
    assert differences(original, run_loader(machine).succeeded().result) == {}
    assert apply_patch(machine).stderr == ""
    patched = differences(original, run_loader(machine, stock=True).succeeded().result)
    # The patch uses torch's own checks, whose c10::Error is a RuntimeError to Python too.
    assert list(patched) == (["THC error classes"] if probe == "thc.cc" else []), patched
