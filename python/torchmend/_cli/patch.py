"""`torchmend patch [NAME]`: prints the diff that makes a build's repairs permanent."""

from __future__ import annotations

import argparse
import os
import sys

from .._api.session import open_session, working_directory
from .._run.output import print_text


def main(arguments: argparse.Namespace) -> int:
    # Every other command would pay for these imports.
    from .ports import find_port
    from .stored_patches import read_patches

    patches = read_patches(open_session().stored_patches())
    port = find_port(patches, arguments.name or "", os.fsencode(working_directory()))
    sys.stdout.buffer.write(port.diff)
    sys.stdout.buffer.flush()
    verdict = ["this port is partial: the diff alone is not enough for stock torch"]
    for remark in [*port.remarks, *port.gaps, *(verdict if port.diff and port.gaps else [])]:
        print_text(f"torchmend: {remark}", sys.stderr)
    return 0 if port.diff and not port.gaps else 1
