"""`torchmend patch [NAME]`: prints the diff that makes a build's repairs permanent."""

from __future__ import annotations

import argparse
import difflib
import io
import sys
from collections.abc import Iterator

from .._api.session import open_session
from .._run.output import print_text


def main(arguments: argparse.Namespace) -> int:
    patch = open_session().find_patch(arguments.name)
    for change in patch.changes:
        sys.stdout.buffer.writelines(_unified_diff(change.path, change.before, change.after))
    sys.stdout.buffer.flush()
    for remark in patch.remarks:
        print_text(f"torchmend: {remark}", sys.stderr)
    return 0 if patch.changes else 1


def _unified_diff(path: bytes, before: bytes, after: bytes) -> Iterator[bytes]:
    """Compares bytes, and cuts lines at LF alone, because `patch` does the same."""
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    names = _quoted(b"a/" + path), _quoted(b"b/" + path)
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, *names):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    """patch and git both read a C string where a name has blanks or control characters."""
    if all(byte > 32 and byte not in b'"\\' for byte in name):
        return name
    escaped = (b"\\%03o" % byte if byte < 32 or byte in b'"\\' else b"%c" % byte for byte in name)
    return b'"' + b"".join(escaped) + b'"'
