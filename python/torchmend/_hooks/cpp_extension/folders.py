"""Repairs build folders that are missing or cannot be written."""

from __future__ import annotations

import functools
import os
from typing import Any

from ..._core import Report, Session
from ..patcher import Patcher
from .call import current, session_for
from .passthrough import explained

_repaired: dict[str, Report] = {}  # by folder, until its build reports the repair


def attach(patcher: Patcher) -> None:
    patcher.wrap("_get_build_directory", functools.partial(_default_folder, patcher.module))


def prepare(session: Session, directory: str) -> Report:
    """Raises OSError if the folder cannot be used."""
    return _repaired.pop(directory, None) or session.usable_build_folder(directory, False)[1]


def prepare_early(session: Session, directory: str) -> None:
    _repaired[directory] = prepare(session, directory)


def _default_folder(module: Any, original: Any, name: str, verbose: bool) -> Any:
    refusal = None
    try:
        folder = original(name, verbose)
        if current.is_stock or os.access(folder, os.W_OK):
            return folder
    except OSError as error:
        if current.is_stock or not error.filename:
            raise
        folder, refusal = os.path.join(error.filename, name), error
    try:
        folder, report = session_for(module).usable_build_folder(os.path.abspath(folder), True)
    except OSError as error:
        raise explained(module, name, refusal or error) from None
    _repaired[folder] = report
    return folder
