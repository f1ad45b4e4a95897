"""Which later calls the look-ahead finds in a program's source, and that it runs none of it."""

import pytest

START = """
import argparse, glob, os, pathlib
from torchmend._ahead import later_calls
def load(*args, **kwargs):
    global result
    if "result" not in globals():
        result = [[*a, *k.values()] for a, k in later_calls(lambda function: function is load)]
        raise Seen
class Seen(Exception): ...
def unknown(*_):
    return open("ran", "w")
class Sly(str):
    __format__ = __add__ = __eq__ = __bool__ = __iter__ = __fspath__ = __getattr__ = unknown
    size = property(unknown)
sly, flags, args = Sly(), ["-O3"], argparse.Namespace(size=64)
keep = flags.append
"""
CASES = {
    "literals": ("load(0)\nm = load('b', sources=['b.cu'])", [["b", ["b.cu"]]]),
    "f-strings": ("load(0)\nn = args.size // 2\nload(f'k{n:03}', '%d' % n)", [["k032", "32"]]),
    "lists": (
        "load(0)\nflags += ['-g']\nload(flags)\nflags.append('-w')\nload(*flags[1:])",
        [[["-O3", "-g"]], ["-g", "-w"]],
    ),
    "keywords": ("load(0)\nboth = dict(a=1)\nload(**{**both, 'b': 2})", [[1, 2]]),
    "paths": (
        "load(0)\nload(os.path.join('a', 'b'), str(pathlib.Path('c/d').parent / 'e'),"
        " glob.glob('*.cu'))",
        [["a/b", "c/e", ["wkv_cuda.cu"]]],
    ),
    "variables": (
        "load(0)\nif 'UTF' in os.environ['LANG']:\n load(1)\nelse:\n load(2)\n"
        "os.environ['X'] = 'y'\nload(os.environ.get('X'))",
        [[1], ["y"]],
    ),
    "doubtful last": (
        "load(0)\nn = 1\nif unknown():\n n = 2\n load(n)\nload(n)\nload(3)",
        [[3], [2]],
    ),
    "loop": ("for n in range(3):\n load(n)\nload(9)", [[0], [1], [2], [9]]),
    "comprehension": ("all = {n: load(n) for n in 'ab'}", [["a"], ["b"]]),
    "helper": (
        "def get(n, k=5):\n return load(n + k)\nget(1)\nget(2)\n"
        "def more(*rest):\n get(*rest)\nmore(3, 4)",
        [[7], [7]],
    ),
    "method": (
        "class A:\n def f(self):\n  self.n = 4\n  load(0)\n  load(self.n)\n  return\n  load(5)\n"
        "A().f()",
        [[4]],
    ),
    "object": (
        "class A:\n def get(self, n):\n  load(self.base << n, verbose=unknown())\n"
        " def f(self):\n  load(0)\n  self.base = 2**2\n  self.get(1)\nA().f()",
        [[8]],
    ),
    "after a long loop": (
        "data = [[0] * 999] * 999\nload(0)\nlen(data)\nfor n in range(999):\n unknown()\n"
        "os.environ['X'] = 'z'\nload(os.getenv('X'), list(map(str, [1])))",
        [["z", ["1"]]],
    ),
    "user's code": (
        "load(0)\nload(f'{sly}')\nload(sly + 'a')\nload(sly.size)\nload(sly.other)\nload(*sly)\n"
        "load(os.path.join(sly))\nload(sorted([1, 2], key=unknown))\nload(unknown())\n"
        "load([1].index(sly))\nload(sly or 1)\nkeep('-g')\nos.mkdir('ran')\n"
        "pathlib.Path('ran').touch()",
        [],
    ),
    "no end": (
        "load(0)\nload(1)\nload(sum(range(1000000000000)))\nload(9**9**9)\n"
        "def f():\n f()\n f()\nf()\n"
        "for a in range(9999):\n for b in range(9999):\n  flags += flags",
        [[1]],
    ),
}


@pytest.mark.both_stacks
def test_later_calls(machine):
    for name, (program, _) in CASES.items():
        machine.write(f"programs/{name}", START + program + "\n")
    run = machine.python(f"""
        import os
        result = {{}}
        for name in {list(CASES)}:
            names, file = {{"__name__": "program"}}, os.path.abspath("programs/" + name)
            try:
                exec(compile(open(file).read(), file, "exec"), names)
            except Exception:
                result[name] = names["result"]
            assert names["flags"] == ["-O3"] and "X" not in os.environ, name
    """)
    assert run.result == {name: expected for name, (_, expected) in CASES.items()}
    assert not (machine.project / "ran").exists()


@pytest.mark.both_stacks
def test_what_the_program_deletes_is_freed(machine):
    run = machine.python("""
        import weakref
        from torchmend._ahead import later_calls
        class Model: ...
        def main():
            model = Model()
            watch = weakref.ref(model)
            later_calls(lambda function: False)
            del model
            return watch() is None
        result = main()
    """)
    assert run.result is True
