"""A shared cache serves a user whose project, torch and toolkit all lie elsewhere."""

import shutil
import stat
from pathlib import Path

import pytest

from harness import faults, tool
from harness.miniature import Miniature
from harness.packages import build_ext, import_installed, write_setup
from harness.users import folders_named_in, install_own_torch

NAMES_ITSELF = 'extern "C" const char* {}() {{ return __FILE__; }}'
BUILD_STRINGS = """
#include <caffe2/core/macros.h>
const char* build_strings[][2] = CAFFE2_BUILD_STRINGS;
"""
OWN_FILE = """
import ctypes
from wkv_user import *
library = ctypes.CDLL(checked_facts(load_wkv(**{arguments!r}))["file"])
library.own_file.restype = ctypes.c_char_p
result = library.own_file().decode()
"""


@pytest.fixture
def team(machine, new_machine):
    """Two users, each with a checkout and a toolkit."""
    second = new_machine()
    for user in (machine, second):
        user.env.update(TORCHMEND_CACHE_DIR=machine.cache, TORCHMEND_CACHE_SHARED="1")
        user.env["CUDA_HOME"] = user.make_toolkit()
    return machine, second


def compilers(run):
    """The files that were compiled, and cicc, which the launcher may start without nvcc."""
    return set(run.succeeded().compiles) | {p.name for p in run.processes if p.name == "cicc"}


def test_a_second_user_only_links_and_gets_none_of_the_firsts_folders(team):
    first, second = team
    headers = install_own_torch(second)
    for user in team:
        user.append("wkv_op.cpp", "#include <c10/macros/Export.h>\n" + NAMES_ITSELF.format("own"))
        user.append("wkv_cuda.cu", NAMES_ITSELF.format("own_kernel"))
    flags = {"extra_cflags": ["-g"], "extra_cuda_cflags": ["-lineinfo", "--no-compress"]}
    assert compilers(first.load(**flags)) == {"wkv_op.cpp", "cicc"}
    run = second.load(**flags).succeeded()
    assert (compilers(run), run.notices) == (set(), ["path-unsupported"])  # "own site" has a space
    assert folders_named_in(run.result["file"], first) == []

    with (headers / "c10/macros/Export.h").open("a") as header:
        header.write("// patched\n")
    shutil.rmtree(second.extensions)
    assert compilers(second.load(**flags)) == {"wkv_op.cpp"}


def test_only_a_shared_cache_shortens_the_paths_in_an_object(machine):
    machine.append("wkv_op.cpp", NAMES_ITSELF.format("own_file"))
    script = OWN_FILE.format(arguments={"sources": faults.CPU_SOURCES})
    assert machine.python(script, env={"TORCHMEND_CACHE_SHARED": "1"}).result == "./wkv_op.cpp"
    assert machine.python(script, env={"TORCHMEND_NO_COMPILE": "1"}).result == "./wkv_op.cpp"
    assert machine.python(script).result == machine.python(script, stock=True).result


@pytest.mark.wide
def test_a_setup_py_gets_stock_paths_back_once_the_cache_is_private(machine):
    machine.append("wkv_op.cpp", NAMES_ITSELF.format("own_file"))
    write_setup(machine, sources=faults.CPU_SOURCES)
    for is_shared in (True, False):
        machine.env["TORCHMEND_CACHE_SHARED"] = str(int(is_shared))
        build_ext(machine).succeeded()
        content = Path(import_installed(machine)["file"]).read_bytes()
        assert (bytes(machine.project / "wkv_op.cpp") in content) != is_shared


def test_a_second_user_builds_a_setup_py_and_repeats_no_failed_compile(team):
    first, second = team
    for user in team:
        user.append("wkv_op.cpp", "float largest() { return FLT_MAX; }")
        write_setup(user)
    built = build_ext(first).succeeded()
    assert built.compiles["wkv_op.cpp"] == 2
    run = build_ext(second).succeeded()
    assert (run.compiles, run.notices) == ({}, built.notices)
    assert str(first.root) not in run.output
    assert folders_named_in(import_installed(second)["file"], first) == []


def test_a_header_with_an_absolute_path_is_the_same_file_for_everyone(team):
    first, second = team
    for user in team:
        user.write("value.h", "#define VALUE 5\n")
        header = user.project / "wkv.h"
        header.write_text(f'#include "{first.project}/value.h"\n{header.read_text()}')
    assert first.load(sources=faults.CPU_SOURCES).result["value"] == 5
    first.write("value.h", "#define VALUE 6\n")
    assert second.load(sources=faults.CPU_SOURCES).result["value"] == 6


def test_a_folder_in_a_macro_is_the_users_own(team):
    for user in team:
        user.append("wkv_op.cpp", 'extern "C" const char* own_file() { return NAME_OF(HERE); }')
        arguments = {"sources": faults.CPU_SOURCES, "extra_cflags": [f"-DHERE={user.project}"]}
        assert user.python(OWN_FILE.format(arguments=arguments)).result == str(user.project)


@pytest.mark.wide
def test_device_code_with_debug_information_is_not_handed_on(team):
    first, second = team
    first.load(extra_cuda_cflags=["-G"]).succeeded()
    assert second.load(extra_cuda_cflags=["-G"]).succeeded().compiles == {"wkv_cuda.cu": 1}


@pytest.mark.wide
def test_an_object_for_link_time_optimisation_is_not_handed_on(team):
    first, second = team
    arguments = {"sources": faults.CPU_SOURCES, "extra_cflags": ["-g", "-flto"]}
    first.load(**arguments).succeeded()
    assert folders_named_in(second.load(**arguments).result["file"], first) == []


def move_conda_environment(user, source, name, *rewritten):
    """Shows it in another folder, which is written into these of its files as conda does."""
    prefix = user.folder(name)
    user.bind(source, prefix)
    for pattern in rewritten:
        (file,) = source.glob(pattern)
        text = file.read_bytes()
        assert bytes(source) in text
        (user.root / file.name).write_bytes(text.replace(bytes(source), bytes(prefix)))
        user.bind(user.root / file.name, user.write(prefix / file.relative_to(source), ""))
    return prefix


@pytest.mark.wide
@pytest.mark.stacks("torchcpu")
def test_conda_environments_share_although_conda_writes_their_folders_into_files(new_machine):
    first, second = team = new_machine(), new_machine()
    runs = []
    for user in team:
        torch = move_conda_environment(user, tool("torchcpu"), "env", "include/caffe2/*/macros.h")
        specs = ("lib/gcc/*/*/specs", "lib/gcc/*/*/conda.specs")
        gcc = move_conda_environment(user, tool("gcc16"), "gcc", *specs)
        user.env["PATH"] = f"{torch}/bin:{gcc}/bin:/usr/bin:/bin"
        user.env.update(TORCHMEND_CACHE_DIR=first.cache, TORCHMEND_CACHE_SHARED="1")
        user.append("wkv_op.cpp", "#include <caffe2/core/macros.h>\n#include <cstddef>")
        # This one puts the environment's folder into its object.
        user.append("wkv_cpu.cpp", BUILD_STRINGS)
        call = f"load_wkv(sources={faults.CPU_SOURCES}, extra_cflags=['-g'])"
        script = f"import torchmend, wkv_user as w; print(w.checked_facts(w.{call})['gcc'])"
        runs.append(user.command(torch / "bin/python", "-c", script).succeeded())
    assert [run.stdout for run in runs] == ["16\n"] * 2
    assert runs[1].compiles == {"wkv_cpu.cpp": 1}
    assert folders_named_in(second.extensions / "wkv/wkv.so", first) == []


def test_inline_sources_are_shared_by_their_text(team):
    script = """
        import ctypes
        from torch.utils.cpp_extension import load_inline
        code = 'extern "C" int answer() {{ return at::twos() + {}; }}'
        result = ctypes.CDLL(load_inline("inline", code, is_python_module=False)).answer()
    """
    first, second = team
    Miniature(first)
    second.overlay(first.root / "miniature", second.stack.torch_headers)
    assert first.python(script.format(1)).result == 3
    run = second.python(script.format(1))
    assert (run.result, run.compiles) == (3, {})
    assert second.python(script.format(2)).result == 4


@pytest.mark.wide
def test_a_ported_source_is_shared(team):
    first, second = team
    old = """
        #include <ATen/ATen.h>
        #include "wkv.h"
        at::Tensor made() { return at::zeros(torch::CPU(at::kFloat), {2, 3}); }
    """
    for user in team:
        user.write("old.cpp", "#include <torch/torch.h>" + old)
    sources = [*faults.CPU_SOURCES, "old.cpp"]
    assert first.load(sources=sources).succeeded().notices == ["torch-api-removed"]
    run = second.load(sources=sources).succeeded()
    assert (run.compiles, run.notices) == ({}, ["torch-api-removed"])


def test_the_folders_own_mode_lets_the_team_in_whatever_the_umask(team):
    first, _ = team
    first.folder("cache").chmod(0o2770)
    call = f"load_wkv(sources={list(faults.CPU_SOURCES)})"
    first.python(f"import os\nfrom wkv_user import *\nos.umask(0o077)\n{call}").succeeded()
    paths = [path for path in first.cache.rglob("*") if not path.is_symlink()]
    assert any(path.name == "artifact" for path in paths)
    for path in paths:
        wanted = stat.S_IRWXG if path.is_dir() else stat.S_IRGRP | stat.S_IWGRP
        assert path.stat().st_mode & (stat.S_IRWXO | wanted) == wanted, path
