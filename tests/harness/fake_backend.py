"""The build backend of the fake extensions. Like a library, its result loads under one torch only.

It is copied into each project, beside a `facts.json` that says how the project behaves.
"""

import json
import os
import zipfile
from pathlib import Path

FACTS = json.loads(Path("facts.json").read_text())
INFO = f"{FACTS['name']}-1.0.dist-info"


def _torch_version():
    exec(FACTS["preamble"])
    try:
        import torch
    except ImportError:
        if FACTS["is_optional"]:
            return None
        raise
    assert torch.__version__ >= FACTS["least"], f"torch {torch.__version__} is too old"
    return torch.__version__


def _metadata(version):
    needs = [each.format(version) for each in FACTS["needs"] if version or "{}" not in each]
    lines = ["Metadata-Version: 2.1", f"Name: {FACTS['name']}", "Version: 1.0"]
    return "\n".join([*lines, *(f"Requires-Dist: {each}" for each in needs), ""])


def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    text = _metadata(_torch_version())
    Path(metadata_directory, INFO).mkdir()
    Path(metadata_directory, INFO, "METADATA").write_text(text)
    return INFO


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    version, name = _torch_version(), FACTS["name"]
    with open(os.environ["BUILD_LOG"], "a") as log:
        print(name, version, file=log)
    check = f"import torch\nassert torch.__version__ == {version!r}, 'built for {version}'\n"
    files = {
        f"{name}.py": check if version else "",
        f"{INFO}/METADATA": _metadata(version),
        f"{INFO}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    files[f"{INFO}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{INFO}/RECORD"])
    file = f"{name}-1.0-py3-none-any.whl"
    # Many backends give the wheel its name last. The tests with setuptools cover the other way.
    unfinished = os.path.join(wheel_directory, "unfinished")
    with zipfile.ZipFile(unfinished, "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    os.replace(unfinished, os.path.join(wheel_directory, file))
    return file
