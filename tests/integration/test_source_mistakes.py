"""A mistake in the source is the user's, at the user's line, and nothing is repaired for it."""

import json
import re
from pathlib import Path

import pytest

from harness import assert_healthy, assert_refused, faults, packages
from harness.faults import CPU_SOURCES

# The line that is to blame ends in this comment.
HERE = "// here"
MISTAKES = {
    "max-of-structs": """
        #include <algorithm>
        struct Pair { float x, y; };
        Pair larger(Pair a, Pair b) { return std::max(a, b); }  // here
    """,
    "unprintable": """
        #include <iostream>
        struct S {};
        void show() { std::cout << S{}; }  // here
    """,
    "sorted-list": """
        #include <algorithm>
        #include <list>
        template <typename T> void order(T& items) {
          std::sort(items.begin(), items.end());  // here
        }
        void run(std::list<int>& items) { order(items); }
    """,
    "fence": """
        ```cpp  // here
        #include <Python.h>
        #include <vector>
        ```
    """,
    "no-semicolon": """
        int x = 1  // here
        #include <vector>  // here
    """,
    "open-namespace": """
        #include <cstddef>
        namespace mine {
        #include <map>  // here
    """,
    "macro-hides-a-name": """
        #define value_type 3  // here
        #include <map>  // here
    """,
    "statement-outside": """
        #include <iostream>
        std::cout << 1;  // here
    """,
    "misspelt-member": """
        #include <vector>
        void fill(std::vector<int>& items) { items.pushback(1); }  // here
    """,
    "open-brace": """
        int fine;
        void k() {  // here
    """,
    "typo-before-an-omitted-include": """
        int broken = misspelt;  // here
        std::optional<int> steps;
    """,
    "words-of-a-machine-fault": """
        static_assert(sizeof(int) == 3, "Permission denied");  // here
    """,
}
CUDA_MISTAKES = {
    "max-of-float2": """
        #include <algorithm>
        float2 larger(float2 a, float2 b) { return std::max(a, b); }  // here
    """,
    "open-kernel": "__global__ void k() {  // here",
    "misspelt-thrust": """
        #include <thrust/pair.h>
        thrust::piar<int, int> both;  // here
    """,
}
COMPILERS = {"g++": "cpp_sources", "clang++": "cpp_sources", "nvcc": "cuda_sources"}
CASES = [(name, compiler) for name in MISTAKES for compiler in COMPILERS]
CASES += [(name, "nvcc") for name in CUDA_MISTAKES]


def load_inline(machine, env=None, name="inline", **arguments):
    arguments = {"cpp_sources": "", "no_implicit_headers": True, **arguments}
    script = f"from torch.utils.cpp_extension import *\nload_inline({name!r}, **{arguments!r})"
    return machine.python(script, env=env)


@pytest.mark.parametrize(("name", "compiler"), CASES)
def test_an_ordinary_mistake(machine, name, compiler):
    lines = [line.strip() for line in {**MISTAKES, **CUDA_MISTAKES}[name].strip().splitlines()]
    argument = COMPILERS[compiler]
    env = {} if compiler == "nvcc" else {"CXX": compiler}
    run = load_inline(machine, env, **{argument: "\n".join(lines)})
    first = run.error["diagnostics"][0]
    assert (first["code"], first["file"]) == ("source-error", argument), run
    assert lines[first["line"] - 1].endswith(HERE), run
    assert (run.error["repairs"], run.notices) == ([], []), run
    assert set(run.compiles.values()) == {1}
    assert {each["code"] for each in run.error["diagnostics"]} <= {
        "source-error",
        "include-omitted",
    }
    assert ".pin-" not in json.dumps(run.error) + Path(run.error["log_path"]).read_text()


def test_the_header_is_a_note_in_a_build_and_in_its_log(machine):
    line = machine.append("wkv_cpu.cpp", MISTAKES["sorted-list"]) + 3
    error = assert_refused(machine, "source-error", sources=CPU_SOURCES).error
    pasted = machine.command("torchmend", "explain", "--json", error["log_path"])
    for first in (error["diagnostics"][0], json.loads(pasted.stdout)["diagnostics"][0]):
        assert (Path(first["file"]).name, first["line"]) == ("wkv_cpu.cpp", line)
        assert re.search(r"note: .*stl_algo\.h:\d+", first["evidence"])


def test_an_operator_for_any_types_that_a_header_picks_up(machine):
    header = """
        struct Count { operator int() const; };
        Count& seen();
        template <class T> int twice() { if (seen() > 1) return 1; return 0; }
        inline int used() { return twice<int>(); }
    """
    machine.write("include/pybind11/counts.h", header)
    source = """#include <pybind11/counts.h>
        struct Mask { bool x; };
        template <class A, class B> Mask operator>(A& a, B b) { return {a.x > b}; }
    """
    error = load_inline(machine, cuda_sources=source, extra_include_paths=["include"]).error
    assert [(each["file"], each["line"]) for each in error["diagnostics"]] == [("cuda_sources", 3)]
    assert "counts.h:" in error["text"].partition(" picks up this template")[0].rpartition("\n")[2]


def test_a_mistake_under_setup_py(machine):
    line = machine.append("wkv_cuda.cu", CUDA_MISTAKES["max-of-float2"]) + 1
    packages.write_setup(machine)
    run = packages.build_ext(machine)
    assert f"wkv_cuda.cu:{line}" in run.failed_with("error[source-error]").output
    assert run.compiles["wkv_cuda.cu"] == 1


def test_a_header_of_the_user_that_hides_the_system_s(machine):
    machine.write("mine/string.h", "int length(const char*);\n")
    machine.append("wkv_cpu.cpp", "#include <cstring>")
    run = assert_refused(machine, "source-error", sources=CPU_SOURCES, extra_include_paths=["mine"])
    assert "mine/string.h" in run.error["text"]
    assert run.error["repairs"] == []


@pytest.mark.parametrize("functions", [["present", "forward"], {"present": "", "forward": ""}])
def test_a_listed_function_that_the_source_lacks(machine, functions):
    # A stand-in for pybind11 spares the half minute that torch's headers take.
    source = """
        struct Module { template <typename F> void def(const char*, F, const char*); };
        #define PYBIND11_MODULE(name, m) void bind(Module& m)
        void present() {}
    """
    arguments = {"functions": functions, "with_pytorch_error_handling": False}
    error = load_inline(machine, cpp_sources=source, **arguments).error
    first = error["diagnostics"][0]
    assert (first["code"], first["file"], first["line"]) == ("source-error", "functions", 2)
    assert "forward" in first["message"]
    assert "main.cpp" not in error["text"]

    error = load_inline(machine, cpp_sources=source + "void forward() {", **arguments).error
    assert (error["diagnostics"][0]["file"], error["diagnostics"][0]["line"]) == ("cpp_sources", 5)


@pytest.mark.parametrize("argument", ["cpp_sources", "cuda_sources"])
def test_independent_errors_are_all_kept_and_counted(machine, argument):
    broken = "\n".join(f"int f{number}() {{ return 1 +; }}" for number in range(12))
    error = load_inline(machine, **{argument: ["int fine;\n\n", broken]}).error
    places = [(each["file"], each["line"]) for each in error["diagnostics"]]
    assert places == [(f"{argument}[1]", line) for line in range(1, 13)]
    for each in error["diagnostics"]:
        assert re.match(rf"{argument}\[1\][:(]{each['line']}\b", each["evidence"])
    shown = error["text"].count("error[source-error]")
    assert f"{12 - shown} more errors" in error["text"]


def test_a_repair_that_cured_nothing_is_not_announced(machine):
    """The name is hidden, so the header that declares it does not help."""
    machine.append("wkv_cpu.cpp", "#undef FLT_MAX\nfloat largest = FLT_MAX;")
    run = machine.load(sources=CPU_SOURCES)
    assert [repair["outcome"] for repair in run.error["repairs"]] == ["failed"]
    assert run.notices == []


def test_a_header_that_comes_too_late_is_still_supplied(machine):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;\n#include <optional>")
    assert machine.load(sources=CPU_SOURCES).succeeded().notices == ["include-omitted"]


@pytest.mark.both_stacks
@pytest.mark.parametrize("source", ["my op.cpp", "my op.cu", "a:b $1.cpp"])
def test_a_source_whose_own_name_torch_does_not_quote(machine, source):
    machine.write(source, "int more;")
    sources = [*CPU_SOURCES, source]
    assert machine.load(stock=True, sources=sources).error
    assert "path-unsupported" in machine.load(sources=sources).succeeded().notices


def test_a_file_among_the_sources_that_is_none(machine):
    source = "notes.txt"
    machine.write(source, (machine.project / "wkv.h").read_text())
    sources = [*CPU_SOURCES, source]
    assert machine.load(stock=True, sources=sources).error
    run = assert_refused(machine, "source-unsupported", sources=sources)
    assert source in run.error["diagnostics"][0]["message"]
    assert run.notices == []


def test_a_source_with_an_unusual_suffix_and_its_language(machine):
    machine.write("more.c++", "int more;")
    assert_healthy(machine, sources=[*CPU_SOURCES, "more.c++"])


@pytest.mark.parametrize("name", ["my-op", "op+cu130", "my.op", "my op"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_name_that_is_no_identifier(machine, name, compiler):
    arguments = {"name": name, "sources": CPU_SOURCES, "env": {"CXX": compiler}}
    assert machine.load(stock=True, **arguments).error
    run = assert_refused(machine, "name-invalid", **arguments)
    assert run.error["diagnostics"][0]["subject"] == name
    assert "torchmend: warning" not in run.output


def test_such_a_name_is_fine_where_the_code_does_not_use_it(machine):
    script = 'from wkv_user import *\nload_wkv("my-op", ["wkv_cpu.cpp"], is_python_module=False)'
    assert "torchmend" not in machine.python(script).succeeded().output
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    assert machine.python(script).error["code"] == "source-error"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_intrinsic_that_the_flags_do_not_enable(machine, compiler):
    source = "#include <immintrin.h>\nvoid put(float* p, __m512* v) { _mm512_storeu_ps(p, *v); }"
    line = machine.append("wkv_cpu.cpp", source) + 1
    arguments = {"sources": CPU_SOURCES, "env": {"CXX": compiler}}
    flags = ["-march=x86-64-v3"]
    error = assert_refused(machine, "instruction-set", extra_cflags=flags, **arguments).error
    first = error["diagnostics"][0]
    assert (Path(first["file"]).name, first["line"]) == ("wkv_cpu.cpp", line)
    assert "-march=x86-64-v3" in first["message"]
    advised = re.search(r"-m\w+\b(?!=)", first["help"])[0]
    machine.python(
        "from wkv_user import *\n"
        f"load_wkv(sources={CPU_SOURCES}, extra_cflags={[*flags, advised]})",
        env=arguments["env"],
        stock=True,
    ).succeeded()


@pytest.mark.parametrize("limit", [8, 10, 12, 16, 24])
def test_too_few_open_files(machine, limit):
    script = f"""
        import resource
        from torch.utils.cpp_extension import load
        resource.setrlimit(resource.RLIMIT_NOFILE, ({limit}, {limit}))
        load("wkv", {CPU_SOURCES})
    """
    stock, run = machine.python(script, stock=True), machine.python(script)
    assert run.notices == []
    if stock.status == 0:
        run.succeeded()
    elif run.status != 0:
        assert run.error["code"] == "limit-reached", run


def test_a_mistake_beside_a_real_fault_of_the_machine(machine):
    faults.put_gcc16_first(machine)
    line = machine.append("wkv_cuda.cu", CUDA_MISTAKES["max-of-float2"]) + 1
    run = assert_refused(machine, "source-error")
    assert run.error["diagnostics"][0]["line"] == line
    assert run.notices == ["compiler-too-new"]
    assert run.compiles["wkv_cuda.cu"] == 1
