"""torchmend is installed once, as a tool, and works on environments of other Python versions."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import faults, tool
from harness.fake_index import NEW, OLD, Environment, Index
from harness.installs import CALL_SAMPLER, write_package
from harness.porting import add_cuda_libraries
from harness.run import wait_until_gone
from harness.stacks import CHECKOUT, STACKS

pytestmark = pytest.mark.stacks("torch231")  # its Python is 3.9, and the tool's is 3.11

OURS = ("torchmend", "charset_normalizer", "ninja", "packaging", "rattler", "py_rattler", "tomli")
LOAD = f"""
import os, sys
sys.path.insert(0, "")
from wkv_user import *
def load(name="wkv"):
    return checked_facts(load_wkv(name, {faults.CPU_SOURCES!r}))
"""
CALLS = """
import gc, os, random, threading
from torchmend import _core
from torchmend._api.session import open_session

def draw(seed):
    pick = random.Random(seed).choice
    parts = ["-i", "--index-url=", "a b", "\\u00e9", "\\udcff", "", "x" * 70_000, "--no-index"]
    words = [pick(parts) + pick(parts[2:6]) for _ in range(pick(range(6)))]
    request = _core.Request(name=pick(parts), commands=[words])
    try:
        error = open_session().write_inline_source("/dev/null/" + pick(parts[2:6]), "a.cpp", b"")
    except OSError as raised:
        error = type(raised).__name__, raised.errno, raised.filename
    report = open_session().python_repair("ninja-not-found", pick(parts), "change", "fix")
    is_report = isinstance(report, _core.Report), isinstance(request, _core.Report)
    copy = request.copy()
    return _core.index_options(words), copy.commands, copy.name, error, report.notices(), is_report

found = {}
def work(start):
    found.update((seed, draw(seed)) for seed in range(start, 60, 4))
threads = [threading.Thread(target=work, args=(each,)) for each in range(4)]
[each.start() for each in threads], [each.join() for each in threads]
assert len(found) == 60

# A forked child keeps an object that its parent has dropped since.
kept, (wait, go) = _core.Request(name="kept"), os.pipe()
if os.fork() == 0:
    os.read(wait, 1)
    os._exit(0 if kept.name == "kept" and draw(1) == found[1] else 1)
del kept
draw(2), os.write(go, b".")
assert os.wait()[1] == 0
print(ascii(sorted(found.items())))
"""


@pytest.fixture
def torchmend(machine):
    """An environment that has torchmend and no torch, and of which only the command is on PATH."""
    (machine.bin / "torchmend").symlink_to(tool("dev") / "bin/torchmend")
    machine.env["PATH"] = f"{machine.bin}:/usr/bin:/bin:{tool('uv')}/bin"


def environment(machine, stack=None, folder=".venv"):
    """It has the stack's torch, and neither torchmend nor anything that torchmend needs."""
    stack, prefix = stack or machine.stack, machine.project / folder
    machine.command("uv", "venv", "--python", stack.python, prefix).succeeded()
    (site,) = prefix.glob("lib/python*/site-packages")
    for each in stack.site_packages.iterdir():
        if not each.name.startswith(OURS) and not (site / each.name).exists():
            (site / each.name).symlink_to(each)
    return prefix / "bin/python"


def script(machine, python, text):
    return "torchmend", "run", "--", python, machine.write("job.py", LOAD + text)


def servers_of(run):
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            is_of_run = os.getsid(int(folder.name)) == run.process.pid
            if is_of_run and b"torchmend._remote.server" in (folder / "cmdline").read_bytes():
                yield int(folder.name)
        except OSError:
            continue


def test_pip_is_lent_torch_and_repaired(machine, torchmend):
    python = environment(machine)
    write_package(machine)
    links = ("--no-index", "-f", tool("wheelhouse"))
    machine.env.update(CXX="no-such-g++", CFLAGS="-O0 -g0")
    install = ("python", "-m", "pip", "install", *links, "./pkg")
    run = machine.command("torchmend", "run", "--python", ".venv", "--", *install).succeeded()
    assert {"build-isolation", "compiler-not-found"} <= set(run.notices)
    machine.command(python, "-c", "import torch, tiny").succeeded()
    machine.command(python, "-c", "import torchmend").failed_with("No module named")
    for server in servers_of(run):
        wait_until_gone(server)


def test_calls_give_what_the_module_gives_in_threads_and_after_a_fork(machine, torchmend):
    own, other = (
        machine.command("torchmend", "run", "--", tool(name) / "bin/python", "-c", CALLS)
        for name in ("builder3.11", "builder3.9")
    )
    assert other.succeeded().stdout == own.succeeded().stdout
    assert "NotADirectoryError" in own.stdout


def test_which_environment_is_worked_on(machine, torchmend):
    def chosen(*options, **env):
        run = machine.command("torchmend", "rebuild", *options, env=env)
        return run.failed_with("torch is not installed for").stderr.split()[-1]

    names = ("active", "conda", "base", ".venv", "given")
    active, conda, base, venv, given = folders = [machine.project / name for name in names]
    for folder in folders:
        machine.command("uv", "venv", "-p", tool("builder3.9"), folder).succeeded()
    in_base = {"CONDA_PREFIX": base, "CONDA_DEFAULT_ENV": "base"}
    assert chosen("--python", "given", VIRTUAL_ENV=active) == f"{given}/bin/python"
    assert chosen(VIRTUAL_ENV=active, CONDA_PREFIX=conda) == f"{active}/bin/python"
    assert chosen(CONDA_PREFIX=conda) == f"{conda}/bin/python"
    assert chosen(**in_base) == f"{venv}/bin/python"
    for wrong, reason in (("no/such", "neither a Python"), ("/bin/true", "does not answer")):
        assert (
            machine.command("torchmend", "doctor", "--python", wrong).failed_with(reason).status
            == 2
        )


def test_a_python_in_the_command_outranks_the_projects_venv(machine, torchmend):
    environment(machine, STACKS["newest"])
    python = environment(machine, folder="named")
    right, _ = machine.install_toolkit(), machine.install_toolkit("13.2")
    show = ("-c", "import os; print(os.environ['CUDA_HOME'])")
    run = machine.command("torchmend", "run", "--", python, *show, env={"CUDA_HOME": "/absent"})
    assert run.succeeded().stdout == f"{right}\n"


def test_naming_an_environment_does_not_make_uv_replace_the_projects(machine, torchmend):
    for name, folder in (("builder3.11", ".venv"), ("builder3.9", "named")):
        machine.command("uv", "venv", "-p", tool(name), folder).succeeded()
    machine.write("pyproject.toml", '[project]\nname="a"\nversion="1"\nrequires-python=">=3.9"')
    kept = machine.write(".venv/kept", "")
    machine.command("torchmend", "run", "--python", "named", "uv", "sync", "--offline").succeeded()
    assert kept.exists()


def test_a_failed_import_advises_rebuild_only_where_that_reaches(machine, torchmend):
    source = machine.write("op.cpp", "namespace c10 { void gone(); }\nvoid f() { c10::gone(); }")
    library = machine.folder("site-packages/ext") / "_ops.so"
    machine.command("g++", "-shared", "-fPIC", source, "-o", library).succeeded()
    machine.env["PYTHONPATH"] = library.parents[1]
    for folder in (".venv", "other"):
        machine.command("uv", "venv", "-p", tool("builder3.9"), folder).succeeded()
        run = machine.command("torchmend", "run", f"{folder}/bin/python", "-c", "import ext._ops")
        run.failed_with("error[torch-abi-mismatch]")
        assert ("run `torchmend rebuild`" in run.stderr) == (folder == ".venv")


def test_a_torch_that_only_its_pythons_finder_knows_is_found(machine, torchmend):
    """As after `pip install -e .` in torch's sources."""
    machine.command("uv", "venv", "-p", tool("builder3.9")).succeeded()
    init = machine.write("sources/torch/__init__.py", "")
    machine.write("sources/torch/version.py", "__version__ = '2.3.0a0'")
    finder = f"""
        import importlib.util, sys
        class Finder:
            def find_spec(name, path, target=None):
                if name == "torch":
                    return importlib.util.spec_from_file_location(name, {str(init)!r})
        sys.meta_path.append(Finder)
    """
    machine.write(".venv/lib/python3.9/site-packages/finder.py", finder)
    machine.write(".venv/lib/python3.9/site-packages/finder.pth", "import finder")
    assert "torch 2.3.0a0 in" in machine.command("torchmend", "rebuild").succeeded().stdout


@pytest.mark.wide
def test_doctor(machine, torchmend):
    python = environment(machine)
    faults.put_gcc16_first(machine)
    found = json.loads(machine.command("torchmend", "doctor", "--json").succeeded().stdout)
    assert (found["python"]["path"], found["python"]["version"][:4]) == (str(python), "3.9.")
    assert found["torch"]["version"].startswith("2.3.1")
    assert found["trial"]["ok"] and found["setup_py"]["ok"]
    assert "compiler-too-new" in [each["code"] for each in found["repairs"]]


@pytest.mark.wide
@pytest.mark.parametrize("installer", ["python -m pip", "uv pip"])
def test_rebuild(machine, torchmend, installer):
    index = Index(machine)
    index.add_extension("ext")
    target = Environment(machine)
    target.run(f"{installer} install ext").succeeded()
    target.shell(f"uv pip install torch=={NEW}").succeeded()
    command = f"torchmend rebuild --yes --python {target.prefix} ext"
    target.shell(command, VIRTUAL_ENV=None, PATH=machine.env["PATH"]).succeeded()
    index.stop()
    assert target.builds == [f"ext {OLD}", f"ext {NEW}"]
    assert target.loads("ext")


@pytest.mark.wide
def test_pip_of_another_environment_installs_into_the_named_one(machine, torchmend):
    index = Index(machine)
    index.add_extension("ext")
    target = Environment(machine)
    machine.prepend_path(STACKS["torch231"].python.parent)  # a newer pip does not run on 3.9
    words = (machine.bin / "torchmend", "run", "--python", target.python, "pip", "install", "ext")
    machine.command(*words, env={"BUILD_LOG": target.log}).succeeded()
    index.stop()
    assert target.packages() == ["ext-1.0", "jinja2-1.0", f"torch-{OLD}"]


@pytest.fixture
def stalled(machine, torchmend):
    """Starts a script, and returns once its compiler runs. That waits until `go` exists."""
    compiler = machine.write_program(
        "slow-g++",
        f"""
        case "$*" in *wkv_op.cpp*) [ -e {machine.project}/go ] || {{
            echo $$ > {machine.project}/pid.new; mv {machine.project}/pid.new {machine.project}/pid
            exec sleep 600; }};; esac
        exec g++ "$@"
        """,
    )
    machine.env.update(CXX=compiler, TORCHMEND_SPEED="off")
    python, mark = environment(machine), machine.project / "pid"

    def start(text):
        run = machine.start_command(*script(machine, python, text))
        run.wait_until(mark.exists)
        (machine.project / "go").touch()
        return run, int(mark.read_text())

    return start


@pytest.mark.wide
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "as a terminal does"])
def test_an_interrupt_stops_the_build_and_the_next_one_works(stalled, send):
    run, compiler = stalled("try:\n load()\nexcept KeyboardInterrupt:\n print(load()['name'])")
    send(run.process.pid, signal.SIGINT)
    assert run.wait().succeeded().stdout == "wkv\n"
    assert "warning" not in run.stderr
    wait_until_gone(compiler)


@pytest.mark.wide
def test_nothing_outlives_a_killed_program(stalled):
    run, compiler = stalled("load()")
    (server,) = servers_of(run)
    run.process.kill()
    wait_until_gone(compiler)
    wait_until_gone(server)


@pytest.mark.wide
def test_a_forked_worker_goes_on_after_its_parent_is_killed(machine, stalled):
    run, compiler = stalled(
        "import time, torch.utils.cpp_extension\n"
        "parent = os.getpid()\n"
        "if os.fork() == 0:\n"
        "    while os.getppid() == parent: time.sleep(0.05)\n"
        "print(load()['name'], flush=True)"
    )
    (server,) = servers_of(run)
    run.process.kill()
    wait_until_gone(compiler)
    wait_until_gone(server)
    assert run.stdout == "wkv\n"


@pytest.mark.wide
def test_a_killed_core_leaves_the_build_to_stock_torch(machine, stalled):
    (machine.bin / "ninja").symlink_to(tool("dev") / "bin/ninja")
    run, _ = stalled("print(load()['name'], load('second')['name'])")
    os.kill(*servers_of(run), signal.SIGKILL)
    assert run.wait().succeeded().stdout == "wkv second\n"
    assert run.stderr.count("building as stock torch does") == 1


@pytest.mark.wide
@pytest.mark.stacks("torch231", "newest-python")
@pytest.mark.parametrize("installer", ["python -m pip", "uv pip"])
def test_a_real_old_release_with_only_uv_tool_install(machine, torchmend, installer):
    wheel = max(CHECKOUT.glob("build/tools/python3.11/dist/*.whl"), key=os.path.getmtime)
    (machine.bin / "torchmend").unlink()
    places = {"UV_TOOL_DIR": machine.root / "tools", "UV_TOOL_BIN_DIR": machine.bin}
    as_tool = [tool("uv") / "bin/uv", "tool", "install", "--python", tool("builder3.11"), wheel]
    subprocess.run(as_tool, env={**os.environ, **places}, check=True)  # it needs the index

    python = environment(machine)
    add_cuda_libraries(machine)
    machine.env.update(VIRTUAL_ENV=python.parents[1], CFLAGS="-O0 -g0", CXXFLAGS="-O0 -g0")
    machine.prepend_path(python.parent)
    links = ("--no-index", "-f", tool("sdists"), "-f", tool("wheelhouse"), "--no-deps")
    command = (*installer.split(), "install", *links, "spatial-correlation-sampler==0.0.8")
    machine.command(*command).failed_with("No module named 'torch'")
    run = machine.command("torchmend", "run", "--", *command).succeeded()
    assert {"build-isolation", "torch-api-removed"} <= set(run.notices)
    machine.command(python, "-c", CALL_SAMPLER).succeeded()
    assert "every package fits" in machine.command("torchmend", "rebuild").succeeded().stdout
