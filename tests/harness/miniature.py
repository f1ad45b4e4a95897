"""Tiny headers in the place of torch's, so that real compilers take each route in a moment."""

import os
from pathlib import Path

from .stacks import require

HEADER = """
#pragma once
#ifndef SCALE
#define SCALE 1
#endif
#include <cstddef>
#include <utility>
#include <torch/miniature_part.h>
namespace at {
inline int ones() { return SCALE; }
inline int twos() { return 2 * SCALE; }
inline int base = 1;
template <int N> struct Table { static inline int size = base + N; };
inline int never_called() { return Table<4>::size; }
template <class T> void exchange(T& a, T& b) { std::swap(a, b); }
struct Later;
inline Later* later() { return reinterpret_cast<Later*>(8); }
struct Later {
  int depth() const { return 9; }
};
}  // namespace at
"""
CALL = """
import ctypes, os
from torch.utils.cpp_extension import load
load({name!r}, [{file!r}], is_python_module=False, **{arguments!r})
folder = os.path.join(os.environ["TORCH_EXTENSIONS_DIR"], {name!r})
result = ctypes.CDLL(os.path.join(folder, {name!r} + ".so")).answer()
"""


class Miniature:
    def __init__(self, machine):
        require(len(os.sched_getaffinity(0)) > 1, "a second processor")
        self.machine = machine
        headers = machine.folder("miniature")
        machine.write(headers / "ATen/miniature.h", HEADER)
        machine.write(headers / "torch/miniature_part.h", "#pragma once\n#define PART 3\n")
        machine.write(headers / "torch/extension.h", "#pragma once\n#include <ATen/miniature.h>\n")
        machine.overlay(headers, machine.stack.torch_headers)

    def build(self, name, answer, start="#include <torch/extension.h>", suffix=".cpp", **arguments):
        """Builds `start` and a function that returns `answer`; the result is that value."""
        file = name + suffix
        self.machine.write(file, f'{start}\nextern "C" int answer() {{ return {answer}; }}\n')
        how = {key: arguments.pop(key) for key in ("env", "stock") if key in arguments}
        return self.machine.python(CALL.format(name=name, file=file, arguments=arguments), **how)


def routes(run):
    """How each C++ compile of a user's file was done, in order."""
    found = []
    for process in run.processes:
        words = process.arguments
        is_compiler = process.name == "cc1plus" or (
            process.name.startswith("clang") and "-c" in words
        )
        if not is_compiler or "-E" in words:
            continue
        names = {Path(word).name for word in words}
        if "narrowed.ii" in names:
            found.append("narrowed")
        elif any(name.endswith(".cpp") and "probe" not in name for name in names):
            found.append("plain")
    return found


def was_preprocessed_whole(run):
    return any(word.endswith("whole.ii") for process in run.processes for word in process.arguments)
