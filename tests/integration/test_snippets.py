"""The line of source, the candidates and the suggestions, from what real compilers print."""

import os
import random
import subprocess
import unicodedata

import pytest

import torchmend
from explain.forms import FORMS
from harness.stacks import tool

COMPILERS = {
    "g++": lambda: ["g++", "-fsyntax-only"],
    "g++8": lambda: [tool("gcc8") / "bin/x86_64-conda-linux-gnu-g++", "-fsyntax-only"],
    "g++16": lambda: [tool("gcc16") / "bin/x86_64-conda-linux-gnu-g++", "-fsyntax-only"],
    "clang++": lambda: ["clang++", "-fsyntax-only", "-ferror-limit=0"],
    "nvcc": lambda: [tool("cuda132") / "bin/nvcc", "-x", "cu", "-ptx"],
}
OVERLOADS = """\
struct Shape { int size; };
int scale(const char* name);
template <class T> int scale(T* values, int count);
int scale(Shape a, Shape b, Shape c, Shape d);
int scale(int value, int factor);
int scale(Shape shape, float* factor);
int run(Shape shape) { return scale(shape, 2); }
int near(long);
int near(float);
int either() { return near(1); }
"""


def log_of(compiler, source, folder):
    (folder / "op.cpp").write_bytes(source.encode())
    variables = {**os.environ, "LC_ALL": "C.UTF-8"}
    command = [*COMPILERS[compiler](), "op.cpp"]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    return done.stderr.decode()


def underlined(snippet):
    """The characters that a terminal shows above the marks."""
    code, row = snippet.split("\n")
    text, cell = "", 0
    for character in code:
        text += character if row[cell : cell + 1].strip() else ""
        cell += 2 if unicodedata.east_asian_width(character) in "WF" else 1
    return text


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_caret_is_under_the_mistake_wherever_it_stands(compiler, tmp_path):
    chance = random.Random(compiler)
    terms = ["1 + ", "\t2 +\t", 'sizeof("漢字é") + ', "/* 核 */ ", "(3)  *  "]
    lines = []
    for number in range(40):
        indent = chance.choice(["", "\t", "  \t", "      "])
        before, after = ("".join(chance.choices(terms, k=chance.choice([0, 3, 60]))) for _ in "ab")
        end = chance.choice(["\n", "\r\n"])
        lines.append(
            f"{indent}long f{number}() {{ return {before}unknown{number} + {after}0; }}{end}"
        )
    log = log_of(compiler, "".join(lines), tmp_path)
    for pasted in (log, "".join(f"[rank0]:   {line}\r\n" for line in log.splitlines())):
        found = torchmend.explain(pasted)
        assert [underlined(each.snippet) for each in found] == [f"unknown{n}" for n in range(40)]
        assert all(len(line) < 110 for each in found for line in each.snippet.split("\n"))
        assert not any(set(each.snippet) & set("\t\r") for each in found)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_nearest_candidates_come_first_with_their_reasons(compiler, tmp_path):
    unmatched, ambiguous = torchmend.explain(log_of(compiler, OVERLOADS, tmp_path))
    assert len(unmatched.candidates) == 3
    for candidate, line in zip(unmatched.candidates, (6, 5, 3)):
        signature, _, reason = candidate.partition(f" (op.cpp:{line}): ")
        assert "scale(" in signature and reason, candidate
    assert "2" in unmatched.candidates[0].rpartition("): ")[2]
    assert "of 5 candidates" in str(unmatched)
    assert [each[-3:].strip(":)") for each in ambiguous.candidates] == ["8", "9"]
    assert (unmatched.help, ambiguous.help) == (None, None)


@pytest.mark.parametrize("compiler", ["g++", "g++16"])
def test_a_reason_that_gcc_words_as_an_error_hides_no_later_candidate(compiler, tmp_path):
    source = """
        template <class T> typename T::type pick(T value, int count);
        int pick(int* values, int count);
        struct Shape {};
        int run(Shape shape) { return pick(shape, 2); }
    """
    first = torchmend.explain(log_of(compiler, source, tmp_path))[0]
    assert "pick(int*, int)" in first.candidates[0]
    assert "no type named `type`" in first.candidates[1]


@pytest.mark.parametrize("compiler", ["g++", "g++8", "g++16", "clang++"])
def test_the_help_is_the_compilers_own_and_nothing_is_said_twice(compiler, tmp_path):
    source = "int f(int count) { return coutn; }\nstruct Shape { int size; }\nint g();\n"
    typo, semicolon = torchmend.explain(log_of(compiler, source, tmp_path))
    assert typo.help == "did you mean `count`?"
    assert str(typo).count("did you mean") == 1
    assert str(typo).count("declared") == 1
    assert semicolon.help == "insert `;` at the caret"
    assert semicolon.snippet == "struct Shape { int size; }\n" + " " * 26 + "^"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_note_of_the_compiler_keeps_its_place(compiler, tmp_path):
    (found,) = torchmend.explain(log_of(compiler, "int a = 1;\nint a = 2;\n", tmp_path))
    assert "here (op.cpp:1)" in str(found)


def test_no_pasted_form_puts_the_caret_under_other_code(tmp_path):
    log = log_of("clang++", "int f() {\n    return 1 + absent;\n}\n", tmp_path)
    snippets = [torchmend.explain(form(log))[0].snippet for form in FORMS.values()]
    assert {underlined(each) for each in snippets if each} == {"absent"}
