"""Whenever a mistake stops stock torch's compile, it is a `source-error` in the user's file, with
no repair and no more compiles."""

import json
import random
from pathlib import Path

import pytest

from harness import random_mistakes

COMPILERS = ["g++", "clang++", "nvcc"]
# A mistake that compiles may leave a symbol undefined, so nothing is loaded.
SCRIPT = """
import json, os
from torch.utils.cpp_extension import load
result = []
for folder, source in {cases}:
    try:
        load(folder, [f"{{folder}}/{{source}}"], is_standalone=True, is_python_module=False,
             extra_ldflags=["-shared"], extra_cflags=["-DTmax=8"], extra_cuda_cflags=["-DTmax=8"])
        result.append(None)
    except Exception as error:
        result.append(error.to_dict() if hasattr(error, "to_dict") else str(error))
"""


def write_cases(machine, chance, compiler, numbers):
    cases = []
    for number in numbers:
        project, files, broken, kind = random_mistakes.draw(chance, compiler == "nvcc")
        source = f"case{number}{project.source.suffix}"
        files[source] = files.pop(project.source.name)
        for name, text in files.items():
            (machine.folder(f"project/case{number}") / name).write_text(text)
        cases.append((f"case{number}", source, files, f"{kind} in {broken}"))
    return cases


def fault_in(error, files, compiles):
    """What is wrong with torchmend's answer to a mistake that stopped stock torch, or None."""
    if not isinstance(error, dict):
        return f"it gave {error}"
    first = error["diagnostics"][0]
    lines = files.get(Path(first["file"] or "").name, "").split("\n")
    if first["code"] == "header-missing" and "include" in lines[first["line"] - 1]:
        return None  # the mistake is in a header's name, and this code says more
    if first["code"] != "source-error" or Path(first["file"] or "").name not in files:
        return f"{first['code']} at {first['file']}: {first['evidence']}"
    if error["repairs"] or compiles != 1:
        return f"{compiles} compiles, and the repairs {error['repairs']}"
    return None


def judge(machine, compiler, seed, wanted):
    """Draws until `wanted` mistakes have stopped stock torch. Returns the wrong answers."""
    chance, faults, judged, drawn = random.Random(f"{compiler} {seed}"), [], 0, 0
    env = {} if compiler == "nvcc" else {"CXX": compiler}
    while judged < wanted:
        cases = write_cases(machine, chance, compiler, range(drawn, drawn + wanted - judged))
        drawn += len(cases)
        script = SCRIPT.format(cases=[case[:2] for case in cases])
        stock = machine.python(script, stock=True, env=env).result
        failing = [case for case, error in zip(cases, stock) if error]
        run = machine.python(SCRIPT.format(cases=[case[:2] for case in failing]), env=env)
        compiles = run.compiles
        for (folder, source, files, kind), error in zip(failing, run.result):
            if fault := fault_in(error, files, compiles[source]):
                faults.append(f"{machine.project / folder} ({kind}): {fault}")
        judged += len(failing)
    print(json.dumps({"compiler": compiler, "mistakes": judged, "wrong": faults}, indent=1))
    return faults


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_few_mistakes(machine, compiler):
    assert judge(machine, compiler, seed=0, wanted=6) == []


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_thousand_mistakes(machine, compiler, seed):
    assert judge(machine, compiler, seed, wanted=84) == []


@pytest.mark.wide
@pytest.mark.parametrize("project", random_mistakes.PROJECTS, ids=lambda each: each.source.name)
def test_the_sources_compile_as_they_are(machine, project):
    for path in (project.source, *project.headers):
        machine.write(f"whole/{path.name}", path.read_text())
    script = SCRIPT.format(cases=[("whole", project.source.name)])
    assert machine.python(script, stock=True).result == [None]
