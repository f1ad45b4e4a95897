"""`explain()`: hands a log to the core in pieces, as UTF-8."""

from __future__ import annotations

import codecs
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import IO, Union

from .. import _core
from .._protocol.findings import Diagnostic, public

Log = Union[str, bytes, bytearray, memoryview, "os.PathLike[str]", IO[bytes]]

BINARY_STARTS = (b"\x7fELF", b"!<arch>\n", b"PK\x03\x04")
_PIECE_SIZE = 1 << 15  # larger pieces leave the processor's cache, and are slower
_WIDE_ENCODINGS = ["utf_32", "utf_16"]
_LINE_ENCODINGS = ["gbk", "cp1252"]
# The characters that stand for bytes which are not UTF-8.
_UNDECODED = re.compile("[\udc80-\udcff]")


def explain(log: Log) -> list[Diagnostic]:
    """Return the causes that a build log shows, root cause first, or `[]` if it shows none.

    `log` is the log's text, its bytes, a path object or a binary file. A `str` is never taken
    for a file name. Nothing of this machine is looked at. Raises `ValueError` past 2 GiB.
    """
    return public(Diagnostic, read(log).finish())


def read(log: Log) -> _core.LogReader:
    reader = _core.LogReader()
    for piece in _utf8_pieces(log):
        reader.feed(piece)
    return reader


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
    """Returns the bytes left to read, or 0 for a pipe, whose size the core checks as it reads."""
    try:
        return max(0, os.fstat(file.fileno()).st_size - file.tell())
    except (AttributeError, OSError):
        return 0


def _encoding_of(data: bytes, choices: list[str]) -> str | None:
    from charset_normalizer import from_bytes  # slow to import, and most logs never need it

    # One line is too short for the library's own ranking, so the order of `choices` decides.
    matches = from_bytes(data, cp_isolation=choices, threshold=10, preemptive_behaviour=False)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in choices if name in fitting), None)


def _recoded(pieces: Iterator[bytes]) -> Iterator[bytes]:
    first = next(pieces, b"")
    if first.startswith(BINARY_STARTS):
        return iter(())  # strings inside a library could be mistaken for a tool's errors
    pieces = itertools.chain([first], pieces)
    if not first[:8].isascii() and (wide := _encoding_of(first[:8], _WIDE_ENCODINGS)):
        return (text.encode() for text in codecs.iterdecode(pieces, wide, "replace"))
    texts = codecs.iterdecode(_cut_at_line_ends(pieces), "utf-8", "surrogateescape")
    return map(_mixed_as_utf8, texts)


def _cut_at_line_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Makes the pieces end at line ends, unless a line is longer than a piece."""
    rest = b""
    for piece in pieces:
        end = piece.rfind(b"\n") + 1 or len(piece)
        yield rest + piece[:end]
        rest = piece[end:]
    yield rest


def _mixed_as_utf8(text: str) -> bytes:
    """Decodes line by line: on Windows, Python and the compiler write different encodings."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        lines = text.encode(errors="surrogateescape").splitlines(keepends=True)
        return b"".join(map(_line_as_utf8, lines))


def _line_as_utf8(line: bytes) -> bytes:
    if not _UNDECODED.search(line.decode(errors="surrogateescape")):
        return line
    return line.decode(_encoding_of(line, _LINE_ENCODINGS) or "utf-8", "replace").encode()
