"""Puts one seeded mistake into a source that compiles."""

import re
from pathlib import Path
from typing import NamedTuple

from .stacks import CHECKOUT

HERE = Path(__file__).parent
SOURCES = HERE / "templates"
EXAMPLE = CHECKOUT / "examples/wkv"
TOKEN = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"|\w+|<<<|>>>|::|->|\+\+|[-+*/<>=!]=|&&|\S')
# In a source, `/*T*/float` marks a type that a template gets, and `/*V*/x` a value.
SLOT = re.compile(r"/\*([TV])\*/([\w:]+)")
WRONG = {
    "T": ["void", "Opaque", "int&", "const Opaque*", "3", "int[2]", "Opaque, Opaque"],
    "V": ["Opaque{}", "nullptr", '"text"', "&opaque", "{}", "opaque, opaque"],
}


class Project(NamedTuple):
    source: Path
    headers: tuple = ()

    @property
    def is_cuda(self):
        return self.source.suffix == ".cu"


PROJECTS = [
    Project(HERE / "project/wkv_op.cpp", (HERE / "project/wkv.h",)),
    Project(HERE / "project/wkv_cuda.cu", (HERE / "project/wkv.h",)),
    Project(EXAMPLE / "wkv_cuda.cu", (EXAMPLE / "wkv.hpp",)),
    Project(SOURCES / "containers.cpp"),
    Project(SOURCES / "torch_types.cpp"),
    Project(SOURCES / "reduce.cu"),
]


def _tokens(text):
    text = SLOT.sub(lambda slot: " " * 5 + slot[2], text)
    return [token for token in TOKEN.finditer(text) if not token[0].startswith("//")]


def drop_a_token(text, chance):
    token = chance.choice(_tokens(text))
    return text[: token.start()] + " " + text[token.end() :]


def swap_two_tokens(text, chance):
    tokens = _tokens(text)
    index = chance.randrange(len(tokens) - 1)
    a, b = tokens[index : index + 2]
    between = text[a.end() : b.start()] or " "
    return text[: a.start()] + b[0] + between + a[0] + text[b.end() :]


def give_a_template_the_wrong_thing(text, chance):
    slot = chance.choice(list(SLOT.finditer(text)))
    return text[: slot.start()] + chance.choice(WRONG[slot[1]]) + text[slot.end() :]


def cut_the_file_short(text, chance):
    return text[: chance.choice(_tokens(text)).end()]


def draw(chance, is_cuda):
    """Returns the project, its files by name, the name of the broken one, and what was done."""
    project = chance.choice([each for each in PROJECTS if each.is_cuda == is_cuda])
    files = {path.name: path.read_text() for path in (project.source, *project.headers)}
    name = chance.choice(sorted(files))
    kinds = [drop_a_token, swap_two_tokens, cut_the_file_short]
    if SLOT.search(files[name]):
        kinds += [give_a_template_the_wrong_thing] * 3
    kind = chance.choice(kinds)
    files[name] = kind(files[name], chance)
    return project, files, name, kind.__name__
