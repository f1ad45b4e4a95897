"""Seeded calls: what works under stock torch gives the same, every error crosses to another
process, and `preflight` agrees with the build that follows it."""

import random

import pytest

from harness import random_calls

START = """
import ctypes, glob, os, pickle, sys, tempfile
from pathlib import Path
from torch.utils import cpp_extension
TEXT = Path("op.cpp").read_text()
def made(folder):
    os.makedirs(folder, exist_ok=True)
    return folder
"""
CALL = """
try:
    loaded = cpp_extension.{function}({arguments})
except Exception as error:
    Path("../error.pickle").write_bytes(pickle.dumps((type(error), error, str(error))))
    raise
file = getattr(loaded, "__file__", loaded)
facts = ctypes.CDLL(os.path.abspath(file)).facts
facts.restype = ctypes.c_char_p
result = [type(loaded).__name__, os.path.basename(file), os.path.isabs(file), facts().decode()]
"""
PREFLIGHT = "import torchmend\nresult = torchmend.preflight({arguments}).to_dict()"
RECEIVE = """
import pickle
kind, error, text = pickle.load(open("../error.pickle", "rb"))
assert type(error) is kind and str(error) == text
"""
OF_THE_MACHINE = {"ToolchainError", "LinkError", "ResourceError"}


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(8, 200))]
)
def test_a_call(machine, seed):
    function, arguments = random_calls.draw(random.Random(seed), machine)
    print(f"{function}({arguments})")
    script = START + CALL.format(function=function, arguments=arguments)
    run = machine.python(script)
    if run.status != 0:
        machine.command(machine.stack.python, "-c", RECEIVE).succeeded()
    machine.command("sh", "-c", "rm -rf out 'b d' absent").succeeded()
    stock = machine.python(script, stock=True)
    if stock.status == 0:
        assert run.result == stock.result
        assert run.notices == []
    if function != "load":
        return

    check = START + PREFLIGHT.format(arguments=arguments)
    for build, env in ((run, {}), (stock, {"TORCHMEND": "off"})):
        checked = machine.python(check, env=env)
        if checked.status != 0:  # only for an argument that the build refuses too
            assert checked.error["types"][0] in {"TypeError", "ValueError", "AttributeError"}
            assert build.status != 0, checked
        elif build.status == 0:
            assert checked.result["ok"], checked.result
        elif run.status == 0 or OF_THE_MACHINE & set(run.error["types"]):
            assert not checked.result["ok"], build
