import pytest

from devtools import layers

PRIVATE = "namespace {{\nint twice({} x) {{ return 2 * x; }}\n}}  // namespace\n"


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"cache/a.cpp": '#include "toolchain/b.hpp"\n'}, None),
        ({"toolchain/a.cpp": '#include "cache/b.hpp"\n'}, "not in a layer below toolchain"),
        ({"frontends/load/a.cpp": '#include "frontends/setuptools/b.hpp"\n'}, "not in a layer"),
        ({"sys/a.hpp": "struct Need {", "speed/b.hpp": "class Need {"}, "Need is defined in"),
        ({"sys/a.cpp": PRIVATE.format("int"), "sys/b.cpp": PRIVATE.format("long")}, "of a.cpp too"),
        ({"sys/a.cpp": PRIVATE.format("int"), "util/b.cpp": PRIVATE.format("long")}, None),
        ({"build/a.cpp": ""}, "not in LAYERS"),
        ({"sys/a.hpp": '#include "sys/b.hpp"', "sys/b.hpp": '#include "sys/a.hpp"'}, "a circle"),
    ],
)
def test_includes_point_one_way(tmp_path, files, problem):
    found = list(layers.core_problems(tree(tmp_path, files)))
    assert [problem in each for each in found] == ([True] if problem else [])


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"_run/a.py": "from .._api import b"}, None),
        ({"_api/a.py": "def f():\n    from .._run.b import x"}, "not on a floor below _api"),
        ({"_api/a.py": "import torchmend._run.b"}, "not on a floor below _api"),
        ({"_api/a.py": "from torchmend import install"}, "not on a floor below _api"),
        ({"_ahead/a.py": "from .._toolchain import b"}, "not on a floor below _ahead"),
        ({"_loose.py": ""}, "not in FLOORS"),
        ({"_hooks/core.py": "from .. import _core"}, None),
        ({"_hooks/a.py": "from .. import _core"}, "through _hooks/core.py"),
        ({"_api/a.py": "from .b import x", "_api/b.py": "def x():\n from . import a"}, "a circle"),
    ],
)
def test_imports_point_one_way(tmp_path, files, problem):
    others = dict.fromkeys(["_core.pyi", "_api/b.py", "_run/b.py", "_toolchain/b.py"], "")
    found = list(layers.python_problems(tree(tmp_path / "torchmend", {**others, **files})))
    assert [problem in each for each in found] == ([True] if problem else [])
