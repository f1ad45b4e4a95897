"""Takes tools away from a machine, and runs `torchmend toolchain` on it."""

import json
import re
import subprocess

INSTALL = ("torchmend", "toolchain", "install")
# Runs a command on a terminal, and types the first argument at each question.
ON_A_TERMINAL = """
import os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
screen, answered = b"", 0
try:
    while piece := os.read(terminal, 4096):
        screen += piece
        if screen.count(b"[y/N]") > answered:
            answered += 1
            os.write(terminal, sys.argv[1].encode() + b"\\n")
except OSError:
    pass
sys.stdout.buffer.write(screen)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def install(machine, *flags, env=None):
    """Runs INSTALL in a process that has imported torch already, which saves seconds."""
    script = f"""
        import os, sys
        from torchmend._cli import main
        status = main({[*INSTALL[1:], *flags]})
        sys.stdout.flush()
        os._exit(status)
    """
    return machine.python(script, env=env)


def on_a_terminal(machine, answer, *command):
    return machine.command(machine.stack.python, "-c", ON_A_TERMINAL, answer, *command)


def remove_python_headers(machine):
    query = "import sysconfig; print(sysconfig.get_path('include'))"
    machine.hide(subprocess.check_output([machine.stack.python, "-c", query], text=True).strip())


def installed(machine):
    """The toolchains, by name."""
    listing = machine.command("torchmend", "toolchain", "list", "--json").succeeded()
    return {each["name"]: each for each in json.loads(listing.stdout)["toolchains"]}


def leftovers(machine):
    """All that lies in the folder of toolchains, whole or not."""
    entries = machine.env["HOME"].glob(".local/share/torchmend/toolchains-*/*")
    return [entry.name for entry in entries if entry.name != ".lock"]


def assert_stands_alone(library, newest_glibcxx, newest_glibc=28):
    tables = subprocess.check_output(["readelf", "-dV", library], text=True)
    assert "toolchains" not in tables
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", tables))) <= newest_glibc
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", tables)), default=0) <= newest_glibcxx
