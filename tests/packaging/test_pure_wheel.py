"""The pure-Python wheel on Linux, where it must leave everything to stock torch."""

import json
import random
import shutil
import signal
import subprocess
import sys

import pytest

from harness import CHECKOUT, faults, tool
from harness.installs import Target
from harness.pure import USES_EVERY_NAME, build_pure_wheel
from harness.toolchains import on_a_terminal

NEEDS_CORE = "needs torchmend's compiled core"
# As if it were Windows or macOS. The standard library is imported first, as it would be misled.
REQUIREMENTS_ON = """
import sys, scikit_build_core.build as backend, scikit_build_core.builder.get_requires
sys.platform = sys.argv[1]
print(backend.get_requires_for_build_wheel())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_pure_wheel(tmp_path_factory.mktemp("pure"))


@pytest.fixture
def target(machine, wheel):
    """An active environment with the stack's torch, and this wheel before the stack's torchmend."""
    target = Target(machine, "--no-deps", wheel)
    machine.prepend_path(target.python.parent)
    return target


@pytest.mark.both_stacks
def test_every_public_name_works_and_needs_nothing_of_linux(machine, target):
    (target.site / "stack.pth").unlink()
    script = f"""import sys
sys.modules.update(dict.fromkeys(["fcntl", "termios", "resource", "pty"]))
{USES_EVERY_NAME}
import torchmend._coreless.command"""
    run = machine.command("python", "-c", script).succeeded()
    assert run.stdout.startswith(f"explain() {NEEDS_CORE}")
    assert run.stderr == ""


def test_a_notebook_can_load_it(machine, target):
    cell = ("-m", "IPython", "--colors=nocolor", "-c", "%load_ext torchmend\nprint('loaded')")
    run = machine.command("python", *cell, env={"PYTHONPATH": tool("jupyter")}).succeeded()
    assert run.output == "loaded\n"


def test_builds_are_stock_torchs(machine, target):
    script = f"""
from wkv_user import *
print(checked_facts(load_wkv(sources={faults.CPU_SOURCES}))["name"])
try:
    load_wkv(name="broken", sources={faults.CPU_SOURCES}, extra_ldflags=["-lno_such_library"])
except Exception as error:
    print(type(error), "cannot find -lno_such_library" in str(error))
"""
    run = machine.command("python", "-c", f"import torchmend{script}").succeeded()
    assert run.stdout == "wkv\n<class 'RuntimeError'> True\n"
    assert "torchmend:" not in run.stderr
    assert not machine.cache.exists()


def test_run_passes_on_any_command_as_it_is(machine, target):
    ignored_signals = "grep SigIgn /proc/self/status | tail -c 8"  # without glibc's private ones
    show = f'printf "[%s]" "$@"; env | sort; {ignored_signals}; echo é >&2; exit $0'
    same_log = {"HARNESS_PROCESS_LOG": machine.root / "log"}
    words = ["--", "-h", "--version", "--report", "a b", "", "'", "$HOME", "é", "doctor"]
    for seed in range(6):
        chance = random.Random(seed)
        status = chance.choice([0, 1, 2, 127, 255])
        command = ("sh", "-c", show, str(status), *chance.sample(words, 4))
        options = ("--report", "report.json") * (seed % 2)
        stock = machine.command("env", "--default-signal", *command, env=same_log)
        run = target.run(*command, options=options, env=same_log)
        assert (run.status, run.stdout, run.stderr) == (status, stock.stdout, stock.stderr)
        if options:
            report = json.loads((machine.project / "report.json").read_text())
            assert (report["ok"], report["status"]) == (status == 0, status)
            assert "nothing was checked" in report["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("options", "status"), [((), -signal.SIGTERM), (("--report=r",), 128 + signal.SIGTERM)]
)
def test_a_signal_reaches_the_command(machine, target, options, status):
    command = ("sh", "-c", "sleep 0.3; echo started; exec sleep 600")
    run = machine.start_command("torchmend", "run", *options, "--", *command)
    run.wait_until(lambda: run.stdout)
    run.process.terminate()
    assert run.wait().status == status


def test_the_command_says_what_it_cannot_do(machine, target):
    for words in ("doctor", "--json doctor", "explain --code unknown", "toolchain install -y"):
        run = machine.command("torchmend", *words.split()).failed_with(NEEDS_CORE)
        assert (run.status, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert NEEDS_CORE in machine.command("torchmend", "--help").succeeded().stdout
    assert machine.command("torchmend", "--version").succeeded().stdout.startswith("torchmend 0.")
    assert NEEDS_CORE in on_a_terminal(machine, "", "torchmend", "run", "true").succeeded().stdout
    assert target.run("no-such-program").failed_with("cannot run no-such-program").status == 127
    assert target.run().failed_with("give a command").status == 2
    assert target.run("true", options=["--report=no/r"]).failed_with("cannot write").status == 2


def test_a_core_for_another_python_is_a_fault_and_not_a_pure_install(machine, target):
    (target.site / "torchmend/_core.cpython-38-x86_64-linux-gnu.so").touch()
    run = machine.command("python", "-c", "import torchmend, torch.utils.cpp_extension")
    assert "warning: torch's builds are left as they are" in run.succeeded().stderr


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_only_linux_asks_for_cmake(platform, tmp_path):
    python = tool("builder3.11") / "bin/python"
    command = (python, "-c", REQUIREMENTS_ON, platform)
    asked = subprocess.check_output(command, cwd=CHECKOUT, env={"PATH": tmp_path}, text=True)
    assert ("cmake" in asked) == (platform == "linux")


def test_it_needs_no_other_package_on_macos(wheel, tmp_path):
    options = ("--no-index", "--python", sys.executable, "--python-platform", "macos")
    install = (tool("uv") / "bin/uv", "pip", "install", *options, "--target", tmp_path)
    subprocess.run([*install, wheel], check=True)
    assert [each.name.partition("-")[0] for each in tmp_path.glob("*.dist-info")] == ["torchmend"]


@pytest.mark.wide
class TestTheExamples:
    """They include torch's headers, and nothing speeds their builds up."""

    @pytest.fixture(autouse=True)
    def _examples(self, machine, target):
        shutil.copytree(CHECKOUT / "examples", machine.project, dirs_exist_ok=True)

    def check(self, run):
        assert "torchmend:" not in run.succeeded().output
        assert "_launcher" not in {process.name for process in run.processes}
        return run.stdout

    def test_none_is_left_out(self):
        names = {each.name for each in (CHECKOUT / "examples").iterdir()}
        assert [name for name in names if not hasattr(self, f"test_{name}")] == []

    def test_wkv(self, machine):
        self.check(machine.command("python", "wkv/wkv_reference.py"))
        assert "step 100" in self.check(machine.command("python", "wkv/train.py"))

    def test_fallback(self, machine):
        for flags, way in (((), "the compiled extension"), (("-lno_such",), "plain PyTorch")):
            said = self.check(machine.command("python", "fallback/fallback.py", *flags))
            assert said.startswith(f"using {way}")
            assert said.endswith("[1.0, 3.0, 3.0, 5.0, 5.0]\n")

    def test_package(self, machine, target):
        self.check(target.run(*target.pip, "--no-deps", "--no-build-isolation", "./package"))
        use = "import softclip, torch; print(softclip.softclip(torch.tensor([1., -3.])).tolist())"
        assert self.check(machine.command("python", "-c", use)) == "[0.5, -0.75]\n"

    def test_cmake(self, machine, target):
        install = (*target.pip, "--no-deps", "./cmake")
        target.run(*install).failed_with("CMake configuration failed")
        # What a user of stock torch must do by hand.
        machine.command(*target.uv, "scikit-build-core").succeeded()
        machine.prepend_path(machine.toolkit / "bin")
        site = machine.stack.site_packages
        (nvrtc,) = site.glob("nvidia/*/lib/libnvrtc.so.*")
        found = {
            "CMAKE_EXECUTABLE": tool("dev") / "bin/cmake",
            "CMAKE_PREFIX_PATH": site / "torch/share/cmake",
            "CMAKE_ARGS": f"-DCUDA_nvrtc_LIBRARY={nvrtc}",
            "CPATH": nvrtc.parents[1] / "include",
        }
        self.check(target.run(*install, "--no-build-isolation", env=found))
        use = "import rowmax, torch; print(rowmax.rowmax(torch.tensor([[1., 4.]])).item())"
        assert self.check(machine.command("python", "-c", use)) == "4.0\n"
