"""What torch's own Python code raises before any compiler runs."""

import pytest

from harness import assert_refused, assert_repaired
from harness.faults import CPU_SOURCES

START = """
import glob, os
from pathlib import Path
from torch.utils.cpp_extension import load, load_inline
from wkv_user import checked_facts
S = ["wkv_op.cpp", "wkv_cpu.cpp"]
"""
INLINE = "no_implicit_headers=True, is_python_module=False"


def assert_call_repaired(machine, call, stock_says, code, **options):
    machine.python(START + call, stock=True, **options).failed_with(stock_says)
    run = machine.python(START + call, **options).succeeded()
    assert code in run.notices, run
    return run


@pytest.mark.stacks("torch231")
@pytest.mark.wide_stacks("torch113")
def test_a_comment_in_gbk(machine):
    source = machine.project / "wkv_cpu.cpp"
    source.write_bytes(source.read_bytes() + "// 大小\n".encode("gbk"))
    run = assert_repaired(machine, "UnicodeDecodeError", "source-encoding", sources=CPU_SOURCES)
    assert run.report["repairs"][0]["permanent_fix"] == "save wkv_cpu.cpp as UTF-8"
    run = machine.python(f"""{START}
first = load("wkv", S)
assert load("wkv", S).__file__ == first.__file__
open("wkv_cpu.cpp", "ab").write(b"// \\xb4")
result = load("wkv", S).__name__
""")
    assert run.result == "wkv_v1"


def test_inline_text_that_the_locale_cannot_spell(machine):
    call = f"""
import ctypes
file = load_inline("text", 'extern "C" {{ char word[] = "\\u5927"; }}', {INLINE})
result = (ctypes.c_char * 4).in_dll(ctypes.CDLL(file), "word").value.decode()
"""
    env = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    run = assert_call_repaired(machine, call, "UnicodeEncodeError", "source-encoding", env=env)
    assert run.result == "大"


def test_a_header_in_utf_16(machine):
    header = machine.project / "wkv.h"
    header.write_bytes(header.read_text().encode("utf-16"))
    run = assert_refused(machine, "source-encoding", sources=CPU_SOURCES)
    machine.command("sh", "-c", run.error["diagnostics"][0]["help"].partition(": ")[2]).succeeded()
    machine.load(sources=CPU_SOURCES).succeeded()


@pytest.mark.both_stacks
def test_however_the_arguments_are_spelt_the_library_is_the_same(machine):
    (machine.project / "inc").mkdir()
    (machine.project / "wkv.h").rename(machine.project / "inc/wkv.h")
    script = """
import random, torchmend
CHOICES = {
    "sources": ["S", "map(Path, S)", "[S[0], [S[1]]]", "[*S, None]", "(s for s in S)"],
    "extra_cflags": ["'-D VALUE=3'", "['-D VALUE=3', None]", "[['-D', 'VALUE=3']]"],
    "extra_include_paths": ["['inc']", "[Path('inc')]", "Path('inc')"],
    "extra_ldflags": ["['-lm']", "('-lm',)", "'-lm'", "[b'-lm']"],
}
for seed in range(12):
    chance = random.Random(seed)
    spelt = {name: chance.choice(each) for name, each in CHOICES.items()}
    def arguments():
        return {name: eval(text) for name, text in spelt.items()}
    assert checked_facts(load("wkv", **arguments()))["value"] == 3, spelt
    assert seed or torchmend.preflight(**arguments()).ok, spelt
"""
    run = machine.python(START + script).succeeded()
    assert set(run.notices) == {"argument-invalid"}


@pytest.mark.parametrize(
    ("call", "stock_says"),
    [
        ("load('one', Path('wkv_cpu.cpp'), is_python_module=False)", "not iterable"),
        ("load('wkv', S, extra_include_paths=[Path('.')])", "strip"),
        (f"load_inline('none', None, {INLINE})", "can only join"),
    ],
)
def test_an_argument_of_another_type(machine, call, stock_says):
    run = assert_call_repaired(machine, call, stock_says, "argument-invalid")
    assert run.repairs == ["argument-invalid"]
    machine.python(START + call, env={"TORCHMEND_REPAIR": "none"}).failed_with(stock_says)


def test_tuples_for_load_inline(machine):
    machine.write("small/torch/extension.h", "#define PYBIND11_MODULE(...) void bind(Module m)")
    text = "('struct Module { template <class... T> void def(T...) {} };', 'void f() {}')"
    options = "with_pytorch_error_handling=False, is_python_module=False"
    call = f"load_inline('t', {text}, functions=('f',), extra_include_paths=['small'], {options})"
    assert len(assert_call_repaired(machine, call, "tuple", "argument-invalid").repairs) == 2


def test_one_include_folder_as_a_string(machine):
    (machine.project / "inc").mkdir()
    (machine.project / "wkv.h").rename(machine.project / "inc/wkv.h")
    arguments = {"sources": CPU_SOURCES, "extra_include_paths": "inc"}
    assert_repaired(machine, "wkv.h: No such file", "header-missing", **arguments)


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        ("glob.glob('src/*.cpp')", "source-not-found", "a glob finds none"),
        ("['wkv_*.cpp']", "source-not-found", "glob.glob('wkv_*.cpp')"),
        ("['~/../project/wkv_op.cpp']", "source-not-found", "expanduser"),
        ("['wkv_op.cpp' 'wkv_cpu.cpp']", "source-not-found", "a comma"),
        ("['.']", "source-unsupported", "list the files in it"),
        ("S, build_directory='wkv.h'", "argument-invalid", "name a folder"),
        ("S, extra_cflags={'cxx': ['-O2']}", "argument-invalid", "the 'cxx' list"),
    ],
)
def test_a_mistake_is_named_and_keeps_the_type_of_its_error(machine, arguments, code, advice):
    script = f"{START}load('wkv', {arguments})"
    error = machine.python(script).error
    assert error["code"] == code
    assert advice in error["text"]
    assert machine.python(script, stock=True).error["types"][0] in error["types"]


def test_a_source_that_lies_beside_the_script_and_not_in_the_working_directory(machine):
    text = f"{START}os.chdir('/')\nload('cpu', ['wkv_cpu.cpp'], is_python_module=False)"
    machine.write("src/model.py", text)
    advice = machine.python("import src.model").error["diagnostics"][0]["help"]
    assert f"run from {machine.project}," in advice
    machine.write("src/model.py", text.replace("['wkv_cpu.cpp']", advice.partition(" pass ")[2]))
    machine.python("import src.model").succeeded()


@pytest.mark.parametrize("use_pch", [True, False])
def test_a_precompiled_header_in_a_torch_that_cannot_be_changed(machine, use_pch):
    machine.write(machine.folder("left") / "extension.h.sign", "of an earlier call")
    machine.overlay(machine.folder("left"), machine.stack.torch_headers / "torch")
    call = f"load_inline('pch', 'int x;', use_pch={use_pch}, {INLINE})"
    stock_says = "PreCompile Header fail" if use_pch else "Read-only"
    assert_call_repaired(machine, call, stock_says, "permission-denied")


def test_a_gpu_that_torch_counts_but_cannot_start(machine):
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    machine.add_gpu(86)
    call = """
import torch
torch.cuda.device_count = lambda: 1
result = checked_facts(load("wkv", ["wkv_op.cpp", "wkv_cuda.cu"]))["architectures"]
"""
    assert 86 in assert_call_repaired(machine, call, "_cuda_init", "arch-unset").result


@pytest.mark.both_stacks
def test_an_environment_without_setuptools(machine):
    script = """
        import sys
        class Absent:
            def find_spec(self, name, *_):
                if name == "setuptools":
                    raise ModuleNotFoundError("No module named 'setuptools'", name=name)
        for name in [name for name in sys.modules if name.startswith("setuptools")]:
            del sys.modules[name]
        sys.meta_path.insert(0, Absent())
        from wkv_user import *
        checked_facts(load_wkv(sources=["wkv_op.cpp", "wkv_cpu.cpp"]))
        assert "setuptools" not in sys.modules
        from torch.utils.cpp_extension import CppExtension
        CppExtension("wkv", [])
    """
    machine.python(script, stock=True).failed_with("No module named 'setuptools'")
    run = machine.python(script).failed_with("this needs setuptools")
    assert run.notices == ["build-dependency"]


@pytest.mark.wide
@pytest.mark.stacks("torch113")
def test_an_old_torch_with_a_setuptools_that_lacks_pkg_resources_packaging(machine):
    machine.env["PYTHONPATH"] = machine.write("../new/pkg_resources.py", "").parent
    machine.load(stock=True, sources=CPU_SOURCES).failed_with("cannot import name 'packaging'")
    assert machine.load(sources=CPU_SOURCES).succeeded().notices == ["build-dependency"]
