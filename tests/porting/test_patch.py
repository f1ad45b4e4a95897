"""`torchmend patch` for whole packages, their flags, and builds that it cannot port."""

import shutil

import pytest

from harness import packages
from harness.porting import apply_patch, assert_ported, run_loader, write_loader

CHECK = "#include <c10/util/Exception.h>\nvoid {0}() {{ AT_CHECK(true); }}\n"
EMPTY_CHECK = 'extern "C" const char* check() { return ""; }\n'
TWO_EXTENSIONS = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension

nvcc = [
    "-gencode", "arch=compute_52,code=sm_52",
    '-gencode=arch=compute_61,code=sm_61',
    "-O2",
]
setup(
    name="wkv",
    version="1.0",
    py_modules=[],
    ext_modules=[
        CppExtension("first", ["first.cpp"], extra_compile_args=["-std=c++11"]),
        CUDAExtension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"],
                      extra_compile_args={{"cxx": [], "nvcc": nvcc}}),
    ],
    cmdclass={{"build_ext": BuildExtension.with_options(use_ninja={ninja})}},
)
"""


@pytest.mark.parametrize("ninja", [True, False], ids=["ninja", "distutils"])
def test_a_package_pays_for_one_failure_and_its_patch_suffices(machine, ninja):
    machine.env["TORCHMEND_SPEED"] = "off"  # a guess would start before the first failure
    machine.write("setup.py", TWO_EXTENSIONS.format(ninja=ninja))
    machine.write("first.cpp", "#include <ATen/Error.h>\nvoid first() { AT_CHECK(true); }\n")
    machine.append("wkv_op.cpp", CHECK.format("second"))
    machine.append("wkv_cuda.cu", "void third() { cudaThreadSynchronize(); }")
    packages.build_ext(machine, stock=True).failed_with("ATen/Error.h")
    run = packages.build_ext(machine).succeeded()
    assert run.compiles["wkv_op.cpp"] == run.compiles["wkv_cuda.cu"] == 1
    assert packages.import_installed(machine)["architectures"] == [80]
    packages.build_ext(machine).succeeded()  # a build that compiles nothing keeps the patch

    assert (
        "+++ b/wkv_op.cpp" not in machine.command("torchmend", "patch", "first").succeeded().stdout
    )
    machine.command("torchmend", "patch", "frist").failed_with("mean `torchmend patch first`?")
    assert apply_patch(machine).stderr == "torchmend: this is the port of wkv 1.0\n"
    assert 'nvcc = [\n    "-O2",\n]' in (machine.project / "setup.py").read_text()
    packages.build_ext(machine, stock=True).succeeded()
    machine.command("torchmend", "patch").failed_with("already have")


def test_a_release_that_pip_built_elsewhere_is_patched_where_it_is_unpacked(machine):
    machine.append("wkv_cpu.cpp", CHECK.format("old"))
    packages.write_setup(machine, sources=["wkv_op.cpp", "wkv_cpu.cpp"])
    release = shutil.make_archive(machine.root / "wkv-1.0", "gztar", machine.root, "project")
    pip = ["python", "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-deps"]
    run = machine.command("torchmend", "run", "--", *pip, "--target", "../site", release)
    assert run.succeeded().notices == ["torch-api-removed"]
    elsewhere = machine.command("sh", "-c", "cd ../home && torchmend patch").succeeded()
    assert "pip download --no-deps --no-binary wkv --dest wkv-1.0 wkv==1.0" in elsewhere.stderr
    apply_patch(machine, "wkv")
    assert "TORCH_CHECK(true)" in (machine.project / "wkv_cpu.cpp").read_text()


def test_a_package_that_fails_later_has_a_partial_port_until_it_builds(machine):
    machine.write("setup.py", TWO_EXTENSIONS.format(ninja=True))
    machine.write("first.cpp", CHECK.format("first"))
    good = (machine.project / "wkv_op.cpp").read_text()
    machine.append("wkv_op.cpp", "int mistake = ;")
    packages.build_ext(machine).failed_with("source-error")
    partial = machine.command("torchmend", "patch").failed_with("wkv failed with [source-error]")
    assert "+void first() { TORCH_CHECK(true); }" in partial.stdout
    machine.command("sh", "-c", "torchmend patch | patch -p1").succeeded()
    machine.write("wkv_op.cpp", good)
    assert packages.build_ext(machine).succeeded().notices == []
    machine.command("torchmend", "patch").failed_with("no source edits")


@pytest.mark.wide
def test_a_port_is_partial_while_the_script_needs_a_switch(machine):
    gate = "import os, torch\nassert torch.cuda.is_available() or os.getenv('FORCE_CUDA'), 'no GPU'"
    machine.append("wkv_cpu.cpp", CHECK.format("old"))
    packages.write_setup(machine, sources=["wkv_op.cpp", "wkv_cpu.cpp"], preamble=gate)
    build = ("torchmend", "run", "--", "python", "setup.py", "build_ext", "-b", "../site")
    machine.command(*build).succeeded()
    partial = machine.command("torchmend", "patch").failed_with("export FORCE_CUDA=1")
    assert "+void old() { TORCH_CHECK(true); }" in partial.stdout
    machine.command(*build, env={"FORCE_CUDA": "1"}).succeeded()
    assert machine.command("torchmend", "patch").succeeded().stdout == partial.stdout


def test_a_name_that_no_search_sees_gets_its_definition(machine):
    pasted = "#define CALL(name) AT_##name(true)\nvoid f() { CALL(CHECK); }\n"
    machine.write("a.cc", "#include <c10/util/Exception.h>\n" + pasted + EMPTY_CHECK)
    write_loader(machine, "a.cc")
    assert_ported(machine, "AT_CHECK", "torch-api-removed")


def test_no_file_of_a_build_is_edited_if_another_has_changed(machine):
    machine.write("a.cc", "std::optional<int> a;\n" + EMPTY_CHECK)
    machine.write("b.cc", "std::optional<int> b;\n")
    write_loader(machine, "a.cc", "b.cc")
    run_loader(machine).succeeded()
    machine.append("b.cc", "// edited")
    assert machine.command("torchmend", "patch").failed_with("b.cc has changed").stdout == ""


def test_omitted_includes_and_half_operators(machine):
    machine.write("a.cc", "std::optional<int> steps;\n" + EMPTY_CHECK)
    machine.write(
        "b.cu", "#include <cuda_fp16.h>\n__global__ void f(__half* a) { *a = *a + *a; }\n"
    )
    write_loader(machine, "a.cc", "b.cu")
    assert_ported(machine, "error", "include-omitted")


def test_a_computed_flag_is_listed_on_stderr(machine):
    machine.write("a.cu", "void a() { cudaThreadSynchronize(); }\n" + EMPTY_CHECK)
    write_loader(machine, "a.cu", extra_cuda_cflags=["-arch=sm_35"])
    loader = machine.project / "loader.py"
    loader.write_text(loader.read_text().replace("'-arch=sm_35'", "f'-arch=sm_{5 * 7}'"))
    run_loader(machine).succeeded()
    printed = machine.command("torchmend", "patch").failed_with("this port is partial")
    assert "+void a() { cudaDeviceSynchronize(); }" in printed.stdout
    assert "not ported: the flag -arch=sm_35 is computed" in printed.stderr

    elsewhere = machine.command("sh", "-c", "cd ../home && torchmend patch")
    assert elsewhere.failed_with(f"was of {machine.project}").stdout == ""
    machine.append("a.cu", "// edited")
    machine.command("torchmend", "patch").failed_with("a.cu has changed since the build")


def test_the_strings_of_load_inline_are_ported_and_their_edits_listed(machine):
    script = f"""
        from torch.utils.cpp_extension import load_inline
        load_inline("old", {CHECK.format("a")!r}, is_python_module=False, no_implicit_headers=True)
    """
    assert machine.python(script).succeeded().repairs == ["torch-api-removed"]
    run = machine.command("torchmend", "patch")
    assert run.failed_with("write `TORCH_CHECK` for `AT_CHECK`").stdout == ""


def test_without_a_repaired_build_it_says_so(machine):
    machine.load().succeeded()
    for name in ([], ["wkv"]):
        run = machine.command("torchmend", "patch", *name)
        assert (run.status, run.stdout) == (1, "")
        assert "no source edits" in run.stderr
