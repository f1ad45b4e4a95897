"""A project that was written for another CUTLASS. Tiny stand-ins keep these builds short."""

import json
import random
import zipfile

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, faults, tool
from harness.packages import import_installed, pip_install, write_setup
from harness.toolchains import install, installed, leftovers

CODE = "dependency-version"
WHEEL = "cutlass_library/source"


def files_of(version, names):
    """Each of its headers mentions, in a comment, a name that it may lack."""
    numbers = zip(("MAJOR", "MINOR", "PATCH"), version.split("."))
    members = "".join(f"struct {name} {{}}; " for name in names)
    return {
        "include/cutlass/version.h": "".join(f"#define CUTLASS_{k} {n}\n" for k, n in numbers),
        "include/cutlass/cutlass.h": "#include <cutlass/version.h>\n#include <cute/tensor.hpp>\n",
        "include/cute/tensor.hpp": f"// Old is gone.\nnamespace cute {{ {members}}}\n",
        "tools/util/include/cutlass/util/host_tensor.h": "",
    }


def put(machine, root, version, *names):
    for name, text in files_of(version, names).items():
        machine.write(f"{root}/{name}", text)
    return machine.project / root / "include"


def use(machine, *names, version=None):
    """Gives the project a CUTLASS of its own, which has none of the names."""
    uses = "".join(f"cute::{name} a_{name};\n" for name in names)
    machine.append("wkv_cpu.cpp", f"#include <cutlass/cutlass.h>\n{uses}")
    if version:
        check = f"#if CUTLASS_MINOR != {version.split('.')[1]}\n#error mixed\n#endif"
        guard = "#include <cutlass/cutlass.h>\n#if CUTLASS_MINOR != 8\n{}\n#endif"
        machine.append("wkv_op.cpp", guard.format(check))
    own = put(machine, "cutlass", "3.8.0", "Common")
    return {"sources": faults.CPU_SOURCES, "extra_include_paths": [own]}


def offer(machine, releases):
    """Makes a folder of wheels the only index."""
    index = machine.folder("index")
    for version, names in releases.items():
        name = f"nvidia_cutlass-{version}.0"
        with zipfile.ZipFile(index / f"{name}-py3-none-any.whl", "w") as wheel:
            for file, text in files_of(version, names).items():
                wheel.writestr(f"{WHEEL}/{file}", text)
            head = f"Metadata-Version: 2.1\nName: nvidia-cutlass\nVersion: {version}.0\n"
            wheel.writestr(f"{name}.dist-info/METADATA", head + "Requires-Dist: absent\n")
            wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}.dist-info/RECORD", "")
    machine.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=index)
    machine.write(
        machine.env["HOME"] / ".config/uv/uv.toml", f"no-index = true\nfind-links = ['{index}']\n"
    )


def test_the_newest_installed_copy_that_has_the_names_serves_every_file(machine):
    arguments = use(machine, "Old", "Older", version="3.2.0")
    put(machine, machine.opt / "cutlass-a", "3.1.0", "Old", "Older")
    put(machine, machine.opt / "cutlass-b", "3.5.0", "Old")
    put(machine, machine.usr_local, "3.2.0", "Old", "Older")
    # Nothing else of a shared folder may come before the project's headers.
    machine.write(machine.usr_local / "include/Python.h", "#error exposed\n")
    run = assert_repaired(machine, "Old", CODE, **arguments)
    assert "built with CUTLASS 3.2.0, from /usr/local/include" in run.stderr
    assert all("/views/" in " ".join(run.compile_commands(each)[-1]) for each in faults.CPU_SOURCES)


def test_the_permanent_fix_works_with_stock_torch(machine):
    arguments = use(machine, "Old")
    machine.env["CUTLASS_PATH"] = put(machine, "../other", "3.1.0", "Old").parent
    (repair,) = machine.load(**arguments).succeeded().report["repairs"]
    folders = repair["permanent_fix"].removeprefix("put ").partition(" first")[0].split(" and ")
    arguments["extra_include_paths"][:0] = folders
    machine.load(stock=True, **arguments).succeeded()
    assert repair["permanent_fix"] in machine.command("torchmend", "patch").stderr


def test_a_project_whose_copy_has_its_names_keeps_that_copy(machine):
    put(machine, machine.opt / "cutlass", "4.0.0", "Common")
    assert_healthy(machine, **use(machine, "Common"))


def test_a_missing_cutlass_is_found_in_its_wheel_unless_git_can_fetch_the_pinned_one(machine):
    machine.append("wkv_cpu.cpp", "#include <cutlass/util/host_tensor.h>")
    put(machine, f"../site/{WHEEL}", "3.5.1")
    machine.env["PYTHONPATH"] = machine.root / "site"
    machine.write(".gitmodules", "[submodule]\npath = cutlass\n")
    (machine.project / "cutlass").mkdir()
    arguments = {"sources": faults.CPU_SOURCES, "extra_include_paths": ["cutlass/include"]}
    assert_repaired(machine, "host_tensor.h: No such file", "header-missing", **arguments)
    (machine.project / ".git").mkdir()
    machine.append("wkv_cpu.cpp", "// edited")
    error = assert_refused(machine, "header-missing", **arguments).error
    assert "git submodule update" in error["text"]


@pytest.mark.parametrize(("seed", "installer"), [(0, "pip"), (1, "uv")])
def test_the_advised_command_fetches_the_newest_release_that_has_the_names(
    machine, seed, installer
):
    if installer == "uv":
        machine.env["UV"] = tool("uv") / "bin/uv"
    choose = random.Random(seed)
    releases = {f"3.{n}.0": choose.sample(["Old", "Older", "Other"], 2) for n in (10, 9, 4)}
    releases["3.3.0"] = ["Old", "Older"]
    newest = next(version for version, names in releases.items() if "Other" not in names)
    offer(machine, releases)
    arguments = use(machine, "Old", "Older", version=newest)
    assert "toolchain install" in assert_refused(machine, CODE, **arguments).error["text"]
    assert "a CUTLASS with Old, Older" in install(machine, "--dry-run").succeeded().stdout
    assert leftovers(machine) == []
    fetch = install(machine, "--yes", "--json").succeeded()
    assert f"with {installer}" in fetch.stderr
    report = json.loads(fetch.stdout)
    assert report["installed"] == leftovers(machine) == [f"cutlass-{newest}"]
    assert machine.load(**arguments).succeeded().repairs == [CODE]


def test_a_name_that_no_release_has_leaves_nothing_behind(machine):
    machine.env["UV"] = tool("uv") / "bin/uv"
    offer(machine, {"3.4.0": ["Old"], "3.3.0": ["Old"]})
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    error = assert_refused(machine, CODE, **use(machine, "Odl")).error
    assert "CUTLASS 3.8.0 was used" in error["text"]
    assert "of nvidia-cutlass 3.4.0, 3.3.0, none is a CUTLASS with Odl" in error["text"]
    assert leftovers(machine) == []
    assert "nothing is missing" in install(machine, "--yes").succeeded().stdout


@pytest.mark.wide
def test_pip_installs_a_package_after_the_download(machine):
    offer(machine, {"3.3.0": ["Old"]})
    machine.env["TORCHMEND_DOWNLOAD"] = "always"
    machine.append("wkv_cuda.cu", "#include <cutlass/cutlass.h>\ncute::Old old;")
    write_setup(machine, include_dirs=[put(machine, "cutlass", "3.8.0")])
    assert CODE in pip_install(machine).succeeded().notices
    assert import_installed(machine)["name"] == "wkv"
    assert installed(machine)["cutlass-3.3.0"]["kind"] == "cutlass"
