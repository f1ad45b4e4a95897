"""Builds that need a step or a link flag which torch does not give them."""

import pytest

from harness.answers import ANSWER, answering, assert_answers_once_repaired, load_answer
from harness.packages import build_ext, import_installed, write_setup

CALLER = "__device__ int twice(int);\n__global__ void doubled(int* p) { *p = twice(*p); }\n"
CALLEE = "__device__ int twice(int x) { return 2 * x; }\n"
TWO_FILES = {"caller.cu": CALLER + ANSWER, "callee.cu": CALLEE}
NESTED = "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }\n"
UNLINKED = "__cudaRegisterLinkedBinary"
PART = 'extern "C" int part();\n' + answering("part()")


@pytest.mark.wide_stacks("torch231")
def test_relocatable_code_gets_a_device_link(machine):
    flags = {"extra_cuda_cflags": ["-rdc=true"]}
    assert_answers_once_repaired(machine, TWO_FILES, UNLINKED, "-dlink", **flags)
    edited = load_answer(machine, {"caller.cu": None, "callee.cu": CALLEE + "// edited\n"}, **flags)
    assert (edited.result, edited.compiles) == (42, {"callee.cu": 1})


def test_a_device_function_in_another_file(machine):
    assert_answers_once_repaired(machine, TWO_FILES, "Unresolved extern", "-rdc=true")


@pytest.mark.wide
def test_a_kernel_that_launches_another(machine):
    files = {"op.cu": NESTED + ANSWER}
    assert_answers_once_repaired(machine, files, "separate compilation", "-dlink")


@pytest.mark.wide
def test_a_device_link_with_link_time_optimisation(machine):
    flags = ["-rdc=true", "-gencode=arch=compute_80,code=lto_80"]
    assert_answers_once_repaired(machine, TWO_FILES, UNLINKED, "-dlink", extra_cuda_cflags=flags)


@pytest.mark.wide
def test_device_code_in_a_static_library(machine):
    machine.write("callee.cu", CALLEE)
    nvcc = f"{machine.env['CUDA_HOME']}/bin/nvcc"
    words = ["-rdc=true", "-arch=sm_80", "-Xcompiler=-fPIC", "-lib", "-o", "libcallee.a"]
    machine.command(nvcc, *words, "callee.cu").succeeded()
    flags = {"extra_cuda_cflags": ["-dc"], "extra_ldflags": [f"-L{machine.project}", "-lcallee"]}
    files = {"caller.cu": CALLER + ANSWER}
    assert_answers_once_repaired(machine, files, "undefined symbol", "-dlink", **flags)


@pytest.mark.parametrize("flags", [[], pytest.param(["-rdc=true"], marks=pytest.mark.wide)])
def test_a_device_function_that_nothing_defines(machine, flags):
    run = load_answer(machine, {"caller.cu": CALLER}, extra_cuda_cflags=flags)
    assert "twice(int)" in run.error["diagnostics"][0]["message"]
    assert "would have" not in run.error["text"]
    assert run.compiles == {"caller.cu": 1}


@pytest.mark.parametrize(
    "command",
    [
        "BuildExtension",
        pytest.param("BuildExtension.with_options(use_ninja=False)", marks=pytest.mark.wide),
    ],
    ids=["ninja", "distutils"],
)
def test_a_setup_py_that_forgot_its_device_link(machine, command):
    machine.append("wkv_cuda.cu", CALLER)
    machine.write("callee.cu", CALLEE)
    sources = ["wkv_op.cpp", "wkv_cuda.cu", "callee.cu"]
    flags = {"cxx": [], "nvcc": ["-rdc=true"]}
    write_setup(machine, command=command, sources=sources, extra_compile_args=flags)
    build_ext(machine, stock=True).succeeded()
    script = "import sys, torch\nsys.path.insert(0, '../stock-site')\nimport wkv"
    machine.python(script, stock=True).failed_with(UNLINKED)
    assert build_ext(machine).succeeded().notices == ["undefined-symbol"]
    assert import_installed(machine)["architectures"] == [80]


@pytest.mark.parametrize(
    ("text", "stock_says"),
    [
        ("int part(void) { int new = 42; void* p = &new; int* q = p; return *q; }\n", "new"),
        ("int part(void) { return 42; }\n", "undefined symbol: part"),
    ],
    ids=["no-valid-c++", "mangled"],
)
def test_a_c_source(machine, text, stock_says):
    assert_answers_once_repaired(machine, {"op.cpp": PART, "part.c": text}, stock_says, "as C")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("int part(void) { return 42 }", "source-error"),
        ("int part(void) { return half(84.0f); }", "source-error"),
        ("int part(void) { double x = 42; float* p = &x; return *p; }", "source-error"),
        (
            '#include <vector>\nextern "C" int part();\nint use() { return part(); }',
            "undefined-symbol",
        ),
    ],
    ids=["syntax", "no-prototype", "pointer", "only-a-call"],
)
def test_a_mistake_in_a_c_source_is_not_repaired(machine, text, code):
    error = load_answer(machine, {"op.cpp": PART, "part.c": text}).error
    assert (error["code"], error["repairs"]) == (code, [])


def test_a_header_that_no_source_includes_is_not_left_out(machine):
    error = load_answer(machine, {"op.cpp": ANSWER, "more.hpp": "int registered = 1;\n"}).error
    assert (error["code"], error["repairs"]) == ("source-unsupported", [])
    assert "no source includes" in error["text"]


def test_a_shared_library_among_the_sources(machine):
    machine.write("part.cpp", ANSWER.replace("answer", "part"))
    words = ["-shared", "-fPIC", "-Wl,-soname,libpart.so", "-o", "libpart.so"]
    machine.command("g++", *words, "part.cpp").succeeded()
    assert_answers_once_repaired(machine, {"op.cpp": PART, "libpart.so": None}, "Error", "libpart")


def test_a_module_of_another_name(machine):
    error = machine.python("""
        from torch.utils.cpp_extension import load
        open("op.cpp", "w").write('extern "C" void* PyInit_lltm() { return nullptr; }')
        load("lltm_cpp", ["op.cpp"])
    """).error
    assert "op.cpp names its module `lltm`" in error["text"]


@pytest.mark.parametrize("header", ["op.h", "kernels.cuh"])
def test_a_header_among_the_sources(machine, header):
    files = {header: "#define VALUE 42\n", "op.cpp": f'#include "{header}"\n' + answering("VALUE")}
    assert_answers_once_repaired(machine, files, "Error", header)
    assert load_answer(machine, {header: "#define VALUE 43\n", "op.cpp": None}).result == 43


def test_an_object_among_the_sources(machine):
    def compile_part(value):
        machine.write("part.cpp", answering(value).replace("answer", "part"))
        machine.command("g++", "-fPIC", "-c", "part.cpp").succeeded()

    compile_part(42)
    assert_answers_once_repaired(machine, {"part.o": None, "op.cpp": PART}, "Error", "part.o")
    compile_part(43)
    assert load_answer(machine, {"part.o": None, "op.cpp": None}).result == 43


ATOMIC = "#include <atomic>\nstruct Wide { long a, b, c; };\nstd::atomic<Wide> wide;\n"
NVRTC = 'extern "C" int nvrtcVersion(int*, int*);\nint major, minor;\n'


@pytest.mark.parametrize(
    ("text", "stock_says", "flag", "cflags", "env"),
    [
        (ATOMIC + answering("wide.load().a + 42"), "__atomic_load", "-latomic", [], None),
        (
            "int x = 41;\n" + answering("x + 1"),
            "__ubsan",
            "-fsanitize=undefined",
            ["-fsanitize=undefined"],
            None,
        ),
        (
            "int x;\n" + answering("__transaction_atomic(x += 42)"),
            "transaction",
            "-fgnu-tm",
            [],
            None,
        ),
        (ANSWER, "not recognized", "-flto", ["-flto"], {"CXX": "clang++"}),
        (
            NVRTC + answering("nvrtcVersion(&major, &minor) + 42"),
            "nvrtcVersion",
            "-lnvrtc",
            [],
            None,
        ),
    ],
    ids=["atomics", "sanitizer", "transactions", "lto", "cuda-library"],
)
def test_a_flag_that_the_link_lacks(machine, text, stock_says, flag, cflags, env):
    change = f"linked with {flag}"
    assert_answers_once_repaired(
        machine, {"op.cpp": text}, stock_says, change, extra_cflags=cflags, env=env
    )


def test_a_function_that_is_only_named_like_cudas(machine):
    text = 'extern "C" int nvrtcForward();\n' + answering("nvrtcForward()")
    error = load_answer(machine, {"op.cpp": text}).error
    assert (error["code"], error["repairs"]) == ("undefined-symbol", [])
    assert "-lnvrtc" not in error["text"]


@pytest.mark.parametrize("name", ["libpart", "part.a", "libpart.a", "{folder}/libpart.a"])
def test_a_library_by_its_files_name(machine, name):
    machine.write("part.cpp", ANSWER.replace("answer", "part"))
    machine.command("sh", "-c", "g++ -fPIC -c part.cpp && ar rc libpart.a part.o").succeeded()
    flags = [f"-L{machine.project}", "-l" + name.format(folder=machine.project)]
    assert_answers_once_repaired(
        machine, {"op.cpp": PART}, "cannot find", "read", extra_ldflags=flags
    )
