"""`conda_mirror.py FOLDER SET...`: makes a small channel of conda-forge's packages.

A SET is match specs joined by commas. One that starts with "alone:" leaves out the dependencies.
"""

import asyncio
import importlib
import json
import re
import sys
import urllib.request
from pathlib import Path
from typing import Any


async def mirror(folder: Path, sets: list[str]) -> None:
    # Imported by name, since the type checker's environment does not hold it.
    rattler = importlib.import_module("rattler")
    indexes: dict[str, Any] = {
        name: {"packages": {}, "packages.conda": {}} for name in ("noarch", "linux-64")
    }
    for each in sets:
        specs = each.removeprefix("alone:").split(",")
        names = {re.split("[=<> ]", spec)[0] for spec in specs}
        machine = rattler.VirtualPackage.detect()
        for record in await rattler.solve(["conda-forge"], specs, virtual_packages=machine):
            if each.startswith("alone:") and record.name.normalized not in names:
                continue
            file = folder / record.subdir / record.file_name
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists() or file.stat().st_size != record.size:
                urllib.request.urlretrieve(record.url, file)
            section = "packages.conda" if file.suffix == ".conda" else "packages"
            fields = json.loads(record.to_json())
            # Without these, each package is looked for beside the index.
            fields = {key: fields[key] for key in fields.keys() - {"url", "channel", "fn"}}
            indexes[record.subdir][section][file.name] = fields
    for name, index in indexes.items():
        (folder / name / "repodata.json").write_text(
            json.dumps({"info": {"subdir": name}, **index})
        )


if __name__ == "__main__":
    asyncio.run(mirror(Path(sys.argv[1]), sys.argv[2:]))
