"""How torchmend attaches to torch, and that every argument of torch's functions still works."""

import pytest

from harness import faults
from harness.faults import CPU_SOURCES

NEEDS_A_REPAIR = "std::optional<int> steps;"
IMPORTS = {
    "first": "import torchmend; from torch.utils.cpp_extension import load",
    "between": "import torch, torchmend; from torch.utils.cpp_extension import load",
    "last": "from torch.utils.cpp_extension import load; import torchmend",
}


@pytest.mark.both_stacks
@pytest.mark.parametrize("order", IMPORTS)
def test_any_import_order(machine, order):
    machine.append("wkv_cpu.cpp", NEEDS_A_REPAIR)
    script = f"{IMPORTS[order]}\nresult = load('wkv', {CPU_SOURCES}).__name__"
    run = machine.python(script, stock=True, fresh=order == "first")
    assert (run.result, run.repairs) == ("wkv", ["include-omitted"])


def test_the_import_loads_neither_torch_nor_the_core(machine):
    run = machine.python("import sys; result = list(sys.modules)", fresh=True)
    assert "torchmend" in run.result
    assert not {"torch", "torchmend._core"} & set(run.result)
    assert run.output == ""


def test_install_and_uninstall_are_idempotent(machine):
    run = machine.python("""
        import torchmend
        from torch.utils import cpp_extension
        def state():
            return {**vars(cpp_extension), **vars(cpp_extension.BuildExtension)}
        def ours():
            return [name for name, value in state().items() if "torchmend" in
                    getattr(getattr(value, "__code__", None), "co_filename", "").split("/")]
        patched = ours()
        torchmend.install()
        torchmend.uninstall()
        left = ours()
        torchmend.uninstall()
        torchmend.install()
        result = bool(patched), left, ours() == patched
    """)
    assert run.result == [True, [], True]


def test_the_off_switch_gives_stock_behaviour(machine):
    machine.append("wkv_cpu.cpp", NEEDS_A_REPAIR)
    run = machine.load(sources=CPU_SOURCES, env={"TORCHMEND": "off"})
    assert run.error["types"][0] == "RuntimeError"


def test_a_bad_setting_gets_a_clear_message(machine):
    output = machine.load(sources=CPU_SOURCES, env={"TORCHMEND_REPAIR": "yes"}).output
    assert all(word in output for word in ("TORCHMEND_REPAIR", "yes", "safe", "risky"))


def test_a_torch_that_is_not_recognised_gives_one_warning_and_stock_behaviour(machine):
    script = f"""
        from torch.utils import cpp_extension
        from wkv_user import *
        source = open(cpp_extension.__file__).read().replace("_run_ninja_build", "_renamed")
        exec(compile(source, cpp_extension.__file__, "exec"), vars(cpp_extension))
        del cpp_extension._run_ninja_build
        import torchmend
        result = [checked_facts(load_wkv(name, {CPU_SOURCES}))["name"] for name in "ab"]
    """
    run = machine.python(script, stock=True)
    assert run.result == ["a", "b"]
    assert run.stderr.count("torchmend:") == 1


def test_notices_go_through_the_logger_once_a_process(machine):
    faults.remove_cudart(machine)
    run = machine.python("""
        import logging
        from wkv_user import *
        result = []
        handler = logging.Handler()
        handler.emit = lambda record: result.append(record.getMessage())
        logging.getLogger("torchmend").addHandler(handler)
        for name in ("first", "second"):
            checked_facts(load_wkv(name))
    """)
    (notice,) = run.result
    assert "library-not-found" in notice
    assert all(run.report["repairs"][0][key] for key in ("description", "permanent_fix"))


@pytest.mark.both_stacks
def test_return_values_are_those_of_stock_torch(machine):
    machine.write("main.cpp", "int main() { return VALUE; }\n")
    script = """
        import os, subprocess
        from torch.utils.cpp_extension import load
        root = os.environ["TORCH_EXTENSIONS_DIR"]
        library = load("library", "wkv_cpu.cpp", is_python_module=False, keep_intermediates=False)
        program = load("program", ["main.cpp"], ["-DVALUE=7"], is_python_module=False,
                       is_standalone=True)
        result = str(library).replace(root, ""), program.replace(root, ""), subprocess.call(program)
    """
    assert machine.python(script).result == machine.python(script, stock=True).result


def test_with_cuda_links_the_runtime_to_cpp_sources(machine):
    faults.remove_cudart(machine)
    run = machine.load(sources=CPU_SOURCES, with_cuda=True).succeeded()
    assert run.repairs == ["library-not-found"]


def test_load_inline_is_repaired_and_leaves_its_lists_alone(machine):
    faults.remove_cudart(machine)
    run = machine.python("""
        from pathlib import Path
        from torch.utils.cpp_extension import load_inline
        from wkv_user import checked_facts
        cpp, cuda = [Path("wkv_op.cpp").read_text()], [Path("wkv_cuda.cu").read_text()]
        module = load_inline("wkv", cpp, cuda, extra_include_paths=["."], no_implicit_headers=True)
        result = checked_facts(module)["name"], len(cpp), len(cuda)
    """)
    assert (run.result, run.repairs) == (["wkv", 1, 1], ["library-not-found"])


def test_a_sycl_build_passes_through(machine):
    machine.write("kernel.sycl", "int kernel;\n")
    sources = [*CPU_SOURCES, "kernel.sycl"]
    stock, mended = machine.load(stock=True, sources=sources), machine.load(sources=sources)
    assert stock.error["types"][0] in mended.error["types"]
    assert mended.notices == []


def test_a_rocm_build_is_explained_but_not_repaired(machine):
    machine.append("wkv_cpu.cpp", NEEDS_A_REPAIR)
    machine.write_program(machine.root / "rocm/bin/hipcc", 'exec g++ "$@"')
    script = f"""
        import torch
        torch.version.hip, torch.version.cuda = "6.2.0", None
        from torch.utils import cpp_extension
        assert cpp_extension.IS_HIP_EXTENSION
        cpp_extension.load("wkv", {CPU_SOURCES}, with_cuda=True)
    """
    rocm = {"ROCM_HOME": machine.root / "rocm", "PYTORCH_ROCM_ARCH": "gfx90a"}
    run = machine.python(script, env=rocm)
    assert run.error["code"] == "include-omitted"
    assert run.notices == []
