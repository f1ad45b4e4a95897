"""Relative paths in flags, which ninja takes to start at the build folder."""

import pytest

from harness import assert_healthy
from harness.answers import ANSWER, answering, assert_answers_once_repaired, load_answer
from harness.faults import CPU_SOURCES
from harness.packages import build_ext, import_installed, write_setup

USES_VALUE = {"op.cpp": "#include <value.h>\n" + answering("VALUE")}


@pytest.mark.parametrize(("flag", "folder"), [("-Iinclude", "include"), ("-I.", ".")])
def test_an_include_folder(machine, flag, folder):
    machine.write(f"{folder}/value.h", "#define VALUE 42\n")
    assert_answers_once_repaired(machine, USES_VALUE, "value.h", "looked for", extra_cflags=[flag])


def test_the_result_follows_the_working_folder(machine):
    source = machine.write("op.cpp", USES_VALUE["op.cpp"])
    for value in (1, 2):
        machine.write(f"{value}/include/value.h", f"#define VALUE {value}\n")
    for value in (1, 2, 1):
        script = f"""
            import ctypes, os
            from torch.utils.cpp_extension import load
            os.chdir("{value}")
            file = load("op", [{str(source)!r}], ["-Iinclude"], is_python_module=False)
            result = ctypes.CDLL(file).answer()
        """
        assert machine.python(script).result == value


@pytest.mark.parametrize("flags", [["-Llib", "-lpart"], ["lib/libpart.a"]])
def test_a_library(machine, flags):
    machine.write("lib/part.cpp", ANSWER.replace("answer", "part"))
    machine.command(
        "sh", "-c", "g++ -fPIC -c lib/part.cpp && ar rc lib/libpart.a part.o"
    ).succeeded()
    files = {"op.cpp": 'extern "C" int part();\n' + answering("part()")}
    assert_answers_once_repaired(machine, files, "cannot find", "looked for", extra_ldflags=flags)


def test_a_folder_that_lacks_the_header_is_not_tried(machine):
    machine.write("include/other.h", "")
    error = load_answer(machine, USES_VALUE, extra_cflags=["-Iinclude"]).error
    assert (error["code"], error["repairs"]) == ("header-missing", [])


def test_an_include_folder_of_a_setup_py(machine):
    machine.write("include/value.h", "#define VALUE 7\n")
    source = machine.project / "wkv_op.cpp"
    source.write_text("#include <value.h>\n" + source.read_text())
    write_setup(machine, sources=CPU_SOURCES, extra_compile_args=["-Iinclude"])
    build_ext(machine, stock=True).failed_with("value.h")
    assert build_ext(machine).succeeded().notices == ["header-missing"]
    assert import_installed(machine)["value"] == 7


def test_a_build_folder_that_torch_would_make_is_no_repair(machine):
    machine.load(stock=True, sources=CPU_SOURCES, build_directory="stock/ext").succeeded()
    assert_healthy(machine, sources=CPU_SOURCES, build_directory="build/ext")
