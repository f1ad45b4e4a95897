"""Messages of many tools, each with the code and subject that it must get.

They were written for these tests from what the tools print, and are model-labelled.
"""

from pathlib import Path
from typing import NamedTuple, Optional


class Case(NamedTuple):
    code: str
    subject: Optional[str]  # None: not checked
    log: str
    help: tuple[str, ...] = ()  # what the help must hold; after a "!", what it must not

    @property
    def name(self):
        return f"{self.code}:{self.subject or ''}"[:60]


def _read(path):
    """An entry is a line `== code [subject]`, then the log. Lines `?? text` check the help."""
    for entry in ("\n" + path.read_text(encoding="utf-8")).split("\n== ")[1:]:
        title, log = entry.split("\n", 1)
        code, _, subject = title.partition(" ")
        log, *checks = log.rstrip("\n").split("\n?? ")
        yield Case(code, subject or None, log + "\n", tuple(checks))


CASES = [
    case for path in sorted(Path(__file__).with_name("logs").glob("*.txt")) for case in _read(path)
]
