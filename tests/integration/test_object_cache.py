"""The cache of a setup.py's objects, across build folders and pip's temporary ones."""

import re
import shutil
from pathlib import Path

import pytest

from harness import faults
from harness.installs import Target
from harness.packages import build_ext, import_installed, write_setup

PIP = ["torchmend", "run", "--", "python", "-m", "pip", "install", "--disable-pip-version-check"]
PIP += ["--no-cache-dir", "--no-build-isolation", "--no-index", "--no-deps", "--target", "../site"]


def install_release(machine):
    shutil.rmtree(machine.root / "site", ignore_errors=True)
    release = shutil.make_archive(machine.root / "wkv-1.0", "gztar", machine.root, "project")
    return machine.command(*PIP, release).succeeded()


def build_afresh(machine):
    for folder in ("site", "site-temp"):
        shutil.rmtree(machine.root / folder, ignore_errors=True)
    return build_ext(machine).succeeded()


def define_value(machine, value):
    header = machine.project / "wkv.h"
    header.write_text(f"#undef VALUE\n#define VALUE {value}\n{header.read_text()}")


@pytest.mark.wide
def test_a_second_install_compiles_only_what_was_edited(machine):
    write_setup(machine)
    assert install_release(machine).compiles == {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}
    machine.append("wkv_op.cpp", "int added;")
    assert install_release(machine).compiles == {"wkv_op.cpp": 1}
    define_value(machine, 6)
    assert install_release(machine).compiles == {"wkv_op.cpp": 1, "wkv_cuda.cu": 1}
    assert import_installed(machine)["kernel_value"] == 6


@pytest.mark.wide_stacks("torch231")
def test_ninja_still_sees_the_headers_of_a_cached_object(machine):
    write_setup(machine)
    machine.append("wkv_op.cpp", "#warning mind this")
    build_afresh(machine)
    hit = build_afresh(machine)
    assert hit.compiles == {}
    assert "mind this" in hit.output
    define_value(machine, 5)
    (machine.project / "wkv_op.cpp").touch()  # setuptools looks at the sources alone
    build_ext(machine).succeeded()
    assert import_installed(machine)["kernel_value"] == 5


def test_a_project_in_a_lasting_folder_keeps_its_own_paths(machine):
    without_ninja = "BuildExtension.with_options(use_ninja=False)"  # its paths are relative
    write_setup(machine, sources=faults.CPU_SOURCES, command=without_ninja)
    build_afresh(machine)
    machine.project = shutil.copytree(machine.project, machine.root / "copy")
    assert set(build_afresh(machine).compiles) == set(faults.CPU_SOURCES)


@pytest.mark.wide
def test_a_temporary_path_in_a_macro_is_not_reused(machine):
    write_setup(machine, sources=faults.CPU_SOURCES, define_macros=[["WHERE", "HERE"]])
    setup = machine.project / "setup.py"
    text = setup.read_text().replace("['WHERE', 'HERE']", "('WHERE', __import__('os').getcwd())")
    setup.write_text(text)
    install_release(machine)
    assert set(install_release(machine).compiles) == set(faults.CPU_SOURCES)


@pytest.mark.parametrize("metadata", ["PKG-INFO", pytest.param("VERSION", marks=pytest.mark.wide)])
def test_under_uv_an_object_names_the_files_of_its_own_release(machine, metadata):
    """uv keeps the sources, so a program may read them. An archive from git has no PKG-INFO."""
    target = Target(machine)
    machine.write("where.cpp", 'extern const char kWhere[] = "<<" __FILE__ ">>";')
    write_setup(machine, sources=["where.cpp"])
    setup = (machine.project / "setup.py").read_text()
    for version in ("1.0", "2.0"):
        machine.write("setup.py", setup.replace('"1.0"', f'"{version}"'))
        machine.write(metadata, f"Metadata-Version: 2.2\nName: wkv\nVersion: {version}\n")
        shutil.make_archive(target.index / f"wkv-{version}", "gztar", machine.root, "project")
        target.run(*target.uv, "--no-build-isolation", f"wkv=={version}").succeeded()
        (library,) = target.site.glob("wkv*.so")
        source = Path(re.search(rb"<<(/.*?)>>", library.read_bytes())[1].decode())
        assert f"Version: {version}" in source.with_name(metadata).read_text()
