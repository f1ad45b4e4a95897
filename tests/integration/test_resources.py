"""Memory, temporary folders and caches."""

import os
import signal
from pathlib import Path

import pytest

from harness import assert_healthy, assert_refused, assert_repaired
from harness.faults import CPU_SOURCES
from harness.run import is_running, wait_until_gone
from harness.stacks import require

KILLED = "Killed signal terminated program"
# gcc starts cc1plus through this. Like the kernel, it kills a compile for which there is no room.
ROOM_FOR_ONE = """
case "$*" in *cc1plus*wkv_*) ;; *) exec "$@" ;; esac
mkdir {room} 2>/dev/null || {{ touch {room}.killed; kill -KILL $$; }}
sleep 1
"$@"; status=$?
rmdir {room}
exit $status
"""


def leave_room_for_one_compile(machine):
    """Returns a file that appears when a compile is killed."""
    script = ROOM_FOR_ONE.format(room=machine.root / "room")
    killer = machine.write_program(machine.root / "cc1plus", script)
    machine.env["CXX"] = machine.write_program("g++", f'exec /usr/bin/g++ -wrapper {killer} "$@"')
    return machine.root / "room.killed"


def limit_cgroup(machine, version, memory, cpus):
    """Shows the limits of a container, for whichever group this process is in."""
    root = machine.folder("cgroup")
    groups = {line.split(":", 2)[2] for line in Path("/proc/self/cgroup").read_text().split()}
    files = {
        1: {
            "memory/{}/memory.limit_in_bytes": memory,
            "memory/{}/memory.usage_in_bytes": 0,
            "cpu/{}/cpu.cfs_quota_us": cpus * 100000,
            "cpu/{}/cpu.cfs_period_us": 100000,
        },
        2: {"{}/memory.max": memory, "{}/memory.current": 0, "{}/cpu.max": f"{cpus}00000 100000"},
    }
    for group in {"/", *groups}:
        for name, value in files[version].items():
            machine.write(f"{root}/{name.format(group)}", f"{value}\n")
    machine.bind(root, "/sys/fs/cgroup")
    return root


@pytest.mark.parametrize(
    ("version", "memory", "cpus"), [(1, 2**28, 64), (2, 2**28, 64), (2, 2**40, 1)]
)
def test_the_number_of_jobs_follows_the_cgroup(machine, version, memory, cpus):
    killed = leave_room_for_one_compile(machine)
    limit_cgroup(machine, version, memory, cpus)
    machine.load(stock=True, sources=CPU_SOURCES).failed_with(KILLED)
    killed.unlink()
    machine.load(sources=CPU_SOURCES).succeeded()
    assert not killed.exists()


def test_files_compile_in_parallel_where_there_is_room(machine):
    require(len(os.sched_getaffinity(0)) > 1, "a second CPU")
    killed = leave_room_for_one_compile(machine)
    machine.load(sources=CPU_SOURCES).succeeded()
    assert killed.exists()


def test_when_memory_runs_short_the_newest_compile_is_stopped_and_later_repeated(machine):
    group = limit_cgroup(machine, 2, 2**33, 64)
    # nvcc starts this, which waits with nvcc's temporary files in place.
    stall = f"""
        case $* in */wkv_cuda.cu*tmpxft* | */more.cu*tmpxft*)
          touch {machine.folder("started")}/$$
          until [ -e {machine.root}/go ]; do sleep 0.02; done
        esac
        exec /usr/bin/gcc "$@"
    """
    machine.env.update(MAX_JOBS="2", CC=machine.write_program("gcc", stall))
    machine.write("more.cu", "__global__ void more() {}")
    sources = ["wkv_cuda.cu", "more.cu", "wkv_op.cpp"]
    script = f"from wkv_user import *\nchecked_facts(load_wkv(sources={sources}, verbose=True))"
    run = machine.start_python(script)

    def stalled():
        return [file for file in (machine.root / "started").iterdir() if is_running(int(file.name))]

    run.wait_until(lambda: len(stalled()) == 2)
    machine.write(group / "memory.current", str(2**33))
    run.wait_until(lambda: len(stalled()) == 1)
    machine.write(machine.root / "go", "")
    compiles = run.wait().succeeded().compiles
    assert (compiles["wkv_cuda.cu"] + compiles["more.cu"], run.repairs) == (3, [])
    assert "memory ran short, so 1 of its compiles started again" in run.stdout
    assert "Terminated" not in run.output
    assert list(machine.env["TMPDIR"].rglob("tmpxft*")) == []


def test_after_an_error_no_waiting_compile_is_started(machine):
    limit_cgroup(machine, 2, 2**28, 64)
    sources = [machine.write(f"p{n}.cpp", "int broken = ;") for n in range(6)]
    run = assert_refused(machine, "source-error", sources=sources)
    assert 1 <= len(run.compiles) <= 2
    assert "--gate" not in run.error["log"]


def test_waiting_compiles_end_with_a_build_that_is_killed(machine):
    limit_cgroup(machine, 2, 2**28, 64)
    slow = 'case "$*" in *-c*wkv_*) sleep 3; esac; exec /usr/bin/g++ "$@"'
    script = f"from wkv_user import *\nload_wkv(sources={CPU_SOURCES})"
    run = machine.start_python(script, env={"CXX": machine.write_program("slow", slow)})
    run.wait_until(lambda: any(each.name == "sleep" for each in run.processes))
    os.killpg(run.process.pid, signal.SIGKILL)
    for process in run.wait().processes:
        wait_until_gone(process.pid)
    assert len(run.compiles) <= 1


def test_a_kill_is_retried_with_fewer_jobs_despite_max_jobs(machine):
    leave_room_for_one_compile(machine)
    machine.env["MAX_JOBS"] = "8"
    assert_repaired(machine, KILLED, "out-of-memory", sources=CPU_SOURCES)


def test_a_kill_is_retried_with_fewer_threads_of_nvcc(machine):
    home = machine.env["CUDA_HOME"] = machine.make_toolkit()
    (home / "bin/ptxas").unlink()
    room = ROOM_FOR_ONE.format(room=machine.root / "room").replace("*cc1plus*wkv_*", "*wkv_*")
    machine.write_program(home / "bin/ptxas", f'set -- {machine.toolkit}/bin/ptxas "$@"{room}')
    machine.env.update(MAX_JOBS="1", TORCH_CUDA_ARCH_LIST="8.0;8.6")
    run = assert_repaired(machine, "Killed", "out-of-memory", extra_cuda_cflags=["--threads", "2"])
    assert run.result["architectures"] == [80, 86]


def test_a_kill_with_one_job_is_reported(machine):
    leave_room_for_one_compile(machine)
    machine.folder("room")
    machine.env["MAX_JOBS"] = "1"
    run = assert_refused(machine, "out-of-memory", sources=CPU_SOURCES)
    assert "ResourceError" in run.error["types"]


def test_a_full_temporary_folder(machine):
    machine.mount_tmpfs(machine.env["TMPDIR"], size="16k")
    assert_repaired(machine, "No space left on device", "disk-full")


def test_a_noexec_temporary_folder_that_holds_no_library_is_harmless(machine):
    machine.mount_tmpfs(machine.env["TMPDIR"], "noexec")
    assert_healthy(machine)


@pytest.mark.parametrize(
    ("flag", "says"), [("noexec", "failed to map segment"), ("ro", "Read-only file system")]
)
def test_an_extensions_folder_that_cannot_be_used(machine, flag, says):
    machine.mount_tmpfs(machine.extensions, flag)
    same_folder = {"TORCH_EXTENSIONS_DIR": machine.extensions}
    assert_repaired(machine, says, "permission-denied", sources=CPU_SOURCES, env=same_folder)


@pytest.mark.parametrize("flag", ["ro", "noexec"])
def test_a_cache_that_cannot_be_used_does_not_stop_a_build(machine, flag):
    machine.mount_tmpfs(machine.cache, flag)
    assert machine.load(sources=CPU_SOURCES).result["name"] == "wkv"


@pytest.mark.parametrize(
    ("settings", "flags"),
    [({}, "--threads 2"), ({"TORCHMEND_SPEED": "off"}, ""), ({"MAX_JOBS": "1"}, "")],
)
def test_idle_processors_compile_architectures_side_by_side(machine, settings, flags):
    require(len(os.sched_getaffinity(0)) >= 2, "two processors")
    nvcc = f'echo $NVCC_APPEND_FLAGS > {machine.root}/flags; exec {machine.toolkit}/bin/nvcc "$@"'
    machine.env.update(settings, TORCH_CUDA_ARCH_LIST="8.0;9.0")
    machine.env["PYTORCH_NVCC"] = machine.write_program("telling-nvcc", nvcc)
    sources = machine.write("all.cu", '#include "wkv_op.cpp"\n#include "wkv_cuda.cu"\n')
    assert assert_healthy(machine, sources=[sources]).result["architectures"] == [80, 90]
    assert (machine.root / "flags").read_text().strip() == flags


def test_an_nvcc_from_before_threads_is_not_given_them(machine):
    require(len(os.sched_getaffinity(0)) >= 2, "two processors")
    nvcc = f"""
        case "$* $NVCC_APPEND_FLAGS" in
          *--version*) echo "Cuda compilation tools, release 11.1, V11.1.105"; exit ;;
          *--threads*) echo "nvcc fatal   : Unknown option '--threads'"; exit 1 ;;
        esac
        exec {machine.toolkit}/bin/nvcc "$@"
    """
    machine.env["TORCH_CUDA_ARCH_LIST"] = "8.0;8.6"
    machine.env["PYTORCH_NVCC"] = machine.write_program("old-nvcc", nvcc)
    sources = machine.write("all.cu", '#include "wkv_op.cpp"\n#include "wkv_cuda.cu"\n')
    run = machine.load(sources=[sources])
    assert (run.result["architectures"], run.repairs) == ([80, 86], [])
