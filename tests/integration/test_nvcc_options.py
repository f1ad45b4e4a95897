"""nvcc's options that torch or torchmend adds beside the user's."""

import os

import pytest

from harness import assert_healthy, assert_repaired, tool
from harness.stacks import require

# No nvcc from 12.0 on refuses a second -ccbin, so this script puts the refusal before a real one.
REFUSES_SECOND_CCBIN = """
if [ "$(printf '%s\\n' "$@" | grep -c '^-ccbin')" -gt 1 ]; then
  echo "nvcc fatal   : redefinition of argument 'compiler-bindir'" >&2
  exit 1
fi
exec {nvcc} "$@"
"""
# Like the kernel, this kills a ptxas for which there is no room.
ROOM_FOR_ONE_PTXAS = """
case "$*" in *all.*) ;; *) exec {ptxas} "$@" ;; esac
mkdir {room} 2>/dev/null || {{ touch {room}.killed; kill -KILL $$; }}
for _ in $(seq 200); do [ -e {room}.killed ] || sleep 0.1; done
rmdir {room}
exec {ptxas} "$@"
"""


@pytest.fixture
def two_ccbins(machine):
    """torch turns CC into one -ccbin, and these arguments add another."""
    machine.env["CC"] = "gcc"
    return {"extra_cuda_cflags": ["-ccbin", "g++-11"]}


@pytest.mark.stacks("torch231")
def test_a_second_ccbin_is_left_to_an_nvcc_that_takes_it(machine, two_ccbins):
    run = assert_healthy(machine, **two_ccbins)
    assert run.compile_commands("wkv_cuda.cu")[0].count("-ccbin") == 2
    assert run.result["kernel_gcc"] == 11


@pytest.mark.stacks("torch231")
def test_only_the_last_ccbin_is_kept_for_an_nvcc_that_refuses_two(machine, two_ccbins):
    home = machine.env["CUDA_HOME"] = machine.make_toolkit()
    script = REFUSES_SECOND_CCBIN.format(nvcc=machine.toolkit / "bin/nvcc")
    machine.write_program(home / "bin/nvcc", script)
    run = assert_repaired(machine, "redefinition of argument", "flag-malformed", **two_ccbins)
    assert run.result["kernel_gcc"] == 11


def test_a_kill_under_torchmends_own_threads_is_retried_without_them(machine):
    require(len(os.sched_getaffinity(0)) > 1, "a second processor")
    home = machine.env["CUDA_HOME"] = machine.make_toolkit()
    (home / "bin/ptxas").unlink()
    paths = {"ptxas": machine.toolkit / "bin/ptxas", "room": machine.root / "room"}
    machine.write_program(home / "bin/ptxas", ROOM_FOR_ONE_PTXAS.format(**paths))
    machine.env["TORCH_CUDA_ARCH_LIST"] = "8.0;8.6"
    # One file, so that a processor is spare.
    source = machine.write("all.cu", '#include "wkv_op.cpp"\n#include "wkv_cuda.cu"\n')
    run = machine.load(sources=[source])
    assert run.result["architectures"] == [80, 86]
    assert (machine.root / "room.killed").exists()
    assert (run.repairs, run.compiles) == (["out-of-memory"], {"all.cu": 2})
    assert run.report["repairs"][0]["permanent_fix"] == "export MAX_JOBS=1"


@pytest.mark.parametrize("variable", ["NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "NVCC_CCBIN"])
def test_a_refused_compiler_in_one_of_nvccs_variables(machine, variable):
    compiler = tool("gcc16") / "bin/g++"
    machine.env[variable] = compiler if variable == "NVCC_CCBIN" else f"-DVALUE=4 -ccbin {compiler}"
    run = assert_repaired(machine, "unsupported GNU version", "compiler-too-new")
    assert run.result["kernel_value"] == (0 if variable == "NVCC_CCBIN" else 4)
    assert variable in run.report["diagnostics"][0]["message"]
    advised = machine.command(
        "sh", "-c", f"{run.report['repairs'][0]['permanent_fix']}; printenv {variable}"
    )
    assert (
        machine.load(stock=True, env={variable: advised.stdout.strip()}).result["kernel_gcc"] < 16
    )


@pytest.mark.stacks("torch231")
def test_an_nvcc_that_ignores_nvcc_ccbin_is_keyed_by_the_compiler_that_it_runs(machine):
    machine.env["NVCC_CCBIN"] = "/gone/g++"
    for version in (11, 12):
        machine.write_program("gcc", f'exec /usr/bin/gcc-{version} "$@"')
        assert assert_healthy(machine).result["kernel_gcc"] == version
