"""A setup.py's own list of architectures, cut down to those that the user wants."""

import random
import re

import pytest

from harness.packages import build_ext, import_installed, pip_install, write_setup

OFFERED = ["sm_75", "sm_80", "sm_86", "sm_90", "compute_90"]
# Compiles nothing, so that many lists can be tried.
FAILING_NVCC = '#error "only the command matters"\n'


def flags_for(codes):
    pairs = [("-gencode", f"arch=compute_{code.partition('_')[2]},code={code}") for code in codes]
    return {"cxx": [], "nvcc": [word for pair in pairs for word in pair]}


def codes_built(machine, offered, listed, **variables):
    machine.write("wkv_cuda.cu", FAILING_NVCC)
    write_setup(machine, sources=["wkv_cuda.cu"], extra_compile_args=flags_for(offered))
    machine.env.update(TORCH_CUDA_ARCH_LIST=listed, **variables)
    command = build_ext(machine).compile_commands("wkv_cuda.cu")[0]
    return re.findall(r"code=(\w+)", " ".join(command))


def test_an_install_builds_for_the_list_and_says_so_once(machine):
    write_setup(machine, extra_compile_args=flags_for(OFFERED))
    machine.env["TORCH_CUDA_ARCH_LIST"] = "8.9"
    run = pip_install(machine).succeeded()
    assert run.output.count("torchmend:") == 1
    assert "building for 8.6, which serves your TORCH_CUDA_ARCH_LIST" in run.output
    assert import_installed(machine)["architectures"] == [86]


@pytest.mark.parametrize(
    ("listed", "built"),
    [
        ("8.0", ["sm_80"]),
        ("7.5, sm_86", ["sm_75", "sm_86"]),
        ("12.0", ["sm_90", "compute_90"]),
        ("8.6+PTX", ["sm_86", "sm_90", "compute_90"]),
        ("7.0", OFFERED),
        ("7.0;8.0", OFFERED),
        (None, OFFERED),
    ],
)
def test_the_entries_that_serve_a_list(machine, listed, built):
    assert codes_built(machine, OFFERED, listed) == built


def test_with_speed_off_the_list_is_built_as_written(machine):
    assert codes_built(machine, OFFERED, "8.0", TORCHMEND_SPEED="off") == OFFERED


def test_the_machines_gpu_keeps_its_code(machine):
    machine.add_gpu(75)
    assert codes_built(machine, OFFERED, "8.0") == ["sm_75", "sm_80"]


@pytest.mark.parametrize(("speed", "built"), [("max", ["sm_75", "sm_86"]), ("safe", OFFERED)])
def test_without_a_list_only_max_builds_for_all_of_the_machines_gpus(machine, speed, built):
    machine.add_gpu("75,86")
    variables = {"TORCHMEND_SPEED": speed, "CUDA_VISIBLE_DEVICES": "1"}
    assert codes_built(machine, OFFERED, None, **variables) == built


def picked(codes, gpu):
    """The code that NVIDIA's driver gives this GPU, if any."""
    numbered = [(code.startswith("sm"), int(code.partition("_")[2])) for code in codes]
    fitting = [(real, n) for real, n in numbered if n <= gpu and (not real or n // 10 == gpu // 10)]
    return max(fitting, default=None)


@pytest.mark.parametrize("seed", range(6))
def test_each_wanted_gpu_gets_the_code_that_the_whole_list_gives_it(machine, seed):
    draw = random.Random(seed)
    gpus = [75, 80, 86, 89, 90, 100, 120]
    offered = draw.sample([f"{kind}_{n}" for n in gpus for kind in ("sm", "sm", "compute")], 5)
    wanted = sorted(draw.sample(gpus, 2))
    listed = ";".join(f"{gpu / 10}" for gpu in wanted)
    if seed % 2:
        listed += "+PTX"
        wanted += [gpu for gpu in [*gpus, 150] if gpu > wanted[-1]]
    built = codes_built(machine, offered, listed)
    assert set(built) <= set(offered)
    assert [picked(built, gpu) for gpu in wanted] == [picked(offered, gpu) for gpu in wanted]
