"""Needs no torch, so that a new code without a trial fails the quick tests."""

from typing import get_args

from advice.trials import TRIALS, UNTRIED
from torchmend._protocol.codes import Code


def test_every_code_has_a_trial_or_a_reason_for_none():
    tried = {each.code for each in TRIALS}
    assert sorted([*tried, *UNTRIED]) == sorted(get_args(Code))
