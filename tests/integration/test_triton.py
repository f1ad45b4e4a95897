"""Triton's own builds, as far as they go without a GPU. tests/gpu runs the kernels."""

import shutil

import pytest

from harness import tool
from harness.compiles import BUILD_LAUNCHER
from harness.toolchains import remove_python_headers

pytestmark = pytest.mark.wide_stacks("torch231")

KERNEL = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 8), 1.0)

def build():
    source = triton.compiler.ASTSource(fill, {"x": "*fp32"})
    return triton.compile(source, target=GPUTarget("cuda", 100, 32)).asm["cubin"][:4].hex()
"""
ASSEMBLE = "import kernel\nresult = kernel.build()"
IN_WORKERS = """
import kernel, os, sys
sys.path.insert(0, os.getcwd())
from torch._inductor.compile_worker.subproc_pool import SubprocPool
pool = SubprocPool(2)
pool.wakeup()
result = [job.result() for job in [pool.submit(kernel.build) for _ in range(2)]][0]
pool.shutdown()
"""
ELF = "7f454c46"


@pytest.fixture
def machine(machine):
    driver = machine.add_gpu(80)
    driver.with_name("libcuda.so").symlink_to(driver)
    return machine


def run_triton(machine, script=BUILD_LAUNCHER, *, stock=False):
    machine.env["TRITON_CACHE_DIR"] = machine.root / "triton"
    return machine.python(script, stock=stock, fresh=True)


def assert_triton_repaired(machine, stock_says, code, script=BUILD_LAUNCHER, result=0):
    run_triton(machine, script, stock=True).failed_with(stock_says)
    run = run_triton(machine, script)
    assert (run.result, run.notices) == (result, [code])
    return run


def assert_lasting_fix_works(machine, run, script=BUILD_LAUNCHER):
    fix = run.stderr.partition("to make it permanent: ")[2].splitlines()[0]
    shutil.rmtree(machine.root / "triton", ignore_errors=True)
    machine.write("again.py", script)
    machine.command("sh", "-c", f"{fix} && python again.py").succeeded()


def test_a_healthy_build_is_silent(machine):
    run = run_triton(machine)
    assert (run.result, run.output) == (0, "")


def test_no_compiler_under_the_names_that_triton_knows(machine):
    machine.hide_system_compilers()
    (compiler,) = tool("gcc16").glob("bin/*-gnu-gcc")
    (machine.bin / compiler.name).symlink_to(compiler)
    run = assert_triton_repaired(machine, "Failed to find C compiler", "compiler-not-found")
    assert_lasting_fix_works(machine, run)


def test_a_stale_cc(machine):
    machine.env["CC"] = "/opt/gone/bin/gcc"
    assert_triton_repaired(machine, "/opt/gone/bin/gcc", "compiler-not-found")


def test_a_driver_that_ldconfig_does_not_list(machine):
    folder = machine.env.pop("LD_LIBRARY_PATH")
    script = f"import ctypes\nctypes.CDLL('{folder}/libcuda.so.1')\n{BUILD_LAUNCHER}"
    run = assert_triton_repaired(machine, "libcuda.so cannot found", "driver-not-found", script)
    assert_lasting_fix_works(machine, run, script)


@pytest.mark.stacks("torch231")
def test_a_driver_with_only_its_versioned_name(machine):
    (machine.env["LD_LIBRARY_PATH"] / "libcuda.so").unlink()
    run = assert_triton_repaired(machine, "libcuda.so cannot found", "driver-not-found")
    assert_lasting_fix_works(machine, run)


def test_what_cannot_be_repaired_keeps_its_type(machine):
    remove_python_headers(machine)
    error = run_triton(machine).error
    assert {"CalledProcessError", "BuildError"} <= set(error["types"])
    assert error["code"] == "python-header-missing"
    del machine.env["LD_LIBRARY_PATH"]
    error = run_triton(machine).error
    assert (error["code"], "AssertionError" in error["types"]) == ("driver-not-found", True)


def bundle_old_ptxas(machine):
    machine.write("kernel.py", KERNEL)
    for ptxas in machine.stack.site_packages.glob("triton/backends/nvidia/bin/ptxas*"):
        machine.bind(tool("cuda121") / "bin/ptxas", ptxas)


@pytest.mark.wide_stacks()
def test_a_ptxas_that_is_too_old_for_the_gpu(machine):
    bundle_old_ptxas(machine)
    run = assert_triton_repaired(machine, "sm_100", "arch-unsupported", ASSEMBLE, ELF)
    assert_lasting_fix_works(machine, run, ASSEMBLE)


@pytest.mark.wide_stacks()
def test_inductors_workers_are_repaired_too(machine):
    bundle_old_ptxas(machine)
    run = run_triton(machine, IN_WORKERS)
    assert (run.result, set(run.notices)) == (ELF, {"arch-unsupported"})


def test_a_patched_function_keeps_its_cache(machine):
    script = """
        import triton
        if triton.__version__.startswith("2."):
            from triton.common.build import libcuda_dirs
        else:
            from triton.backends.nvidia.driver import libcuda_dirs
        libcuda_dirs.cache_clear()
        result = libcuda_dirs.cache_info().currsize
    """
    assert run_triton(machine, script).result == 0
