"""A made-up machine: real tools, with its own variables, folders and mounts."""

import json
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

from .run import Run
from .shared_fixtures import HERE, LAUNCHER, build_native
from .toolkits import lay_out_toolkit

# A process reads these only when it starts, so a forked one would miss them.
READ_AT_START = re.compile(r"PYTHON.*|LD_.*|LC_.*|LANGUAGE|LOCPATH")
# The compilers under every name, such as x86_64-linux-gnu-g++-12.
COMPILER = re.compile(r"(.*-)?(gcc|g\+\+|c\+\+|cc|clang|clang\+\+)(-[\d.]+)?")


class Machine:
    """Starts healthy: CUDA_HOME matches torch, the list is "8.0", and there is no GPU.

    The host's /usr/local and /opt are replaced by the empty folders `usr_local` and `opt`.
    Jobs run in `project`, which holds the small WKV extension of harness/project.
    """

    def __init__(self, stack, root, shared):
        self.stack, self.root, self._shared = stack, root, shared
        self.project = shutil.copytree(HERE / "project", root / "project")
        self.usr_local, self.opt = self.folder("usr_local"), self.folder("opt")
        self.bin = self.folder("bin")
        self.cache, self.extensions = root / "cache", root / "extensions"
        self.toolkit = shared.toolkit(stack.cuda) if stack.cuda else None
        self.env = {
            "PATH": f"{self.bin}:{stack.python.parent}:/usr/bin:/bin",
            "HOME": self.folder("home"),
            "TMPDIR": self.folder("tmp"),
            "LANG": "C.UTF-8",
            "TORCH_CUDA_ARCH_LIST": "8.0",
            "TORCH_EXTENSIONS_DIR": self.extensions,
            "TORCHMEND_CACHE_DIR": self.cache,
            **({"CUDA_HOME": self.toolkit} if self.toolkit else {}),
        }
        self._mounts, self._runs = [], []
        self.bind(self.usr_local, "/usr/local")
        self.bind(self.opt, "/opt")

    def folder(self, name):
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def write(self, name, text):
        """Writes a file, relative to the project unless the path is absolute."""
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def append(self, name, text):
        """Adds to a project file, and returns the number of the first line added."""
        before = (self.project / name).read_text()
        (self.project / name).write_text(before + textwrap.dedent(text).strip("\n") + "\n")
        return before.count("\n") + 1

    def write_program(self, name, shell_code):
        """Writes a shell script into `bin`, which is first on PATH."""
        path = self.write(self.bin / name, "#!/bin/sh\n" + textwrap.dedent(shell_code))
        path.chmod(0o755)
        return path

    def prepend_path(self, folder):
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def make_toolkit(self, version=None, without=()):
        """A toolkit of this machine's own, where nothing searches; see `lay_out_toolkit`."""
        version = version or self.stack.cuda
        return lay_out_toolkit(version, self.root / f"toolkit-{version}" / "cuda", without)

    def install_toolkit(self, version=None, without=()):
        """Installs a toolkit as /usr/local/cuda-X.Y, and returns that path."""
        name = f"cuda-{version or self.stack.cuda}"
        lay_out_toolkit(version or self.stack.cuda, self.usr_local / name, without)
        return Path("/usr/local") / name

    def add_gpu(self, capability, driver=13020):
        """A driver that reports one GPU, such as 86, or several, such as "86,90".

        It runs nothing, and torch sees no GPU.
        """
        library = self.folder("driver") / "libcuda.so.1"
        flags = (f"-DGPU_CAPABILITY={capability}", f"-DDRIVER_VERSION={driver}")
        build_native("fake_driver.cpp", library, "-Wl,-soname,libcuda.so.1", *flags)
        self.env["LD_LIBRARY_PATH"] = library.parent
        return library

    def bind(self, source, target):
        if Path(target).exists():
            self._mounts.append([source, target, "", ["rbind"], ""])

    def overlay(self, source, target):
        """Adds the files of `source` to the folder `target`, which becomes read-only."""
        self._mounts.append(["overlay", target, "overlay", [], f"lowerdir={source}:{target}"])

    def hide(self, *paths):
        """Makes folders look empty, and files unusable."""
        for path in map(Path, paths):
            self.bind(self.folder("nothing") if path.is_dir() else os.devnull, path)

    def hide_system_compilers(self):
        self.hide(*{p.resolve() for p in Path("/usr/bin").iterdir() if COMPILER.fullmatch(p.name)})

    def mount_tmpfs(self, folder, *flags, size="512m"):
        """Each job finds an empty file system there. Flags are "ro" and "noexec"."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._mounts.append(["tmpfs", folder, "tmpfs", flags, f"size={size}"])

    def python(self, script, *, stock=False, env=None, fresh=False):
        """Runs a script after `import torchmend`, or with `stock` without it.

        torch is already imported unless `fresh` is set. A None in `env` unsets that variable.
        """
        run = self.prepare_script(script, stock, env)
        if fresh or any(map(READ_AT_START.fullmatch, {**self.env, **(env or {})})):
            return self._launch(run).wait()
        run.status = self._shared.server(self.stack.python).run(run.folder / "job.json")
        return run

    def start_python(self, script, *, stock=False, env=None):
        """Like `python(fresh=True)`, but returns at once. The job leads a process group."""
        return self._launch(self.prepare_script(script, stock, env))

    def command(self, *words, env=None):
        return self.start_command(*words, env=env).wait()

    def start_command(self, *words, env=None):
        return self._launch(self._prepare(self._new_run(), words, env))

    def load(self, *, stock=False, env=None, **arguments):
        """Loads and checks the WKV extension with `load()`. The result is its `facts()`."""
        call = f"load_wkv(**{json.loads(json.dumps(arguments, default=str))!r})"
        script = f"from wkv_user import *\nresult = checked_facts({call})"
        return self.python(script, stock=stock, env=env)

    def close(self):
        for run in self._runs:
            run.kill()

    def _new_run(self):
        self._runs.append(Run(self.folder(f"runs/{len(self._runs)}")))
        return self._runs[-1]

    def prepare_script(self, script, stock=False, env=None):
        """Writes the job's files, and starts nothing."""
        run = self._new_run()
        path = self.write(run.folder / "script.py", script)
        words = [HERE / "driver.py", path, run.folder / "outcome.json"]
        if stock and "TORCH_EXTENSIONS_DIR" in self.env:
            env = {"TORCH_EXTENSIONS_DIR": self.root / "stock-extensions", **(env or {})}
        return self._prepare(run, [self.stack.python, *words, "stock" if stock else "mended"], env)

    def _prepare(self, run, words, env):
        variables = {
            "LD_PRELOAD": self._shared.process_logger(),
            "HARNESS_PROCESS_LOG": run.folder / "processes",
            **self.env,
            **(env or {}),
        }
        job = {"command": words, "cwd": self.project, "mounts": self._mounts}
        job["env"] = {name: value for name, value in variables.items() if value is not None}
        for stream in ("stdout", "stderr"):
            job[stream] = self.write(run.folder / stream, "")
        (run.folder / "job.json").write_text(json.dumps(job, default=str))
        return run

    def _launch(self, run):
        command = [self.stack.python, "-I", "-S", LAUNCHER, run.folder / "job.json"]
        run.process = subprocess.Popen(command, start_new_session=True)
        return run
