"""No help installs a name that was guessed from a log, or takes away the user's torch."""

import re
import shlex

from hypothesis import given, settings
from hypothesis import strategies as st

import torchmend
from explain.catalogue import CASES

SITE = "/env/lib/python3.11/site-packages"
WINDOWS_SITE = r"D:\env\Lib\site-packages"
FRAME = f'File "{SITE}/{{name}}/a.py", line 1\n'
END = "[end of output]\nERROR: Failed building wheel for {name}\n"
# Each names a package that the index may know as a stranger's.
LOGS = [
    f"ImportError: {SITE}/{{name}}/_C.so: undefined symbol: _ZN3c105ErrorC2Ev\n",
    f"ImportError: {SITE}/{{name}}.so: undefined symbol: _Z3runv\n",
    f"ImportError: libc.so.6: version `GLIBC_2.34' not found (required by {SITE}/{{name}}/a.so)\n",
    FRAME + "RuntimeError: Not compiled with GPU support\n",
    FRAME + "RuntimeError: no kernel image is available for execution\n",
    FRAME + "OSError: libcudart.so.12: cannot open shared object file\n",
    f'File "{WINDOWS_SITE}\\{{name}}\\a.py", line 1\nImportError: DLL load failed\n',
    "ModuleNotFoundError: No module named '{name}._C'\n",
    "ModuleNotFoundError: No module named '{name}'\n" + END,
    "Processing ./{name}\nModuleNotFoundError: No module named 'torch'\n" + END,
    "Collecting {name} @ git+file:///a\nModuleNotFoundError: No module named 'torch'\n" + END,
    "Collecting {name}@ file:///a\nModuleNotFoundError: No module named 'numpy'\n" + END,
]
VERSIONS = ["", "2.1.2", "2.4.0+cu121", "2.5.1+cpu", "2.9.0.dev20250701+cu128", "2.1.0a0+4136.nv23"]


def pip_commands(log):
    for found in torchmend.explain(log):
        for command in re.findall(r"`([^`]*\bpip (?:un)?install [^`]*)`", found.help or ""):
            yield shlex.split(command)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.sampled_from(LOGS), st.from_regex(r"zq[a-z]{2,6}(_[a-z]{2,4})?", fullmatch=True))
def test_no_guessed_name_is_installed(log, name):
    log = log.format(name=name)
    assert torchmend.explain(log)[0].help
    assert [words for words in pip_commands(log) if "zq" in " ".join(words)] == []


def test_no_command_removes_torch_or_lets_pip_choose_another():
    brings_torch = {"torchvision", "torchaudio", "xformers", "bitsandbytes"}
    for case in CASES:
        for version in VERSIONS:
            lead = f"torch.__version__ = {version}\n" if version else ""
            for words in pip_commands(lead + case.log):
                assert "torch" not in words, words
                if "install" in words and brings_torch & set(words):
                    assert any(word.startswith("torch==") for word in words), words
                if "--force-reinstall" in words:
                    assert "--no-deps" in words, words
