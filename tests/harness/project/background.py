"""Finds the background work that torchmend has started for a process."""

import contextlib
import os
import time
from pathlib import Path


def workers_of(pid):
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if f"\0--owner\0{pid}-".encode() in Path(f"/proc/{entry}/cmdline").read_bytes():
                found.append(int(entry))
    return found


def wait_for_workers(pid=None):
    # A process has no command line for a moment while it starts another program.
    quiet = 0
    while quiet < 3:
        quiet = 0 if workers_of(pid or os.getpid()) else quiet + 1
        time.sleep(0.01)
