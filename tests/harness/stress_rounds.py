"""Rounds of concurrent loads with a fault at a random moment. Runs on the stack's Python.

The cache and the build folders must be on a small file system, which some rounds fill.
"""

import collections
import contextlib
import ctypes
import os
import random
import shutil
import signal
import time
import traceback
from pathlib import Path

from torch.utils.cpp_extension import load

import torchmend

HANG_SECONDS = 120
RIGHT, WRONG_MODULE, OUT_OF_SPACE, OTHER_ERROR = range(4)
FAULTS = ("kill", "pause", "stop", "fill", "damage", "delete", "clean")
# A stopped builder costs its waiters seconds, so that fault is the rarest.
WEIGHTS = (12, 6, 1, 8, 12, 6, 3)


def load_and_check(edition, value):
    try:
        sources, flags = ["first.cpp", "second.cpp"], [f"-DVALUE={value}"]
        # The second is compiled ahead, so the faults hit guesses too.
        for name in ("stress", "stress_ahead"):
            load(name, sources, extra_cflags=flags, is_python_module=False)
            found = ctypes.string_at(int(Path(f"answer-{os.getpid()}").read_text())).decode()
            if found != f"{edition} {value} {edition} {value}":
                return WRONG_MODULE
        return RIGHT
    except Exception as error:
        if isinstance(error, torchmend.ResourceError) and error.code == "disk-full":
            return OUT_OF_SPACE
        traceback.print_exc()
        return OTHER_ERROR


def write_sources():
    """The library reports, as it loads, what both of its files were compiled with."""
    Path("second.cpp").write_text(
        '#include "edition.h"\nint second_edition = EDITION, second_value = VALUE;\n'
    )
    Path("first.cpp").write_text("""
#include <stdio.h>
#include <unistd.h>
#include "edition.h"
extern int second_edition, second_value;
static char answer[64], name[64];
__attribute__((constructor)) static void report() {
  sprintf(answer, "%d %d %d %d", EDITION, VALUE, second_edition, second_value);
  sprintf(name, "answer-%d", getpid());
  FILE* file = fopen(name, "w");
  fprintf(file, "%lu", (unsigned long)answer);
  fclose(file);
}
""")


def start(edition, value):
    pid = os.fork()
    if pid == 0:
        signal.alarm(HANG_SECONDS)
        os._exit(load_and_check(edition, value))
    return pid


def outcome_of(pid):
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    Path(f"answer-{pid}").unlink(missing_ok=True)
    return status


def damage_entries(cache, chance):
    """As a crash leaves them. Not in place: that would change code that a process has mapped."""
    for folder, _, names in os.walk(cache):
        for path in (Path(folder, name) for name in names):
            if "work" not in path.parts and chance.random() < 0.3:
                with contextlib.suppress(OSError):
                    content = path.read_bytes()
                    spoiled = chance.choice([content[: len(content) // 2], bytes(len(content))])
                    path.unlink()
                    path.write_bytes(spoiled)


def fill(filler):
    with contextlib.suppress(OSError), open(filler, "wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass


def one_round(edition, disk, chance):
    fault = chance.choices(FAULTS, WEIGHTS)[0]
    values = [chance.randint(1, 2) for _ in range(3)]
    victim, *others = [start(edition, value) for value in values]
    time.sleep(chance.uniform(0, 0.8))
    if fault in ("kill", "pause", "stop"):
        os.kill(victim, signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
    if fault == "pause":
        time.sleep(chance.uniform(0, 0.3))
        os.kill(victim, signal.SIGCONT)
    elif fault == "fill":
        fill(disk / "filler")
    elif fault == "damage":
        damage_entries(disk / "cache", chance)
    elif fault == "delete":
        shutil.rmtree(disk / "extensions/stress", ignore_errors=True)
    elif fault == "clean":
        torchmend._api.session.open_session({}).cache_clean()
    outcomes = [outcome_of(pid) for pid in others]
    os.kill(victim, signal.SIGCONT)
    outcomes.append(outcome_of(victim))
    (disk / "filler").unlink(missing_ok=True)
    allowed = {"kill": -signal.SIGKILL, "fill": OUT_OF_SPACE}.get(fault, RIGHT)
    assert set(outcomes) <= {RIGHT, allowed}, (fault, outcomes)
    assert outcome_of(start(edition, values[0])) == RIGHT, f"after {fault}"
    return fault


def run(rounds, seed, disk):
    chance = random.Random(seed)
    write_sources()
    faults = collections.Counter()
    for _ in range(rounds):
        edition = chance.randint(1, 40)
        Path("edition.h").write_text(f"#define EDITION {edition}\n")
        os.utime("edition.h", (1, 1))
        faults[one_round(edition, Path(disk), chance)] += 1
    return faults
