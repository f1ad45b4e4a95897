"""`torchmend cache info`, `clean` and `why`."""

from __future__ import annotations

import argparse
import time

from .._api.notices import announce
from .._api.session import open_session
from .._protocol.findings import Json
from .._run.output import print_text
from .output import print_json


def main(arguments: argparse.Namespace) -> int:
    session = open_session()
    announce(session.cache_notices())
    if arguments.action == "info":
        fields = session.cache_info()
        fields["bytes"] = sum(each["bytes"] for each in fields["contents"].values())
        text = _info(fields)
    elif arguments.action == "clean":
        fields = {"freed_bytes": session.cache_clean()}
        text = f"freed {_size(fields['freed_bytes'])}"
    else:
        fields = {"name": arguments.name, "last_build": session.cache_why(arguments.name)}
        text = _why(arguments.name, fields["last_build"])
    print_json(fields) if arguments.json else print_text(text)
    return int(arguments.action == "why" and fields["last_build"] is None)


def _size(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def _info(info: Json) -> str:
    lines = [f"folder     {folder}" for folder in info["directories"]]
    lines.append(f"size       {_size(info['bytes'])} of {_size(info['limit'])}")
    for name, usage in info["contents"].items():
        lines.append(f"{name:<10} {usage['items']}, {_size(usage['bytes'])}")
    return "\n".join(lines)


def _why(name: str, build: Json | None) -> str:
    if build is None:
        return f"the cache knows of no build of '{name}'"
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(build["built_at"]))
    lines = [f"'{name}' was last built at {when}, in {build['directory']}, because"]
    lines += [f"  {reason}" for reason in build["reasons"]]
    lines.append(f"since then, {build['changed_since'] or 'none of its files has changed'}")
    return "\n".join(lines)
