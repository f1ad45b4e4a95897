"""Several processes, one cache, and things that happen in the middle of a build."""

import shutil
import signal

import pytest

from harness import faults
from harness.gate import Gate


def loading(*flags):
    call = f"load_wkv(sources={faults.CPU_SOURCES}, extra_cflags={list(flags)})"
    return f"from wkv_user import *\nresult = checked_facts({call})"


def start_held_build(machine, script=None, **options):
    gate = Gate(machine)
    builder = machine.start_python(script or loading(), **options)
    builder.wait_until(gate.is_reached)
    return gate, builder


def start_waiter(machine, builder, script=None):
    waiter = machine.start_python(script or loading())
    waiter.wait_until(lambda: f"waiting for process {builder.process.pid} on " in waiter.stderr)
    return waiter


@pytest.mark.stacks("torch231")
def test_torchs_lock_left_by_a_killed_builder_is_neither_awaited_nor_deleted(machine):
    shared = {"TORCH_EXTENSIONS_DIR": machine.extensions}
    gate, builder = start_held_build(machine, stock=True, env=shared)
    builder.kill()
    gate.open()
    instead_of_hanging = (
        "import sys, torch.utils.file_baton as baton\n"
        "baton.FileBaton.wait = lambda self: sys.exit('would wait for ever')\n"
    )
    stock = machine.python(instead_of_hanging + loading(), stock=True, env=shared)
    stock.failed_with("would wait for ever")
    machine.python(loading()).succeeded()
    assert (machine.extensions / "wkv/lock").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP])
def test_a_waiter_takes_over_from_a_builder_that_has_stopped(machine, stop):
    gate, builder = start_held_build(machine)
    waiter = start_waiter(machine, builder)
    builder.process.send_signal(stop)
    gate.open()
    assert waiter.wait().result["value"] == 0
    if stop == signal.SIGSTOP:
        builder.process.send_signal(signal.SIGCONT)
        assert builder.wait().result["value"] == 0


def test_a_waiter_gets_the_builders_error_and_a_later_call_tries_again(machine):
    machine.append("wkv_cpu.cpp", "int broken = ;")
    gate, builder = start_held_build(machine)
    waiter = start_waiter(machine, builder)
    gate.open()
    assert waiter.wait().error == builder.wait().error
    assert waiter.compiles == {}
    assert machine.python(loading()).compiles == {"wkv_cpu.cpp": 1}


@pytest.mark.stacks("torch231")
def test_three_processes_with_one_name_each_get_their_own_value(machine):
    stock_gate, first = start_held_build(machine, loading("-DVALUE=1"), stock=True)
    tell = "import torch.utils.file_baton as baton\nwait = baton.FileBaton.wait\n"
    tell += "baton.FileBaton.wait = lambda self: (print('waits', flush=True), wait(self))\n"
    second = machine.start_python(tell + loading("-DVALUE=2"), stock=True)
    second.wait_until(lambda: "waits" in second.stdout)
    stock_gate.open()
    assert [run.wait().result["value"] for run in (first, second)] == [1, 1]

    runs = [machine.start_python(loading(f"-DVALUE={value}")) for value in (1, 2, 3)]
    assert [run.wait().result["value"] for run in runs] == [1, 2, 3]


def test_load_inline_compiles_its_own_text_when_another_process_overwrites_main_cpp(machine):
    script = """
        import ctypes
        import torch.utils.cpp_extension as extension
        compile = extension._jit_compile
        def overwritten_first(*args, **kwargs):
            with open(extension._get_build_directory("one", False) + "/main.cpp", "w") as file:
                file.write('extern "C" int value() { return 2; }')
            return compile(*args, **kwargs)
        extension._jit_compile = overwritten_first
        source = 'extern "C" int value() { return 1; }'
        bare = {"is_python_module": False, "no_implicit_headers": True}
        path = extension.load_inline("one", source, **bare)
        result = ctypes.CDLL(path).value()
    """
    assert machine.python(script, stock=True).result == 2
    assert machine.python(script).result == 1


@pytest.mark.parametrize("file", ["wkv_cpu.cpp", "wkv.h"])
def test_a_file_edited_during_its_build_is_compiled_again(machine, file):
    gate, builder = start_held_build(machine)
    path = machine.project / file
    path.write_text("#undef VALUE\n#define VALUE 9\n" + path.read_text())
    gate.open()
    assert builder.wait().result["kernel_value"] == 9
    later = machine.python(loading())
    assert (later.result["kernel_value"], later.compiles) == (9, {})


def test_a_build_survives_the_loss_of_its_folder_and_a_cache_clean(machine):
    gate, builder = start_held_build(machine)
    shutil.rmtree(machine.extensions)
    machine.command("torchmend", "cache", "clean").succeeded()
    gate.open()
    assert builder.wait().result["file"] == str(machine.extensions / "wkv/wkv.so")
    assert (machine.extensions / "wkv/wkv.so").exists()


def test_initialisers_that_wait_for_each_other_do_not_deadlock(machine):
    barrier = """
        #include <sys/stat.h>
        #include <unistd.h>
        static int meet() {
          if (mkdir("first", 0700) != 0) return mkdir("second", 0700);
          while (access("second", F_OK) != 0) usleep(1000);
          return 0;
        }
        static int met = meet();
    """
    machine.append("wkv_cpu.cpp", barrier)
    gate, builder = start_held_build(machine)
    waiter = start_waiter(machine, builder)
    gate.open()
    assert [run.wait().result["value"] for run in (builder, waiter)] == [0, 0]


def test_a_clients_wrapper_of_ninja_sees_a_build_file_that_no_one_overwrites(machine):
    wrapper = """
import torch.utils.cpp_extension as extension
run_ninja = extension._run_ninja_build
def after_another_process(directory, *args, **kwargs):
    text = open(directory + "/build.ninja").read()
    with open(extension._get_build_directory("wkv", False) + "/build.ninja", "w") as file:
        file.write(text.replace("VALUE=1", "VALUE=2"))
    return run_ninja(directory, *args, **kwargs)
extension._run_ninja_build = after_another_process
"""
    facts = machine.python(wrapper + loading("-DVALUE=1")).result
    assert (facts["value"], facts["file"]) == (1, str(machine.extensions / "wkv/wkv.so"))
