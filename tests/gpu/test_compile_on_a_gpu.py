"""torch.compile with Triton's kernels. Needs a GPU, and torch and torchmend in this environment."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.gpu

COMPILE = """
import torch, torchmend
x = torch.arange(8.0, device="cuda")
print(torch.compile(lambda x: x * x + 1)(x).sum().item())
"""


def test_a_stale_cc(tmp_path):
    def run(switch):
        caches = dict.fromkeys(("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"), tmp_path / switch)
        environment = {**os.environ, **caches, "CC": "/opt/gone/gcc", "TORCHMEND": switch}
        command = [sys.executable, "-c", COMPILE]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    stock, ours = run("off"), run("on")
    assert stock.returncode != 0
    assert "/opt/gone/gcc" in stock.stderr
    assert ours.stdout.strip() == "148.0", ours.stderr
    assert ours.stderr.count("torchmend: repaired [compiler-not-found]") == 1
