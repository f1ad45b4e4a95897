"""Builds libraries whose C function `answer` must give 42. They need none of torch's headers."""

ANSWER = 'extern "C" int answer() { return 42; }\n'
LOAD = """
import ctypes, torch
from torch.utils.cpp_extension import load
load("answer", is_python_module=False, **{arguments!r})
(file,) = [each for each in torch.ops.loaded_libraries if each.endswith("/answer.so")]
result = ctypes.CDLL(file).answer()
"""


def answering(expression):
    return f'extern "C" int answer() {{ return {expression}; }}\n'


def load_answer(machine, files, *, stock=False, env=None, **arguments):
    """`files` maps the sources' names to their texts, or to None if they are there already."""
    for name, text in files.items():
        if text is not None:
            machine.write(name, text)
    script = LOAD.format(arguments={"sources": list(files), **arguments})
    return machine.python(script, stock=stock, env=env)


def assert_answers_once_repaired(machine, files, stock_says, change, **arguments):
    """Stock torch fails with that text. torchmend succeeds, by a change that has that one."""
    load_answer(machine, files, stock=True, **arguments).failed_with(stock_says)
    run = load_answer(machine, files, **arguments)
    assert run.result == 42
    assert any(change in repair["description"] for repair in run.report["repairs"]), run
    assert run.notices
    return run
