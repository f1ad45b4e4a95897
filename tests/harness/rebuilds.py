"""An environment with torchmend in it, and packages of each origin, for `torchmend rebuild`."""

import contextlib
import json
import os
import shutil
import signal
import tarfile
from pathlib import Path

from . import native_backend
from .fake_index import Environment
from .native_backend import LOADER, compile_library, library_for, write_wheel

OLD, NEW = "3.0", "4.0"
PIP, UV = "python -m pip install", "uv pip install"
PUBLISHED = "py3-none-manylinux_2_17_x86_64"
TORCH = """import ctypes, os
from .version import __version__
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib/libc10.so"), ctypes.RTLD_GLOBAL)
"""
PROJECT = """
# Its switches are FACTOR, LABEL and HUB_TOKEN.
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""


def add_torches(index):
    for version in (OLD, NEW):
        source = f"namespace c10 {{ int version{version[0]}() {{ return {version[0]}; }} }}"
        files = {"torch/__init__.py": TORCH, "torch/version.py": f"__version__ = '{version}'\n"}
        files["torch/lib/libc10.so"] = compile_library(source)
        write_wheel(index.folder / "torch", "torch", version, files, (), PUBLISHED)


def add_torchvision(index, version, torch, *needs):
    files = {"torchvision/__init__.py": LOADER, "torchvision/_C.so": library_for(torch)}
    folder = index.machine.folder("index/torchvision")
    write_wheel(folder, "torchvision", version, files, [f"torch=={torch}", *needs], PUBLISHED)


def write_project(machine, name, modules=0, version="1.0", needs=("torch",)):
    facts = {"name": name, "version": version, "needs": needs}
    folder = machine.write(f"{name}/facts.json", json.dumps(facts)).parent
    shutil.copy(native_backend.__file__, folder / "backend.py")
    machine.write(folder / "pyproject.toml", PROJECT)
    machine.write(folder / name / "__init__.py", LOADER)
    for number in range(modules):
        machine.write(folder / name / f"part{number % 7}/module{number}.py", f"x = {number}")
    return folder


def publish(index, folder):
    """Puts the folder on the index as a source release."""
    path = index.machine.folder(f"index/{folder.name}") / f"{folder.name}-1.0.tar.gz"
    with tarfile.open(path, "w:gz") as release:
        release.add(folder, f"{folder.name}-1.0")
    return path


def commit(machine, folder):
    """Returns the folder's URL. Its branch then moves on to a commit that cannot be built."""
    git = f"git -C {folder} -c user.name=me -c user.email=me@example.invalid"
    machine.command("sh", "-ec", f"{git} init -q; {git} add .; {git} commit -qm one").succeeded()

    def move_on():
        line = f"{git} rm -q pyproject.toml; {git} commit -qm two"
        machine.command("sh", "-ec", line).succeeded()

    return f"git+{folder.as_uri()}", move_on


class Mendable(Environment):
    def __init__(self, machine, torch=OLD):
        super().__init__(machine, torch=torch)
        for name in ("torchmend", "packaging"):
            (self.site / name).symlink_to(machine.stack.site_packages / name)
        script = f"#!{self.python}\nfrom torchmend.__main__ import main\nraise SystemExit(main())"
        machine.write(self.prefix / "bin/torchmend", script).chmod(0o755)
        self.own_folder = machine.root / "home/.local/share/torchmend"

    def become_base_python(self):
        """Makes it a whole installation of Python, which has a user site and can be managed."""
        program = self.python.resolve()
        (self.prefix / "pyvenv.cfg").unlink()
        self.python.unlink()
        shutil.copy(program, self.python)
        for each in (program.parents[1] / "lib" / self.site.parent.name).iterdir():
            if each.name not in ("site-packages", "EXTERNALLY-MANAGED"):
                (self.site.parent / each.name).symlink_to(each)
        self.env.update(VIRTUAL_ENV=None, PYTHONNOUSERSITE=None, UV_PYTHON=self.python)

    def move_to_new_torch(self):
        self.shell(f"{UV} --no-deps torch=={NEW}").succeeded()

    def rebuild(self, words="--yes", **env):
        return self.shell(f"torchmend rebuild {words}", **env)

    def start_rebuild(self, **env):
        return self.machine.start_command("torchmend", "rebuild", "-y", env={**self.env, **env})

    def values(self, *names):
        """What each package computes, or None if it does not load."""
        script = f"""
            import importlib, json
            def value(name):
                try:
                    return importlib.import_module(name).value()
                except (ImportError, OSError):
                    return None
            print(json.dumps([value(name) for name in {names}]))
        """
        file = self.machine.write(self.root / "values.py", script)
        return json.loads(self.shell(f"python {file}").succeeded().stdout)

    def contents(self, *folders):
        """Each file of the environment or of these folders, with its bytes."""
        found = {}
        for top in folders or [self.prefix]:
            for folder, _, names in os.walk(top):
                files = [] if "__pycache__" in folder else [Path(folder, each) for each in names]
                found.update({each: each.read_bytes() for each in files if not each.is_symlink()})
        return found


def family_of(pid):
    """A process that a test has started, and all of its descendants."""
    family = [pid]
    for each in family:
        for file in Path(f"/proc/{each}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                family += map(int, file.read_text().split())
    return family


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
