"""What is read from a build script, and how `torchmend patch` edits it. No compiler runs."""

import os

import pytest

from torchmend import _core
from torchmend._api.source import line_overwriting
from torchmend._cli.ports import find_port
from torchmend._cli.script_edits import BuildScript
from torchmend._cli.stored_patches import read_patches

IMPORT = b"from torch.utils.cpp_extension import "


def edited(text, method, *arguments):
    return _core.apply_edits(text, getattr(BuildScript(text), method)(*arguments))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a = ['-O2', '-arch=35']  # '-arch=35'\n", b"a = ['-O2', ]  # '-arch=35'\n"),
        (b'a.append("-arch=35")', b'a.append("-arch=90")'),
        (b"a = [\r\n  '-arch=35',\r\n  '-O2'\r\n]", b"a = [\r\n  '-O2'\r\n]"),
        (b"a = [('-arch=35'), '-O2']", b"a = [('-arch=90'), '-O2']"),
        (b"a = f'{b} -arch=35 -arch=350'.split()", b"a = f'{b} -arch=90 -arch=350'.split()"),
        (b"\xef\xbb\xbfa = ['\xc3\xa9', '-arch=35']", b"\xef\xbb\xbfa = ['\xc3\xa9', ]"),
        (b"# coding: latin-1\na = ['\xe9', '-arch=35']", b"# coding: latin-1\na = ['\xe9', ]"),
        (b'"""Pass -arch=35 to it."""', b'"""Pass -arch=35 to it."""'),
        (b"print '-arch=35'", b"print '-arch=35'"),
    ],
)
def test_a_list_loses_the_flag_and_any_other_literal_changes(before, after):
    assert edited(before, "remove_flag", b"-arch=35", b"-arch=90", b"") == after


def test_a_flag_of_two_words_goes_as_one():
    text = b"f(['-gencode', 'sm_35', '-O2'], [option, 'sm_35'])"
    after = b"f(['-O2'], [option, 'sm_90'])"
    assert edited(text, "remove_flag", b"sm_35", b"sm_90", b"-gencode") == after


def test_a_part_of_a_word_is_not_replaced():
    assert BuildScript(b"a = ['-O2']").replace_flag(b"-O", b"-O3") == []


def test_items_are_split_and_joined_folders_removed():
    text = b"f(['-Xptxas -O3'], [os.path.join(here, 'ext/cub'), 'cub/x'])"
    text = edited(text, "split_item", b"-Xptxas -O3")
    assert edited(text, "remove_folder", b"/p/ext/cub") == b"f(['-Xptxas', '-O3'], ['cub/x'])"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            b"CUDAExtension('a', s,)",
            b'CUDAExtension(\'a\', s, extra_compile_args={"cxx": [], "nvcc": ["-x"]},)',
        ),
        (b"args = {'nvcc': flags}", b"args = {'nvcc': [\"-x\"] + flags}"),
        (b"args['nvcc'] = (a if b else c)", b"args['nvcc'] = [\"-x\"] + (a if b else c)"),
        (b"args = {'nvcc': [a for a in b]}", b"args = {'nvcc': [\"-x\"] + [a for a in b]}"),
        (b"load(a, extra_cuda_cflags=[b])", b'load(a, extra_cuda_cflags=["-x", b])'),
        (b"load(a, (b)  # c)\n)", b'load(a, (b), extra_cuda_cflags=["-x"]  # c)\n)'),
        (b"json.load(f)", b"json.load(f)"),
        (b"CUDAExtension('a', s, **more)", b"CUDAExtension('a', s, **more)"),
    ],
)
def test_nvcc_gets_a_flag_only_where_its_place_is_plain(before, after):
    assert edited(before, "add_nvcc_flag", b"-x") == after


def test_a_toolkit_folder_comes_with_its_import():
    call = b"load(a, extra_include_paths=[%s])"
    after = IMPORT + b"(CUDA_HOME, load)\n" + call % b'f"{CUDA_HOME}/x"'
    assert edited(IMPORT + b"(load)\n" + call % b"", "add_toolkit_folder", b"x") == after
    assert BuildScript(call % b"").add_toolkit_folder(b"x") == []


def test_a_variable_is_overwritten_only_if_it_is_never_read(tmp_path):
    script = tmp_path / "setup.py"
    script.write_text("\nos.environ['LIST'] = '7.0'\n")
    assert line_overwriting(str(script), "LIST") == 2
    script.write_text("if 'LIST' not in os.environ:\n  os.environ['LIST'] = '7.0'\n")
    assert line_overwriting(str(script), "LIST") == 0
    assert line_overwriting(str(tmp_path / "missing.py"), "LIST") == 0


def test_a_patch_with_finished_script_edits_opens_whole(tmp_path):
    """Version 0.1.0 stored a script's edits as it stored those of any file."""
    here = os.fsencode(tmp_path)
    (tmp_path / "setup.py").write_text("a = ['-std=c++11']\n")
    rows = [
        [b"patch", b"1", b"wkv", here, b"7", b"use another compiler"],
        [b"file", here + b"/setup.py", b"a = ['-std=c++11']\n"],
        [b"edit", here + b"/setup.py", b"14", b"2", b"17"],
    ]
    other_format, damaged = [[b"patch", b"2", *rows[0][2:]]], [rows[0], rows[2]]
    (patch,) = read_patches([other_format, damaged, [], rows])
    port = find_port([patch], "wkv", here)
    assert port.diff.endswith(b"-a = ['-std=c++11']\n+a = ['-std=c++17']\n")
    assert port.gaps == ["not ported: use another compiler"]


def test_only_the_remarks_of_a_change_that_was_made_are_dropped():
    rows = [
        [b"patch", b"1", b"wkv", b"/work/here", b"7", b"first", b"second"],
        [b"change", b"replace-flag", b"-a", b"-b", b"", b"0"],
        [b"change", b"replace-flag", b"-computed", b"-b", b"", b"1"],
        [b"script", b"/work/there/load.py", b"flags = ['-a']"],
    ]
    (patch,) = read_patches([rows])
    assert (patch.unported, patch.project) == ([b"second"], b"/work/there")
