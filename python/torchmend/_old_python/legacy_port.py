"""Ports legacy autograd functions, by giving them a base class whose instances can be called.

Their methods and their callers stay as they are.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence

from .._api.source import Edit, Positions
from .module import Module

_BASE = "_LegacyFunction"
_DEFINITIONS = f'''

class {_BASE}:
    """Lets an instance that has forward() and backward() be called, as torch once did."""

    _context = None

    def __call__(self, *inputs):
        return _LegacyCall.apply(*inputs, self)

    def __getattr__(self, name):
        # save_for_backward(), saved_tensors and the like belong to the call's context.
        found = getattr(self._context, name)
        return found[:-1] if name == "needs_input_grad" else found

    def _run_in(self, context, method, arguments):
        self._context = context
        try:
            return method(*arguments)
        finally:
            del self._context


class _LegacyCall(torch.autograd.Function):
    @staticmethod
    def forward(ctx, *arguments):
        *inputs, function = arguments
        outputs = function._run_in(ctx, function.forward, inputs)
        # Another call may change the instance before this one's backward().
        ctx.function = object.__new__(type(function))
        vars(ctx.function).update(vars(function))
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, *gradients):
        found = ctx.function._run_in(ctx, ctx.function.backward, gradients)
        return (*found, None) if isinstance(found, tuple) else (found, None)
'''


def has_room_for_port(module: Module) -> bool:
    """False if the file has another meaning for a name that the port brings."""
    names = (_BASE, "_LegacyCall")
    is_torch_free = module.imported.get("torch", set()) <= {"torch"}
    return is_torch_free and not any(each.encode() in module.text for each in names)


def edits_for(module: Module, functions: Sequence[ast.ClassDef]) -> list[Edit]:
    """`functions` are classes at the file's top level, each with torch's Function as its base."""
    if not functions:
        return []
    at, body = Positions(module.text), getattr(module.nodes[0][0], "body", [])
    earlier = body[: min(map(body.index, functions))]
    has_torch = any(ast.unparse(each) == "import torch" for each in earlier)
    text = _DEFINITIONS if has_torch else f"import torch\n{_DEFINITIONS}"
    # This place keeps the comments above the first class with it.
    place = module.text.index(b"\n", at.end(earlier[-1])) + 1
    edits = [Edit(place, 0, text.replace("\n", module.line_end).encode())]
    for (base,) in (each.bases for each in functions):
        edits.append(Edit(at.start(base), at.end(base) - at.start(base), _BASE.encode()))
    return edits
