"""`torchmend toolchain`: what it fetches, when it asks, and what builds then make of it."""

import json
from pathlib import Path

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, faults, tool
from harness.toolchains import (
    INSTALL,
    assert_stands_alone,
    install,
    installed,
    leftovers,
    on_a_terminal,
    remove_python_headers,
)


def test_with_nothing_missing_it_uses_no_network(machine, channel):
    assert machine.command(*INSTALL).succeeded().stdout == "nothing is missing\n"
    assert channel.requests == []
    assert not (machine.env["HOME"] / ".local").exists()


def test_it_fetches_only_with_consent(machine, channel):
    del machine.env["CUDA_HOME"]
    refused = install(machine).failed_with("no terminal")
    assert (refused.status, channel.requests) == (2, [])

    plan = install(machine, "--dry-run").succeeded().stdout
    for shown in (
        "cuda-nvcc-impl=13.2",
        " MB from ",
        "/.local/share/torchmend",
        "NVIDIA's licence",
    ):
        assert shown in plan
    assert "gcc" not in plan
    on_a_terminal(machine, "", *INSTALL).failed_with("nothing was fetched")
    assert channel.packages == []
    assert not (machine.env["HOME"] / ".local").exists()

    screen = on_a_terminal(machine, "Y", *INSTALL).succeeded().stdout
    assert "[" + "#" * 24 + "] 100%" in screen
    assert list(installed(machine)) == ["cuda-13.2"]


@pytest.mark.wide
def test_a_machine_with_no_tools_at_all(machine, channel):
    del machine.env["CUDA_HOME"]
    machine.hide_system_compilers()
    remove_python_headers(machine)
    advice = assert_refused(machine, "toolkit-not-found").error["diagnostics"][0]["help"]
    assert advice.startswith("fetch it, without root: torchmend toolchain install")
    assert channel.requests == []

    run = install(machine, "--yes", "--json").succeeded()
    names = ["cuda-13.2", "gcc-12-glibc-2.28", "python3.11-headers"]
    assert json.loads(run.stdout)["installed"] == names
    assert "cuda-13.2: 100%" in run.stderr
    channel.requests.clear()

    machine.command("torchmend", "cache", "clean").succeeded()
    run = assert_repaired(machine, "CUDA_HOME", "toolkit-not-found")
    assert {"compiler-not-found", "python-header-missing"} <= set(run.repairs)
    assert_stands_alone(machine.extensions / "wkv/wkv.so", newest_glibcxx=30)
    assert "(torchmend): will be used" in machine.command("torchmend", "doctor").succeeded().stdout
    client = 'nvcc -c wkv_cuda.cu && "$CUDA_HOME/bin/nvcc" --version'
    assert (
        "13.2" in machine.command("torchmend", "run", "--", "sh", "-c", client).succeeded().stdout
    )
    assert "nothing is missing" in install(machine).succeeded().stdout
    assert channel.requests == []

    machine.command("torchmend", "toolchain", "remove", "cuda").failed_with("there are cuda-13.2")
    misspelt = machine.command("torchmend", "toolchain", "remove", "cuda13")
    misspelt.failed_with("did you mean `torchmend toolchain remove cuda-13.2`?")
    machine.command("torchmend", "toolchain", "remove", names[0]).succeeded()
    assert list(installed(machine)) == names[1:]
    removal = machine.command("torchmend", "toolchain", "remove", "--json").succeeded()
    assert json.loads(removal.stdout)["removed"] == names[1:]
    assert leftovers(machine) == []


@pytest.mark.wide
@pytest.mark.stacks("torch231")
def test_the_nearest_nvcc_and_a_gcc_that_it_accepts_from_a_folder(machine, new_machine):
    del machine.env["CUDA_HOME"]
    machine.env["TORCHMEND_CHANNEL"] = f"{tool('channel')}/"
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    install(machine, "--yes").succeeded()
    assert list(installed(machine)) == ["cuda-12.2", "gcc-12-glibc-2.28"]
    assert assert_repaired(machine, "CUDA_HOME", "compiler-too-new").result["kernel_gcc"] == 12

    # Installed tools come first.
    healthy = new_machine()
    healthy.env["XDG_DATA_HOME"] = machine.env["HOME"] / ".local/share"
    assert_healthy(healthy)
    del healthy.env["CUDA_HOME"]
    healthy.install_toolkit()
    faults.put_gcc16_first(healthy)
    assert "toolchains" not in healthy.load(name="other").succeeded().stderr


@pytest.mark.wide
def test_a_header_that_a_build_missed_is_fetched_next(machine, channel):
    machine.append("wkv_cuda.cu", "#include <nvml.h>\nstatic_assert(NVML_SUCCESS == 0);")
    error = assert_refused(machine, "cuda-header-missing").error
    assert "torchmend toolchain install" in error["diagnostics"][0]["help"]
    install(machine, "--yes").succeeded()
    assert [name.rsplit("-", 2)[0] for name in channel.packages] == ["cuda-nvml-dev"]
    assert_repaired(machine, "nvml.h: No such file", "cuda-header-missing")


@pytest.mark.wide
def test_a_header_that_the_channel_lacks_holds_nothing_else_up(machine, channel):
    machine.append("wkv_cuda.cu", "#include <npp.h>")
    assert_refused(machine, "cuda-header-missing")
    install(machine, "--yes").failed_with("it has no libnpp-dev for CUDA 13.2")
    assert "nothing is missing" in install(machine).succeeded().stdout
    assert_refused(machine, "cuda-header-missing")
    remove_python_headers(machine)
    assert "npp.h is left out" in install(machine, "--yes").succeeded().stderr
    assert list(installed(machine)) == ["python3.11-headers"]


@pytest.mark.wide
def test_an_nvcc_whose_parts_do_not_match_counts_as_missing(machine, channel):
    toolkit = machine.env["CUDA_HOME"] = machine.make_toolkit()
    (toolkit / "bin/ptxas").unlink()
    (toolkit / "bin/ptxas").symlink_to(tool("cuda121") / "bin/ptxas")
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    assert_repaired(machine, "Unsupported .version", "toolkit-mismatch")
    assert list(installed(machine)) == ["cuda-13.2"]


def test_a_toolchain_that_others_can_write_is_not_run(machine, channel):
    del machine.env["CUDA_HOME"]
    install(machine, "--yes").succeeded()
    toolkit = Path(installed(machine)["cuda-13.2"]["path"])
    toolkit.parent.chmod(0o755)
    (toolkit / "nvvm/bin/cicc").chmod(0o757)
    run = assert_refused(machine, "toolkit-not-found")
    assert f"can write to, {toolkit}/nvvm/bin/cicc" in run.error["text"]
    assert "nvcc" not in [process.name for process in run.processes]
    install(machine, "--yes").failed_with("first run: torchmend toolchain remove cuda-13.2")
    machine.load(env={"TORCHMEND_CACHE_SHARED": "1"}).succeeded()


@pytest.mark.stacks("torchcpu")
@pytest.mark.wide
def test_condas_torch_without_cuda_needs_only_a_compiler(machine, channel):
    machine.hide_system_compilers()
    install(machine, "--yes").succeeded()
    assert list(installed(machine)) == ["gcc-12-glibc-2.28"]
    assert_repaired(machine, "c++", "compiler-not-found", sources=faults.CPU_SOURCES)
