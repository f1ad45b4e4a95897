"""A setup.py that asks for a GPU where there is none, and Python code that uses removed names."""

import pytest

from harness import packages

INSISTS = """
import sys, torch
if not torch.cuda.is_available():
    {}
assert not eval("torch.cuda.is_available()", {{"torch": torch, "__file__": torch.__file__}})
"""
GOES_ON = """
import os, torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension
if torch.cuda.is_available(){forced}:
    extension = CUDAExtension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"])
else:
    extension = CppExtension("wkv", ["wkv_op.cpp", "wkv_cpu.cpp"])
setup(name="wkv", version="1", py_modules=[], ext_modules=[extension],
      cmdclass={{"build_ext": BuildExtension}})
"""
FORCED = ' or os.getenv("FORCE_CUDA") == "1"'
BUILD = ("python", "setup.py", "build_ext", "--force", "-b", "../site")


def build(machine, **env):
    return machine.command("torchmend", "run", "--", *BUILD, env=env)


def test_a_script_that_raises_is_run_again_under_pip(machine):
    packages.write_setup(machine, preamble=INSISTS.format('raise NotImplementedError("no GPU")'))
    machine.command(*BUILD).failed_with("NotImplementedError: no GPU")
    assert packages.pip_install(machine).succeeded().notices == ["gpu-not-visible"]
    assert packages.import_installed(machine)["architectures"] == [80]


def test_a_script_that_imports_torchmend_and_exits(machine):
    preamble = "import torchmend\n" + INSISTS.format('sys.exit("no GPU")')
    packages.write_setup(machine, preamble=preamble)
    run = machine.command(*BUILD, env={"TORCHMEND_REPAIR": "none"})
    assert "error[gpu-not-visible]" in run.failed_with("no GPU").stderr
    assert machine.command(*BUILD).succeeded().notices == ["gpu-not-visible"]


@pytest.mark.parametrize(
    "ending",
    [
        "if not has_gpu:\n    raise SystemExit(1)",
        "def check():\n    if not has_gpu:\n        sys.exit(1)\ncheck()",
        "has_gpu or exit(1)",
        "ok = has_gpu\nif not ok:\n    raise SystemExit(\n        'CUDA is required'\n    )",
        "def f():\n    if not torch.cuda.is_available():\n        raise SystemExit(1)\nf()",
        "sys.excepthook = lambda *_: None\nassert has_gpu, 'no GPU'",
    ],
)
def test_every_way_to_give_up_is_seen(machine, ending):
    start = "import sys, torch, torchmend\nprint(has_gpu := torch.cuda.is_available())\n"
    machine.write("setup.py", f"{start}{ending}\nassert sys.gettrace() is None")
    run = machine.command("python", "setup.py").succeeded()
    assert (run.stdout, run.notices) == ("False\nTrue\n", ["gpu-not-visible"])


def test_a_script_that_uninstalls_torchmend_is_left_alone(machine):
    leave = 'import torchmend; torchmend.uninstall(); sys.exit("no GPU")'
    packages.write_setup(machine, preamble=INSISTS.format(leave))
    assert "gpu-not-visible" not in build(machine).failed_with("no GPU").output


def test_without_a_toolkit_the_last_screen_says_what_to_install(machine):
    del machine.env["CUDA_HOME"]
    packages.write_setup(machine, preamble=INSISTS.format('sys.exit("no GPU")'))
    last = build(machine).failed_with("no GPU").stderr.rpartition("\n\n")[2]
    assert "error[gpu-not-visible]" in last
    assert "no CUDA toolkit fits" in last


def test_a_script_that_goes_on_to_ask_the_gpu(machine):
    preamble = INSISTS.format('sys.exit("no GPU")') + "torch.cuda.get_device_capability()"
    packages.write_setup(machine, preamble=preamble)
    run = build(machine, TORCH_CUDA_ARCH_LIST="8.0;9.0")
    assert "to one architecture" in run.failed_with("went on to ask the GPU itself").stderr
    assert run.notices == []
    assert build(machine, TORCH_CUDA_ARCH_LIST="8.0").succeeded().notices == ["gpu-not-visible"]


def test_an_unrelated_failure_is_not_blamed_on_the_gpu(machine):
    packages.write_setup(machine, preamble=INSISTS.format("pass") + "open('README.md')")
    assert "torchmend:" not in build(machine).failed_with("README.md").output


def test_a_script_that_goes_on_gets_a_warning_with_its_own_switch(machine):
    machine.write("setup.py", GOES_ON.format(forced=FORCED))
    run = build(machine, CUDA_VISIBLE_DEVICES="").succeeded()
    assert run.warnings == ["gpu-not-visible"]
    assert "FORCE_CUDA=1" in run.stderr.splitlines()[-1]
    assert packages.import_installed(machine)["architectures"] == []
    assert "torchmend:" not in build(machine, FORCE_CUDA="1").succeeded().output
    assert packages.import_installed(machine)["architectures"] == [80]


def test_without_a_switch_the_way_out_is_the_risky_repair(machine):
    machine.write("setup.py", GOES_ON.format(forced=""))
    machine.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "TORCHMEND_REPAIR=risky" in build(machine).succeeded().stderr.splitlines()[-1]
    run = build(machine, TORCHMEND_REPAIR="risky").succeeded()
    assert (run.notices, run.warnings) == (["gpu-not-visible"], [])
    assert packages.import_installed(machine)["architectures"] == [80]


@pytest.mark.parametrize(
    ("code", "cause", "advice"),
    [
        ("import numpy; numpy.float", "dependency-version", "write `float`"),
        ("import numpy; numpy.Inf", "dependency-version", "numpy.inf"),
        ("from torch._six import string_classes", "torch-api-removed", "str for string_classes"),
        ("import torch; torch.rfft", "torch-api-removed", "torch.fft.rfft"),
    ],
)
def test_a_removed_python_name_is_diagnosed(machine, code, cause, advice):
    script = machine.write("old.py", f"\n{code}\n")
    run = machine.command("torchmend", "run", "--", "python", script).failed_with(f"error[{cause}]")
    last = run.stderr.rpartition("\n\n")[2]
    assert f"--> {script}:2" in last
    assert advice in last
