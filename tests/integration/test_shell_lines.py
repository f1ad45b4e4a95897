"""Which commands of a notebook's shell line get the runner, and that nothing else changes."""

import random
import subprocess

from torchmend._hooks.shell_lines import with_runner

INSTALLS = [
    "pip install 'a;b' \"c && d\" e\\ f",
    "pip3 -q install x 2>&1",
    "./pip3.11 --proxy p wheel .",
    "python -u -m pip download x",
    '"python" -m uv pip install x',
    "uv --quiet sync",
    "MAX_JOBS=2 A='b c' pip install x",
    "env A=1 uv add x",
    "(pip install x)",
    "{ pip install x; }",
    "if pip install x; then echo yes; fi",
    "pip install $(echo x y)",
]
OTHERS = [
    "pip list",
    "pip show wheel",
    "pip uninstall -y wheel",
    "uv run pip install x",
    "uv pip compile sync",
    "python train.py -m pip install",
    "python -c 1 -m pip install",
    "echo pip install x",
    "echo 'a; pip install x'",
    'echo "a && pip install \\" | pip install x"',
    "echo a \\; pip install x",
    "echo $(echo a) pip install x",
    "a=$(./pip install x)",
    "cat",
    "false",
]


def run_in(folder, line):
    variables = {"PATH": f"{folder}:/usr/bin:/bin"}
    done = subprocess.run(
        ["bash", "-c", line], cwd=folder, env=variables, input="", capture_output=True, text=True
    )
    return done.returncode, done.stdout


def write_programs(folder):
    scripts = dict.fromkeys(
        ("pip", "pip3", "pip3.11", "python", "uv"), 'printf "[%s]" "$0" "$A" "$@"; cat'
    )
    for name, script in {**scripts, "runner": 'echo >> ran; exec "$@"'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


def test_each_installer_gets_the_runner_and_the_line_does_the_same(tmp_path):
    write_programs(tmp_path)
    draw = random.Random(4)
    for _ in range(150):
        commands = draw.choices(INSTALLS + OTHERS, k=draw.randint(1, 4))
        line = commands[0]
        for command in commands[1:]:
            # A command that does not read its input would break the pipe at a random moment.
            pipes = [" | "] if command in INSTALLS else []
            line += draw.choice(["; ", " && ", "||", "\n", *pipes]) + command
        line += draw.choice(["", " # don't"])
        changed = with_runner(line, "runner")
        assert changed.count("runner") == sum(each in INSTALLS for each in commands), line
        assert changed.replace("runner </dev/null ", "").replace("runner ", "") == line
        assert run_in(tmp_path, changed) == run_in(tmp_path, line), line
    assert (tmp_path / "ran").exists()


def test_a_here_document_is_left_alone():
    line = "cat > install.sh <<END\npip install x\nEND"
    assert with_runner(line, "runner") == line
