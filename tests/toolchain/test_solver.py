"""Without the extra, the first download fetches py-rattler through the user's own installer."""

import json
import random
import shlex
import zipfile

import pytest

from harness import assert_repaired, faults, tool
from harness.channel import Channel
from harness.installs import Target, write_package
from harness.toolchains import (
    INSTALL,
    install,
    installed,
    leftovers,
    on_a_terminal,
    remove_python_headers,
)

COPY = ".py-rattler-python3.11"
BOTH = [COPY, "python3.11-headers"]
LOAD = f"import torchmend; from wkv_user import *; load_wkv(sources={faults.CPU_SOURCES})"
PROVIDE = """
import pathlib
from torchmend._toolchain import solver
print(solver.provide(pathlib.Path.home() / "toolchains"))
"""


@pytest.fixture(autouse=True)
def _without_the_extra(machine):
    site = machine.stack.site_packages
    machine.hide(site / "rattler", *site.glob("py_rattler-*"))
    remove_python_headers(machine)
    set_index(machine, tool("rattler"))


def set_index(machine, folder):
    """Only files of settings name it, and they forbid any other index."""
    settings = machine.env["HOME"] / ".config"
    machine.write(settings / "pip/pip.conf", f"[install]\nno-index = 1\nfind-links = {folder}\n")
    machine.write(settings / "uv/uv.toml", f"no-index = true\nfind-links = ['{folder}']\n")


def tiny_index(machine, version="0.30.0"):
    """For tests of the installer alone, which need no working solver."""
    name, folder = f"py_rattler-{version}", machine.folder(f"index-{version}")
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("rattler/__init__.py", "")
        metadata = f"Metadata-Version: 2.1\nName: py-rattler\nVersion: {version}\n"
        wheel.writestr(f"{name}.dist-info/METADATA", metadata)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{name}.dist-info/RECORD", "")
    return folder


def fetches(run):
    return [each for each in run.processes if "py-rattler>=0.25" in each.arguments]


def advised_command(text):
    return shlex.split(text.rpartition("run: ")[2])


def test_one_question_covers_it_and_nothing_comes_before_the_answer(machine, channel):
    refused = install(machine).failed_with("no terminal")
    plan = install(machine, "--dry-run", "--yes").succeeded()
    assert "py-rattler (about 30 MB) from your package index" in plan.stdout
    declined = on_a_terminal(machine, "n", *INSTALL).failed_with("nothing was fetched")
    never = machine.python(LOAD, env={"TORCHMEND_DOWNLOAD": "never"}).failed_with("Python.h")
    assert [fetches(run) for run in (refused, plan, declined, never)] == [[]] * 4
    assert channel.requests == []
    assert not (machine.env["HOME"] / ".local").exists()

    agreed = on_a_terminal(machine, "y", *INSTALL).succeeded()
    question, _rest = agreed.stdout.split("[y/N]")
    assert "py-rattler" in question
    assert len(fetches(agreed)) == 1
    assert sorted(leftovers(machine)) == BOTH
    machine.command("python", "-c", "import rattler.client").failed_with("ModuleNotFoundError")
    assert_repaired(machine, "Python.h", "python-header-missing", sources=faults.CPU_SOURCES)

    toolchain = ("torchmend", "toolchain")
    assert "py-rattler" in machine.command(*toolchain, "list").succeeded().stdout
    machine.command(*toolchain, "remove", "python3.11-headers").succeeded()
    again = install(machine, "--dry-run", "--json").succeeded()
    assert json.loads(again.stdout)["packages"] and not fetches(again)
    assert "removed py-rattler" in machine.command(*toolchain, "remove").succeeded().stdout
    assert leftovers(machine) == []


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_advised_commands_work(machine, channel, installer):
    if installer == "uv":
        machine.prepend_path(tool("uv") / "bin")
    set_index(machine, machine.folder("empty"))
    failed = install(machine, "--yes").failed_with(f"error: {installer} cannot fetch py-rattler")
    assert (leftovers(machine), channel.requests) == ([], [])
    command = advised_command(failed.stderr)
    plan = json.loads(install(machine, "--dry-run", "--json").succeeded().stdout)
    assert advised_command(plan["advice"]) == command

    machine.command(*command, "--find-links", tool("rattler")).succeeded()
    plan = json.loads(install(machine, "--dry-run", "--json").succeeded().stdout)
    assert [each["toolchain"] for each in plan["packages"]] == ["python3.11-headers"]


def test_an_index_out_of_reach_is_named_as_that_and_keeps_its_password(machine):
    gone = Channel()
    gone.server_close()
    url = gone.url.replace("//", "//me:hunter2@")
    settings = {"PIP_NO_INDEX": "0", "PIP_FIND_LINKS": machine.bin, "PIP_RETRIES": "1"}
    run = machine.command("python", "-c", PROVIDE, env={**settings, "PIP_INDEX_URL": url})
    assert "hunter2" not in run.failed_with("the index cannot be reached").output


@pytest.mark.parametrize("seed", range(4))
def test_no_setting_of_an_installer_sends_it_elsewhere(machine, seed):
    chance, elsewhere = random.Random(seed), machine.root / "elsewhere"
    settings = {"PIP_USER": "1", "PIP_REQUIRE_VIRTUALENV": "true", "PIP_NO_BINARY": ":all:"}
    settings.update(UV_LINK_MODE="symlink", UV_SYSTEM_PYTHON="1", PYTHONUSERBASE=elsewhere)
    places = ("PIP_PREFIX", "PIP_TARGET", "PIP_ROOT", "PIP_CACHE_DIR", "UV_CACHE_DIR")
    settings.update(dict.fromkeys(places, elsewhere))
    chosen = dict(chance.sample(sorted(settings.items()), 8))
    if seed % 2:
        machine.prepend_path(tool("uv") / "bin")
    set_index(machine, tiny_index(machine))
    machine.command("python", "-c", PROVIDE, env=chosen).succeeded()
    folder = machine.env["HOME"] / "toolchains"
    assert sorted(each.name for each in folder.iterdir()) == [".lock", COPY]
    assert (folder / COPY / "rattler/__init__.py").is_file()
    assert not elsewhere.exists()
    assert list(machine.env["TMPDIR"].iterdir()) == []


def test_a_copy_in_the_environment_serves_unless_it_is_too_old(machine):
    set_index(machine, tiny_index(machine))
    for version, serves in (("0.25.0", True), ("0.9.0", False)):
        site = machine.root / f"site-{version}"
        (wheel,) = tiny_index(machine, version).iterdir()
        zipfile.ZipFile(wheel).extractall(site)
        run = machine.command("python", "-c", PROVIDE, env={"PYTHONPATH": site}).succeeded()
        assert (run.stdout == f"{site}\n", not fetches(run)) == (serves, serves)


def test_with_no_pip_installed_and_then_with_none_at_all(machine):
    set_index(machine, tiny_index(machine))
    machine.hide(machine.stack.site_packages / "pip")
    machine.env["PATH"] = machine.bin
    provide = (machine.stack.python, "-c", PROVIDE)
    (fetch,) = fetches(machine.command(*provide).succeeded())
    (bundled,) = [word for word in fetch.arguments if word.endswith(".whl/pip")]

    (machine.env["HOME"] / "toolchains").rename(machine.root / "earlier")
    machine.hide(bundled.rpartition("/_bundled/")[0])
    command = advised_command(machine.command(*provide).failed_with("no pip or uv").stderr)
    other_python = tool("torch231") / "bin"
    machine.command(*command, env={"PATH": other_python}).succeeded()
    assert not fetches(machine.command(*provide).succeeded())


@pytest.mark.wide
def test_the_release_and_today_share_one_folder(machine, new_machine, channel):
    earlier = new_machine()
    remove_python_headers(earlier)
    earlier.env.update(PYTHONPATH=tool("release"), TORCHMEND_CHANNEL=channel.url)
    earlier.env["XDG_DATA_HOME"] = machine.env["HOME"] / ".local/share"
    earlier.command("python", "-m", *INSTALL, "--yes").succeeded()
    assert_repaired(machine, "Python.h", "python-header-missing", sources=faults.CPU_SOURCES)

    del machine.env["CUDA_HOME"]
    assert len(fetches(install(machine, "--yes").succeeded())) == 1
    assert list(installed(earlier)) == ["cuda-13.2", "python3.11-headers"]


@pytest.mark.wide
def test_of_many_ranks_one_fetches_it(machine, channel):
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    names = [f"load_wkv(name='rank{rank}', " for rank in range(3)]
    ranks = [machine.start_python(LOAD.replace("load_wkv(", name)) for name in names]
    assert sum(len(fetches(rank.wait().succeeded())) for rank in ranks) == 1


@pytest.mark.wide
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_isolated_build_asks_once_and_leaves_the_target_alone(machine, channel, installer):
    target = Target(machine)
    write_package(machine)
    # A package's own settings are not the user's.
    machine.write("pkg/uv.toml", f"no-index = true\nfind-links = ['{tiny_index(machine, '9.0')}']")
    command = ("torchmend", "run", "--", *getattr(target, installer), "./pkg")
    question, _rest = on_a_terminal(machine, "y", *command).succeeded().stdout.split("[y/N]")
    assert "py-rattler" in question
    assert sorted(leftovers(machine)) == BOTH
    assert target.packages == {"tiny"}
