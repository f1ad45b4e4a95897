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
LINK_TORCH = """
import os
for folder in ("", "include", "include/torch"):
    own = os.path.join(os.path.dirname(__file__), "torch", folder)
    os.makedirs(own, exist_ok=True)
    for name in set(os.listdir(os.path.join({real!r}, folder))) - set(os.listdir(own)):
        if os.path.join(folder, name) not in ("include", "include/torch"):
            os.symlink(os.path.join({real!r}, folder, name), os.path.join(own, name))
"""
# With a kernel and a patch of one pixel, its correlation is a dot product over the channels.
CALL_SAMPLER = """
import torch, spatial_correlation_sampler_backend as backend
first, second = torch.arange(120.0).reshape(2, 1, 3, 4, 5)
found = backend.forward(first, second, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1)
torch.testing.assert_close(found.reshape(4, 5), (first * second).sum(1)[0])
"""
CALL_CHAMFER = """
import torch
from chamferdist import ChamferDistance
source, target = torch.randn(2, 30, 3, requires_grad=True), torch.randn(2, 20, 3)
found = ChamferDistance()(source, target)
expected = (source[:, :, None] - target[:, None]).square().sum(3).amin(2).sum(1).mean()
torch.testing.assert_close(found, expected)
torch.testing.assert_close(*(torch.autograd.grad(each, source) for each in (found, expected)))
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

    def offer_other_torch(self, version, more_files=None):
        """Puts a torch on the index that stops any build which imports it."""
        stop = "raise SystemExit('the second torch was used')"
        files = {"torch/__init__.py": stop, "torch/version.py": f"__version__ = '{version}'\n"}
        self.offer("torch", version, {**files, **(more_files or {})})

    def offer_same_torch(self, headers=None):
        """Puts a small wheel on the index that gives a build its own folder of the stack's torch.

        `headers` are further files for its include/torch. A build with it finds torchmend too.
        """
        site = self.machine.stack.site_packages
        (info,) = site.glob("torch-*.dist-info")
        files = {f"torch/include/torch/{name}": text for name, text in (headers or {}).items()}
        files["link_torch.py"] = LINK_TORCH.format(real=str(site / "torch"))
        files["link_torch.pth"] = f"import link_torch\n{site}\n"
        self.offer("torch", info.stem.partition("-")[2], files)

    def offer(self, name, version, files=None, needs=""):
        """Puts a wheel on the index."""
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files = {
            **(files or {}),
            f"{info}/METADATA": metadata + (needs and f"Requires-Dist: {needs}\n"),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        with zipfile.ZipFile(self.index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)


def write_package(machine, *requires, preamble="", setup=SETUP):
    """Writes the package into the folder `pkg`."""
    machine.write("pkg/tiny.cpp", SOURCE)
    machine.write("pkg/setup.py", setup.format(preamble=preamble))
    machine.write(
        "pkg/pyproject.toml",
        f"[build-system]\nrequires = {json.dumps(['setuptools', *requires])}\n"
        'build-backend = "setuptools.build_meta"\n',
    )
