"""Gets text past torch, which reads and writes files in the locale's encoding."""

from __future__ import annotations

import locale
import os
import re
from pathlib import Path
from typing import Any

from ..core import Build, PythonRepair
from ..patcher import Patcher
from .call import current

_ESCAPE = "\x1a"  # comes before the hex digits of a byte that torch could not write
_USE_UTF8 = "export PYTHONUTF8=1"


def escaped(text: str) -> str:
    raw = text.encode(errors="surrogateescape")
    return "".join(chr(byte) if byte < 128 else f"{_ESCAPE}{byte:02x}" for byte in raw)


def unescaped(text: bytes) -> bytes:
    escape = _ESCAPE.encode() + b"([0-9a-f]{2})"
    return re.sub(escape, lambda match: bytes([int(match[1], 16)]), text)


def escape_inline_sources(build: Build, arguments: dict[str, Any]) -> None:
    """Escapes the strings of `load_inline()` if the locale cannot spell them."""
    encoding = locale.getpreferredencoding(False)
    for name in ("cpp_sources", "cuda_sources"):
        strings = [arguments[name]] if isinstance(arguments[name], str) else arguments[name]
        if not isinstance(strings, list) or _can_spell(encoding, "".join(map(str, strings))):
            continue
        cause = f"{name} has letters that the locale's encoding, {encoding}, lacks"
        if build.repair(PythonRepair("source-encoding", cause, "wrote it as UTF-8", _USE_UTF8)):
            arguments[name] = [*map(escaped, strings)]


def _can_spell(encoding: str, text: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return False
    return True


def hash_sources(
    patcher: Patcher, original: Any, versioner: Any, name: str, sources: Any, *args: Any, **kw: Any
) -> Any:
    """Older torches decode each source only to hash it. Compilers take the bytes as they are."""
    try:
        return original(versioner, name, sources, *args, **kw)
    except UnicodeDecodeError as error:
        if current.call is None or "build_arguments" not in kw:
            raise
        contents = {os.fspath(source): Path(source).read_bytes() for source in sources}
        if not current.call.repair(_hashing_bytes(contents, error.encoding)):
            raise
    kw["build_arguments"] = [*kw["build_arguments"], [*contents.values()]]
    return original(versioner, name, [], *args, **kw)


def _hashing_bytes(contents: dict[str, bytes], encoding: str) -> PythonRepair:
    def files_not_in(wanted: str) -> str:
        return ", ".join(file for file, text in contents.items() if not _is_in(wanted, text))

    others = files_not_in("utf-8")
    return PythonRepair(
        "source-encoding",
        f"this torch reads sources as {encoding}, and fails on {files_not_in(encoding)}",
        "had torch take the sources as bytes, as the compiler does",
        f"save {others} as UTF-8" if others else _USE_UTF8,
    )


def _is_in(encoding: str, text: bytes) -> bool:
    try:
        text.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
