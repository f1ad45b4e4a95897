import pytest

from devtools import layers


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
        ({"build/a.cpp": ""}, "not in LAYERS"),
        ({"sys/a.hpp": '#include "sys/b.hpp"', "sys/b.hpp": '#include "sys/a.hpp"'}, "a circle"),
    ],
)
def test_includes_point_one_way(tmp_path, files, problem):
    found = list(layers.core_problems(tree(tmp_path, files)))
    assert [problem in each for each in found] == ([True] if problem else [])


def test_an_import_circle_is_found_inside_a_function_too(tmp_path):
    package = tree(tmp_path, {"a.py": "from .b import x", "b.py": "x = 1"})
    assert list(layers.python_problems(package)) == []
    tree(tmp_path, {"b.py": "def x():\n    from . import a"})
    assert "a circle" in next(layers.python_problems(package))
