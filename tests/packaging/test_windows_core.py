"""The cross-compiled core under wine.

Python, pip, setuptools, torch, ninja, nvcc and torchvision are Windows' real ones. Where a test has
Visual Studio, that is a folder of stand-ins which print what they are told to.
"""

import json
import shutil
import subprocess
from dataclasses import asdict

import pytest

import torchmend
from devtools.windows import COMPILER, build_wheel
from harness import CHECKOUT, tool
from harness.pure import build_pure_wheel
from harness.wine import windows_path, windows_with

pytestmark = pytest.mark.windows

LOAD = """
import json, sys, torchmend
from torch.utils.cpp_extension import load
{first}
try:
    load("torchmend_trial", [{source!r}], verbose={verbose})
    print(json.dumps("loaded"))
except Exception as error:
    known = isinstance(error, torchmend.BuildError)
    kinds = [each.__name__ for each in type(error).__mro__]
    print(json.dumps(dict(error.to_dict() if known else dict(), kinds=kinds, text=str(error))))
"""
SETUP = """
{first}
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
op = CppExtension("op", ["op.cpp"])
setup(name="op", ext_modules=[op], cmdclass=dict(build_ext=BuildExtension))
"""
NO_HEADER = "op.cpp(1): fatal error C1083: Cannot open include file: 'Python.h': No such file\n"
NO_LIBRARY = "LINK : fatal error LNK1181: cannot open input file 'cublas.lib'\n"
PROMPT = {"VSCMD_ARG_TGT_ARCH": "x64", "DISTUTILS_USE_SDK": "1", "INCLUDE": "C:\\", "LIB": "C:\\"}


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    wheel = build_wheel(CHECKOUT, build_pure_wheel(folder), "3.11", folder)
    with windows_with(wheel, tmp_path_factory.mktemp("windows")) as windows:
        for name in ("op.cpp", "op.cu"):
            (windows.folder / name).write_text("int answer;\n")
        yield windows


def add_toolset(windows, studio, version):
    tools = studio / f"VC/Tools/MSVC/{version}/bin/Hostx64/x64"
    windows.stand_in(tools / "cl.exe", "Compiler Version 19.44.35207 for x64\n")
    windows.stand_in(tools / "link.exe")
    default = studio / "VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt"
    default.parent.mkdir(parents=True, exist_ok=True)
    default.write_text(f"{version}\r\n")
    return tools


@pytest.fixture
def prompt(windows, tmp_path, monkeypatch):
    """As in the x64 Native Tools Command Prompt. Gives the folder of cl.exe and link.exe."""
    tools = add_toolset(windows, tmp_path / "Visual Studio", "14.44.35207")
    monkeypatch.setattr(windows, "path", [tools, *windows.path])
    own_where = {"WINEDLLOVERRIDES": "where.exe=n"}
    monkeypatch.setattr(windows, "variables", {**windows.variables, **PROMPT, **own_where})
    where = windows.drive / "windows/system32/where.exe"  # wine's own finds nothing
    windows.stand_in(where, windows_path(tools / "cl.exe") + "\n")
    yield tools
    windows.stand_in(where, status=1)


def load(windows, source="op.cpp", verbose=False, first="", **options):
    run = windows.python("-c", LOAD.format(source=source, verbose=verbose, first=first), **options)
    *output, last = run.stdout.splitlines()
    return json.loads(last), "\n".join([*output, run.stderr])


def project(windows, first=""):
    folder = windows.folder / "project"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shutil.copy(windows.folder / "op.cpp", folder)
    (folder / "setup.py").write_text(
        SETUP.format(first=f"import os; os.chdir({windows_path(folder)!r})\n{first}")
    )
    return folder


def doctor(windows, *words, status=1, **options):
    return json.loads(
        windows.torchmend("doctor", "--json", *words, status=status, **options).stdout
    )


def codes(diagnostics):
    return [each["code"] for each in diagnostics]


class TestExplain:
    def test_each_log_gets_the_answer_that_it_gets_on_linux(self, windows):
        files = sorted((CHECKOUT / "tests/explain/logs").iterdir())
        logs = [log for file in files for log in file.read_text().split("\n== ")]
        script = """
import dataclasses, json, sys, torchmend
answers = map(torchmend.explain, json.load(sys.stdin))
print(json.dumps([[*map(dataclasses.asdict, each)] for each in answers]))
"""
        answers = json.loads(windows.python("-c", script, input=json.dumps(logs)).stdout)
        assert answers == [[*map(asdict, torchmend.explain(log))] for log in logs]
        assert sum(map(bool, answers)) > 100

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
    def test_a_file_as_cmd_or_powershell_writes_it(self, windows, encoding):
        log = NO_LIBRARY.replace("cublas", "café").replace("\n", "\r\n")
        (windows.folder / "журнал.log").write_bytes(log.encode(encoding))
        run = windows.torchmend("explain", "--json", "журнал.log", status=1)
        (cause,) = json.loads(run.stdout)["diagnostics"]
        assert (cause["code"], cause["subject"]) == ("library-not-found", "café")

    def test_the_command(self, windows):
        said = windows.torchmend("explain", input=NO_LIBRARY, status=1).stdout
        assert said.startswith("error[library-not-found]") and "LIB variable" in said
        assert "Visual C++" in windows.torchmend("explain", "--code", "msvc-environment").stdout
        assert "cannot read" in windows.torchmend("explain", "missing.log", status=2).stderr
        assert "did you mean `torchmend explain`" in windows.torchmend("explian", status=2).stderr
        assert "only on Linux" in windows.torchmend("rebuild", "--yes", status=1).stderr
        assert "repairs nothing" in windows.torchmend("--help").stdout

    def test_preflight_checks_nothing(self, windows):
        script = "from torchmend import *; print(preflight().diagnostics[0], last_report())"
        said = windows.python("-c", script, env={"TORCHMEND_SPED": "max"})
        assert said.stdout.endswith(
            "nothing was checked, as preflight() works only on Linux None\n"
        )
        assert "did you mean TORCHMEND_SPEED?" in said.stderr


class TestAFailedBuild:
    def test_without_visual_studio(self, windows):
        stock, _ = load(windows, env={"TORCHMEND": "off"})
        error, _ = load(windows)
        assert "code" not in stock and set(stock["kinds"]) < set(error["kinds"])
        assert (error["code"], error["extension"]) == ("compiler-not-found", "torchmend_trial")
        assert "Visual Studio's Build Tools" in error["text"]
        assert load(windows, first="torchmend.uninstall()")[0] == stock

    def test_without_a_toolkit(self, windows):
        error, _ = load(windows, "op.cu")
        assert "OSError" in error["kinds"] and error["text"].count("error[") == 1
        assert error["code"] == "toolkit-not-found" and "set CUDA_HOME=" in error["text"]

    def test_ninja_finds_no_compiler(self, windows, prompt):
        (prompt / "cl.exe").unlink()
        assert load(windows)[0]["code"] == "compiler-not-found"

    @pytest.mark.parametrize("verbose", [False, True])
    def test_the_compiler_fails(self, windows, prompt, verbose):
        windows.stand_in(prompt / "cl.exe", NO_HEADER, status=2)
        error, output = load(windows, verbose=verbose)
        assert error["code"] == "python-header-missing" and "RuntimeError" in error["kinds"]
        assert error["text"].startswith("Error building extension 'torchmend_trial'\nerror[")
        assert output.count("C1083") == verbose

    def test_an_unknown_cause_leaves_torchs_error(self, windows, prompt):
        windows.stand_in(prompt / "cl.exe", "out of sorts\n", status=2)
        error, _ = load(windows)
        assert error["kinds"][0] == "RuntimeError" and "out of sorts" in error["text"]

    @pytest.mark.parametrize(
        ("program", "prints", "code"),
        [("cl", NO_HEADER, "python-header-missing"), ("link", NO_LIBRARY, "library-not-found")],
    )
    def test_a_setup_script(self, windows, prompt, program, prints, code):
        windows.stand_in(prompt / f"{program}.exe", prints, status=2)
        script = windows_path(project(windows, "import torchmend") / "setup.py")
        run = windows.python(script, "build_ext", status=1)
        assert run.stdout.count(prints) == 1
        assert f"error[{code}]" in run.stderr and "help:" in run.stderr.splitlines()[-1]

    def test_a_healthy_build_prints_what_it_did(self, windows, prompt):
        add_trial_module(prompt)
        result, output = load(windows, verbose=True)
        assert result == "loaded" and "[2/2]" in output and "torchmend:" not in output


class TestRun:
    def test_pip_without_visual_studio(self, windows):
        pip = (
            "pip",
            "install",
            "--no-index",
            "--no-build-isolation",
            windows_path(project(windows)),
        )
        run = windows.torchmend("run", "--report=r", "--", *pip, status=1)
        assert "\ntorchmend: error[compiler-not-found]" in run.stderr
        assert "Build Tools" in run.stderr.splitlines()[-1]
        report = json.loads((windows.folder / "r").read_text())
        assert (report["ok"], report["status"], report["repairs"]) == (False, 1, [])
        assert codes(report["diagnostics"])[0] == "compiler-not-found"

    def test_nvcc_without_visual_studio(self, windows):
        (nvcc,) = tool("windows-cuda").glob("nvidia/*/bin/nvcc.exe")
        run = windows.torchmend("run", windows_path(nvcc), "-c", "op.cu", status=1)
        assert "torchmend: error[compiler-not-found]" in run.stderr

    def test_a_diagnosis_is_given_once(self, windows):
        script = "import torchmend, torch.utils.cpp_extension as e; e.load('op', ['op.cpp'])"
        run = windows.torchmend("run", "python", "-c", script, status=1)
        assert run.stderr.count("error[compiler-not-found]") == 1

    def test_other_commands_run_as_they_are(self, windows):
        script = "import sys; print(sys.argv[1:], input(), 'x' * 99999); sys.exit('no')"
        words = ["a b", 'c"d', "", "--report"]
        run = windows.torchmend("run", "python", "-c", script, *words, input="in\n", status=1)
        assert (run.stdout, run.stderr) == (f"{words} in {'x' * 99999}\n", "no\n")
        (windows.scripts / "batch.cmd").write_text("@echo from a batch file\n")
        assert windows.torchmend("run", "batch").stdout == "from a batch file\n"
        assert "cannot run" in windows.torchmend("run", "no-such-program", status=127).stderr

    def test_it_does_not_wait_for_a_server_that_the_command_leaves(self, windows):
        server = "import os, time\nwhile not os.path.exists('stop'): time.sleep(0.1)"
        start = (
            f"import subprocess as s, sys; s.Popen([sys.executable, '-c', {server!r}], stdout=1)"
        )
        script = f"""import subprocess, sys
subprocess.run(['torchmend', 'run', sys.executable, '-c', {start!r}], check=True, timeout=200)
open('stop', 'w')"""
        windows.python("-c", script)


def add_trial_module(tools):
    """What the stand-in of link.exe gives as its result."""
    python, trial = tool("windows-python3.11"), CHECKOUT / "python/torchmend/_toolchain/trial"
    inputs = [trial / "module.cpp", trial / "answer.cpp", python / "python311.dll"]
    options = ["-shared", "-static", "-DMS_WIN64", f"-I{python}/include"]
    subprocess.run([COMPILER, *options, *inputs, "-o", tools / "link.exe.out"], check=True)


class TestDoctor:
    def test_without_visual_studio(self, windows):
        said = windows.torchmend("doctor", status=1).stdout
        for part in ("include\\Python.h", "libs\\python311.lib", "compilers  none", "all fit"):
            assert part in said
        assert said.count("error[") == 1
        assert said.endswith("not ready: load() fails [compiler-not-found]\n")

    def test_in_a_prompt(self, windows, prompt):
        add_trial_module(prompt)
        found = doctor(windows, status=0)
        assert found["ok"] and found["trial"]["ok"] and found["diagnostics"] == []
        assert [(each["version"], each["chosen"]) for each in found["compilers"]] == [
            ("14.44.35207", True)
        ]
        del windows.variables["DISTUTILS_USE_SDK"]
        said = windows.torchmend("doctor", status=1).stdout
        assert "set DISTUTILS_USE_SDK=1" in said and "setup.py fails [msvc-environment]" in said

    @pytest.fixture
    def other(self, windows, tmp_path):
        """A Python with no headers, and a CUDA torch's version.py: PyPI's is for the CPU."""
        python = tmp_path / "Пайтон"
        ignored = shutil.ignore_patterns("include", "libs", "site-packages", "*.pdb", "conda-meta")
        shutil.copytree(tool("windows-python3.11"), python, ignore=ignored)
        torch = python / "Lib/site-packages/torch"
        torch.mkdir(parents=True)
        (torch / "__init__.py").write_text("raise OSError('not a whole torch')")
        return python, torch / "version.py"

    def test_studios_toolkits_and_headers(self, windows, other, tmp_path):
        python, version = other
        studios = {"16.11": "14.29.30133", "19.1": "14.60.1", "20.0": None}
        for number, toolset in studios.items():
            if toolset:
                add_toolset(windows, tmp_path / number, toolset)
        listing = [
            {
                "displayName": f"VS {number}",
                "installationVersion": number,
                "installationPath": windows_path(tmp_path / number),
            }
            for number in studios
        ]
        installer = windows.drive / "Program Files (x86)/Microsoft Visual Studio/Installer"
        windows.stand_in(installer / "vswhere.exe", json.dumps(listing))
        (toolkit,) = map(windows_path, tool("windows-cuda").glob("nvidia/cu13"))

        def examine(cuda, **env):
            version.write_text(f"__version__ = '2.16.0'\ncuda: str = '{cuda}'\n")
            found = doctor(windows, "--python", windows_path(python), env=env)
            return found, {each["code"]: each for each in found["diagnostics"]}

        try:
            found, causes = examine("13.0", CUDA_PATH=toolkit)
            assert [(each["version"], each["chosen"]) for each in found["compilers"]] == [
                (None, False),
                ("14.60.1", True),
                ("14.29.30133", False),
            ]
            assert [(t["version"], t["chosen"]) for t in found["toolkits"]] == [("13.2", True)]
            assert set(causes) == {"python-header-missing", "compiler-too-new"}
            assert found["python"]["header"] is found["python"]["library"] is None
            assert found["torch"]["error"] == "OSError: not a whole torch"

            _, causes = examine("12.8", CUDA_PATH=toolkit)
            assert causes["toolkit-mismatch"]["subject"] == "13.2 vs 12.8"
            _, causes = examine("13.2", CUDA_HOME="C:\\gone", CUDA_PATH_V13_2=toolkit)
            assert f'set "CUDA_HOME={toolkit}"' in causes["toolkit-not-found"]["help"]
        finally:
            shutil.rmtree(installer)

    def test_packages_for_another_torch(self, windows):
        links = ("--no-deps", "--find-links", windows_path(tool("windows-wheelhouse")))
        windows.pip("install", *links, "torchvision==0.29.2")
        assert doctor(windows)["packages"] == []
        windows.pip("install", *links, "torchvision==0.18.1")
        (cause,) = doctor(windows)["packages"]
        assert cause["code"] == "torch-abi-mismatch" and "torchvision torch==2.16" in cause["help"]
        # binutils must agree that the library wants this name, and that torch lacks it.
        dll = cause["evidence"].split()[1]
        library = windows.site / "torchvision" / cause["file"].rpartition("\\")[2]
        for file, has_it in ((library, True), (tool("windows-torch") / "torch/lib" / dll, False)):
            tables = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", file], text=True)
            assert (cause["subject"] in tables.split()) == has_it

        script = """
import sys, types, random
from torchmend import _core
whole = open(sys.argv[2], "rb").read()
package = types.SimpleNamespace(name="a", version="1", libraries=["bad.pyd"], is_from_index=False)
for seed in range(300):
    draw, data = random.Random(seed), bytearray(whole)
    for _ in range(20):
        data[draw.randrange(800)] = draw.randrange(256)
    with open("bad.pyd", "wb") as file:
        file.write(data[: draw.randrange(len(data))] if seed % 2 else data)
    print(len(_core.check_windows_packages(sys.argv[1], "2", [package])))
"""
        torch = windows_path(tool("windows-torch") / "torch")
        answers = windows.python("-c", script, torch, windows_path(library)).stdout.split()
        assert set(answers) == {"0", "1"}
        windows.python("-m", "pip", "uninstall", "--yes", "torchvision")
