"""The cache and torch's build folder on real NFS. The guests boot once, so the order matters."""

import contextlib
import time
from collections import Counter

import pytest

from harness import Machine, faults, nfs
from harness.stacks import STACKS

pytestmark = pytest.mark.nfs

ONCE = {"wkv_op.cpp": 1, "wkv_cpu.cpp": 1}
LOAD = f"""
from wkv_user import *
result = checked_facts(load_wkv(sources={faults.CPU_SOURCES!r}))["value"]
"""


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("nfs")


@pytest.fixture(scope="module")
def clients(work, shared_fixtures):
    # The guests cannot write bytecode, and see no file that the host makes later outside `work`.
    machine = Machine(STACKS["torch231"], work / "host", shared_fixtures)
    machine.load(sources=faults.CPU_SOURCES).succeeded()
    with contextlib.ExitStack() as cleanup:
        yield nfs.boot(cleanup, machine.stack.python, work)


@pytest.fixture
def on_nfs(work, shared_fixtures, request):
    """Makes a machine whose cache and build folder lie on the mount of an NFS version."""

    def make(version):
        name = f"{request.node.originalname}-{version}"
        machine = Machine(STACKS["torch231"], work / name, shared_fixtures)
        shared = nfs.MOUNTS[version] / name
        machine.env["TORCHMEND_CACHE_DIR"] = shared / "cache"
        machine.env["TORCH_EXTENSIONS_DIR"] = shared / "extensions"
        machine.env["TMPDIR"] = "/run"
        return machine

    return make


def start(machine, client, count, script=LOAD):
    return [client.start(machine.prepare_script(script)) for _ in range(count)]


def run_four_on_each(machine, clients):
    started = [(client, start(machine, client, 4)) for client in clients]
    return [client.wait_for(run) for client, runs in started for run in runs]


def compiles_of(runs):
    return sum((run.compiles for run in runs), Counter())


@pytest.mark.parametrize("version", nfs.MOUNTS)
def test_eight_processes_on_two_clients_build_once(on_nfs, clients, version):
    machine = on_nfs(version)
    runs = run_four_on_each(machine, clients)
    assert [run.result for run in runs] == [0] * 8
    assert compiles_of(runs) == ONCE
    assert sum("waiting for process" in run.stderr for run in runs) > 3  # so on both clients

    # Both clients now have the old library and its folders in their caches.
    machine.write("wkv_op.cpp", "#define VALUE 2\n" + (machine.project / "wkv_op.cpp").read_text())
    runs = run_four_on_each(machine, clients)
    assert [run.result for run in runs] == [2] * 8
    assert compiles_of(runs) == {"wkv_op.cpp": 1}


def test_a_client_that_dies_in_mid_build_hangs_nobody(on_nfs, clients):
    victim, survivor = clients
    machines = [on_nfs(version) for version in nfs.MOUNTS]
    # The victim's compiler never gets past this header, which is a FIFO there.
    for client, call in ((victim, "os.mkfifo"), (survivor, "os.mknod")):
        client.wait_for(*start(machines[0], client, 1, f"import os; {call}('/run/held.h')"))
    waiters = []
    for machine in machines:
        machine.append("wkv_cpu.cpp", '#include "/run/held.h"')
        doomed = start(machine, victim, 4)
        victim.wait_until(lambda runs=doomed: "wkv_cpu.cpp" in compiles_of(runs))
        waiters.append(start(machine, survivor, 4))
        survivor.wait_until(lambda: all("on node0" in run.stderr for run in waiters[-1]))
    assert not any(map(compiles_of, waiters))

    victim.kill()
    killed = time.monotonic()
    for version, runs in zip(nfs.MOUNTS, waiters):
        survivor.wait_until(lambda runs=runs: compiles_of(runs))
        print(f"NFS {version}: compiling {time.monotonic() - killed:.0f} s after the kill")
    for runs in waiters:
        assert [survivor.wait_for(run).result for run in runs] == [0] * 4
        assert compiles_of(runs) == ONCE
    print(f"all done {time.monotonic() - killed:.0f} s after the kill")
