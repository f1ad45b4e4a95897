"""explain() on what real compilers and linkers print."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import torchmend
from explain.forms import FORMS
from harness.stacks import conda_toolkit, require

HALF_MACROS = ["-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__"]
NOISY = """
#include <cstdio>
#warning "error: this is only a warning"
[[deprecated("no such file or directory")]] int old() { return 0; }
int noisy(int unused, unsigned size) {
  const char* text = "ld: cannot find -lcudart: No space left on device";
  int never_read = printf("CUDA error: %d no kernel image is available for execution", 1.5);
  for (int i = 0; i < size; ++i) old();
}
"""


def program(name):
    if name.startswith("nvcc-"):
        return conda_toolkit(name.partition("-")[2]) / "bin/nvcc"
    require(shutil.which(name), name)
    return name


@pytest.fixture
def build(tmp_path):
    def run(tool, source, *flags, language="en", succeeds=False):
        name = "k.cu" if tool.startswith("nvcc") else "op.cpp"
        (tmp_path / name).write_text(source)
        command = [str(program(tool)), name, *flags]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": language}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert (result.returncode == 0) == succeeds, result.stdout
        return f"[1/1] {' '.join(command)}\n{result.stdout.decode()}"

    return run


def answer(log):
    return [(diagnostic.code, diagnostic.subject) for diagnostic in torchmend.explain(log)]


@pytest.mark.parametrize(
    ("tool", "flags"),
    [
        ("g++", ["-Wall", "-Wextra", "-fdiagnostics-color=always"]),
        ("clang++", ["-Wall", "-Wextra"]),
        ("nvcc-12.1", ["-Xcompiler=-Wall", "-Xptxas=-v"]),
        ("nvcc-13.2", ["-Xcompiler=-Wall", "-Xptxas=-v"]),
    ],
)
def test_a_build_that_only_warns_has_no_error(build, tool, flags):
    log = build(tool, NOISY, "-c", *flags, succeeds=True)
    assert log.count("warning") >= 4
    for form in ("rank", "docker", "quoted", "crlf", "utf-16"):
        assert answer(FORMS[form](log)) == []


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "ja", "ru", "sv", "zh_CN", "zh_TW"])
def test_a_translated_gcc_gets_the_same_answers(build, language):
    if language != "en":
        require(any(Path("/usr/share/locale", language).glob("*/gcc*.mo")), "gcc's translations")
    for source, flag, expected in [
        ("#include <Python.h>\n", "-c", ("python-header-missing", "Python.h")),
        ("uint32_t x;\n", "-c", ("include-omitted", "uint32_t")),
        ("int x = std::accumulate(1);\n", "-c", ("include-omitted", "std::accumulate")),
        ("int main() {}\n", "-lcudart_absent", ("library-not-found", "cudart_absent")),
    ]:
        assert answer(build("g++", source, flag, language=language))[0] == expected
    assert answer(build("g++", NOISY, "-c", "-Wall", language=language, succeeds=True)) == []


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_each_linker_is_understood(build, tmp_path, linker):
    program(f"ld.{linker}")
    (tmp_path / "libjunk.so").write_text("junk\n")
    for body, flag, expected in [
        ("", "-labsent", ("library-not-found", "absent")),
        ("", "-ljunk", ("library-corrupt", "junk")),
        ("", "-Wl,--absent", ("flag-unsupported", "--absent")),
        ("int f(int); return f(1);", "-O0", ("undefined-symbol", "f(int)")),
    ]:
        log = build("g++", f"int main() {{ {body} }}", f"-fuse-ld={linker}", "-L.", flag)
        assert answer(log)[0] == expected


@pytest.mark.parametrize(
    ("version", "body", "flags", "expected"),
    [
        ("12.1", "*f = __hisnan(*h);", ["-arch=sm_52"], [("arch-too-old", "__hisnan")]),
        ("13.2", "atomicAdd((float2*)f, float2());", [], [("arch-too-old", "atomicAdd")]),
        ("13.2", 'asm("cp.async.wait_all;");', [], [("arch-too-old", "cp.async.wait_all")]),
        ("13.2", "", ["-arch=compute_70"], [("arch-unsupported", "compute_70")]),
        ("13.2", "", ["-Xptxas -O3"], [("flag-malformed", "-Xptxas -O3")]),
        ("13.2", "*f = FLT_MAX;", [], [("include-omitted", "FLT_MAX")]),
        (
            "13.2",
            "*h += -*h; *f = *h; *h = half(1); *h = *f; *f *= *h;",
            HALF_MACROS,
            [("half-operators-disabled", flag[2:]) for flag in HALF_MACROS],
        ),
        (
            "13.2",
            "if (*h) *f = !*h; *f = *h ? 1 : 2;",
            HALF_MACROS,
            [("half-operators-disabled", "__CUDA_NO_HALF_CONVERSIONS__")],
        ),
        (
            "13.2",
            "__shared__ float s[1 << 14]; s[threadIdx.x] = 1; __syncthreads(); *f = s[int(*f)];",
            [],
            [("kernel-resources", "0x10000 bytes, 0xc000 max")],
        ),
    ],
)
def test_nvcc_is_understood(build, version, body, flags, expected):
    source = f"#include <cuda_fp16.h>\n__global__ void k(half* h, float* f) {{ {body} }}\n"
    assert answer(build(f"nvcc-{version}", source, "-c", *flags)) == expected
