"""Finds the autograd Functions that are used in the old way, by calling an instance."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._api.source import last_name
from .legacy_port import has_room_for_port
from .live_code import Context, Reach
from .module import Module

_BASES = ("Function", "InplaceFunction")


class LegacyFunction(NamedTuple):
    module: Module
    node: ast.ClassDef
    context: Context
    can_be_ported: bool


def legacy_functions(modules: Sequence[Module]) -> Iterator[LegacyFunction]:
    """A `forward` that takes `self` works as well as ever if the class is used through apply()."""
    classes = [
        (module, node, context)
        for module in modules
        for node, context in module.nodes
        if isinstance(node, ast.ClassDef) and context.reach == Reach.LIVE
    ]
    functions: dict[ast.ClassDef, tuple[Module, Context]] = {}
    for module, node, context in classes:
        bases = [module.full_name(base, context) for base in node.bases]
        is_function = any(
            each.startswith("torch.autograd.") and each.endswith(_BASES) for each in bases
        )
        inherits = {each.name for each in functions} & {*map(last_name, node.bases)}
        if (is_function or inherits) and not _method(node, "__call__"):
            functions[node] = module, context
    if not functions:
        return
    called, applied = _ways_of_use(modules)
    # A module often has the name of the function that it wraps, and its instances are called.
    called -= {node.name for _, node, _ in classes if node not in functions}
    inherited = {last_name(base) for _, node, _ in classes for base in node.bases}
    for node, (module, context) in functions.items():
        is_called = node.name in called
        has_other_use = node.name in applied or node.name in inherited
        if is_called or (_takes_self(node) and not has_other_use):
            # The port takes apply() away, which the package's users may be calling.
            needs_instance = is_called or _method(node, "__init__") is not None
            can_port = needs_instance and not has_other_use and _is_plain(module, node, context)
            yield LegacyFunction(module, node, context, can_port)


def _is_plain(module: Module, node: ast.ClassDef, context: Context) -> bool:
    bases = [module.full_name(base, context) for base in node.bases]
    is_direct = bases in (["torch.autograd.Function"], ["torch.autograd.function.Function"])
    # A call such as `Function.__init__(self)` would fail with another base.
    names_base = any(
        isinstance(each, ast.Attribute) and module.full_name(each.value, context) in bases
        for each in ast.walk(node)
    )
    has_instance_methods = _takes_self(node) and not _is_static(_method(node, "backward"))
    is_top_level = node.col_offset == 0
    is_plain = is_direct and not names_base and has_instance_methods and is_top_level
    return is_plain and has_room_for_port(module)


def _method(definition: ast.ClassDef, name: str) -> ast.FunctionDef | None:
    methods = (each for each in definition.body if isinstance(each, ast.FunctionDef))
    return next((each for each in methods if each.name == name), None)


def _is_static(method: ast.FunctionDef | None) -> bool:
    return method is not None and "staticmethod" in map(last_name, method.decorator_list)


def _takes_self(definition: ast.ClassDef) -> bool:
    forward = _method(definition, "forward")
    if forward is None or _is_static(forward):
        return False
    return [each.arg for each in forward.args.args[:1]] == ["self"]


def _ways_of_use(modules: Sequence[Module]) -> tuple[set[str], set[str]]:
    """The classes of which an instance is called, and those whose apply() or forward() is used."""
    called, applied = set(), set()
    for module in modules:
        instances: dict[str, str] = {}  # the class, by the variable or attribute that holds one
        for node, context in module.nodes:
            if isinstance(node, ast.Assign):
                made_by = _class_of(node.value, {}, module, context)
                instances.update(dict.fromkeys(map(last_name, node.targets), made_by))
            elif isinstance(node, ast.Attribute) and node.attr in ("apply", "forward"):
                applied |= {
                    last_name(node.value),
                    _class_of(node.value, instances, module, context),
                }
            elif isinstance(node, ast.Call) and context.reach == Reach.LIVE:
                called.add(_class_of(node.func, instances, module, context))
    return called, applied


def _class_of(instance: ast.expr, instances: dict[str, str], module: Module, at: Context) -> str:
    """Torch's own `nn.ReLU` is not the package's `ReLU`."""
    if isinstance(instance, ast.Call):
        is_torchs = module.full_name(instance.func, at).startswith(("torch.", "torchvision."))
        return "" if is_torchs else last_name(instance.func)
    return instances.get(last_name(instance), "")
