"""Lets torch write its commands, notes where it would have given up, and takes over at ninja."""

from __future__ import annotations

import os
from typing import Any

from ..._api.faults import own_work, reraise_if_from_signal_handler
from ..core import TorchCheck, open_memory_file
from ..patcher import Patcher
from . import gpus
from .call import Call, current
from .encodings import escaped, unescaped
from .passthrough import explained, run_ninja_aloud


def default_folder(patcher: Patcher, original: Any, name: str, verbose: bool) -> Any:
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
        return Call(patcher.module).prepare_folder(os.path.abspath(folder), is_default=True)
    except OSError as error:
        raise explained(patcher.module, name, refusal or error) from None


def check_compiler(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    call = current.call
    if call is None:
        return original(*args, **kwargs)
    if not call.defers_checks:
        try:
            return original(*args, **kwargs)
        except Exception as error:
            reraise_if_from_signal_handler(error)
            call.note_refusal("compiler", error)
    return False, getattr(call.module, "TorchVersion", str)("0.0.0")


def architecture_flags(patcher: Patcher, original: Any, cflags: list[str] | None = None) -> Any:
    call = current.call
    if call is None:
        return original(cflags)
    try:
        flags = (gpus.for_dry_run(call, original) if call.is_dry else original)(cflags)
    except (IndexError, ValueError, RuntimeError) as error:  # the last if CUDA does not start
        reraise_if_from_signal_handler(error)
        call.refuse(TorchCheck.architectures, error)
        call.request.torch_chose_archs = True
        return []
    call.request.torch_chose_archs = bool(flags)
    return flags


def write_and_build(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    """Builds in a private folder if a client has wrapped `_run_ninja_build`.

    Such a client may read or edit build.ninja, so it needs a real file, and one that no other
    process can overwrite.
    """
    call = current.call
    if call is None or call.is_dry or args or patcher.is_on_top("_run_ninja_build"):
        return original(*args, **kwargs)
    shared = kwargs["build_directory"]
    with call.private_folder(shared) as private:
        original(**{**kwargs, "build_directory": private})
        for name in os.listdir(private):  # all that the client built, if it ran ninja itself
            os.replace(os.path.join(private, name), os.path.join(shared, name))
    return None


def write_and_compile(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    if current.call is not None and current.call.is_dry and "verbose" in kwargs:
        kwargs["verbose"] = False
    return original(*args, **kwargs)


def write_for_load(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    call = current.call
    if call is None or "path" not in kwargs:
        return original(*args, **kwargs)
    call.request.name = kwargs["name"]
    if not call.is_dry and not patcher.is_on_top("_run_ninja_build"):
        return original(*args, **kwargs)  # the client's wrapper may read or edit the file
    # Other processes write the same build.ninja, so ours is kept in memory.
    with own_work():
        descriptor = open_memory_file()
    try:
        path = f"/proc/self/fd/{descriptor}"
        original(*args, **{**kwargs, "path": path})
        call.request.ninja_file = _read(path)
    finally:
        os.close(descriptor)
    return None


def write_any_path(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    """Retries with escaped names if the locale's encoding, which torch uses, cannot spell one."""
    try:
        return original(*args, **kwargs)
    except UnicodeEncodeError as error:
        if current.call is None or args:
            raise
        current.call.refuse(TorchCheck.paths, error)
    if "sources" in kwargs:
        kwargs["sources"] = [os.path.abspath(source) for source in kwargs["sources"]]
    for name, value in kwargs.items():
        if isinstance(value, list):
            kwargs[name] = [escaped(item) for item in value]
    return original(**kwargs)


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(unescaped(file.read()))


def run_ninja(
    patcher: Patcher, original: Any, build_directory: str, verbose: bool, error_prefix: str
) -> Any:
    call = current.call
    if call is None:
        if verbose and current.is_stock and patcher.was_torchs("_run_ninja_build"):
            return run_ninja_aloud(patcher.module, build_directory, error_prefix)
        return original(build_directory, verbose, error_prefix)
    directory = os.path.abspath(build_directory)
    if not call.request.ninja_file:
        with own_work():
            call.request.ninja_file = _read(os.path.join(directory, "build.ninja"))
    try:
        if not call.takes_over(call.request.ninja_file):
            return original(build_directory, verbose, error_prefix)
        return call.run_ninja(directory, verbose, error_prefix)
    finally:
        call.request.ninja_file = ""
