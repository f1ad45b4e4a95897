"""TORCHMEND_SPEED=safe: headers that extensions share, with real gcc, clang and ccache."""

import os

import pytest

from harness import tool
from harness.miniature import Miniature, routes
from harness.packages import build_ext, write_setup
from harness.run import wait_until_gone

INCLUDE = "#include <torch/extension.h>"
both_compilers = pytest.mark.parametrize("compiler", ["g++", "clang++"])


@pytest.fixture
def miniature(machine):
    return Miniature(machine, "safe")


@both_compilers
def test_the_second_build_makes_a_header_and_later_ones_use_it(miniature, compiler):
    miniature.machine.env["CXX"] = compiler
    assert routes(miniature.build("first", "at::ones()")) == ["plain"]
    assert miniature.headers == []
    assert routes(miniature.build("second", "at::ones()")) == ["plain"]
    later = miniature.build("later", "at::twos() + OWN", extra_cflags=["-DOWN=40"])
    assert (later.result, routes(later)) == (42, ["precompiled"])
    assert "torchmend" not in later.output


@both_compilers
def test_macros_that_the_headers_notice_keep_their_effect(miniature, compiler):
    miniature.machine.env["CXX"] = compiler
    miniature.precompile()
    in_source = miniature.build("a", "at::twos()", f"#define SCALE 5\n{INCLUDE}")
    in_flags = miniature.build("b", "at::twos()", extra_cflags=["-DSCALE=6"])
    assert [(run.result, routes(run)) for run in (in_source, in_flags)] == [
        (10, ["plain"]),
        (12, ["plain"]),
    ]
    unnoticed = miniature.build("c", "OWN", f"// why\n#define OWN /* so */ \\\n 7\n{INCLUDE}")
    assert (unnoticed.result, routes(unnoticed)) == (7, ["precompiled"])


@both_compilers
def test_a_macro_whose_name_the_headers_paste_together_keeps_its_effect(miniature, compiler):
    miniature.machine.env["CXX"] = compiler
    miniature.precompile()
    assert miniature.build("a", "at::pace()", f"#define MINIATURE_FAST 1\n{INCLUDE}").result == 2
    assert miniature.build("b", "at::pace()", extra_cflags=["-DMINIATURE_FAST"]).result == 2
    assert miniature.build("c", "at::pace()").result == 1


@both_compilers
def test_base_file_names_the_users_file(miniature, compiler):
    miniature.machine.env["CXX"] = compiler
    miniature.precompile()
    run = miniature.build("a", "__builtin_strcmp(__BASE_FILE__, __FILE__)")
    assert (run.result, routes(run)) == (0, ["precompiled"])


def test_a_verbose_build_says_which_route_it_took(miniature):
    def route(name, start=INCLUDE):
        run = miniature.build(name, "1", start, verbose=True).succeeded()
        return run.stdout.partition(f"torchmend route for {name}.cpp: ")[2].splitlines()[0]

    assert "would not pay yet" in route("first")
    assert "is being made" in route("second")
    assert route("third") == "precompiled header"
    assert "does not start by including" in route("fourth", f"int code;\n{INCLUDE}")


def test_a_macro_can_be_part_of_the_header(miniature):
    start = f"#define SCALE 5\n{INCLUDE}"
    miniature.precompile(start=start)
    same = miniature.build("same", "at::twos()", start)
    assert (same.result, routes(same)) == (10, ["precompiled"])
    assert miniature.build("other", "at::twos()").result == 2


def test_an_include_folder_counts_only_if_it_can_shadow_a_header(miniature):
    miniature.precompile()
    folder = miniature.machine.write("include/own.h", "#define OWN 4\n").parent
    arguments = {"extra_include_paths": [str(folder)]}
    harmless = miniature.build("a", "PART + OWN", f'{INCLUDE}\n#include "own.h"', **arguments)
    assert (harmless.result, routes(harmless)) == (7, ["precompiled"])
    miniature.machine.write("include/torch/miniature_part.h", "#define PART 30\n")
    assert (
        miniature.build("a", "PART + OWN", f'{INCLUDE}\n#include "own.h"', **arguments).result == 34
    )


def test_torch_may_come_in_through_a_guarded_header(miniature):
    miniature.precompile()
    miniature.machine.write(
        "own.h", f"#ifndef OWN_H\n#define OWN_H\n{INCLUDE}\nint own = 5;\n#endif"
    )
    run = miniature.build("a", "own + at::ones()", '#include "own.h"')
    assert (run.result, routes(run)) == (6, ["precompiled"])


def test_an_edit_to_a_header_inside_the_precompiled_one_is_seen(miniature):
    folder = miniature.machine.write("system/config.h", "#pragma once\n#define SCALE 2\n").parent
    arguments = {"start": f"#include <config.h>\n{INCLUDE}", "extra_cflags": [f"-isystem{folder}"]}
    miniature.precompile(**arguments)
    before = miniature.build("a", "at::ones()", **arguments)
    assert (before.result, routes(before)) == (2, ["precompiled"])
    miniature.machine.write("system/config.h", "#pragma once\n#define SCALE 3\n")
    assert miniature.build("a", "at::ones()", **arguments).result == 3


@pytest.mark.parametrize(
    "start",
    [
        f"int code;\n{INCLUDE}",
        f"#if 1\n#define SCALE 1\n#endif\n{INCLUDE}",
        f'#include "own.h"\n{INCLUDE}',
        f"#include <unguarded.h>\n{INCLUDE}",
        f"#include <packs.h>\n{INCLUDE}",
    ],
    ids=["code", "condition", "own", "unguarded", "pragma"],
)
def test_no_header_is_made_where_it_could_change_the_meaning(miniature, start):
    miniature.machine.write("own.h", "#pragma once\n")
    miniature.machine.write("system/unguarded.h", "static int once = 1;\n")
    folder = miniature.machine.write("system/packs.h", "#pragma once\n#pragma pack(1)\n").parent
    for name in "ab":
        assert (
            miniature.build(name, "at::ones()", start, extra_cflags=[f"-isystem{folder}"]).result
            == 1
        )
    assert miniature.headers == []


def test_with_no_idle_processor_the_header_is_made_after_the_build(miniature):
    miniature.machine.env["MAX_JOBS"] = "1"
    miniature.precompile()
    assert routes(miniature.build("later", "at::twos()")) == ["precompiled"]


def test_no_build_or_exit_waits_for_the_header_and_it_ends_with_the_program(miniature):
    machine = miniature.machine
    held, release = machine.root / "held", machine.root / "release"
    machine.env["CXX"] = machine.write_program(
        "slow-g++",
        f"""
        case "$*" in *c++-header*) [ -e {release} ] || {{ echo $$ > {held}; sleep 600; }} ;; esac
        exec /usr/bin/g++ "$@"
        """,
    )
    miniature.build("first", "1").succeeded()
    machine.write("second.cpp", INCLUDE)
    run = machine.python(f"""
        import os, time
        from torch.utils.cpp_extension import load
        load("second", ["second.cpp"], is_python_module=False)
        while not (os.path.exists("{held}") and (maker := open("{held}").read())):
            time.sleep(0.01)
        result = [int(maker), os.getpriority(os.PRIO_PROCESS, int(maker))]
    """)
    maker, niceness = run.result
    assert niceness == 19
    wait_until_gone(maker)
    assert miniature.headers == []
    release.touch()
    miniature.build("third", "1").succeeded()
    assert len(miniature.headers) == 1


@pytest.mark.parametrize("setting", [{"TORCHMEND_SPEED": "off"}, {"TORCHMEND_CACHE_SIZE": "1G"}])
def test_no_header_is_made_where_it_would_not_pay(miniature, setting):
    for name in "ab":
        miniature.build(name, "at::ones()", env=setting).succeeded()
    assert miniature.headers == []


@pytest.mark.parametrize("keeps_date", [False, True])
def test_a_damaged_header_is_dropped(miniature, keeps_date):
    miniature.precompile()
    (header,) = miniature.headers[0].glob("*.gch")
    before = header.stat()
    header.write_bytes(b"x" * before.st_size)
    if keeps_date:
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert miniature.build("a", "at::twos()").result == 2
    assert miniature.headers == []


def test_an_error_in_the_source_is_compiled_once_and_reads_as_before(miniature):
    plain = miniature.build("a", "at::threes()").error
    miniature.precompile()
    run = miniature.build("a", "at::threes()")
    assert routes(run) == ["precompiled"]
    assert run.error["diagnostics"] == plain["diagnostics"]
    assert "/launch" not in run.error["log"]


def test_ccache_hits_come_first_and_its_misses_use_the_header(miniature):
    machine = miniature.machine
    for name in ("ccache", "c++"):
        (machine.bin / name).symlink_to(tool("ccache") / "bin/ccache")
    miniature.precompile()
    miss = miniature.build("a", "at::twos()")
    assert (miss.result, routes(miss)) == (2, ["precompiled"])
    hit = miniature.build("a", "at::twos()", env={"TORCHMEND_CACHE_DIR": machine.root / "empty"})
    assert (hit.result, routes(hit)) == (2, [])


def test_many_files_repay_a_header_within_one_setup_py_build(miniature):
    machine = miniature.machine
    sources = [f"part{number}.cpp" for number in range(7)]
    for number, name in enumerate(sources):
        machine.write(name, f"{INCLUDE}\nint part{number}() {{ return at::ones(); }}\n")
    write_setup(machine, sources=sources)
    machine.env["MAX_JOBS"] = "1"
    assert routes(build_ext(machine).succeeded()) == ["precompiled"] * 7
    assert routes(build_ext(machine).succeeded()) == []
