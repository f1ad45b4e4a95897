"""What the tests' scripts call to load the extension beside this file, and to check it."""

import math


def load_wkv(name="wkv", sources=("wkv_op.cpp", "wkv_cuda.cu"), **arguments):
    from torch.utils.cpp_extension import load

    return load(name, list(sources), **arguments)


def checked_facts(module):
    """Checks the module's arithmetic, and returns how it was built."""
    decay, bonus, k, v = -0.5, 0.25, (0.1, -0.7, 0.4), (1.0, 2.0, -3.0)
    weights = [math.exp(decay + k[0]), math.exp(k[1]), math.exp(bonus + k[2])]
    expected = sum(weight * value for weight, value in zip(weights, v)) / sum(weights)
    assert math.isclose(module.forward(decay, bonus, k, v), expected, rel_tol=1e-4)

    facts = module.facts()
    listed = filter(None, facts["architectures"].split(","))
    facts["architectures"] = sorted({int(number) // 10 for number in listed})
    return {**facts, "name": module.__name__, "file": module.__file__}
