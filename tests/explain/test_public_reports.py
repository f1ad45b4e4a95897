"""Scores explain() on model-labelled excerpts of public bug reports, kept outside the project."""

import json
from pathlib import Path

import pytest

import torchmend
from explain.forms import FORMS

SHARED = Path(__file__).resolve().parents[3] / "shared"


def read_excerpts(name):
    """No clone can install these, so their absence is a skip even in CI."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"left out: needs {path}, which is not part of the repository")
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def reports():
    return read_excerpts("failure-logs.jsonl")


def first_code(log):
    found = torchmend.explain(log)
    return found[0].code if found else "unknown"


@pytest.mark.parametrize("form", ["as-reported", *FORMS])
def test_first_code_is_accepted(reports, form):
    paste = FORMS.get(form, str)
    answers = [(report, first_code(paste(report["log"]))) for report in reports]
    wrong = {report["id"]: code for report, code in answers if code not in report["codes"]}
    misleading = {name: code for name, code in wrong.items() if code != "unknown"}
    assert len(wrong) <= 0.05 * len(reports), wrong
    assert len(misleading) <= 1, misleading


def test_each_kind_of_missed_report_is_named():
    cases = read_excerpts("advice-cases.jsonl")
    assert [case["id"] for case in cases if first_code(case["log"]) not in case["codes"]] == []
