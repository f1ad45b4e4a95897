"""The values of removed names that only a GPU can show, under torchmend and once patched."""

import os
import shutil
import subprocess
import sys

import pytest

from harness.porting import LOADER, SOURCES
from harness.run import HANG_SECONDS

pytestmark = pytest.mark.gpu

ON_THE_GPU = """
torch.zeros(1, device="cuda")
if hasattr(library, "check_on_gpu"):
    library.check_on_gpu.restype = ctypes.c_char_p
    false_claims = library.check_on_gpu().decode()
print(false_claims or "all true", flush=True)
os._exit(0)  # one source resets the device, which torch would notice at exit
"""


@pytest.mark.parametrize(
    ("source", "compiled_as"),
    [
        ("thc.cc", "thc.cc"),
        ("thc.cc", "thc.cu"),
        ("macros.cc", "macros.cu"),
        ("cuda.cu", "cuda.cu"),
        ("warp.cu", "warp.cu"),
        ("sparse.cc", "sparse.cc"),
        ("device_tensor.cu", "device_tensor.cu"),
    ],
)
def test_values(tmp_path, source, compiled_as):
    shutil.copy(SOURCES / "expect.h", tmp_path)
    shutil.copy(SOURCES / source, tmp_path / compiled_as)
    flags = ["-lcublas", "-lcusparse"]
    if source == "sparse.cc":
        flags.append("-Wl,--wrap=cudaMalloc")
    arguments = f", with_cuda=True, extra_ldflags={flags}"
    loader = LOADER.format(sources=[compiled_as], arguments=arguments)
    (tmp_path / "loader.py").write_text(loader + ON_THE_GPU)

    def output_of(*command, built="built"):
        variables = {
            "TORCH_EXTENSIONS_DIR": str(tmp_path / built),
            "TORCHMEND_CACHE_DIR": str(tmp_path / "cache"),
            "TORCHMEND_REPAIR": "risky" if source == "warp.cu" else "safe",
        }
        options = {"capture_output": True, "text": True, "timeout": HANG_SECONDS}
        run = subprocess.run(command, cwd=tmp_path, env={**os.environ, **variables}, **options)
        assert run.returncode == 0, run.stdout + run.stderr
        return run.stdout

    torchmend = (sys.executable, "-m", "torchmend")
    assert output_of(*torchmend, "run", "--", sys.executable, "loader.py") == "all true\n"
    (tmp_path / "port.diff").write_text(output_of(*torchmend, "patch"))
    output_of("patch", "-p1", "-i", "port.diff")
    assert output_of(sys.executable, "loader.py", built="stock") == "all true\n"
