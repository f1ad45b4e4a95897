"""`torchmend doctor`."""

import json

import pytest

from harness import faults, tool


@pytest.mark.both_stacks
def test_a_healthy_machine_fits_one_screen(machine):
    machine.add_gpu(80)
    other = machine.install_toolkit("12.1" if machine.stack.cuda_major == 13 else "13.2")
    screen = machine.command("torchmend", "doctor").succeeded().stdout
    for fact in ("torch", machine.stack.cuda, "Fake GPU", str(machine.toolkit), str(other), "g++"):
        assert fact in screen
    assert len(screen.splitlines()) <= 40


def test_the_verdict_comes_from_a_real_build_and_is_cached(machine):
    def compilers_run():
        run = machine.command("python", "-m", "torchmend", "doctor").succeeded()
        return {process.name for process in run.processes} & {"cc1plus", "ptxas", "ld"}

    assert compilers_run() == {"cc1plus", "ptxas", "ld"}
    assert compilers_run() == set()


def test_a_compiler_that_is_turned_down_is_listed_with_the_one_that_is_used(machine):
    faults.put_gcc16_first(machine)
    screen = machine.command("torchmend", "doctor").stdout
    assert str(tool("gcc16")) in screen
    assert "/usr/bin/" in screen


def test_a_machine_that_cannot_build_gives_status_1_and_json(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    run = machine.command("torchmend", "doctor", "--json")
    assert run.status == 1
    assert "schema_version" in json.loads(run.stdout)
    assert "compiler-too-new" in run.stdout


def test_without_torch(machine):
    run = machine.command(tool("dev") / "bin/torchmend", "doctor")
    assert run.status == 1
    assert str(machine.toolkit) in run.stdout
    assert "Traceback" not in run.output


def test_with_a_torch_that_cannot_be_imported(machine):
    machine.write("broken/torch/__init__.py", "raise ImportError('libcudnn.so.9 is gone')")
    run = machine.command("torchmend", "doctor", env={"PYTHONPATH": "broken"})
    assert run.status == 1
    assert "libcudnn.so.9 is gone" in run.stdout
    assert str(machine.toolkit) in run.stdout


def test_wrong_usage_gives_status_2(machine):
    assert machine.command("torchmend", "doctor", "--no-such-option").status == 2
