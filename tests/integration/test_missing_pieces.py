"""What is installed and yet not found: the files of NVIDIA's wheels, and a shadowed package."""

import pytest

from harness import assert_refused, assert_repaired, faults

CPU = {"sources": faults.CPU_SOURCES}


@pytest.mark.parametrize(
    ("header", "library", "call"),
    [
        ("cudnn.h", "cudnn", "(version = cudnnGetVersion())"),
        ("nccl.h", "nccl", "ncclGetVersion(&version)"),
        ("nvshmem_host.h", "nvshmem_host", "nvshmem_info_get_version(&version, &minor)"),
    ],
)
def test_the_header_and_the_library_of_a_wheel_that_came_with_torch(machine, header, library, call):
    code = f"""
        #include <{header}>
        static const int checked_at_load = [] {{
          int version = 0, minor = 0;
          {call};
          if (version + minor <= 0) abort();
          return version;
        }}();
    """
    machine.append("wkv_cuda.cu", code)
    says = f"{header}: No such file"
    assert_repaired(machine, says, "library-not-found", extra_ldflags=[f"-l{library}"])


def add_wheel(machine, name, folder):
    site = machine.env["PYTHONPATH"] = machine.folder("site")
    machine.write(site / folder / "codec/codec.h", "")
    machine.write(site / f"{name}-1.0.dist-info/RECORD", f"{folder}/codec/codec.h,,\n")


@pytest.mark.wide
def test_a_wheel_may_keep_its_headers_anywhere_but_must_be_of_this_cuda(machine):
    machine.append("wkv_cpu.cpp", "#include <codec/codec.h>")
    add_wheel(machine, "nvidia_codec_cu12", "nvidia/codec/include")
    assert "it belongs to CUDA 12" in assert_refused(machine, "header-missing", **CPU).error["text"]
    add_wheel(machine, "nvidia_codec_frontend", "include")
    assert_repaired(machine, "codec.h: No such file", "header-missing", **CPU)


def test_without_the_wheel_the_error_names_it(machine):
    machine.hide(machine.stack.site_packages / "nvidia/nvshmem/include")
    machine.append("wkv_cpu.cpp", "#include <nvshmem.h>")
    assert "nvidia-nvshmem-cu13" in assert_refused(machine, "header-missing", **CPU).error["text"]


def install_beside_checkout(machine, text):
    site = machine.env["PYTHONPATH"] = machine.folder("site-packages")
    for root in (site, machine.project):
        machine.write(root / "owlet/__init__.py", text)
    machine.write(site / "owlet/_kernels.so", "")
    return site


@pytest.mark.parametrize(
    "text",
    [
        "from . import _kernels",
        "import owlet._kernels",
        "try:\n    from . import _kernels\nexcept ImportError:\n    pass\n_kernels.run()",
        "import importlib.util\nimportlib.util.find_spec('owlet._kernels').origin",
    ],
)
def test_a_checkout_that_shadows_the_installed_package_is_named(machine, text):
    site = install_beside_checkout(machine, text)
    run = machine.command("torchmend", "run", "python", "-c", "import owlet")
    run.failed_with(f"sources in {machine.project}/owlet shadow the installed {site}/owlet")
    assert "run from another folder" in run.stderr


def test_a_script_beside_the_sources_is_shadowed_from_any_folder(machine):
    install_beside_checkout(machine, "from . import _kernels")
    machine.write("demo.py", "import torchmend, owlet")
    machine.command("python", "demo.py").failed_with(f"move demo.py out of {machine.project}")


def test_an_error_that_the_installed_copy_would_have_too_is_not_blamed_on_the_checkout(machine):
    install_beside_checkout(machine, "import absent")
    run = machine.command("torchmend", "run", "python", "-c", "import owlet").failed_with("absent")
    assert "shadow" not in run.stderr
