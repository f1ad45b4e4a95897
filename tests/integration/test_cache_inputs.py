"""Each way in which a tool reads a file. test_random_edits.py mixes them at random."""

import os
import shutil

import pytest

from harness import faults
from harness.gate import Gate

CPU = {"sources": faults.CPU_SOURCES}
# Like Open MPI's mpicxx, it is no script, and adds a flag from a file.
WRAPPER = """
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int count, char** given) {
  char flag[99];
  char* words[999] = {COMPILER, fgets(flag, sizeof flag, fopen(FILE_NAME, "r"))};
  memcpy(words + 2, given + 1, count * sizeof *given);
  return execv(COMPILER, words);
}
"""


def start_kernel_file_with(machine, text, name="wkv_cpu.cpp"):
    source = machine.project / name
    source.write_text(f"{text}\n{source.read_text()}")


def value(machine, **arguments):
    return machine.load(**{**CPU, **arguments}).result["kernel_value"]


def assert_cached(machine, **arguments):
    assert machine.load(**{**CPU, **arguments}).succeeded().processes == []


def relink(link, target):
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def write_values(machine, name="{}.h"):
    return {n: machine.write(name.format(n), f"#define VALUE {n}\n") for n in (1, 2)}


def test_a_users_header_in_pythons_include_folder(machine):
    script = "import sysconfig; result = sysconfig.get_path('include')"
    include = machine.python(script).result
    copy = shutil.copytree(include, machine.root / "python-include")
    machine.bind(copy, include)
    start_kernel_file_with(machine, "#include <mine.h>")
    for number in (1, 2):
        machine.write(copy / "mine.h", f"#define VALUE {number}\n")
        assert value(machine) == number


def test_a_header_of_torchs_is_looked_at_again_once_a_source_is_saved(machine):
    header = machine.write(machine.root / "edited.h", "#define VALUE 1\n")
    machine.bind(header, machine.stack.site_packages / "torch/include/c10/macros/Export.h")
    start_kernel_file_with(machine, "#include <c10/macros/Export.h>")
    assert value(machine) == 1
    os.utime(machine.project / "wkv_cpu.cpp")
    assert_cached(machine)
    header.write_text("#define VALUE 2\n")
    os.utime(machine.project / "wkv_cpu.cpp")
    assert value(machine) == 2


@pytest.mark.parametrize(
    "include",
    [
        "#include <a_long_name_for_a_link.h>",
        "#define TEXT(x) #x\n#include TEXT(a_long_name_for_a_link.h)",
    ],
    ids=["named", "computed"],
)
@pytest.mark.parametrize("flag", ["-isystem {}", "-Wp,-isystem,{}", "-idirafter {}"])
def test_a_link_inside_a_system_folder(machine, include, flag):
    start_kernel_file_with(machine, include)
    flags = {"extra_cflags": [flag.format(machine.project / "system")]}
    for number, target in write_values(machine).items():
        relink(machine.project / "system/a_long_name_for_a_link.h", target)
        assert value(machine, **flags) == number
    assert_cached(machine, **flags)


def test_a_folder_that_a_wrapper_script_adds(machine):
    folders = f"-I{machine.project}/early -I{machine.project}/late"
    machine.env["CXX"] = machine.write_program("g++", f'exec /usr/bin/g++ {folders} $OWN "$@"')
    start_kernel_file_with(machine, "#include <value.h>")
    for number, folder in enumerate(("late", "early"), 1):
        machine.write(f"{folder}/value.h", f"#define VALUE ({number} + EXTRA + 0)\n")
        assert value(machine, env={"OWN": "-DEXTRA=0"}) == number
    assert value(machine, env={"OWN": "-DEXTRA=5"}) == 7


@pytest.mark.parametrize(
    "test",
    [
        '#if __has_include("../maybe.h")',
        '#define HAS(x) __has_include(x)\n#if HAS("../maybe.h")',
        "#define TEXT(x) #x\n#if __has_include(TEXT(../maybe.h))",
        '#define HAS(on, x) (on && __has_include(x))\n#if HAS(1, "../maybe.h")',
    ],
    ids=["plain", "wrapped", "computed", "second-argument"],
)
def test_a_header_that_is_only_tested_for_comes_and_goes(machine, test):
    start_kernel_file_with(machine, f"{test}\n#define VALUE 1\n#endif")
    assert value(machine) == 0
    header = machine.write("../maybe.h", "")
    assert value(machine) == 1
    header.unlink()
    assert value(machine) == 0


def test_what_cannot_be_accounted_for_is_not_cached_and_says_so(machine):
    start_kernel_file_with(machine, "#define TEXT(x) #x\n#if __has_include(TEXT(a.h))\n#endif")
    assert "is not cached" in machine.load(verbose=True, **CPU).succeeded().stdout
    assert machine.load(**CPU).succeeded().compiles == {"wkv_cpu.cpp": 1}
    assert "TEXT(a.h" in machine.command("torchmend", "cache", "why", "wkv").stdout


def test_a_header_in_an_unused_branch_is_no_input(machine):
    start_kernel_file_with(machine, '#ifdef __CUDACC__\n#include "device.h"\n#endif')
    machine.write("device.h", "// first")
    assert value(machine) == 0
    machine.write("device.h", "// the second")
    assert_cached(machine)


@pytest.mark.parametrize("file", ["wkv_cpu.cpp", "wkv_cuda.cu"])
def test_a_file_that_the_assembler_embeds_through_a_macro(machine, file):
    embed = f"""
#define EMBED(name) asm(".pushsection .data\\nblob: .inc" "bin \\"" name "\\"\\n.popsection")
#ifndef __CUDA_ARCH__
EMBED("{machine.project}/blob");
#endif
extern "C" char blob[];
#define VALUE blob[0]"""
    start_kernel_file_with(machine, embed, file)
    for number in (1, 2):
        machine.write("blob", chr(number))
        assert value(machine, sources=["wkv_op.cpp", file]) == number
    assert_cached(machine, sources=["wkv_op.cpp", file])


def test_a_member_of_a_thin_archive(machine):
    start_kernel_file_with(machine, "int part();\n#define VALUE part()")
    flags = {"extra_ldflags": [f"-L{machine.project}", "-lpart"]}
    for number in (1, 2):
        machine.write("part.cpp", f"int part() {{ return {number}; }}")
        script = "g++ -fPIC -c part.cpp && { test -e libpart.a || ar rcsT libpart.a part.o; }"
        machine.command("sh", "-c", script).succeeded()
        assert value(machine, **flags) == number


@pytest.mark.parametrize(
    "variable", ["OCG_FLAGS", pytest.param("NVVM_FLAGS", marks=pytest.mark.wide)]
)
def test_a_variable_that_nvcc_hands_to_its_tools(machine, variable):
    machine.load().succeeded()
    machine.load(env={variable: "--no-such-flag"}).failed_with("Error building extension")


def test_without_nvccs_dependency_flags_a_header_is_still_seen(machine):
    machine.env["TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES"] = "1"
    start_kernel_file_with(machine, '#include "value.h"', "wkv_cuda.cu")
    for number in (1, 2):
        machine.write("value.h", f"#define VALUE {number}\n")
        run = machine.load()
        assert run.result["kernel_value"] == number
        (command,) = run.compile_commands("wkv_cuda.cu")
        assert not {"-MD", "-MF", "--generate-dependencies-with-compile"} & set(command)
    assert machine.load().succeeded().processes == []


def test_a_test_inside_a_macro_looks_beside_the_file_that_uses_it(machine):
    machine.write("inner/config.h", '#define HAS_OPTION __has_include("option.h")\n')
    start_kernel_file_with(
        machine, '#include "inner/config.h"\n#if HAS_OPTION\n#define VALUE 1\n#endif'
    )
    assert value(machine) == 0
    machine.write("option.h", "")
    assert value(machine) == 1


def test_a_precompiled_header_after_an_include_that_is_not_reached(machine):
    start_kernel_file_with(machine, '#ifdef _WIN32\n#include <windows.h>\n#endif\n#include "v.h"')
    machine.write("v.h", "")
    for number in (1, 2):
        machine.write("made.h", f"#define VALUE {number}\n")
        machine.command("g++", "-fPIC", "-std=c++20", "made.h", "-o", "v.h.gch").succeeded()
        assert value(machine) == number


def test_the_assembler_on_path(machine):
    assert value(machine) == 0
    machine.write_program("as", 'echo "another assembler" >&2; exit 1')
    assert "another assembler" in machine.load(**CPU).error["log"]


def test_the_compiler_that_a_repair_took_out_of_cxx(machine):
    machine.env["CXX"] = "g++ -m64"
    assert machine.load(**CPU).result["gcc"] == 12
    (machine.bin / "g++").symlink_to("/usr/bin/g++-11")
    assert machine.load(**CPU).result["gcc"] == 11


def test_a_listing_is_no_input(machine):
    run = machine.load(extra_cflags=["-Wa,-adhln=a.lst"], **CPU).succeeded()
    assert (run.compiles["wkv_cpu.cpp"], "torchmend:" in run.output) == (1, False)


def flip_link(machine):
    relink(machine.project / "late", "2")


def swap_folder(machine):
    (machine.project / "1").rename(machine.project / "gone")
    (machine.project / "2").rename(machine.project / "1")


def add_shadow(machine):
    (machine.project / "2/value.h").rename(machine.folder("project/early") / "value.h")


@pytest.mark.parametrize("change", [flip_link, swap_folder, add_shadow])
def test_a_change_of_route_while_the_compiler_runs(machine, change):
    write_values(machine, "{}/value.h")
    relink(machine.project / "late", "1")
    start_kernel_file_with(machine, "#include <value.h>")
    gate = Gate(machine)
    call = f"load_wkv(sources={faults.CPU_SOURCES}, extra_include_paths=['early', 'late'])"
    script = f"from wkv_user import *\nresult = checked_facts({call})['kernel_value']"
    builder = machine.start_python(script)
    builder.wait_until(gate.is_reached)
    change(machine)
    gate.open()
    assert builder.wait().result == 2
    later = machine.python(script)
    assert (later.result, later.compiles) == (2, {})


def test_without_the_build_folder_an_edit_in_torchs_headers_is_seen(machine):
    header = machine.stack.site_packages / "torch/include/c10/util/Type.h"
    copy = machine.write("Type.h", header.read_text() + "#define VALUE 1\n")
    machine.bind(copy, header)
    start_kernel_file_with(machine, "#include <c10/util/Type.h>")
    assert value(machine) == 1
    machine.write("Type.h", header.read_text() + "#define VALUE 22\n")
    shutil.rmtree(machine.extensions)
    assert [value(machine), value(machine)] == [22, 22]


def test_without_the_build_folder_a_file_that_a_wrapper_reads_is_seen(machine):
    flags = machine.write("flags.txt", "-DVALUE=1")
    machine.env["CXX"] = machine.write_program("wrap-g++", f'exec g++ $(cat {flags}) "$@"')
    assert value(machine) == 1
    flags.write_text("-DVALUE=2")
    shutil.rmtree(machine.extensions)
    assert value(machine) == 2
    assert_cached(machine)


@pytest.mark.parametrize(
    ("variable", "compiler", "sources"),
    [("CXX", "g++", faults.CPU_SOURCES), ("CC", "gcc", ["wkv_op.cpp", "wkv_cuda.cu"])],
    ids=["C++", "behind nvcc"],
)
def test_without_the_build_folder_a_file_that_a_compiled_wrapper_reads_is_seen(
    machine, variable, compiler, sources
):
    flag = machine.write("flag.txt", "-DVALUE=1")
    machine.env[variable] = wrapper = machine.folder("wrappers") / compiler
    names = (f'-DFILE_NAME="{flag}"', f'-DCOMPILER="/usr/bin/{compiler}"')
    machine.command("gcc", *names, machine.write("wrap.c", WRAPPER), "-o", wrapper).succeeded()
    assert value(machine, sources=sources) == 1
    flag.write_text("-DVALUE=2")
    shutil.rmtree(machine.extensions)
    assert value(machine, sources=sources) == 2
    assert_cached(machine, sources=sources)


def test_without_the_build_folder_the_time_is_new(machine):
    start_kernel_file_with(machine, "extern const char kBuilt[] = __TIME__;")
    for _ in range(2):
        assert machine.load(**CPU).succeeded().compiles["wkv_cpu.cpp"] == 1
        shutil.rmtree(machine.extensions)


def test_without_the_build_folder_a_compilers_report_is_written_again(machine):
    report = machine.project / "report.txt"
    for _ in range(2):
        machine.load(**CPU, extra_cflags=[f"-fopt-info-all={report}"]).succeeded()
        assert report.exists()
        report.unlink()
        shutil.rmtree(machine.extensions)
