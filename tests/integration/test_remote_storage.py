"""Real ccache and sccache, with a real Redis on loopback as their remote storage."""

import json
import shutil
import signal
import socket
import subprocess
import time

import pytest

from harness import faults, tool
from harness.packages import build_ext, import_installed, write_setup

CPU = {"sources": faults.CPU_SOURCES}
TOOLS = ("ccache", "sccache")
# This torch puts no launcher before a compiler by itself, and the newest does.
old_torch = pytest.mark.stacks("torch231")


@pytest.fixture
def redis(tmp_path):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    command = [tool("redis") / "bin/redis-server", "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        [*command, "--save", ""], cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as server:
        while server.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        server.url = f"redis://127.0.0.1:{port}"
        yield server
        server.kill()


@pytest.fixture
def use(machine, redis):
    """Puts one of the tools on PATH, with Redis as its storage."""

    def use(name):
        (machine.bin / name).symlink_to(tool(name) / "bin" / name)
        machine.env["CCACHE_REMOTE_STORAGE"] = machine.env["SCCACHE_REDIS_ENDPOINT"] = redis.url
        machine.env["SCCACHE_SERVER_UDS"] = machine.root / "sccache"
        machine.env["SCCACHE_IDLE_TIMEOUT"] = "120"

    yield use
    stop_sccache(machine)


def stop_sccache(machine):
    if (machine.bin / "sccache").exists():
        machine.command("sccache", "--stop-server")


def become_another_node(machine):
    """Leaves the same paths, and nothing that was built or cached."""
    stop_sccache(machine)
    for name in ("cache", "extensions", "home/.cache", "site", "site-temp", "project/build"):
        shutil.rmtree(machine.root / name, ignore_errors=True)


def with_load(machine):
    run = machine.load()
    return run, run.result


def with_setup_py(machine):
    write_setup(machine)
    run = build_ext(machine).succeeded()
    return run, import_installed(machine)


def code_generators(run):
    passes = {process.name for process in run.processes} & {"cicc", "ptxas"}
    return passes | set(run.compiles)


def count_of_sccache(machine, kind):
    """Its compilers are not in the process log, as it starts them without LD_PRELOAD."""
    statistics = json.loads(machine.command("sccache", "-s", "--stats-format=json").stdout)
    return sum(statistics["stats"][f"cache_{kind}"]["counts"].values())


@pytest.mark.both_stacks
@pytest.mark.parametrize("build", [with_load, pytest.param(with_setup_py, marks=pytest.mark.wide)])
def test_a_second_node_compiles_nothing_with_ccache(machine, use, build):
    use("ccache")
    first, facts = build(machine)
    assert code_generators(first) >= {"wkv_op.cpp", "cicc", "ptxas"}
    become_another_node(machine)
    second, same_facts = build(machine)
    assert code_generators(second) == set()
    assert same_facts == facts
    assert "torchmend:" not in first.output + second.output


@pytest.mark.wide
@pytest.mark.both_stacks
@pytest.mark.parametrize("build", [with_load, with_setup_py])
def test_a_second_node_compiles_nothing_with_sccache(machine, use, build):
    use("sccache")
    first, facts = build(machine)
    assert count_of_sccache(machine, "misses") >= 2
    become_another_node(machine)
    second, same_facts = build(machine)
    assert count_of_sccache(machine, "misses") == 0
    assert count_of_sccache(machine, "hits") >= 2
    assert same_facts == facts
    assert "torchmend:" not in first.output + second.output


@pytest.mark.wide
@old_torch
@pytest.mark.parametrize("name", TOOLS)
def test_a_header_is_still_an_input_after_a_remote_hit(machine, use, name):
    use(name)
    machine.load(**CPU).succeeded()
    become_another_node(machine)
    assert machine.load(**CPU).compiles == {}
    machine.write("wkv.h", "#define VALUE 7\n" + (machine.project / "wkv.h").read_text())
    assert machine.load(**CPU).result["kernel_value"] == 7


@pytest.mark.wide
@old_torch
@pytest.mark.parametrize("is_remote", [True, False])
def test_sccache_is_used_if_its_file_names_remote_storage(machine, use, is_remote):
    use("sccache")
    endpoint = machine.env.pop("SCCACHE_REDIS_ENDPOINT")
    if is_remote:
        settings = f'[cache.redis]\nendpoint = "{endpoint}"\n'
        machine.write(machine.env["HOME"] / ".config/sccache/config", settings)
    machine.load(**CPU).succeeded()
    statistics = json.loads(machine.command("sccache", "-s", "--stats-format=json").stdout)
    assert (statistics["stats"]["cache_writes"] >= 2) == is_remote


@pytest.mark.wide
@old_torch
@pytest.mark.parametrize("name", TOOLS)
@pytest.mark.parametrize("fault", ["stopped", "silent"])
def test_storage_that_cannot_be_reached_fails_no_build(machine, use, redis, name, fault):
    use(name)
    if fault == "silent" and name == "sccache":
        machine.command("sccache", "--start-server").succeeded()
    redis.send_signal(signal.SIGKILL if fault == "stopped" else signal.SIGSTOP)
    machine.load(stock=True, **CPU).succeeded()
    run = machine.load(**CPU)
    assert run.result["value"] == 0
    assert name == "ccache" or "compiling without sccache" in run.stderr
    redis.kill()


@pytest.mark.wide
def test_sccache_that_torch_added_is_left_out_if_its_storage_is_down(machine, use, redis):
    use("sccache")
    redis.kill()
    machine.load(stock=True, **CPU).failed_with("sccache: error")
    run = machine.load(**CPU)
    assert run.result["value"] == 0
    assert "compiled without sccache" in run.stderr


@pytest.mark.wide
@old_torch
@pytest.mark.parametrize("build", [with_load, with_setup_py])
def test_a_file_that_fails_only_behind_the_cache_is_compiled_alone(machine, use, build):
    use("ccache")
    # As when the machine to which distcc sends the work lacks nvcc.
    script = 'case "$1" in *nvcc) exit 1;; esac; exec "$@"'
    machine.env["CCACHE_PREFIX"] = machine.write_program("farm", script)
    run, facts = build(machine)
    assert facts["architectures"] == [80]
    assert "compiling without ccache: it failed on wkv_cuda.cu" in run.stderr


@pytest.mark.wide
@old_torch
def test_a_mistake_is_not_blamed_on_the_cache(machine, use):
    use("sccache")
    machine.append("wkv_cpu.cpp", "int broken = ;")
    assert "sccache" not in machine.load(**CPU).failed_with("source-error").error["text"]


@pytest.mark.wide
@old_torch
def test_ccache_gives_no_object_that_was_built_with_other_variables(machine, use):
    use("ccache")
    for value in (1, 2):
        run = machine.load(env={"NVCC_APPEND_FLAGS": f"-DVALUE={value}"})
        assert run.result["kernel_value"] == value


@pytest.mark.wide
@old_torch
def test_code_for_this_processor_is_not_shared(machine, use):
    use("sccache")
    for _ in range(2):
        run = machine.load(extra_cflags=["-march=native"], **CPU).succeeded()
        assert run.compiles == {"wkv_op.cpp": 1, "wkv_cpu.cpp": 1}
        become_another_node(machine)


@pytest.mark.wide
@pytest.mark.both_stacks
def test_the_server_of_sccache_serves_others_after_a_build(machine, use):
    use("sccache")
    machine.load(**CPU).succeeded()
    # To learn of another compiler, the server writes to the TMPDIR with which it was started.
    machine.command("sccache", "g++-11", "-c", "wkv_cpu.cpp").succeeded()
