"""Works out the edits of a setup.py, or of the file that calls load(), for `torchmend patch`.

Only flags that stand in the text as string literals can be changed. Each public method returns no
edits if it finds no plain place for its change. Edits refer to the original text, and leave its
comments and layout alone.
"""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from .._api.source import Edit, Positions, last_name, nodes_of

_OPENING_QUOTE = re.compile(rb"""\w*("{3}|'{3}|"|')""")


class _Literal(NamedTuple):
    quote: bytes
    start: int  # after the opening quote
    text: bytes  # as it is written, up to the closing quote

    def set_to(self, text: bytes) -> Edit:
        return Edit(self.start, len(self.text), text)


class BuildScript:
    def __init__(self, text: bytes) -> None:
        self._text = text
        positions = Positions(text)
        self._start, self._end = positions.start, positions.end
        # Before Python 3.12, the parts of an f-string have no true positions.
        nodes = nodes_of(text)
        parts = {
            part
            for node in nodes
            if isinstance(node, ast.JoinedStr)
            for value in node.values
            for part in ast.walk(value)
        }
        self._nodes = [node for node in nodes if node not in parts]
        self._literals: dict[ast.expr, _Literal] = {}
        self._item_before: dict[ast.expr, ast.expr | None] = {}  # for each item of a list
        for node in self._nodes:
            if isinstance(node, (ast.Constant, ast.JoinedStr)):
                if quote := _OPENING_QUOTE.match(text, self._start(node)):
                    inside = text[quote.end() : self._end(node) - len(quote[1])]
                    self._literals[node] = _Literal(quote[1], quote.end(), inside)
            elif isinstance(node, ast.List):
                # An item in parentheses cannot be removed or split on its own.
                for before, item in zip([None, *node.elts], node.elts):
                    if not text.startswith(b")", self._skip(self._end(item))):
                        self._item_before[item] = before

    def replace_flag(self, flag: bytes, replacement: bytes) -> list[Edit]:
        """Changes the flag wherever a literal holds it as a whole word."""
        return [
            Edit(literal.start + found.start(), len(flag), replacement)
            for literal in self._literals.values()
            if flag and len(literal.quote) == 1  # triple quotes hold prose
            for found in re.finditer(
                rb"(?<![^ %s])%s(?![^ %s])" % (literal.quote, re.escape(flag), literal.quote),
                literal.text,
            )
        ]

    def remove_flag(self, flag: bytes, fallback: bytes, option: bytes) -> list[Edit]:
        """Removes the flag from lists, with the item `option` before it unless that is empty.

        Anywhere else the flag becomes `fallback`.
        """
        edits = []
        for node in self._spelling(flag):
            first = self._item_before.get(node) if option else node
            if first in self._item_before and first in self._spelling(option or flag):
                edits.append(self._removal(first, node))
            else:
                edits.append(self._literals[node].set_to(fallback))
        return edits or self.replace_flag(flag, fallback)

    def split_item(self, item: bytes) -> list[Edit]:
        """Turns a list item into one item for each of its words."""
        found = [self._literals[node] for node in self._spelling(item) if node in self._item_before]
        return [each.set_to((each.quote + b", " + each.quote).join(item.split())) for each in found]

    def remove_folder(self, folder: bytes) -> list[Edit]:
        """Removes each list item that spells the end of the folder's path."""
        edits = []
        for item in self._item_before:
            # The literal may be the last argument of a call such as os.path.join().
            last = item.args[-1] if isinstance(item, ast.Call) and item.args else item
            name = self._literals[last].text if last in self._literals else b""
            name = name.removeprefix(b"-I").removeprefix(b"./").removesuffix(b"/")
            if name and (name == folder or folder.endswith(b"/" + name)):
                edits.append(self._removal(item, item))
        return edits

    def add_nvcc_flag(self, flag: bytes) -> list[Edit]:
        item = b'"%s"' % flag
        keys: list[ast.expr | None] = []
        for node in self._nodes:
            if isinstance(node, ast.Dict):
                keys += node.keys
            elif isinstance(node, ast.Assign) and isinstance(node.targets[-1], ast.Subscript):
                keys.append(node.targets[-1].slice)
        edits = []
        for key in filter(keys.__contains__, self._spelling(b"nvcc")):
            value = self._skip(self._end(key), b":)]=")
            edits += self._extend_list(value, item) or [Edit(value, 0, b"[%s] + " % item)]
        for call in self._calls_of("load", "load_inline"):
            edits += self._extend_argument(call, "extra_cuda_cflags", item)
        for call in self._calls_of("CUDAExtension"):
            if all(keyword.arg != "extra_compile_args" for keyword in call.keywords):
                edits += self._add_argument(
                    call, b'extra_compile_args={"cxx": [], "nvcc": [%s]}' % item
                )
        return edits

    def add_toolkit_folder(self, relative: bytes) -> list[Edit]:
        """Adds a folder below torch's CUDA_HOME to the include path, and imports that name."""
        imports = [
            node
            for node in self._nodes
            if isinstance(node, ast.ImportFrom) and node.module == "torch.utils.cpp_extension"
        ]
        item = b'f"{CUDA_HOME}/%s"' % relative
        edits = []
        for call in self._calls_of("load", "load_inline"):
            edits += self._extend_argument(call, "extra_include_paths", item)
        for call in self._calls_of("CUDAExtension"):
            edits += self._extend_argument(call, "include_dirs", item)
        if not imports or not edits:
            return []
        first = min(imports, key=self._start)
        if all(alias.name not in ("CUDA_HOME", "*") for alias in first.names):
            names = self._text.index(b"import", self._start(first)) + len(b"import")
            edits.append(Edit(self._skip(names, b"("), 0, b"CUDA_HOME, "))
        return edits

    def _skip(self, offset: int, punctuation: bytes = b"") -> int:
        """The offset after any blanks, comments and `punctuation`, which `ast` does not record."""
        gap = re.compile(rb"(?:[\s\\%s]|#.*)*" % re.escape(punctuation)).match(self._text, offset)
        return gap.end() if gap else offset

    def _spelling(self, text: bytes) -> list[ast.expr]:
        return [node for node, literal in self._literals.items() if literal.text == text]

    def _calls_of(self, *functions: str) -> list[ast.Call]:
        """A qualified call counts only as `cpp_extension.load()`, so json.load() does not."""
        return [
            node
            for node in self._nodes
            if isinstance(node, ast.Call) and last_name(node.func) in functions
            if not isinstance(node.func, ast.Attribute)
            or last_name(node.func.value) == "cpp_extension"
        ]

    def _removal(self, first: ast.expr, last: ast.expr) -> Edit:
        """Deletes list items with their comma, and their line if nothing else is on it."""
        text, start, end = self._text, self._start(first), self._end(last)
        if text.startswith(b",", self._skip(end)):
            end = self._skip(end) + 1
        line_start, line_end = start - first.col_offset, text.find(b"\n", end) + 1 or len(text)
        if not (text[line_start:start] + text[end:line_end]).strip():
            return Edit(line_start, line_end - line_start, b"")
        return Edit(start, end - start + text.startswith(b" ", end), b"")

    def _extend_list(self, offset: int, item: bytes) -> list[Edit]:
        """Puts the item first in the list that starts at `offset`, if one does."""
        for node in self._nodes:
            if isinstance(node, ast.List) and self._start(node) == offset:
                return [Edit(offset + 1, 0, item + b", " if node.elts else item)]
        is_comprehension = self._text.startswith(b"[", offset)
        return [Edit(offset, 0, b"[%s] + " % item)] if is_comprehension else []

    def _extend_argument(self, call: ast.Call, name: str, item: bytes) -> list[Edit]:
        for keyword in call.keywords:
            if keyword.arg == name:
                return self._extend_list(self._skip(self._start(keyword) + len(name), b"="), item)
        return self._add_argument(call, b"%s=[%s]" % (name.encode(), item))

    def _add_argument(self, call: ast.Call, argument: bytes) -> list[Edit]:
        closer = self._end(call) - 1
        end = max([*map(self._end, call.args), *map(self._end, call.keywords)], default=closer + 1)
        # A `**` argument may hold the same keyword.
        if end > closer or any(keyword.arg is None for keyword in call.keywords):
            return []
        while self._skip(end) < closer:  # past the last argument's parentheses and comma
            end = self._skip(end) + 1
        has_comma = self._text.endswith(b",", 0, end)
        return [Edit(end, 0, b" %s," % argument if has_comma else b", " + argument)]
