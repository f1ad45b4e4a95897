"""The progress line as a terminal shows it, and an install that goes on after an interrupt."""

import os
import random
import re
import shutil
import signal

import pytest

from harness.gate import Gate
from harness.installs import Target
from harness.packages import build_ext, write_setup
from harness.run import wait_until_gone
from harness.terminal import COLUMNS, LINES, Terminal, lines_shown
from torchmend._run.screen import Screen

# a.cc and a.cpp would share an object file, and the repair of that gives a notice.
SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension
    setup(
        name="pair",
        version="1.0",
        py_modules=[],
        ext_modules=[
            CppExtension("first", ["a.cc", "a.cpp"]),
            CppExtension("second", ["b.cpp", "slow.cpp"]),
        ],
        cmdclass={"build_ext": BuildExtension},
    )
"""
NOTICE = "torchmend: repaired [duplicate-object]"
# Runs code as `machine.python` does, but with its output on a terminal.
ON_A_TERMINAL = """
    import os, pty, runpy, sys, threading
    terminal, inside = pty.openpty()
    os.dup2(inside, 1), os.dup2(inside, 2)
    shown = bytearray()
    def open_gate():
        open("../gate-opened", "w").close()
    patience = threading.Timer(120, open_gate)
    patience.daemon = True
    patience.start()
    def read():
        while not shown.endswith(b"\\0"):
            shown.extend(os.read(terminal, 4096))
            if {awaited!r}.encode() in shown:
                open_gate()
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    {code}
    os.write(inside, b"\\0")
    reader.join()
    result = shown.decode()
"""
SETUP_PY = 'sys.argv = ["setup.py", "build_ext"]; runpy.run_path("setup.py", run_name="__main__")'


def write_pair(machine):
    machine.write("setup.py", SETUP)
    for number, name in enumerate(["a.cc", "a.cpp", "b.cpp", "slow.cpp"]):
        machine.write(name, f"int value{number};")
    return Gate(machine, "slow.cpp")


def shown_by(machine, code, awaited):
    """All that the code prints. A `Gate` opens once that holds the `awaited` text."""
    script = ON_A_TERMINAL.format(code=code, awaited=awaited)
    return machine.python(script, env={"TERM": "xterm"}).result


def progress_in(lines):
    return [line for line in lines if re.search(r"\d+ of \d+ file", line)]


def install_command(machine, installer, source):
    target = Target(machine)
    place = "."
    if source == "sdist":
        machine.write("PKG-INFO", "Metadata-Version: 2.2\nName: pair\nVersion: 1.0\n")
        place = shutil.make_archive(machine.root / "pair-1.0", "gztar", machine.root, "project")
    return ["torchmend", "run", "--", *getattr(target, installer), "--no-build-isolation", place]


def wide(*values):
    return pytest.param(*values, marks=pytest.mark.wide)


@pytest.mark.parametrize(
    ("installer", "source"),
    [("pip", "sdist"), ("uv", "folder"), wide("uv", "sdist"), wide("pip", "folder")],
)
def test_an_install_shows_its_progress_and_goes_on_after_ctrl_c(machine, installer, source):
    gate = write_pair(machine)
    command = install_command(machine, installer, source)
    terminal = Terminal(machine, *command)
    terminal.wait_for(NOTICE)
    lines = terminal.wait_for("building second: 3 of 4 files")
    assert progress_in(lines) == [lines[-1]]
    assert lines[-1].startswith("torchmend: ")
    assert any("Building" in line and "torchmend" not in line for line in lines)

    terminal.type("\x03")
    assert terminal.run.wait().status != 0
    assert progress_in(terminal.lines) == []
    assert [line[: len(NOTICE)] for line in terminal.lines if NOTICE in line] == [NOTICE]

    gate.open()
    again = machine.command(*command).succeeded()
    assert again.compiles == {"slow.cpp": 1}
    assert progress_in(again.output.splitlines()) == []


@pytest.mark.parametrize(("source", "kill"), [("sdist", os.kill), wide("folder", os.killpg)])
def test_a_killed_install_goes_on_from_the_finished_files(machine, source, kill):
    gate = write_pair(machine)
    command = install_command(machine, "pip", source)
    run = machine.start_command(*command)
    run.wait_until(lambda: gate.is_reached() and len(list(machine.cache.glob("*/objects/*/*"))) > 2)
    kill(run.process.pid, signal.SIGKILL)
    run.wait()
    gate.open()
    for process in run.processes:
        wait_until_gone(process.pid)
    assert not any("second" in " ".join(p.arguments) for p in run.processes if p.name == "ld")
    assert set(machine.command(*command).succeeded().compiles) <= {"slow.cpp"}


def test_a_setup_script_counts_the_files_that_are_up_to_date(machine):
    write_pair(machine)
    shown = shown_by(machine, SETUP_PY, "building second: 3 of 4 files")
    assert progress_in(lines_shown(shown.encode())) == []
    (machine.root / "gate-opened").unlink()
    machine.append("a.cc", "int added;")
    Gate(machine, "a.cc")
    assert "building first: 1 of 4 files" in shown_by(machine, SETUP_PY, "1 of 4 files")


def test_a_file_that_is_compiled_ahead_counts_as_done(machine):
    write_pair(machine)
    Gate(machine, "a.cc")
    machine.env["MAX_JOBS"] = "4"
    assert "building first: 3 of 4 files" in shown_by(machine, SETUP_PY, "3 of 4 files")


def test_load_knows_the_time_left_from_its_last_build(machine):
    slow = 'case "$*" in *" -c "*wkv_cpu*) sleep 3; esac; exec g++ "$@"'
    machine.env["CXX"] = machine.write_program("slow", slow)
    load = "import wkv_user; wkv_user.load_wkv(sources=['wkv_op.cpp', 'wkv_cpu.cpp'])"
    assert re.search(r"building wkv: [01] of 2 files, \d+ s", shown_by(machine, load, "never"))
    machine.append("wkv_cpu.cpp", "int added;")
    shown = shown_by(machine, load, "never")
    assert re.search(r"building wkv: 0 of 1 file, \d+ s, about \d+ s left", shown)
    assert progress_in(lines_shown(shown.encode())) == []


@pytest.mark.parametrize(
    ("gpu", "variables", "advice"),
    [
        (86, {}, "TORCH_CUDA_ARCH_LIST=8.6"),
        (None, {}, "TORCH_CUDA_ARCH_LIST set"),
        wide(86, {"TORCH_CUDA_ARCH_LIST": "8.6"}, None),
        wide(86, {"TORCHMEND_SPEED": "max"}, None),
        wide(86, {"TORCHMEND_SPEED": "off"}, None),
    ],
)
def test_the_line_names_the_setting_that_builds_fewer_architectures(
    machine, gpu, variables, advice
):
    flags = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]
    machine.write("slow.cpp", "int slow;")
    machine.write("empty.cu", "")
    write_setup(machine, sources=["slow.cpp", "empty.cu"], extra_compile_args={"nvcc": flags})
    Gate(machine, "slow.cpp")
    machine.env.update({"TORCH_CUDA_ARCH_LIST": None, **variables})
    if gpu:
        machine.add_gpu(gpu)
    shown = shown_by(machine, SETUP_PY, "of 2 files")
    assert re.search(r"of 2 files[^;\r\x1b]*(?:; quicker with ([^\r\x1b]*))?", shown)[1] == advice
    assert ("not for the project's 9.0" in shown) == (
        not advice and "off" not in variables.values()
    )


def test_trivial_files_of_a_large_build_run_as_under_stock_torch(machine):
    sources = {f"s{n}.cpp": f'#include "own.h"\nint value{n} = VALUE;' for n in range(32)}
    sources["real.cpp"] = "#include <utility>\nint real;"
    machine.write("own.h", "#include <cstddef>\n#define VALUE 3")
    for name, text in sources.items():
        machine.write(name, text)
    write_setup(machine, sources=list(sources))
    first = build_ext(machine).succeeded()
    assert set(first.compiles) == set(sources)
    ours = [" ".join(p.arguments) for p in first.processes if "launch" in p.name]
    assert {name for name in sources for words in ours if f"/{name}" in words} == {"real.cpp"}


def redrawing(draw):
    """Pieces of output as from pip's spinner, uv's bars and plain lines, each a whole write."""
    for number in range(draw.randint(1, 8)):
        style, frames = draw.choice(["pip", "uv", "plain"]), range(draw.randint(1, 5))
        if style == "pip":
            yield f"\x1b[?25l  step {number} ... -"
            yield from ("\b \b|" for _ in frames)
            yield "\b \bdone\n\x1b[?25h"
        elif style == "uv":
            erasure = ""
            for _ in frames:
                rows = draw.randint(1, 3)
                yield erasure + "\x1b[36m⠙\x1b[0m bar\n" * (rows - 1) + "last".ljust(COLUMNS)
                erasure = "\r\x1b[2K" + "\x1b[1A\r\x1b[2K" * (rows - 1)
            yield f"{erasure}built {number}\n"
        else:
            yield f"line {number} é\n" * draw.randint(1, LINES)


@pytest.mark.parametrize("seed", range(40))
def test_the_last_screen_is_the_commands_own_with_whole_notices_between(monkeypatch, seed):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((COLUMNS, LINES)))
    draw, written, alone, notices = random.Random(seed), bytearray(), b"", []
    screen = Screen(written.extend)

    def as_shown(output):
        return lines_shown(bytes(output).replace(b"\n", b"\r\n"))

    for piece in map(str.encode, redrawing(draw)):
        cut = draw.randrange(len(piece))
        # Nothing tells a redraw that is cut at a line's end from a finished line.
        for part in [piece] if b"\n" in piece[:cut] else [piece[:cut], piece[cut:]]:
            screen.pass_on(part)
            alone += part
            if draw.random() < 0.2:
                notices.append(f"torchmend: notice {len(notices)}")
                screen.say(notices[-1])
            screen.show_progress([f"{n} of 9 files" for n in range(draw.randint(0, 2))])
    screen.close()
    lines = as_shown(written)
    assert [line for line in lines if line in notices] == notices
    assert [line for line in lines if line not in notices] == as_shown(alone)
