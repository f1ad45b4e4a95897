"""`torchmend rebuild` after a move from one real torch to another, with setuptools."""

import shutil

import pytest

from harness import tool
from harness.fake_index import Index
from harness.rebuilds import PIP, PUBLISHED, UV, Mendable, commit, publish
from harness.stacks import STACKS

pytestmark = pytest.mark.wide

# The function that reports an overflow has another name in each of the two torches.
SOURCE = """
#include <Python.h>
namespace c10 {
void report_overflow(const char*);
namespace detail { void report_narrowing_overflow(const char*); }
}
static PyObject* value(PyObject* module, PyObject*) {
#if MINOR < 16
  if (module == nullptr) c10::report_overflow("int");
#else
  if (module == nullptr) c10::detail::report_narrowing_overflow("int");
#endif
  return PyLong_FromLong(MINOR);
}
static PyMethodDef methods[] = {{"value", value, METH_NOARGS}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&definition); }
"""
SETUP = """
import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

minor = torch.__version__.split(".")[1]
setup(
    name="{name}",
    version={version},
    packages=["{name}"],
    install_requires=[{needs}],
    ext_modules=[CppExtension("{name}._C", ["op.cpp"], define_macros=[("MINOR", minor)])],
    cmdclass={{"build_ext": BuildExtension}},
)
"""
PROJECT = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'


def write_project(machine, name, version='"1.0"', needs='"torch"'):
    machine.write(f"{name}/op.cpp", SOURCE)
    machine.write(f"{name}/{name}/__init__.py", "import torch\nfrom ._C import value\n")
    machine.write(f"{name}/pyproject.toml", PROJECT)
    setup = SETUP.format(name=name, version=version, needs=needs)
    return machine.write(f"{name}/setup.py", setup).parent


def put_torch(env, stack):
    """Links the stack's torch into the environment. Its dependencies come by a path file."""
    for old in env.site.glob("torch-*.dist-info"):
        shutil.rmtree(old)
    for name in ("torch", "torchgen"):
        (env.site / name).unlink(missing_ok=True)
        (env.site / name).symlink_to(stack.site_packages / name)
    (info,) = stack.site_packages.glob("torch-*.dist-info")
    metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {info.stem.partition('-')[2]}\n"
    env.machine.write(env.site / info.name / "METADATA", metadata)
    # conda's torch finds the libraries that it needs through its own Python.
    env.env["LD_LIBRARY_PATH"] = None if stack.cuda else tool(stack.name) / "lib"
    (env.site / "stack.pth").write_text(f"{env.machine.stack.site_packages}\n")


@pytest.fixture
def index(machine):
    served = Index(machine)
    machine.env.update(PIP_FIND_LINKS=tool("wheelhouse"), UV_FIND_LINKS=tool("wheelhouse"))
    yield served
    served.stop()


def test_five_origins_by_two_installers(machine, index):
    env, names = Mendable(machine, None), ("released", "copied", "edited", "cloned", "torchvision")
    folders = [write_project(machine, name) for name in names[:4]]
    publish(index, folders[0])
    url, move_on = commit(machine, folders[3])
    pin = '"torch==" + torch.__version__.partition("+")[0]'
    vision = write_project(machine, "torchvision", '"0." + minor', pin)
    wheels = machine.folder("index/torchvision")
    for stack in (machine.stack, STACKS["torchcpu"]):
        put_torch(env, stack)
        platform = PUBLISHED.rpartition("-")[2]
        build = f"python setup.py -q bdist_wheel -p {platform} -d {wheels}"
        env.shell(f"cd {vision} && {build} && rm -r build").succeeded()
    plain = "--no-build-isolation --no-deps"
    env.shell(f"{UV} {plain} released -e ./edited 'cloned @ {url}'").succeeded()
    env.shell(f"{PIP} {plain} ./copied torchvision==0.13").succeeded()
    move_on()
    assert env.values(*names) == [13] * 5

    put_torch(env, machine.stack)
    assert env.values(*names) == [None] * 5
    doctor = env.shell("torchmend doctor", CXX="false").failed_with(
        "5 packages must be built again"
    )
    assert "run `torchmend rebuild cloned`" in doctor.stdout
    torch = env.contents(*env.site.glob("torch-*"))
    done = env.rebuild().succeeded()
    print(done.output)
    assert "torchvision 0.13, which is now 0.16" in done.stdout
    assert env.values(*names) == [16] * 5
    assert (env.site / "torch").is_symlink()
    assert env.contents(*env.site.glob("torch-*")) == torch


def test_a_checkout_that_setup_py_develop_has_installed(machine, index):
    env, folder = Mendable(machine, None), write_project(machine, "legacy")
    put_torch(env, STACKS["torchcpu"])
    env.shell(f"{UV} 'setuptools<70' && cd {folder} && python setup.py develop -N").succeeded()
    put_torch(env, machine.stack)
    assert env.values("legacy") == [None]
    env.shell(f"cd {folder} && torchmend rebuild --yes").succeeded()
    assert env.values("legacy") == [16]
    assert not [*env.site.glob("*.egg-link")]
    next(folder.glob("legacy/*.so")).unlink()
    assert "no library is left" in env.rebuild("--dry-run").succeeded().stdout
