"""Works out what a setup script has failed for, from its error and the lines that led to it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..._api.source import nodes_of, read_source

Place = tuple[str, int]  # a file and a line

_OF_GPU = re.compile("cuda|gpu|nvcc|nvidia", re.IGNORECASE)
_OF_TOOLKIT = re.compile("cuda|nvcc|toolkit|bare_metal", re.IGNORECASE)
_OF_VERSION = re.compile("ver|major|minor|release", re.IGNORECASE)
_OF_OTHER_VERSIONS = re.compile("torch|capab|arch|cudnn|driver|gcc|python|sys[.]", re.IGNORECASE)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def statement_at(file: str, line: int) -> str:
    for node in nodes_of(read_source(file)):
        if isinstance(node, (ast.Raise, ast.Expr)) and _spans(node, line):
            return ast.unparse(node)
    return ""


def is_of_gpu(error: BaseException, places: list[Place]) -> bool:
    """True if the error speaks of the GPU, or was raised under a condition that does."""
    if isinstance(error, NameError):
        return True  # only the branch for a GPU has set the name
    if is_of_missing_file(error):
        return False
    tests = (ast.unparse(test) for place in places for test in _tests_above(*place))
    return any(map(_OF_GPU.search, (str(error), *tests)))


def is_of_missing_file(error: BaseException) -> bool:
    return isinstance(error, ImportError) or bool(getattr(error, "errno", None))


def least_cuda(error: BaseException, places: list[Place]) -> str:
    """The version of CUDA in the test that the error was raised under, or ""."""
    for file, line in places:
        nodes = nodes_of(read_source(file))
        for node in nodes:
            is_gate = isinstance(node, ast.Assert) and _spans(node, line)
            if isinstance(node, ast.If):
                last = [branch[-1] for branch in (node.body, node.orelse) if branch]
                is_gate = any(_gives_up(each) and _spans(each, line) for each in last)
            if is_gate and (version := _version_tested(node, str(error), nodes)):
                return version
    return ""


def _spans(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)


def _gives_up(node: ast.stmt) -> bool:
    return isinstance(node, ast.Raise) or bool(
        re.match(r"(sys\.)?(exit|quit)\(", ast.unparse(node))
    )


def _tests_above(file: str, line: int) -> Iterator[ast.expr]:
    for node in nodes_of(read_source(file)):
        if isinstance(node, (ast.If, ast.Assert)) and node.lineno <= line:
            # What follows an early return is the condition's other branch.
            returns = isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return)
            if line <= (node.end_lineno or 0) + 3 * returns:
                yield node.test


def _version_tested(gate: ast.AST, message: str, nodes: list[ast.AST]) -> str:
    """Also reads a test in two parts, as in `major < 12 or (major == 12 and minor < 4)`."""
    version, minor = "", ""
    for test in ast.walk(getattr(gate, "test", gate)):
        if not isinstance(test, ast.Compare) or isinstance(test.ops[0], (ast.In, ast.NotIn)):
            continue
        for known, asked in ((test.comparators[0], test.left), (test.left, test.comparators[0])):
            name, numbers = ast.unparse(asked), _numbers_of(known, nodes)
            is_toolkit = _OF_TOOLKIT.search(name) or (
                _OF_VERSION.search(name) and _OF_TOOLKIT.search(message)
            )
            if not numbers or not is_toolkit or _OF_OTHER_VERSIONS.search(name):
                continue
            if "minor" in name.lower() and "major" not in name.lower():
                minor = f".{numbers[0]}"
            elif isinstance(test.ops[0], _ORDERINGS) or "major" in name.lower():
                version = version or _as_version(numbers)
            break
    return version + minor if version and "." not in version else version


def _numbers_of(node: ast.expr, nodes: list[ast.AST]) -> list[int]:
    """Those of a constant such as Version("12.4") or (12, 4), or of a name that is set to one."""
    for each in nodes if isinstance(node, ast.Name) else []:
        if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == ast.unparse(node):
            node = each.value
            break
    if isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]
    text = ast.unparse(node)
    return [*map(int, re.findall(r"\d+", text))] if re.fullmatch(r"[\d.,'()\[\] ]+", text) else []


def _as_version(numbers: list[int]) -> str:
    """A single number may be 12, 124, 1204 or 12040."""
    digits = str(numbers[0])
    if len(numbers) == 1 and len(digits) > 2:
        numbers = [int(digits[:2]), int(digits[2:4])]
    return ".".join(map(str, numbers[:2]))
