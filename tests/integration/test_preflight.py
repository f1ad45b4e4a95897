"""torchmend.preflight() in its three forms."""

import pytest

from harness import faults

FORMS = {
    "machine": "",
    "keywords": 'sources=["wkv_op.cpp", "wkv_cuda.cu"], extra_cuda_cflags=["-O3"]',
    "extensions": '[CUDAExtension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"])]',
}


def preflight(machine, arguments, then=""):
    return machine.python(f"""
        import torchmend
        from torch.utils.cpp_extension import CUDAExtension
        report = torchmend.preflight({arguments})
        result = report.to_dict()
        {then}
    """)


@pytest.mark.parametrize("form", FORMS)
def test_a_healthy_machine(machine, form):
    run = preflight(machine, FORMS[form], then="report.raise_for_errors()")
    assert (run.result["ok"], run.result["diagnostics"], run.result["repairs"]) == (True, [], [])
    assert run.compiles == {}
    assert list(machine.extensions.rglob("*")) == []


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
