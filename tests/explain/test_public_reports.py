"""Scores explain() on model-labelled excerpts of public bug reports, kept outside the project."""

import json
import os
from pathlib import Path

import pytest

import torchmend
from explain.forms import FORMS

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "failure-logs.jsonl"


@pytest.fixture(scope="module")
def reports():
    if not CORPUS.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{CORPUS} is missing")
    return [json.loads(line) for line in CORPUS.read_bytes().splitlines()]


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


def test_each_kind_of_missed_report_is_named(reports):
    cases = map(json.loads, CORPUS.with_name("advice-cases.jsonl").read_bytes().splitlines())
    assert [case["id"] for case in cases if first_code(case["log"]) not in case["codes"]] == []
