"""What a build shows of a mistake, in its message and in each form that programs read."""

import json

import pytest

from harness import packages
from harness.faults import CPU_SOURCES

# Each call's error, after a trip through pickle.
ERRORS_OF = """
    import pickle
    from torch.utils.cpp_extension import load, load_inline
    result = []
    for call in {calls!r}:
        try:
            eval(call)
        except torchmend.BuildError as error:
            result.append(pickle.loads(pickle.dumps(error)).to_dict())
"""
OVERLOADS = """\
struct Shape {};
int scale(int value, int factor);
int scale(const char* name);
int run(Shape shape) { return scale(shape, 2); }
"""
DISPATCH = """\
#define DISPATCH(name, ...) { using T = float; __VA_ARGS__(); } { using T = int; __VA_ARGS__(); }
template <typename T> __global__ void fill(T* values, int count) {}
void launch(void* values, int count) {
  DISPATCH("launch", [&] {
    // the next line is wrong
    fill<T><<<1, count>>>(static_cast<T*>(values),
                          coutn);
  });
}
"""


def errors_of(machine, *calls, env=None):
    script = "\n    import torchmend" + ERRORS_OF.format(calls=calls)
    errors = machine.python(script, env=env).result
    assert len(errors) == len(calls)
    assert all(len(error["message"].splitlines()) <= 25 for error in errors)
    return errors


@pytest.mark.parametrize("compiler", ["g++", "clang++", "nvcc"])
def test_the_line_and_the_candidates_under_load_and_load_inline(machine, compiler):
    file, argument = ("op.cu", "cuda_sources") if compiler == "nvcc" else ("op.cpp", "cpp_sources")
    machine.write(file, OVERLOADS)
    keywords = {"cpp_sources": "", argument: ["int a;", OVERLOADS], "no_implicit_headers": True}
    calls = f"load('op', [{file!r}])", f"load_inline('op', **{keywords!r})"
    errors = errors_of(machine, *calls, env={} if compiler == "nvcc" else {"CXX": compiler})
    for error, place in zip(errors, (file, f"{argument}[1]")):
        (first,), text = error["diagnostics"], error["message"]
        assert (error["extension"], first["help"], first["repaired"]) == ("op", None, False)
        assert first["snippet"].startswith(OVERLOADS.splitlines()[3] + "\n")
        assert f"  4 | {first['snippet']}".replace("\n", "\n    | ") in text
        assert [each.partition(place)[2][:3] for each in first["candidates"]] == [":2)", ":3)"]
        assert text.count("  candidate: ") == 2
        assert text.count(first["message"][:20]) == 1
        assert "help:" not in text


@pytest.mark.both_stacks
def test_nvccs_line_is_the_users_own_and_not_the_preprocessors(machine):
    machine.write("dispatch.cu", DISPATCH)
    # The comment is in GBK, which the oldest torch cannot read.
    comment = b"\xba\xcb" if machine.stack.cuda_major > 12 else b"ab"
    line = b'\tint f() { /* %s */ return sizeof("\xe6\xa0\xb8")  +\tabsent; }' % comment
    (machine.project / "plain.cu").write_bytes(b"int a;\r\n" + line + b"\r\n")
    errors = errors_of(machine, "load('a', ['dispatch.cu'])", "load('b', ['plain.cu'])")
    dispatch, plain = (error["diagnostics"][0] for error in errors)
    assert (dispatch["line"], dispatch["snippet"]) == (7, "coutn);\n^~~~~")
    code, row = plain["snippet"].split("\n")
    assert code.endswith('*/ return sizeof("核")  +    absent; }')
    assert row == " " * (code.index("absent") + 1) + "^~~~~~"


@pytest.mark.parametrize("source", ["op.cpp", "op.cu"])
def test_an_error_inside_a_library_shows_the_users_line(machine, source):
    line = "Pair larger(Pair a, Pair b) { return std::max(a, b); }"
    machine.write(source, f"#include <algorithm>\nstruct Pair {{}};\n{line}\n")
    (error,) = errors_of(machine, f"load('op', [{source!r}])")
    assert f"  3 | {line}\n" in error["message"]
    assert error["message"].count("operator") == 1 + len(error["diagnostics"][0]["candidates"])


def test_the_rank_that_waited_gets_the_same_error(machine):
    machine.write("op.cpp", OVERLOADS)
    gate = machine.root / "gate"
    wait = f"touch {gate}.reached; until [ -e {gate} ]; do sleep 0.1; done"
    machine.write_program("c++", f'case "$*" in *op.cpp*) {wait} ;; esac\nexec /usr/bin/c++ "$@"')
    script = "\n    import torchmend" + ERRORS_OF.format(calls=["load('op', ['op.cpp'])"])
    ranks = [machine.start_python(script, env={"RANK": str(rank)}) for rank in (0, 1)]
    ranks[0].wait_until(gate.with_suffix(".reached").exists)
    gate.touch()
    first, second = (rank.wait().result for rank in ranks)
    assert sorted(bool(rank.compiles) for rank in ranks) == [False, True]
    assert first == second
    assert first[0]["diagnostics"][0]["snippet"] and first[0]["diagnostics"][0]["candidates"]


def test_an_install_under_run_reports_the_same_and_what_was_repaired(machine):
    machine.write("op.cpp", OVERLOADS)
    flags = ["--use_fast_math"]
    packages.write_setup(machine, sources=["op.cpp"], extra_compile_args=flags)
    pip = ["python", "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-deps"]
    run = machine.command("torchmend", "run", "--report", "r.json", "--", *pip, "-t", "../s", ".")
    report = json.loads((machine.project / "r.json").read_text())
    assert report["extension"] == "wkv"
    mistake, flag = report["diagnostics"]
    assert (mistake["repaired"], flag["code"], flag["repaired"]) == (
        False,
        "flag-unsupported",
        True,
    )
    assert len(mistake["candidates"]) == 2
    last = run.stderr.rpartition("torchmend.CompileError")[2]
    assert "  4 | int run(Shape shape)" in last and last.count("  candidate: ") == 2


def test_every_error_of_a_success_is_marked_as_repaired(machine):
    keywords = {"sources": CPU_SOURCES, "extra_cflags": ["--use_fast_math"]}
    script = f"import torchmend\nresult = torchmend.preflight(**{keywords}).to_dict()"
    checked = machine.python(script).result
    built, cached = (machine.load(**keywords).succeeded() for _ in range(2))
    assert not cached.compiles
    for report in (checked, built.report, cached.report):
        assert [(each["severity"], each["repaired"]) for each in report["diagnostics"]] == [
            ("error", True)
        ]


@pytest.mark.both_stacks
def test_preflight_takes_the_keywords_of_load_inline(machine):
    run = machine.python("""
        import inspect, torchmend
        from torch.utils.cpp_extension import load, load_inline
        from torchmend._api.keywords import LoadKeywords
        given = {"name": "op", "cpp_sources": ["int f();"], "functions": ["f"], "use_pch": False}
        kernel = {"cuda_sources": "__global__ void k() {}"}
        flag = {"extra_cuda_cflags": ["--no-such-flag"]}
        result = [
            [each.code for each in torchmend.preflight(**given, **more).diagnostics]
            for more in ({}, kernel, flag, {**kernel, **flag})
        ]
        for wrong in ({"function": ["f"]}, {"sources": ["wkv_op.cpp"]}):
            try:
                torchmend.preflight(**given, **wrong)
            except TypeError as error:
                result.append(next(iter(wrong)) in str(error))
        for function in (load, load_inline):
            assert {*inspect.signature(function).parameters} <= {*LoadKeywords.__annotations__}
    """)
    assert run.result == [[], [], [], ["flag-unsupported"], True, True]
    assert list(machine.extensions.rglob("*")) == []
