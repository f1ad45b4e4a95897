"""What mypy tells a program that imports torchmend."""

import re
import subprocess
import sys

PROGRAM = """\
from pathlib import Path
import torchmend

report = torchmend.preflight(sources=[Path("op.cpp")], extra_cflags=["-O3"], with_cuda=None)
torchmend.preflight(name="op", cpp_sources="", cuda_sources=["a", "b"], functions={"f": "doc"})
torchmend.preflight([object()])
torchmend.preflight(source=["op.cpp"])  # call-arg
torchmend.preflight(cpp_sources="", extra_cuda_flags=["-O3"])  # call-arg
torchmend.preflight(sources=["op.cpp"], verbose="yes")  # arg-type
for found in report.diagnostics:
    print(found.code == "source-error", found.severity == "warning", found.repaired)
    print(found.code == "source_error")  # comparison-overlap
    print(found.severity == "warn")  # comparison-overlap
print([each.outcome == "aplied" for each in report.repairs])  # comparison-overlap
try:
    report.raise_for_errors()
except torchmend.CompileError as error:
    print(error.code == "undefined-symbol", error.extension)
    print(error.code == "undefined-simbol")  # comparison-overlap
"""


def test_mypy_catches_each_misspelling_and_nothing_else(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    found = re.findall(r"^program\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), start=1)
    assert found == [(str(n), line.partition("  # ")[2]) for n, line in lines if "  # " in line]
