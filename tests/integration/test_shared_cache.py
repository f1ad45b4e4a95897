"""A shared cache serves a user whose project, torch and toolkit all lie elsewhere."""

import shutil
import stat
from pathlib import Path

import pytest

from harness import faults
from harness.miniature import Miniature
from harness.packages import build_ext, import_installed, write_setup

NAMES_ITSELF = 'extern "C" const char* {}() {{ return __FILE__; }}'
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


def install_own_torch(user):
    """The same torch in another folder, with headers that were unpacked just now."""
    site = user.folder("own site")
    headers = user.root / "headers"
    shutil.copytree(user.stack.torch_headers, headers, copy_function=shutil.copyfile)
    (site / "torch/include").mkdir(parents=True)
    user.bind(user.stack.site_packages, site)
    user.bind(headers, site / "torch/include")
    user.env["PYTHONPATH"] = site
    return headers


def compilers(run):
    """The files that were compiled, and cicc, which the launcher may start without nvcc."""
    return set(run.succeeded().compiles) | {p.name for p in run.processes if p.name == "cicc"}


def folders_named_in(library, *users):
    content = Path(library).read_bytes()
    return [user.root.name for user in users if bytes(user.root) in content]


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
    shared = {"TORCHMEND_CACHE_DIR": machine.root / "team", "TORCHMEND_CACHE_SHARED": "1"}
    assert machine.python(script, env=shared).result == "./wkv_op.cpp"
    assert machine.python(script).result == machine.python(script, stock=True).result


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
