"""The recipes of docs/team-cache.md, with users who have their own IDs."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import Machine, faults
from harness.packages import import_installed, pip_install, write_setup
from harness.stacks import require
from harness.users import become, folders_named_in, install_own_torch

pytestmark = pytest.mark.wide

LAB = 60000
BOTH = {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}
LOAD = "import torchmend; from wkv_user import *; print(checked_facts(load_wkv({}))['value'])"


@pytest.fixture
def host():
    """A folder that every user can reach, which pytest's own is not."""
    require(os.geteuid() == 0, "root, to run as other users")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def new_user(stack, shared_fixtures, host):
    users = []

    def make(name):
        users.append(Machine(stack, host / name, shared_fixtures))
        users[-1].env["CUDA_HOME"] = users[-1].make_toolkit()
        return users[-1]

    yield make
    for user in users:
        user.close()


@pytest.fixture
def lab(host, new_user):
    """Two members, whose umasks let nobody in."""
    folder = host / "torchmend"
    subprocess.run(["install", "-d", "-g", str(LAB), "-m", "2770", folder], check=True)
    alice, bob = new_user("alice"), new_user("bob")
    install_own_torch(bob, "site")
    for number, user in enumerate((alice, bob), LAB + 1):
        user.env.update(TORCHMEND_CACHE_DIR=folder, TORCHMEND_CACHE_SHARED="1")
        user.env["TORCHMEND_CACHE_SIZE"] = "50G"
        become(user, number, group=LAB, umask="077")
    return alice, bob


def start_load(user, arguments=""):
    return user.start_command(*user.login, "python", "-c", LOAD.format(arguments))


def load(user):
    return start_load(user).wait().succeeded()


def test_a_labs_shared_folder(lab):
    alice, bob = lab
    assert load(alice).compiles == BOTH
    run = load(bob)
    assert (run.stdout, run.compiles, run.notices) == ("0\n", {}, [])
    assert folders_named_in(bob.extensions / "wkv/wkv.so", alice) == []

    for user, compiles in ((bob, {"wkv_op.cpp": 1}), (alice, {})):
        user.write("wkv_op.cpp", "#define VALUE 2\n" + (user.project / "wkv_op.cpp").read_text())
        run = load(user)
        assert (run.stdout, run.compiles, run.notices) == ("2\n", compiles, [])

    folder = bob.env["TORCHMEND_CACHE_DIR"]
    assert {file.stat().st_uid for file in folder.rglob("artifact")} == {LAB + 1, LAB + 2}
    bob.command(*bob.login, "torchmend", "cache", "clean").succeeded()
    assert list(folder.rglob("artifact")) == []


def test_a_member_waits_for_anothers_build_of_the_same_files(lab, host):
    alice, bob = lab
    bob.env.update(CUDA_HOME=alice.env["CUDA_HOME"], PYTHONPATH=None)
    gate = f'case "$*" in *wkv_cpu.cpp*) until [ -e {host}/go ]; do sleep 0.1; done;; esac\n'
    compiler = alice.write_program("c++", gate + 'exec /usr/bin/c++ "$@"')
    alice.env["CXX"] = bob.env["CXX"] = compiler
    arguments = f"sources={[str(alice.project / name) for name in faults.CPU_SOURCES]}"
    first = start_load(alice, arguments)
    first.wait_until(lambda: first.compiles)
    second = start_load(bob, arguments)
    second.wait_until(lambda: "waiting for process" in second.stderr or second.compiles)
    (host / "go").touch()
    assert first.wait().succeeded().stdout == second.wait().succeeded().stdout == "0\n"
    assert second.compiles == {}


def test_a_ci_cache(machine, new_machine):
    second = new_machine()
    install_own_torch(second)
    for job in (machine, second):
        job.env.update(TORCHMEND_CACHE_DIR=job.project / ".torchmend", TORCHMEND_CACHE_SHARED="1")
        job.env["CUDA_HOME"] = job.make_toolkit()
        write_setup(job)
    assert pip_install(machine).succeeded().compiles == BOTH
    archive = machine.root / "saved.tar"
    machine.command("tar", "-cf", archive, ".torchmend").succeeded()
    second.command("tar", "-xf", archive).succeeded()
    shutil.rmtree(machine.project)

    run = pip_install(second).succeeded()
    assert (run.compiles, run.notices) == ({}, [])
    assert import_installed(second)["architectures"] == [80]


def test_an_image_build(new_user, host):
    build, container = new_user("build"), new_user("container")
    for each in (build, container):
        each.env.update(TORCHMEND_CACHE_DIR="/opt/torchmend", TORCHMEND_CACHE_SHARED="1")
        each.env["TORCH_CUDA_ARCH_LIST"] = "9.0"
    become(build, 0, umask="022")
    assert load(build).compiles == BOTH

    # A layer is a tar file, which keeps only the whole seconds of a file's time.
    install_own_torch(container, "site")
    become(container, LAB + 1)
    subprocess.run(["tar", "-C", build.opt, "-cf", host / "layer.tar", "."], check=True)
    subprocess.run(["tar", "-C", container.opt, "-xf", host / "layer.tar"], check=True)
    run = load(container)
    assert (run.stdout, run.compiles, run.notices) == ("0\n", {}, ["permission-denied"])

    container.append("wkv_op.cpp", "// edited")
    assert load(container).compiles == {"wkv_op.cpp": 1}
    assert list(container.env["HOME"].glob(".cache/torchmend/*/objects/*"))
