"""Lays out a CUDA toolkit as NVIDIA's installer does, from the files of a conda environment."""

import fnmatch
import shutil

from .stacks import conda_toolkit


def lay_out_toolkit(version, home, without=()):
    """`without` holds patterns of headers and libraries to leave out, such as "libcudart*"."""
    source = conda_toolkit(version)
    (source_target,) = source.glob("targets/*")
    target = home / "targets" / source_target.name
    _link_entries(source / "bin", home / "bin", without=["nvcc"])
    # A copy, since a link would lead to the complete toolkit.
    shutil.copy(source / "bin/nvcc", home / "bin/nvcc")
    _link_entries(source_target / "include", target / "include", without)
    _link_entries(source_target / "lib", target / "lib", without)
    (home / "nvvm").symlink_to(source / "nvvm")
    (target / "nvvm").symlink_to("../../nvvm")
    (home / "include").symlink_to(f"targets/{target.name}/include")
    (home / "lib64").symlink_to(f"targets/{target.name}/lib")
    return home


def _link_entries(source, folder, without):
    folder.mkdir(parents=True)
    for entry in source.iterdir():
        if not any(fnmatch.fnmatch(entry.name, pattern) for pattern in without):
            (folder / entry.name).symlink_to(entry)


def list_toolkit_in_torch(machine):
    """Torch checks the compiler's version only for a CUDA release in its table, as 13.0 is."""
    module = machine.stack.site_packages / "torch/utils/cpp_extension.py"
    row = f"CUDA_GCC_VERSIONS['{machine.stack.cuda}'] = ((6, 0, 0), (13, 0))\n"
    copy = machine.root / module.name
    copy.write_text(module.read_text() + row)
    machine.bind(copy, module)
