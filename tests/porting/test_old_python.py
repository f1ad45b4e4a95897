"""Removed names in Python: which are named, how they are ported, and who is supplied with them."""

import collections.abc
import random
import textwrap

import pytest

from harness.installs import Target
from torchmend import _core
from torchmend._old_python.edits import Porter
from torchmend._old_python.module import Module
from torchmend._old_python.package import Package, files_of_project

# In each, {} stands for a statement. One that is safe keeps that statement from failing.
SAFE = [
    "try:\n    {}\nexcept (AttributeError, ImportError):\n    pass",
    "try:\n    import collections.abc\nexcept ImportError:\n    {}",
    "with contextlib.suppress(Exception):\n    {}",
    "if sys.version_info < (3, 3):\n    {}",
    "if sys.version_info[0] >= 3:\n    pass\nelse:\n    {}",
    "if hasattr(collections, 'Mapping'):\n    {}",
    "OLD = sys.version_info[:2] < (3, 3)\nif OLD:\n    {}",
    "if typing.TYPE_CHECKING:\n    {}",
    "if False:\n    {}",
    "if __name__ == '__main__':\n    {}",
    "def _unused#():\n    {}",
    "def old#():\n    {}\nif sys.version_info < (3,):\n    old#()",
    "def f#():\n    if sys.version_info > (3,):\n        return\n    {}\nf#()",
    "def f#():\n    return\n    {}\nf#()",
]
OPEN = [
    "if True:\n    {}",
    "for _ in 'a':\n    {}",
    "try:\n    {}\nexcept KeyError:\n    pass",
    "try:\n    pass\nfinally:\n    {}",
    "def _used#():\n    {}\n_used#()",
    "def f#(x=1):\n    if x:\n        {}\nf#()",
    "class C#:\n    def m(self):\n        {}\nC#().m()",
]
OLD = [
    "assert isinstance(dict(), collections.Mapping)",
    "from collections import OrderedDict, Sized as S; assert isinstance('', S)",
    "import collections as c; assert issubclass(list, c.Iterable)",
    "import base64; assert base64.decodestring(b'YQ==') == b'a'",
]
LEGACY = """
from torch.autograd import Function
class Op(Function):
    def forward(self, x): return x
"""
STATIC = LEGACY.replace("def forward(self", "@staticmethod\n    def forward(ctx")


def failures(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    package = Package(str(folder), files_of_project(str(folder)))
    return [each.diagnostic.subject for each in package.failures(package.removed_names)]


def ported(text):
    module = Module(text.encode())
    edits = Porter(module, {use.name for use in module.uses}).edits
    return _core.apply_edits(text.encode(), edits).decode()


def fails(text):
    try:
        exec(text, {"__name__": "op"})
    except (AttributeError, ImportError):
        return True
    return False


def test_a_name_is_reported_if_and_only_if_it_fails_and_then_its_port_runs(tmp_path):
    assert not hasattr(collections, "Mapping")
    for seed in range(300):
        draw = random.Random(seed)
        text = draw.choice(OLD)
        for level in range(draw.randrange(4)):
            around = draw.choice(draw.choice([SAFE, OPEN, OPEN])).replace("#", str(level))
            (indent,) = [line.partition("{}")[0] for line in around.splitlines() if "{}" in line]
            text = around.replace(indent + "{}", textwrap.indent(text, indent))
        text = f"import collections, contextlib, sys, typing\n{text}\n"
        assert bool(failures(tmp_path, {"op.py": text})) == fails(text), text
        assert not fails(ported(text)), text


@pytest.mark.parametrize(
    "files",
    [
        {"op.py": "import numpy as np\ndef f(np): return np.float"},
        {"op.py": "import own as np\nx = np.float  # numpy.float\n'numpy.float'"},
        {"op.py": "from __future__ import annotations\nimport numpy\ndef f(x: numpy.float): pass"},
        {"op.py": "import numpy\nx = float if numpy.__version__ > '1' else numpy.float"},
        {"op/__init__.py": "import numpy\nnumpy.int = int", "op/a.py": "import numpy\nnumpy.int"},
        {"op/__init__.py": "from . import a", "op/a.py": "", "op/b.py": "import torch._six"},
        {"op/__init__.py": "if PY2:\n from . import b", "op/b.py": "import torch._six"},
        {"op/__init__.py": "try: from . import b\nexcept: pass", "op/b.py": "import torch._six"},
        {"op/__init__.py": "", "op/tests/a.py": "import torch._six"},
        {"op.py": LEGACY + "op = Op.apply"},
        {"op.py": LEGACY + "op = Op()\ndef f(x): return op.apply(x)"},
        {"op.py": LEGACY + "    def __call__(self, x): return x\nOp()(1)"},
        {"op.py": LEGACY + "if torch.__version__ < '1':\n op = Op()"},
        {"op.py": LEGACY.replace("torch.autograd", "sympy") + "Op()(1)"},
        {"op.py": STATIC},
        {"op.py": STATIC.replace("Op", "ReLU") + "from torch import nn\nf = nn.ReLU()\nf(1)"},
        {"op.py": STATIC, "layer.py": "import torch\nclass Op(torch.nn.Module): pass\nOp()(1)"},
    ],
)
def test_no_false_alarm(tmp_path, files):
    assert failures(tmp_path, files) == []


@pytest.mark.parametrize(
    "files",
    [
        {"op.py": LEGACY},
        {"op.py": STATIC + "def f(x):\n op = Op()\n return op(x)"},
        {"op/__init__.py": "from .a import Op\ndef f(x): return Op()(x)", "op/a.py": STATIC},
        {"op/__init__.py": "try: from .a import Op\nexcept ImportError: pass", "op/a.py": LEGACY},
    ],
)
def test_a_legacy_autograd_function_is_named(tmp_path, files):
    assert failures(tmp_path, files) == ["torch.autograd.Function"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import numpy as np\né = np.float, np.NaN", "import numpy as np\né = float, np.nan"),
        ("import numpy\ndef f(int): numpy.int", "import numpy\ndef f(int): numpy.int"),
        ("from numpy import int, ones\r\n", "from numpy import ones\r\n"),
        (
            "from torch._six import (inf,\r\n  string_classes)\r\n",
            "from math import inf\r\nstring_classes = (str, bytes)\r\n",
        ),
        (
            "'Text.'\nimport torch._six\nx = torch._six.inf",
            "'Text.'\nimport math\nimport torch\nx = math.inf",
        ),
        ("from torch import _six\n_six.exec_", "from torch import _six\n_six.exec_"),
        (
            "import importlib\nif importlib.find_loader('a'): pass",
            "import importlib.util\nimport importlib\n"
            "if getattr(importlib.util.find_spec('a'), \"loader\", None): pass",
        ),
        (
            "from torchvision.transforms.functional_tensor import pad",
            "from torchvision.transforms._functional_tensor import pad",
        ),
    ],
)
def test_ports(before, after):
    assert ported(before) == after


SETUP = """
import collections
from setuptools import setup
from torch._six import string_classes

assert isinstance("", string_classes) and isinstance({}, collections.Mapping)
setup(name="old", version="1.0", packages=["old"])
"""
WRAPPER = """
import numpy as np

def total(values):
    return np.array(values, dtype=np.float).sum() + np.bool(0)
"""


def test_a_build_script_is_supplied_and_a_program_is_not(machine):
    machine.write("pkg/setup.py", SETUP)
    machine.write("pkg/old/__init__.py", WRAPPER)
    target = Target(machine)
    install = [*target.pip, "--no-build-isolation", "./pkg"]
    machine.command(*install).failed_with("No module named 'torch._six'")
    run = target.run(*install).succeeded()
    assert "supplied torch._six to the build script alone" in run.stderr
    assert "supplied collections.Mapping to the build script alone" in run.stderr
    last = run.stderr.rpartition("torchmend: ")[2]
    assert last.startswith("warning[dependency-version]: `numpy.float` was removed"), run
    assert "old/__init__.py:5" in last
    assert "numpy.bool" not in run.stderr  # NumPy 2 has that name again

    call = [target.python, "-c", "import old; assert old.total([1, 2]) == 3"]
    target.run(*call).failed_with("has no attribute 'float'")
    machine.command(
        "bash", "-o", "pipefail", "-c", "cd pkg; torchmend patch | patch -p1"
    ).succeeded()
    machine.command(*install).succeeded()
    machine.command(*call).succeeded()


@pytest.mark.parametrize(
    "text",
    [
        "from pkg_resources import get_distribution\nfound = get_distribution('pytest').version",
        "import pkg_resources\ntry:\n    pkg_resources.get_distribution(__name__).version\n"
        "except pkg_resources.DistributionNotFound:\n"
        "    found = pkg_resources.get_distribution('pytest').version",
    ],
)
def test_a_package_reads_its_version_without_pkg_resources(text):
    scope = {"__name__": "absent"}
    exec(ported(text), scope)
    assert "pkg_resources" not in ported(text)
    assert scope["found"] == pytest.__version__
    for other in (text.replace(".version", ".location"), text.replace("'pytest'", "'pytest>1'")):
        assert ported(other) == other


def test_python_that_has_no_exact_port_makes_the_patch_partial(machine):
    machine.write("setup.py", "")
    machine.write("op.py", LEGACY + "from collections import Mapping\n")
    run = machine.command("torchmend", "patch").failed_with("op.py:3: `Op` is a legacy autograd")
    assert "+from collections.abc import Mapping" in run.stdout
