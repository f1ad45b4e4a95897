"""Things about the calling process that stock torch puts up with."""

import textwrap

import pytest

from harness import assert_healthy, faults
from harness.gate import Gate

CPU = {"sources": faults.CPU_SOURCES}
PRELUDE = f"""
import os, signal, threading, time
from wkv_user import *
load = lambda: checked_facts(load_wkv(sources={faults.CPU_SOURCES}))["name"]
def wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.02)
"""


def script(text):
    return PRELUDE + textwrap.dedent(text)


def test_a_compiler_of_several_words(machine):
    wrapper = machine.write("wrap.sh", 'exec g++ -DVALUE=1 "$@"')
    nvcc = machine.write("nvcc.sh", f'exec {machine.toolkit}/bin/nvcc -DVALUE=2 "$@"')
    machine.env.update(CXX=f"sh {wrapper}", PYTORCH_NVCC=f"sh {nvcc}")
    facts = machine.load().result
    assert (facts["value"], facts["kernel_value"]) == (1, 2)
    assert machine.load().succeeded().compiles == {}
    machine.write(wrapper, 'exec g++ -DVALUE=3 "$@"')
    assert machine.load().result["value"] == 3


@pytest.mark.both_stacks
def test_a_child_that_is_forked_while_a_thread_builds(machine):
    Gate(machine)
    run = machine.python(
        script("""
        thread = threading.Thread(target=load)
        thread.start()
        wait_for("../gate-reached")
        child = os.fork()
        if child == 0:
            os._exit(0 if load() == "wkv" else 1)
        open("../gate-opened", "w").close()
        result = os.waitpid(child, 0)[1]
        thread.join()
        """)
    )
    assert run.result == 0


@pytest.mark.both_stacks
def test_a_daemon_thread_that_builds_at_exit(machine):
    Gate(machine)
    text = """
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)
        import sys
        sys.slow = SlowToGo()
        threading.Thread(target=load, daemon=True).start()
        wait_for("../gate-reached")
    """
    assert "torchmend" not in machine.python(script(text), fresh=True).succeeded().stderr


@pytest.mark.both_stacks
@pytest.mark.parametrize("handler", ["Timeout()", "Timeout().once", "lambda *_: Timeout().fail()"])
def test_a_timeout_from_a_signal_handler_comes_through(machine, handler):
    Gate(machine)
    run = machine.python(
        script(f"""
        class Timeout:
            def fail(self):
                raise RuntimeError("too slow")
            def __call__(self, number, frame):
                self.fail()
            def once(self, number, frame):
                signal.signal(number, signal.SIG_DFL)
                self.fail()
        signal.signal(signal.SIGALRM, {handler})
        threading.Thread(target=lambda: (wait_for("../gate-reached"), signal.alarm(1))).start()
        load()
        """)
    )
    assert run.error["text"] == "too slow"
    assert "torchmend:" not in run.stderr


REAPER = """
def reap(*_):
    try:
        while os.waitpid(-1, os.WNOHANG)[0]: pass
    except ChildProcessError: pass
"""


@pytest.mark.parametrize("handler", ["signal.SIG_IGN", "reap"])
def test_a_failure_is_seen_although_children_are_reaped(machine, handler):
    faults.put_gcc16_first(machine)
    start = PRELUDE + REAPER + f"signal.signal(signal.SIGCHLD, {handler})\n"
    assert machine.python(start + "load_wkv()").succeeded().repairs == ["compiler-too-new"]
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    assert machine.python(start + "load()").error["code"] == "source-error"


def test_the_compilers_words_survive_closed_descriptors(machine):
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    run = machine.python(script("os.close(0)\nos.close(1)\nload()"))
    assert "misspelt" in run.error["text"]


def test_the_users_own_dependency_file_is_written(machine):
    depfile = machine.project / "own.d"
    assert_healthy(machine, extra_cflags=["-MF", depfile], **CPU)
    assert "wkv.h" in depfile.read_text()


def test_a_link_command_that_is_too_long_for_the_shell(machine):
    # Long names reach the limit with fewer files than the 1,500 that were reported.
    machine.env["TORCHMEND_CACHE_DIR"] = machine.root.joinpath(*["c" * 250] * 10)
    sources = [machine.write(f"p{n}.cpp", f"int part{n};") for n in range(60)]
    assert_healthy(machine, sources=[*faults.CPU_SOURCES, *sources])


def test_a_line_break_in_a_flag_is_left_to_torch(machine):
    flag = '"-DVALUE=$$(printf "3\\n+1")"'
    assert machine.load(extra_cflags=[flag], **CPU).result["value"] == 3


@pytest.mark.parametrize(("jobs", "has_flag"), [(None, False), ("2", True)])
def test_ninja_takes_its_jobs_from_makes_jobserver(machine, jobs, has_flag):
    text = """
        os.mkfifo("slots")
        slots = os.open("slots", os.O_RDWR)
        os.environ["MAKEFLAGS"] = f" -j1 --jobserver-auth=fifo:{os.getcwd()}/slots"
        load()
    """
    run = machine.python(script(text), env={"MAX_JOBS": jobs}).succeeded()
    builds = [each for each in run.processes if each.name == "ninja" and "-f" in each.arguments]
    assert {"-j" in each.arguments for each in builds} == {has_flag}
