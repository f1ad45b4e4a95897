"""`explain()`: hands a log to the core in pieces, as UTF-8."""

from __future__ import annotations

import codecs
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Union

from . import _core
from ._report import Diagnostic

Log = Union[str, bytes, bytearray, memoryview, "os.PathLike[str]", IO[bytes]]

_PIECE_SIZE = 1 << 15  # larger pieces leave the processor's cache, and are slower
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


def explain(log: Log) -> list[Diagnostic]:
    """Return the causes that a build log shows, root cause first, or `[]` if it shows none.

    `log` is the log's text, its bytes, a path object or a binary file. A `str` is never taken
    for a file name. Nothing of this machine is looked at. Raises `ValueError` past 2 GiB.
    """
    reader = _core.LogReader()
    for piece in _utf8_pieces(log):
        reader.feed(piece)
    return [Diagnostic(**fields) for fields in reader.finish()]


def _utf8_pieces(log: Log) -> Iterator[bytes]:
    if isinstance(log, str):
        _core.check_log_size(len(log))
        for at in range(0, len(log), _PIECE_SIZE):
            yield log[at : at + _PIECE_SIZE].encode(errors="replace")
    elif isinstance(log, (bytes, bytearray, memoryview)):
        view = memoryview(log).cast("B")
        _core.check_log_size(len(view))
        starts = range(0, len(view), _PIECE_SIZE)
        yield from _recoded(bytes(view[at : at + _PIECE_SIZE]) for at in starts)
    elif isinstance(log, os.PathLike):
        with open(log, "rb") as file:
            yield from _recoded(_file_pieces(file))
    elif hasattr(log, "read"):
        yield from _recoded(_file_pieces(log))
    else:
        raise TypeError(
            f"explain() takes text, bytes, a path or a binary file, not {type(log).__name__}"
        )


def _file_pieces(file: IO[bytes]) -> Iterator[bytes]:
    if not isinstance(file.read(0), bytes):
        raise TypeError("explain() needs a file that was opened in binary mode ('rb')")
    _core.check_log_size(_size_left(file))
    piece = bytearray()
    while more := file.read(_PIECE_SIZE - len(piece)):  # a pipe gives what it has
        piece += more
        if len(piece) >= _PIECE_SIZE:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _size_left(file: IO[bytes]) -> int:
    """0 for a pipe, whose size the core checks as it reads."""
    try:
        return max(0, os.fstat(file.fileno()).st_size - file.tell())
    except (AttributeError, OSError):
        return 0


def _recoded(pieces: Iterator[bytes]) -> Iterable[bytes]:
    first = next(pieces, b"")
    pieces = itertools.chain([first], pieces)
    for marks, encoding in _BYTE_ORDER_MARKS.items():
        if first.startswith(marks):
            return (text.encode() for text in codecs.iterdecode(pieces, encoding, "replace"))
    return map(_mixed_as_utf8, _cut_at_line_ends(pieces))


def _cut_at_line_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Only a line that is longer than a piece is cut elsewhere."""
    rest = b""
    for piece in pieces:
        end = piece.rfind(b"\n") + 1 or len(piece)
        yield rest + piece[:end]
        rest = piece[end:]
    yield rest


def _mixed_as_utf8(piece: bytes) -> bytes:
    """On Windows, Python's lines and the compiler's come in different encodings."""
    if _is_utf8(piece):
        return piece
    return b"".join(map(_line_as_utf8, piece.splitlines(keepends=True)))


def _line_as_utf8(line: bytes) -> bytes:
    if _is_utf8(line):
        return line
    try:
        return line.decode("gbk").encode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace").encode()


def _is_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    try:
        # A piece of a long line may start or end inside a character.
        codecs.utf_8_decode(data[:3].lstrip(_CONTINUATION_BYTES) + data[3:], "strict", False)
    except UnicodeDecodeError:
        return False
    return True
