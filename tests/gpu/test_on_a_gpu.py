"""Needs a GPU newer than sm_80, and torch, torchmend and nvcc in the current environment."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CHECKOUT
from harness.run import HANG_SECONDS

pytestmark = pytest.mark.gpu

WKV = CHECKOUT / "examples/wkv"
DIGEST = """
import hashlib, sys, torch, torchmend
from torch.utils.cpp_extension import load
sys.path.insert(0, sys.argv[1])
from wkv_kernels import wkv
torch.manual_seed(0)
digest = hashlib.sha256()
for dtype in (torch.float32, torch.bfloat16):
    k, v, dy = torch.randn(3, 4, 256, 96, device="cuda").to(dtype)
    operands = [x.requires_grad_() for x in (*-torch.rand(2, 96, device="cuda"), k, v)]
    y = wkv(*operands)
    for tensor in (y, *torch.autograd.grad(y, operands, dy)):
        digest.update(bytes(tensor.detach().cpu().view(torch.uint8).flatten().tolist()))
scaled = load("scale", [sys.argv[2]]).scale(torch.randn(999, device="cuda").half(), 0.3)
digest.update(bytes(scaled.cpu().view(torch.uint8).tolist()))
print(digest.hexdigest())
"""
FORK = """
import os, sys, torch
if os.environ.get("IMPORT_FIRST"):
    import torch.utils.cpp_extension
if sys.argv[1] == "preflight":
    import torchmend
    torchmend.preflight().raise_for_errors()
    torchmend.preflight(sources=[sys.argv[2]]).raise_for_errors()
if os.fork() == 0:
    try:
        print(torch.ones(3, device="cuda").sum().item(), flush=True)
    finally:
        os._exit(0)
os.wait()
"""
# Importing cpp_extension with a toolkit starts the driver, unless torch asks NVML instead.
FORK_SETTINGS = [
    {},
    {"IMPORT_FIRST": "1"},
    {"IMPORT_FIRST": "1", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"},
]


@pytest.fixture
def python(tmp_path):
    def run(*arguments, **variables):
        folder = tmp_path / variables.get("TORCHMEND", "on")
        private = {
            "TORCH_EXTENSIONS_DIR": folder / "built",
            "TORCHMEND_CACHE_DIR": folder / "cache",
        }
        return subprocess.run(
            [sys.executable, *arguments],
            env={**os.environ, **private, **variables},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )

    return run


@pytest.fixture(scope="module")
def capability():
    script = "import torch; print(*torch.cuda.get_device_capability(), sep='.')"
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def assert_matches_the_reference(check):
    assert check.returncode == 0, check.stdout + check.stderr
    assert check.stdout.count("cuda torch.") == 4


def test_the_repaired_kernels_match_the_reference_and_train(python, capability):
    broken = {"TORCH_CUDA_ARCH_LIST": f"3.5;{capability}"}
    stock = python(WKV / "wkv_reference.py", TORCHMEND="off", **broken)
    assert "Unsupported gpu architecture" in stock.stderr

    check = python(WKV / "wkv_reference.py", "--device=cuda", **broken)
    assert_matches_the_reference(check)
    assert "torchmend: repaired [arch-unsupported]" in check.stderr
    for dtype in ("float32", "bfloat16"):
        training = python(WKV / "train.py", "--dtype", dtype, **broken)
        assert "training on cuda" in training.stdout, training.stderr
        losses = [float(loss) for loss in re.findall(r"loss (\S+)", training.stdout)]
        assert losses[-1] < losses[0] / 3


def test_results_are_bit_identical_with_narrowed_headers(python, tmp_path):
    arguments = ("-c", DIGEST, WKV, CHECKOUT / "benchmarks/sources/scale.cu")
    with ThreadPoolExecutor() as pool:
        stock = pool.submit(python, *arguments, TORCHMEND="off")
        narrowed = python(*arguments)
    assert (stock.result().returncode, narrowed.returncode) == (0, 0), narrowed.stderr
    assert narrowed.stdout.split()[-1] == stock.result().stdout.split()[-1]
    notes = [note.read_text() for note in tmp_path.glob("on/cache/*/speed/*")]
    assert not any("not-narrowed" in note for note in notes), "a file fell back"


def test_a_list_without_this_gpu_gets_the_warning(python):
    check = python(WKV / "wkv_reference.py", "--device=cuda", TORCH_CUDA_ARCH_LIST="7.5")
    assert "torchmend: warning[no-kernel-image]" in check.stderr
    assert "no kernel image is available" in check.stderr


def test_ptx_for_an_older_architecture_runs_without_a_warning(python):
    check = python(WKV / "wkv_reference.py", "--device=cuda", TORCH_CUDA_ARCH_LIST="7.5+PTX")
    assert_matches_the_reference(check)
    assert "torchmend:" not in check.stderr


def test_the_ptx_fallback_for_an_nvcc_older_than_the_gpu_runs(python, capability, tmp_path):
    # The real nvcc, made to refuse this GPU's architecture and every later one.
    script = "from torch.utils.cpp_extension import CUDA_HOME; print(CUDA_HOME)"
    nvcc = python("-c", script).stdout.splitlines()[-1] + "/bin/nvcc"
    number = capability.replace(".", "")
    older_nvcc = tmp_path / "nvcc"
    older_nvcc.write_text(f"""#!/bin/sh
case "$*" in
  *--list-gpu-*) {nvcc} "$@" | awk -F_ '$2 + 0 < {number}' ;;
  *compute_{number}*)
    echo "nvcc fatal   : Unsupported gpu architecture 'compute_{number}'"; exit 1 ;;
  *) exec {nvcc} "$@" ;;
esac
""")
    older_nvcc.chmod(0o755)
    settings = {"PYTORCH_NVCC": older_nvcc, "TORCH_CUDA_ARCH_LIST": capability}
    check = python(WKV / "wkv_reference.py", "--device=cuda", **settings)
    assert_matches_the_reference(check)
    assert "torchmend: repaired [arch-unsupported]" in check.stderr


def test_a_child_forked_after_a_preflight_can_use_cuda_wherever_it_could_without(python):
    def children_that_work(mode):
        runs = [python("-c", FORK, mode, WKV / "wkv_cuda.cu", **each) for each in FORK_SETTINGS]
        assert [run.returncode for run in runs] == [0] * len(runs), runs
        return {index for index, run in enumerate(runs) if "3.0" in run.stdout.split()}

    without = children_that_work("stock")
    assert without, "no child can use CUDA even under stock torch"
    assert children_that_work("preflight") >= without
