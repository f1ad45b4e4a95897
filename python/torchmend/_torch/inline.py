"""Wraps `load_inline()`.

Torch writes main.cpp and cuda.cu into the build folder, where another process with the same
extension name may overwrite them before they are compiled. So torch is given a private folder to
write in, and the build gets copies that are named by their content.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import os
import shutil
import threading
from typing import Any, NamedTuple

from .._core import InlinePiece, Session
from .._patcher import Patcher, bind
from . import folders
from .call import current, private_folder, session_for
from .passthrough import explained

_ARGUMENT_OF_FILE = {"main.cpp": "cpp_sources", "cuda.cu": "cuda_sources"}


class _Pending(NamedTuple):
    private: str
    build_directory: Any
    strings: dict[str, Any]
    caller: tuple[str, int]


class _State(threading.local):
    pending: _Pending | None = None


_state = _State()


def attach(patcher: Patcher) -> None:
    signature = inspect.signature(patcher.module.load_inline)
    patcher.wrap_in_place("load_inline", functools.partial(_load_inline, patcher.module, signature))


def _load_inline(
    module: Any, signature: inspect.Signature, original: Any, *args: Any, **kwargs: Any
) -> Any:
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
            session = session_for(module)
            folders.prepare_early(session, os.path.abspath(directory))
            private = stack.enter_context(private_folder(session, directory))
        except OSError as error:
            raise explained(module, name, error) from None
        arguments["build_directory"] = private
        untouched = bind(signature, args, kwargs).arguments
        stack.callback(setattr, _state, "pending", _state.pending)
        _state.pending = _Pending(private, directory, untouched, _caller())
        return original(*bound.args, **bound.kwargs)


def take_over(session: Session | None, arguments: dict[str, Any]) -> list[InlinePiece]:
    """Points `_jit_compile`'s arguments back at the real folder, and says where the user's strings
    lie in the generated files. Without a session the files are put there as torch would have."""
    pending = _state.pending
    if pending is None or arguments["build_directory"] != pending.private:
        return []
    directory = os.path.abspath(pending.build_directory)
    pieces, sources = [], []
    for generated in arguments["sources"]:
        name = os.path.basename(generated)
        file = os.path.join(directory, name)
        text = _read(generated)
        if session is not None:
            sources.append(session.write_inline_source(directory, name, text))
            pieces += _pieces(pending, file, text)
            continue
        if not os.path.exists(file) or _read(file) != text:
            shutil.copyfile(generated, file)
        sources.append(file)
    arguments.update(sources=sources, build_directory=pending.build_directory)
    return pieces


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _pieces(pending: _Pending, file: str, text: bytes) -> list[InlinePiece]:
    argument = _ARGUMENT_OF_FILE.get(os.path.basename(file), "")
    given = pending.strings.get(argument) or []
    caller_file, call_line = pending.caller
    pieces, start = [], 0
    for index, string in enumerate([given] if isinstance(given, str) else given):
        at = text.find(string.encode(errors="replace"), start)
        if at < 0 or not string:
            continue
        start = at + len(string.encode(errors="replace"))
        pieces.append(
            InlinePiece(
                file=file,
                first_line=text.count(b"\n", 0, at) + 1,
                line_count=string.count("\n") + 1,
                label=argument if isinstance(given, str) else f"{argument}[{index}]",
                caller_file=caller_file,
                caller_line=_line_of(string, caller_file, call_line),
            )
        )
    return pieces


def _line_of(string: str, file: str, call_line: int) -> int:
    """Where the string stands, as written, in the caller's file; 0 if it does not."""
    program = "".join(linecache.getlines(file))
    lines, at = [], program.find(string)
    while at >= 0:
        lines.append(program.count("\n", 0, at) + 1)
        at = program.find(string, at + len(string))
    return min(lines, key=lambda line: abs(line - call_line), default=0)


def _caller() -> tuple[str, int]:
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frame = frame.f_back
    return ("", 0) if frame is None else (frame.f_code.co_filename, frame.f_lineno)
