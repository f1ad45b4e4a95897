"""Evaluates the expressions that have no side effects. Any other raises Unknown."""

from __future__ import annotations

import abc
import ast
import inspect
import itertools
import operator
import os
import pathlib
from collections.abc import Callable, Iterator, MappingView
from types import FunctionType, MemberDescriptorType
from typing import Any, NamedTuple

from .values import (
    METHODS,
    MOST_ITEMS,
    PATH_METHODS,
    UNKNOWN,
    Budget,
    Copies,
    Scope,
    Unknown,
    checked_format,
    finds_sources,
    is_one_of,
    is_pure,
    plain,
)

# Those that could make a value of any size are limited.
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: a * b if {type(a), type(b)} <= {int, float} else UNKNOWN,
    ast.Pow: lambda a, b: a**b if abs(a) <= 64 and abs(b) <= 64 else UNKNOWN,
    ast.LShift: lambda a, b: a << b if b <= 64 else UNKNOWN,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: lambda a, b: checked_format(a) % b,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}
_CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_WITH_METHODS = (str, list, tuple, set, dict)


class _Method(NamedTuple):
    """A method of a path, a string or a copy. One that the program has bound is never called."""

    owner: Any
    name: str


class Bound(NamedTuple):
    """A function of the program's, and the arguments that come before those of its call."""

    function: FunctionType
    args: list[Any]


def operate(node: ast.AST, *operands: Any) -> Any:
    try:
        result = _OPERATORS[type(node)](*map(plain, operands))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Unknown from None
    if type(result) is str and len(result) > 10 * MOST_ITEMS:
        raise Unknown
    return plain(result)


def _check_growth(method: _Method, args: list[Any]) -> None:
    """Refuses a call of format, join or replace whose result could be huge."""
    if type(method.owner) is str and method.name in ("format", "join", "replace"):
        if method.name == "format":
            checked_format(method.owner)
        if len(method.owner) * len(repr(plain(args))) > 1000 * MOST_ITEMS:
            raise Unknown


def items_of(value: Any) -> list[Any]:
    if not is_one_of(type(value), (*_WITH_METHODS, range)) or len(value) > MOST_ITEMS:
        raise Unknown
    return list(value)


def assign(left: ast.expr, value: Any, scope: Scope) -> None:
    """Binds the names in the left side of an assignment."""
    if isinstance(left, ast.Name):
        scope.names[left.id] = value
    elif isinstance(left, (ast.Tuple, ast.List)):
        fits = is_one_of(type(value), (list, tuple)) and len(value) == len(left.elts)
        for each, item in zip(left.elts, value if fits else itertools.repeat(UNKNOWN)):
            assign(each, item, scope)


class Evaluator:
    def __init__(self, budget: Budget) -> None:
        self.copies = Copies()
        # What the source assigns to attributes, by the object's id. The object is kept for that.
        self.attributes: dict[tuple[int, str], tuple[Any, Any]] = {}
        self._budget = budget

    def call(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        """Called for a function that is not known to be pure. `Reader` follows some of those."""
        raise Unknown

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self._budget.check()
        try:
            return getattr(self, f"_{type(node).__name__.lower()}")(node, scope)
        except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError):
            raise Unknown from None

    def value_or_unknown(self, node: ast.expr, scope: Scope) -> Any:
        try:
            return self.value(node, scope)
        except Unknown:
            return UNKNOWN

    def truth(self, node: ast.expr, scope: Scope) -> bool:
        return bool(plain(self.value(node, scope)))

    def _constant(self, node: ast.Constant, scope: Scope) -> Any:
        return node.value

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        return scope[node.id]

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> str:
        return "".join(plain([self.value(part, scope) for part in node.values]))

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> str:
        value = plain(self.value(node.value, scope))
        if node.conversion in _CONVERSIONS:
            value = _CONVERSIONS[node.conversion](value)
        spec = self.value(node.format_spec, scope) if node.format_spec else ""
        return format(value, checked_format(f":{spec}")[1:])

    def _elements(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += items_of(self.value(node.value, scope))
            else:
                items.append(self.value_or_unknown(node, scope))
        return items

    def _list(self, node: ast.List, scope: Scope) -> list[Any]:
        return self._elements(node.elts, scope)

    def _tuple(self, node: ast.Tuple, scope: Scope) -> tuple[Any, ...]:
        return tuple(self._elements(node.elts, scope))

    def _set(self, node: ast.Set, scope: Scope) -> set[Any]:
        return set(plain(self._elements(node.elts, scope)))

    def _spread(self, node: ast.expr, scope: Scope) -> dict[Any, Any]:
        mapping = self.value(node, scope)
        if type(mapping) is not dict:
            raise Unknown
        return mapping

    def _dict(self, node: ast.Dict, scope: Scope) -> dict[Any, Any]:
        result = {}
        for key, item in zip(node.keys, node.values):
            if key is None:
                result.update(self._spread(item, scope))
            else:
                result[plain(self.value(key, scope))] = self.value_or_unknown(item, scope)
        return result

    def _rounds(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        for item in items_of(self.value(loops[0].iter, scope)):
            inner = scope.child()
            assign(loops[0].target, item, inner)
            if all(self.truth(condition, inner) for condition in loops[0].ifs):
                yield from self._rounds(loops[1:], inner)

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp, scope: Scope) -> list[Any]:
        return [
            self.value_or_unknown(node.elt, each) for each in self._rounds(node.generators, scope)
        ]

    _generatorexp = _listcomp

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> dict[Any, Any]:
        return {
            plain(self.value(node.key, each)): self.value_or_unknown(node.value, each)
            for each in self._rounds(node.generators, scope)
        }

    def _binop(self, node: ast.BinOp, scope: Scope) -> Any:
        return operate(node.op, self.value(node.left, scope), self.value(node.right, scope))

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Any:
        return operate(node.op, self.value(node.operand, scope))

    def _compare(self, node: ast.Compare, scope: Scope) -> bool:
        values = [self.value(each, scope) for each in (node.left, *node.comparators)]
        return all(operate(*each) for each in zip(node.ops, values, values[1:]))

    def _boolop(self, node: ast.BoolOp, scope: Scope) -> Any:
        for each in node.values[:-1]:
            value = plain(self.value(each, scope))
            if bool(value) == isinstance(node.op, ast.Or):
                return value
        return self.value(node.values[-1], scope)

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Any:
        return self.value(node.body if self.truth(node.test, scope) else node.orelse, scope)

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        container = self.value(node.value, scope)
        if not is_one_of(type(container), _WITH_METHODS):
            raise Unknown
        if isinstance(part := node.slice, ast.Slice):
            ends = (part.lower, part.upper, part.step)
            return container[slice(*(end and plain(self.value(end, scope)) for end in ends))]
        return container[plain(self.value(part, scope))]

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        owner = self.value(node.value, scope)
        if type(owner) is pathlib.PosixPath and node.attr in PATH_METHODS:
            found = list(owner.parents) if node.attr == "parents" else getattr(owner, node.attr)
            return _Method(owner, node.attr) if callable(found) else found
        if is_one_of(type(owner), _WITH_METHODS) and node.attr in METHODS:
            return _Method(owner, node.attr)
        if owner is pathlib.Path and node.attr == "cwd":
            return _Method(pathlib.Path(), "absolute")
        if owner is os and node.attr == "getenv":
            return _Method(self.copies.of(os.environ), "get")
        if (id(owner), node.attr) in self.attributes:
            return self.attributes[id(owner), node.attr][1]
        # Even a static lookup hashes the classes, and so would run a metaclass's code.
        classes = (type(owner), owner) if issubclass(type(owner), type) else (type(owner),)
        if not all(is_one_of(type(each), (type, abc.ABCMeta)) for each in classes):
            raise Unknown
        # This runs no property and no __getattr__. `plain` later refuses a property object.
        found = inspect.getattr_static(owner, node.attr)
        if type(found) is MemberDescriptorType:
            found = found.__get__(owner)
        if type(found) is FunctionType and found is inspect.getattr_static(
            type(owner), node.attr, None
        ):
            return Bound(found, [owner])
        return self.copies.of(found)

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        # The arguments come first, as a wanted call may stand among them.
        args = self._elements(node.args, scope)
        kwargs = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                kwargs.update(self._spread(keyword.value, scope))
            else:
                kwargs[keyword.arg] = self.value_or_unknown(keyword.value, scope)
        function = self.value(node.func, scope)
        if function is map and len(args) == 2 and (args[0] is str or args[0] is os.fspath):
            return [args[0](item) for item in items_of(plain(args[1]))]
        if type(function) is _Method:
            # These two do not look at the items, which may therefore be anything.
            if function.name == "append":
                return function.owner.append(*args)
            if function.name == "items":
                return list(function.owner.items())
            _check_growth(function, args)
            function = getattr(plain(function.owner), function.name)
        elif not is_pure(function):
            return self.call(function, args, kwargs)
        if function.__name__ == "glob" and not finds_sources(str(plain(args[0]))):
            raise Unknown
        result = function(*plain(args), **plain(kwargs))
        if isinstance(result, (Iterator, MappingView)):
            return list(itertools.islice(result, MOST_ITEMS + 1))  # type: ignore[arg-type]
        return result
