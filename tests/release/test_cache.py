"""A cache that the release filled still serves today's code."""

import hashlib
import json
import re
import shutil

import pytest

from harness import faults, tool

CPU = f"sources={faults.CPU_SOURCES}"
INLINE = """
from torch.utils.cpp_extension import load_inline
sources = [open(name).read() for name in ("wkv_op.cpp", "wkv_cuda.cu")]
module = load_inline("wkv", *sources, extra_include_paths=["."], no_implicit_headers=True)
"""


def loading(arguments=""):
    return f"module = load_wkv({arguments})"


def cxx(machine):
    return loading(f"{CPU}, extra_cflags=['-O2', '-DVALUE=3']")


def cuda(machine):
    return loading(f"extra_cuda_cflags={faults.RWKV_FLAGS}")


def inline(machine):
    return INLINE


def torch_header(machine):
    check = "#include <c10/util/Exception.h>\nvoid check(int n) { TORCH_CHECK(n > 0); }"
    machine.append("wkv_cpu.cpp", check)
    return loading(CPU)


def own_header(machine):
    machine.write("include/own/value.h", "#define VALUE 4\n")
    source = (machine.project / "wkv_cpu.cpp").read_text()
    machine.write("wkv_cpu.cpp", f"#include <own/value.h>\n{source}")
    return loading(f"{CPU}, extra_include_paths=['include']")


def static_library(machine, value=1):
    machine.write("part.cpp", f"int part() {{ return {value}; }}")
    machine.command("sh", "-c", "g++ -fPIC -c part.cpp && ar rcs libpart.a part.o").succeeded()
    machine.write("user.cpp", "int part();\nint used = part();")
    sources = [*faults.CPU_SOURCES, "user.cpp"]
    return loading(f"sources={sources}, extra_ldflags=['-L{machine.project}', '-lpart']")


def new_compiler(machine):
    faults.put_gcc16_first(machine)
    return loading()


def no_cudart(machine):
    faults.remove_cudart(machine)
    return loading()


def omitted_include(machine):
    machine.append("wkv_cpu.cpp", "float largest = FLT_MAX;")
    return loading(CPU)


def run_under(machine, call, *, release):
    """Either version finds the same sys.path, as it does after an upgrade in place."""
    front = machine.root / "front"
    front.unlink(missing_ok=True)
    front.symlink_to(tool("release") if release else machine.folder("empty"))
    script = [
        f"import sys\nsys.path.insert(1, '{front}')\nimport torchmend",
        f"assert torchmend.__file__.startswith('{front}') == {release}",
        f"from wkv_user import *\n{call}\nresult = checked_facts(module)",
    ]
    env = {"TORCH_EXTENSIONS_DIR": machine.extensions, "TORCHMEND_NO_COMPILE": int(not release)}
    # As `stock`, since the script must set the path before torchmend is imported.
    return machine.python("\n".join(script), stock=True, env={k: str(v) for k, v in env.items()})


def cache_command(machine, *words):
    return json.loads(machine.command("torchmend", "cache", *words, "--json").succeeded().stdout)


@pytest.mark.parametrize(
    ("set_up", "repairs"),
    [
        (cxx, []),
        (cuda, []),
        (inline, []),
        (torch_header, []),
        (own_header, []),
        (static_library, []),
        (new_compiler, ["compiler-too-new"]),
        (no_cudart, ["library-not-found"]),
        (omitted_include, ["include-omitted"]),
    ],
    ids=lambda value: getattr(value, "__name__", "repaired" if value else "healthy"),
)
def test_it_serves_without_compiling(machine, set_up, repairs):
    call = set_up(machine)
    filled = run_under(machine, call, release=True).succeeded()
    assert filled.compiles
    assert filled.repairs == repairs

    assert cache_command(machine, "info")["bytes"] > 0
    build = cache_command(machine, "why", "wkv")["last_build"]
    assert (build["directory"], build["changed_since"]) == (str(machine.extensions / "wkv"), None)

    shutil.rmtree(machine.extensions)
    served = run_under(machine, call, release=False)
    assert served.result == filled.result
    assert (served.compiles, served.repairs, served.notices) == ({}, repairs, filled.notices)


@pytest.mark.parametrize(
    ("set_up", "edit", "file"),
    [
        (own_header, lambda machine: machine.append("include/own/value.h", "int x;"), "value.h"),
        (static_library, lambda machine: static_library(machine, value=2), "libpart.a"),
    ],
    ids=["header", "library"],
)
def test_it_does_not_serve_once_an_input_has_changed(machine, set_up, edit, file):
    call = set_up(machine)
    run_under(machine, call, release=True).succeeded()
    edit(machine)
    assert file in cache_command(machine, "why", "wkv")["last_build"]["changed_since"]
    assert run_under(machine, call, release=False).error["code"] == "cache-miss"


def test_an_entry_from_before_manifests_is_a_miss(machine):
    """Commit 502f316 wrote no `manifest` row, and listed too few inputs."""
    machine.load(sources=faults.CPU_SOURCES).succeeded()
    for entry in machine.cache.glob("format-1/*/*/*/entry"):
        rows, seal = re.fullmatch(rb"(?s)(.*)4:seal \d+:(\w+) \n\.", entry.read_bytes()).groups()
        assert hashlib.sha256(rows + b".").hexdigest().startswith(seal.decode())
        rows = re.sub(rb"(?m)^8:manifest .*\n", b"", rows)
        digest = hashlib.sha256(rows + b".").hexdigest()[: len(seal)]
        entry.write_bytes(rows + f"4:seal {len(digest)}:{digest} \n.".encode())
    run = machine.load(sources=faults.CPU_SOURCES).succeeded()
    assert set(run.compiles) == set(faults.CPU_SOURCES)
    assert "torchmend:" not in run.output


def test_its_patch_is_printed_whole(machine):
    call = omitted_include(machine)
    run_under(machine, call, release=True).succeeded()
    patch = ("python", "-m", "torchmend", "patch")
    released = machine.command(*patch, env={"PYTHONPATH": tool("release")}).succeeded()
    assert "+#include" in released.stdout
    assert machine.command(*patch).succeeded().stdout == released.stdout
