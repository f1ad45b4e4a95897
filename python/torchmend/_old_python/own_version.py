"""Ports `pkg_resources.get_distribution(NAME).version`, by which packages read their version.

pkg_resources as a whole has no exact replacement, but many files take nothing else from it.
"""

from __future__ import annotations

import ast
import re

from .._api.source import Edit, Positions
from .module import Module

OLD = "pkg_resources"
_NEW = "importlib.metadata"
_TODAY = {"get_distribution": "distribution", "DistributionNotFound": "PackageNotFoundError"}


def edits_for(module: Module) -> list[Edit]:
    """Empty unless they free the whole file of pkg_resources."""
    new_texts: dict[ast.stmt | ast.expr, str] = {}
    allowed: set[ast.AST] = set()  # a parent comes before its children, and vouches for them
    for node, context in module.nodes:
        name = module.full_name(node, context)
        if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith(f"{OLD}."):
            if node.level or node.module != OLD or any(e.name not in _TODAY for e in node.names):
                return []
            names = (f"{_TODAY[each.name]} as {each.asname or each.name}" for each in node.names)
            new_texts[node] = f"from {_NEW} import {', '.join(names)}"
        elif isinstance(node, ast.Import) and OLD in ast.unparse(node):
            if ast.unparse(node) != f"import {OLD}" or module.is_variable("importlib", context):
                return []
            new_texts[node] = f"import {_NEW}"
        elif f"{name}.".startswith(f"{OLD}."):
            if node not in allowed and name != f"{OLD}.DistributionNotFound":
                return []
            if isinstance(node, ast.Attribute):
                allowed.add(node.value)
                new_texts[node] = f"{_NEW}.{_TODAY[node.attr]}"
        elif isinstance(node, ast.Attribute) and isinstance(call := node.value, ast.Call):
            is_lookup = module.full_name(call.func, context) == f"{OLD}.get_distribution"
            if is_lookup and node.attr == "version" and _takes_a_name(call):
                allowed.add(call.func)
    at = Positions(module.text)
    edits = []
    for node, text in new_texts.items():
        start, end = at.start(node), at.end(node)
        # Before Python 3.12, the parts of an f-string may have no true positions.
        if isinstance(node, ast.expr) and module.text[start:end] != ast.unparse(node).encode():
            return []
        edits.append(Edit(start, end - start, text.encode()))
    return edits


def _takes_a_name(call: ast.Call) -> bool:
    """The old function took a requirement too, and checked it."""
    if len(call.args) != 1 or call.keywords:
        return False
    (argument,) = call.args
    if isinstance(argument, ast.Constant):
        return bool(re.fullmatch(r"[\w.-]+", str(argument.value)))
    return isinstance(argument, ast.Name)
