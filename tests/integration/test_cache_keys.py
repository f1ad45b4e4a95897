"""Whatever changes the code gets a rebuild, and nothing else does."""

import os
import shutil
import subprocess

import pytest

from harness import faults

CPU = {"sources": faults.CPU_SOURCES}
BOTH_FILES = {"wkv_op.cpp": 1, "wkv_cpu.cpp": 1}


def rewrite_with_old_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def take_value_from_header(machine, include):
    header = machine.project / "wkv.h"
    header.write_text(f"#include {include}\n" + header.read_text())


@pytest.mark.both_stacks
def test_a_header_replaced_with_its_old_time_is_seen(machine):
    assert [machine.load(stock=stock).result["value"] for stock in (True, False)] == [0, 0]
    header = machine.project / "wkv.h"
    rewrite_with_old_time(header, header.read_text().replace("VALUE 0", "VALUE 7"))
    assert machine.load(stock=True).result["value"] == 0
    facts = machine.load().result
    assert (facts["value"], facts["kernel_value"]) == (7, 7)


def test_a_source_rewritten_with_the_same_bytes_is_not_compiled_again(machine):
    for stock in (True, False):
        machine.load(stock=stock, **CPU).succeeded()
    source = machine.project / "wkv_cpu.cpp"
    source.write_bytes(source.read_bytes())
    assert machine.load(stock=True, **CPU).compiles == {"wkv_cpu.cpp": 1}
    assert machine.load(**CPU).succeeded().compiles == {}


def test_an_edit_compiles_only_its_file_and_undoing_it_compiles_nothing(machine):
    assert machine.load(**CPU).compiles == BOTH_FILES
    original = (machine.project / "wkv_cpu.cpp").read_text()
    machine.append("wkv_cpu.cpp", "int added = 1;")
    assert machine.load(**CPU).succeeded().compiles == {"wkv_cpu.cpp": 1}
    machine.write("wkv_cpu.cpp", original)
    assert machine.load(**CPU).succeeded().compiles == {}


@pytest.mark.parametrize(
    ("include", "old", "new"),
    [
        ("<value.h>", "late/value.h", "early/value.h"),
        ('"value.h"', "late/value.h", "value.h"),
        ("<deep/value.h>", "late/deep/value.h", "early/deep/value.h"),
    ],
)
def test_a_new_header_that_shadows_an_old_one_is_seen(machine, include, old, new):
    take_value_from_header(machine, include)
    machine.write(old, "#define VALUE 1\n")
    machine.write("early/deep/other.h", "")
    arguments = {**CPU, "extra_include_paths": ["early", "late"]}
    assert machine.load(**arguments).result["value"] == 1
    machine.write("early/unrelated.h", "")
    assert machine.load(**arguments).succeeded().compiles == {}
    machine.write(new, "#define VALUE 2\n")
    assert machine.load(**arguments).result["value"] == 2


@pytest.mark.parametrize("folder", ["project", "usr_local/include"])
def test_a_header_that_was_probed_for_and_then_appears_is_seen(machine, folder):
    header = machine.project / "wkv.h"
    probe = '#if __has_include("local.h")\n#include "local.h"\n#endif\n'
    header.write_text(probe + header.read_text())
    assert machine.load(**CPU).result["value"] == 0
    machine.write(machine.root / folder / "local.h", "#define VALUE 3\n")
    assert machine.load(**CPU).result["value"] == 3


def test_variables_that_compilers_read_count(machine):
    assert machine.load().result["kernel_value"] == 0
    assert machine.load(env={"NVCC_APPEND_FLAGS": "-DVALUE=4"}).result["kernel_value"] == 4
    take_value_from_header(machine, "<value.h>")
    for value in (5, 6):
        folder = machine.write(f"{value}/value.h", f"#define VALUE {value}\n").parent
        assert machine.load(env={"CPATH": folder}, **CPU).result["value"] == value


def test_what_a_shell_substitution_prints_counts(machine):
    arguments = {**CPU, "extra_cflags": [f"`cat {machine.project}/flags`"]}
    for value in (1, 2):
        machine.write("flags", f"-O1 -DVALUE={value}")
        assert machine.load(**arguments).result["value"] == value


@pytest.mark.parametrize("flag", ["-lvalue", "-Wl,--whole-archive,-lvalue,--no-whole-archive"])
def test_a_changed_static_library_is_linked_again(machine, flag):
    machine.append("wkv.h", "int linked_value();\n#undef VALUE\n#define VALUE linked_value()")
    arguments = {**CPU, "extra_ldflags": [f"-L{machine.project}", flag]}
    for value in (1, 2):
        machine.write("value.cpp", f"int linked_value() {{ return {value}; }}")
        script = "g++ -fPIC -c value.cpp && ar rcsD libvalue.a value.o && touch -d @9 libvalue.a"
        subprocess.run(script, shell=True, check=True, cwd=machine.project)
        run = machine.load(**arguments)
        assert run.result["value"] == value
    assert run.compiles == {}


def test_the_processor_counts_only_under_march_native(machine):
    native = {**CPU, "extra_cflags": ["-march=native"]}
    for arguments in (CPU, native):
        machine.load(**arguments).succeeded()
    machine.bind(machine.write("cpuinfo", "model name\t: another\nflags\t: fpu\n"), "/proc/cpuinfo")
    assert machine.load(**CPU).succeeded().compiles == {}
    assert machine.load(**native).succeeded().compiles == BOTH_FILES


def test_a_compiler_upgraded_in_place_is_seen(machine):
    def install(version):
        machine.env["CXX"] = machine.write_program("g++", f'exec /usr/bin/g++-{version} "$@"')

    install(11)
    assert [machine.load(stock=stock, **CPU).result["gcc"] for stock in (True, False)] == [11, 11]
    install(12)
    assert machine.load(stock=True, **CPU).result["gcc"] == 11
    assert machine.load(**CPU).result["gcc"] == 12


def test_a_torch_upgraded_in_place_is_seen(machine):
    torch = machine.stack.site_packages / "torch"
    take_value_from_header(machine, "<torch/extension.h>")

    def install(release):
        machine.write(machine.root / "extension.h", f"#define VALUE {release}\n")
        shutil.copyfile(torch / "version.py", machine.root / "version.py")

    install(1)
    machine.bind(machine.root / "extension.h", torch / "include/torch/extension.h")
    machine.bind(machine.root / "version.py", torch / "version.py")
    assert [machine.load(stock=stock, **CPU).result["value"] for stock in (True, False)] == [1, 1]
    install(2)
    assert machine.load(stock=True, **CPU).result["value"] == 1
    assert machine.load(**CPU).result["value"] == 2


def test_a_projects_own_nvidia_folder_is_no_installation(machine):
    take_value_from_header(machine, "<value.h>")
    header = machine.write("nvidia/kernels/value.h", "#define VALUE 1\n")
    arguments = {**CPU, "extra_include_paths": [header.parent]}
    assert machine.load(**arguments).result["value"] == 1
    rewrite_with_old_time(header, "#define VALUE 2\n")
    assert machine.load(**arguments).result["value"] == 2


def test_an_include_folder_that_is_a_symlink_is_followed_anew(machine):
    take_value_from_header(machine, "<value.h>")
    current = machine.project / "current"
    for value in (1, 2):
        current.unlink(missing_ok=True)
        current.symlink_to(machine.write(f"{value}/value.h", f"#define VALUE {value}\n").parent)
        assert machine.load(extra_cflags=[f"-isystem {current}"], **CPU).result["value"] == value


def test_a_file_that_the_linker_writes_is_no_input(machine):
    arguments = {**CPU, "extra_ldflags": ["-Wl,-soname,wkv.so"]}
    assert "torchmend:" not in machine.load(**arguments).succeeded().stderr
    assert machine.load(**arguments).succeeded().processes == []


def test_a_coverage_build_keeps_its_notes_in_the_build_folder(machine):
    run = machine.load(extra_cflags=["--coverage"], extra_ldflags=["--coverage"], **CPU)
    assert "torchmend:" not in run.succeeded().stderr
    assert (machine.extensions / "wkv/wkv_cpu.gcno").exists()
