"""What the commands share: wrong usage, and results as versioned JSON."""

from __future__ import annotations

import json

from .._protocol.findings import SCHEMA_VERSION, Json


class UsageError(Exception):
    pass


def print_json(fields: Json) -> None:
    print(json.dumps({"schema_version": SCHEMA_VERSION, **fields}, indent=2))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
