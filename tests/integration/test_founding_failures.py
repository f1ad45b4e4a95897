"""The five failures that the project exists for, on both stacks."""

import zipfile

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, faults, tool
from harness.toolchains import installed

pytestmark = pytest.mark.wide_stacks("torch231")


def test_rwkv_flags_need_no_repair_on_a_healthy_machine(machine):
    run = assert_healthy(machine, extra_cuda_cflags=faults.RWKV_FLAGS)
    assert run.compiles == {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}


def test_cannot_find_lcudart(machine):
    faults.remove_cudart(machine)
    run = assert_repaired(
        machine, "cannot find -lcudart", "library-not-found", extra_cuda_cflags=faults.RWKV_FLAGS
    )
    assert run.result["runtime"] // 1000 == machine.stack.cuda_major


def test_unsupported_gnu_version(machine):
    faults.put_gcc16_first(machine)
    run = assert_repaired(
        machine, "unsupported GNU version", "compiler-too-new", extra_cuda_cflags=faults.RWKV_FLAGS
    )
    assert run.result["kernel_gcc"] < 16


def test_hisnan_with_a_list_that_starts_at_52(machine):
    machine.append("wkv_cuda.cu", faults.HALF_KERNEL)
    machine.env["TORCH_CUDA_ARCH_LIST"] = "5.2;7.5;8.0"
    if machine.stack.cuda_major == 12:
        run = assert_repaired(machine, 'identifier "__hisnan" is undefined', "arch-too-old")
    else:
        run = assert_repaired(machine, "Unsupported gpu architecture", "arch-unsupported")
    assert run.result["architectures"] == [75, 80]
    assert "5.2" in run.stderr or "sm_52" in run.stderr


def test_cannot_find_lcurand(machine):
    faults.supply_curand(machine)
    machine.append("wkv_cpu.cpp", faults.CURAND_CALL)
    arguments = {"sources": faults.CPU_SOURCES, "extra_ldflags": ["-lcurand"]}
    assert_repaired(machine, "cannot find -lcurand", "library-not-found", **arguments)


def test_cutlass_member_that_was_removed(machine):
    line = faults.cutlass_31_source(machine)
    folder = tool("cutlass38") / "include"
    machine.load(stock=True, extra_include_paths=[folder]).failed_with(
        'has no member "TiledShape_MNK"'
    )
    error = assert_refused(machine, "dependency-version", extra_include_paths=[folder]).error
    assert "CompileError" in error["types"]
    assert error["diagnostics"][0]["file"].endswith("wkv_cuda.cu")
    assert error["diagnostics"][0]["line"] == line
    assert "CUTLASS 3.8.0" in error["text"]
    assert str(folder) in error["text"]


@pytest.mark.wide
def test_cutlass_351_under_cuda_13_gets_its_driver_types_and_then_an_older_release(machine):
    """3.4.1 has the member's name too, but only in comments."""
    wheels = tool("cutlass-wheels")
    with zipfile.ZipFile(next(wheels.glob("*-3.5.1.0-*"))) as wheel:
        headers = [name for name in wheel.namelist() if "/source/include/" in name]
        wheel.extractall(machine.project, headers)
    faults.cutlass_31_source(machine)
    machine.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=wheels, TORCHMEND_DOWNLOAD="always")
    machine.env.update(UV_OFFLINE="1", UV_FIND_LINKS=wheels)
    folders = [machine.project / "cutlass_library/source/include"]
    says = "PFN_cuTensorMapEncodeTiled"
    run = assert_repaired(machine, says, "dependency-version", extra_include_paths=folders)
    assert "built with CUTLASS 3.3.0" in run.stderr
    assert list(installed(machine)) == ["cutlass-3.3.0"]


@pytest.mark.wide
@pytest.mark.stacks("torch231")
def test_the_same_source_builds_with_its_own_cutlass(machine):
    faults.cutlass_31_source(machine)
    assert_healthy(machine, extra_include_paths=[tool("cutlass31") / "include"])


def test_no_usable_compiler_names_the_candidates_and_the_install_command(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    machine.load(stock=True).failed_with("unsupported GNU version")
    error = assert_refused(machine, "compiler-too-new").error
    assert "ToolchainError" in error["types"]
    assert str(tool("gcc16")) in error["text"]
    assert "16." in error["text"]
    assert " install " in error["text"]


def test_no_usable_library_names_the_places_and_the_install_command(machine):
    machine.load(stock=True, extra_ldflags=["-lnppc"]).failed_with("cannot find -lnppc")
    error = assert_refused(machine, "library-not-found", extra_ldflags=["-lnppc"]).error
    assert "LinkError" in error["types"]
    assert str(machine.toolkit) in error["text"]
    assert " install " in error["text"]
    assert "LD_LIBRARY_PATH" not in error["text"]
