"""A build backend for tiny packages whose library links one symbol of a tiny torch's libc10.

It is copied into each project. Its switches are variables: FACTOR, BREAK and SLOW.
"""

import base64
import hashlib
import json
import os
import subprocess
import time
import zipfile
from pathlib import Path

LOADER = """import ctypes, os, torch
value = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "_C.so")).value
def main():
    print(value())
"""


def compile_library(source, *flags):
    words = ["g++", "-shared", "-fPIC", "-nostdlib", "-xc++", "-", "-o", f"{os.getpid()}.so"]
    folder = Path(os.environ.get("TMPDIR", "/tmp"))
    subprocess.run([*words, *flags], input=source.encode(), cwd=folder, check=True)
    library = folder / words[-1]
    data = library.read_bytes()
    library.unlink()
    return data


def library_for(torch, factor=1):
    """Its `value()` is the major version of the torch that it was built for, times the factor."""
    name = f"c10::version{torch[0]}"
    declared = f"namespace c10 {{ int version{torch[0]}(); }}"
    return compile_library(f'{declared}\nextern "C" int value() {{ return {name}() * {factor}; }}')


def write_wheel(folder, name, version, files, needs=("torch",), tag="py3-none-linux_x86_64"):
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        **files,
        f"{info}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {n}" for n in needs), ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        f"{info}/top_level.txt": name,
        f"{info}/entry_points.txt": f"[console_scripts]\n{name}-value = {name}:main\n",
    }
    file, rows = f"{name}-{version}-{tag}.whl", [f"{info}/RECORD,,\n"]
    with zipfile.ZipFile(os.path.join(folder, file), "w") as wheel:
        for path, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            wheel.writestr(path, data)
            rows.append(f"{path},sha256={digest},{len(data)}\n")
        wheel.writestr(f"{info}/RECORD", "".join(rows))
    return file


def _library(settings):
    import torch

    factor = int(os.environ.get("FACTOR", 1)) * int((settings or {}).get("scale", 1))
    return library_for("9" if os.environ.get("BREAK") == "result" else torch.__version__, factor)


def _wheel(folder, files):
    facts = json.loads(Path("facts.json").read_text())
    if signal := os.environ.get("SLOW"):
        Path(signal).touch()
        time.sleep(600)
    assert os.environ.get("BREAK") != facts["name"], "this build is broken"
    name, version = facts["name"], facts["version"]
    files[f"{name}-{version}.data/data/share/{name}.txt"] = "data"
    return write_wheel(folder, name, version, files, facts["needs"])


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    files = {str(each): each.read_text() for each in Path().glob("*/**/*.py")}
    name = json.loads(Path("facts.json").read_text())["name"]
    return _wheel(wheel_directory, {**files, f"{name}/_C.so": _library(config_settings)})


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = json.loads(Path("facts.json").read_text())["name"]
    Path(name, "_C.so").write_bytes(_library(config_settings))
    return _wheel(wheel_directory, {f"__editable__.{name}.pth": os.getcwd()})
