"""The comparer behind tools/equivalence: its "same" counts only if it notices a change."""

import subprocess

import pytest

from devtools import object_code

PROGRAM = """
void enrol(const char*);
void may_throw();
inline int pick(long) { return 1; }
inline double scale() { return 2.5; }
inline int table[] = {3, 4};
struct Base { virtual int kind() { return 5; } };
struct Entry { Entry() { enrol("name 1.5"); } };
static Entry entry;
Base* make() { return new Base; }
int choose(int key) {
  switch (key) {
    case 0: return 10; case 1: return 11; case 2: return 12; case 3: return 13; case 4: return 14;
  }
  return 0;
}
double use(int index) {
  try { may_throw(); } catch (int) { return 0; }
  return pick(index) * scale() * table[index];
}
"""
CHANGES = {
    "overload": ("inline double scale", "inline int pick(int) { return 1; } inline double scale"),
    "inline body": ("return 1;", "return 2;"),
    "constant": ("2.5", "2.25"),
    "data": ("{3, 4}", "{3, 5}"),
    "virtual function": ("return 5;", "return 6;"),
    "string": ('"name 1.5"', '"game 1.5"'),
    "number in a string": ("1.5", "1.6"),
    "case of a switch": ("case 1: return 11; case 2:", "case 2: return 11; case 1:"),
    "initialiser": ("static Entry entry;", ""),
    "caught type": ("catch (int)", "catch (unsigned)"),
    "outside function": ("may_throw", "may_raise"),
}


def differences_from_program(folder, text):
    objects = []
    for name, source in (("first", PROGRAM), ("second", text)):
        objects.append(folder / f"{name}.o")
        command = ["g++", "-std=c++17", "-fPIC", *object_code.FLAGS, "-x", "c++", "-c", "-"]
        subprocess.run([*command, "-o", objects[-1]], input=source, text=True, check=True)
    count, differing = object_code.differences(*objects)
    assert count > 0
    return differing


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_meaning_is_found(tmp_path, change):
    assert differences_from_program(tmp_path, PROGRAM.replace(*CHANGES[change]))


def test_code_that_nothing_reaches_is_no_difference(tmp_path):
    unused = 'static const char* unused() { return "other"; }\nstatic double other = 7.5;\n'
    assert differences_from_program(tmp_path, unused + PROGRAM) == []


@pytest.mark.parametrize(("skipped", "differs"), [("nop", False), ("incl %eax", True)])
def test_a_jump_counts_unless_it_only_skips_nops(tmp_path, skipped, differs):
    """gcc leaves such jumps for the debugger, except inside a macro's expansion."""
    text = PROGRAM.replace("switch (key)", f'asm("jmp 1f; {skipped}; 1:"); switch (key)')
    assert bool(differences_from_program(tmp_path, text)) == differs
