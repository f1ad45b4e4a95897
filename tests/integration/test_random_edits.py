"""After any edit, `load()` gives what a fresh build by stock torch gives."""

import itertools
import random
import shutil

import pytest

from harness.random_project import PARTS, Project

CALL = """
import ctypes, sys
from torch.utils.cpp_extension import load
if {looks_ahead} and "torchmend" in sys.modules:  # a miss, which has the next call built ahead
    load("opener", ["opener.cpp"], extra_cflags=["-DROUND={round}"], is_python_module=False)
    __import__("background").wait_for_workers()
library = ctypes.CDLL(load("edited", is_python_module=False, **{arguments!r}))
result = {{name: library[name]() for name in {parts!r}}}
"""


def random_edits(options, generator):
    """Yields the choices after each edit, without end.

    Each pass edits every choice once. Half of the edits are undone at once, so that no early one
    hides the later ones for long, and now and then the project returns to an older state.
    """
    history = [{key: listed[0] for key, listed in options.items()}]
    yield history[0]
    while True:
        for key in generator.sample(list(options), len(options)):
            before = history[-1]
            others = [option for option in options[key] if option != before[key]]
            history.append({**before, key: generator.choice(others)})
            yield history[-1]
            if generator.random() < 0.5:
                history.append(before)
                yield before
        if (older := generator.choice(history)) != history[-1]:
            history.append(older)
            yield older


def check_edits(machine, parts, seed, rounds, checkouts=1):
    """Each round edits one of the checkouts, and the others stay as they were."""
    generator = random.Random(f"{parts} {seed}")
    projects = [Project(machine.folder(f"{n}/edited"), parts) for n in range(checkouts)]
    for project in projects:
        project.show({})
    machine.write("opener.cpp", "")
    story, faults, by_stock, previous = [], [], {}, {}
    for choices in itertools.islice(random_edits(project.options, generator), rounds):
        dating = generator.choice(["now", "now", "long ago", "as before"])
        project = projects[len(story) % checkouts]
        arguments, env = project.show(choices, dating)
        looks_ahead = len(story) % 3 == 1
        script = CALL.format(
            arguments=arguments, parts=parts, looks_ahead=looks_ahead, round=len(story)
        )
        changes = dict(choices.items() - previous.items())
        story.append(f"{len(story)}: {changes}, dated {dating}")
        previous = choices

        state = tuple(choices.values())
        if state not in by_stock:
            shutil.rmtree(machine.root / "stock-extensions", ignore_errors=True)
            stock = machine.python(script, stock=True, env=env)
            # Stock torch may fail only for the omitted include, or rounds would go unchecked.
            omits_include = stock.status != 0 and "FLT_MAX" in stock.error["text"]
            by_stock[state] = None if omits_include else stock.result
        # This runs where stock torch fails too, since what it remembers must not harm later rounds.
        run = machine.python(script, env=env)
        ours = run.result if run.status == 0 else run.error["text"]
        if by_stock[state] not in (None, ours):
            faults.append(f"round {len(story) - 1}: stock gives {by_stock[state]}, and we {ours}")
    assert not faults, "\n".join([*faults, "The edits:", *story])
    answers = {str(answer) for answer in by_stock.values() if answer}
    assert len(answers) > 1, "\n".join(["no edit changed stock torch's answer:", *story])


@pytest.mark.parametrize("part", PARTS)
def test_a_few_edits_of_one_kind(machine, part):
    check_edits(machine, [part], seed=0, rounds=10)


def check_shared_edits(machine, parts, seed, rounds):
    machine.env["TORCHMEND_CACHE_SHARED"] = "1"
    check_edits(machine, parts, seed, rounds, checkouts=3)


def test_a_few_edits_of_checkouts_that_share_a_cache(machine):
    check_shared_edits(machine, ["shadows", "links"], seed=0, rounds=12)


@pytest.mark.stress
@pytest.mark.parametrize("part", PARTS)
def test_many_edits_of_checkouts_that_share_a_cache(machine, part):
    check_shared_edits(machine, [part], seed=1, rounds=40)


@pytest.mark.stress
@pytest.mark.parametrize("part", PARTS)
def test_many_edits_of_one_kind(machine, part):
    check_edits(machine, [part], seed=1, rounds=80)


@pytest.mark.stress
@pytest.mark.parametrize("seed", [2, 3])
def test_many_edits_of_all_kinds(machine, seed):
    check_edits(machine, list(PARTS), seed, rounds=200)
