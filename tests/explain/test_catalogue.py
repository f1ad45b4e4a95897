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


def test_every_diagnostic_quotes_a_whole_line_and_says_what_to_do():
    for case in CASES:
        for diagnostic in torchmend.explain(case.log):
            lines = [line.strip() for line in case.log.replace("\xa0", " ").splitlines()]
            assert diagnostic.evidence in lines
            assert diagnostic.help
            assert 0 < len(diagnostic.message) <= 210


@pytest.mark.parametrize("form", FORMS)
def test_pasted_form_gives_the_same_answer(form):
    causes = [case for case in CASES if case.code != "unknown"]
    answers = {case.log: first(FORMS[form](case.log)) for case in causes}
    assert {log: answer for log, answer in answers.items() if answer != first(log)} == {}
