"""Reading a setup script for its switches and its tests of CUDA's version. Nothing is built."""

import random
import textwrap

import pytest

from torchmend._hooks.setup_script import failures, switches


def read(text):
    return switches.reads_in(textwrap.dedent(text).encode())


def found_in(text, **variables):
    return switches.switches_among(read(text), variables)


def test_variables_are_found_however_they_are_read():
    text = """
        os.getenv('A'), os.environ.get('B'), environ['C'], 'D' in os.environ, env_flag('E')
        f('F'); os.environ['G'] = '1'
    """
    assert sorted(each.name for each in read(text)) == ["A", "B", "C", "D", "E"]


WAYS_TO_READ = [
    "os.getenv({name!r}, {no!r})",
    "os.environ.get({name!r}, {no!r}).strip()",
    "str(os.environ.get({name!r}))",
]
WAYS_TO_TEST = [
    "is_on = {read} == {yes!r}",
    "is_on = {yes!r} == {read}",
    "is_on = {read} in ({yes!r}, 'other')",
    "is_on = not {read} != {yes!r}",
    "value = {read}\nis_on = value == {yes!r}",
    "def get():\n    return {read}\nis_on = get() == {yes!r}",
    "def test(given):\n    return given == {yes!r}\nis_on = test({read})",
    "is_on = {read}.lower() == {yes!r}.lower()",
]


@pytest.mark.parametrize("seed", range(3))
def test_a_switch_that_is_found_turns_the_script_on(seed, monkeypatch):
    choose = random.Random(seed).choice
    names = {"FORCE_CUDA": "cuda_switch", "OP_FORCE_GPU": "cuda_switch"}
    names.update(OP_FORCE_BUILD="build_switch", OP_BUILD_FROM_SOURCE="build_switch")
    for _ in range(100):
        name, (yes, no) = choose([*names]), choose([("1", "0"), ("TRUE", "FALSE"), ("on", "")])
        reading = choose(WAYS_TO_READ).format(name=name, no=no)
        script = "import os\n" + choose(WAYS_TO_TEST).format(read=reading, yes=yes)
        assignment = getattr(found_in(script), names[name])
        with monkeypatch.context() as patch:
            exec(script, before := {})
            patch.setenv(*assignment.split("="))
            exec(script, after := {})
        assert (before["is_on"], after["is_on"]) == (False, True), script
        assert found_in(script, **{name: no or "0"}) == switches.Switches(), script


def test_other_forcing_variables_are_no_switches():
    names = ("FORCE_ONLY_CUDA", "OP_FORCE_NO_CUDA", "FORCE_CPU", "FORCE_CXX11_ABI", "BUILD_CUDA")
    assert found_in("\n".join(f"os.getenv({name!r})" for name in names)) == switches.Switches()


@pytest.mark.parametrize(
    ("use", "spelling"),
    [
        ("[int(each) for each in {}.replace(';', ',').split(',')]", (",", False)),
        ("for each in {}.split():\n    flags.append(f'code=sm_{{each}}')", (" ", False)),
        ("[each.replace('.', '') for each in {}.split(';')]", (";", True)),
        ("def number(text):\n    return int(float(text) * 10)\nnumber({})", (";", True)),
        ("print({})", ("", False)),
    ],
)
def test_the_spelling_of_a_list_is_read_from_its_use(use, spelling):
    found = found_in(use.format("os.getenv('OP_CUDA_ARCHS', '')"))
    assert (found.list_separator, found.list_has_dots) == spelling
    assert found.list_variable == ("OP_CUDA_ARCHS" if spelling[0] else "")


def test_a_list_that_has_a_default_or_a_value_is_left_alone():
    script = "[int(each) for each in os.getenv('OP_CUDA_ARCHS', {!r}).split(';')]"
    assert found_in(script.format("80;90")) == switches.Switches()
    assert found_in(script.format(""), OP_CUDA_ARCHS="86") == switches.Switches(has_own_list=True)


@pytest.mark.parametrize(
    ("assignment", "is_off"),
    [
        ("FORCE_CUDA=0", True),
        ("OP_WITH_OPS= Off", True),
        ("FORCE_ONLY_CPU=1", True),
        ("OP_FORCE_NO_CUDA=True", True),
        ("TARGET_DEVICE=CPU", True),
        ("FORCE_CUDA=", False),
        ("FORCE_CPU=0", False),
        ("FORCE_ONLY_CUDA=0", False),
        ("CPU_COUNT=8", False),
        ("CUDA_VISIBLE_DEVICES=0", False),
    ],
)
def test_what_switches_cuda_off(assignment, is_off):
    name, value = assignment.split("=")
    assert switches.is_cuda_switched_off(read(f"os.getenv({name!r})"), {name: value}) == is_off
    assert not switches.is_cuda_switched_off(read("os.getenv('OTHER')"), {name: value})


@pytest.mark.parametrize(
    ("gate", "least"),
    [
        ("if bare_metal_version < Version('12.4'): raise E", "12.4"),
        ("if parse('12.4') > nvcc and is_hopper: sys.exit(1)", "12.4"),
        ("assert cuda_version >= 1208", "12.8"),
        ("assert cuda_version >= 12080", "12.8"),
        ("LEAST = (12, 3)\nif found_version < LEAST: raise E", "12.3"),
        ("if int(major) < 12 or (int(major) == 12 and int(minor) < 6): raise E", "12.6"),
        ("assert cuda_major in (12, 13)", ""),
        ("if cuda_major < 13: raise E", "13"),
        ("if torch_version < (13, 0): raise E", ""),
        ("if torch.version.cuda < '13.0': raise E", ""),
        ("if cuda_capability < 120: raise E", ""),
        ("if cuda_version < 1300: open('old.txt')", ""),
    ],
)
def test_the_version_that_a_script_insists_on(tmp_path, gate, least):
    script = tmp_path / "setup.py"
    script.write_text(gate)
    place = (str(script), gate.count("\n") + 1)
    assert failures.least_cuda(RuntimeError("this CUDA will not do"), [place]) == least
