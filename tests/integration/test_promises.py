"""The promises of the design: the right code, no harm, no trace, and a notice for each repair."""

import os
import signal

import pytest

from harness import faults, tool
from harness.faults import CPU_SOURCES
from harness.run import is_running

pytestmark = pytest.mark.wide_stacks("torch231")


def test_a_torch_library_extension_loads_and_reloads(machine):
    machine.write(
        "ops.cpp",
        """
        #include <torch/library.h>
        TORCH_LIBRARY(wkv_ops, library) { library.def("twice", [](int64_t n) { return 2 * n; }); }
        """,
    )
    faults.remove_cudart(machine)
    script = """
        import torch
        from wkv_user import load_wkv
        for _ in range(2):
            load_wkv("ops", ["ops.cpp", "wkv_cuda.cu"], is_python_module=False)
        with open("/proc/self/maps") as maps:
            files = {line.split()[4] for line in maps if "/ops" in line}
        result = torch.ops.wkv_ops.twice(21), len(files)
    """
    assert machine.python(script).result == [42, 1]
    second_process = machine.python(script)
    assert second_process.result == [42, 1]
    assert second_process.compiles == {}


def test_a_library_whose_initialisers_ran_is_not_loaded_again(machine):
    machine.append(
        "wkv_cpu.cpp",
        '#include <cstdio>\nstatic int ran = std::fputs("initialiser ran\\n", stderr);',
    )
    run = machine.load(sources=["wkv_cpu.cpp"])
    assert run.error["code"] == "module-init-missing"
    assert run.stderr.count("initialiser ran") == 1


def test_a_healthy_build_is_the_same_as_under_stock_torch(machine):
    script = """
        import os, sys
        from wkv_user import *
        module = load_wkv()
        facts = checked_facts(module)
        facts["file"] = os.path.relpath(facts["file"], os.environ["TORCH_EXTENSIONS_DIR"])
        changed = checked_facts(load_wkv(sources=["wkv_op.cpp", "wkv_cpu.cpp"]))["name"]
        result = facts, "wkv" in sys.modules, changed
    """
    stock, mended = machine.python(script, stock=True), machine.python(script)
    assert mended.result == stock.result
    assert mended.stdout == stock.stdout
    assert len(mended.stderr.splitlines()) == len(stock.stderr.splitlines())
    assert mended.report["repairs"] == []


def test_origin_is_the_build_directory(machine):
    folder = machine.folder("out")
    helper = machine.write("helper.cpp", "int helper() { return 7; }")
    machine.command("g++", "-shared", "-fPIC", helper, "-o", folder / "libhelper.so").succeeded()
    machine.append("wkv_cpu.cpp", "int helper();\nstatic int called = helper();")
    flags = ["-L.", "-lhelper", r"-Wl,-rpath,\$$ORIGIN"]
    run = machine.load(sources=CPU_SOURCES, build_directory=folder, extra_ldflags=flags)
    assert run.result["file"] == str(folder / "wkv.so")
    assert run.repairs == []


def test_a_repair_leaves_no_trace(machine):
    faults.remove_cudart(machine)
    faults.put_gcc16_first(machine)
    machine.env["TORCH_CUDA_ARCH_LIST"] = "8.0,"
    watched = (machine.project, machine.env["CUDA_HOME"], machine.env["HOME"], machine.root / "tmp")
    before = [set(folder.rglob("*")) for folder in watched]
    run = machine.python("""
        import copy, sys
        import torch.utils.cpp_extension
        sys.dont_write_bytecode = True
        from wkv_user import checked_facts

        changes = []
        def watch(event, arguments):
            if event in ("os.putenv", "os.unsetenv", "os.chdir"):
                changes.append((event, arguments))
        sys.addaudithook(watch)

        lists = dict(sources=["wkv_op.cpp", "wkv_cuda.cu"], extra_cflags=["-O1"],
                     extra_cuda_cflags=["-Wall"], extra_ldflags=["-lm"], extra_include_paths=["."])
        original = copy.deepcopy(lists)
        checked_facts(torch.utils.cpp_extension.load("wkv", **lists))
        result = changes, lists == original, torch.cuda.is_initialized()
    """)
    assert run.result == [[], True, False]
    assert [set(folder.rglob("*")) for folder in watched] == before
    assert [process for process in run.processes if is_running(process.pid)] == []


def test_the_gpu_is_found_without_loading_the_driver(machine):
    machine.add_gpu(90)
    run = machine.python("""
        import torch.utils.cpp_extension, torchmend
        def driver_is_loaded():
            with open("/proc/self/maps") as maps:
                return "libcuda.so" in maps.read()
        before = driver_is_loaded()
        report = torchmend.preflight(sources=["wkv_cuda.cu"])
        result = [found.code for found in report.diagnostics], driver_is_loaded() == before
    """)
    assert run.result == [["no-kernel-image"], True]


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "python-only"])
def test_ctrl_c_ends_the_compilers(machine, send):
    # The compiler waits on this pipe for ever, so only a signal can end it.
    os.mkfifo(machine.project / "never.h")
    machine.write_program(
        "c++",
        """
        case "$*" in *wkv_cpu.cpp*) set -- "$@" -include "$PIPE" ;; esac
        exec /usr/bin/c++ "$@"
        """,
    )
    machine.env["PIPE"] = machine.project / "never.h"
    run = machine.start_python(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        from wkv_user import load_wkv
        load_wkv(sources={CPU_SOURCES})
    """)
    run.wait_until(lambda: run.compiles["wkv_cpu.cpp"])
    send(run.process.pid, signal.SIGINT)
    assert run.wait().error["types"][0] == "KeyboardInterrupt"
    assert [process for process in run.processes if is_running(process.pid)] == []


def test_two_threads_that_need_different_repairs(machine):
    machine.write("omits.cpp", '#include "wkv_cpu.cpp"\nstd::optional<int> steps;\n')
    run = machine.python(f"""
        import threading, torchmend
        from concurrent.futures import ThreadPoolExecutor
        from wkv_user import *

        together = threading.Barrier(2)
        def build(name, **arguments):
            together.wait()
            facts = checked_facts(load_wkv(name, **arguments))
            return facts["name"], [repair.code for repair in torchmend.last_report().repairs]

        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(build, "first", sources=["wkv_op.cpp", "omits.cpp"])
            second = pool.submit(
                build, "second", extra_cuda_cflags=["-ccbin", "{tool("gcc16")}/bin/g++"]
            )
        result = first.result(), second.result(), torchmend.last_report()
    """)
    assert run.result == [["first", ["include-omitted"]], ["second", ["compiler-too-new"]], None]


def test_a_second_call_after_a_failure_really_builds(machine):
    machine.append("wkv_cpu.cpp", '#include "generated.h"')
    script = f"""
        import pathlib
        from wkv_user import *
        header = pathlib.Path("generated.h")
        header.unlink(missing_ok=True)
        try:
            load_wkv(sources={CPU_SOURCES})
        except RuntimeError:
            header.touch()
            result = checked_facts(load_wkv(sources={CPU_SOURCES}))["name"]
    """
    machine.python(script, stock=True).failed_with("cannot open shared object file")
    assert machine.python(script).result == "wkv"
