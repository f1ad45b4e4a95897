"""An undefined symbol is explained by the definition that was meant, and its file."""

import re

import pytest

from harness import installs, packages

USES = "int use() { return scale(1, 2); }"
PLAIN = f"int scale(int, int); {USES}"
TEMPLATE = "template <class T> int scale(T, int); int use() { return scale(1.0, 2); }"
BODY = "int scale(int, int) { return 0; }"
# op.cpp, kernel.cpp and the note.
CASES = {
    "parameters": (
        PLAIN,
        "int scale(char*) { return 0; } int scale(int, long) { return 0; }",
        "declared `(int, int)` in op.cpp, defined `(int, long)` in kernel.cpp",
    ),
    "const": (
        "int scale(float*); int use() { return scale(0); }",
        "int scale(const float*) { return 0; }",
        "declared `(float*)` in op.cpp, defined `(float const*)` in kernel.cpp",
    ),
    "const_member": (
        "struct S { int size() const; }; int use(S s) { return s.size(); }",
        "struct S { int size(); }; int S::size() { return 0; }",
        "declared `() const` in op.cpp, defined `()` in kernel.cpp",
    ),
    "namespace": (
        PLAIN,
        f"namespace ops {{ {BODY} }}",
        "declared `scale` in op.cpp, defined `ops::scale` in kernel.cpp",
    ),
    "spelling": (
        PLAIN,
        BODY.replace("scale", "Scales"),
        "declared `scale` in op.cpp, defined `Scales` in kernel.cpp",
    ),
    "declared_c": (
        f'extern "C" {PLAIN}',
        BODY,
        'declared `extern "C"` in op.cpp, defined as C++ in kernel.cpp',
    ),
    "defined_c": (
        PLAIN,
        f'extern "C" {BODY}',
        "declared as C++ in op.cpp, defined as C in kernel.cpp",
    ),
    "static": (PLAIN, f"static {BODY}", "declared in op.cpp, defined `static` in kernel.cpp"),
    "inline": (PLAIN, f"inline {BODY}", "declared in op.cpp, defined `inline` in kernel.cpp"),
    "unnamed": (
        PLAIN,
        f"namespace {{ {BODY} }}",
        "declared in op.cpp, defined inside `namespace { }` in kernel.cpp",
    ),
    "template": (
        TEMPLATE,
        "template <class T> int scale(T, int) { return 0; }",
        "used in op.cpp, but the template in kernel.cpp is not instantiated for it",
    ),
    "instance": (
        TEMPLATE,
        "template <class T> int scale(T, int) { return 0; } template int scale(float, int);",
        "used with `<double>` in op.cpp, instantiated with `<float>` in kernel.cpp",
    ),
    "skipped": (
        PLAIN,
        f"#ifdef WITH_CUDA\n{BODY}\n#endif",
        "declared in op.cpp; the definition in kernel.cpp was not compiled",
    ),
    "unlisted": (
        f"{PLAIN} int scale(float) {{ return 0; }}",
        "",
        "declared in op.cpp, defined in more.cu, which is not among the sources",
    ),
    "absent": (
        f"int scales(int, int); {PLAIN} int other() {{ return scales(1, 2); }}",
        f"// {BODY}\n{BODY.replace('scale', 'scales')}",
        "declared in op.cpp, and defined in none of the sources",
    ),
}
LOAD_EACH = """
import torchmend
from torch.utils.cpp_extension import load
result = {{}}
for name in {names!r}:
    try:
        sources = [f"{{name}}/op.cpp", f"{{name}}/kernel.cpp"]
        load(name + "_", sources, extra_cflags=[{flag!r}], is_python_module=False)
    except torchmend.LoadError as error:
        result[name] = str(error)
"""
NOTE = "note: declared `(int, int)` in tiny.cpp, defined `(int, long)` in kernel.cu"


def load_each(machine, names, flag="-O0"):
    for name in names:
        for file, text in zip(("op.cpp", "kernel.cpp"), CASES[name]):
            machine.write(f"{name}/{file}", text)
    return machine.python(LOAD_EACH.format(names=names, flag=flag)).result


def notes_in(errors):
    return {name: "".join(re.findall("note: (.*)", text)) for name, text in errors.items()}


def test_each_kind_of_mismatch(machine):
    machine.write("unlisted/cuda/more.cu", BODY)
    errors = load_each(machine, list(CASES))
    assert notes_in(errors) == {name: case[2] for name, case in CASES.items()}

    # The instantiation that the help spells out cures it.
    cured = ["template", "instance"]
    for name in cured:
        machine.append(f"{name}/kernel.cpp", re.search("help: write `(.*?)`", errors[name])[1])
    assert machine.python(LOAD_EACH.format(names=cured, flag="-O0")).result == {}


def test_a_definition_that_the_optimiser_has_dropped(machine):
    names = ["static", "unnamed"]
    assert notes_in(load_each(machine, names, "-O2")) == {name: CASES[name][2] for name in names}


def test_load_inline_names_its_arguments(machine):
    error = machine.python(f"""
        from torch.utils.cpp_extension import load_inline
        kernel = "int scale(int, long) {{ return 0; }}"
        load_inline("op", {PLAIN!r}, kernel, no_implicit_headers=True, is_python_module=False)
    """).error
    assert "`(int, int)` in cpp_sources, defined `(int, long)` in cuda_sources" in error["text"]


def test_a_link_that_refuses_undefined_symbols(machine):
    machine.write("op.cpp", PLAIN)
    machine.write("kernel.cpp", CASES["parameters"][1])
    run = machine.load(sources=["op.cpp", "kernel.cpp"], extra_ldflags=["-Wl,--no-undefined"])
    assert CASES["parameters"][2] in run.error["text"]


def write_package(machine, **arguments):
    """The other overload is in use, so the missing one may be meant to come from elsewhere."""
    machine.write("tiny.cpp", installs.SOURCE.replace("PyInit_tiny", "PyInit_wkv") + PLAIN + "\n")
    machine.append("tiny.cpp", "int scale(int, long);\nint other() { return scale(1, 2L); }")
    machine.write("kernel.cu", "int scale(int, long) { return 0; }")
    packages.write_setup(machine, sources=["tiny.cpp", "kernel.cu"], **arguments)


@pytest.mark.wide_stacks("torch231")
def test_setup_py_warns_and_the_failed_import_says_the_same(machine):
    write_package(machine)
    built = packages.build_ext(machine).succeeded()
    assert built.output.count("warning[undefined-symbol]") == built.output.count(NOTE) == 1
    variables = {"PYTHONPATH": machine.root / "site"}
    run = machine.command("python", "-c", "import torchmend, torch, wkv", env=variables)
    assert NOTE in run.stderr.rpartition("torchmend: ")[2]

    # Another machine has only the library to go by.
    variables["TORCHMEND_CACHE_DIR"] = machine.root / "other-cache"
    run = machine.command("python", "-c", "import torchmend, torch, wkv", env=variables)
    assert "note: declared `(int, int)`, defined `(int, long)`\n" in run.stderr


def test_an_install_ends_with_it_once_also_without_ninja(machine):
    write_package(machine, command="BuildExtension.with_options(use_ninja=False)")
    run = packages.pip_install(machine)
    assert run.status == 1
    assert run.output.count(NOTE) == 1
    assert NOTE in run.stderr.rpartition("error[undefined-symbol]")[2]
