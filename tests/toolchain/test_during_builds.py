"""A build that lacks a tool follows TORCHMEND_DOWNLOAD."""

import pytest

from harness import faults
from harness.compiles import BUILD_LAUNCHER, COMPILE, QUICK, SQUARES
from harness.packages import import_installed, pip_install, write_setup
from harness.toolchains import installed, leftovers, on_a_terminal, remove_python_headers

LOAD = "from wkv_user import *; checked_facts(load_wkv(sources={!r})); print('it' + ' works')"


@pytest.mark.wide
def test_eight_ranks_fetch_once(machine, channel):
    remove_python_headers(machine)
    machine.env.update(TORCHMEND_DOWNLOAD=" Always", MASTER_PORT="1")
    script = LOAD.format(faults.CPU_SOURCES)
    ranks = [machine.start_python(script, env={"RANK": str(rank)}) for rank in range(8)]
    for rank in ranks:
        assert "it works" in rank.wait().succeeded().stdout
    assert len(channel.packages) == 1


@pytest.mark.parametrize(
    ("name", "waits_for"), [("wkv", "is building 'wkv'"), ("other", "changing the toolchains")]
)
def test_a_rank_that_waited_for_a_failed_fetch_does_not_repeat_it(
    machine, channel, name, waits_for
):
    remove_python_headers(machine)
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    channel.damages = True
    channel.may_finish.clear()
    script = LOAD.format(faults.CPU_SOURCES)
    first = machine.start_python(script)
    first.wait_until(channel.is_halfway.is_set)
    second = machine.start_python(script.replace("load_wkv(", f"load_wkv(name='{name}', "))
    second.wait_until(lambda: waits_for in second.stderr)
    channel.may_finish.set()
    note = f"note: the download failed: cannot fetch from {channel.url}"
    for rank in (first, second):
        assert rank.wait().error["code"] == "python-header-missing"
        assert note in rank.error["text"]
    assert "fetching" not in second.stderr
    assert leftovers(machine) == []


@pytest.mark.wide
def test_a_cxx_build_fetches_no_toolkit_and_a_later_need_is_met_too(machine, channel):
    del machine.env["CUDA_HOME"]
    remove_python_headers(machine)
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    machine.load(sources=faults.CPU_SOURCES).succeeded()
    assert list(installed(machine)) == ["python3.11-headers"]
    machine.append("wkv_cuda.cu", "#include <nvml.h>")
    assert "NVIDIA's licence" in machine.load().succeeded().stderr
    assert list(installed(machine)) == ["cuda-13.2", "cuda-nvml-dev-13.2", "python3.11-headers"]


@pytest.mark.wide
def test_pip_installs_a_package_on_a_machine_with_no_tools(machine, channel):
    del machine.env["CUDA_HOME"]
    machine.hide_system_compilers()
    write_setup(machine)
    pip_install(machine, stock=True).failed_with("CUDA_HOME")
    last_line = pip_install(machine).failed_with("toolkit-not-found").stderr.splitlines()[-1]
    assert "torchmend toolchain install" in last_line
    assert channel.requests == []
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    assert "installed cuda-13.2, gcc-12" in pip_install(machine).succeeded().stderr
    machine.command("torchmend", "toolchain", "remove").succeeded()
    assert import_installed(machine)["kernel_gcc"] == 12


@pytest.mark.wide
def test_preflight_passes_a_package_with_fetched_headers(machine, channel):
    remove_python_headers(machine)
    check = "import torchmend\ntorchmend.preflight([CppExtension('a', ['wkv_cpu.cpp'])])"
    machine.write(
        "check.py", f"from torch.utils.cpp_extension import *\n{check}.raise_for_errors()"
    )
    run = ("torchmend", "run", "--", "python", "check.py")
    last_words = machine.command(*run).failed_with("Python.h").stderr.rpartition("torchmend.")[2]
    assert last_words.startswith("ToolchainError")
    machine.command(*run, env={"TORCHMEND_DOWNLOAD": "always"}).succeeded()


@pytest.mark.wide
def test_only_run_on_a_terminal_asks(machine, channel):
    remove_python_headers(machine)
    load = ("python", "-c", "import torchmend; " + LOAD.format(faults.CPU_SOURCES))
    run = ("torchmend", "run", "--", *load)
    assert "[y/N]" not in on_a_terminal(machine, "y", *load).failed_with("Python.h").stdout
    assert (
        "[y/N]" not in on_a_terminal(machine, "y", "env", "TORCHMEND_DOWNLOAD=never", *run).stdout
    )
    on_a_terminal(machine, "n", *run).failed_with("this build needs Python.h")
    assert channel.requests == []
    assert "it works" in on_a_terminal(machine, "yes", *run).succeeded().stdout


@pytest.mark.wide
def test_inductor_and_triton_get_pythons_headers(machine, channel):
    remove_python_headers(machine)
    machine.env["TORCHINDUCTOR_CACHE_DIR"] = machine.root / "inductor"
    machine.env["TRITON_CACHE_DIR"] = machine.root / "triton"
    machine.python(QUICK + COMPILE, stock=True).failed_with("Python.h")
    run = machine.python(QUICK + COMPILE, env={"TORCHMEND_DOWNLOAD": "always"})
    assert (run.result, run.notices) == (SQUARES, ["python-header-missing"])

    driver = machine.add_gpu(80)
    driver.with_name("libcuda.so").symlink_to(driver)
    machine.python(BUILD_LAUNCHER, stock=True).failed_with("Python.h")
    run = machine.python(BUILD_LAUNCHER)
    assert (run.result, run.notices) == (0, ["python-header-missing"])
