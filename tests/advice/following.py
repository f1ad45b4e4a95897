"""Does what a line of help says, knowing nothing but its text."""

import contextlib
import re
import shlex

from harness import packages
from harness.faults import CPU_SOURCES
from harness.toolchains import on_a_terminal

_TITLE = re.compile(r"(?:error|warning)\[([\w-]+)\]: .*(?:\n  .*)*?\n  help: (.*)")
_COMMAND = re.compile(
    r"(?:^|: |`)((?:export|unset|cd|rm|iconv|ulimit|torchmend|apt-get|uv pip|\S+python\S* -m) .*?)"
    r"(?:`|; or |, and |$)"
)
_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL", "LD_PRELOAD", "HARNESS_PROCESS_LOG")


class Work:
    """One build on one machine: a `load()` of the CPU sources, unless a trial sets another."""

    def __init__(self, machine):
        self.machine, self.env = machine, machine.env
        self.arguments = {"sources": list(CPU_SOURCES)}
        self.build = lambda: machine.load(**self.arguments)
        self.cleanups = contextlib.ExitStack()
        self.way = 0  # which of the help's commands to run
        self.edits = dict(_EDITS)
        # With repairs off, a cause that has a repair gets help too, and only that help can mend it.
        self.env["TORCHMEND_REPAIR"] = "none"

    def allow_repairs(self):
        del self.env["TORCHMEND_REPAIR"]

    def use_cuda(self, code=""):
        self.arguments["sources"] = ["wkv_op.cpp", "wkv_cuda.cu"]
        self.machine.append("wkv_cuda.cu", code)

    def use_setup_py(self, **arguments):
        def build():
            packages.write_setup(self.machine, **self.arguments)
            run = packages.build_ext(self.machine)
            if run.status == 0:
                packages.import_installed(self.machine)
            return run

        self.arguments.update(arguments)
        self.build = build

    def use_command(self, *words):
        self.build = lambda: self.machine.command(*words)

    def add_code(self, code):
        self.machine.append("wkv_cpu.cpp", code)

    def add_flags(self, kind, flags):
        self.arguments.setdefault(kind, []).extend(shlex.split(flags))

    def replace(self, file, old, new):
        path = self.machine.project / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def when_told(self, pattern, edit):
        """For help that is no command. `edit` gets the pattern's groups."""
        self.edits = {pattern: lambda _, *groups: edit(*groups)}
        self.way = None

    def follow(self, text):
        commands = _COMMAND.findall(text)
        if commands and self.way is not None:
            return self._run(commands[self.way])
        for pattern, edit in self.edits.items():
            if told := re.search(pattern, text):
                return edit(self, *told.groups())
        raise AssertionError(f"this help says nothing that can be done: {text}")

    def _run(self, command):
        """As in the user's shell, its changes to the variables last."""
        listing = self.machine.root / "variables"
        script = f"{{ {command}\n}} && env -0 > {listing}"
        # On a terminal, where the user says yes to any question.
        on_a_terminal(self.machine, "y", "bash", "-c", script).succeeded()
        after = dict(each.split("=", 1) for each in listing.read_text().split("\0") if each)
        for name in {*self.env, *after} - (set(_SHELLS_OWN) - set(self.env)):
            if name not in after:
                del self.env[name]
            elif after[name] != str(self.env.get(name)):
                self.env[name] = after[name]


def first_help(run):
    """The code and the help of the first cause on the screen."""
    found = _TITLE.search(run.output)
    assert found, f"there is no help\n{run}"
    return found.groups()


def _take_out(work, part, name):
    assert shlex.split(part)[0] in str(work.env[name])
    work.env[name] = str(work.env[name]).replace(shlex.split(part)[0], "")


def _include(work, header, file):
    path = work.machine.project / file
    path.write_text(f"#include {header}\n{path.read_text()}")


_EDITS = {
    r"take (.+) out of ([A-Z_]+)": _take_out,
    r"add #include (<\S+>) to (\S+)": _include,
    r"pass (-.+) to nvcc": lambda work, flags: work.add_flags("extra_cuda_cflags", flags),
    r"pass (-.+) to the compiler": lambda work, flags: work.add_flags("extra_cflags", flags),
    r"add (-.+) to the link": lambda work, flags: work.add_flags("extra_ldflags", flags),
    r"link with (-\S+)": lambda work, flags: work.add_flags("extra_ldflags", flags),
}
