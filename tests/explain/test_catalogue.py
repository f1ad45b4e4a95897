import re
import subprocess
import sys

import pytest

import torchmend
from explain.catalogue import CASES
from explain.forms import FORMS


def first(log):
    found = torchmend.explain(log)
    return (found[0].code, found[0].subject) if found else ("unknown", None)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_message_gets_its_code_and_subject(case):
    code, subject = first(case.log)
    assert (code, case.subject and subject) == (case.code, case.subject)


@pytest.mark.parametrize("case", [each for each in CASES if each.help], ids=lambda case: case.name)
def test_help_holds_the_fix(case):
    advice = torchmend.explain(case.log)[0].help
    for check in case.help:
        assert (check.lstrip("!") in advice) != check.startswith("!"), advice


def test_help_fits_the_platform_and_does_no_harm():
    for case in CASES:
        for advice in (each.help or "" for each in torchmend.explain(case.log)):
            if re.search(r"[A-Z]:\\|WinError|DLL load", case.log):
                assert not re.search(r"rpath|LD_LIBRARY_PATH|g\+\+|export |apt\b", advice), case.log
            assert not re.search(r"edit .*torch.*header|chmod 777", advice)


@pytest.mark.parametrize("form", ["azure", "buildkite", "repr-of-bytes", "notebook"])
def test_a_wrapper_stays_out_of_the_files_name(form):
    log = "op.cpp:7:3: error: \u2018AT_CHECK\u2019 was not declared in this scope\n"
    (found,) = torchmend.explain(FORMS[form](log))
    assert (found.code, found.file, found.line) == ("torch-api-removed", "op.cpp", 7)


@pytest.mark.parametrize(
    ("log", "stage", "quote"),
    [
        (
            "Preparing metadata (setup.py) ... error\nKeyError: 'tag'\n",
            "before any",
            "KeyError: 'tag'",
        ),
        (
            "Preparing metadata\nFileNotFoundError: [Errno 2] gone: 'VERSION'\n",
            "incomplete",
            "gone",
        ),
        ("get_requires_for_build\nURLError: <urlopen error gone>\n", "downloads a file", "gone"),
        ("CMake Error at a.txt:3 (message):\n  no luck\n", "configure step", "no luck"),
        ("error: command '/usr/bin/cc' failed with exit code 1\n", "compiling", "exit code 1"),
        ("Preparing metadata (setup.py) ... error\nexit code: -11\n", "crashed", "import torch"),
    ],
)
def test_without_a_cause_the_stage_and_the_last_exception_are_told(log, stage, quote):
    command = [sys.executable, "-m", "torchmend", "explain"]
    screen = subprocess.run(command, input=log, capture_output=True, text=True, check=True).stdout
    assert stage in screen
    assert quote in screen
    assert "FAILED:" not in screen


def test_every_diagnostic_quotes_a_whole_line_and_says_what_to_do():
    for case in CASES:
        for diagnostic in torchmend.explain(case.log):
            # The place that issued a Python warning is no part of its message.
            log = re.sub(r"(?m)^\S+:\d+: (?=\w*Warning: )", "", case.log + "\n") + case.log
            lines = [line.strip() for line in log.replace("\xa0", " ").splitlines()]
            assert diagnostic.evidence.partition("\nnote: ")[0] in lines
            assert diagnostic.help or diagnostic.code == "source-error"
            assert 0 < len(diagnostic.message) <= 210


@pytest.mark.parametrize("form", FORMS)
def test_pasted_form_gives_the_same_answer(form):
    causes = [case for case in CASES if case.code != "unknown"]
    answers = {case.log: first(FORMS[form](case.log)) for case in causes}
    assert {log: answer for log, answer in answers.items() if answer != first(log)} == {}
