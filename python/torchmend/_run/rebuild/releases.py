"""Asks the user's installer which release of torchvision or its kin admits the installed torch."""

from __future__ import annotations

import json
import os
import re
import subprocess
from importlib.metadata import Distribution

from packaging.version import Version

from ..._protocol.messages import Target
from ..installers.installed import canonical
from ..installers.invocation import Invocation
from .swap import Failure, error_in

# The packages whose wheels are tied to a torch, with the releases that may fit. torchvision before
# 0.3 and torchaudio 2.11.0 admit any torch, but torchaudio's version numbers follow torch's.
TIED = {"torchvision": ">=0.3", "torchaudio": "<{next_torch}", "xformers": ""}


def release_for(package: Distribution, torch: str, target: Target, installer: Invocation) -> str:
    """`torch` is the version in torch's metadata. Nothing is installed."""
    name = canonical(package.metadata["Name"])
    words = [*target.installer, "install", "--dry-run", *installer.arguments]
    if target.is_uv:
        words += ["--python", target.python, "--upgrade-package", name, "--color", "never"]
        words.append("--break-system-packages")  # it checks that even in a dry run
    else:
        words += ["--upgrade", "--quiet", "--report", "-"]
    version = Version(torch)
    wanted = name + TIED[name].format(next_torch=f"{version.major}.{version.minor + 1}")
    words += ["--only-binary", name, wanted, f"torch==={torch}"]
    done = subprocess.run(words, env=installer.variables, capture_output=True)
    messages = os.fsdecode(done.stderr)
    if done.returncode != 0:
        raise Failure(f"the index has no release for torch {torch}: {error_in(messages)}")
    if target.is_uv:
        chosen = dict(re.findall(r"^ \+ (\S+)==(\S+)", messages, re.MULTILINE))
    else:
        listed = (each["metadata"] for each in json.loads(done.stdout)["install"])
        chosen = {canonical(each["name"]): each["version"] for each in listed}
    release: str = chosen.get(name, package.version)
    # torch's own index marks the CUDA version so. One for another CUDA has the same metadata.
    if name != "xformers" and torch.partition("+")[2] not in ("", release.partition("+")[2]):
        raise Failure(f"the index offers {release}, which is not a build for torch {torch}")
    return release
