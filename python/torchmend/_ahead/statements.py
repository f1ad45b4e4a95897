"""Reads statements as Python would run them, and collects the calls of the wanted function.

A statement that cannot be followed is passed over, and the names that it sets become unknown.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from .expressions import Bound, Evaluator, assign, items_of, operate
from .sources import Rest, function_of
from .values import UNKNOWN, Budget, Scope, Unknown, plain

Arguments = tuple[list[Any], dict[str, Any]]

_MOST_NESTED_CALLS = 4
_MOST_IDLE_ROUNDS = 32


class _Function(NamedTuple):
    node: ast.FunctionDef
    scope: Scope
    defaults: dict[str, Any]


class _Jump(Exception):
    """A `return`, `raise`, `break` or `continue`."""

    def __init__(self, node: ast.stmt, value: Any = UNKNOWN) -> None:
        self.node, self.value = node, value


def _parameters(node: ast.FunctionDef) -> list[str]:
    return [each.arg for each in (*node.args.posonlyargs, *node.args.args)]


def _forget_names_set_by(node: ast.AST, scope: Scope) -> None:
    for each in ast.walk(node):
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            scope.names[each.id] = UNKNOWN


class Reader(Evaluator):
    def __init__(self, is_wanted: Callable[[object], bool], budget: Budget) -> None:
        super().__init__(budget)
        self.certain: list[Arguments] = []
        self.doubtful: list[Arguments] = []  # under a condition that is not known yet
        self._is_wanted = is_wanted
        self._found = self.certain
        self._depth = 0
        self._files: set[str] = set()
        self._locals: list[dict[str, Any]] = []
        self._modules: dict[int, Scope] = {}

    def read_from_the_middle(self, rests: list[Rest], scope: Scope, file: str) -> None:
        self._files.add(file)
        for index, (running, following) in enumerate(rests):
            try:
                # A loop or a comprehension has more rounds to come. Its earlier calls are found
                # again too, which the caller can tell by their names.
                if index == 0 or isinstance(running, ast.For):
                    self._read_again(running, scope)
                self._block(following, scope)
            except _Jump as jump:
                if isinstance(jump.node, (ast.Return, ast.Raise)):
                    return

    def module_scope(self, names: dict[str, Any]) -> Scope:
        """The same for a module's statements and its functions, which see what those have set."""
        return self._modules.setdefault(id(names), Scope(self.copies, names))

    def function_scope(self, names: dict[str, Any], module: Scope) -> Scope:
        self._locals.append(names)
        return Scope(self.copies, names, module)

    def close(self) -> None:
        """Lets go of the program's objects now: a cycle would keep them until a collection."""
        for names in (*self._locals, *(scope.names for scope in self._modules.values())):
            names.clear()
        self.attributes.clear()
        self.copies.clear()

    def _read_again(self, node: ast.stmt, scope: Scope) -> None:
        if any(isinstance(each, (ast.For, ast.comprehension)) for each in ast.walk(node)):
            self._block([node], scope)
        elif isinstance(node, ast.Return):
            raise _Jump(node)
        else:
            _forget_names_set_by(node, scope)

    def call(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if self._is_wanted(function):
            kwargs.pop("verbose", None)  # often a rank's own, and no part of the build
            self._found.append(copy.deepcopy((plain(args), plain(kwargs))))
            raise Unknown
        if type(function) is Bound:
            function, args = function.function, [*function.args, *args]
        if type(function) is FunctionType:
            function = self._from_source(function)
        if type(function) is not _Function or self._depth == _MOST_NESTED_CALLS:
            raise Unknown
        node, scope = function.node, function.scope.child()
        parameters = _parameters(node)
        names = [*parameters, *(each.arg for each in node.args.kwonlyargs)]
        scope.names = {**dict.fromkeys(names, UNKNOWN), **function.defaults}
        scope.names.update(zip(parameters, args))
        scope.names.update((name, kwargs.pop(name)) for name in names if name in kwargs)
        for rest, value in ((node.args.vararg, args[len(parameters) :]), (node.args.kwarg, kwargs)):
            if rest is not None:
                scope.names[rest.arg] = value
        self._depth += 1
        try:
            self._block(node.body, scope)
        except _Jump as jump:
            return jump.value
        finally:
            self._depth -= 1
        return None

    def _from_source(self, function: FunctionType) -> _Function:
        """Only for the user's own helpers: reading a library's source would take long."""
        code = function.__code__
        is_helper = code.co_filename in self._files or "load" in code.co_names
        node = function_of(code, function.__globals__) if is_helper else None
        if not isinstance(node, ast.FunctionDef) or function.__closure__:
            raise Unknown
        defaults = dict(zip(_parameters(node)[::-1], (function.__defaults__ or ())[::-1]))
        defaults = self.copies.of({**defaults, **(function.__kwdefaults__ or {})})
        return _Function(node, self.module_scope(function.__globals__), defaults)

    def _block(self, nodes: list[ast.stmt], scope: Scope) -> None:
        for node in nodes:
            try:
                self._budget.check()
                self._statement(node, scope)
            except Unknown:
                _forget_names_set_by(node, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        if isinstance(node, ast.Expr):
            self.value(node.value, scope)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value is not None:
            value = self.value_or_unknown(node.value, scope)
            for left in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._store(left, value, scope)
        elif isinstance(node, ast.AugAssign):
            self._update(node, scope)
        elif isinstance(node, ast.If):
            self._if(node, scope)
        elif isinstance(node, ast.For):
            self._for(node, scope)
        elif isinstance(node, ast.With):
            for item in node.items:
                _forget_names_set_by(item, scope)
            self._block(node.body, scope)
        elif isinstance(node, ast.Try):
            self._try(node, scope)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            self._import(node, scope)
        elif isinstance(node, ast.FunctionDef):
            pairs = [
                *zip(_parameters(node)[::-1], node.args.defaults[::-1]),
                *zip((each.arg for each in node.args.kwonlyargs), node.args.kw_defaults),
            ]
            defaults = {name: self.value_or_unknown(each, scope) for name, each in pairs if each}
            scope.names[node.name] = _Function(node, scope, defaults)
        elif isinstance(node, ast.ClassDef):
            scope.names[node.name] = UNKNOWN
        elif isinstance(node, ast.Return):
            raise _Jump(node, self.value_or_unknown(node.value, scope) if node.value else None)
        elif isinstance(node, (ast.Raise, ast.Break, ast.Continue)):
            raise _Jump(node)
        else:
            raise Unknown

    def _store(self, left: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(left, ast.Subscript):
            container, key = self.value(left.value, scope), self.value(left.slice, scope)
            if type(container) is dict and type(key) is str:
                container[key] = value
        elif isinstance(left, ast.Attribute):
            owner = self.value(left.value, scope)
            self.attributes[id(owner), left.attr] = (owner, value)
        assign(left, value, scope)

    def _update(self, node: ast.AugAssign, scope: Scope) -> None:
        old, operand = self.value(node.target, scope), self.value(node.value, scope)
        if type(old) is list and isinstance(node.op, ast.Add):
            old[:] = items_of(old + items_of(operand))
        else:
            self._store(node.target, operate(node.op, old, operand), scope)

    @contextlib.contextmanager
    def _perhaps(self) -> Iterator[None]:
        found, self._found = self._found, self.doubtful
        try:
            with contextlib.suppress(_Jump):
                yield
        finally:
            self._found = found

    def _if(self, node: ast.If, scope: Scope) -> None:
        try:
            is_true = self.truth(node.test, scope)
        except Unknown:
            for block in (node.body, node.orelse):
                with self._perhaps():
                    self._block(block, scope.child())
            raise
        self._block(node.body if is_true else node.orelse, scope)

    def _for(self, node: ast.For, scope: Scope) -> None:
        found = len(self.certain) + len(self.doubtful)
        for rounds, item in enumerate(items_of(self.value(node.iter, scope))):
            if rounds == _MOST_IDLE_ROUNDS and found == len(self.certain) + len(self.doubtful):
                raise Unknown  # a training loop, most likely
            assign(node.target, item, scope)
            try:
                self._block(node.body, scope)
            except _Jump as jump:
                if isinstance(jump.node, ast.Break):
                    return
                if not isinstance(jump.node, ast.Continue):
                    raise

    def _try(self, node: ast.Try, scope: Scope) -> None:
        self._block(node.body, scope)
        # As in `try: import built`, `except ImportError: load(...)`.
        for handler in node.handlers:
            with self._perhaps():
                self._block(handler.body, scope.child())
        self._block([*node.orelse, *node.finalbody], scope)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        """Only finds modules that have been imported already."""
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.names[alias.asname or name] = sys.modules.get(name, UNKNOWN)
            else:
                module = None if node.level else sys.modules.get(node.module or "")
                found = inspect.getattr_static(module, alias.name, UNKNOWN)
                scope.names[alias.asname or alias.name] = self.copies.of(found)
