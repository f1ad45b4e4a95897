"""`torchmend cache info`, `clean` and `why`."""

from __future__ import annotations

import argparse
import os
import time

from .._api.notices import announce
from .._api.session import open_session
from .._api.settings import nearest
from .._core import Session
from .._protocol.findings import Json
from .._run.output import print_text
from .output import counted, print_json
from .usage import did_you_mean

_MOST_EXTENSIONS = 30


def info(arguments: argparse.Namespace) -> int:
    fields = _session().cache_info()
    fields["bytes"] = sum(each["bytes"] for each in fields["contents"].values())
    if arguments.json:
        print_json(fields)
    else:
        print_text("\n".join([*_extensions(fields["extensions"]), "", *_totals(fields)]))
    return 0


def clean(arguments: argparse.Namespace) -> int:
    freed = _session().cache_clean()
    print_json({"freed_bytes": freed}) if arguments.json else print_text(f"freed {_size(freed)}")
    return 0


def why(arguments: argparse.Namespace) -> int:
    session, name = _session(), arguments.name
    build = session.cache_why(name)
    if arguments.json:
        print_json({"name": name, "last_build": build})
    else:
        print_text(_reasons(name, build) if build else _no_build(name, session))
    return int(build is None)


def _session() -> Session:
    session = open_session()
    announce(session.cache_notices())
    return session


def _size(count: int) -> str:
    if count < 2**20:
        return f"{-(-count // 2**10)} KiB"
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def _age(moment: int) -> str:
    seconds = int(time.time()) - moment
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(seconds // length, unit)} ago"
    return "just now"


def _short(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return "~/" + path.removeprefix(home) if path.startswith(home) and home != "/" else path


def _extensions(extensions: list[Json]) -> list[str]:
    if not extensions:
        return ["no extension is cached"]
    rows = [("extension", "size", "last used", "builds", "torch", "built by")]
    rows += [
        (
            each["name"],
            _size(each["bytes"]),
            _age(each["used_at"]),
            str(each["libraries"] or "-"),  # of a setup.py, only the objects are kept
            ", ".join(each["torch"]),
            _short(each["script"] or ""),
        )
        for each in extensions[:_MOST_EXTENSIONS]
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if older := extensions[_MOST_EXTENSIONS:]:
        lines.append(f"and {len(older)} that were used earlier; --json lists them")
    return lines


def _totals(info: Json) -> list[str]:
    own = sum(each["bytes"] for each in info["extensions"])
    parts = {"extensions": own, "other files": info["bytes"] - own}
    shares = ", ".join(f"{name} {_size(size)}" for name, size in parts.items() if size)
    total = f"size    {_size(info['bytes'])} of {_size(info['limit'])}"
    folders = [f"folder  {folder}" for folder in info["directories"]]
    return [f"{total} ({shares})" if shares else total, *folders]


def _reasons(name: str, build: Json) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(build["built_at"]))
    lines = [f"'{name}' was last built at {when}, in {build['directory']}, because"]
    lines += [f"  {reason}" for reason in build["reasons"]]
    lines.append(f"since then, {build['changed_since'] or 'none of its files has changed'}")
    return "\n".join(lines)


def _no_build(name: str, session: Session) -> str:
    names = [each["name"] for each in session.cache_info()["extensions"]]
    if name in names:
        return f"the cache has files of '{name}', but keeps reasons only for a load() that worked"
    advice = "`torchmend cache info` lists its extensions"
    if meant := nearest(name, names):
        advice = did_you_mean("cache", "why", meant)
    return f"the cache knows of no build of '{name}'; {advice}"
