"""Carries operations on objects between two Pythons of different versions.

Strings, numbers and containers are copied. Any other object stays where it is, and the other side
gets a `Proxy` for it. While one side waits for a result, the other may ask for operations of its
own, which is how the core calls back.
"""

from __future__ import annotations

import fcntl
import marshal
import os
from _socket import MSG_NOSIGNAL, socket
from collections.abc import Callable, Iterable, Mapping
from typing import Any

ROOT = 0  # the number of the one object that each side can reach from the start
_FORMAT = 4  # of marshal; every Python from 3.4 on reads and writes it
_HEADER = 8
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "getattr": getattr,
    "setattr": setattr,
    "isinstance": isinstance,
    "call": lambda function, arguments, keywords: function(*arguments, **keywords),
}


class Closed(BaseException):
    """The other side has ended, or no longer waits. Like an interrupt, it passes every handler."""


class Proxy:
    """An object of the other side's. Each side's subclass says how to reach it."""

    _number: int

    def __init__(self, number: int) -> None:
        vars(self)["_number"] = number

    def _ask(self, operation: str, *arguments: object) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._ask("getattr", self, name)

    def __setattr__(self, name: str, value: object) -> None:
        self._ask("setattr", self, name, value)

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return self._ask("call", self, arguments, keywords)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Proxy) and self._ask("isinstance", value, self)


class Channel:
    """One thread uses it at a time. Each side's subclass keeps that side's objects."""

    def __init__(self, descriptor: int) -> None:
        self.socket = socket(fileno=descriptor)
        self.socket.setblocking(True)  # the program may have set a default time-out

    def lend(self, value: object) -> int:
        """Gives an object of this side's a number."""
        raise NotImplementedError

    def find(self, number: int, is_own: bool) -> object:
        """The object of this side's with that number, or a proxy for one of the other side's."""
        raise NotImplementedError

    def ask(self, operation: str, *arguments: object) -> Any:
        """Returns "result" or "error", and what belongs to that."""
        self.send(operation, *arguments)
        while (message := self.receive())[0] in _OPERATIONS:
            self.send("result", self.carry_out(*message))
        return message

    def carry_out(self, operation: str, *arguments: Any) -> Any:
        return _OPERATIONS[operation](*arguments)

    def send(self, *message: object) -> None:
        data = marshal.dumps(self._packed(message), _FORMAT)
        try:
            self.socket.sendall(len(data).to_bytes(_HEADER, "big") + data, MSG_NOSIGNAL)
        except ConnectionError:
            raise Closed from None

    def receive(self) -> Any:
        size = int.from_bytes(self._read(_HEADER), "big")
        return self._unpacked(marshal.loads(self._read(size)))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            try:
                piece = self.socket.recv(size - len(data))
            except ConnectionError:
                piece = b""
            if not piece:
                raise Closed
            data += piece
        return data

    def _packed(self, value: Any) -> Any:
        """A reference is a tuple that starts with `...`, and says if the receiver owns it."""
        if value is None or type(value) in (bool, int, float, str, bytes):
            return value
        if isinstance(value, Proxy):
            return ..., value._number, True
        # marshal takes no subclass, such as that of torch.__version__.
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int):
            return int(value)
        if isinstance(value, (bytes, bytearray, memoryview)):
            return bytes(value)
        if isinstance(value, Mapping):
            return {self._packed(key): self._packed(each) for key, each in value.items()}
        if isinstance(value, Iterable):
            return (tuple if isinstance(value, tuple) else list)(map(self._packed, value))
        return ..., self.lend(value), False

    def _unpacked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._unpacked(each) for key, each in value.items()}
        if isinstance(value, tuple) and value[:1] == (...,):
            return self.find(*value[1:])
        if isinstance(value, (list, tuple)):
            return type(value)(map(self._unpacked, value))
        return value


def above_standard_streams(descriptor: int) -> int:
    """If the program has closed its stdout, what it prints must not go to a file of ours."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    os.close(descriptor)
    return moved
