"""Errors in which a compiler or a linker names the flag that it wants."""

import random

import pytest

from harness import assert_refused, assert_repaired, tool
from harness.answers import ANSWER, answering, assert_answers_once_repaired, load_answer
from harness.faults import CPU_SOURCES

CLANG = {"CXX": "clang++"}
COUNT = """
template <int N> struct Count { static const int value = Count<N - 1>::value + 1; };
template <> struct Count<0> { static const int value = 0; };
"""
DEEP_TEMPLATE = COUNT + answering("Count<1500>::value - 1458")
DEEP_CALL = """
constexpr int count(int n) { return n ? count(n - 1) + 1 : 0; }
constexpr int counted = count(1000);
""" + answering("counted - 958")
LONG_LOOP = """
constexpr int flip() { int bit = 0; for (int i = 0; i < ROUNDS; ++i) bit ^= 1; return bit; }
constexpr int flipped = flip();
""" + answering("flipped + 42")
THROW = 'extern "C" int answer() { try { throw 42; } catch (int thrown) { return thrown; } }\n'
TYPEID = "#include <typeinfo>\n" + answering("typeid(int) == typeid(int) ? 42 : 0")
EACH = "template <class F> __global__ void each(F f) { f(threadIdx.x); }\n"
LAMBDA = EACH + "void fill(int* p) { each<<<1, 1>>>([=] __device__ (int i) { p[i] = 1; }); }\n"
GLOBAL = "int stored = 42;\n" + answering("stored")
UNUSED = "static inline int idle() { int unused; return 0; }\n"


def case(name, text, stock_says, flag, given=(), env=None, marks=()):
    return pytest.param(text, stock_says, flag, list(given), env, id=name, marks=marks)


wide = pytest.mark.wide
HOST_CASES = [
    case("templates", DEEP_TEMPLATE, "depth exceeds", "-ftemplate-depth=4096"),
    case("calls", DEEP_CALL, "depth exceeds", "-fconstexpr-depth=4096"),
    case(
        "loops", LONG_LOOP, "iteration count", "-fconstexpr-loop-limit=2097152", ["-DROUNDS=300000"]
    ),
    case(
        "operations",
        LONG_LOOP,
        "operation count",
        "-fconstexpr-ops-limit=134217728",
        ["-DROUNDS=1000", "-fconstexpr-ops-limit=100"],
    ),
    case("exceptions", THROW, "handling disabled", "-fexceptions", ["-fno-exceptions"]),
    case("typeid", TYPEID, "-fno-rtti", "-frtti", ["-fno-rtti"]),
    case("suffix", answering("int(42.0Q)"), "literal operator", "-fext-numeric-literals"),
    case(
        "coroutines",
        "#include <coroutine>\n" + ANSWER,
        "requires -fcoroutines",
        "-fcoroutines",
        ["-fno-coroutines"],
    ),
    case("clang-templates", DEEP_TEMPLATE, "maximum depth", "-ftemplate-depth=4096", env=CLANG),
    case(
        "clang-calls", DEEP_CALL, "maximum depth", "-fconstexpr-depth=4096", env=CLANG, marks=wide
    ),
    case(
        "clang-steps",
        LONG_LOOP,
        "step limit",
        "-fconstexpr-steps=16777216",
        ["-DROUNDS=1200000"],
        CLANG,
    ),
    case(
        "clang-brackets",
        answering("(" * 300 + "42" + ")" * 300),
        "nesting level",
        "-fbracket-depth=2048",
        env=CLANG,
    ),
    case(
        "clang-narrowing",
        "long wide = 42;\n" + answering("int{wide}"),
        "cannot be narrowed",
        "-Wno-c++11-narrowing",
        env=CLANG,
    ),
    case(
        "clang-register",
        answering("[] { register int x = 42; return x; }()"),
        "register",
        "-Wno-register",
        env=CLANG,
    ),
    case(
        "clang-declspec",
        "__declspec(noinline) void f() {}\n" + ANSWER,
        "not enabled",
        "-fdeclspec",
        env=CLANG,
    ),
    case("clang-throw", THROW, "disabled", "-fexceptions", ["-fno-exceptions"], CLANG, wide),
    case("clang-typeid", TYPEID, "requires -frtti", "-frtti", ["-fno-rtti"], CLANG, wide),
    case(
        "data",
        "static char a[3ul << 30], b[3ul << 30];\n" + answering("(a[1] = 40) + (b[2] = 2)"),
        "relocation truncated",
        "-mcmodel=medium",
    ),
]


@pytest.mark.parametrize(("text", "stock_says", "flag", "given", "env"), HOST_CASES)
def test_a_flag_that_the_host_compiler_wants(machine, text, stock_says, flag, given, env):
    files = {"op.cpp": text}
    run = assert_answers_once_repaired(
        machine, files, stock_says, flag, extra_cflags=given, env=env
    )
    assert flag in run.report["repairs"][0]["permanent_fix"]
    advised = load_answer(machine, files, stock=True, extra_cflags=[*given, flag], env=env)
    assert advised.result == 42


@pytest.mark.parametrize(
    ("text", "stock_says", "flag"),
    [
        pytest.param(LAMBDA + ANSWER, "annotation on lambda", "--extended-lambda", id="lambda"),
        pytest.param(DEEP_TEMPLATE, "excessive", "-ftemplate-depth", id="templates", marks=wide),
        pytest.param(
            DEEP_CALL, "excessive", "-Xcompiler=-fconstexpr-depth", id="calls", marks=wide
        ),
    ],
)
def test_a_flag_that_nvcc_wants(machine, text, stock_says, flag):
    assert_answers_once_repaired(machine, {"op.cu": text}, stock_says, flag)


def test_a_newer_standard_that_only_a_note_names(machine):
    files = {"op.cpp": "template <class T> concept Any = true;\n" + ANSWER}
    assert_answers_once_repaired(machine, files, "concept", "C++20", extra_cflags=["-std=c++17"])


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_a_flag_that_undoes_fpic(machine, linker):
    flags = {"extra_cflags": ["-fPIE"], "extra_ldflags": [f"-fuse-ld={linker}"]}
    assert_answers_once_repaired(machine, {"op.cpp": GLOBAL}, "with -fPIC", "-fPIC", **flags)


def test_werror_is_lifted_for_a_librarys_header(machine):
    header = machine.write("third_party/include/cutlass/idle.h", UNUSED)
    files = {"op.cpp": "#include <cutlass/idle.h>\n" + ANSWER}
    flags = ["-Wall", "-Werror", f"-I{header.parents[1]}"]
    change = "-Wno-error=unused-variable"
    assert_answers_once_repaired(machine, files, "unused", change, extra_cflags=flags)


@pytest.mark.wide
def test_nvccs_werror_is_lifted_for_a_librarys_header(machine):
    header = machine.write("third_party/include/cutlass/idle.h", UNUSED)
    files = {"op.cu": "#include <cutlass/idle.h>\n" + ANSWER}
    flags = ["-Werror", "all-warnings", f"-I{header.parents[1]}"]
    assert_answers_once_repaired(
        machine, files, "unused", "-diag-suppress", extra_cuda_cflags=flags
    )


@pytest.mark.wide
def test_a_new_gccs_error_in_a_librarys_unused_template(machine):
    text = "template <class T> struct Idle { const int n = 0; void reset() { n = 1; } };\n"
    header = machine.write("third_party/include/cutlass/idle.h", text)
    files = {"op.cpp": "#include <cutlass/idle.h>\n" + ANSWER}
    arguments = {
        "extra_cflags": [f"-I{header.parents[1]}"],
        "env": {"CXX": tool("gcc16") / "bin/g++"},
    }
    assert_answers_once_repaired(machine, files, "template-body", "-Wno-template-body", **arguments)


@pytest.mark.parametrize(
    ("name", "text", "flags", "advice"),
    [
        ("op.cpp", UNUSED, ["-Wall", "-Werror"], "-Wno-error=unused-variable"),
        ("op.cpp", '#include "op.cpp"\n', [], "#pragma once"),
        ("op.cpp", "__global__ void k() {}\n", [], "move the kernels"),
        ("op.cpp", "void k(); void f() { k<<<1, 1>>>(); }\n", [], "move the kernels"),
        ("op.cpp", "auto z = 2.0j;\n", [], ""),
        ("op.cpp", "int* f(void* p) { return p; }\n", [], ""),
        ("op.cu", LAMBDA.replace("__device__", ""), [], "[=] __device__"),
    ],
    ids=["werror", "cycle", "kernel", "launch", "complex", "permissive", "host-lambda"],
)
def test_no_flag_hides_a_mistake(machine, name, text, flags, advice):
    error = load_answer(machine, {name: text}, extra_cflags=flags).error
    assert error["code"] == "source-error"
    assert error["repairs"] == []
    assert advice in error["text"]


def test_the_advice_has_every_instruction_set_that_the_file_needs(machine):
    twice = (
        "_mm256_extract_epi32(_mm256_add_epi32(_mm256_set1_epi32(21), _mm256_set1_epi32(21)), 0)"
    )
    error = load_answer(machine, {"op.cpp": "#include <immintrin.h>\n" + answering(twice)}).error
    assert "-mavx2" in error["diagnostics"][0]["help"]


def test_a_recursion_without_end_is_the_sources_mistake(machine):
    error = load_answer(machine, {"op.cpp": COUNT + answering("Count<-1>::value")}).error
    assert error["code"] == "source-error"
    assert "never ends" in error["text"]
    assert [repair["outcome"] for repair in error["repairs"]] == ["failed"]


def test_an_instruction_of_one_generation_is_only_advised(machine):
    files = {
        "op.cu": '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }\n' + ANSWER
    }
    error = load_answer(machine, files, env={"TORCH_CUDA_ARCH_LIST": "9.0"}).error
    assert "export TORCH_CUDA_ARCH_LIST=9.0a" in error["text"]
    assert (
        load_answer(machine, files, stock=True, env={"TORCH_CUDA_ARCH_LIST": "9.0a"}).result == 42
    )


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_wants_is_met_and_cached(machine, seed):
    texts = random.Random(seed).sample(
        [DEEP_TEMPLATE, DEEP_CALL, THROW, TYPEID, answering("int(42.0Q)"), ANSWER], 3
    )
    files = {f"part{i}.cpp": text.replace("answer", f"part{i}") for i, text in enumerate(texts)}
    declared = 'extern "C" int part0(), part1(), part2();\n'
    files["sum.cpp"] = declared + answering("(part0() + part1() + part2()) / 3")
    flags = ["-fno-rtti", "-fno-exceptions"]
    assert load_answer(machine, files, extra_cflags=flags).result == 42
    again = load_answer(machine, dict.fromkeys(files), extra_cflags=flags)
    assert (again.result, again.compiles) == (42, {})


def test_the_sized_delete_that_an_old_clang_leaves_out(machine):
    # clang 19 has made it the default.
    script = 'exec clang++ -fno-sized-deallocation "$@"'
    machine.env["CXX"] = machine.write_program("old-clang++", script)
    machine.append("wkv_cpu.cpp", "#include <new>\nvoid f(void* p) { ::operator delete(p, 4UL); }")
    assert_repaired(machine, "operator delete", "flag-missing", sources=CPU_SOURCES)
    machine.write("wkv_cpu.cpp", '#include <new>\nvoid f(void* p) { ::operator delete(p, "", 1); }')
    assert_refused(machine, "source-error", sources=CPU_SOURCES)
