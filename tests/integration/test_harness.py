"""The other tests prove nothing if the harness hides too little, or miscounts."""

import pytest

from harness.faults import CPU_SOURCES


@pytest.mark.both_stacks
def test_a_new_machine_builds_under_stock_torch(machine):
    run = machine.load(stock=True)
    assert run.result["architectures"] == [80]
    assert run.result["nvcc"] // 1000 == run.result["runtime"] // 1000 == machine.stack.cuda_major
    assert run.compiles == {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}
    assert machine.load(stock=True).compiles == {}


def test_the_toolkit_of_the_host_is_hidden(machine):
    run = machine.load(stock=True, sources=CPU_SOURCES, extra_ldflags=["-lcudart"])
    run.failed_with("cannot find -lcudart")
    machine.command("sh", "-c", "! command -v nvcc").succeeded()


def test_mounts_do_not_outlive_their_job(machine):
    folder = machine.folder("read-only")
    machine.mount_tmpfs(folder, "ro")
    machine.command("touch", folder / "file").failed_with("Read-only file system")
    assert not folder.is_mount()
