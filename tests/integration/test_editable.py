"""Editable installs compile only what has changed, and a failed one ends with its cause."""

import re
import shutil

import pytest

from harness import CHECKOUT, faults
from harness.installs import Target
from harness.packages import write_setup
from harness.toolchains import on_a_terminal

RUN = ["torchmend", "run", "--"]
KERNEL = "package/csrc/softclip_cuda.cu"
USES_THE_EDIT = """
import ctypes, softclip, torch
assert softclip.softclip(torch.tensor([1., -3.])).tolist() == [0.5, -0.75]
assert ctypes.CDLL(softclip._C.__file__).edition() == 2
"""
SCREEN_LINES = 40


def lines_shown(run):
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", run.output).replace("\r\n", "\n")
    return [line.rpartition("\r")[2] for line in text.splitlines()]


def check_failure(run, code, *facts):
    """The diagnosis is on the last screen and nowhere else, and no traceback comes with it."""
    lines = lines_shown(run.failed_with(f"error[{code}]"))
    whole, last = "\n".join(lines), "\n".join(lines[-SCREEN_LINES:])
    assert whole.count("error[") == 1, run
    assert "Traceback" not in whole, run
    assert "/torchmend/_" not in whole, run
    diagnosis = " ".join(last[last.index(f"error[{code}]") :].split())
    for fact in facts:
        assert fact in diagnosis, run


def check_success(run):
    lines = lines_shown(run.succeeded())
    assert re.search(r"Successfully installed softclip|[+~] softclip==", lines[-1]), run
    assert not any("error[" in line or "warning[" in line for line in lines), run


def wide(*values):
    return pytest.param(*values, marks=pytest.mark.wide)


@pytest.mark.parametrize(
    ("installer", "way", "isolation", "output"),
    [
        ("uv", "import", "shared", "log"),
        wide("pip", "run", "isolated", "terminal"),
        wide("uv", "run", "isolated", "terminal"),
        wide("pip", "import", "isolated", "log"),
    ],
)
def test_a_day_with_the_example_package(machine, installer, way, isolation, output):
    target = Target(machine)
    target.offer_same_torch()
    if way == "import":
        target.offer("torchmend", "1.0")
    shutil.copytree(CHECKOUT / "examples/package", machine.project / "package")
    command = [*(RUN if way == "run" else []), *getattr(target, installer), "--no-deps"]
    command += ["-e", "package", *(["--no-build-isolation"] if isolation == "shared" else [])]

    def install_with(kernel):
        machine.write(KERNEL, kernel)
        if output == "terminal":
            return on_a_terminal(machine, "n", *command)
        # A log has both streams in the order in which they were written.
        return machine.command("sh", "-c", 'exec "$@" 2>&1', "sh", *command)

    original = (machine.project / KERNEL).read_text()
    run = install_with(original)
    check_success(run)
    assert run.compiles == {"softclip.cpp": 1, "softclip_cuda.cu": 1}

    edited = original + 'extern "C" int edition() { return 2; }\n'
    run = install_with(edited)
    check_success(run)
    assert run.compiles == {"softclip_cuda.cu": 1}

    run = install_with(edited.replace("fabsf(x[i])", "fabsf(x[j])"))
    check_failure(run, "source-error", "softclip_cuda.cu:11", "fabsf(x[j]));", "^")
    assert run.compiles == {"softclip_cuda.cu": 1}

    run = install_with(edited.replace("int64_t size, cudaStream_t", "int size, cudaStream_t"))
    check_failure(run, "undefined-symbol", "launch_softclip", "softclip.cpp", "softclip_cuda.cu")
    assert run.compiles == {"softclip_cuda.cu": 1}

    run = install_with(edited)
    check_success(run)
    assert run.compiles == {}
    machine.command(target.python, "-c", USES_THE_EDIT).succeeded()
    assert target.packages == {"softclip"}


def write_project(machine, **arguments):
    write_setup(machine, preamble="import torchmend", sources=faults.CPU_SOURCES, **arguments)
    machine.write("pyproject.toml", '[build-system]\nrequires = ["setuptools", "torch"]\n')


@pytest.mark.wide
def test_the_headers_of_a_builds_own_torch_are_compared_by_content(machine):
    """The second file needs a repair, and must not fail again before it gets that."""
    target = Target(machine)
    write_project(machine)
    machine.append("wkv_op.cpp", '#include <torch/own.h>\nextern "C" int own() { return OWN; }')
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    command = [*target.uv, "--no-cache", "-e", "."]
    value = "import ctypes, torch, wkv; print(ctypes.CDLL(wkv.__file__).own())"

    target.offer_same_torch({"own.h": "#define OWN 1"})
    assert machine.command(*command).succeeded().compiles == {"wkv_op.cpp": 1, "wkv_cpu.cpp": 2}
    assert machine.command(*command).succeeded().compiles == {}
    target.offer_same_torch({"own.h": "#define OWN 2"})
    assert machine.command(*command).succeeded().compiles["wkv_op.cpp"] == 1
    assert machine.command(target.python, "-c", value).stdout == "2\n"


@pytest.mark.wide
@pytest.mark.parametrize("uses_ninja", [True, False])
def test_a_header_that_the_build_writes_is_compared_by_content(machine, uses_ninja):
    target = Target(machine)
    generating = f"""
import os, torchmend
class Generating(BuildExtension.with_options(use_ninja={uses_ninja})):
    def build_extensions(self):
        with open(os.path.join(self.build_temp, "made.h"), "w") as file:
            file.write("#define MADE " + os.environ["MADE"])
        self.extensions[0].include_dirs.append(self.build_temp)
        super().build_extensions()
"""
    write_setup(machine, preamble=generating, command="Generating", sources=faults.CPU_SOURCES)
    machine.append("wkv_op.cpp", '#include "made.h"\nint made = MADE;')
    command = [*target.uv, "--no-build-isolation", "-e", "."]
    runs = [machine.command(*command, env={"MADE": made}).succeeded() for made in "112"]
    assert [run.compiles for run in runs[1:]] == [{}, {"wkv_op.cpp": 1}]


@pytest.mark.wide
def test_an_older_setuptools_prints_the_diagnosis_once(machine):
    target = Target(machine, "setuptools<70", "wheel")
    write_project(machine)
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    run = machine.command(*target.uv, "--no-build-isolation", "-e", ".")
    check_failure(run, "source-error", "misspelt")


@pytest.mark.wide
@pytest.mark.parametrize("way", ["import", "run"])
@pytest.mark.parametrize("uses_ninja", [True, False])
def test_a_setup_script_that_is_run_directly(machine, way, uses_ninja):
    write_project(machine, command=f"BuildExtension.with_options(use_ninja={uses_ninja})")
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    run = machine.command(*(RUN if way == "run" else []), "python", "setup.py", "build_ext")
    check_failure(run, "source-error", "misspelt")
    assert lines_shown(run)[-1].startswith("  log:")
