"""Runs commands, and installs the two installers that everything else comes through."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def announce(title: str) -> None:
    print(f"\n== {title}", flush=True)


def attempt(*command: object, env: Mapping[str, str] | None = None) -> int:
    """Runs a command in the checkout, with `env` added to the environment. Returns its status."""
    words = [str(word) for word in command]
    return subprocess.call(words, cwd=CHECKOUT, env={**os.environ, **(env or {})})


def run(*command: object, env: Mapping[str, str] | None = None) -> None:
    """Like `attempt`, but a failure ends this program."""
    if status := attempt(*command, env=env):
        sys.exit(f"failed with status {status}: {shlex.join(map(str, command))}")


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], cwd=CHECKOUT, text=True).strip()


def install_uv(folder: Path) -> Path:
    """Returns uv, kept in `folder`. Unlike `python3 -m venv`, it needs no distribution package."""
    uv = folder / "bin/uv"
    if not uv.exists():
        run(sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, "uv")
    return uv


def install_debian_packages(*names: str) -> None:
    """Installs those that are missing, where that is possible without asking for a password."""
    if not shutil.which("apt-get"):
        return
    missing = [name for name in names if not _is_installed(name)]
    if not missing:
        return
    if os.geteuid() != 0:
        print(f"note: some checks need `sudo apt-get install {' '.join(missing)}`")
        return
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-qq", "-y", *missing, env={"DEBIAN_FRONTEND": "noninteractive"})


def _is_installed(package: str) -> bool:
    query = subprocess.run(["dpkg-query", "-Wf", "${Status}", package], capture_output=True)
    return query.stdout.endswith(b" installed")
