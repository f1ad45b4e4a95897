"""Compares the code that two object files can run.

They must have been compiled with the flags below. What counts is whatever the exported symbols
and the initialisers lead to, libraries' inline functions included: instructions, data and PTX.
"""

from __future__ import annotations

import bisect
import itertools
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

# Without the last, gcc leaves out clean-up code around calls that it has already found cannot
# throw, which depends on the order in which it meets the templates.
FLAGS = ["-g0", "-ffunction-sections", "-fdata-sections", "-fnon-call-exceptions"]
NVCC_FLAGS = [f"-Xcompiler={','.join(FLAGS)}", "-Xfatbin=-compress=false"]

# Compilers number these through the whole file, or by their process.
_SERIALS = re.compile(
    r"\d+\._anon_\d+|\d+\$_\d+|tmpxft_[0-9a-f]+_[0-9a-f]+"
    r"|\d*(_GLOBAL__N_|_INTERNAL)_[0-9a-f]{8}_\w+?_cu_[0-9a-f]{8}(_\d+)?"
)
_LOCAL_SUFFIX = re.compile(r"(?<=\.)\d+\b")  # in symbols only: a string's "1.5" counts
# Pools that all functions share, in which only the item that is pointed at counts.
_POOL = re.compile(r"\.rodata(\.str\d.*|\.cst\d+|\..*\.str\d\.\d+)?")
_PTX = re.compile(rb"\.version \d[^\0]*")

_JUMP = re.compile(r"\b(j\w+|call\w*) +0x([0-9a-f]+)$")
_RELATIVE = 2  # R_X86_64_PC32

Content = tuple[object, list[object]]


def _plain(name: str) -> str:
    """A constructor's C1 and C2 are often one function, which is named after the first in use."""
    name = re.sub(r"([CD])1(?=[EIB])", r"\g<1>2", name)
    return _LOCAL_SUFFIX.sub("#", _SERIALS.sub("#", name))


def _disassemble(sections: dict[int, bytes]) -> dict[int, list[tuple[int, str]]]:
    """Less the nops that unoptimised code has wherever a debugger may stop, and jumps over them.

    The code goes in as one block: on an object with many sections, objdump takes minutes.
    """
    with tempfile.NamedTemporaryFile() as block:
        block.writelines(sections.values())
        block.flush()
        command = ["objdump", "-Dzw", "--no-show-raw-insn", "-b", "binary", "-m", "i386:x86-64"]
        listing = subprocess.check_output([*command, block.name], text=True)
    found = re.findall(r"^ +([0-9a-f]+):\t([^#\n]*)", listing, re.MULTILINE)
    every = {int(at, 16): text.strip() for at, text in found}

    def does_nothing(at: int, text: str) -> bool:
        # A jump of two bytes stays within its function.
        jump = _JUMP.fullmatch(text) if text.startswith("jmp") and at + 2 in every else None
        skipped = range(at + 2, int(jump[2], 16)) if jump else ()
        return text == "nop" or (
            bool(skipped) and all(every.get(each) == "nop" for each in skipped)
        )

    lines = [(at, text) for at, text in every.items() if not does_nothing(at, text)]
    places = [at for at, _ in lines]

    def line_at(place: int) -> int:
        return bisect.bisect_left(places, place)

    def part(start: int, end: int) -> list[tuple[int, str]]:
        def by_line(jump: re.Match[str]) -> str:
            return f"{jump[1]} {line_at(int(jump[2], 16)) - line_at(start)}"

        own = lines[line_at(start) : line_at(end)]
        return [(at - start, _JUMP.sub(by_line, text)) for at, text in own]

    bounds = [0, *itertools.accumulate(map(len, sections.values()))]
    return dict(zip(sections, map(part, bounds, bounds[1:])))


class ObjectCode:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            sections: list[Any] = list(ELFFile(file).iter_sections())
            self._names = [section.name for section in sections]
            self._data = [section.data() for section in sections]
            (table,) = (section for section in sections if section.name == ".symtab")
            self._symbols = list(table.iter_symbols())
            self._relocations = {
                section["sh_info"]: list(section.iter_relocations())
                for section in sections
                if section["sh_type"] == "SHT_RELA"
            }
        is_code = [section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR for section in sections]
        self._code = _disassemble(dict(itertools.compress(enumerate(self._data), is_code)))
        self._item_starts: dict[int, list[int]] = defaultdict(lambda: [0])
        for relocation in itertools.chain(*self._relocations.values()):
            section = self._symbols[relocation["r_info_sym"]]["st_shndx"]
            bisect.insort(self._item_starts[section], self._pointed_at(relocation))

    def reachable(self) -> dict[str, set[str]]:
        """Sets, as a constructor's two forms may be one function or two equal ones."""
        index_of = {name: index for index, name in enumerate(self._names)}
        pending = [i for i, name in enumerate(self._names) if name.startswith(".init_array")]
        for symbol in self._symbols:
            if symbol["st_info"]["bind"] == "STB_GLOBAL" and isinstance(symbol["st_shndx"], int):
                pending.append(symbol["st_shndx"])
        seen: set[int] = set()
        found: dict[str, set[str]] = {}
        while pending:
            index = pending.pop()
            if index in seen:
                continue
            seen.add(index)
            name = self._names[index]
            found.setdefault(_plain(name), set()).add(repr(self._content(index, pending)))
            handlers = index_of.get(".gcc_except_table" + name.removeprefix(".text"))
            if handlers and handlers in self._relocations:
                pending.append(handlers)
        return found

    def _content(self, index: int, pending: list[int]) -> Content:
        if self._names[index] == ".nv_fatbin":
            kernels = b"".join(_PTX.findall(self._data[index])).decode()
            if not kernels:
                raise ValueError("the object holds no readable PTX")
            return _SERIALS.sub("#", kernels).encode(), []
        relocations = self._relocations.get(index, [])
        targets = [self._target(each, pending) for each in relocations]
        if self._names[index].startswith(".gcc_except_table"):
            return None, sorted(targets, key=repr)  # the types caught; the rest is addresses
        if (code := self._code.get(index)) is None:
            offsets = (each["r_offset"] for each in relocations)
            cases = (self._line_jumped_to(index, each) for each in relocations)
            return self._data[index], [*zip(offsets, targets, cases)]
        starts = [at for at, _ in code]
        places = (bisect.bisect(starts, each["r_offset"]) for each in relocations)
        return [text for _, text in code], [*zip(places, targets)]

    def _target(self, relocation: Any, pending: list[int]) -> object:
        symbol = self._symbols[relocation["r_info_sym"]]
        index = symbol["st_shndx"]
        if not isinstance(index, int):
            return _plain(symbol.name), relocation["r_addend"]
        if _POOL.fullmatch(self._names[index]):
            return self._pool_item(index, self._pointed_at(relocation))
        pending.append(index)
        offset = symbol["st_value"] + relocation["r_addend"]
        return _plain(self._names[index]), None if index in self._code else offset

    def _line_jumped_to(self, index: int, relocation: Any) -> int | None:
        """For an entry of a switch's table, which counts from the table's start."""
        symbol = self._symbols[relocation["r_info_sym"]]
        if relocation["r_info_type"] != _RELATIVE or symbol["st_shndx"] not in self._code:
            return None
        entry, starts = relocation["r_offset"], self._item_starts[index]
        table = starts[bisect.bisect(starts, entry) - 1]
        place = symbol["st_value"] + relocation["r_addend"] - (entry - table)
        return bisect.bisect_left(self._code[symbol["st_shndx"]], (place, ""))

    def _pointed_at(self, relocation: Any) -> int:
        symbol = self._symbols[relocation["r_info_sym"]]
        is_relative = relocation["r_info_type"] == _RELATIVE  # in code, from the field's end
        return max(0, int(symbol["st_value"] + relocation["r_addend"] + 4 * is_relative))

    def _pool_item(self, index: int, start: int) -> str:
        """A pool has no sizes, so an item runs up to the next that is in use, less the padding."""
        starts = self._item_starts[index]
        later = bisect.bisect(starts, start)
        item = self._data[index][start : starts[later] if later < len(starts) else None]
        return _SERIALS.sub("#", item.rstrip(b"\0").decode("latin-1"))


def differences(first: Path, second: Path) -> tuple[int, list[str]]:
    """The number of functions and data items compared, and the sections of those that differ."""
    ours, theirs = ObjectCode(first).reachable(), ObjectCode(second).reachable()
    names = sorted(ours.keys() | theirs.keys())
    return len(names), [name for name in names if ours.get(name) != theirs.get(name)]
