"""Uses conda-forge and PyPI themselves: a new user's first build, and the advised commands."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CHECKOUT, Machine, assert_refused, faults, tool
from harness.toolchains import assert_stands_alone, remove_python_headers

pytestmark = pytest.mark.downloads

NETWORK = {
    name: value
    for name, value in os.environ.items()
    if re.search("PROXY|CERT|CA_BUNDLE|^PIP_|^UV_", name.upper())
}
AS_A_USER = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups") * (os.geteuid() == 0)
# One from each package in csrc/toolchain/cuda_parts.cpp.
HEADERS = """
    cublas_v2.h curand.h cufft.h cusparseLt.h cusparse.h cusolverDn.h cufile.h npp.h nvjpeg.h
    nvJitLink.h nvrtc.h cupti.h nvtx3/nvToolsExt.h nvml.h cuda_profiler_api.h thrust/sort.h
    crt/host_config.h cudnn.h nccl.h cuda_fp16.h
"""


@pytest.fixture
def open_machine(stack, shared_fixtures):
    """In a folder that an ordinary user can reach, which pytest's own is not."""
    with tempfile.TemporaryDirectory() as root:
        yield Machine(stack, Path(root), shared_fixtures)


@pytest.mark.both_stacks
def test_a_new_user_with_no_toolkit_and_no_compiler(open_machine):
    machine, uv = open_machine, tool("uv") / "bin/uv"
    python = machine.root / "venv/bin/python"
    (torch,) = machine.stack.site_packages.glob("torch-*.dist-info")
    wheel = max(CHECKOUT.glob("build/tools/python3.11/dist/*.whl"), key=os.path.getmtime)
    subprocess.run(
        [uv, "venv", "--seed", "-p", "/usr/bin/python3.11", python.parents[1]], check=True
    )
    packages = (torch.stem.replace("-", "=="), "numpy<2", wheel)
    subprocess.run([uv, "pip", "install", "-p", python, "--link-mode=copy", *packages], check=True)
    shutil.copytree(CHECKOUT / "examples/package", machine.project / "package")
    if AS_A_USER:
        subprocess.run(["chown", "-hR", "65534:65534", machine.root], check=True)
    machine.hide_system_compilers()
    machine.hide("/usr/include", "/usr/bin/ld", "/usr/bin/as")
    machine.env = {"PATH": f"{python.parent}:/usr/bin:/bin", "HOME": machine.root / "home"}
    machine.env.update(NETWORK, LD_PRELOAD=None, TORCHMEND_DOWNLOAD="always")

    pip = ("pip", "install", "--no-build-isolation", "--no-deps", "--no-index", "./package")
    first = machine.command(*AS_A_USER, "torchmend", "run", "--", *pip).succeeded()
    sizes = re.findall(r"fetching (\S+) from conda-forge, ([\d.]+) MB", first.stderr)
    print(machine.stack.cuda, sizes)
    assert len(sizes) == 3
    assert sum(float(size) for _, size in sizes) < 500
    shutil.rmtree(machine.project / "package/build")
    machine.command(
        "unshare", "-rn" if not AS_A_USER else "-n", *AS_A_USER, "torchmend", "run", "--", *pip
    ).succeeded()

    machine.command(*AS_A_USER, "torchmend", "toolchain", "remove").succeeded()
    use = "import softclip, torch; print(softclip.softclip(torch.tensor([1., -3.])).tolist())"
    assert machine.command(*AS_A_USER, python, "-c", use).succeeded().stdout == "[0.5, -0.75]\n"
    (library,) = python.parents[1].glob("lib/*/site-packages/softclip/*.so")
    # Debian's Python has the system's library folder searched first, so its own glibc is linked.
    glibc = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1])
    assert_stands_alone(library, newest_glibcxx=30, newest_glibc=glibc)


def advice_of(machine, **arguments):
    error = machine.load(**arguments).error
    return error["diagnostics"][0]["help"]


def gather_advice(new_machine, is_conda):
    def made():
        machine = new_machine()
        if is_conda:
            machine.write(machine.folder("conda") / "conda-meta/history", "")
            machine.overlay(machine.root / "conda", machine.stack.python.parents[1])
            machine.env["CONDA_PREFIX"] = machine.stack.python.parents[1]
        return machine

    machine = made()
    machine.hide(*machine.stack.site_packages.glob("nvidia/*/include"))
    advice = []
    del machine.env["CUDA_HOME"]
    for header in HEADERS.split():
        machine.write("needs.cpp", f"#include <{header}>")
        advice.append(advice_of(machine, sources=["needs.cpp"]))
    advice.append(advice_of(machine))
    machine = made()
    machine.hide_system_compilers()
    advice.append(advice_of(machine, sources=faults.CPU_SOURCES))
    faults.put_gcc16_first(machine)
    advice.append(assert_refused(machine, "compiler-too-new").error["diagnostics"][0]["help"])
    machine = made()
    remove_python_headers(machine)
    return [*advice, advice_of(machine)]


@pytest.mark.both_stacks
@pytest.mark.parametrize("is_conda", [False, True], ids=["pip", "conda"])
def test_every_install_command_that_is_advised_can_be_solved(new_machine, is_conda, tmp_path):
    advice = gather_advice(new_machine, is_conda)
    assert all("install" in each for each in advice), advice
    commands = {each.partition("install it: ")[2] for each in advice} - {""}
    assert len(commands) >= len(HEADERS.split())
    failures = []
    for command in sorted(commands):
        words = shlex.split(command.removeprefix("sudo "))
        packages = words[words.index("install") + 1 :]
        if "pip" in words:
            dry_run = [
                tool("uv") / "bin/uv",
                "pip",
                "install",
                "--dry-run",
                "-p",
                words[0],
                *packages,
            ]
        elif words[0] == "apt-get":
            dry_run = ["apt-get", "install", "--simulate", *packages]
        else:
            dry_run = ["micromamba", "create", "--dry-run", "-y", "-p", tmp_path / "new", *packages]
        done = subprocess.run(dry_run, capture_output=True, text=True)
        if done.returncode != 0 or "does not have an extra" in done.stderr:
            failures.append(f"{command}\n{done.stderr[-400:]}")
    assert not failures, "\n".join(failures)
