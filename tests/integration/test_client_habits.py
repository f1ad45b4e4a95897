"""What real clients do to torch, each as a small stand-in. tests/clients has the real ones."""

import pytest

from harness import assert_refused, faults
from harness.faults import CPU_SOURCES

READ_CUDA_HOME = """
from torch.utils import cpp_extension
result = cpp_extension.CUDA_HOME, cpp_extension._find_cuda_home()
"""
PATCH_WRITER = """
from torch.utils import cpp_extension
write = cpp_extension._write_ninja_file
def write_with_value(**arguments):
    write(**{**arguments, "cflags": [*arguments["cflags"], "-DVALUE=9"]})
cpp_extension._write_ninja_file = write_with_value
"""


@pytest.mark.both_stacks
@pytest.mark.parametrize("home", [None, "/removed/cuda"])
def test_cuda_home_is_right_before_any_build(machine, home):
    installed = str(machine.install_toolkit())
    machine.env["CUDA_HOME"] = home
    assert machine.python(READ_CUDA_HOME, stock=True).result == [home, home]
    assert machine.python(READ_CUDA_HOME).result == [installed, installed]


def test_none_is_not_replaced_by_a_near_miss(machine):
    machine.install_toolkit("13.2")
    # torchmend may read the version from torch's files or from its module.
    version_file = machine.stack.site_packages / "torch/version.py"
    edited = machine.write("version.py", version_file.read_text().replace("'13.2'", "'13.0'"))
    machine.bind(edited, version_file)
    assert machine.python(READ_CUDA_HOME, env={"CUDA_HOME": None}, fresh=True).result == [None] * 2


def test_a_client_that_checks_for_ninja_itself(machine):
    faults.take_ninja_off_path(machine)
    script = "from torch.utils.cpp_extension import *\nverify_ninja_availability()"
    machine.python(script, stock=True).failed_with("Ninja is required")
    machine.python(script).succeeded()


@pytest.mark.both_stacks
def test_a_client_that_retries_jit_compile_on_the_text_of_a_type_error(machine):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    run = machine.python(f"""
        from torch.utils.cpp_extension import _get_build_directory, _jit_compile
        from wkv_user import checked_facts
        first, last = ("wkv", {CPU_SOURCES}, [], []), ([], [], _get_build_directory("wkv", False))
        modes = dict(with_cuda=None, is_python_module=True, is_standalone=False)
        try:
            module = _jit_compile(*first, *last, False, **modes)
        except TypeError as error:
            assert "_jit_compile() missing" in str(error)
            module = _jit_compile(*first, None, *last, False, with_sycl=None, **modes)
        result = checked_facts(module)["name"]
    """)
    assert (run.result, run.repairs) == ("wkv", ["include-omitted"])


def test_a_client_that_imports_whatever_is_in_the_folder_after_an_os_error(machine):
    machine.load(sources=CPU_SOURCES).succeeded()
    run = machine.python("""
        from torch.utils.cpp_extension import _get_build_directory, _import_module_from_library
        from wkv_user import load_wkv
        try:
            load_wkv(sources=["wkv_op.cpp", "missing.cpp"])
        except OSError:
            _import_module_from_library("wkv", _get_build_directory("wkv", False), True)
    """)
    assert run.error["code"] == "source-not-found"


def test_a_client_that_deletes_the_folder_during_a_build_and_reads_build_ninja(machine):
    folder = machine.extensions / "wkv"
    machine.write_program(
        "c++",
        f"""
        /usr/bin/c++ "$@" || exit
        case "$*" in *wkv_cpu.cpp*) rm -rf {folder} ;; esac
        """,
    )
    machine.env["MAX_JOBS"] = "1"
    assert machine.load(sources=CPU_SOURCES).result["name"] == "wkv"
    assert "wkv_cpu.cpp" in (folder / "build.ninja").read_text()


@pytest.mark.both_stacks
def test_sources_in_the_build_folder_then_import_module(machine):
    machine.add_gpu(86)
    machine.env["TORCH_CUDA_ARCH_LIST"] = ""
    folder = machine.folder("plugin")
    run = machine.python(f"""
        import importlib, shutil
        from wkv_user import *
        names = ["wkv_op.cpp", "wkv_cuda.cu", "wkv.h"]
        sources = [shutil.copy(name, "{folder}") for name in names]
        load_wkv("plugin", sources[:2], build_directory="{folder}")
        result = checked_facts(importlib.import_module("plugin"))["architectures"]
    """)
    assert run.result == [86]
    assert (folder / "wkv_cuda.cu").exists()


@pytest.mark.parametrize(
    "opening",
    [f"{PATCH_WRITER}import torchmend", f"import torchmend{PATCH_WRITER}"],
    ids=["client-first", "torchmend-first"],
)
def test_a_client_that_replaces_the_ninja_writer(machine, opening):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    load = f"from wkv_user import *\nresult = checked_facts(load_wkv(sources={CPU_SOURCES}))"
    run = machine.python(f"{opening}\n{load}", stock=True)
    assert (run.result["value"], run.repairs) == (9, ["include-omitted"])


def test_many_extensions_with_one_fault_get_one_notice(machine):
    machine.env["CXX"] = "/removed/bin/g++"
    run = machine.python("""
        from wkv_user import load_wkv
        for number in range(8):
            load_wkv(f"op{number}", ["wkv_cpu.cpp"], is_python_module=False)
    """)
    assert run.succeeded().notices == ["compiler-not-found"]


def test_code_too_new_for_the_only_architecture_is_told_the_least_one(machine):
    machine.append("wkv_cuda.cu", "__global__ void add(float2* sum) { atomicAdd(sum, float2{}); }")
    machine.load(stock=True).failed_with("atomicAdd")
    text = assert_refused(machine, "arch-too-old").error["text"]
    assert "sm_90" in text or "9.0" in text


def test_a_project_for_sm_70_alone_is_refused_with_no_sign_of_another_target(machine):
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    run = assert_refused(
        machine, "arch-unsupported", extra_cuda_cflags=["-gencode=arch=compute_70,code=sm_70"]
    )
    assert "12." in run.error["text"]
    assert all("compute_70" in " ".join(c) for c in run.compile_commands("wkv_cuda.cu"))
