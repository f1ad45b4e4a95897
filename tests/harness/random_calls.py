"""Draws the arguments of a `load()` or `load_inline()` call as people pass them, and a machine."""

import os

from . import faults

SOURCE = """
#include <Python.h>
#include "value.h"
#ifndef FLAG
#define FLAG 0
#endif
#define SPELL(...) #__VA_ARGS__
#define TEXT(...) SPELL(__VA_ARGS__)
#define JOIN(a, b) a##b
#define INIT_OF(name) JOIN(PyInit_, name)
// Größe, 大小
extern "C" const char* facts() { return TEXT(VALUE FLAG __LINE__ __OPTIMIZE__); }
PyMODINIT_FUNC INIT_OF(TORCH_EXTENSION_NAME)() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, TEXT(TORCH_EXTENSION_NAME)};
  return PyModule_Create(&definition);
}
"""
# Each is Python's source for an argument. In each pair, the first list is those that work.
NAMES = ['"op"', '"_op2"', '"Op_CUDA"'], ['"my-op"', '"a.b"', '"my op"', '""', "None"]
SOURCES = (
    [
        '["op.cpp"]',
        '"op.cpp"',
        '("op.cpp",)',
        '[Path("op.cpp")]',
        '[os.path.abspath("op.cpp"), "./more.cc"]',
        '["inc/../op.cpp", "kernel.cu"]',
        'glob.glob("op.c*")',
        '["link.cpp"]',
        '["saved.cpp"]',
    ],
    ['["op.cpp", "op.cpp"]', '["op.cpp", "inc/value.h"]', '["absent.cpp"]', "[]", '["inc"]'],
)
TEXTS = ["TEXT", "[TEXT]", 'TEXT.split("\\n")', 'TEXT.replace("\\n", "\\r\\n")', '"\\ufeff" + TEXT']
CFLAGS = (
    [
        "None",
        "[]",
        '["-O2", "-DFLAG=3"]',
        '["-O2 -DFLAG=4"]',
        '["", " -DFLAG=5 "]',
        "['-DFLAG=\\'\"a b\"\\'']",
        '["-DFLAG=`echo 6`"]',
        '["-DFLAG=$$HOME_OF_NOBODY"]',
        '["-D", "FLAG=7", "-Wall", "-g"]',
        '("-DFLAG=8",)',
        '["-fopenmp", "-march=native"]',
        '["-include", "cstdint", "-w", "2>/dev/null"]',
    ],
    [
        '["-DFLAG=(1)"]',
        "['-DFLAG=\"a']",
        '["-I$(pwd)"]',
        '["/O2"]',
        '["-fno-such"]',
        '"-O2"',
        "[3]",
    ],
)
FOLDERS = (
    [
        '["inc"]',
        '[Path("inc")]',
        '["absent", "./inc/"]',
        '[os.path.abspath("inc")] * 2',
        '("inc",)',
    ],
    ['["my inc"]', '"inc"'],
)
LDFLAGS = (
    ["None", '["-lm"]', '["-L/absent", "-Wl,--as-needed"]', "[\"-Wl,-rpath,'$$ORIGIN'\"]"],
    ['["-lnosuch"]', '["-Wl,--no-such"]', '["-fuse-ld=absent"]'],
)
BUILD_FOLDERS = (
    ["None", "tempfile.mkdtemp()", "Path(tempfile.mkdtemp())", 'made("out")', 'made("b d") + "/"'],
    ['"absent/folder"'],
)
MACHINE_FAULTS = [
    lambda machine: machine.env.update(CXX=machine.write_program("wrapper", "exit 1")),
    lambda machine: machine.env.update(CXX="/removed/g++"),
    lambda machine: machine.env.update(CXX="clang++"),
    lambda machine: machine.env.update(CXX="env g++"),
    lambda machine: machine.write_program("as", "echo 'as: broken' >&2; exit 1"),
    lambda machine: machine.write_program("ld", "exit 1"),
    lambda machine: machine.env.update(CUDA_HOME="/removed/cuda"),
    lambda machine: machine.env.update(TORCH_CUDA_ARCH_LIST=None),
    lambda machine: machine.env.update(MAX_JOBS="many"),
    faults.take_ninja_off_path,
    faults.put_gcc16_first,
    faults.remove_cudart,
]


def write_project(machine):
    machine.write("op.cpp", SOURCE)
    machine.write("more.cc", "int more;")
    machine.write("kernel.cu", "__global__ void kernel() {}")
    for folder in ("inc", "my inc"):
        machine.write(f"{folder}/value.h", "#define VALUE 1\n")
    (machine.project / "saved.cpp").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    os.symlink("op.cpp", machine.project / "link.cpp")


def draw(chance, machine):
    """Sets the machine up. Returns the function's name, and the source of its arguments."""
    write_project(machine)
    if chance.random() < 0.4:
        chance.choice(MACHINE_FAULTS)(machine)

    def pick(choices):
        return chance.choice(choices[chance.random() < 0.12])

    arguments = {"name": pick(NAMES), "extra_include_paths": pick(FOLDERS)}
    for name, choices in (
        ("extra_cflags", CFLAGS),
        ("extra_ldflags", LDFLAGS),
        ("build_directory", BUILD_FOLDERS),
        ("verbose", (["True", "0"], ["None"])),
        ("is_python_module", (["False", "True"], ["0"])),
        ("with_cuda", (["None"], ["False", "True"])),
        ("keep_intermediates", (["False"], ["True"])),
    ):
        if chance.random() < 0.6:
            arguments[name] = pick(choices)
    function = chance.choice(["load", "load", "load_inline"])
    if function == "load":
        arguments["sources"] = pick(SOURCES)
    else:
        arguments.update(cpp_sources=chance.choice(TEXTS), no_implicit_headers="True")
    return function, ", ".join(f"{name}={value}" for name, value in arguments.items())
