"""Reads a setup script for the environment variables that it obeys.

A variable's name says what it is for. What the script does with the value says how to spell it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..._api.source import environment_key, last_name, nodes_of

_YES, _NO = ("1", "true", "on", "yes", "y"), ("0", "false", "off", "no", "n")
_GPU = {"CUDA", "GPU"}
_NATIVE_CODE = {*_GPU, "EXT", "EXTENSION", "EXTENSIONS", "OPS", "KERNELS"}
_NEGATIONS = {"NO", "SKIP", "DISABLE", "WITHOUT"}
_REQUESTS = {"FORCE", "WITH", "USE", "BUILD", "ENABLE"}
_STARTS = re.compile("which|executable|call|run|output|[pP]open|system")
_OF_ARCHITECTURES = re.compile("(CUDA|GPU|NVCC|SM|COMPUTE)_?(ARCH|CAPABILIT)")


class Switches(NamedTuple):
    """Those that are not set yet. The first two are "NAME=VALUE"."""

    cuda_switch: str = ""  # builds the CUDA sources where no GPU is visible
    build_switch: str = ""  # compiles in place of downloading a wheel
    list_variable: str = ""  # names the architectures
    list_separator: str = ""
    list_has_dots: bool = False
    has_own_list: bool = False  # such a variable is set


class Read:
    """One place at which a script reads a variable."""

    def __init__(self, name: str, node: ast.AST, parents: dict[ast.AST, ast.AST]) -> None:
        self.name, self.words = name, set(name.upper().split("_"))
        self._node, self._parents = node, parents

    def turned_on(self) -> str:
        """The assignment that the script takes for a yes."""
        tests = (self._parents[each] for each in self._holders())
        compared = (
            each for test in tests if isinstance(test, ast.Compare) for each in ast.walk(test)
        )
        values = (str(each.value) for each in compared if isinstance(each, ast.Constant))
        return f"{self.name}={next((each for each in values if each.lower() in _YES), '1')}"

    def has_default(self) -> bool:
        defaults = getattr(self._node, "args", [])[1:]
        return any(getattr(each, "value", True) for each in defaults)

    def list_spelling(self) -> tuple[str, bool] | None:
        """The separator, and whether 8.6 has its dot. None if the script does not show that."""
        separators, spellings = [], set()
        for node in self._holders():
            if isinstance(node, ast.JoinedStr) and re.search("sm_|compute_", ast.unparse(node)):
                spellings.add("plain")
            if not isinstance(node, ast.Call):
                continue
            function = last_name(node.func)
            first = getattr(node.args[0], "value", None) if node.args else " "
            if function == "float" or (function in ("split", "replace") and first == "."):
                spellings.add("dotted")
            elif function == "int":
                spellings.add("plain")
            elif function == "split" and isinstance(first, str):
                separators.append(first)
        # A dotted number is turned into a plain one sooner or later.
        return (next(iter(separators), ";"), "dotted" in spellings) if spellings else None

    def _holders(self) -> list[ast.AST]:
        """The expressions that hold the value or a part of it, the nearest first."""
        holders = [self._node]
        for node in holders:
            holders += [each for each in self._next_holders(node) if each not in holders]
        return holders

    def _next_holders(self, node: ast.AST) -> Iterator[ast.AST]:
        parent = self._parents[node]
        if isinstance(parent, (ast.Assign, ast.AnnAssign, ast.For, ast.comprehension)):
            if node is getattr(parent, "value", None) or node is getattr(parent, "iter", None):
                for target in getattr(parent, "targets", None) or [getattr(parent, "target", node)]:
                    yield from _loads(self._parents, getattr(target, "id", ""))
        elif isinstance(parent, ast.Return):
            while not isinstance(parent, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)):
                parent = self._parents[parent]
            yield from _loads(self._parents, getattr(parent, "name", ""))
        elif isinstance(parent, ast.expr) and not isinstance(parent, ast.Compare):
            yield parent
        if isinstance(parent, ast.Call) and node in parent.args:
            for function in self._parents:
                if isinstance(function, ast.FunctionDef) and function.name == last_name(
                    parent.func
                ):
                    for parameter in function.args.args[parent.args.index(node) :][:1]:
                        yield from _loads(ast.walk(function), parameter.arg)


def _loads(nodes: Iterable[ast.AST], name: str) -> Iterator[ast.AST]:
    names = (each for each in nodes if isinstance(each, ast.Name) and each.id == name)
    return (each for each in names if isinstance(each.ctx, ast.Load))


def reads_in(source: bytes) -> list[Read]:
    nodes = nodes_of(source)
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    reads = []
    for node in nodes:
        key = environment_key(node)
        # Many projects have a helper, such as check_env_flag("NAME").
        if isinstance(node, ast.Call) and node.args and "env" in last_name(node.func).lower():
            key = node.args[0]
        is_store = isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del))
        if isinstance(key, ast.Constant) and isinstance(key.value, str) and not is_store:
            reads.append(Read(key.value, node, parents))
    return reads


def switches_among(reads: list[Read], variables: Mapping[str, str]) -> Switches:
    # The shortest name is the most general one.
    unset = sorted((e for e in reads if not variables.get(e.name)), key=lambda e: len(e.name))
    switches = Switches(
        cuda_switch=next((each.turned_on() for each in unset if _forces_cuda(each.words)), ""),
        build_switch=next((each.turned_on() for each in unset if _forces_build(each.words)), ""),
        has_own_list=any(_is_list(each.name) and variables.get(each.name) for each in reads),
    )
    for read in unset:
        # A script that has a list of its own is not stopped by the want of one.
        if _is_list(read.name) and not read.has_default() and (spelling := read.list_spelling()):
            return switches._replace(
                list_variable=read.name, list_separator=spelling[0], list_has_dots=spelling[1]
            )
    return switches


def is_cuda_switched_off(reads: list[Read], variables: Mapping[str, str]) -> bool:
    for read in reads:
        value, words = variables.get(read.name, "").strip().lower(), read.words
        if "CPU" in words or (words & _NEGATIONS and words & _NATIVE_CODE):
            is_off = value in _YES
        else:
            is_request = words & _REQUESTS and words & _NATIVE_CODE and "ONLY" not in words
            is_off = value == "cpu" or (bool(is_request) and value in _NO)
        if is_off:
            return True
    return False


def is_option_against_cuda(argument: str) -> bool:
    """True for an option such as `--cpu-only` or `--no_cuda`."""
    words = set(re.split("[-_=]", argument.upper()))
    is_off = "CPU" in words or bool(words & _NEGATIONS and words & _NATIVE_CODE)
    return argument.startswith("--") and is_off


def runs_nvcc(source: bytes) -> bool:
    """True if the script looks for nvcc on PATH."""
    calls = (each for each in nodes_of(source) if isinstance(each, ast.Call) and each.args)
    commands = (ast.unparse(each.args[0]) for each in calls if _STARTS.search(last_name(each.func)))
    return b"nvcc" in source and any(re.match(r"\[?'(which\W+)?nvcc\b", each) for each in commands)


def _forces_cuda(words: set[str]) -> bool:
    others = {*_NEGATIONS, "ONLY", "CPU", "VERSION", "HOME", "PATH", "ARCH", "ARCHS"}
    return "FORCE" in words and bool(words & _GPU) and not words & others


def _forces_build(words: set[str]) -> bool:
    is_forced = "FORCE" in words and bool(words & {"BUILD", "COMPILE", "SOURCE"})
    return (is_forced or {"FROM", "SOURCE"} <= words) and not words & {*_NEGATIONS, *_GPU, "CPU"}


def _is_list(name: str) -> bool:
    return name != "TORCH_CUDA_ARCH_LIST" and bool(_OF_ARCHITECTURES.search(name))
