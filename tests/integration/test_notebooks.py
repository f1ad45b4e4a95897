"""A real Jupyter kernel, and the variables by which it asks every tool for colour."""

import pytest

from harness import assert_repaired, tool
from harness.faults import CPU_SOURCES
from harness.installs import write_package

REPAIRED_LOAD = f"""
import torchmend
from wkv_user import *
checked_facts(load_wkv(sources={CPU_SOURCES}))
result = [[each.code, each.outcome] for each in torchmend.last_report().repairs]
"""
INLINE_ERROR = """
import torchmend
from torch.utils.cpp_extension import load_inline
try:
    load_inline("inline", "int a;\\nint b = misspelt;", no_implicit_headers=True)
except torchmend.BuildError as error:
    first = error.diagnostics[0]
    result = [first.code, first.file, first.line, "cpp_sources:2" in str(error)]
"""
POINTS_AT_THE_ARGUMENT = ["source-error", "cpp_sources", 2, True]
NOTEBOOK = """
import ast
from jupyter_client import KernelManager

# Sockets in the job's own folder, so that parallel tests cannot race for a port.
manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel()
try:
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(300)
    result = []
    for cell in {cells!r}:
        reply = client.execute_interactive(cell, user_expressions={{"it": "result"}}, timeout=600)
        content = reply["content"]
        if content["status"] == "ok":
            result.append(ast.literal_eval(content["user_expressions"]["it"]["data"]["text/plain"]))
        else:
            result.append("\\n".join(content["traceback"]))
finally:
    manager.shutdown_kernel(now=True)
"""
forcing_colour = pytest.mark.parametrize("variable", ["CLICOLOR_FORCE", "FORCE_COLOR"])


def test_a_kernel_gets_repairs_and_located_errors(machine):
    machine.append("wkv_cpu.cpp", "float largest = FLT_MAX;")
    colour = "import os\nresult = os.environ['CLICOLOR_FORCE']"
    script = NOTEBOOK.format(cells=[colour, REPAIRED_LOAD, INLINE_ERROR])
    run = machine.python(script, stock=True, env={"PYTHONPATH": tool("jupyter")})
    assert run.result == ["1", [["include-omitted", "applied"]], POINTS_AT_THE_ARGUMENT]


def test_the_extension_shortens_errors_explains_imports_and_repairs_pip(machine):
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    write_package(machine, preamble="import setuptools")
    machine.append("pkg/tiny.cpp", "float largest = FLT_MAX;")
    install = "%pip install -q --no-index --no-build-isolation --target site ./pkg"
    cells = [
        "%load_ext torchmend\nresult = 0",
        f"from wkv_user import *\nload_wkv(sources={CPU_SOURCES})",
        "raise ImportError('/env/site-packages/op/_C.so: undefined symbol: _ZN3c105ErrorC1Ev')",
        f"{install}\nimport os\nresult = any(name.endswith('.so') for name in os.listdir('site'))",
    ]
    run = machine.python(
        NOTEBOOK.format(cells=cells), stock=True, env={"PYTHONPATH": tool("jupyter")}
    )
    _, error, _, is_installed = run.result
    assert "error[source-error]" in error
    assert "load(" in error.splitlines()[0]
    assert len(error.splitlines()) <= 26
    assert "torchmend: error[torch-abi-mismatch]" in run.output
    assert is_installed
    assert "include-omitted" in run.notices


@pytest.mark.wide
def test_the_extension_covers_installers_on_shell_lines_and_no_other_line(machine):
    write_package(machine, preamble="import setuptools")
    machine.append("pkg/tiny.cpp", "float largest = FLT_MAX;")
    for name in ("pip", "pip3", "uv", "other"):
        machine.write_program(name, 'echo "${_TORCHMEND_STATE:+covered} $*" >> calls')
    machine.write("uv.py", "import os, sys\nos.execvp('uv', ['uv', *sys.argv[1:]])")
    lines = """
def install(package):
    !pip install {package} && other $package {{}} {next(counter)}
    !true; pip3 install {package}
    printed = !uv pip install {package}
    %uv pip install {package}
    !pip list
counter = iter(range(9))
install("x")
result = open("calls").read().splitlines()
"""
    install = "!{sys.executable} -m pip install -q --no-index --no-build-isolation -t site ./pkg"
    cells = [
        f"%load_ext torchmend\nimport sys\n{install}\nresult = _exit_code",
        lines,
        "%unload_ext torchmend\n!pip install y\nresult = open('calls').read().splitlines()[-1]",
    ]
    run = machine.python(
        NOTEBOOK.format(cells=cells), stock=True, env={"PYTHONPATH": tool("jupyter")}
    )
    status, calls, after_unloading = run.result
    assert (status, run.notices) == (0, ["include-omitted"])
    pip, uv = "covered install x", "covered pip install x"
    calls = [each for each in calls if "python find" not in each]  # `run` asks uv for its target
    assert calls == [pip, " x {} 0", pip, uv, uv, " list"]
    assert after_unloading == " install y"


@forcing_colour
def test_a_source_repair_under_forced_colour(machine, variable):
    machine.env[variable] = "1"
    machine.append("wkv_cpu.cpp", "float largest = FLT_MAX;")
    assert_repaired(machine, "FLT_MAX", "include-omitted", sources=CPU_SOURCES)


@forcing_colour
def test_an_inline_error_under_forced_colour(machine, variable):
    assert machine.python(INLINE_ERROR, env={variable: "1"}).result == POINTS_AT_THE_ARGUMENT
