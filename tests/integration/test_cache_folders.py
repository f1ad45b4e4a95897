"""The cache's folder, torch's build folder, and the `cache` command."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import assert_refused, faults, tool

CPU = {"sources": faults.CPU_SOURCES}
LOAD_CPU = f"from wkv_user import *\nload = lambda: load_wkv(sources={faults.CPU_SOURCES})\n"
SETUP_PART = """
import torchmend
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(ext_modules=[CppExtension("kit._C", ["part.cpp"])], cmdclass={"build_ext": BuildExtension})
"""


def cache_command(machine, *words):
    run = machine.command("torchmend", "cache", *words, "--json")
    return json.loads(run.stdout)


@pytest.mark.both_stacks
@pytest.mark.parametrize("is_repaired", [False, True])
def test_a_warm_load_starts_no_process_and_takes_no_lock(machine, is_repaired):
    if is_repaired:
        faults.remove_cudart(machine)
        machine.env["TORCH_CUDA_ARCH_LIST"] = "8.0,3.5"
    cold = machine.load().succeeded()
    (leases,) = machine.cache.glob("*/leases")
    before = leases.stat().st_mtime_ns
    warm = machine.load().succeeded()
    assert warm.processes == []
    assert leases.stat().st_mtime_ns == before
    assert not list(machine.extensions.rglob("lock"))
    assert warm.notices == cold.notices
    assert bool(warm.notices) == is_repaired


def test_a_truncated_library_is_replaced(machine):
    for stock in (True, False):
        os.truncate(machine.load(stock=stock, **CPU).result["file"], 100)
    machine.load(stock=True, **CPU).failed_with("ImportError")
    assert machine.load(**CPU).succeeded().compiles == {}


@pytest.mark.parametrize("name", ["artifact", "entry"])
def test_damaged_entries_are_built_again(machine, name):
    machine.load(**CPU).succeeded()
    shutil.rmtree(machine.extensions)
    for path in machine.cache.rglob(name):
        times = path.stat()
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert sum(machine.load(**CPU).succeeded().compiles.values()) == 2
    assert machine.load(**CPU).succeeded().compiles == {}


def test_opening_the_library_by_torchs_path_does_not_map_it_twice(machine):
    machine.mount_tmpfs(machine.extensions)  # another file system than the cache's
    machine.append("wkv_cpu.cpp", '#include <cstdio>\nstatic int once = std::puts("initialised");')
    script = "import ctypes\nctypes.CDLL(load().__file__)\nctypes.CDLL(None).fflush(None)"
    for _ in ("cold", "warm"):
        assert machine.python(LOAD_CPU + script).succeeded().stdout.count("initialised") == 1


def test_another_build_directory_is_served_from_the_cache(machine):
    machine.load(**CPU).succeeded()
    folder = machine.folder("elsewhere")
    run = machine.load(build_directory=folder, **CPU)
    assert run.result["file"] == str(folder / "wkv.so")
    assert run.compiles == {}
    assert "rule compile" in (folder / "build.ninja").read_text()


def test_stock_torch_does_not_take_our_library_for_its_own(machine):
    shared = {**CPU, "build_directory": machine.folder("shared")}
    assert machine.load(stock=True, extra_cflags=["-DVALUE=1"], **shared).result["value"] == 1
    assert machine.load(extra_cflags=["-DVALUE=2"], **shared).result["value"] == 2
    assert machine.load(stock=True, extra_cflags=["-DVALUE=1"], **shared).result["value"] == 1


def test_a_header_changed_after_loading_asks_for_a_restart(machine):
    script = """
first = load()
open("wkv.h", "a").write("// edited")
second = load()
result = [first.__file__, second.__file__, second.__name__]
"""
    run = machine.python(LOAD_CPU + script)
    assert run.result == [str(machine.extensions / "wkv/wkv.so")] * 2 + ["wkv"]
    assert "wkv.h changed" in run.stderr
    assert "restart" in run.stderr
    assert sum(run.compiles.values()) == 2


def test_a_read_only_cache_filled_ahead_serves_without_compiling(machine):
    machine.load(**CPU).succeeded()
    shutil.rmtree(machine.extensions)
    shutil.move(machine.cache, machine.root / "filled")
    machine.overlay(machine.root / "filled", machine.folder("cache"))
    machine.env["TORCHMEND_NO_COMPILE"] = "1"
    assert machine.load(**CPU).succeeded().processes == []

    missing = {**CPU, "extra_cflags": ["-DVALUE=1"]}
    refused = assert_refused(machine, "cache-miss", **missing)
    assert "the command for wkv_op.cpp changed" in refused.error["text"]
    assert refused.compiles == {}
    del machine.env["TORCHMEND_NO_COMPILE"]
    assert machine.load(**missing).notices == ["permission-denied"]
    assert machine.load(**missing).succeeded().compiles == {}


def test_a_cache_that_others_can_write_is_used_only_when_trusted(machine):
    machine.load(**CPU).succeeded()
    machine.cache.chmod(0o777)
    distrusted = machine.load(**CPU).succeeded()
    assert sum(distrusted.compiles.values()) == 2
    assert "TORCHMEND_CACHE_SHARED=1" in distrusted.stderr
    shutil.rmtree(Path(machine.env["HOME"]) / ".cache/torchmend")
    trusted = machine.load(env={"TORCHMEND_CACHE_SHARED": "1"}, **CPU).succeeded()
    assert (trusted.compiles, trusted.notices) == ({}, [])


def test_the_cap_evicts_the_least_recently_used(machine):
    def load(value):
        return machine.load(extra_cflags=[f"-DVALUE={value}"], **CPU).succeeded()

    load(1)
    one = cache_command(machine, "info")["bytes"]
    machine.env["TORCHMEND_CACHE_SIZE"] = str(int(one * 2.2))
    for value in (2, 1, 3):
        load(value)
    assert cache_command(machine, "info")["bytes"] <= one * 2.2
    assert load(1).processes == []
    load(4)
    assert load(2).compiles


def test_why_names_what_changed(machine):
    machine.load(**CPU).succeeded()
    machine.append("wkv.h", "// edited")
    assert "wkv.h" in cache_command(machine, "why", "wkv")["last_build"]["changed_since"]
    machine.load(**CPU).succeeded()
    build = cache_command(machine, "why", "wkv")["last_build"]
    assert build["reasons"] == [f"{machine.project}/wkv.h changed"]
    assert build["changed_since"] is None
    assert machine.command("torchmend", "cache", "why", "other").status == 1


def test_info_lists_extensions_by_last_use(machine):
    def listed():
        return {each["name"]: each for each in cache_command(machine, "info")["extensions"]}

    assert "no extension is cached" in machine.command("torchmend", "cache", "info").stdout
    for value in (1, 2):
        machine.load(extra_cflags=[f"-DVALUE={value}"], **CPU).succeeded()
    machine.write("package/part.cpp", "int part;")
    machine.write("package/setup.py", SETUP_PART)
    machine.command("sh", "-c", "cd package && python setup.py build_ext").succeeded()
    before = listed()
    assert [
        (name, Path(each["script"]).name, each["libraries"], each["objects"])
        for name, each in before.items()
    ] == [("kit._C", "setup.py", 0, 1), ("wkv", "wkv_user.py", 2, 4)]
    contents = cache_command(machine, "info")["contents"]
    stored = contents["libraries"]["bytes"] + contents["objects"]["bytes"]
    assert sum(each["bytes"] for each in before.values()) == stored
    assert listed() == before

    assert machine.load(extra_cflags=["-DVALUE=1"], **CPU).processes == []
    assert list(listed()) == ["wkv", "kit._C"]
    lines = machine.command("torchmend", "cache", "info").stdout.splitlines()
    assert re.fullmatch(r"wkv +[\d.]+ .iB +just now +2 +\d\S+ +/\S+/wkv_user.py", lines[1])
    assert (
        "`torchmend cache why wkv`?" in machine.command("torchmend", "cache", "why", "wvk").stdout
    )


def test_info_names_a_library_that_the_release_built(machine):
    machine.load(env={"PYTHONPATH": tool("release")}, **CPU).succeeded()
    (extension,) = cache_command(machine, "info")["extensions"]
    assert (extension["name"], extension["libraries"], extension["script"]) == ("wkv", 1, None)


def test_clean_removes_every_entry_and_nothing_else(machine):
    def files_in(*folders):
        return {path for folder in folders for path in folder.rglob("*") if path.is_file()}

    machine.load(**CPU).succeeded()
    ours = machine.cache / "format-1"
    # These look just like entries, so only their place tells that they are not ours.
    shutil.copytree(ours, machine.cache / "format-2")
    shutil.copytree(ours, machine.cache, dirs_exist_ok=True)
    folders = (machine.cache, machine.project, machine.extensions)
    others = files_in(*folders) - files_in(ours)
    artifacts = list(ours.rglob("artifact"))
    assert artifacts
    for artifact in artifacts:
        artifact.with_name("link").symlink_to(machine.project)
    size = sum(artifact.stat().st_size for artifact in artifacts)

    assert cache_command(machine, "clean")["freed_bytes"] >= size
    assert [path for path in artifacts if path.exists()] == []
    assert [path for path in others if not path.exists()] == []
    assert cache_command(machine, "info")["bytes"] == 0


def test_with_compiling_forbidden_a_cached_library_that_cannot_load_says_why(machine):
    machine.write("helper.cpp", "int helper() { return 1; }")
    machine.command("g++", "-shared", "helper.cpp", "-o", "libhelper.so").succeeded()
    machine.append("wkv_cpu.cpp", "int helper();\nstatic int used = helper();")
    arguments = {**CPU, "extra_ldflags": [f"-L{machine.project}", "-lhelper"]}
    machine.load(env={"LD_LIBRARY_PATH": machine.project}, **arguments).succeeded()
    machine.env["TORCHMEND_NO_COMPILE"] = "1"
    assert (
        "ImportError"
        in assert_refused(machine, "runtime-library-not-found", **arguments).error["types"]
    )


@pytest.mark.parametrize("opened", ["libraries", "libraries/*", "libraries/*/*/artifact"])
def test_nothing_is_loaded_through_a_folder_that_others_can_write(machine, opened):
    machine.load(**CPU).succeeded()
    (path,) = machine.cache.glob(f"format-1/{opened}")
    path.chmod(0o777)
    assert_refused(machine, "cache-miss", env={"TORCHMEND_NO_COMPILE": "1"}, **CPU)
    machine.load(**CPU).succeeded()
    assert machine.load(**CPU).succeeded().processes == []


def test_the_cache_in_the_temporary_folder_is_read_and_cleaned(machine):
    del machine.env["TORCHMEND_CACHE_DIR"]
    home, machine.env["HOME"] = machine.env["HOME"], machine.root / "read-only"
    machine.mount_tmpfs(machine.env["HOME"], "ro")
    assert machine.load(**CPU).succeeded().notices == ["permission-denied"]
    for each in (machine.env["HOME"], home):
        run = machine.load(env={"TORCHMEND_NO_COMPILE": "1", "HOME": each}, **CPU)
        assert run.succeeded().compiles == {}
    machine.env["HOME"] = home
    assert list(machine.env["TMPDIR"].rglob("artifact"))
    assert cache_command(machine, "clean")["freed_bytes"] > 0
    assert not list(machine.env["TMPDIR"].rglob("artifact"))
