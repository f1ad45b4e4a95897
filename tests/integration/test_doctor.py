"""`torchmend doctor`."""

import json

import pytest

from harness import faults, tool
from harness.toolkits import list_toolkit_in_torch


@pytest.mark.wide_stacks("torch231")
def test_a_healthy_machine_fits_one_screen(machine):
    machine.add_gpu(80)
    other = machine.install_toolkit("12.1" if machine.stack.cuda_major == 13 else "13.2")
    screen = machine.command("torchmend", "doctor").succeeded().stdout
    for fact in ("torch", machine.stack.cuda, "Fake GPU", str(machine.toolkit), str(other), "g++"):
        assert fact in screen
    assert "torch.compile will work" in screen
    assert len(screen.splitlines()) <= 40


def test_each_line_is_written_before_the_next_check_ends(machine):
    machine.env["CXX"] = machine.write_program(
        "g++",
        f"""
        for name in module.cpp inductor.cpp; do
          case "$*" in *"/$name "*) until [ -e {machine.root}/$name ]; do sleep 0.05; done; esac
        done
        exec /usr/bin/g++ "$@"
        """,
    )
    run = machine.start_command("sh", "-c", "torchmend doctor | cat")
    for row, next_row, source in [
        ("compilers", "trial", "module.cpp"),
        ("setup.py", "compile ", "inductor.cpp"),
    ]:
        run.wait_until(lambda row=row: f"\n{row}" in run.stdout)
        assert f"\n{next_row}" not in run.stdout
        (machine.root / source).touch()
    assert run.wait().stdout.splitlines()[-1].startswith("verdict    ready: C++ and CUDA")
    assert run.stderr == ""


@pytest.mark.wide_stacks("torch231", "torchcpu")
def test_a_healthy_machine_gives_no_finding(machine):
    if machine.toolkit:
        list_toolkit_in_torch(machine)
    found = json.loads(machine.command("torchmend", "doctor", "--json").succeeded().stdout)
    for part in (found, found["setup_py"], found["compile"]):
        assert (part["ok"], part["diagnostics"], part["repairs"]) == (True, [], [])
    assert found["packages"] == []


@pytest.mark.wide
def test_the_verdict_comes_from_a_real_build_and_is_cached(machine):
    def compilers_run():
        run = machine.command("python", "-m", "torchmend", "doctor").succeeded()
        return {process.name for process in run.processes} & {"cc1plus", "ptxas", "ld"}

    assert compilers_run() == {"cc1plus", "ptxas", "ld"}
    assert compilers_run() == set()


@pytest.mark.wide
def test_a_compiler_that_is_turned_down_is_listed_with_the_one_that_is_used(machine):
    faults.put_gcc16_first(machine)
    screen = machine.command("torchmend", "doctor").stdout
    assert str(tool("gcc16")) in screen
    assert "/usr/bin/" in screen


@pytest.mark.wide
def test_a_machine_that_cannot_build_gives_status_1_and_json(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    run = machine.command("torchmend", "doctor", "--json")
    assert run.status == 1
    assert "schema_version" in json.loads(run.stdout)
    assert "compiler-too-new" in run.stdout


@pytest.mark.wide
@pytest.mark.wide_stacks("torch231")
def test_a_toolkit_that_only_setup_py_refuses_gives_status_1(machine):
    machine.env["CUDA_HOME"] = machine.make_toolkit(
        "12.9" if machine.stack.cuda_major == 13 else "13.2"
    )
    machine.env["CXX"] = "/opt/gone/g++"
    run = machine.command("torchmend", "doctor")
    assert run.status == 1
    assert "setup.py   fails: toolkit-mismatch" in run.stdout
    assert run.stdout.endswith("not ready: setup.py fails [toolkit-mismatch]\n")
    assert "will work on the CPU, after `import torchmend`" in run.stdout


def test_packages_that_do_not_fit_are_listed_and_never_imported(machine):
    machine.add_gpu(90)
    site, library = machine.folder("site"), machine.stack.site_packages / "torch/lib"
    sources = {
        "stale": "namespace c10 { void gone(); }\nvoid call() { c10::gone(); }",
        "unfinished": "int f(int);\nint f(long) { return 1; }\nint g() { return f(2); }",
        "narrow": "__global__ void fill(float* x) { *x = 1; }",
        "forward": "__global__ void fill(float* x) { *x = 2; }",
    }
    for name, source in sources.items():
        code = "sm_80" if name == "narrow" else "compute_80"
        machine.write(site / f"{name}/__init__.py", "open('imported', 'w')")
        machine.write(site / f"{name}-1.0.dist-info/METADATA", f"Name: {name}\nVersion: 1.0\n")
        machine.write(site / f"{name}-1.0.dist-info/RECORD", f"{name}/_C.abi3.so,,\n")
        if name == "narrow":
            machine.write(site / f"{name}-1.0.dist-info/INSTALLER", "pip\n")
        build = [machine.toolkit / "bin/nvcc", machine.write("a.cu", source), "-shared"]
        build += ["-Xcompiler=-fPIC", f"-gencode=arch=compute_80,code={code}", f"-L{library}"]
        build += ["-Xlinker=--no-as-needed", "-lc10", "-o", site / name / "_C.abi3.so"]
        machine.command(*build).succeeded()
    run = machine.command("torchmend", "doctor", "--json", env={"PYTHONPATH": site})
    listed = {each["message"].split()[0]: each for each in json.loads(run.stdout)["packages"]}
    codes = {name: each["code"] for name, each in listed.items()}
    assert codes == {
        "stale": "torch-abi-mismatch",
        "unfinished": "undefined-symbol",
        "narrow": "no-kernel-image",
    }
    assert "--no-binary narrow narrow==1.0" in listed["narrow"]["help"]
    # No installer took this one from an index, where its name may be a stranger's.
    assert "--no-deps SOURCES" in listed["stale"]["help"]
    assert run.status == 1
    assert not (machine.project / "imported").exists()


def test_without_torch(machine):
    run = machine.command(tool("dev") / "bin/python", "-m", "torchmend", "doctor")
    assert run.status == 1
    assert str(machine.toolkit) in run.stdout
    assert "Traceback" not in run.output
    assert run.stdout.splitlines()[-1].startswith("verdict    not ready: torch is not installed")


def test_with_a_torch_that_cannot_be_imported(machine):
    machine.write("broken/torch/__init__.py", "raise ImportError('libcudnn.so.9 is gone')")
    run = machine.command("torchmend", "doctor", env={"PYTHONPATH": "broken"})
    assert run.status == 1
    assert "libcudnn.so.9 is gone" in run.stdout
    assert str(machine.toolkit) in run.stdout


def test_with_a_torch_that_kills_its_process(machine):
    machine.write("broken/torch/__init__.py", "import os\nprint('noise', end='')\nos._exit(9)")
    run = machine.command("torchmend", "doctor", env={"PYTHONPATH": "broken"})
    assert run.status == 1
    assert "trial      Python ended with status 9" in run.stdout
    assert run.stdout.endswith("verdict    not ready: load() fails\n")


def test_wrong_usage_gives_status_2(machine):
    assert machine.command("torchmend", "doctor", "--no-such-option").status == 2
