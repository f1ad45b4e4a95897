"""What `torchmend run` does for a command whose builds it cannot enter, and after an install."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import faults
from harness.installs import Target, write_package

# It runs nvcc by its own means, as a Makefile or CMake would.
OWN_NVCC = """
import subprocess
from setuptools import setup
open("../runs", "a").write("ran\\n")
subprocess.run("nvcc -c k.cu -o k.o", shell=True, check=True)
setup(name="tiny", version="1.0", py_modules=[])
"""
ASKS_FOR_A_GPU = """
import setuptools, torch
print("ran")
files = ["wkv_cuda.cu"] * torch.cuda.is_available()
"""
LINK_ERROR = "echo '/usr/bin/ld: cannot find -lnosuch: No such file or directory'"
# Runs its arguments on a terminal of 33 rows, types a line when asked, and prints what was shown.
ON_A_TERMINAL = """
import fcntl, os, pty, struct, sys, termios
child, terminal = pty.fork()
if child == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 33, 77, 0, 0))
    os.execvp(sys.argv[1], sys.argv[1:])
shown = b""
try:
    while piece := os.read(terminal, 4096):
        shown += piece
        if shown.endswith(b"name? "):
            os.write(terminal, b"Ada\\n")
except OSError:
    pass
sys.stdout.buffer.write(shown)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def run(machine, *words, env=None):
    return machine.command("torchmend", "run", "--report", "report.json", "--", *words, env=env)


def report(machine):
    return json.loads((machine.project / "report.json").read_text())


def write_own_nvcc_build(machine):
    write_package(machine, setup=OWN_NVCC)
    machine.write("pkg/k.cu", "__global__ void clear(float* x) { *x = 0; }")
    faults.put_gcc16_first(machine)


def test_an_installer_is_run_again_with_a_mended_environment(machine):
    target = Target(machine)
    write_own_nvcc_build(machine)
    machine.command(*target.uv, "./pkg").failed_with("nvcc: not found")
    done = run(machine, *target.uv, "./pkg").succeeded()
    assert done.notices == ["toolkit-not-found", "compiler-too-new"]
    assert target.packages == {"tiny"}
    assert [each["outcome"] for each in report(machine)["repairs"]] == ["applied"] * 2


def test_a_users_script_runs_once_and_gets_advice_that_works(machine):
    write_own_nvcc_build(machine)
    machine.prepend_path(machine.toolkit / "bin")
    machine.write("build.sh", "echo ran >> runs\nnvcc -c pkg/k.cu -o k.o")
    failed = run(machine, "sh", "build.sh").failed_with("error[compiler-too-new]")
    assert (machine.project / "runs").read_text() == "ran\n"
    (advice,) = re.findall(r"help: (export .*)", failed.stderr)
    machine.command("sh", "-c", f"{advice}; sh build.sh").succeeded()


def test_a_list_with_commas_is_mended_before_the_command_starts(machine):
    show = ["sh", "-c", 'echo "$TORCH_CUDA_ARCH_LIST"']
    mended = run(machine, *show, env={"TORCH_CUDA_ARCH_LIST": "7.0,9.0+ptx"}).succeeded()
    assert (mended.stdout, mended.notices) == ("7.0;9.0+PTX\n", ["arch-unsupported"])
    for sound in ("8.0 9.0a+PTX", "Ampere;7.5", "native", "nonsense"):
        assert run(machine, *show, env={"TORCH_CUDA_ARCH_LIST": sound}).output == f"{sound}\n"


def test_a_cuda_home_without_nvcc_is_mended_before_the_command_starts(machine):
    root = machine.install_toolkit()
    done = run(machine, "sh", "-c", '"$CUDA_HOME/bin/nvcc" -V', env={"CUDA_HOME": "/absent"})
    assert f"CUDA_HOME={root}" in done.succeeded().stderr


def test_a_child_with_no_hook_ends_with_a_diagnosis(machine):
    failed = run(machine, "sh", "-c", f"{LINK_ERROR}; exit 3").failed_with("library-not-found")
    assert failed.status == 3
    assert failed.stdout.count("cannot find") == 1
    written = report(machine)
    assert (written["ok"], written["status"]) == (False, 3)
    assert written["diagnostics"][0]["subject"] == "nosuch"
    assert "cannot find" in Path(written["log_path"]).read_text()


def test_a_programs_own_error_gets_no_diagnosis(machine):
    script = "raise PermissionError(13, 'Permission denied', '/data')"
    assert "torchmend" not in run(machine, "python", "-c", script).failed_with("/data").stderr
    assert report(machine)["diagnostics"] == []


def test_a_report_that_cannot_be_written_is_refused_at_once(machine):
    refused = machine.command("torchmend", "run", "--report", "no/such.json", "--", "touch", "ran")
    assert refused.status == 2
    assert not (machine.project / "ran").exists()


def test_a_terminal_stays_a_terminal(machine):
    script = f"""
        test -t 1 && test -t 2 && stty size <&1
        printf '\\033[32m50%%\\r100%%\\033[0m\\nname? '; read name; echo "hello $name" >&2
        {LINK_ERROR}; exit 4
    """
    command = ["sh", machine.write("talk.sh", script)]
    terminal = ["python", machine.write("terminal.py", ON_A_TERMINAL)]
    alone = machine.command(*terminal, *command)
    under = machine.command(*terminal, "torchmend", "run", "--", *command)
    shown, shown_alone = ((each.folder / "stdout").read_bytes() for each in (under, alone))
    assert b"33 77" in shown_alone
    assert b"hello Ada" in shown_alone
    assert shown.startswith(shown_alone)
    assert b"library-not-found" in shown[len(shown_alone) :]
    assert (under.status, alone.status) == (4, 4)


def test_a_pager_gets_its_keys(machine):
    pager = "import os, tty; tty.setcbreak(2); os.write(2, b'name? '); exit(os.read(2, 1) != b'A')"
    terminal = ["python", machine.write("terminal.py", ON_A_TERMINAL)]
    command = ["timeout", "--foreground", "60", "python", "-c", pager]
    machine.command(*terminal, "torchmend", "run", "--", *command).succeeded()


def test_a_script_that_is_no_build_is_left_alone(machine):
    machine.write("setup.py", "print('ran')\nimport psutil")
    assert run(machine, "python", "setup.py").failed_with("psutil").stdout == "ran\n"
    spawn = "import pip._internal, subprocess\ne = {}\nsubprocess.run('/bin/true', env=e)\nprint(e)"
    assert run(machine, "python", "-c", spawn).stdout == "{}\n"


def test_a_signal_reaches_the_command_and_ends_the_run(machine):
    script = f"trap 'exit 9' TERM; {LINK_ERROR}; while :; do sleep 0.1; done"
    job = machine.start_command("torchmend", "run", "--", "sh", "-c", script)
    job.wait_until(lambda: "cannot find" in job.stdout)
    job.process.send_signal(signal.SIGTERM)
    assert (job.wait().status, job.stderr) == (9, "")


def test_a_closed_pipe_ends_the_command(machine):
    assert machine.command("sh", "-c", "torchmend run -- yes | head -n 1").output == "y\n"


def test_a_process_that_outlives_the_command_can_still_write(machine):
    late = "(while [ ! -e go ]; do sleep 0.05; done; echo late) &"
    script = f"{{ torchmend run -- sh -c '{late}'; touch go; }} | cat"
    assert machine.command("sh", "-c", script).output == "late\n"


def test_notices_under_a_programs_log_format_name_torchmend_once(machine):
    faults.put_gcc16_first(machine)
    script = "import logging\nlogging.basicConfig()\nfrom wkv_user import *\nload_wkv()"
    done = machine.python(script, env={"CXX": "no-such-compiler"}).succeeded()
    assert "WARNING:torchmend: repaired [compiler-not-found]" in done.stderr
    assert "is not compatible with the compiler" not in done.stderr


@pytest.mark.parametrize("installer", ["uv", pytest.param("pip", marks=pytest.mark.wide)])
def test_a_stale_wheel_is_built_again_or_the_advice_cures_it(machine, installer):
    """The wheel in the installer's cache was built against a torch that had one more function."""
    target = Target(machine)
    write_package(machine)
    stale = (
        "#ifdef OLD\nnamespace c10 { void demangle(int); }\nvoid f() { c10::demangle(1); }\n#endif"
    )
    machine.append("pkg/tiny.cpp", stale)
    sdist = [target.python, "setup.py", "-q", "sdist", "-d", target.index]
    machine.command("env", "-C", "pkg", *sdist).succeeded()
    old = {"CFLAGS": "-DOLD", "CXXFLAGS": "-DOLD"}
    command = [*getattr(target, installer), "--no-build-isolation", "tiny"]
    machine.command(*command, env=old).succeeded()
    machine.command("uv", "pip", "uninstall", "tiny").succeeded()

    done = run(machine, *command, env={"TORCHMEND_REPAIR": "none"})
    assert not done.failed_with("error[torch-abi-mismatch]").compiles
    assert "c10::demangle(int)" in done.stderr
    assert not report(machine)["ok"]
    advice = done.stderr.rpartition("help: run `")[2].partition("`")[0] + " --yes"
    assert "error[" not in machine.command("sh", "-c", advice).succeeded().stderr
    target.check_tiny()

    machine.command("uv", "pip", "uninstall", "tiny").succeeded()
    assert run(machine, *command).succeeded().notices == ["torch-abi-mismatch"]
    target.check_tiny()


def test_a_package_that_lacks_its_own_function_is_no_success(machine):
    target = Target(machine)
    write_package(machine)
    machine.append(
        "pkg/tiny.cpp", "int f(int);\nint f(long) { return 1; }\nint g() { return f(2); }"
    )
    done = run(machine, *target.uv, "--no-build-isolation", "./pkg")
    assert done.failed_with("`f(int)`").status == 1
    assert not report(machine)["ok"]


def test_a_library_is_not_explained_by_its_strings(machine):
    machine.write("a.cpp", 'const char* text = "\\n/usr/bin/ld: cannot find -lnosuch\\n";')
    machine.command("g++", "-shared", "-fPIC", "a.cpp", "-o", "a.so").succeeded()
    refused = machine.command("torchmend", "explain", "a.so")
    assert "nosuch" not in refused.output
    assert refused.status == 2


def test_a_setup_script_that_fails_for_another_reason_than_the_gpu_runs_once(machine):
    machine.write("setup.py", f"{ASKS_FOR_A_GPU}open('README.md')")
    assert run(machine, "python", "setup.py").failed_with("README.md").stdout == "ran\n"


def test_a_setup_script_that_leaves_out_its_cuda_sources_is_not_ok(machine):
    machine.write("setup.py", f"{ASKS_FOR_A_GPU}setuptools.setup(name='x', py_modules=[])")
    machine.env["TORCH_CUDA_ARCH_LIST"] = None  # with a list, they would be tried
    run(machine, "python", "setup.py", "build_ext").succeeded()
    assert not report(machine)["ok"]
