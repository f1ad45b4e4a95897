"""Wraps `load_inline()`.

Torch writes main.cpp and cuda.cu into the build folder, where another process with the same
extension name may overwrite them before they are compiled. So torch is given a private folder to
write in, and the build gets copies that are named by their content.
"""

from __future__ import annotations

import contextlib
import inspect
import linecache
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

from ..._api.faults import reraise_if_from_signal_handler
from ..._protocol import PACKAGE
from ..core import InlineSource, PythonRepair
from ..patcher import Patcher, bind
from .arguments import correct
from .call import Call, current
from .encodings import escape_inline_sources, unescaped
from .passthrough import explained

_ARGUMENT_OF_FILE = {"main.cpp": "cpp_sources", "cuda.cu": "cuda_sources"}


class _Pending(NamedTuple):
    private: str
    build_directory: Any
    strings: dict[str, Any]
    caller: tuple[str, int]
    call: Call  # holds the repairs so far


class _State(threading.local):
    pending: _Pending | None = None


_state = _State()


def load_inline(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    module, signature = patcher.module, inspect.signature(original)
    bound = bind(signature, args, kwargs)
    if bound is None or current.is_stock or "build_directory" not in bound.arguments:
        return original(*args, **kwargs)
    arguments = bound.arguments
    name = arguments["name"]
    directory = arguments["build_directory"] or module._get_build_directory(
        name, arguments["verbose"]
    )
    with contextlib.ExitStack() as stack:
        try:
            call = Call(module)
            call.prepare_folder(os.path.abspath(directory))
            private = stack.enter_context(call.private_folder(directory))
        except OSError as error:
            raise explained(module, name, error) from None
        arguments["build_directory"] = private
        correct(call, arguments)
        untouched = bind(signature, bound.args, bound.kwargs).arguments
        escape_inline_sources(call, arguments)
        stack.callback(setattr, _state, "pending", _state.pending)
        _state.pending = _Pending(private, directory, untouched, _caller(), call)
        return original(*bound.args, **bound.kwargs)


def precompile(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> None:
    """Torch keeps the header for `use_pch` in its own folder. A build does as well without."""
    try:
        original(*args, **kwargs)
    except (OSError, RuntimeError) as error:
        reraise_if_from_signal_handler(error)
        folder = os.path.join(os.path.dirname(patcher.module.torch.__file__), "include", "torch")
        repair = PythonRepair(
            "argument-invalid",
            "torch fails to precompile its header for use_pch",
            "left torch's precompiled header as it was",
            "leave use_pch out",
        )
        if isinstance(error, OSError) or not os.access(folder, os.W_OK):
            repair = repair._replace(
                code="permission-denied",
                cause=f"torch cannot change its files in {folder}",
                permanent_fix="leave use_pch out, and have the owner delete extension.h.* there",
            )
        if _state.pending is None or not _state.pending.call.repair(repair):
            raise


def take_over(call: Call | None, arguments: dict[str, Any]) -> list[InlineSource]:
    """Points `_jit_compile`'s arguments back at the real folder.

    Returns where the user's strings lie in the generated files. Without a call, torch is to build
    by itself, and the files are put where it would have written them.
    """
    pending = _state.pending
    if pending is None or arguments["build_directory"] != pending.private:
        return []
    directory = os.path.abspath(pending.build_directory)
    if call is not None:
        call.adopt(pending.call)
    described, sources = [], []
    for generated in arguments["sources"]:
        name = os.path.basename(generated)
        file = os.path.join(directory, name)
        text = unescaped(Path(generated).read_bytes())
        if call is not None:
            sources.append(call.write_inline_source(directory, name, text))
            described += _describe(pending, file, text)
            continue
        if not os.path.exists(file) or Path(file).read_bytes() != text:
            Path(file).write_bytes(text)
        sources.append(file)
    arguments.update(sources=sources, build_directory=pending.build_directory)
    return described


def _describe(pending: _Pending, file: str, text: bytes) -> list[InlineSource]:
    argument = _ARGUMENT_OF_FILE.get(os.path.basename(file), "")
    given = pending.strings.get(argument) or ""
    strings = [given] if isinstance(given, str) else given
    joined = "\n".join(strings).encode(errors="replace")
    # An empty argument follows the header that torch may have put first.
    start = text.find(joined) if joined else text.find(b"\n") + 1 if text[:1] == b"#" else 0
    if not argument or start < 0:
        return []
    functions = pending.strings["functions"] if argument == "cpp_sources" else None
    functions = [functions] if isinstance(functions, str) else functions
    caller_file, call_line = pending.caller
    source = InlineSource(
        file=file,
        argument=argument,
        strings=strings,
        is_list=not isinstance(given, str),
        first_line=text.count(b"\n", 0, start) + 1,
        functions=[*map(str, dict.fromkeys(functions or ()))],
        caller_file=caller_file,
        caller_text="".join(linecache.getlines(caller_file)),
        call_line=call_line,
    )
    return [source]


def _caller() -> tuple[str, int]:
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE + os.sep):
        frame = frame.f_back
    return ("", 0) if frame is None else (frame.f_code.co_filename, frame.f_lineno)
