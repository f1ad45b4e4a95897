"""Variables that torch or the compilers read, and folders that hide the right headers."""

import random
import subprocess

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, packages
from harness.faults import CPU_SOURCES
from harness.stacks import STACKS, conda_toolkit, tool

CPU = {"sources": CPU_SOURCES}
SHADOWED, INVALID = "header-shadowed", "variable-invalid"


def permanent_fix(run):
    return run.report["repairs"][0]["permanent_fix"]


def assert_advice_works(machine, command, **arguments):
    """Stock torch builds once the shell has run the command."""
    listing = machine.command("sh", "-c", f"{command}; env -0").succeeded().stdout
    after = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
    changes = {name: after.get(name) for name in {*machine.env, "COMPILER_PATH"}}
    machine.load(stock=True, env=changes, **arguments).succeeded()


def python_39_headers():
    ask = "import sysconfig; print(sysconfig.get_path('include'))"
    return subprocess.check_output([STACKS["torch231"].python, "-c", ask], text=True).strip()


def test_cudnn_home_is_usr(machine):
    machine.env["CUDNN_HOME"] = "/usr"
    run = assert_repaired(machine, "math.h: No such file", SHADOWED)
    assert permanent_fix(run) == "unset CUDNN_HOME"


@pytest.mark.parametrize("way", ["flag", "variable"])
def test_the_systems_folder_before_the_cxx_library(machine, way):
    machine.append("wkv_cpu.cpp", "#include <cstdlib>")
    flags = ["-isystem", "/usr/include"] if way == "flag" else []
    if way == "variable":
        machine.env["CPLUS_INCLUDE_PATH"] = "/usr/include/"
    assert_repaired(machine, "No such file", SHADOWED, extra_cflags=flags, **CPU)


def test_a_folder_that_hides_standard_headers_still_supplies_its_others(machine):
    machine.write("sdk/stdlib.h", "#error this is for another processor")
    machine.write("sdk/sdk.h", "#define VALUE 7")
    machine.write("harmless/assert.h", "#include_next <assert.h>")
    machine.env["CPATH"] = f"{machine.project}/harmless:{machine.project}/sdk"
    run = assert_repaired(machine, "another", SHADOWED, extra_cflags=["-include", "sdk.h"], **CPU)
    assert run.result["value"] == 7
    assert permanent_fix(run).startswith(f"take {machine.project}/sdk out of CPATH")


@pytest.mark.wide
def test_the_systems_headers_for_a_compiler_of_conda(machine):
    machine.env.update(CPATH="/usr/include", CXX=tool("gcc16") / "bin/g++")
    run = assert_repaired(machine, "/usr/include/", SHADOWED, **CPU)
    assert run.result["gcc"] == 16


def test_harmless_folders_stay_where_they_are(machine):
    machine.env.update(CPATH="/usr/include:", CUDNN_HOME="/absent", LIBRARY_PATH="/usr/lib")
    assert_healthy(machine, **CPU)
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    assert assert_refused(machine, "source-error", **CPU).report["repairs"] == []


def test_the_headers_of_another_python(machine):
    machine.env["CPATH"] = python_39_headers()
    machine.append("wkv_op.cpp", "static const auto version = Py_Version;")
    run = assert_repaired(machine, "Py_Version", SHADOWED, **CPU)
    assert "Python 3.9" in run.report["diagnostics"][0]["message"]
    assert run.compiles["wkv_op.cpp"] == 1
    assert machine.load(**CPU).succeeded().compiles == {}


def test_another_pythons_headers_that_no_source_includes(machine):
    machine.env["CPATH"] = python_39_headers()
    run = machine.python("""
        from wkv_user import load_wkv
        load_wkv(sources=["wkv_cpu.cpp"], is_python_module=False)
    """)
    assert run.succeeded().report["repairs"] == []


@pytest.mark.wide
def test_the_headers_of_another_torch(machine):
    machine.env["CPATH"] = STACKS["torch231"].torch_headers
    source = '#include <c10/util/Exception.h>\nvoid fail() { throw c10::Error("a", {}); }'
    machine.append("wkv_cpu.cpp", source)
    run = assert_repaired(machine, "undefined symbol", SHADOWED, **CPU)
    assert "torch 2.3" in run.report["diagnostics"][0]["message"]


def test_the_headers_of_another_cuda(machine):
    machine.env["CPATH"] = conda_toolkit("12.1") / "targets/x86_64-linux/include"
    machine.append("wkv_cuda.cu", "void ask(cudaDeviceProp* p) { cudaGetDeviceProperties(p, 0); }")
    assert_repaired(machine, "cudaGetDeviceProperties_v2", SHADOWED)


def test_the_headers_of_another_pybind11(machine):
    version = "#define PYBIND11_VERSION_MAJOR 2\n#define PYBIND11_VERSION_MINOR 4\n"
    machine.write("env/pybind11/detail/common.h", version + "int line = frame->f_back;")
    machine.env["CPATH"] = machine.project / "env"
    machine.append("wkv_cpu.cpp", "#include <pybind11/detail/common.h>")
    assert_repaired(machine, "frame", SHADOWED, **CPU)


def sysroot_libraries():
    return str(tool("gcc8") / "x86_64-conda-linux-gnu/sysroot/usr/lib64")


@pytest.mark.parametrize(
    ("name", "value", "stock_says"),
    [
        ("GCC_EXEC_PREFIX", "/removed/lib/gcc/", "cc1plus"),
        ("LIBRARY_PATH", sysroot_libraries, "cannot find /lib64/"),
        ("SOURCE_DATE_EPOCH", "", "SOURCE_DATE_EPOCH"),
        ("PATH", lambda: STACKS["newest"].python.parent, "c++: not found"),
    ],
)
def test_a_variable_with_which_the_tools_fail(machine, name, value, stock_says):
    machine.env[name] = value() if callable(value) else value
    machine.append("wkv_cpu.cpp", "const char* built = __DATE__;")
    run = assert_repaired(machine, stock_says, INVALID, **CPU)
    assert (run.repairs, run.report["diagnostics"][0]["subject"]) == ([INVALID], name)
    machine.env["PATH"] = f"{machine.env['PATH']}:{machine.bin}"
    for program in ("sh", "env"):
        (machine.bin / program).symlink_to(f"/usr/bin/{program}")
    assert_advice_works(machine, permanent_fix(run), **CPU)


@pytest.mark.wide
def test_a_library_path_with_which_the_compiler_cannot_start(machine):
    old = tool("libstdcxx7") / "lib"
    script = f"""
        import os
        from wkv_user import load_wkv
        os.environ.update(CXX="clang++", LD_LIBRARY_PATH="/absent:{old}")
        load_wkv(sources={CPU_SOURCES})
        result = os.environ["LD_LIBRARY_PATH"]
    """
    machine.python(script, stock=True).failed_with("GLIBCXX")
    run = machine.python(script)
    assert (run.result, run.repairs) == (f"/absent:{old}", [INVALID])
    assert permanent_fix(run) == f"take {old} out of LD_LIBRARY_PATH"


def test_a_flag_in_one_of_nvccs_variables_is_dropped_only_on_request(machine):
    machine.env["NVCC_APPEND_FLAGS"] = "-DVALUE=4 -gencode arch=compute_60,code=sm_60"
    run = assert_refused(machine, INVALID)
    assert "code=sm_60' out of NVCC_APPEND_FLAGS" in run.error["text"]
    assert machine.load(env={"TORCHMEND_REPAIR": "risky"}).result["kernel_value"] == 4


def test_a_broken_assembler_first_on_path_is_named(machine):
    machine.write_program("as", "exit 1")
    run = assert_refused(machine, INVALID, **CPU)
    assert "export COMPILER_PATH=/usr/bin" in run.error["text"]
    assert_advice_works(machine, "export COMPILER_PATH=/usr/bin", **CPU)


@pytest.mark.parametrize("name", ["ccache", "c++"])
def test_a_compiler_cache_that_fails(machine, name):
    (machine.bin / name).symlink_to(tool("ccache") / "bin/ccache")
    machine.env["CCACHE_DIR"] = machine.project / "wkv.h/ccache"
    code = "compiler-not-found" if name == "ccache" else INVALID
    run = assert_repaired(machine, "ccache: error", code, **CPU)
    assert "ccache" in run.report["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("value", "gcc"), [("", 12), ('"clang++"\r', 4), ("sccache g++", 12), ("nvcc", 12)]
)
def test_a_cxx_that_is_no_host_compiler(machine, value, gcc):
    machine.env["CXX"] = machine.toolkit / "bin/nvcc" if value == "nvcc" else value
    assert (
        assert_repaired(machine, "Error building", "compiler-not-found", **CPU).result["gcc"] == gcc
    )


@pytest.mark.parametrize("value", ["/removed/nvcc", pytest.param("", marks=pytest.mark.wide)])
def test_a_pytorch_nvcc_that_is_not_there(machine, value):
    machine.env["PYTORCH_NVCC"] = value
    run = assert_repaired(machine, "not found", "toolkit-not-found")
    assert permanent_fix(run) == "unset PYTORCH_NVCC"


@pytest.mark.wide
def test_a_temporary_folder_that_nvcc_mangles(machine):
    machine.env["TMPDIR"] = machine.folder("$USER")
    assert_repaired(machine, "tmpxft", INVALID)


@pytest.mark.wide
def test_a_cudnn_home_without_lib64(machine):
    folder = machine.folder("cudnn/lib")
    command = ["g++", "-shared", "-fPIC", "wkv_cpu.cpp", "-o", folder / "libcudnn_own.so"]
    machine.command(*command).succeeded()
    machine.env["CUDNN_HOME"] = folder.parent
    assert_repaired(machine, "-lcudnn_own", "library-not-found", extra_ldflags=["-lcudnn_own"])


def test_variables_that_setuptools_adds_to_its_commands(machine):
    machine.append("wkv_cpu.cpp", "#include <cstdlib>")
    packages.write_setup(machine, **CPU)
    machine.env.update(CPPFLAGS="-isystem /usr/include", GCC_EXEC_PREFIX="/removed/")
    packages.build_ext(machine, stock=True).failed_with("cc1plus")
    run = packages.build_ext(machine).succeeded()
    assert run.notices == [INVALID, SHADOWED]
    assert "take /usr/include out of CPPFLAGS" in run.output
    machine.env["LDFLAGS"] = "-Wl,--no-such"
    packages.build_ext(machine).failed_with("take -Wl,--no-such out of LDFLAGS")


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [("LDFLAGS", "-Wl,--no-undefined", "undefined-symbol"), ("CXX", "", "compiler-not-found")],
)
def test_a_variable_that_breaks_the_link_of_a_setup_py(machine, name, value, code):
    packages.write_setup(machine, **CPU)
    machine.env[name] = value
    assert packages.build_ext(machine, stock=True).status != 0
    assert code in packages.build_ext(machine).succeeded().notices
    assert packages.import_installed(machine)["name"] == "wkv"


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(2, 30))]
)
def test_any_mix_of_such_variables_gives_the_clean_result(machine, seed):
    settings = {
        "CPATH": python_39_headers(),
        "CPLUS_INCLUDE_PATH": "/usr/include",
        "GCC_EXEC_PREFIX": "/removed/",
        "GNUTARGET": "elf32-littlearm",
        "LIBRARY_PATH": f"/usr/lib:{sysroot_libraries()}",
        "SOURCE_DATE_EPOCH": "yesterday",
    }
    machine.append("wkv_cpu.cpp", "#include <cstdlib>\nconst char* built = __DATE__;")
    mended = machine.load(env=dict(random.Random(seed).sample(list(settings.items()), 3)), **CPU)
    assert mended.succeeded().repairs
    assert mended.result == assert_healthy(machine, **CPU).result


@pytest.mark.wide
def test_an_old_standard_in_nvccs_variable_is_blamed_only_for_its_own_errors(machine):
    machine.env["NVCC_APPEND_FLAGS"] = "-DVALUE=4 -std=c++14"
    machine.append("wkv_cuda.cu", "#include <optional>\nstd::optional<int> width;")
    assert "take -std=c++14 out of" in assert_refused(machine, INVALID).error["text"]
    assert machine.load(env={"TORCHMEND_REPAIR": "risky"}).result["kernel_value"] == 4
    machine.write("wkv_cuda.cu", "int broken = misspelt;")
    assert_refused(machine, "source-error")
    # A trial compiles for the first target alone, and so never gets this error.
    machine.env["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0"
    machine.write("wkv_cuda.cu", "#if __CUDA_ARCH__ == 900\nint broken = misspelt;\n#endif")
    assert_refused(machine, "source-error")


def test_an_open_quote_in_a_variable_of_setuptools_is_named(machine):
    packages.write_setup(machine, **CPU)
    machine.env["LDFLAGS"] = '-L"/my libraries'
    machine.command("python", "setup.py", "build_ext").failed_with("ValueError")
    run = machine.command("torchmend", "run", "--", "python", "setup.py", "build_ext")
    assert "Traceback" not in run.failed_with("LDFLAGS has a quote that is never closed").output
