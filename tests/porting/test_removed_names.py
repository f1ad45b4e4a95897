"""Each family of removed names: its values under torchmend, and under stock torch once patched."""

import pytest

from harness.porting import add_cuda_libraries, apply_patch, assert_ported, run_loader, write_loader

# The failing source is compiled narrowed and then whole, and the ported one narrowed.
ONE_REPAIR = 3


@pytest.mark.wide_stacks("torch231")
def test_checks_dispatch_and_c10(machine):
    write_loader(machine, "macros.cc")
    run = assert_ported(machine, "AT_CHECK", "torch-api-removed")
    assert run.compiles == {"macros.cc": ONE_REPAIR}
    assert "torchmend patch | patch -p1" in run.stderr
    assert "doubles.scalar_type()" in (machine.project / "macros.cc").read_text() or (
        machine.stack.name == "torch231"
    )


def test_th_and_moved_headers(machine):
    write_loader(machine, "th.cc")
    run = assert_ported(machine, "ATen/CPUGenerator.h: No such file", "torch-api-removed")
    assert run.compiles == {"th.cc": ONE_REPAIR}


@pytest.mark.stacks("torch231")  # its headers are the smallest
@pytest.mark.wide_stacks("newest")
def test_the_calls_of_torch_0_4(machine):
    write_loader(machine, "torch_0_4.cc")
    run = assert_ported(machine, "no matching function", "torch-api-removed")
    assert run.repairs == ["torch-api-removed"]
    assert "at::full({2}, 2.5, doubles.type())" in (machine.project / "torch_0_4.cc").read_text()


@pytest.mark.wide
def test_a_call_of_torch_0_4_that_nvcc_reports_at_a_macro(machine):
    machine.write(
        "old.cu",
        """
        #include <ATen/ATen.h>
        at::Tensor make(int n, int c) {
          return AT_DISPATCH_FLOATING_TYPES(at::kFloat, "make", [&] {
            return at::zeros(at::CUDA(at::kFloat), {n, c});
          });
        }
        extern "C" const char* check() { return ""; }
        """,
    )
    write_loader(machine, "old.cu")
    assert run_loader(machine).succeeded().repairs == ["torch-api-removed"]


def test_thc(machine):
    add_cuda_libraries(machine)
    write_loader(machine, "thc.cc", with_cuda=True)
    run = assert_ported(machine, "ATen/CUDAGenerator.h: No such file", "torch-api-removed")
    assert run.compiles == {"thc.cc": ONE_REPAIR}
    patched = (machine.project / "thc.cc").read_text()
    assert "at::cuda::getCurrentCUDAStream()" in patched
    assert "THCState* state" not in patched


def test_the_cuda_runtime_cub_and_thrust(machine):
    write_loader(machine, "cuda.cu")
    run = assert_ported(machine, "cuda_surface_types.h: No such file", "cuda-api-removed")
    assert run.compiles == {"cuda.cu": 2}


def test_an_own_half_maximum_keeps_its_meaning(machine):
    write_loader(machine, "own_hmax.cu")
    assert_ported(machine, "has already been defined", "cuda-api-removed")


def test_cusparse(machine):
    add_cuda_libraries(machine)
    (library,) = machine.stack.site_packages.glob("nvidia/*/lib/libcusparse.so.*")
    flags = [str(library), "-Wl,--wrap=cudaMalloc"]
    write_loader(machine, "sparse.cc", with_cuda=True, extra_ldflags=flags)
    run_loader(machine, stock=True).failed_with("cusparseXcsrgemmNnz")
    assert run_loader(machine).succeeded().repairs == ["cuda-api-removed"]
    assert apply_patch(machine).stderr == ""
    run_loader(machine, stock=True).succeeded()


@pytest.mark.wide
def test_device_tensors(machine):
    write_loader(machine, "device_tensor.cu")
    assert_ported(machine, "THC/THCDeviceTensor.cuh: No such file", "torch-api-removed")


def test_warp_intrinsics_are_ported_only_on_request(machine):
    write_loader(machine, "warp.cu")
    error = run_loader(machine).error
    assert error["code"] == "cuda-api-removed"
    assert "TORCHMEND_REPAIR=risky" in error["text"]
    assert "only a risky repair ports `__all`, `__any`" in error["text"]
    run = assert_ported(machine, "sync", "cuda-api-removed", env={"TORCHMEND_REPAIR": "risky"})
    assert "(risky)" in run.stderr


@pytest.mark.stacks("torch231")
def test_warp_intrinsics_stay_where_warps_run_in_lockstep(machine):
    machine.env.update(TORCH_CUDA_ARCH_LIST="6.0", TORCHMEND_REPAIR="risky")
    machine.write("check.cc", "#include <c10/util/Exception.h>\nvoid f() { AT_CHECK(true); }\n")
    write_loader(machine, "warp.cu", "check.cc")
    run = run_loader(machine).succeeded()
    assert [repair["grade"] for repair in run.report["repairs"]] == ["safe"]
    assert "warp.cu" not in machine.command("torchmend", "patch").succeeded().stdout


def test_a_sparse_product_that_cusparse_cannot_make_is_refused(machine):
    add_cuda_libraries(machine)
    call = "cusparseXcsrgemmNnz(h, turned, turned, 1, 1, 1, d, 1, p, p, d, 1, p, p, d, p, p)"
    start = "#include <cusparse.h>\nconst auto turned = CUSPARSE_OPERATION_TRANSPOSE;\n"
    machine.write(
        "turned.cc",
        f"{start}void f(cusparseHandle_t h, cusparseMatDescr_t d, int* p) {{ {call}; }}",
    )
    write_loader(machine, "turned.cc", with_cuda=True)
    assert run_loader(machine).error["code"] == "cuda-api-removed"


def test_a_variant_that_may_choose_another_alternative_is_ported_only_on_request(machine):
    machine.write(
        "choice.cc",
        """
        #include <c10/util/variant.h>
        #include <string>
        c10::variant<std::string, bool> choice = "c10 made this a bool";
        extern "C" const char* check() { return ""; }
        """,
    )
    write_loader(machine, "choice.cc")
    assert "only a risky repair ports `at::variant`" in run_loader(machine).error["text"]
    assert "(risky)" in run_loader(machine, env={"TORCHMEND_REPAIR": "risky"}).succeeded().stderr
