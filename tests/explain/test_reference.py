"""To remake docs/codes.md and the type `Code` after a change, run these with UPDATE_DOCS=1."""

import os
from pathlib import Path

import pytest

from explain.catalogue import CASES
from torchmend import _core

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/codes.md"
MODULE = ROOT / "python/torchmend/_protocol/codes.py"


def assert_current(file, text):
    if os.environ.get("UPDATE_DOCS") == "1":
        file.write_text(text, encoding="utf-8")
    assert file.read_text(encoding="utf-8") == text


def test_the_page_of_codes_is_current():
    assert_current(PAGE, _core.codes_markdown())


def test_the_type_of_codes_is_current():
    head = MODULE.read_text(encoding="utf-8").partition("Literal[")[0]
    names = "".join(f'    "{code}",\n' for code in _core.all_codes())
    assert_current(MODULE, f"{head}Literal[\n{names}]\n")


def test_a_code_is_described_with_its_exception():
    assert _core.describe_code("disk-full").startswith("disk-full (ResourceError)\n  cause:")


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no code named 'disk-empty'"):
        _core.describe_code("disk-empty")


def test_the_catalogue_has_every_code_that_a_tool_can_cause():
    assert set(_core.all_codes()) - {case.code for case in CASES} == {"cache-miss"}
