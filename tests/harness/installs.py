"""A target environment and a tiny package, for the real pip, uv and `build`, with no network."""

import json
import zipfile

from .stacks import tool

SOURCE = """
#include <Python.h>
#include <c10/util/Exception.h>
#include <torch/version.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny"};

PyMODINIT_FUNC PyInit_tiny() {
  PyObject* module = PyModule_Create(&definition);
  TORCH_CHECK(module != nullptr, "no module");
  PyModule_AddStringConstant(module, "torch_version", TORCH_VERSION);
  return module;
}
"""
SETUP = """
{preamble}
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="tiny",
    version="1.0",
    py_modules=[],
    ext_modules=[CppExtension("tiny", ["tiny.cpp"])],
    cmdclass={{"build_ext": BuildExtension}},
)
"""
IS_FOR_THIS_TORCH = "import torch, tiny; assert torch.__version__.startswith(tiny.torch_version)"


class Target:
    """An active virtual environment, which has the stack's packages unless `is_bare`."""

    def __init__(self, machine, *packages, is_bare=False, folder=None):
        self.machine = machine
        self.prefix = folder or machine.root / "target"
        self.python = self.prefix / "bin/python"
        self.index = machine.folder("index")
        self.links = ["--no-index", "-f", tool("wheelhouse"), "-f", self.index]
        machine.env["PATH"] += f":{tool('uv')}/bin"
        machine.env.update(VIRTUAL_ENV=self.prefix, PIP_DISABLE_PIP_VERSION_CHECK="1")
        machine.command("uv", "venv", "--python", machine.stack.python, self.prefix).succeeded()
        if packages:
            machine.command("uv", "pip", "install", *self.links, *packages).succeeded()
        (self.site,) = self.prefix.glob("lib/python*/site-packages")
        if not is_bare:
            (self.site / "stack.pth").write_text(f"{machine.stack.site_packages}\n")

    @property
    def pip(self):
        return [self.python, "-m", "pip", "install", *self.links]

    @property
    def uv(self):
        return ["uv", "pip", "install", *self.links]

    @property
    def packages(self):
        return {path.name.partition("-")[0] for path in self.site.glob("*.dist-info")}

    def run(self, *words, options=(), env=None):
        return self.machine.command("torchmend", "run", *options, "--", *words, env=env)

    def check_tiny(self):
        self.machine.command(self.python, "-c", IS_FOR_THIS_TORCH).succeeded()

    def offer_other_torch(self, version):
        """Puts a torch on the index that stops any build which imports it."""
        with zipfile.ZipFile(self.index / f"torch-{version}-py3-none-any.whl", "w") as wheel:
            info = f"torch-{version}.dist-info"
            wheel.writestr("torch/__init__.py", "raise SystemExit('the second torch was used')")
            wheel.writestr("torch/version.py", f"__version__ = '{version}'\n")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
            )
            wheel.writestr(
                f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{info}/RECORD", "")


def write_package(machine, *requires, preamble="", setup=SETUP):
    """Writes the package into the folder `pkg`."""
    machine.write("pkg/tiny.cpp", SOURCE)
    machine.write("pkg/setup.py", setup.format(preamble=preamble))
    machine.write(
        "pkg/pyproject.toml",
        f"[build-system]\nrequires = {json.dumps(['setuptools', *requires])}\n"
        'build-backend = "setuptools.build_meta"\n',
    )
