"""Tells what the commands on a setup script's command line do on this release of setuptools."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def compiles(distribution: Any) -> bool:
    """False for commands such as egg_info, and for today's `develop`, which only starts pip."""
    for name in distribution.commands:
        if name == "develop":
            if hasattr(distribution.get_command_class(name), "install_for_development"):
                return True
        elif name.startswith(("build", "bdist", "install", "editable_wheel")):
            return True
    return False


def requirements_left_out(distribution: Any) -> Iterator[str]:
    """Those that `setup.py install` would have fetched before setuptools 80."""
    if "install" not in distribution.commands:
        return
    install = distribution.get_command_obj("install")
    # Neither distutils' own command nor an install for a system's package ever fetched them.
    is_flat = getattr(install, "single_version_externally_managed", True)
    if is_flat or hasattr(install, "do_egg_install"):
        return
    from importlib.metadata import distributions

    from packaging.requirements import Requirement

    for wanted in map(Requirement, distribution.install_requires):
        applies = not wanted.marker or wanted.marker.evaluate({"extra": ""})
        if applies and not any(distributions(name=wanted.name)):
            yield wanted.name
