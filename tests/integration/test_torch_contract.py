"""Torch still has what `_hooks/patches.py` assumes of it.

The check needs only torch, and runs without torchmend. To check any other Python, name it in
TORCHMEND_CONTRACT_PYTHON.
"""

import json
import os
import subprocess

import pytest

from harness.stacks import CHECKOUT

PATCHES = CHECKOUT / "python/torchmend/_hooks/patches.py"
# Prints the broken assumptions. Its second argument is code that may change torch first.
CHECK = """
import ast, functools, importlib, importlib.util, inspect, json, runpy, sys
import torch
from torch.utils import cpp_extension

patches, problems = runpy.run_path(sys.argv[1]), []
exec(sys.argv[2])

def find(module, path):
    try:
        return functools.reduce(getattr, path.split("."), module)
    except AttributeError:
        problems.append(f"{module.__name__} has no {path}")

@functools.cache
def definitions(module):
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    return [node for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef))]

def check(module, name, patch):
    function = find(module, name)
    for parameter in patch.parameters.split() if function else []:
        if parameter not in inspect.signature(function).parameters:
            problems.append(f"{name} has no parameter {parameter}")
    for caller in patch.callers.split():
        bodies = [node for node in definitions(module) if node.name == caller]
        used = {ast.unparse(node.func) for body in bodies for node in ast.walk(body)
                if isinstance(node, ast.Call)}
        # A library's functions that share a handler are alternatives.
        alike = {each.names for each in patches["INDUCTOR"] if each.handler == patch.handler}
        if not used & {name, *alike}:
            problems.append(f"{caller} does not call {name}")

for patch in patches["CPP_EXTENSION"]:
    if not (patch.is_optional and torch.__version__ < "2.2"):
        check(cpp_extension, patch.first_in(cpp_extension), patch)
for name in patches["ALSO_USED"].split():
    find(cpp_extension, name)

modules = []
for name in "cpp_builder cpu_vec_isa codecache compile_worker.subproc_pool".split():
    try:
        modules.append(importlib.import_module(f"torch._inductor.{name}"))
    except ModuleNotFoundError:
        pass
for patch in patches["INDUCTOR"] if torch.__version__ >= "2.0" else []:
    homes = [module for module in modules if patch.name_in(module)]
    for module in homes:
        check(module, patch.name_in(module), patch)
    forks_workers = patch.callers == "SubprocPool" and torch.__version__ < "2.4"
    if not homes and not forks_workers:
        problems.append(f"Inductor has no {patch.callers or patch.names}")
print(json.dumps(problems))
"""


def broken_assumptions(stack, change=""):
    python = os.environ.get("TORCHMEND_CONTRACT_PYTHON") or stack.python
    output = subprocess.check_output([python, "-c", CHECK, PATCHES, change])
    return json.loads(output.splitlines()[-1])


@pytest.mark.both_stacks
@pytest.mark.wide_stacks("torch113", "torchcpu")
def test_torch_has_what_the_patches_assume(stack):
    assert broken_assumptions(stack) == []


def test_a_change_in_torch_is_noticed(stack):
    change = "del cpp_extension._find_cuda_home; cpp_extension._get_build_directory = lambda: 0"
    assert broken_assumptions(stack, change) == [
        "_get_build_directory has no parameter name",
        "_get_build_directory has no parameter verbose",
        "torch.utils.cpp_extension has no _find_cuda_home",
    ]
