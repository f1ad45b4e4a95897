"""CUDA 13 keeps the types of the driver's functions only under names with a version."""

import random
import re
import subprocess

from harness import assert_refused, assert_repaired, tool

CODE = "cuda-api-removed"


def typedefs(stack):
    return next(tool(stack).glob("targets/*/include/cudaTypedefs.h")).read_text()


def test_each_name_that_is_given_back_has_the_type_that_it_had(machine):
    public = typedefs("cuda132").partition("__CUDA_API_VERSION_INTERNAL")[0]
    declared = re.findall(r"\*(PFN_\w+)_v\d{4,}\)", public)
    old = dict(re.findall(r"#define (PFN_\w+) .*?(?:_v|, )(\d{4,})", typedefs("cuda129")))
    plain = [name for name in old if declared.count(name) == 1]
    assert all(f"*{name}_v{old[name]})" in public for name in plain)
    # nvcc reports the errors in the order of the source, so one attempt shows them all.
    names = ["PFN_cuTensorMapEncodeTiled", *random.Random(0).sample(plain, 20)]
    same = "static_assert(std::is_same<{0}, {0}_v{1}>::value);"
    uses = [f"{name} a_{i};" for i, name in enumerate(names)]
    checks = [same.format(name, old[name]) for name in names]
    lines = ["#include <cudaTypedefs.h>", "#include <type_traits>", *uses, *checks]
    machine.append("wkv_cuda.cu", "\n".join(lines))
    assert_repaired(machine, "PFN_cuTensorMapEncodeTiled", CODE)
    diff = machine.command("torchmend", "patch").succeeded().stdout
    subprocess.run(["patch", "-p1"], input=diff, text=True, cwd=machine.project, check=True)
    machine.load(stock=True).succeeded()


def test_a_function_with_several_versions_is_left_to_the_project(machine):
    machine.append("wkv_cuda.cu", "#include <cudaTypedefs.h>\nPFN_cuCtxSynchronize wait_for;")
    text = assert_refused(machine, CODE).error["text"]
    assert "PFN_cuCtxSynchronize_v2000 or PFN_cuCtxSynchronize_v13000" in text
