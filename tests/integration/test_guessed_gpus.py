"""With no TORCH_CUDA_ARCH_LIST, a guess is compiled for the same architectures as its call."""

import pytest

GPUS = [90, 75, 121, 86, 100, 86, 130]
# Torch cannot use the harness's driver, so these answer for it. Each stands for CUDA's start.
TORCH_SEES_GPUS = f"""
import os, torch
from torch.utils import cpp_extension
asked = []
def visible():
    asked.append(True)
    return [{GPUS}[int(each)] for each in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if each]
torch.cuda.device_count = lambda: len(visible())
torch.cuda.get_device_capability = lambda index: divmod(visible()[index], 10)
torch.cuda.get_arch_list = lambda: torch._C._cuda_getArchFlags().split()
"""


@pytest.fixture(autouse=True)
def gpus(machine):
    machine.add_gpu(",".join(map(str, GPUS)))
    machine.env.update(TORCH_CUDA_ARCH_LIST=None, CUDA_VISIBLE_DEVICES="0,3", MAX_JOBS="4")


@pytest.mark.both_stacks
def test_a_guess_gets_torchs_own_flags_for_any_gpus_and_leaves_cuda_alone(machine):
    script = f"""
import random, warnings
from torchmend._hooks.core import Request
from torchmend._hooks.cpp_extension.call import Call, entered
from torchmend._hooks.cpp_extension.guesses import Guess
def flags_of(kind, cflags):
    call = kind(cpp_extension, Request())
    asked.clear()
    with entered(call), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        flags = cpp_extension._get_cuda_arch_flags(cflags)
    return [flags, list(map(repr, call.refusals.values()))], bool(asked or warned)
result, draw = [], random.Random(26)
for count in [0, 1, 1, 1, 2, 2, 3, 5, 7] * 2:
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, draw.sample(range({len(GPUS)}), count)))
    os.environ["TORCH_CUDA_ARCH_LIST"] = draw.choice(["", "", "", "native", "8.0 7.5+PTX"])
    cflags = draw.choice([None, ["-O3"], ["-DTORCH_EXTENSION_NAME=search"], ["-arch=sm_80"]])
    result.append([*flags_of(Guess, cflags), flags_of(Call, cflags)[0]])
"""
    results = machine.python(TORCH_SEES_GPUS + script).result
    assert [guessed for guessed, _, _ in results] == [real for _, _, real in results]
    assert not any(left_a_trace for _, left_a_trace, _ in results)
    assert len({str(real) for _, _, real in results}) > 4


@pytest.mark.parametrize(
    ("start", "first"),
    [(TORCH_SEES_GPUS, "a.cpp"), ("from torch.utils import cpp_extension", "a.cu")],
    ids=["before-cuda-starts", "torch-sees-no-gpu"],
)
def test_the_call_of_a_guessed_kernel_compiles_nothing(machine, start, first):
    machine.write(first, "int a;")
    machine.write("b.cu", "__global__ void clear(float* x) { *x = 0; }")
    script = f"""
import os
from background import wait_for_workers
cpp_extension.load("a", ["{first}"], is_python_module=False)
wait_for_workers()
open(os.environ["HARNESS_PROCESS_LOG"], "w").close()  # only later compiles count
cpp_extension.load("b", ["b.cu"], is_python_module=False)
"""
    assert machine.python(start + script).succeeded().compiles == {}
