"""Help is tried as it is printed: a real failure, then what the help says, then a success."""

import re
import shutil

import pytest

from advice.following import Work, first_help
from advice.trials import TRIALS
from harness import Machine
from harness.channel import Channel
from harness.stacks import STACKS


@pytest.mark.advice
@pytest.mark.parametrize("trial", TRIALS, ids=lambda each: f"{each.code}-{each.make.__name__}")
def test_following_the_help_mends_the_build(trial, shared_fixtures, tmp_path_factory, request):
    machine = Machine(STACKS[trial.stack], tmp_path_factory.mktemp("machine"), shared_fixtures)
    request.addfinalizer(machine.close)
    channel = Channel().start()
    request.addfinalizer(channel.stop)
    machine.env["TORCHMEND_CHANNEL"] = channel.url
    work = Work(machine)
    request.addfinalizer(work.cleanups.close)
    trial.make(work)
    failure = work.build()
    code, text = first_help(failure)
    print(text)
    assert code == trial.code, failure
    work.follow(text)
    assert not re.search(r"(error|warning)\[", work.build().succeeded().output)
    shutil.rmtree(machine.root)
