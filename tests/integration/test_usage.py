"""`--help`, and what the command and the import say to a misspelt word or setting."""

import json
import os
import random
import re
import shlex
from pathlib import Path

import pytest

from harness import tool
from harness.faults import CPU_SOURCES
from torchmend import _cli, _core
from torchmend._api.settings import SETTINGS, mistakes
from torchmend._cli.usage import parse

REFERENCE = Path(__file__).resolve().parents[2] / "docs" / "reference.md"
TYPO = {"TORCHMEND_REPAIRS": "risky"}


@pytest.fixture
def torchmend(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. Returns its status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TORCHMEND_CACHE_DIR", str(tmp_path / "cache"))

    def run(line):
        try:
            status = _cli.main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


def misspelt(word, draw):
    at = draw.randrange(1, len(word) - 1)
    doubled, dropped = word[: at + 1] + word[at:], word[:at] + word[at + 1 :]
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return draw.choice([each for each in (doubled, dropped, swapped) if each != word])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("pip install 'x>=1' --help", "run -- pip install 'x>=1' --help"),
        ("-- uv sync", "run -- uv sync"),
        ("install x", "run -- pip install x"),
        ("sh -c make", "run -- sh -c make"),
        ("train.py --epochs 3", "run -- python train.py --epochs 3"),
        ("MAX_JOBS=2 pip wheel .", "run -- env MAX_JOBS=2 pip wheel ."),
        ("build.log", "explain build.log"),
        ("docter --json", "doctor --json"),
        ("install -y", "toolchain install -y"),
        ("info", "cache info"),
        ("cache clear", "cache clean"),
        ("cache ls", "cache info"),
        ("toolchain uninstall", "toolchain remove"),
        ("help run", "run --help"),
        ("version", "--version"),
        ("--verison", "--version"),
        ("doctor -json", "doctor --json"),
        ("run --reprot=r.json -- true", "run --report=r.json -- true"),
        ("toolchain install --dryrun", "toolchain install --dry-run"),
        ("explain --code DISK_FULL", "explain --code disk-full"),
        ("explain disk-full", "explain --code disk-full"),
    ],
)
def test_a_wrong_command_line_gets_the_right_one(torchmend, typed, meant):
    Path("build.log").write_text("")
    status, output = torchmend(typed)
    assert status == 2
    assert output.endswith(f"; did you mean `torchmend {meant}`?\n")
    assert parse_or_exit(meant) == 0


def parse_or_exit(line):
    try:
        parse(_cli._commands(), shlex.split(line))
    except SystemExit as stop:
        return stop.code
    return 0


def test_one_slip_in_a_command_or_a_code_is_undone(torchmend):
    draw = random.Random(1)
    lines = ["doctor", "explain", "patch", "toolchain", "cache", "cache info", "cache clean"]
    lines += ["toolchain install", "toolchain list", "toolchain remove"]
    for line in [*lines * 3, *(f"explain --code {code}" for code in _core.all_codes())]:
        start, space, word = line.rpartition(" ")
        assert f"`torchmend {line}`?" in torchmend(start + space + misspelt(word, draw))[1]


def test_nothing_is_suggested_for_a_word_that_is_like_none(torchmend):
    status, output = torchmend("zzz")
    assert status == 2
    assert output.endswith(
        "its commands are doctor, explain, run, rebuild, patch, cache, toolchain\n"
    )
    assert torchmend("doctor --zzz")[1].endswith("see `torchmend doctor --help`\n")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("./show.py", "python ./show.py"),
        ("A=1 python show.py", "env A=1 python show.py"),
        ("'python show.py'", "sh -c 'python show.py'"),
    ],
)
def test_run_says_how_to_start_what_is_no_program(machine, typed, meant):
    machine.prepend_path(tool("dev") / "bin")
    machine.write("show.py", "print('ran')")
    run = machine.command("torchmend", "run", "--", *shlex.split(typed))
    run.failed_with(f"did you mean `torchmend run -- {meant}`?")
    assert machine.command("torchmend", "run", "--", *shlex.split(meant)).stdout == "ran\n"


def test_a_suggestion_shows_no_password(torchmend):
    assert "hunter2" not in torchmend("pip install -i https://me:hunter2@index.invalid x")[1]


@pytest.mark.parametrize("command", ["", "cache", "toolchain"])
def test_a_missing_command_gets_the_help(torchmend, command):
    assert torchmend(command) == (2, torchmend(f"{command} --help")[1])


@pytest.mark.parametrize("command", ["", *_cli._commands().below])
def test_each_help_has_examples_that_parse(torchmend, command):
    examples = torchmend(f"{command} --help")[1].partition("\nexamples:\n")[2].split("\n\n")[0]
    lines = re.findall(r"(?:^  |\| )torchmend (.*?)(?: [>|]|  )", examples, re.MULTILINE)
    assert len(lines) == len(examples.splitlines()) > 0
    for line in lines:
        assert parse_or_exit(line.replace("COMMAND", "run")) == 0


def test_the_help_and_the_reference_list_the_same_settings(torchmend):
    row = r"^\| `(TORCHMEND\w*)` \| `?([^` ]+)`? \|"
    documented = re.findall(row, REFERENCE.read_text(), re.MULTILINE)
    assert re.findall(r"^  (TORCHMEND\w*)=(\S+)", torchmend("--help")[1], re.M) == documented


def mistakes_in(monkeypatch, name, value):
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", {name: value})
        return mistakes()


def test_one_slip_in_a_setting_is_undone(monkeypatch):
    draw = random.Random(2)
    for name, setting in [*SETTINGS.items()] * 20:
        for typed in (misspelt(name, draw), name.lower(), name.replace("TORCH", "TORCH_")):
            (mistake,) = mistakes_in(monkeypatch, typed, setting.default)
            assert mistake.endswith(f"did you mean {name}?")
        for value in setting.values:
            assert mistakes_in(monkeypatch, name, f" {value.upper()}\r") == []
            if len(value) > 3:
                (mistake,) = mistakes_in(monkeypatch, name, misspelt(value, draw))
                assert mistake.endswith(f"using {setting.default} (did you mean {value}?)")


def test_other_variables_are_no_mistakes(monkeypatch):
    names = ["TORCH_HOME", "TORCH_MODEL_ZOO", "TORCH_CUDA_ARCH_LIST", "TORCHDYNAMO_VERBOSE"]
    names += ["TORCHELASTIC_RUN_ID", "TORCHINDUCTOR_CACHE_DIR", "TORCHMETRICS_CACHE_DIR", "TERM"]
    for name in [*names, "TORCH_MEM_DEBUG", "TORCHMEND_STACKS", "_TORCHMEND_STATE"]:
        assert mistakes_in(monkeypatch, name, "1") == []


def test_a_size_is_warned_of_exactly_if_the_core_does_not_take_it(torchmend, monkeypatch):
    draw = random.Random(3)
    parts = [["", "-", " "], ["7", "0", "4096", ""], ["", "", ".", ".5", ".1.2"], ["", " "]]
    parts += [["", "k", "M", "G", "T", "b", "x"], ["", "", "B", "iB", "i", "\r"]]
    for size in ("".join(map(draw.choice, parts)) for _ in range(100)):
        monkeypatch.setenv("TORCHMEND_CACHE_SIZE", size)
        output = torchmend("cache info --json")[1]
        is_default = json.JSONDecoder().raw_decode(output)[0]["limit"] == 5 << 30
        assert bool(mistakes()) == (is_default and bool(size.strip())), size


@pytest.mark.parametrize(
    "line",
    [
        "python -c 'import torchmend; torchmend.install()'",
        "torchmend --version",
        "torchmend cache info",
        "torchmend run -- python -c 'import torchmend'",
        "torchmend run -- sh -c 'python -c 1; python -c 2'",
    ],
)
def test_a_misspelt_setting_is_warned_of_once(machine, line):
    machine.prepend_path(tool("dev") / "bin")
    run = machine.command(*shlex.split(line), env=TYPO).succeeded()
    assert run.stderr == (
        "torchmend: warning: TORCHMEND_REPAIRS is not a setting, and has no effect; "
        "did you mean TORCHMEND_REPAIR?\n"
    )


def test_a_misspelt_value_is_warned_of_once_by_a_command(machine):
    command = [tool("dev") / "bin/torchmend", "explain", "--code", "unknown"]
    run = machine.command(*command, env={"TORCHMEND_REPAIR": "riksy"}).succeeded()
    assert run.stderr.count("using safe (did you mean risky?)") == 1


def test_a_build_logs_a_bad_value_and_a_name_that_was_set_after_the_import(machine):
    script = f"""
        import logging, os, torchmend
        logging.basicConfig(format="logged %(message)s")
        os.environ.update({TYPO})
        from wkv_user import *
        load_wkv(sources={CPU_SOURCES})
    """
    run = machine.python(script, env={"TORCHMEND_SPEED": "mxa"}, stock=True, fresh=True)
    assert sorted(re.findall(r"^logged .*did you mean (\w+)", run.stderr, re.MULTILINE)) == [
        "TORCHMEND_REPAIR",
        "max",
    ]


def test_right_settings_make_the_import_load_nothing_more(machine):
    script = "import sys, torchmend; print({'difflib', 'logging', 'json'} & set(sys.modules))"
    settings = {name: setting.default for name, setting in SETTINGS.items()}
    run = machine.command(tool("dev") / "bin/python", "-c", script, env=settings)
    assert run.output == "set()\n"
