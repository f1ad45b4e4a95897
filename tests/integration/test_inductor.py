"""torch.compile on the CPU, where Inductor writes C++ and compiles it."""

import collections
import shutil
import subprocess

import pytest

from harness import tool
from harness.compiles import COMPILE, QUICK, SQUARES
from harness.toolchains import remove_python_headers

pytestmark = pytest.mark.wide_stacks("torch231", "torchcpu")


def compile_squares(machine, *, stock=False, script=QUICK + COMPILE, cache="inductor", **options):
    machine.env["TORCHINDUCTOR_CACHE_DIR"] = machine.root / cache
    return machine.python(script, stock=stock, **options)


def assert_compile_repaired(machine, stock_says, code, **options):
    """The repair starts from the cache that the failure has left, as a user's would."""
    compile_squares(machine, stock=True, **options).failed_with(stock_says)
    run = compile_squares(machine, **options)
    assert run.result == SQUARES
    assert run.notices == [code]
    return run


def test_a_stale_cxx(machine):
    machine.env["CXX"] = "/opt/gone/bin/g++"
    assert_compile_repaired(machine, "No working C++ compiler", "compiler-not-found")
    again = compile_squares(machine)
    assert (again.result, again.compiles) == (SQUARES, {})


def test_a_compiler_that_is_too_old(machine):
    machine.env["CXX"] = tool("gcc8") / "bin/g++"
    says = "expected identifier" if machine.stack.name == "torch231" else "-std=c++20"
    assert_compile_repaired(machine, says, "compiler-too-old")


def use_clang_without_openmp(machine):
    machine.env["CXX"] = "/usr/bin/clang++"
    resources = subprocess.check_output(["clang++", "-print-resource-dir"], text=True).strip()
    headers = machine.root / "clang-headers"
    shutil.copytree(f"{resources}/include", headers, ignore=shutil.ignore_patterns("omp.h"))
    machine.bind(headers, f"{resources}/include")


@pytest.mark.wide_stacks("torch231")  # conda's torch brings an omp.h
def test_a_compiler_without_openmp(machine):
    use_clang_without_openmp(machine)
    run = assert_compile_repaired(machine, "omp.h", "header-missing")
    assert "has no OpenMP" in run.stderr


@pytest.mark.stacks("newest")
@pytest.mark.wide_stacks("torch231")
@pytest.mark.parametrize("is_cached", [True, pytest.param(False, marks=pytest.mark.wide)])
def test_a_result_that_needs_a_newer_libstdcxx(machine, is_cached):
    # Only some kernels use a part of the library that has a newer version. Here all do.
    header = machine.write(
        "newer.h",
        'void get_tzdb() asm("_ZNSt6chrono8get_tzdbEv");\nvoid (*used)() = get_tzdb;',
    )
    compiler = f'exec {tool("gcc16")}/bin/g++ -include {header} "$@"'
    machine.env["CXX"] = machine.write_program("newer-g++", compiler)
    script = QUICK + COMPILE
    cache = "inductor" if is_cached else "other"
    compile_squares(machine, stock=True, script=script, cache=cache).failed_with("GLIBCXX")
    run = compile_squares(machine, script=script)
    assert (run.result, run.notices) == (SQUARES, ["libstdcxx-too-old"])


@pytest.mark.wide
@pytest.mark.stacks("torch231")  # the newest torch loads its probes before its own libraries
@pytest.mark.wide_stacks()
def test_cached_probes_that_cannot_load_cost_no_vector_instructions(machine):
    script = "import torch._inductor.codecache as c\nresult = str(c.pick_vec_isa())"
    healthy = compile_squares(machine, stock=True, script=script, cache="other").result
    needs = 'void get_tzdb() asm("_ZNSt6chrono8get_tzdbEv");\nvoid (*used)() = get_tzdb;'
    compiler = f'exec {tool("gcc16")}/bin/g++ -include {machine.write("newer.h", needs)} "$@"'
    machine.env["CXX"] = machine.write_program("newer-g++", compiler)
    assert compile_squares(machine, stock=True, script=script).result != healthy
    assert compile_squares(machine, script=script).result == healthy


def test_what_cannot_be_repaired_keeps_its_type_and_the_eager_fallback(machine):
    remove_python_headers(machine)
    script = f"""{QUICK}
import torch
from torch._inductor.exc import CppCompileError
try:
    torch.compile(lambda x: x + 2)(torch.ones(2))
except Exception as error:
    inner = error.inner_exception
torch._dynamo.config.suppress_errors = True
eager = torch.compile(lambda x: x + 3)(torch.ones(1)).item()
result = [isinstance(inner, CppCompileError), inner.code, len(str(inner).splitlines()) <= 25, eager]
"""
    assert compile_squares(machine, script=script).result == [
        True,
        "python-header-missing",
        True,
        4,
    ]


@pytest.mark.wide
@pytest.mark.stacks("newest", "torch231")
@pytest.mark.wide_stacks()
def test_a_repair_keeps_vector_instructions(machine):
    script = COMPILE + "import torch._inductor.codecache as c\nresult = str(c.pick_vec_isa())"
    healthy = compile_squares(machine, stock=True, script=script, cache="other").result
    use_clang_without_openmp(machine)
    run = compile_squares(machine, script=script)
    assert (run.result, run.notices) == (healthy, ["header-missing"])


@pytest.mark.wide
def test_a_healthy_compile_is_silent_and_starts_no_further_process(machine):
    def started(run):
        assert run.result == SQUARES
        return collections.Counter(process.name for process in run.processes)

    ours = compile_squares(machine, fresh=True)
    assert "torchmend" not in ours.output
    assert (
        started(ours) - started(compile_squares(machine, stock=True, fresh=True, cache="b")) == {}
    )


def test_nothing_is_imported_before_the_user_imports_it(machine):
    script = (
        "import sys, torch\nresult = [m for m in sys.modules if 'inductor' in m or m == 'triton']"
    )
    assert machine.python(script).result == machine.python(script, stock=True).result


def test_a_release_that_is_not_recognised_is_left_alone(machine):
    machine.write("other/triton/__init__.py", "answer = 42")
    script = "import sys\nsys.path.insert(0, 'other')\nimport triton\nresult = triton.answer"
    run = machine.python(script, fresh=True)
    assert (run.result, run.output) == (42, "")
