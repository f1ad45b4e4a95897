"""Finds the autograd Functions that are used in the old way, by calling an instance."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from .._api.source import last_name
from .live_code import Context, Reach
from .module import Module

_BASES = ("Function", "InplaceFunction")


def legacy_functions(modules: Sequence[Module]) -> Iterator[tuple[Module, ast.ClassDef, Context]]:
    """A `forward` that takes `self` works as well as ever if the class is used through apply()."""
    classes = [
        (module, node, context)
        for module in modules
        for node, context in module.nodes
        if isinstance(node, ast.ClassDef) and context.reach == Reach.LIVE
    ]
    functions: dict[str, tuple[Module, ast.ClassDef, Context]] = {}
    for module, node, context in classes:
        bases = [module.full_name(base, context) for base in node.bases]
        is_function = any(
            each.startswith("torch.autograd.") and each.endswith(_BASES) for each in bases
        )
        inherits = functions.keys() & map(last_name, node.bases)
        if (is_function or inherits) and not _method(node, "__call__"):
            functions[node.name] = module, node, context
    if not functions:
        return
    called, applied = _ways_of_use(modules)
    # A module often has the name of the function that it wraps, and its instances are called.
    definitions = {node for _, node, _ in functions.values()}
    called -= {node.name for _, node, _ in classes if node not in definitions}
    inherited = {last_name(base) for _, node, _ in classes for base in node.bases}
    for name, (module, node, context) in functions.items():
        if name in called or (_takes_self(node) and name not in applied | inherited):
            yield module, node, context


def _method(definition: ast.ClassDef, name: str) -> ast.FunctionDef | None:
    methods = (each for each in definition.body if isinstance(each, ast.FunctionDef))
    return next((each for each in methods if each.name == name), None)


def _takes_self(definition: ast.ClassDef) -> bool:
    forward = _method(definition, "forward")
    if forward is None or "staticmethod" in map(last_name, forward.decorator_list):
        return False
    return [each.arg for each in forward.args.args[:1]] == ["self"]


def _ways_of_use(modules: Sequence[Module]) -> tuple[set[str], set[str]]:
    """The classes of which an instance is called, and those whose apply() is used."""
    called, applied = set(), set()
    for module in modules:
        instances: dict[str, str] = {}  # the class, by the variable or attribute that holds one
        for node, context in module.nodes:
            if isinstance(node, ast.Assign):
                made_by = _class_of(node.value, {}, module, context)
                instances.update(dict.fromkeys(map(last_name, node.targets), made_by))
            elif isinstance(node, ast.Attribute) and node.attr == "apply":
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
