"""Unmodified packages from PyPI, on machines that stop them under stock torch."""

import pytest

from harness import faults, tool

pytestmark = [pytest.mark.clients, pytest.mark.stacks("clients")]

# DeepSpeed asks torch for the GPU's architecture; these builds never run on one.
PRETEND_GPU = """
import deepspeed, torch
torch.cuda.device_count = lambda: 1
torch.cuda.get_device_capability = lambda *device: (8, 0)
torch.cuda.get_arch_list = lambda: ["sm_80"]
"""


def assert_client_repaired(machine, script, stock_says, code):
    machine.python(script, stock=True).failed_with(stock_says)
    run = machine.python(script).succeeded()
    assert code in run.notices
    return run.result


def add_math_headers(machine):
    """Completes the toolkit, so that the fault of each test is the only one."""
    folders = machine.stack.site_packages.glob("nvidia/cu[brs]*/include")
    machine.env["CPATH"] = ":".join(map(str, folders))


def test_deepspeed_cpu_adam_links_curand(machine):
    """With a toolkit it builds for CUDA, and that optimiser cannot be made without a GPU."""
    add_math_headers(machine)
    machine.env["DS_ACCELERATOR"] = "cuda"
    script = f"""{PRETEND_GPU}
from deepspeed.ops.op_builder import CPUAdamBuilder
result = hasattr(CPUAdamBuilder().load(), "adam_update")
"""
    assert assert_client_repaired(machine, script, "cannot find -lcurand", "library-not-found")


def test_deepspeed_cpu_adam_takes_a_step(machine):
    machine.env.update(CUDA_HOME=None, DS_ACCELERATOR="cuda")
    machine.prepend_path(tool("gcc8") / "bin")
    script = """
        import torch
        from deepspeed.ops.adam import DeepSpeedCPUAdam
        from deepspeed.ops.op_builder import CPUAdamBuilder
        CPUAdamBuilder().load()
        weight = torch.nn.Parameter(torch.ones(4))
        weight.grad = torch.ones(4)
        DeepSpeedCPUAdam([weight], lr=0.1).step()
        result = weight.tolist()
    """
    weights = assert_client_repaired(machine, script, "too old version of GCC", "compiler-too-old")
    assert weights == pytest.approx([0.9] * 4, abs=1e-4)


def test_deepspeed_fused_adam_with_a_wrong_cuda_home(machine):
    add_math_headers(machine)
    machine.install_toolkit()
    machine.env.update(CUDA_HOME="/removed/cuda", DS_ACCELERATOR="cuda")
    script = f"""{PRETEND_GPU}
from deepspeed.ops.op_builder import FusedAdamBuilder
result = hasattr(FusedAdamBuilder().load(), "multi_tensor_adam")
"""
    assert assert_client_repaired(machine, script, "/removed/cuda", "toolkit-not-found")


def test_rwkv(machine):
    add_math_headers(machine)
    faults.put_gcc16_first(machine)
    machine.env.update(RWKV_CUDA_ON="1", RWKV_JIT_ON="0")
    script = """
        import rwkv.model, torch
        result = hasattr(torch.ops.rwkv, "wkv_forward"), rwkv.model.DISABLE_CUBLAS_GEMM
    """
    result = assert_client_repaired(machine, script, "unsupported GNU version", "compiler-too-new")
    assert result == [True, False]


def test_the_loader_of_gsplat(machine):
    """On small sources: gsplat's own take half an hour on two cores."""
    faults.remove_cudart(machine)
    script = """
        import sys, types
        # With a prebuilt module in place, the import builds nothing.
        sys.modules["gsplat.csrc"] = types.ModuleType("gsplat.csrc")
        from gsplat.cuda._backend import _get_build_directory, load_extension
        from wkv_user import checked_facts
        folder = _get_build_directory("wkv", False)
        module = load_extension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"], build_directory=folder)
        result = checked_facts(module)["name"]
    """
    name = assert_client_repaired(machine, script, "cannot find -lcudart", "library-not-found")
    assert name == "wkv"


def test_cuda_util_of_lightseq(machine):
    add_math_headers(machine)
    kernels = machine.stack.site_packages / "lightseq/csrc/kernels"
    machine.env["TORCH_CUDA_ARCH_LIST"] = "5.2;8.0"
    script = f"""
        from wkv_user import *
        module = load_wkv(
            sources=["wkv_op.cpp", "wkv_cuda.cu", "{kernels}/cuda_util.cu"],
            extra_include_paths=["{kernels}/includes"],
            extra_cuda_cflags=["-U__CUDA_NO_HALF_OPERATORS__", "-U__CUDA_NO_HALF_CONVERSIONS__"],
        )
        result = checked_facts(module)["architectures"]
    """
    # It has two faults on this toolkit, and the omitted Thrust include hides __hisnan.
    machine.python(script, stock=True).failed_with('has no member "transform_reduce"')
    run = machine.python(script)
    assert 80 in run.result
    assert set(run.notices) == {"include-omitted", "arch-too-old"}


def test_deepspeed_cpu_adam_trains_as_under_stock_torch(machine):
    machine.env.update(CUDA_HOME=None, DS_ACCELERATOR="cuda")
    script = """
        import torch
        from deepspeed.ops.adam import DeepSpeedCPUAdam
        from deepspeed.ops.op_builder import CPUAdamBuilder
        CPUAdamBuilder().load()
        torch.manual_seed(0)
        model, inputs = torch.nn.Linear(8, 1), torch.randn(64, 8)
        optimiser, result = DeepSpeedCPUAdam(model.parameters(), lr=0.05), []
        for _ in range(100):
            optimiser.zero_grad()
            loss = (model(inputs) - inputs.sum(1, keepdim=True)).square().mean()
            loss.backward()
            optimiser.step()
            result.append(loss.item())
    """
    losses = machine.python(script).result
    assert losses[-1] < losses[0] / 100
    assert losses == machine.python(script, stock=True).result
