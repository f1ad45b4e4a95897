"""Real torchrun on loopback."""

import json
import socket

import pytest

RANK = """
import json, os, torchmend, torch.distributed
from wkv_user import *

torch.distributed.init_process_group("gloo")
torch.distributed.barrier()
try:
    outcome = checked_facts(load_wkv())["name"]
except torchmend.BuildError as error:
    outcome = [type(error).__name__, str(error)]
with open(f"outcome-{os.environ['RANK']}.json", "w") as file:
    json.dump(outcome, file)
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""
# Its own host name and process numbers. torchmend uses no flock, so there is none to share.
OWN_NODE = ("unshare", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def run_job(machine, nodes, ranks):
    """Gives every rank's outcome, and the compiles of all nodes together."""
    machine.write("rank.py", RANK)
    machine.env.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    layout = f"--nnodes={nodes} --nproc-per-node={ranks // nodes} --master-addr=127.0.0.1"
    torchrun = f"torchrun {layout} --master-port={free_port()}"
    runs = [
        machine.start_command(
            *OWN_NODE,
            f"hostname node{node} && exec {torchrun} --node-rank={node} rank.py",
            env={"TORCH_EXTENSIONS_DIR": machine.root / f"extensions{node}"},
        )
        for node in range(nodes)
    ]
    compiles = [run.wait().succeeded().compiles for run in runs]
    files = [machine.project / f"outcome-{rank}.json" for rank in range(ranks)]
    return [json.loads(file.read_text()) for file in files], sum(compiles[1:], compiles[0])


@pytest.mark.stacks("torch231")
@pytest.mark.parametrize(("nodes", "ranks"), [pytest.param(1, 8, marks=pytest.mark.wide), (2, 4)])
def test_a_job_compiles_once(machine, nodes, ranks):
    outcomes, compiles = run_job(machine, nodes, ranks)
    assert outcomes == ["wkv"] * ranks
    assert compiles == {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}


@pytest.mark.wide
@pytest.mark.stacks("torch231")
def test_a_failing_build_is_compiled_once_and_every_rank_raises_the_same(machine):
    machine.append("wkv_cuda.cu", "int broken = ;")
    outcomes, compiles = run_job(machine, nodes=2, ranks=8)
    assert outcomes == [outcomes[0]] * 8
    assert outcomes[0][0] == "CompileError"
    assert compiles["wkv_cuda.cu"] == 1


def test_a_rank_that_arrives_after_the_failure_does_not_compile_again(machine):
    machine.append("wkv_cuda.cu", "int broken = ;")
    job = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "1"}
    late = machine.start_python(
        """
        import os, time, torchmend
        from wkv_user import *
        print("started", flush=True)
        while not os.path.exists("go"):
            time.sleep(0.05)
        load_wkv()
        """,
        env={**job, "RANK": "1"},
    )
    late.wait_until(lambda: "started" in late.stdout)
    first = machine.load(env={**job, "RANK": "0"})
    machine.write("go", "")
    assert late.wait().error["text"] == first.error["text"]
    assert late.compiles == {}
    assert machine.load(env={**job, "RANK": "0"}).compiles == {"wkv_cuda.cu": 1}


def test_a_running_process_is_not_given_a_failure_whose_header_was_mended(machine):
    good = (machine.project / "wkv.h").read_text()
    machine.append("wkv.h", "int broken = ;")
    machine.env.update(SLURM_JOB_ID="1", SLURM_STEP_ID="0", SLURM_PROCID="0")
    running = machine.start_python(
        """
        import os, time
        from wkv_user import *
        print("started", flush=True)
        while not os.path.exists("go"):
            time.sleep(0.05)
        result = load_wkv(sources=["wkv_op.cpp", "wkv_cpu.cpp"]).__name__
        """
    )
    running.wait_until(lambda: "started" in running.stdout)
    machine.load(sources=["wkv_op.cpp", "wkv_cpu.cpp"]).failed_with("source-error")
    machine.write("wkv.h", good)
    machine.write("go", "")
    assert running.wait().result == "wkv"
