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
constexpr int first_count = __COUNTER__;
inline int ones() { return SCALE; }
inline int twos() { return 2 * SCALE; }
#define OPTION(name) MINIATURE_##name
#if OPTION(FAST)
inline int pace() { return 2; }
#else
inline int pace() { return 1; }
#endif
template <int N> struct Table { static inline int size = ones() + N; };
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
__import__("background").wait_for_workers()
"""


class Miniature:
    def __init__(self, machine, speed):
        require(len(os.sched_getaffinity(0)) > 1, "a second processor")
        self.machine = machine
        machine.env["TORCHMEND_SPEED"] = speed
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

    def precompile(self, **arguments):
        self.build("first", "at::ones()", **arguments).succeeded()
        self.build("second", "at::ones()", **arguments).succeeded()
        assert len(self.headers) == 1

    @property
    def headers(self):
        return list(self.machine.cache.glob("*/headers/*/*"))


def routes(run):
    """How each C++ compile of a user's file was done, in order."""
    found = []
    for process in run.processes:
        words = process.arguments
        is_compiler = process.name == "cc1plus" or (
            process.name.startswith("clang") and "-c" in words
        )
        if not is_compiler or {"-E", "-imacros"} & set(words) or "pch=" in " ".join(words):
            continue
        names = {Path(word).name for word in words}
        if "narrowed.ii" in names:
            found.append("narrowed")
        elif names & {"prefix.h", "prefix.h.gch"} and "--output-pch" not in words:
            found.append("precompiled")
        elif any(name.endswith(".cpp") and "probe" not in name for name in names):
            found.append("plain")
    return found


def was_preprocessed_whole(run):
    return any(word.endswith("whole.ii") for process in run.processes for word in process.arguments)
