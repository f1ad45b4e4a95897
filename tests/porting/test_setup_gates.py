"""A setup.py that stops at a gate of its own, or that goes on without its CUDA code."""

import json
import os
import signal
import zipfile

import pytest

from harness import packages
from harness.fake_index import Index
from harness.run import wait_until_gone

START = """
import os, shutil, subprocess, sys, torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CppExtension, CUDAExtension
version, commands, flags, more = "1", {{"build_ext": BuildExtension}}, [], []
{}
if with_cuda:
    extension = CUDAExtension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"],
                              extra_compile_args={{"cxx": [], "nvcc": flags}})
else:
    extension = CppExtension("wkv", ["wkv_op.cpp", "wkv_cpu.cpp"])
setup(name="wkv", version=version, py_modules=[], ext_modules=[*more, extension], cmdclass=commands)
"""
ASKS = "with_cuda = torch.cuda.is_available()"
HAS_SWITCH = f'{ASKS} or os.getenv("WKV_FORCE_CUDA", "no") == "yes"'
SWALLOWS = """
class Forgiving(BuildExtension):
    def build_extensions(self):
        try:
            super().build_extensions()
        except Exception:
            self.extensions = []
commands["build_ext"] = Forgiving
"""
GUESSES = """
import urllib.error, urllib.request
from setuptools.command.bdist_wheel import bdist_wheel
with_cuda = False
class Prebuilt(bdist_wheel):
    def run(self):
        if os.getenv("WKV_FORCE_BUILD", "FALSE") == "TRUE":
            return super().run()
        urllib.request.urlretrieve(os.environ["RELEASES"] + "/prebuilt.whl", "prebuilt.whl")
        os.makedirs(self.dist_dir, exist_ok=True)
        name = "-".join([self.wheel_dist_name, *self.get_tag()])
        os.rename("prebuilt.whl", f"{self.dist_dir}/{name}.whl")
commands["bdist_wheel"] = Prebuilt
"""
wide = pytest.mark.wide


def write_setup(machine, *lines):
    machine.write("setup.py", START.format("\n".join(lines)))


def setup_py(machine, *words, **env):
    words = words or ("build_ext", "-b", "../site")
    run = ("torchmend", "run", "--report", "../report.json", "--")
    return machine.command(*run, "python", "setup.py", *words, env=env)


def is_ok(machine):
    return json.loads((machine.root / "report.json").read_text())["ok"]


def built_for(machine):
    return packages.import_installed(machine)["architectures"]


def last_screen(run):
    return "\n".join(run.stderr.splitlines()[-25:])


def test_cuda_sources_are_built_by_the_projects_switch(machine):
    write_setup(machine, HAS_SWITCH, "assert not torch.cuda.is_available()")
    machine.command("python", "setup.py", "build_ext", "-b", "../site").succeeded()
    assert built_for(machine) == []
    run = setup_py(machine).succeeded()
    assert (run.notices, run.warnings, is_ok(machine)) == (["gpu-not-visible"], [], True)
    assert "export WKV_FORCE_CUDA=yes" in run.stderr
    assert built_for(machine) == [80]


@wide
def test_what_the_user_has_switched_off_stays_off(machine):
    write_setup(machine, HAS_SWITCH)
    assert "torchmend:" not in setup_py(machine, WKV_FORCE_CUDA="No").succeeded().output
    assert built_for(machine) == []


@wide
def test_an_option_for_the_cpu_wins(machine):
    write_setup(machine, "sys.argv.remove('--cpu_only')", HAS_SWITCH)
    run = setup_py(machine, "build_ext", "-b", "../site", "--cpu_only").succeeded()
    assert ("torchmend:" in run.output, built_for(machine)) == (False, [])


@wide
def test_no_gpu_is_assumed_for_a_user_who_has_switched_cuda_off(machine):
    write_setup(
        machine, HAS_SWITCH, "if not with_cuda: raise RuntimeError('CUDA is not available')"
    )
    assert setup_py(machine, WKV_FORCE_CUDA="no").failed_with("not available").notices == []


@wide
def test_with_no_architectures_the_advice_is_to_name_them(machine):
    write_setup(machine, ASKS)
    run = setup_py(machine, TORCH_CUDA_ARCH_LIST=None).succeeded()
    assert "TORCH_CUDA_ARCH_LIST set" in run.stderr.splitlines()[-1]
    assert (built_for(machine), is_ok(machine)) == ([], False)
    packages.pip_install(machine, "--upgrade").succeeded()
    assert built_for(machine) == [80]


@wide
def test_a_script_that_looks_for_nvcc_on_path(machine):
    write_setup(machine, 'with_cuda = bool(shutil.which("nvcc"))')
    assert setup_py(machine).succeeded().notices == ["toolkit-not-found"]
    assert built_for(machine) == [80]


@pytest.mark.parametrize(
    "habit", ["", pytest.param(SWALLOWS, marks=wide)], ids=["plain", "swallows"]
)
def test_if_the_cuda_build_fails_the_install_ends_as_under_stock_torch(machine, habit):
    first = 'more = [CppExtension("first", ["first.cpp"])] * with_cuda'
    write_setup(machine, ASKS, first, habit)
    machine.write("first.cpp", "int first;")
    line = machine.append("wkv_cuda.cu", "int broken = ;")
    run = (packages.pip_install(machine) if habit else setup_py(machine)).succeeded()
    assert run.notices == []
    assert f"wkv_cuda.cu:{line}" in last_screen(run)
    assert "warning[gpu-not-visible]" in last_screen(run)
    assert built_for(machine) == []
    assert not list((machine.root / "site").glob("first*"))


@wide
def test_a_version_that_names_cuda_is_not_changed_behind_pips_back(machine):
    write_setup(machine, HAS_SWITCH, 'version += "+cuda" * with_cuda')
    run = packages.pip_install(machine).succeeded()
    assert "install again with WKV_FORCE_CUDA=yes" in last_screen(run)
    assert built_for(machine) == []


@wide
def test_a_question_that_changes_nothing_gets_no_word(machine):
    write_setup(machine, "print(torch.cuda.is_available())", "with_cuda = False")
    assert "torchmend:" not in setup_py(machine).succeeded().output
    assert is_ok(machine)


def test_an_error_that_the_script_swallows_is_on_the_last_screen(machine):
    write_setup(machine, "with_cuda = True", SWALLOWS)
    line = machine.append("wkv_cuda.cu", "int broken = ;")
    run = setup_py(machine).succeeded()
    assert f"wkv_cuda.cu:{line}" in last_screen(run)
    assert "may lack the extension 'wkv'" in last_screen(run)
    assert not is_ok(machine)


# These need no compiler: the command writes the extension's sources' names in place of a library.
WRITES = """
from pathlib import Path
from setuptools.command.build_ext import build_ext
class Writes(build_ext):
    def build_extension(self, extension):
        library = Path(self.get_ext_fullpath(extension.name))
        library.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tee", library], input=str(extension.sources).encode(), check=True)
    def run(self):
        super().run()
        if with_cuda:
            {}
commands["build_ext"] = Writes
"""
FAILS_LATE = WRITES.format("raise RuntimeError('a late failure')")


@wide
def test_a_failed_trial_leaves_nothing_in_the_wheel(machine):
    generates = "if with_cuda: Path('pkg/has_cuda.py').touch()"
    packs = "import functools; setup = functools.partial(setup, packages=['pkg'])"
    write_setup(machine, ASKS, FAILS_LATE, generates, packs)
    machine.write("pkg/__init__.py", "")
    assert setup_py(machine, "bdist_wheel").succeeded().warnings == ["gpu-not-visible"]
    (path,) = machine.project.glob("dist/*.whl")
    with zipfile.ZipFile(path) as wheel:
        assert [name for name in wheel.namelist() if "pkg/" in name] == ["pkg/__init__.py"]
        (library,) = (name for name in wheel.namelist() if name.endswith(".so"))
        assert b"wkv_cpu.cpp" in wheel.read(library)


@wide
def test_a_failed_trial_keeps_the_libraries_of_an_earlier_build(machine):
    first = 'more = [CppExtension("first", ["first.cpp"])] * with_cuda'
    write_setup(machine, ASKS, FAILS_LATE, first)
    name = machine.python("import sysconfig; result = sysconfig.get_config_var('EXT_SUFFIX')")
    earlier = [machine.write(f"{each}/first{name.result}", "works") for each in (".", "../site")]
    setup_py(machine, "build_ext", "--inplace", "-b", "../site").succeeded()
    assert [each.exists() and each.read_text() for each in earlier] == ["works", "works"]


@wide
def test_a_script_that_cannot_run_twice_still_builds(machine):
    write_setup(machine, "os.mkdir('generated')", ASKS, FAILS_LATE)
    assert setup_py(machine).succeeded().warnings == ["gpu-not-visible"]
    (library,) = machine.root.glob("site/wkv*.so")
    assert "wkv_cpu.cpp" in library.read_text()


@wide
def test_a_script_that_has_cleaned_up_is_run_anew(machine):
    cleans = """
def setup(real=setup, **arguments):
    os.mkdir("generated")
    try:
        real(**arguments)
        assert os.path.isdir("generated")
    finally:
        os.rmdir("generated")
"""
    write_setup(machine, ASKS, FAILS_LATE, cleans, "assert not with_cuda")
    assert setup_py(machine).succeeded().warnings == ["gpu-not-visible"]


@wide
def test_a_trial_that_builds_nothing_has_not_succeeded(machine):
    write_setup(machine, ASKS, FAILS_LATE, "if with_cuda: sys.exit(0)")
    run = setup_py(machine).succeeded()
    assert (run.notices, run.warnings) == ([], ["gpu-not-visible"])
    assert list(machine.root.glob("site/wkv*.so"))


@wide
def test_a_script_that_skips_everything_keeps_its_status(machine):
    write_setup(machine, ASKS, FAILS_LATE, "if not torch.cuda.is_available(): sys.exit(0)")
    assert setup_py(machine).succeeded().warnings == ["gpu-not-visible"]


@wide
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_script_ends_its_trial_and_starts_no_run(machine, number):
    waits = "print('waiting', os.getppid(), os.getpid(), flush=True); time.sleep(600)"
    stops = "if with_cuda: signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))"
    write_setup(machine, "import signal, time, torchmend", ASKS, stops, WRITES.format(waits))
    run = machine.start_command("python", "setup.py", "build_ext")
    run.wait_until(lambda: "waiting" in run.stdout)
    script, trial = map(int, run.stdout.partition("waiting")[2].split()[:2])
    os.kill(script, number)
    wait_until_gone(trial)
    assert run.wait().status != 0
    assert "wkv_cpu.cpp" not in run.stdout


def test_a_script_may_name_the_arguments_of_rename(machine):
    renames = WRITES.format("os.rename(src='wkv_cpu.cpp', dst='unused.cpp')")
    write_setup(machine, GUESSES, "with_cuda = True", renames)
    setup_py(machine, "bdist_wheel", WKV_FORCE_BUILD="TRUE").succeeded()
    assert (machine.project / "unused.cpp").exists()


OWN_LIST = """
if not os.getenv("WKV_CUDA_ARCHS") and not torch.cuda.is_available():
    raise OSError("name the GPUs")
numbers = [int(each) for each in os.environ["WKV_CUDA_ARCHS"].split(",")]
"""
COUNTS = """
numbers = ["%d%d" % torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())]
assert numbers, "no GPUs found"
"""


@pytest.mark.parametrize(
    "gate", [OWN_LIST, pytest.param(COUNTS, marks=wide)], ids=["list", "count"]
)
def test_the_users_architectures_reach_a_script_that_chooses_its_own(machine, gate):
    write_setup(machine, gate, "with_cuda = True", "print('for', *numbers)")
    machine.command("python", "setup.py", "--version").failed_with("GPUs")
    run = setup_py(machine, "--version", TORCH_CUDA_ARCH_LIST="8.6;9.0+PTX").succeeded()
    assert run.notices == ["gpu-not-visible"]
    assert "for 86 90\n" in run.stdout


@pytest.mark.stacks("torch231")
def test_a_least_nvcc_that_another_toolkit_meets(machine):
    gate = """
text = subprocess.check_output([CUDA_HOME + "/bin/nvcc", "-V"], text=True)
nvcc_version = tuple(map(int, text.partition("release ")[2].partition(",")[0].split(".")))
if nvcc_version < (12, 4):
    sys.exit("please upgrade")
"""
    write_setup(machine, gate, "with_cuda = True")
    run = setup_py(machine, "--version").failed_with("please upgrade")
    assert "error[toolkit-too-old]" in last_screen(run)
    assert "CUDA 12.4 or newer" in last_screen(run)
    newer = machine.install_toolkit("12.9")
    run = setup_py(machine, "--version").succeeded()
    assert run.notices == ["toolkit-too-old"]
    assert f"export CUDA_HOME={newer}" in run.stderr


@pytest.fixture
def releases(machine):
    served = Index(machine)
    machine.env["RELEASES"] = served.url
    write_setup(machine, GUESSES)
    yield served.folder
    served.stop()


def publish(machine, releases, source):
    machine.write("prebuilt.cpp", source)
    machine.command("g++", "-shared", "-fPIC", "prebuilt.cpp", "-o", "prebuilt.so").succeeded()
    with zipfile.ZipFile(releases / "prebuilt.whl", "w") as wheel:
        wheel.write(machine.project / "prebuilt.so", "prebuilt.so")


def names_in_wheel(machine):
    (path,) = machine.project.glob("dist/*.whl")
    with zipfile.ZipFile(path) as wheel:
        return [name.partition(".")[0] for name in wheel.namelist() if name.endswith(".so")]


def test_a_wheel_that_cannot_be_downloaded_is_compiled(machine, releases):
    machine.command("python", "setup.py", "bdist_wheel").failed_with("HTTP Error 404")
    run = setup_py(machine, "bdist_wheel").succeeded()
    assert run.notices == ["wheel-download"]
    assert "export WKV_FORCE_BUILD=TRUE" in run.stderr
    assert names_in_wheel(machine) == ["wkv"]


@wide
def test_a_user_who_forbids_the_build_gets_the_downloads_error(machine, releases):
    run = setup_py(machine, "bdist_wheel", WKV_FORCE_BUILD="FALSE").failed_with("HTTP Error 404")
    assert run.notices == []


@wide
def test_a_downloaded_wheel_for_another_torch_is_not_installed(machine, releases):
    publish(machine, releases, "namespace c10 { int gone(); } int use() { return c10::gone(); }")
    run = packages.pip_install(machine).succeeded()
    assert run.notices == ["wheel-download"]
    assert "c10::gone" in run.stderr
    assert built_for(machine) == []


@wide
def test_a_downloaded_wheel_with_a_library_for_each_torch_is_kept(machine, releases):
    publish(machine, releases, "namespace c10 { int gone(); } int use() { return c10::gone(); }")
    machine.write("fits.cpp", "int fits;")
    c10 = machine.stack.torch_headers.parent / "lib/libc10.so"
    machine.command(
        "g++", "-shared", "fits.cpp", "-Wl,--no-as-needed", c10, "-o", "fits.so"
    ).succeeded()
    with zipfile.ZipFile(releases / "prebuilt.whl", "a") as wheel:
        wheel.write(machine.project / "fits.so", "fits.so")
    assert setup_py(machine, "bdist_wheel").succeeded().notices == []
    assert names_in_wheel(machine) == ["prebuilt", "fits"]


@wide
def test_a_downloaded_wheel_that_fits_is_kept_and_moved(machine, releases):
    publish(machine, releases, "int fits;")
    assert "torchmend:" not in setup_py(machine, "bdist_wheel").succeeded().output
    assert names_in_wheel(machine) == ["prebuilt"]
    machine.mount_tmpfs(machine.root / "other")
    words = ("bdist_wheel", "-d", machine.root / "other")
    machine.command("python", "setup.py", *words).failed_with("cross-device")
    run = setup_py(machine, *words).succeeded()
    assert "copied the wheel" in run.stderr
    assert "FORCE_BUILD" not in run.stderr


@wide
def test_a_password_in_the_downloads_error_is_not_repeated(machine, releases):
    raises = """
real = urllib.request.urlretrieve
def fetch(url, name):
    try:
        real(url, name)
    except OSError as error:
        raise RuntimeError(url.replace("//", "//me:hunter2@")) from error
urllib.request.urlretrieve = fetch
"""
    write_setup(machine, GUESSES, raises, FAILS_LATE)
    run = setup_py(machine, "bdist_wheel").succeeded()
    assert run.notices == ["wheel-download"]
    assert "hunter2" not in run.output + (machine.root / "report.json").read_text()
