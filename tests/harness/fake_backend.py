"""The build backend of the fake extensions. Like a library, its result loads under one torch only.

It is copied into each project, beside a `facts.json` that says how the project behaves.
"""

import json
import os
import zipfile
from pathlib import Path

FACTS = json.loads(Path("facts.json").read_text())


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


def _release(version):
    return f"1.0+torch{version}" if version and FACTS["names_torch"] else "1.0"


def _info(version):
    return f"{FACTS['name']}-{_release(version)}.dist-info"


def _metadata(version):
    needs = [each.format(version) for each in FACTS["needs"] if version or "{}" not in each]
    lines = ["Metadata-Version: 2.1", f"Name: {FACTS['name']}", f"Version: {_release(version)}"]
    return "\n".join([*lines, *(f"Requires-Dist: {each}" for each in needs), ""])


def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    version = _torch_version()
    Path(metadata_directory, _info(version)).mkdir()
    Path(metadata_directory, _info(version), "METADATA").write_text(_metadata(version))
    return _info(version)


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    version, name = _torch_version(), FACTS["name"]
    with open(os.environ["BUILD_LOG"], "a") as log:
        print(name, version, file=log)
    check = f"import torch\nassert torch.__version__ == {version!r}, 'built for {version}'\n"
    # Like setuptools, it takes the metadata that was prepared, if the installer hands that back.
    info = os.path.basename(metadata_directory) if metadata_directory else _info(version)
    prepared = metadata_directory and Path(metadata_directory, "METADATA").read_text()
    files = {
        f"{name}.py": check if version else "",
        f"{info}/METADATA": prepared or _metadata(version),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])
    file = f"{name}-{_release(version)}-py3-none-any.whl"
    # Many backends give the wheel its name last. The tests with setuptools cover the other way.
    unfinished = os.path.join(wheel_directory, "unfinished")
    with zipfile.ZipFile(unfinished, "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    os.replace(unfinished, os.path.join(wheel_directory, file))
    return file
