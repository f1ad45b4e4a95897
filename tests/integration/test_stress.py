"""No hang, no wrong module, and no clean-up by hand, whatever happens to the builders."""

import shutil

import pytest

from harness.shared_fixtures import HERE


@pytest.mark.parametrize(
    ("rounds", "seed"),
    [(20, 1), *(pytest.param(250, seed, marks=pytest.mark.stress) for seed in (2, 3))],
)
def test_concurrent_loads_under_random_faults(machine, rounds, seed):
    disk = machine.root / "disk"
    machine.mount_tmpfs(disk, size="48m")
    machine.env.update(
        TORCHMEND_CACHE_DIR=disk / "cache",
        TORCH_EXTENSIONS_DIR=disk / "extensions",
        TORCHMEND_CACHE_SIZE="2M",
    )
    shutil.copy(HERE / "stress_rounds.py", machine.project)
    run = machine.python(
        f"import stress_rounds\nresult = stress_rounds.run({rounds}, {seed}, '{disk}')"
    )
    assert sum(run.result.values()) == rounds
    assert {"kill", "fill", "damage"} <= set(run.result)
