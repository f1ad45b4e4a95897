"""Narrowed headers. tools/equivalence compares the generated code on many more files."""

import pytest

from harness import CHECKOUT, tool
from harness.miniature import Miniature, routes, was_preprocessed_whole
from harness.packages import build_ext, write_setup

INCLUDE = "#include <torch/extension.h>"
SURPRISE = "at::later()->depth()"
REAL_TRAPS = """
import torch
from torch.utils.cpp_extension import load
module = load("traps", [{source!r}])
result = [module.ones().requires_grad, module.aten().requires_grad, module.zeros().requires_grad,
          module.literal().tolist()]
"""


@pytest.fixture
def miniature(machine):
    return Miniature(machine)


@pytest.mark.wide_stacks("torch231")
@pytest.mark.wide
def test_real_factories_still_hide_atens(machine):
    source = str(CHECKOUT / "tests/equivalence/traps/factories.cpp")
    run = machine.python(REAL_TRAPS.format(source=source))
    assert run.result == [True, False, True, [[1, 2], [3, 4]]]
    assert routes(run) == ["narrowed"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_first_build_is_narrowed(miniature, compiler):
    start = f"#define SCALE 4\n#include <map>\n{INCLUDE}"
    run = miniature.build(
        "a", "std::map<int, int>{{1, at::twos()}}[1]", start, env={"CXX": compiler}
    )
    assert (run.result, routes(run)) == (8, ["narrowed"])
    assert "torchmend" not in run.output


def test_a_result_does_not_depend_on_the_builds_before_it(miniature):
    start = f"""{INCLUDE}
#include <optional>
struct Part {{ int swaps = 0; friend void swap(Part& a, Part&) {{ ++a.swaps; }} }};
int swaps() {{ std::optional<Part> a = Part(), b = a; at::exchange(a, b); return a->swaps; }}"""
    expected = miniature.build("stock", "swaps()", start, stock=True).result
    for name in ("first", "second"):
        miniature.build(name, "at::ones()").succeeded()
    run = miniature.build("a", "swaps()", start)
    assert (run.result, routes(run)) == (expected, ["narrowed"])


def test_a_member_that_is_only_detected_stays(miniature):
    start = f"""{INCLUDE}
struct Other {{ int depth; }};
template <class T> struct Both : T, Other {{}};
template <class T> auto has_depth(int) -> decltype(Both<T>().depth, 0) {{ return 0; }}
template <class T> int has_depth(...) {{ return 1; }}"""
    run = miniature.build("a", "has_depth<at::Later>(0)", start)
    assert (run.result, routes(run)) == (1, ["narrowed"])


@pytest.mark.parametrize("folder", ["include/c++/12", "include/pybind11"])
def test_a_users_header_stays_whole_wherever_it_lies(miniature, folder):
    header = "inline int registered = 0;\nstatic int entry = ++registered;"
    miniature.machine.write(f"{folder}/registry.h", header)
    start = f'{INCLUDE}\n#include "{folder}/registry.h"'
    run = miniature.build("a", "registered", start)
    assert (run.result, routes(run)) == (1, ["narrowed"])


@pytest.mark.parametrize("suffix", [".cpp", ".cu"])
def test_a_registration_in_an_unused_function_of_torchs_still_runs(miniature, suffix):
    header = """
        namespace at {
        inline int registered = 0;
        inline int enrol() { return ++registered; }
        template <int N> struct Entry { static inline int id = enrol(); };
        inline int never_named() { return Entry<1>::id; }
        }
    """
    miniature.machine.write(miniature.machine.root / "miniature/ATen/registry.h", header)
    start = f"{INCLUDE}\n#include <ATen/registry.h>"
    run = miniature.build("a", "at::registered", start, suffix, verbose=True)
    assert run.result == 1
    assert "full headers, as a template's static variable `id` may run code" in run.stdout


def test_torch_may_come_in_through_the_users_headers(miniature):
    miniature.machine.write("include/ops/outer.h", '#include "inner.h"')
    miniature.machine.write("include/ops/inner.h", INCLUDE)
    run = miniature.build(
        "a", "at::twos()", "#include <ops/outer.h>", extra_include_paths=["include"]
    )
    assert (run.result, routes(run)) == (2, ["narrowed"])


def test_a_file_without_torch_is_preprocessed_once(miniature):
    run = miniature.build("a", "3", "#include <vector>")
    assert (run.result, routes(run), was_preprocessed_whole(run)) == (3, ["plain"], False)


@pytest.mark.parametrize(
    ("answer", "flags", "route"),
    [
        ("at::ones()", [], "narrowed headers"),
        ("at::ones()", ["-flto"], "full headers, as it is compiled with -flto"),
        (SURPRISE, [], "full headers, as the narrowed text did not compile"),
    ],
)
def test_a_verbose_build_says_which_route_it_took(miniature, answer, flags, route):
    run = miniature.build("a", answer, extra_cflags=flags, verbose=True).succeeded()
    assert route in run.stdout.partition("torchmend route for a.cpp: ")[2]


@pytest.mark.parametrize(
    ("suffix", "flags"), [(".cpp", "extra_cflags"), (".cu", "extra_cuda_cflags")]
)
def test_optimised_code_that_deletes_a_polymorphic_object_is_narrowed(miniature, suffix, flags):
    header = """
        namespace at {
        struct Counted { virtual ~Counted(); };
        struct Node : Counted {
          ~Node() override = default;
          virtual bool is_int() { return true; }
        };
        }
    """
    miniature.machine.write(miniature.machine.root / "miniature/ATen/node.h", header)
    start = f"""{INCLUDE}
#include <ATen/node.h>
__attribute__((weak)) at::Counted::~Counted() {{}}
void drop(at::Node* node) {{ delete node; }}"""
    run = miniature.build("a", "at::twos()", start, suffix, verbose=True, **{flags: ["-O3"]})
    assert run.result == 2
    assert f"route for a{suffix}: narrowed headers" in run.stdout


def test_a_failed_attempt_falls_back_and_is_remembered_across_edits(miniature):
    first = miniature.build("a", SURPRISE)
    assert (first.result, routes(first)) == (9, ["narrowed", "plain"])
    assert ".err" not in first.output
    edited = miniature.build("a", f"{SURPRISE} + 1")
    assert (edited.result, routes(edited)) == (10, ["plain"])


def test_a_symbol_that_only_the_full_headers_define_is_supplied_by_them(miniature):
    start = f'{INCLUDE}\nextern int unnamed asm("_ZN2at5TableILi4EE4sizeE");'
    first = miniature.build("a", "unnamed", start)
    assert (first.result, routes(first)) == (5, ["narrowed", "plain"])
    assert "torchmend" not in first.output
    edited = miniature.build("a", "unnamed + 1", start)
    assert (edited.result, routes(edited)) == (6, ["plain"])


@pytest.mark.parametrize(("symbol", "is_defined"), [("Li4E", True), ("Li7E", False)])
def test_setup_py_tries_the_full_headers_for_a_missing_symbol(miniature, symbol, is_defined):
    machine = miniature.machine
    declaration = f'extern int unnamed asm("_ZN2at5TableI{symbol}E4sizeE");'
    machine.write("part.cpp", f'{INCLUDE}\n{declaration}\nextern "C" int f() {{ return unnamed; }}')
    write_setup(machine, sources=["part.cpp"])
    # Stock torch builds both, so neither is an error.
    build = build_ext(machine).succeeded()
    assert (routes(build)[0], build.compiles["part.cpp"]) == ("narrowed", 2)
    script = "import ctypes, glob, torch\nresult = ctypes.CDLL(*glob.glob('../site/*.so')).f()"
    run = machine.python(script, stock=True)
    if is_defined:
        assert run.result == 5
    else:
        run.failed_with("undefined symbol")


def test_a_symbol_that_nothing_defines_is_not_held_against_the_file(miniature):
    failed = miniature.build("a", "absent()", f"{INCLUDE}\nint absent();")
    assert (failed.error["code"], routes(failed)) == ("undefined-symbol", ["narrowed"])
    assert routes(miniature.build("a", "at::twos()")) == ["narrowed"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_no_warning_comes_of_lost_macros_and_comments(miniature, compiler):
    start = f"""{INCLUDE}
#define SAME(a, b) ((a) == (b))
#define COPY(a, b) a = b
#define EITHER(a, b) if (a || b) return 0
#define REQUIRE(p) if (!(p)) return 0
int tail(int n) {{
#ifdef __clang__
  EITHER(n > 5 && n < 9, n == 0);
#endif
  REQUIRE(&n);
  switch (n) {{
    case 2: COPY(n, n);  // fall through
    case 1: ++n;
  }}
  return SAME(n, n);
}}"""
    arguments = {"extra_cflags": ["-Wall", "-Wextra"], "verbose": True, "env": {"CXX": compiler}}
    run = miniature.build("a", "tail(2)", start, **arguments)
    assert (run.result, routes(run)) == (1, ["narrowed"])
    assert "warning:" not in run.output


@pytest.mark.parametrize(
    "flag", ["-Wmisleading-indentation", "-Werror=all", "-Wimplicit-fallthrough=3"]
)
def test_a_warning_that_is_asked_for_is_not_lost(miniature, flag):
    start = f"""{INCLUDE}
int tail(int n) {{
  if (n)
    ++n;
    ++n;
  switch (n) {{ case 2: ++n; case 1: ++n; }}
  return n;
}}"""
    run = miniature.build("a", "tail(2)", start, extra_cflags=[flag], verbose=True)
    assert "does not guard" in run.output or "may fall through" in run.output


def test_the_errors_that_distributions_ask_for_do_not_stop_narrowing(miniature):
    run = miniature.build("a", "at::ones()", extra_cflags=["-Wformat", "-Werror=format-security"])
    assert (run.result, routes(run)) == (1, ["narrowed"])


def test_clang_makes_a_symbol_weak_by_a_macro(miniature):
    start = f'{INCLUDE}\n#define NAME absent\n#pragma weak NAME\nextern "C" int absent();'
    assert miniature.build("a", "absent ? 1 : 2", start, env={"CXX": "clang++"}).result == 2


def test_clang_records_no_path_of_the_cache(miniature):
    flags = ["-frecord-gcc-switches"]
    miniature.build("a", "1", extra_cflags=flags, env={"CXX": "clang++"}).succeeded()
    library = (miniature.machine.extensions / "a/a.so").read_bytes()
    assert b"-frecord-" in library
    assert b"narrowed.ii" not in library


def test_a_wrapper_gets_the_source_file(miniature):
    script = 'case "$*" in *" -c "*a.cpp*) exec g++ -DSCALE=7 "$@";; esac\nexec g++ "$@"'
    wrapper = miniature.machine.write_program("tuned-g++", script)
    assert miniature.build("a", "at::ones()", env={"CXX": wrapper}).result == 7


@pytest.mark.parametrize("way", ["linked into the toolkit", "named by a script"])
def test_nvcc_keeps_its_host_compiler(miniature, way):
    machine = miniature.machine
    host = machine.write_program("own/gcc", 'exec /usr/bin/gcc -DSCALE=7 "$@"')
    toolkit = machine.env["CUDA_HOME"] = machine.make_toolkit()
    nvcc = toolkit / "bin/nvcc"
    if way == "linked into the toolkit":
        (toolkit / "bin/gcc").symlink_to(host)
    else:
        real = nvcc.rename(nvcc.with_name("nvcc-real"))
        machine.write(nvcc, f'#!/bin/sh\nexec {real} -ccbin {host} "$@"').chmod(0o755)
    run = miniature.build("a", "at::ones()", suffix=".cu", verbose=True)
    assert run.result == 7
    assert ("a.cu: narrowed" in run.stdout) == (way == "linked into the toolkit")


def test_flags_in_nvccs_variables_count(miniature):
    env = {"NVCC_APPEND_FLAGS": "-Xcompiler -fkeep-inline-functions"}
    run = miniature.build("a", "1", suffix=".cu", env=env, verbose=True)
    assert "as it is compiled with -fkeep-inline-functions" in run.stdout


def test_a_depfile_of_the_users_is_as_under_stock_torch(miniature):
    machine = miniature.machine
    machine.write("part.cpp", f"{INCLUDE}\nint part() {{ return at::ones(); }}\n")
    depfile = machine.project / "own.d"
    flags = ["-MP", "-MF", depfile, "-MT", "first", "-MT", "second"]
    write_setup(machine, sources=["part.cpp"], extra_compile_args=flags)
    build_ext(machine, stock=True).succeeded()
    expected = depfile.read_text()
    depfile.unlink()
    assert routes(build_ext(machine).succeeded()) == ["narrowed"]
    assert depfile.read_text() == expected


def test_a_nearly_full_cache_disk_is_left_to_the_objects(miniature):
    folder = miniature.machine.root / "small"
    miniature.machine.mount_tmpfs(folder, size="20m")
    # The disk holds the whole and the narrowed text, but not the object beside them.
    filler = f'static_assert(1, "{"x" * 1000}");\n' * 9500
    start = f"{INCLUDE}\nchar data[2000000] = {{1}};\n{filler}"
    run = miniature.build("a", "data[0]", start, env={"TORCHMEND_CACHE_DIR": folder / "cache"})
    assert (run.result, routes(run), run.notices) == (1, ["plain"], [])


def test_a_quota_on_the_cache_leaves_the_passes_to_nvcc(miniature):
    machine = miniature.machine
    cache = machine.root / "limited"
    refusal = "echo Disk quota exceeded; exit 1"
    script = f'case "$*" in *" -o {cache}/"*.ii*) {refusal};; esac\nexec gcc "$@"'
    flags = ["-ccbin", str(machine.write_program("limited-gcc", script))]
    env = {"TORCHMEND_CACHE_DIR": cache}
    run = miniature.build("a", "3", suffix=".cu", extra_cuda_cflags=flags, env=env, verbose=True)
    assert (run.result, run.notices) == (3, [])
    assert "as they failed side by side" in run.stdout


def test_clang_packs_by_a_macro(miniature):
    start = f"{INCLUDE}\n#define WIDTH 1\n#pragma pack(push, WIDTH)\nstruct S {{ char c; int i; }};"
    start += "\n#pragma pack(pop)"
    assert miniature.build("a", "sizeof(S)", start, env={"CXX": "clang++"}).result == 5


@pytest.mark.parametrize(
    "arguments",
    [
        {"start": f"{INCLUDE}\n#include <vector>\ntemplate class std::vector<int>;"},
        {"extra_cflags": ["-flto"]},
        {"extra_cflags": ["-Werror"]},
    ],
    ids=["instantiation", "lto", "werror"],
)
def test_a_doubtful_file_is_compiled_once_with_the_full_headers(miniature, arguments):
    run = miniature.build("a", "at::ones()", **arguments)
    assert (run.result, routes(run), was_preprocessed_whole(run)) == (1, ["plain"], False)


def test_a_doubt_inside_a_macro_costs_the_preprocessing_once(miniature):
    start = f"{INCLUDE}\n#include <vector>\n#define ALL template class\nALL std::vector<int>;"
    for value, is_first in ((1, True), (2, False)):
        run = miniature.build("a", value, start)
        assert (run.result, routes(run)) == (value, ["plain"])
        assert was_preprocessed_whole(run) == is_first


def test_an_error_reads_as_under_the_full_headers_and_is_not_held_against_the_file(miniature):
    full = miniature.build("a", "at::twoes()", env={"TORCHMEND_SPEED": "off"}).error
    narrowed = miniature.build("a", "at::twoes()").error
    assert "did you mean" in narrowed["log"]  # of a function that narrowing drops
    assert narrowed["diagnostics"] == full["diagnostics"]
    assert routes(miniature.build("a", "at::twos()")) == ["narrowed"]


def host_passes(run):
    return sum(each.name == "cudafe++" for each in run.processes)


@pytest.mark.both_stacks
def test_nvcc_gets_narrowed_text_for_every_architecture(miniature):
    start = f"{INCLUDE}\n__global__ void kernel(int* x) {{ *x = PART; }}"
    env = {"TORCH_CUDA_ARCH_LIST": "8.0;8.6", "NVCC_PREPEND_FLAGS": "-ccbin g++"}
    run = miniature.build("a", "at::twos()", start, ".cu", env=env)
    passes = [p for p in run.processes if "--preprocess-for-nvcc" in p.arguments]
    assert (run.result, host_passes(run), len({p.pid for p in passes})) == (2, 1, 3)
    fallback = miniature.build("b", SURPRISE, start, ".cu")
    assert (fallback.result, host_passes(fallback)) == (9, 2)


def test_narrowing_can_be_switched_off_after_a_build(miniature):
    assert routes(miniature.build("a", "at::ones()")) == ["narrowed"]
    assert routes(miniature.build("a", "at::ones()", env={"TORCHMEND_SPEED": "off"})) == ["plain"]
    assert routes(miniature.build("a", "at::ones()")) == []


def test_ccache_keeps_its_keys_and_gives_stock_builds_no_narrowed_object(miniature):
    machine = miniature.machine
    for name in ("ccache", "c++"):
        (machine.bin / name).symlink_to(tool("ccache") / "bin/ccache")

    def build(speed, cache):
        env = {"TORCHMEND_SPEED": speed, "TORCHMEND_CACHE_DIR": machine.root / cache}
        return routes(miniature.build("a", "at::ones()", env=env).succeeded())

    assert build("max", "first") == ["narrowed"]
    assert build("safe", "second") == ["plain"]
    assert build("off", "third") == build("max", "fourth") == []


def test_setup_py_compiles_again_when_the_level_changes(miniature):
    machine = miniature.machine
    machine.write("part.cpp", f"{INCLUDE}\nint part() {{ return at::ones(); }}\n")
    write_setup(machine, sources=["part.cpp"], preamble="import sys; sys.argv.append('--force')")
    assert routes(build_ext(machine).succeeded()) == ["narrowed"]
    assert routes(build_ext(machine).succeeded()) == []
    machine.env["TORCHMEND_SPEED"] = "off"
    assert routes(build_ext(machine).succeeded()) == ["plain"]


def test_a_verbose_setup_py_says_which_route_it_took(miniature):
    machine = miniature.machine
    machine.write("part.cpp", f"{INCLUDE}\nint part() {{ return at::ones(); }}\n")
    write_setup(machine, sources=["part.cpp"], preamble="import sys; sys.argv.insert(1, '-v')")
    assert "route for part.cpp: narrowed headers" in build_ext(machine).succeeded().stdout


def test_an_edited_header_of_the_users_is_seen(miniature):
    for value in (4, 5):
        miniature.machine.write("own file.h", f"#define OWN {value}\n")
        run = miniature.build("a", "OWN", f'{INCLUDE}\n#include "own file.h"')
        assert (run.result, routes(run)) == (value, ["narrowed"])


def test_a_cache_that_runs_no_programs_leaves_the_build_as_it_was(miniature):
    folder = miniature.machine.root / "noexec"
    miniature.machine.mount_tmpfs(folder, "noexec")
    run = miniature.build("a", "at::ones()", env={"TORCHMEND_CACHE_DIR": folder / "cache"})
    assert (run.result, routes(run)) == (1, ["plain"])
