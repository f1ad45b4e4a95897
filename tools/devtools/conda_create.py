"""`conda_create.py FOLDER [--no-deps] [--platform=NAME] SPEC...`: py-rattler in conda's place."""

import asyncio
import importlib
import sys


async def create(folder: str, arguments: list[str]) -> None:
    # Imported by name, since the type checker's environment does not hold it.
    rattler = importlib.import_module("rattler")
    specs = [argument for argument in arguments if not argument.startswith("--")]
    machine, platforms = rattler.VirtualPackage.detect(), None
    if "--platform=win-64" in arguments:
        machine, platforms = [], ["win-64", "noarch"]
    elif "--platform=linux-aarch64" in arguments:
        platforms = ["linux-aarch64", "noarch"]  # the host's kernel and glibc stand for its own
    records = await rattler.solve(["conda-forge"], specs, None, platforms, virtual_packages=machine)
    if "--no-deps" in arguments:
        names = {spec.partition("=")[0] for spec in specs}
        records = [record for record in records if record.name.normalized in names]
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
