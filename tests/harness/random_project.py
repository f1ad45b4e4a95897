"""A tiny project whose files, links, flags and variables follow from a set of choices.

Each part has one source, `NAME/NAME.cpp`, whose function `NAME()` tells which inputs it was built
from. An edit changes a choice, and `Project.show` then changes only the files that differ.
"""

import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

STANDARD = "-std=c++20"
LONG_AGO = 10**18  # the year 2001, in nanoseconds


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Compiled:
    """A library or a precompiled header made from this text. Its file's suffix says which."""

    text: str


@dataclass
class Layout:
    """One part's files, by their paths inside `folder`, and what it adds to the call."""

    folder: Path
    files: dict = field(default_factory=dict)
    cflags: list = field(default_factory=list)
    ldflags: list = field(default_factory=list)
    env: dict = field(default_factory=dict)

    def source(self, start, value):
        function = f'extern "C" int {self.folder.name}() {{ return {value}; }}'
        self.files[f"{self.folder.name}.cpp"] = f"{start}\n{function}\n"

    def header(self, path, macro, value):
        """No value means no file."""
        if value:
            self.files[path] = f"#define {macro} {value}\n"


# In each part, `choose(name, *options)` gives the current option. The first is the initial one.


def shadows(part, choose):
    part.source("#include " + choose("spelling", '"sought.h"', "<sought.h>"), "SOUGHT")
    part.header("sought.h", "SOUGHT", choose("beside the source", None, 11))
    part.header("first/sought.h", "SOUGHT", choose("in the first folder", None, 21, 22))
    part.header("cpath/sought.h", "SOUGHT", choose("in the variable's folder", None, 31, 32))
    part.header("last/sought.h", "SOUGHT", choose("in the last folder", 41, 42))
    part.cflags += [choose("flag", "-I", "-isystem", "-iquote") + str(part.folder / "first")]
    part.cflags += [f"-idirafter{part.folder}/last"]
    if variable := choose("variable", "CPATH", "CPLUS_INCLUDE_PATH", None):
        part.env[variable] = part.folder / "cpath"


def lookalikes(part, choose):
    """Folders of the user's that are named like those of a package."""
    folder = choose("folder", "include/c++/12", "site-packages/torch/include", "include/python3.11")
    part.source("#include <lookalike.h>", "LOOKALIKE")
    part.header(f"{folder}/lookalike.h", "LOOKALIKE", choose("header", 1, 2, 3))
    part.cflags += [choose("flag", "-I", "-isystem") + str(part.folder / folder)]


def links(part, choose):
    # gcc reports a system header by its real path where that is shorter, so the targets are short.
    part.source("#include <linked.h>", "LINKED")
    part.header("a.h", "LINKED", choose("first target", 11, 12))
    part.header("b.h", "LINKED", 21)
    part.files["one/linked.h"] = Link(choose("file link", "../a.h", "../b.h"))
    part.header("two/linked.h", "LINKED", choose("other folder's header", 31, 32))
    part.files["current"] = Link(choose("folder link", "one", "two"))
    part.cflags += [choose("flag", "-isystem", "-I") + str(part.folder / "current")]


def conditions(part, choose):
    start = """
#define NAMED "by_macro.h"
enum { found = 0
#if __has_include("../above.h")
  + 1
#endif
#if __has_include(<searched.h>)
  + 2
#endif
#if __has_include("below/beside.h")
  + 4
#endif
#if __has_include(NAMED)
  + 8
#endif
};"""
    part.source(start, "found")
    for path in ("../above.h", "include/searched.h", "below/beside.h", "by_macro.h"):
        part.header(path, "UNUSED", choose(path, None, 1))
    part.cflags += [choose("flag", "-I", "-isystem") + str(part.folder / "include")]


def assembly(part, choose):
    path = choose("path", f"{part.folder}/data/byte.bin", "byte.bin")
    lines = [".pushsection .rodata", f'bytes: .incbin \\"{path}\\"', '.include \\"more.s\\"']
    text = "\\n".join([*lines, ".popsection"])
    declaration = 'extern const char bytes[] __attribute__((visibility("hidden")));'
    part.source(f'asm("{text}");\n{declaration}', "bytes[0] * 10 + bytes[1]")
    part.files["data/byte.bin"] = choose("binary file", "a", "b", "c")
    part.files["data/more.s"] = f".byte {choose('included file', 1, 2)}\n"
    part.cflags += [f"-Wa,-I{part.folder}/data"]


def precompiled(part, choose):
    part.source('#include "common.h"', "COMMON")
    part.header("common.h", "COMMON", choose("header", 11, 12))
    if value := choose(".gch", 21, 22, 23, None):
        part.files["common.h.gch"] = Compiled(f"#define COMMON {value}\n")


def libraries(part, choose):
    part.source("int from_library();", "from_library()")
    values = {
        "first/libpart.a": choose("first archive", None, 11, 12),
        "last/libpart.so": choose("shared library", None, 21, 22),
        "last/libpart.a": choose("last archive", 31, 32),
    }
    for path, value in values.items():
        if value:
            part.files[path] = Compiled(f"int from_library() {{ return {value}; }}\n")
    first, last = part.folder / "first", part.folder / "last"
    way = choose("way", "flags", "variable", "response file")
    part.ldflags += [f"-L{first}", f"-Wl,-rpath,{last}"]
    if way == "flags":
        part.ldflags += [f"-L{last}"]
    elif way == "variable":
        part.env["LIBRARY_PATH"] = last
    else:
        part.files["link.rsp"] = f"-L{last}\n"
        part.ldflags += [f"@{part.folder}/link.rsp"]
    part.ldflags += ["-lpart"]


def flags(part, choose):
    part.source("", "DIRECT + OUTER + INNER + FORCED")
    forcing = choose("forcing flag", "-include", "-imacros")
    outer = f"-DOUTER={choose('response file', 10, 20)} @{part.folder}/inner.rsp"
    part.files["outer.rsp"] = f"{outer} {forcing} {part.folder}/forced.h\n"
    part.files["inner.rsp"] = f"-DINNER={choose('nested response file', 100, 200)}\n"
    part.header("forced.h", "FORCED", choose("forced header", 1000, 2000))
    part.cflags += [f"-DDIRECT={choose('macro', 1, 2)}", f"@{part.folder}/outer.rsp"]


def repairs(part, choose):
    """With neither definition, stock torch fails and torchmend adds <cfloat>."""
    guarded = "#ifndef FLT_MAX\n#define FLT_MAX {}\n#endif\n".format
    own = choose("source", guarded("1e3f"), "", "constexpr float FLT_MAX = 2e3f;")
    part.files["own.h"] = choose("header", "", guarded("3e3f"))
    part.source(f'#include "own.h"\n{own}', "FLT_MAX > 1e6f ? -1 : int(FLT_MAX)")


PARTS = {
    part.__name__: part
    for part in (
        shadows,
        lookalikes,
        links,
        conditions,
        assembly,
        precompiled,
        libraries,
        flags,
        repairs,
    )
}


class Project:
    """`choices` map (part, name) to an option. One that is left out has its initial option."""

    def __init__(self, folder, parts):
        self.folder, self.parts = folder, parts
        self.options, self._files = {}, {}

    def show(self, choices, dating="now"):
        """Makes the files match, and returns `load()`'s arguments and the variables.

        A written file is dated "now", "long ago", or "as before".
        """
        layouts = [self._lay_out(name, choices) for name in self.parts]
        files = {
            Path(os.path.normpath(layout.folder / path)): content
            for layout in layouts
            for path, content in layout.files.items()
        }
        for path in self._files.keys() - files.keys():
            path.unlink()
        for path, content in files.items():
            if self._files.get(path) != content:
                _replace(path, content, dating)
        self._files = files
        arguments = {
            "sources": [f"{self.folder}/{name}/{name}.cpp" for name in self.parts],
            "extra_cflags": [STANDARD, *(flag for layout in layouts for flag in layout.cflags)],
            "extra_ldflags": [flag for layout in layouts for flag in layout.ldflags],
        }
        return arguments, {name: v for layout in layouts for name, v in layout.env.items()}

    def _lay_out(self, part, choices):
        def choose(name, *options):
            self.options[part, name] = options
            return choices.get((part, name), options[0])

        layout = Layout(self.folder / part)
        PARTS[part](layout, choose)
        return layout


def _replace(path, content, dating):
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.lstat().st_mtime_ns if os.path.lexists(path) else LONG_AGO
    if isinstance(content, Link):
        path.unlink(missing_ok=True)
        path.symlink_to(content.target)
    elif isinstance(content, Compiled):
        _compile(content.text, path)
    else:
        path.write_text(content)
    if dating != "now":
        time = before if dating == "as before" else LONG_AGO
        os.utime(path, ns=(time, time), follow_symlinks=False)


def _compile(text, path):
    modes = {".gch": ["-xc++-header"], ".so": ["-shared"], ".a": ["-c"]}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "text.cpp").write_text(text)
        output = "text.o" if path.suffix == ".a" else path
        command = ["g++", STANDARD, "-fPIC", *modes[path.suffix], "text.cpp", "-o", output]
        subprocess.run(command, cwd=scratch, check=True)
        if path.suffix == ".a":
            subprocess.run(["ar", "rcs", path, output], cwd=scratch, check=True)
