"""To remake docs/codes.md after a change, run these tests with UPDATE_DOCS=1."""

import os
from pathlib import Path

import pytest

from explain.catalogue import CASES
from torchmend import _core

PAGE = Path(__file__).resolve().parents[2] / "docs" / "codes.md"


def test_the_page_of_codes_is_current():
    if os.environ.get("UPDATE_DOCS") == "1":
        PAGE.write_text(_core.codes_markdown(), encoding="utf-8")
    assert PAGE.read_text(encoding="utf-8") == _core.codes_markdown()


def test_a_code_is_described_with_its_exception():
    assert _core.describe_code("disk-full").startswith("disk-full (ResourceError)\n  cause:")


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no code named 'disk-empty'"):
        _core.describe_code("disk-empty")


def test_the_catalogue_has_every_code_that_a_tool_can_cause():
    assert set(_core.all_codes()) - {case.code for case in CASES} == {"cache-miss"}
