"""Runs `meter.py REPORT COMMAND...`, and writes what the command and all that it started have used.

Background work is no child of the command, so this process adopts the orphans to count it too.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def resident_mib() -> float:
    """Of all descendants together."""
    parents, sizes = {}, {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            parents[int(pid)], sizes[int(pid)] = int(fields[1]), int(fields[21])
    family = [os.getpid()]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return sum(sizes[pid] for pid in family[1:]) * resource.getpagesize() / 2**20


def main() -> int:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(sys.argv[2:]) as command:
        while command.returncode is None:
            peak = max(peak, resident_mib())
            with contextlib.suppress(subprocess.TimeoutExpired):
                command.wait(0.5)
    seconds = time.perf_counter() - started
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    Path(sys.argv[1]).write_text(json.dumps([seconds, usage.ru_utime + usage.ru_stime, peak]))
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
