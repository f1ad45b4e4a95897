"""Installs into clean environments outside the checkout. Needs a package index."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import CHECKOUT, tool
from harness.faults import NEEDS_NEW_LIBSTDCXX
from harness.installs import CALL_CHAMFER, Target
from harness.run import HANG_SECONDS

pytestmark = pytest.mark.packaging

EXPLAIN = "import torchmend; print(torchmend.explain('/usr/bin/ld: cannot find -lcudart')[0].code)"
# Hides any fmt of the system from the build.
WITHOUT_FMT = 'mount -t tmpfs none /usr/include/fmt 2>/dev/null; exec "$@"'


def run(*words, cwd=None, **variables):
    finished = subprocess.run(
        words,
        cwd=cwd,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=2 * HANG_SECONDS,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def pip_without_fmt(python, *words, cwd):
    run("unshare", "-rm", "sh", "-c", WITHOUT_FMT, "sh", python, "-m", "pip", *words, cwd=cwd)


def new_venv(folder, version="3.11"):
    python = (tool(f"builder{version}") / "bin/python").resolve()
    run(tool("uv") / "bin/uv", "venv", "--seed", "--python", python, folder)
    return folder / "bin/python"


def launcher_of(python):
    (launcher,) = python.parents[1].glob("lib/*/site-packages/torchmend/_launcher")
    return launcher


def assert_works(python, **variables):
    assert run(python, "-I", "-c", EXPLAIN, **variables) == "library-not-found\n"
    assert "doctor" in run(python.with_name("torchmend"), "--help", **variables)
    subprocess.run([launcher_of(python), "/bin/sh", "-c", ":"], env=variables, check=True)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("source")
    listing = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listing.splitlines():
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Working tree"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # Without optimisation it builds in half the time. The wide tests build it as users do.
    words = ("wheel", "--no-deps", "-Ccmake.build-type=None", source)
    pip_without_fmt(new_venv(folder / "venv"), *words, cwd=folder)
    (built,) = folder.glob("torchmend-*.whl")
    return built


@pytest.fixture(scope="module")
def installed_wheel(wheel, tmp_path_factory):
    python = new_venv(tmp_path_factory.mktemp("venv"))
    run(python, "-m", "pip", "install", wheel)
    return python


def test_the_wheel(installed_wheel):
    assert_works(installed_wheel)
    assert list(installed_wheel.parents[1].glob("lib/*/site-packages/torchmend/py.typed"))
    (package,) = installed_wheel.parents[1].glob("lib/*/site-packages/torchmend")
    sources = run("git", "ls-files", cwd=CHECKOUT / "python/torchmend").splitlines()
    assert [name for name in sources if not (package / name).exists()] == []


def test_the_wheel_and_the_command_give_one_version(wheel, installed_wheel):
    version = wheel.name.split("-")[1]
    assert run(installed_wheel.with_name("torchmend"), "--version") == f"torchmend {version}\n"


# These two compile the whole core once more each.
@pytest.mark.wide
def test_pip_install_from_a_folder_on_the_oldest_python(source, tmp_path):
    python = new_venv(tmp_path, "3.9")
    pip_without_fmt(python, "install", ".", cwd=source)
    assert_works(python)


@pytest.mark.wide
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_readmes_first_lines(machine, source, origin, request):
    blocks = re.findall(r"^```sh\n(.*?)^```", (CHECKOUT / "README.md").read_text(), re.M | re.S)
    install, example = (shlex.split(block, comments=True) for block in blocks[:2])
    install[-1] = request.getfixturevalue("wheel") if origin == "wheel" else f"git+file://{source}"
    run(
        *install,
        cwd=machine.root,
        PATH=f"{tool('uv')}/bin:{os.environ['PATH']}",
        UV_PYTHON=tool("builder3.11"),
        UV_TOOL_DIR=machine.root / "tools",
        UV_TOOL_BIN_DIR=machine.bin,
    )

    target = Target(machine, "pip", is_bare=True)
    for entry in machine.stack.site_packages.iterdir():
        if not entry.name.startswith(("torchmend", "pip", "_virtualenv", "__pycache__")):
            (target.site / entry.name).symlink_to(entry)
    machine.prepend_path(target.python.parent)
    machine.prepend_path(machine.bin)
    machine.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=f"{tool('sdists')} {tool('wheelhouse')}")
    machine.env.update(FORCE_CUDA="0", CFLAGS="-O0 -g0", CXXFLAGS="-O0 -g0")
    machine.command(target.python, "-c", "import torchmend").failed_with("No module named")
    assert "cxx-standard" in machine.command(*example).succeeded().notices
    machine.command(target.python, "-c", CALL_CHAMFER).succeeded()


def test_the_core_exports_only_its_entry_point_and_needs_no_cxx_library(installed_wheel):
    (core,) = installed_wheel.parents[1].glob("lib/*/site-packages/torchmend/_core*.so")
    needed = " ".join(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", core)))
    assert "libc.so" in needed
    assert not re.search("stdc|torch|fmt", needed)
    assert run("nm", "-D", "--defined-only", core).split()[2::3] == ["PyInit__core"]


def test_the_launcher_needs_no_cxx_library_and_no_python(installed_wheel):
    dynamic_section = run("readelf", "-d", launcher_of(installed_wheel))
    needed = " ".join(re.findall(r"NEEDED.*\[(.*)\]", dynamic_section))
    assert "libc.so" in needed
    assert not re.search("stdc|gcc|python", needed)


def test_the_launcher_runs_after_uv_has_installed_it(wheel, tmp_path):
    python = new_venv(tmp_path)
    run(tool("uv") / "bin/uv", "pip", "install", "--no-deps", "--python", python, wheel)
    failed = subprocess.run(
        [launcher_of(python), "/bin/sh", "-c", "echo said; exit 3"], capture_output=True, text=True
    )
    assert (failed.returncode, failed.stderr) == (3, "said\n")


def test_beside_an_old_libstdcxx(installed_wheel):
    (old,) = tool("libstdcxx7").glob("lib/libstdc++.so.6.0.24")
    assert_works(installed_wheel, LD_PRELOAD=old)


def test_using_it_first_does_not_stop_a_library_that_needs_a_newer_libstdcxx(
    installed_wheel, tmp_path
):
    # As conda's torch does, this library finds its own newer libstdc++ through its rpath.
    (tmp_path / "new.cpp").write_text(NEEDS_NEW_LIBSTDCXX)
    build = (tool("gcc16") / "bin/g++", "-shared", "-fPIC", f"-Wl,-rpath,{tool('gcc16')}/lib")
    run(*build, "new.cpp", "-o", "new.so", cwd=tmp_path)
    load = f"import ctypes; ctypes.CDLL('{tmp_path}/new.so')"
    system_first = f"import ctypes; ctypes.CDLL('libstdc++.so.6'); {load}"
    with pytest.raises(AssertionError, match="GLIBCXX"):
        run(installed_wheel, "-c", system_first)
    run(installed_wheel, "-c", f"{EXPLAIN}; {load}")


@pytest.mark.downloads
def test_the_pip_command_that_is_advised_completes_a_bare_torch(machine, wheel):
    python = new_venv(machine.root / "venv")
    (installed,) = machine.stack.site_packages.glob("torch-*.dist-info")
    torch = installed.stem.replace("-", "==")
    run(tool("uv") / "bin/uv", "pip", "install", "--python", python, torch, wheel)
    machine.env = {"PATH": f"{python.parent}:/usr/bin:/bin", "HOME": machine.folder("home")}
    train = ("python", "-B", CHECKOUT / "examples/wkv/train.py")

    failure = machine.command(*train).failed_with("toolkit-not-found")
    (advice,) = set(re.findall(r"(?:\S*python\S* -m |uv )?pip install [^`\n]+", failure.stderr))
    path = f"{python.parent}:{tool('uv')}/bin:{os.environ['PATH']}"
    run(*shlex.split(advice), PATH=path, VIRTUAL_ENV=python.parents[1])
    assert "step 100" in machine.command(*train).succeeded().stdout
