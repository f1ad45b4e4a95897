"""Seeded commands: `run` harms no install that works without it, and what it builds fits."""

import random
import shlex

import pytest

from harness.fake_index import NEW, OLD, Environment, Index


def draw_extension(chance, index, name):
    index.add_extension(
        name,
        requires=chance.choice([[], [], ["torch"], ["torch"], [f"torch>={OLD}", "plain"]]),
        needs=chance.choice([[], ["torch"], ["torch"], [f"torch>={NEW}"], ["torch=={}"]]),
        least=chance.choice([OLD, OLD, OLD, NEW]),
        is_optional=chance.random() < 0.25,
        names_torch=chance.random() < 0.15,
    )


def draw_command(chance, machine, names):
    """SITE stands for a folder of each environment's own."""
    is_pip = chance.random() < 0.1  # it takes five times as long
    wanted = [chance.choice([name, f"./{name}"]) for name in names]
    wanted += chance.choice([[], [], ["torch"], [f"torch=={NEW}"], [f"torch=={OLD}"], ["plain"]])
    flags = [
        "",
        "",
        "-U",
        "-qU",
        "--force-reinstall",
        "--no-build-isolation",
        "--target SITE",
        "-c pin.txt",
    ]
    flags += ["--no-cache-dir"] if is_pip else ["-P torch", "--no-cache"]
    installer = "python -m pip install" if is_pip else "uv pip install"
    machine.write("pin.txt", f"torch=={chance.choice([OLD, NEW])}\n")
    machine.write("inner.txt", chance.choice(["\n", "\r\n"]).join(wanted))
    machine.write("outer.txt", "-r inner.txt\n")
    long = "--requirement" if is_pip else "--requirements"
    listed = chance.choice([shlex.join(wanted)] * 3 + ["-qr inner.txt", f"{long}=outer.txt"])
    line = f"{installer} {chance.choice(flags)} {listed}"
    variable = "PIP_CONSTRAINT" if is_pip else "UV_CONSTRAINT"
    forms = [line] * 4 + [f"env {variable}={machine.project}/pin.txt {line}"]
    forms += [
        shlex.join(["bash", "-ec", f"{line}; {each}"]) for each in ("true", f"{installer} -U torch")
    ]
    return chance.choice(forms + ([] if is_pip else ["uv pip sync inner.txt"]))


def play(machine, index, seed):
    chance = random.Random(seed)
    names = ["one", "two"][: chance.choice([1, 1, 1, 2])]
    for name in names:
        draw_extension(chance, index, name)
    line, first_torch = draw_command(chance, machine, names), chance.choice([OLD, OLD, NEW, None])
    print(first_torch, line)
    stock, mended = (Environment(machine, name, first_torch) for name in ("stock", "mended"))
    sites = [each.root / "site" if "SITE" in line else each.site for each in (stock, mended)]
    alone = stock.shell(line.replace("SITE", str(sites[0])))
    run = mended.run(line.replace("SITE", str(sites[1])))
    assert "were not checked" not in run.stderr
    if alone.status == 0 and stock.loads(*names, site=sites[0]):
        assert run.status == 0, run
        assert mended.packages(sites[1]) == stock.packages(sites[0]), run
        assert mended.loads(*names, site=sites[1]), run
    elif run.status == 0 and mended.loads("torch", site=sites[1]):
        # It may be impossible to build for the final torch. That must then be said.
        has_refused = "is too old" in run.output or "was built" in run.stderr
        assert mended.loads(*names, site=sites[1]) or (has_refused and not mended.report["ok"]), run


@pytest.mark.parametrize(
    "seed",
    [*range(12), *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(12, 2012))],
)
def test_a_command(machine, seed):
    index = Index(machine)
    try:
        play(machine, index, seed)
    finally:
        index.stop()
