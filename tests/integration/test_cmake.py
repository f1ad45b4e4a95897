"""CMake under `torchmend run`: plain, through scikit-build-core, and from a setup.py."""

import json
import shutil

import pytest

from harness import CHECKOUT, faults, tool
from harness.installs import Target

pytestmark = pytest.mark.wide_stacks("torch231")

LISTS = """
cmake_minimum_required(VERSION 3.18)
{before}
project(tiny LANGUAGES CXX CUDA)
{torch}
add_library(tiny SHARED tiny.cpp tiny_cuda.cu)
{link}
"""
HOST = 'extern "C" int answer() { return 42; }\n'
DEVICE = """
__global__ void fill(float* x) { *x = 1; }
extern "C" int cuda_major() { return __CUDACC_VER_MAJOR__; }
extern "C" int host_major() { return __GNUC__; }
"""
SETUP = """
import subprocess
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Build(build_ext):
    def run(self):
        {configure}
        subprocess.check_call(["cmake", "--build", "build"])

setup(name="tiny", py_modules=[], ext_modules=[Extension("tiny", [])],
      cmdclass={{"build_ext": Build}})
"""
RUN = ("torchmend", "run", "--")
BUILD = ("cmake", "--build", "build")


@pytest.fixture
def machine(machine):
    machine.write("tiny.cpp", HOST)
    machine.write("tiny_cuda.cu", DEVICE)
    write_lists(machine)
    machine.env["CMAKE_GENERATOR"] = "Ninja"
    # The newest torch is tried with the newest CMake, and the other with Debian's.
    if machine.stack.name == "newest":
        (cmake,) = tool("dev").glob("lib/*/site-packages/cmake/data/bin/cmake")
        (machine.bin / "cmake").symlink_to(cmake)
    return machine


def write_lists(machine, *, before="", with_torch=False):
    torch = "find_package(Torch REQUIRED)" * with_torch
    link = "target_link_libraries(tiny PRIVATE ${TORCH_LIBRARIES})" * with_torch
    machine.write("CMakeLists.txt", LISTS.format(before=before, torch=torch, link=link))


def configure(machine, *options, stock=False):
    return machine.command(*(() if stock else RUN), "cmake", "-S", ".", "-B", "build", *options)


def call(machine, function):
    script = f"import ctypes, torch\nresult = ctypes.CDLL('build/libtiny.so').{function}()"
    return machine.python(script, stock=True).result


def assert_configure_repaired(machine, stock_says, code, *options):
    """It starts from the folder that the failure has left, and the build needs no torchmend."""
    configure(machine, *options, stock=True).failed_with(stock_says)
    run = configure(machine, *options).succeeded()
    assert code in run.notices, run
    machine.command(*BUILD).succeeded()
    return run


def put_nvcc_on_path(machine):
    machine.prepend_path(machine.toolkit / "bin")


def test_a_healthy_project_gets_no_notice_and_keeps_its_launcher_and_include(machine):
    put_nvcc_on_path(machine)
    launcher = machine.write_program("launcher", 'echo "$1" >> launched; exec "$@"')
    own = machine.write("own.cmake", "message(STATUS 'own-include-ran')")
    options = f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}", f"-DCMAKE_PROJECT_INCLUDE_BEFORE={own}"
    run = configure(machine, *options).succeeded()
    assert "torchmend" not in run.output.lower()
    assert "own-include-ran" in run.stdout
    build = machine.command(*BUILD).succeeded()
    assert "c++" in (machine.project / "build/launched").read_text()
    assert not [process for process in build.processes if process.name.startswith("python")]


def test_nvcc_and_torch_are_not_found_and_no_gpu_is_visible(machine):
    write_lists(machine, with_torch=True)
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    run = assert_configure_repaired(machine, "CUDA", "toolkit-not-found")
    assert {"cmake-package-missing", "arch-unset"} <= set(run.notices)
    assert ("nvToolsExt" in run.stderr) == (machine.stack.name == "torch231")
    assert call(machine, "cuda_major") == machine.stack.cuda_major


@pytest.mark.wide
@pytest.mark.stacks("newest", "torch231")
@pytest.mark.parametrize("is_explicit", [False, True])
def test_an_nvcc_of_another_major_version(machine, is_explicit):
    write_lists(machine, with_torch=True)
    other = machine.make_toolkit("12.9" if machine.stack.cuda_major == 13 else "13.2")
    machine.prepend_path(other / "bin")
    # That toolkit is little more than nvcc.
    nvrtc = next(machine.stack.site_packages.glob("nvidia/*/lib/libnvrtc.so.*"))
    explicit = [f"-DCMAKE_CUDA_COMPILER={other}/bin/nvcc", f"-DCUDA_nvrtc_LIBRARY={nvrtc}"]
    run = configure(machine, *explicit * is_explicit).succeeded()
    assert "toolkit-mismatch" in (run.warnings if is_explicit else run.notices)
    machine.command(*BUILD).succeeded()
    cache = (machine.project / "build/CMakeCache.txt").read_text()
    assert (f"={other}/bin/nvcc" in cache) == is_explicit


def test_a_host_compiler_that_nvcc_refuses_is_replaced_even_if_it_is_explicit(machine):
    put_nvcc_on_path(machine)
    option = f"-DCMAKE_CUDA_HOST_COMPILER={tool('gcc16')}/bin/g++"
    run = assert_configure_repaired(machine, "unsupported GNU", "compiler-too-new", option)
    assert f"in place of the unusable {option}" in run.stderr
    assert call(machine, "host_major") < 16


@pytest.mark.stacks("torch231")
def test_native_architectures_without_a_gpu(machine):
    put_nvcc_on_path(machine)
    write_lists(machine, before="set(CMAKE_CUDA_ARCHITECTURES native)")
    assert_configure_repaired(machine, "native", "arch-unset")


@pytest.mark.stacks("newest")
@pytest.mark.wide_stacks()
def test_a_project_that_is_too_old_for_cmake_4_with_a_stale_cxx(machine):
    machine.env["CXX"] = "/opt/gone/g++"
    lists = (
        "cmake_minimum_required(VERSION 3.1)\nproject(tiny CXX)\nadd_library(tiny SHARED tiny.cpp)"
    )
    machine.write("CMakeLists.txt", lists)
    run = assert_configure_repaired(machine, "Compatibility with CMake", "dependency-version")
    assert "compiler-not-found" in run.notices


def test_ninja_is_off_path_and_cc_is_stale(machine):
    faults.take_ninja_off_path(machine)
    (machine.bin / "torchmend").symlink_to(machine.stack.python.with_name("torchmend"))
    machine.env["CC"] = "/opt/gone/gcc"
    # Before 3.19, CMake takes a hidden ninja for a program.
    lists = "cmake_minimum_required(VERSION 3.19)\nproject(tiny)\nadd_library(tiny SHARED tiny.c)"
    machine.write("CMakeLists.txt", lists)
    machine.write("tiny.c", "int answer(void) { return 42; }\n")
    run = assert_configure_repaired(machine, "CMAKE_MAKE_PROGRAM", "ninja-not-found")
    assert "compiler-not-found" in run.notices


def test_a_failed_configure_leaves_no_stale_choice(machine):
    put_nvcc_on_path(machine)
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    run = configure(machine, "-DOWN_OPTION=kept").failed_with("error[compiler-too-new]")
    assert "help:" in run.stderr.rpartition("error[compiler-too-new]")[2]
    cache = (machine.project / "build/CMakeCache.txt").read_text()
    assert "OWN_OPTION" in cache
    assert "_COMPILER:" not in cache


@pytest.mark.parametrize(
    "generator", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.wide)]
)
def test_a_source_is_repaired_in_the_build_and_its_header_is_still_watched(machine, generator):
    machine.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(tiny CXX)\n"
        "add_library(tiny SHARED tiny.cpp)",
    )
    machine.write("value.h", "#define VALUE 1\n")
    machine.write(
        "tiny.cpp",
        '#include "value.h"\nextern "C" int answer() { return FLT_MAX > 0 ? VALUE : 0; }',
    )
    machine.env["CMAKE_GENERATOR"] = generator
    configure(machine, stock=True).succeeded()
    machine.command(*BUILD).failed_with("FLT_MAX")
    configure(machine).succeeded()
    assert machine.command(*RUN, *BUILD).succeeded().notices == ["include-omitted"]
    machine.write("value.h", "#define VALUE 2\n")
    machine.command(*BUILD).succeeded()
    assert call(machine, "answer") == 2
    machine.append("tiny.cpp", "\nint broken = misspelt;")
    last_words = machine.command(*RUN, *BUILD).failed_with("misspelt").stderr
    assert "error[source-error]" in last_words


@pytest.mark.parametrize(
    "call_of_cmake",
    [
        'subprocess.check_call(["cmake", "-S", ".", "-B", "build"])',
        pytest.param('subprocess.check_call("cmake -B build", shell=True)', marks=pytest.mark.wide),
        pytest.param(
            'assert __import__("os").system("cmake -B build") == 0', marks=pytest.mark.wide
        ),
    ],
)
def test_a_setup_script_that_calls_cmake(machine, call_of_cmake):
    machine.write("setup.py", SETUP.format(configure=call_of_cmake))
    command = ("python", "setup.py", "build_ext")
    machine.command(*command).failed_with("CUDA")
    assert machine.command(*RUN, *command).succeeded().notices == ["toolkit-not-found"]


@pytest.mark.stacks("newest")
@pytest.mark.wide_stacks()  # the wheelhouse's scikit-build-core needs Python 3.10
@pytest.mark.wide
def test_the_example_is_installed_through_scikit_build_core(machine):
    target = Target(machine)
    project = shutil.copytree(CHECKOUT / "examples/cmake", machine.root / "example")
    install = (*target.pip, "--no-deps", project)
    machine.command(*install).failed_with("CMake configuration failed")
    assert "cmake-package-missing" in target.run(*install).succeeded().notices
    check = "import rowmax, torch; assert rowmax.rowmax(torch.tensor([[1., 4.]])).item() == 4"
    machine.command(target.python, "-c", check).succeeded()


@pytest.mark.wide
@pytest.mark.stacks("torchcpu")
@pytest.mark.wide_stacks()
def test_condas_torch_is_found(machine):
    lists = LISTS.format(before="", torch="find_package(Torch REQUIRED)", link="")
    machine.write("CMakeLists.txt", lists.replace(" CUDA", "").replace(" tiny_cuda.cu", ""))
    machine.env["PATH"] = f"{machine.bin}:/usr/bin:/bin"  # as when the environment is not active
    for name in ("torchmend", "ninja"):
        (machine.bin / name).symlink_to(machine.stack.python.with_name(name))
    assert_configure_repaired(machine, "TorchConfig.cmake", "cmake-package-missing")


@pytest.mark.both_stacks
@pytest.mark.parametrize("source", ["-C", "--preset"])
def test_the_users_own_project_include_still_runs(machine, source):
    own = machine.write("own.cmake", 'message(STATUS "own include ran")')
    machine.write("first.cmake", f'set(CMAKE_PROJECT_INCLUDE_BEFORE "{own}" CACHE FILEPATH "")')
    preset = {"name": "first.cmake", "cacheVariables": {"CMAKE_PROJECT_INCLUDE_BEFORE": str(own)}}
    machine.write("CMakePresets.json", json.dumps({"version": 3, "configurePresets": [preset]}))
    machine.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(tiny NONE)")
    assert "own include ran" in configure(machine, source, "first.cmake").succeeded().stdout


def test_a_failed_configure_step_remembers_the_users_compiler(machine):
    lists = "cmake_minimum_required(VERSION 3.18)\nproject(tiny CXX)\n"
    machine.write("CMakeLists.txt", lists + 'message(FATAL_ERROR "not yet")')
    machine.command(*RUN, "cmake", "-B", "build", env={"CXX": "clang++"}).failed_with("not yet")
    machine.write("CMakeLists.txt", lists + 'message(STATUS "is ${CMAKE_CXX_COMPILER_ID}")')
    assert "is Clang" in configure(machine, stock=True).succeeded().stdout


@pytest.mark.stacks("torch231")
def test_a_repair_keeps_the_suffix_of_an_architecture(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "9.0a"
    put_nvcc_on_path(machine)
    write_lists(machine, before="set(CMAKE_CUDA_ARCHITECTURES native)")
    assert "CMAKE_CUDA_ARCHITECTURES=90a" in configure(machine).stderr
