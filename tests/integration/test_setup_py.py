"""BuildExtension, on a setup.py that does not mention torchmend."""

import pytest

from harness import faults, tool
from harness.faults import CPU_SOURCES
from harness.packages import build_ext, import_installed, write_setup

SUBCLASS = """
class Subclass(BuildExtension):
    def build_extensions(self):
        for extension in self.extensions:
            extension.define_macros.append(("VALUE", "5"))
        super().build_extensions()
"""
NO_NINJA = "BuildExtension.with_options(use_ninja=False)"
both_backends = pytest.mark.parametrize(
    "command", ["BuildExtension", NO_NINJA], ids=["ninja", "distutils"]
)


def assert_build_repaired(machine, stock_says, code):
    build_ext(machine, stock=True).failed_with(stock_says)
    run = build_ext(machine).succeeded()
    assert code in run.notices, run
    return import_installed(machine)


@both_backends
def test_a_healthy_build_gets_no_repair(machine, command):
    write_setup(machine, command=command, extra_compile_args={"cxx": [], "nvcc": ["-Xptxas=-O3"]})
    run = build_ext(machine).succeeded()
    assert "torchmend:" not in run.output
    assert run.compiles == {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}
    assert import_installed(machine)["architectures"] == [80]


def test_a_list_among_the_include_folders_is_as_harmless_as_under_stock_torch(machine):
    write_setup(machine, sources=CPU_SOURCES, include_dirs=[["/one", "/other"]])
    assert "torchmend:" not in build_ext(machine).succeeded().output
    assert import_installed(machine)["name"] == "wkv"


@pytest.mark.both_stacks
@both_backends
def test_compile_and_link_steps_are_repaired(machine, command):
    faults.remove_cudart(machine)
    write_setup(machine, command=command, extra_compile_args={"cxx": [], "nvcc": faults.RWKV_FLAGS})
    assert_build_repaired(machine, "Unknown option", "flag-malformed")


@both_backends
def test_a_repair_that_follows_a_failed_compile(machine, command):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    write_setup(machine, command=command, sources=CPU_SOURCES)
    assert_build_repaired(machine, "optional", "include-omitted")


def test_an_empty_flag(machine):
    write_setup(machine, extra_compile_args={"cxx": [""], "nvcc": ["", "-O3"]})
    assert_build_repaired(machine, "Error compiling objects", "flag-malformed")


def test_a_flag_whose_value_holds_a_space_is_not_split(machine):
    machine.append("wkv_cpu.cpp", 'static_assert(sizeof(GREETING) == 9, "two words");')
    write_setup(machine, sources=CPU_SOURCES, extra_compile_args=['-DGREETING="hi there"'])
    assert build_ext(machine).succeeded().notices == []


def test_a_subclass(machine):
    faults.remove_cudart(machine)
    write_setup(machine, preamble=SUBCLASS, command="Subclass")
    facts = assert_build_repaired(machine, "cannot find -lcudart", "library-not-found")
    assert facts["value"] == facts["kernel_value"] == 5


@pytest.mark.parametrize(
    ("home", "says", "code"),
    [
        (None, "CUDA_HOME environment variable is not set", "toolkit-not-found"),
        ("/usr/local/cuda-12.1", "mismatches the version", "toolkit-mismatch"),
    ],
    ids=["unset", "wrong"],
)
def test_cuda_extension_with_a_bad_cuda_home(machine, home, says, code):
    machine.install_toolkit()
    machine.install_toolkit("12.1")
    machine.env["CUDA_HOME"] = home
    write_setup(machine)
    assert assert_build_repaired(machine, says, code)["nvcc"] == 13020


@both_backends
def test_an_error_is_structured_and_of_the_type_that_stock_raises(machine, command):
    line = machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    write_setup(machine, command=command, sources=CPU_SOURCES)
    stock, run = build_ext(machine, stock=True), build_ext(machine)
    assert stock.error["types"][0] in run.error["types"]
    assert "error[source-error]" in run.output
    assert f"wkv_cpu.cpp:{line}" in run.output


def test_a_definition_that_differs_from_its_declaration_stops_each_build(machine):
    machine.append("wkv_op.cpp", "int twice(int);\nint four = twice(2);")
    machine.append("wkv_cpu.cpp", "int twice(long n) { return 2 * n; }")
    write_setup(machine, sources=CPU_SOURCES)
    for _ in range(2):  # setuptools must not find the library up to date
        build_ext(machine).failed_with("error[undefined-symbol]")


def test_a_function_that_nothing_defines_is_explained_at_the_import(machine):
    """It may come from a library that the program loads first."""
    machine.append("wkv_op.cpp", "int twice(int);\nint four = twice(2);")
    write_setup(machine, sources=CPU_SOURCES)
    assert "torchmend:" not in build_ext(machine).succeeded().output
    script = "import torch, torchmend, wkv"
    run = machine.command("python", "-c", script, env={"PYTHONPATH": "../site"})
    assert "twice(int)" in run.failed_with("error[undefined-symbol]").stderr


@both_backends
def test_an_optional_extension_behaves_as_under_stock_torch(machine, command):
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    write_setup(machine, command=command, sources=CPU_SOURCES, optional=True)
    assert build_ext(machine).status == build_ext(machine, stock=True).status


@pytest.mark.stacks("torch231")
def test_a_module_that_would_need_a_newer_libstdcxx_is_built_again(machine):
    faults.put_gcc16_first(machine)
    machine.append("wkv_cpu.cpp", faults.NEEDS_NEW_LIBSTDCXX)
    write_setup(machine, sources=CPU_SOURCES)
    build_ext(machine, stock=True).succeeded()
    importing = "import sys, torch; sys.path.insert(0, '../stock-site'); import wkv"
    machine.python(importing, stock=True).failed_with("GLIBCXX_3.4.32")
    assert build_ext(machine).succeeded().notices == ["libstdcxx-too-old"]
    assert import_installed(machine)["kernel_gcc"] < 16


@pytest.mark.stacks("torch231")
def test_with_no_older_compiler_that_module_is_built_with_a_warning(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    machine.append("wkv_cpu.cpp", faults.NEEDS_NEW_LIBSTDCXX)
    write_setup(machine, sources=CPU_SOURCES)
    assert build_ext(machine).succeeded().warnings == ["libstdcxx-too-old"]


def test_a_cuda_library_that_the_loader_would_miss_gets_an_rpath(machine):
    (library,) = tool("wheels132").glob("nvidia/*/lib/libcurand.so.10")
    machine.append("wkv_cpu.cpp", faults.CURAND_CALL)
    links = {"library_dirs": [library.parent], "libraries": [":" + library.name]}
    write_setup(machine, sources=CPU_SOURCES, **links)
    build_ext(machine, stock=True).succeeded()
    importing = "import sys, torch; sys.path.insert(0, '../stock-site'); import wkv"
    machine.python(importing, stock=True).failed_with("libcurand.so.10: cannot open")
    assert build_ext(machine).succeeded().notices == ["runtime-library-not-found"]
    assert import_installed(machine)["name"] == "wkv"


def test_a_c_file_stays_c_when_its_compiler_is_replaced(machine):
    machine.write("plain.c", "_Static_assert(sizeof('a') == sizeof(int), \"compiled as C++\");")
    machine.env["CC"] = "/gone/gcc"
    write_setup(machine, command=NO_NINJA, sources=[*CPU_SOURCES, "plain.c"])
    build_ext(machine, stock=True).failed_with("/gone/gcc")
    assert "export CC=" in build_ext(machine).succeeded().stderr


@both_backends
def test_a_projects_feature_probe_gets_the_machines_own_answer(machine, command):
    machine.write("feature.cpp", "uint64_t undeclared;")
    probing = f"""
class Probing({command}):
    def build_extension(self, extension):
        try:
            self.compiler.compile(["feature.cpp"], self.build_temp, extra_postargs=[])
        except Exception:
            extension.define_macros.append(("VALUE", "5"))
        super().build_extension(extension)
"""
    write_setup(machine, command="Probing", preamble=probing, sources=CPU_SOURCES)
    run = build_ext(machine).succeeded()
    assert (run.report["ok"], run.notices) == (True, [])
    assert import_installed(machine)["value"] == 5
