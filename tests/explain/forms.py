"""The ways in which people paste and save a log."""

import json
import textwrap


def _prefixed(prefix):
    return lambda log: "".join(prefix + line for line in log.splitlines(keepends=True))


def _cut_at(width):
    def cut(log):
        lines = log.splitlines()
        return "".join(
            line[at : at + width] + "\n" for line in lines for at in range(0, len(line) or 1, width)
        )

    return cut


def _word_wrapped(log):
    wrapper = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in log.splitlines())


def _coloured(escape):
    def colour(log):
        for word in ("error:", "FAILED:", "warning:"):
            log = log.replace(word, f"{escape}[01;31m{escape}[K{word}{escape}[m{escape}[K")
        return log

    return colour


def _gbk(log):
    # As a Chinese Windows saves it; letters that GBK lacks would be lost, so those logs stay.
    try:
        return log.encode("gbk")
    except UnicodeEncodeError:
        return log


def _in_a_notebook(log):
    output = {"output_type": "stream", "text": log.splitlines(keepends=True)}
    return json.dumps({"cells": [{"outputs": [output]}]}, indent=1)


FORMS = {
    "joined": lambda log: " ".join(line.strip() for line in log.splitlines()),
    "cut-at-80": _cut_at(80),
    "cut-at-120": _cut_at(120),
    "word-wrapped": _word_wrapped,
    "rank": _prefixed("[rank3]: "),
    "slurm": _prefixed("12: "),
    "pdsh": _prefixed("node-07: "),
    "ray": _prefixed("(Worker pid=811) "),
    "docker": _prefixed("#14 93.07 "),
    "compose": _prefixed("trainer_1  | "),
    "pip": _prefixed("      "),
    "pytest": _prefixed("E       "),
    "timestamp": _prefixed("2025-03-04T10:11:12.1234567Z "),
    "bracketed-time": _prefixed("[2025-03-04 10:11:12,123] "),
    "quoted": _prefixed("> > "),
    "fenced": lambda log: f"It fails:\n```text\n{log}\n```\nAny idea?\n",
    "colour": _coloured("\x1b"),
    "colour-without-escape": _coloured(""),
    "azure": _prefixed("##[error]"),
    "buildkite": _prefixed("\x1b_bk;t=1741083072123\x07"),
    "repr-of-bytes": lambda log: repr(log.encode()),
    "notebook": _in_a_notebook,
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "cr": lambda log: log.replace("\n", "\r"),
    "no-break-spaces": lambda log: log.replace(" ", "\xa0"),
    "utf-8-bom": lambda log: log.encode("utf-8-sig"),
    "utf-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda log: ("\ufeff" + log).encode("utf-16-be"),
    "gbk": _gbk,
}
