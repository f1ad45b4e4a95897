"""torchmend.preflight() in its three forms."""

import pytest

from harness import assert_refused, faults
from harness.toolkits import list_toolkit_in_torch

FORMS = {
    "machine": "",
    "keywords": 'sources=["wkv_op.cpp", "wkv_cuda.cu"], extra_cuda_cflags=["-O3"]',
    "extensions": '[CUDAExtension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"])]',
}


def preflight(machine, arguments, then="", first=""):
    return machine.python(f"""
        import torchmend
        from torch.utils.cpp_extension import CUDAExtension
        {first}
        report = torchmend.preflight({arguments})
        result = report.to_dict()
        {then}
    """)


@pytest.mark.both_stacks
@pytest.mark.parametrize("form", FORMS)
def test_a_healthy_machine(machine, form):
    run = preflight(machine, FORMS[form], then="report.raise_for_errors()")
    assert (run.result["ok"], run.result["diagnostics"], run.result["repairs"]) == (True, [], [])
    assert run.compiles == {}
    assert list(machine.extensions.rglob("*")) == []


@pytest.mark.both_stacks
@pytest.mark.parametrize("repair", ["safe", "none"])
def test_a_healthy_compiler_passes_torchs_own_table(machine, repair):
    list_toolkit_in_torch(machine)
    machine.env["TORCHMEND_REPAIR"] = repair
    report = preflight(machine, FORMS["extensions"], then="report.raise_for_errors()").result
    assert (report["diagnostics"], report["repairs"]) == ([], [])


@pytest.mark.stacks("torchcpu")
@pytest.mark.wide_stacks("torch113")
@pytest.mark.parametrize("form", ["sources={}", '[CppExtension("wkv", {})]'])
def test_a_healthy_machine_with_no_toolkit(machine, form):
    first = "from torch.utils.cpp_extension import CppExtension"
    report = preflight(machine, form.format(faults.CPU_SOURCES), first=first).result
    assert (report["ok"], report["diagnostics"], report["repairs"]) == (True, [], [])


@pytest.mark.both_stacks
@pytest.mark.parametrize("form", ["keywords", "extensions"])
def test_faults_that_safe_repairs_mend_are_ok(machine, form):
    faults.remove_cudart(machine)
    faults.put_gcc16_first(machine)
    run = preflight(machine, FORMS[form], then="report.raise_for_errors()")
    repairs = {(r["code"], r["grade"], r["outcome"]) for r in run.result["repairs"]}
    assert {(code, "safe", "proposed") for code in ("compiler-too-new", "library-not-found")} <= (
        repairs
    )
    assert run.result["ok"]
    assert run.compiles == {}


def test_an_error_is_raised_only_on_request(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    report = preflight(machine, FORMS["keywords"]).result
    assert (report["ok"], report["diagnostics"][0]["code"]) == (False, "compiler-too-new")
    error = preflight(machine, FORMS["keywords"], then="report.raise_for_errors()").error
    assert (error["types"][0], error["code"]) == ("ToolchainError", "compiler-too-new")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ('sources=["missing.cu"]', "source-not-found"),
        ('sources=["wkv_op.cpp"], extra_ldflags=["-lno_such_library"]', "library-not-found"),
        ('sources=["wkv_cuda.cu"], extra_cuda_cflags=["--use-fast-maths"]', "flag-unsupported"),
    ],
)
def test_what_no_repair_mends(machine, arguments, code):
    report = preflight(machine, arguments).result
    assert (report["ok"], report["diagnostics"][0]["code"]) == (False, code)


def test_a_dropped_architecture_with_no_sign_of_another(machine):
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    flags = '["-gencode=arch=compute_70,code=sm_70"]'
    report = preflight(machine, f'sources=["wkv_cuda.cu"], extra_cuda_cflags={flags}').result
    assert (report["ok"], report["diagnostics"][0]["code"]) == (False, "arch-unsupported")


def test_a_toolkit_of_another_major_version_is_reported(machine):
    machine.env["CUDA_HOME"] = machine.make_toolkit("12.1")
    report = preflight(machine, FORMS["extensions"]).result
    assert (report["ok"], report["diagnostics"][0]["code"]) == (False, "toolkit-mismatch")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("status", [0, 1])
def test_a_compiler_that_compiles_nothing(machine, form, status):
    machine.env["CXX"] = machine.write_program("broken++", f"exit {status}")
    report = preflight(machine, FORMS[form]).result
    assert (report["ok"], report["diagnostics"][0]["code"]) == (False, "compiler-not-found")
    if form == "keywords":
        assert_refused(machine, "compiler-not-found")


@pytest.mark.parametrize("program", ["as", "ld"])
def test_a_broken_program_behind_the_compiler(machine, program):
    machine.write_program(program, "exit 1")
    assert not preflight(machine, FORMS["keywords"]).result["ok"]
    assert machine.load().error


def test_a_header_that_the_toolkit_lacks(machine):
    machine.append("wkv_cuda.cu", "#include <nvjpeg.h>")
    report = preflight(machine, FORMS["extensions"]).result
    assert (report["ok"], report["diagnostics"][0]["code"]) == (False, "cuda-header-missing")


@pytest.mark.parametrize("form", ["keywords", "extensions"])
@pytest.mark.parametrize("switch", ["variable", "uninstall"])
def test_repairs_that_will_not_run_do_not_count(machine, form, switch):
    faults.remove_cudart(machine)
    machine.env["TORCHMEND"] = "off" if switch == "variable" else None
    run = preflight(machine, FORMS[form], first="torchmend.uninstall()")
    assert (run.result["ok"], run.result["diagnostics"][0]["code"]) == (False, "library-not-found")
    assert run.notices == []


@pytest.mark.parametrize("flag", ['-DX="a', "-I$(pwd)", "-DX='a"])
def test_a_flag_that_ninja_or_the_shell_cannot_read(machine, flag):
    arguments = {"sources": faults.CPU_SOURCES, "extra_cflags": [flag]}
    assert machine.load(stock=True, **arguments).error
    report = preflight(machine, f"**{arguments!r}").result
    run = assert_refused(machine, "flag-malformed", **arguments)
    assert "torchmend: warning" not in run.output
    for first in (report["diagnostics"][0], run.error["diagnostics"][0]):
        assert (report["ok"], first["code"], first["subject"]) == (False, "flag-malformed", flag)


def test_a_build_that_is_left_to_torch_is_said_to_be_unchecked(machine):
    report = preflight(machine, 'sources=["wkv_op.cpp"], extra_cflags=["&& true"]').result
    assert report["ok"]
    assert "not checked" in report["diagnostics"][0]["message"]
