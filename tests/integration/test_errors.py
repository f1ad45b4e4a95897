"""Structured exceptions, and the handlers that were written for torch's."""

import subprocess
from pathlib import Path

import pytest

from harness import assert_refused, assert_repaired
from harness.faults import CPU_SOURCES
from harness.stacks import require

TYPO = "int broken = misspelt;"
OTHER_ABI = """
#include <string>
namespace c10 { std::string demangle(const char*); }
static std::string name = c10::demangle("i");
"""


def calls_at_load(declaration, call):
    return f"{declaration}\nstatic int called = ({call}, 0);"


@pytest.mark.both_stacks
def test_a_compile_error(machine):
    line = machine.append("wkv_cpu.cpp", TYPO)
    stock = machine.load(stock=True, sources=CPU_SOURCES).error
    error = assert_refused(machine, "source-error", sources=CPU_SOURCES).error
    assert {"CompileError", "RuntimeError"} <= set(error["types"])
    assert not {"OSError", "ImportError"} & set(error["types"])
    assert error["text"].startswith("Error building extension 'wkv'")
    first = error["diagnostics"][0]
    assert first["evidence"] == next(t for t in stock["text"].splitlines() if "error:" in t)
    assert error["text"].count("was not declared in this scope") == 1
    assert f"{line} | {TYPO}" in error["text"]
    assert (Path(first["file"]).name, first["line"], first["column"]) == ("wkv_cpu.cpp", line, 14)
    assert "misspelt" in error["log"]
    assert "misspelt" in Path(error["log_path"]).read_text()


def test_verbose_output_streams_and_is_captured(machine):
    machine.append("wkv_cpu.cpp", TYPO)
    # The other compile cannot end before the test has seen this one's error.
    gate = machine.root / "gate"
    machine.write_program(
        "c++",
        f"""
        case "$*" in *wkv_op.cpp*) until [ -e {gate} ]; do sleep 0.1; done ;; esac
        exec /usr/bin/c++ "$@"
        """,
    )
    script = f"from wkv_user import *\nload_wkv(sources={CPU_SOURCES}, verbose=True)"
    run = machine.start_python(script, env={"MAX_JOBS": "2"})
    run.wait_until(lambda: "misspelt" in run.stdout)
    gate.touch()
    assert run.wait().error["code"] == "source-error"
    assert "misspelt" in run.error["log"]


@pytest.mark.parametrize(("locale", "word"), [("de_DE.UTF-8", "Fehler"), ("zh_CN.GBK", "错误")])
def test_a_translated_compiler(machine, locale, word):
    language, encoding = locale.split(".")
    require(Path("/usr/share/i18n/locales", language).exists(), "the package locales")
    folder = machine.folder("locales")
    subprocess.run(["localedef", "-i", language, "-f", encoding, folder / locale], check=True)
    machine.env.update(LOCPATH=folder, LC_ALL=locale)
    line = machine.append("wkv_cpu.cpp", TYPO)
    plain = machine.command("g++", "-fsyntax-only", "wkv_cpu.cpp")
    require(word.encode(encoding) in (plain.folder / "stderr").read_bytes(), "gcc's translations")

    first = assert_refused(machine, "source-error", sources=CPU_SOURCES).error["diagnostics"][0]
    assert first["line"] == line


@pytest.mark.both_stacks
def test_an_undefined_function_of_the_user_is_demangled(machine):
    machine.append("wkv_cpu.cpp", calls_at_load("void forgotten(int, float*);", "forgotten(1, 0)"))
    machine.load(stock=True, sources=CPU_SOURCES).failed_with("undefined symbol: _Z9forgotten")
    error = assert_refused(machine, "undefined-symbol", sources=CPU_SOURCES).error
    assert {"LoadError", "ImportError"} <= set(error["types"])
    assert "forgotten(int, float*)" in error["text"]


def test_a_symbol_of_the_other_cxx_abi(machine):
    machine.append("wkv_cpu.cpp", OTHER_ABI)
    flags = ["-D_GLIBCXX_USE_CXX11_ABI=0"]
    run = assert_refused(machine, "torch-abi-mismatch", sources=CPU_SOURCES, extra_cflags=flags)
    assert "_GLIBCXX_USE_CXX11_ABI" in run.error["text"]


def test_a_symbol_of_another_torch(machine):
    declaration = "namespace c10 { void demangle(int, int); }"
    machine.append("wkv_cpu.cpp", calls_at_load(declaration, "c10::demangle(1, 2)"))
    error = assert_refused(machine, "torch-abi-mismatch", sources=CPU_SOURCES).error
    assert "c10::demangle(int, int)" in error["text"]
    assert "_GLIBCXX_USE_CXX11_ABI" not in error["text"]


def test_a_symbol_of_a_torch_library_that_is_not_linked(machine):
    declaration = "namespace c10::cuda { signed char device_count(); }"
    machine.append("wkv_cpu.cpp", calls_at_load(declaration, "c10::cuda::device_count()"))
    run = assert_repaired(machine, "undefined symbol", "undefined-symbol", sources=CPU_SOURCES)
    assert "-lc10_cuda" in run.report["repairs"][0]["permanent_fix"]


@pytest.mark.both_stacks
def test_errors_keep_the_type_and_fields_of_stock_torch_and_survive_pickle(machine):
    machine.write("undefined.cpp", calls_at_load("void forgotten();", "forgotten()"))
    script = """
        import os, pickle
        from wkv_user import load_wkv
        def describe(error):
            kinds = (OSError, FileNotFoundError, ImportError)
            fields = [getattr(error, name, None) for name in ("errno", "filename", "name")]
            path = os.path.basename(getattr(error, "path", None) or "")
            return [isinstance(error, kind) for kind in kinds], fields, path

        result = []
        for name, source, is_module in [
            ("a", "missing.cpp", True), ("b", "undefined.cpp", True), ("c", "undefined.cpp", False)
        ]:
            try:
                load_wkv(name, [source], is_python_module=is_module)
            except Exception as error:
                result.append(describe(error))
                if hasattr(error, "to_dict"):
                    copy = pickle.loads(pickle.dumps(error))
                    assert (describe(copy), copy.to_dict()) == (describe(error), error.to_dict())
                    assert "one string" in str(type(error)("one string"))
                    print(error.code)
    """
    mended = machine.python(script)
    assert mended.result == machine.python(script, stock=True).result
    assert mended.stdout.split() == ["source-not-found", "undefined-symbol", "undefined-symbol"]


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        ({"cpp_sources": ["int fine;\n", f"\n\n{TYPO}"]}, "cpp_sources[1]"),
        ({"cpp_sources": "", "cuda_sources": f"\n\n{TYPO}"}, "cuda_sources"),
    ],
)
def test_an_error_in_load_inline_points_at_the_line_of_the_user(machine, arguments, file):
    first = machine.python(f"""
        from torch.utils.cpp_extension import load_inline
        load_inline("inline", no_implicit_headers=True, **{arguments!r})
    """).error["diagnostics"][0]
    assert (first["file"], first["line"]) == (file, 3)


@pytest.mark.stacks("torch231")
def test_the_headers_that_load_inline_prepends_do_not_shift_the_line(machine):
    # An empty stand-in for the header spares the half minute that the real one takes.
    machine.write("quick/torch/extension.h", "")
    first = machine.python(f"""
        from torch.utils.cpp_extension import load_inline
        load_inline("inline", "\\n{TYPO}", extra_include_paths=["quick"])
    """).error["diagnostics"][0]
    assert (first["file"], first["line"]) == ("cpp_sources", 2)


def test_an_uncaught_failure_to_import_an_extension_is_explained_last(machine):
    source = machine.write("op.cpp", "namespace c10 { void gone(); }\nvoid f() { c10::gone(); }")
    library = machine.folder("site-packages/torch_scatter") / "_ops.so"
    machine.command("g++", "-shared", "-fPIC", source, "-o", library).succeeded()
    start = ("python", "-c")
    variables = {"PYTHONPATH": library.parents[1]}
    run = machine.command(*start, "import torchmend, torch_scatter._ops", env=variables)
    last_words = run.failed_with("undefined symbol").stderr.rpartition("torchmend: ")[2]
    assert last_words.startswith("error[torch-abi-mismatch]")
    assert "run `torchmend rebuild`" in last_words
    for script in ("import torchmend, absent", "import torchmend; misspelt"):
        assert "torchmend:" not in machine.command(*start, script).stderr
