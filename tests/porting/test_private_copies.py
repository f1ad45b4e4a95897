"""The edited copy that is compiled in place of a user's file, and the search of all sources."""

import shutil

import pytest

from harness.porting import apply_patch, assert_ported, run_loader, snapshot, write_loader

# Only an edit can give this back, and it compiles in a moment.
CLOCK = """
#pragma once
#include <cuda_runtime_api.h>
#include "value.h"
inline int clock_of(const cudaDeviceProp& device) { return device
    .clockRate; }
inline const char* file_of_header() { return __FILE__; }
inline int line_of_header() { return __LINE__; }
"""
MAIN = """
#include "expect.h"
#include "detail/value.h"
#include "detail/wrapper.h"
extern "C" const char* check() {
  EXPECT(kValue == 1);
  EXPECT(says(__FILE__, "project/main.cu") && __LINE__ == 7);
  EXPECT(says(file_of_header(), "project/detail/clock.h") && line_of_header() == 8);
  return false_claims.c_str();
}
"""
CHECK = "#include <c10/util/Exception.h>\nvoid {0}() {{ AT_CHECK(true); }}\n"
EMPTY_CHECK = 'extern "C" const char* check() { return ""; }\n'


@pytest.fixture
def project(machine):
    machine.write("detail/value.h", "#pragma once\nconstexpr int kValue = 1;\n")
    machine.write("detail/clock.h", CLOCK)
    machine.write("detail/wrapper.h", '#include "clock.h"\n')
    machine.write("main.cu", MAIN)
    write_loader(machine, "main.cu")
    return machine


def test_includes_names_and_lines_are_those_of_the_users_files(project):
    run_loader(project, stock=True).failed_with('no member "clockRate"')
    before = snapshot(project.project)
    run = run_loader(project)
    assert run.result == ""
    assert "private copy" in run.stderr
    assert snapshot(project.project) == before

    line = project.append("detail/clock.h", "int broken = misspelt;")
    (first, *_) = run_loader(project).error["diagnostics"]
    assert (first["code"], first["line"]) == ("source-error", line)
    assert first["file"] == str(project.project / "detail/clock.h")


def test_the_cache_follows_the_users_files_and_not_the_copies(project):
    assert run_loader(project).result == ""
    (copies,) = project.cache.glob("*/sources")
    shutil.rmtree(copies)
    assert not run_loader(project).succeeded().compiles

    project.write("detail/clock.h", "\n" + CLOCK)
    run = run_loader(project)
    assert "line_of_header() == 8" in run.result
    project.write("detail/value.h", "#pragma once\nconstexpr int kValue = 2;\n")
    assert "kValue == 1" in run_loader(project).result


def test_a_source_that_was_ported_by_hand_gets_no_repair(machine):
    machine.write("a.cc", CHECK.format("a") + EMPTY_CHECK)
    write_loader(machine, "a.cc")
    assert run_loader(machine).repairs == ["torch-api-removed"]
    machine.write("a.cc", "// AT_CHECK\n#if 0\nAT_CHECK\n#endif\n" + EMPTY_CHECK)
    assert run_loader(machine).succeeded().repairs == []


@pytest.mark.parametrize("folder", ["src", "my sources, 2"])
def test_odd_bytes_port_and_patch(machine, folder):
    text = (
        b"\xef\xbb\xbf// caf\xe9 \x0c\r\n#include <cuda_runtime_api.h>\r\n"
        b"int f(cudaDeviceProp* p) { return p->clockRate + cudaThreadExit(); }\r\n"
        b'extern "C" const char* check() { return __LINE__ >= 4 ? "" : "line"; }'
    )
    source = machine.folder(f"project/{folder}") / "odd.cu"
    source.write_bytes(text)
    write_loader(machine, f"{folder}/odd.cu")
    assert run_loader(machine).result == ""
    apply_patch(machine)
    patched = source.read_bytes()
    assert patched.startswith(text[:20]) and patched.endswith(b'"line"; }')
    assert patched.count(b"\n") == patched.count(b"\r\n")
    if folder == "src":
        assert run_loader(machine, stock=True).result == ""
    assert "cuda-api-removed" not in run_loader(machine).succeeded().repairs


def test_a_projects_own_definition_wins(machine):
    machine.write(
        "own.cc",
        """
        #include <c10/util/Exception.h>
        #include "expect.h"
        #ifndef AT_WARN
        #define AT_WARN(text) 7
        #endif
        template <typename T> T THMax(T a, T b) { return a + b; }
        extern "C" const char* check() {
          AT_CHECK(TH_INDEX_BASE == 0);
          EXPECT(AT_WARN("") == 7 && THMax(1, 2) == 3);
          return false_claims.c_str();
        }
        """,
    )
    write_loader(machine, "own.cc")
    assert_ported(machine, "AT_CHECK", "torch-api-removed")


def test_a_branch_that_only_the_compiler_knows_to_be_alive(machine):
    guarded = "#include <climits>\n#ifdef CHAR_BIT\n" + CHECK.format("a") + "#endif\n"
    machine.write("a.cc", guarded + EMPTY_CHECK)
    write_loader(machine, "a.cc")
    assert_ported(machine, "AT_CHECK", "torch-api-removed")


def test_all_files_are_ported_after_one_has_failed(machine):
    machine.env["MAX_JOBS"] = "1"
    machine.write("a.cc", CHECK.format("a"))
    machine.write("b.cu", "void b() { cudaThreadSynchronize(); }\n")
    machine.write("c.cc", CHECK.format("c"))
    machine.write("sound.cc", EMPTY_CHECK)
    write_loader(machine, "a.cc", "b.cu", "c.cc", "sound.cc")
    run = run_loader(machine).succeeded()
    assert sum(run.compiles.values()) == 5
    assert len(run.notices) == 1
    assert not any("torchmend/" in word for word in run.compile_commands("sound.cc")[0])


def test_what_cannot_be_repaired_is_listed_together(machine):
    machine.env["MAX_JOBS"] = "1"
    machine.write("a.cu", "texture<float, 1> keys;\n#ifdef HIP_ONLY\nTHCudaTensor* dead;\n#endif\n")
    machine.write("b.cu", "\n#include <THC/THCReduce.cuh>\ntexture<int, 2> more;\n")
    write_loader(machine, "a.cu", "b.cu")
    run = run_loader(machine)
    text = run.error["text"]
    assert sum(run.compiles.values()) == 1
    assert f"`texture` at {machine.project}/a.cu:1 and 1 more" in text
    assert f"`THC/THCReduce.cuh` at {machine.project}/b.cu:2" in text
    assert "THCudaTensor" not in text
    assert len(text.splitlines()) <= 25
