"""When the command ends, what it built fits the torch that is there, and the user's word wins."""

import hashlib
import textwrap

import pytest

from harness.fake_index import NEW, OLD, PASSWORD, Environment, Index

PIP, UV = "python -m pip install", "uv pip install"
PROJECT = """
[project]
name = "app"
version = "1"
requires-python = "==3.11.*"
dependencies = ["ext", "torch=={torch}"]
"""


@pytest.fixture
def index(machine):
    served = Index(machine)
    machine.write("both.txt", f"torch=={NEW}\next\n")
    machine.write("outer.txt", "-r both.txt\n")
    machine.write("new.txt", f"torch=={NEW}\n")
    yield served
    served.stop()


@pytest.mark.parametrize(
    "line",
    [
        f"{UV} -U ext",
        f"{UV} -P torch ./ext",
        f"{UV} --requirements both.txt",
        "uv pip sync both.txt",
        f"{PIP} -r outer.txt",
        pytest.param(f"{PIP} -qr both.txt", marks=pytest.mark.wide),
        pytest.param(f"{PIP} -qU torch ./ext", marks=pytest.mark.wide),
        pytest.param(f"env PIP_CONSTRAINT=new.txt {PIP} torch ext", marks=pytest.mark.wide),
        pytest.param(f"{PIP} --force-reinstall torch ext", marks=pytest.mark.wide),
        f"bash -c '{UV} ext && {UV} -U torch'",
    ],
)
def test_a_command_that_replaces_torch(machine, index, line):
    index.add_extension("ext", needs=["torch"])
    target = Environment(machine)
    run = target.run(line).succeeded()
    assert target.loads("ext")
    assert "torch-abi-mismatch" in run.notices
    assert target.builds == [f"ext {OLD}", f"ext {NEW}"]
    assert target.report["ok"]
    # The installer's cache must now give a run without torchmend the right wheel, or none.
    installer = PIP if PIP in line else UV
    if target.shell(f"uv pip uninstall ext && {installer} ext").status == 0:
        assert target.loads("ext")


@pytest.mark.parametrize(
    "line",
    [
        f"{PIP} --no-build-isolation -U torch ext",
        f"bash -c '{UV} --no-build-isolation ext && {UV} -U torch'",
    ],
)
def test_a_package_that_the_command_alone_leaves_broken_is_built_again(machine, index, line):
    index.add_extension("ext")
    stock, mended = Environment(machine, "stock"), Environment(machine, "mended")
    stock.shell(line).succeeded()
    assert not stock.loads("ext")
    run = mended.run(line).succeeded()
    assert mended.loads("ext")
    assert run.notices == ["torch-abi-mismatch"]
    assert mended.packages() == stock.packages()


@pytest.mark.parametrize("installer", [PIP, UV])
def test_a_folder_as_the_target(machine, index, installer):
    index.add_extension("ext", needs=["torch"])
    target = Environment(machine)
    target.run(f"{installer} --target site ext").succeeded()
    assert target.loads("ext", site=machine.project / "site")
    assert target.packages() == ["jinja2-1.0", f"torch-{OLD}"]


def test_another_root_is_a_target_and_the_environment_stays(machine, index):
    index.add_extension("ext")
    target = Environment(machine)
    target.run(f"{PIP} -I --root out torch ext").succeeded()
    assert target.loads("ext", site=f"{machine.project}/out{target.site}")
    assert target.packages() == ["jinja2-1.0", f"torch-{OLD}"]


def test_the_users_site_is_a_target(machine, index):
    index.add_extension("ext")
    target = Environment(machine, torch=None)
    settings = target.prefix / "pyvenv.cfg"  # an isolated environment refuses --user
    settings.write_text(settings.read_text().replace("packages = false", "packages = true"))
    target.shell(f"{PIP} --user -I torch=={OLD}").succeeded()
    target.run(f"{PIP} --user -U torch ext").succeeded()
    assert target.loads("ext")
    assert target.builds[-1] == f"ext {NEW}"
    assert target.packages() == []


@pytest.mark.parametrize(("option", "torch"), [("", NEW), ("--no-deps", OLD)])
def test_pip_wheel_builds_for_the_torch_beside_the_wheel_or_the_installed(
    machine, index, option, torch
):
    index.add_extension("ext", requires=["torch"], needs=["torch"])
    builder, user = Environment(machine), Environment(machine, "user", torch=torch)
    builder.run(f"python -m pip wheel {option} -w house ext").succeeded()
    user.shell(f"{UV} --no-index -f house ext").succeeded()
    assert user.loads("ext")
    assert builder.packages() == ["jinja2-1.0", f"torch-{OLD}"]


@pytest.mark.parametrize("option", ["--project", "--directory"])
def test_a_project_in_another_folder(machine, index, option):
    index.add_extension("ext")
    machine.write("app/pyproject.toml", PROJECT.format(torch=NEW))
    target = Environment(machine, prefix=machine.project / "app/.venv")
    target.run(f"uv sync {option} app", VIRTUAL_ENV=None).succeeded()
    assert target.loads("ext")


@pytest.mark.parametrize("line", [f"{UV} ext", f"uv build --wheel -o dist ext && {UV} dist/*.whl"])
def test_a_venv_below_an_active_conda_base(machine, index, line):
    index.add_extension("ext")
    target = Environment(machine, prefix=machine.project / ".venv")
    base = Environment(machine, "base", torch=NEW)
    (base.prefix / "conda-meta").mkdir()
    conda = {"CONDA_PREFIX": base.prefix, "CONDA_DEFAULT_ENV": "base", "VIRTUAL_ENV": None}
    target.run(line, PATH=machine.env["PATH"], **conda).succeeded()
    assert target.loads("ext")
    assert target.builds == [f"ext {OLD}"]


def test_a_declared_torch_is_replaced_in_one_build_that_has_its_dependencies(machine, index):
    index.add_extension("ext", requires=["torch"], preamble="import jinja2")
    target = Environment(machine)
    assert target.run(f"{UV} ext").succeeded().notices == ["build-isolation"]
    assert target.builds == [f"ext {OLD}"]


@pytest.mark.parametrize("folder", ["torch", "jinja2"])
def test_a_scripts_build_finds_the_files_of_a_declared_torch(machine, index, folder):
    search = f"import sys\nassert any(os.path.isdir(f'{{each}}/{folder}') for each in sys.path)"
    index.add_extension("ext", requires=["torch"], preamble=search)
    machine.write("install.sh", f"{PIP} ext")
    target = Environment(machine)
    target.run("bash install.sh").succeeded()
    assert target.loads("ext")


@pytest.mark.parametrize("installer", [PIP, UV])
def test_a_feature_that_needs_a_dependency_of_torchs_is_kept(machine, index, installer):
    feature = (
        "try:\n    import jinja2\n    FACTS['needs'] = ['plain']\nexcept ImportError:\n    pass"
    )
    index.add_extension("ext", requires=["torch"], preamble=feature)
    target = Environment(machine)
    target.run(f"{installer} ext").succeeded()
    assert "plain-1.0" in target.packages()


@pytest.mark.parametrize("installer", [PIP, UV])
def test_a_pin_of_the_builds_torch_names_a_real_one(machine, index, installer):
    pin = "import importlib.metadata as m\nFACTS['needs'] = ['torch==' + m.version('torch')]"
    index.add_extension("ext", requires=["torch"], preamble=pin)
    target = Environment(machine)
    target.run(f"{installer} ext").succeeded()
    metadata = (target.site / "ext-1.0.dist-info/METADATA").read_text()
    assert f"torch=={NEW}\n" in metadata
    assert target.loads("ext")


@pytest.mark.parametrize(
    "facts", [{"least": NEW, "needs": [f"torch>={NEW}"]}, {"needs": ["torch=={}"]}]
)
def test_a_package_that_brings_a_newer_torch_still_installs_from_a_script(machine, index, facts):
    index.add_extension("ext", requires=["torch"], **facts)
    target = Environment(machine)
    target.run(f"bash -ec '{UV} ext; true'").succeeded()
    assert f"torch-{NEW}" in target.packages()
    assert target.loads("ext")


def test_a_project_that_can_do_without_torch_still_installs(machine, index):
    index.add_extension("ext", least=NEW, is_optional=True)
    target = Environment(machine)
    assert "was built without torch" in target.run(f"{UV} ext").succeeded().stderr
    assert target.builds == ["ext None"]
    assert not target.report["ok"]


def test_an_optional_import_pins_no_torch_that_a_constraint_forbids(machine, index):
    index.add_extension("ext", needs=["torch=={}"], is_optional=True)
    target = Environment(machine)
    target.run(f"{UV} -c new.txt torch ext").succeeded()
    assert f"torch-{NEW}" in target.packages()
    assert target.builds[-1] == f"ext {NEW}"


def test_a_package_that_can_do_without_torch_outlives_its_removal(machine, index):
    index.add_extension("ext", is_optional=True)
    machine.write("only.txt", "ext")
    target = Environment(machine)
    target.run("uv pip sync only.txt").succeeded()
    assert target.packages() == ["ext-1.0"]
    assert target.loads("ext")


@pytest.mark.parametrize("installer", [PIP, UV])
def test_a_version_that_names_its_torch(machine, index, installer):
    index.add_extension("ext", requires=["torch"], names_torch=True)
    target = Environment(machine)
    target.run(f"{installer} ./ext").succeeded()
    assert (target.site / f"ext-1.0+torch{OLD}.dist-info").exists()
    assert target.loads("ext")


def test_a_rebuild_leaves_no_second_record_in_a_folder_of_pips(machine, index):
    index.add_extension("ext", is_optional=True, names_torch=True)
    target = Environment(machine)
    target.run(f"{PIP} --target site ext").succeeded()
    assert target.packages(machine.project / "site") == ["ext-1.0"]


def test_a_python_without_memfd_create_is_lent_torch(machine, index):
    index.add_extension("ext", preamble="vars(os).pop('memfd_create', None)")
    Environment(machine).run(f"{UV} ext").succeeded()


def test_a_wheel_is_built_after_the_cache_was_cleared(machine, index):
    index.add_extension("ext", is_optional=True)
    Environment(machine).run(f"bash -ec 'rm -r {machine.cache}; {UV} ext'").succeeded()


@pytest.mark.parametrize("line", ["python - setup.py < own.py", 'python -c "$(cat own.py)"'])
def test_a_users_program_that_looks_like_a_build_runs_once(machine, index, line):
    index.add_wheel("psutil", "1.0")
    machine.write("setup.py", "import setuptools")
    machine.write("own.py", "print('build_wheel', flush=True)\nimport psutil")
    machine.write("own.sh", line)
    assert Environment(machine).run("bash own.sh").failed_with("psutil").stdout == "build_wheel\n"


def test_a_failed_try_without_torch_is_not_shown(machine, index):
    index.add_extension("ext", least=NEW)
    run = Environment(machine).run(f"{UV} ext").failed_with("is too old")
    assert "No module named" not in run.output


@pytest.mark.parametrize("installer", [f"{PIP} --force-reinstall", UV])
def test_a_scripts_own_build_package_is_no_installer(machine, index, installer):
    machine.write("build/__init__.py", "")
    machine.write(
        "build/env.py", "import subprocess\ndef sh(line): subprocess.check_call(line.split())"
    )
    machine.write("prepare.py", f"import build.env\nbuild.env.sh('{installer} torch')")
    target = Environment(machine)
    target.run("python prepare.py").succeeded()
    assert (target.site / "torch/version.py").exists()


@pytest.mark.parametrize("installer", [PIP, UV])
def test_a_script_with_no_supervisor_gets_one_for_its_installer(machine, index, installer):
    index.add_extension("ext")
    words = f"{installer} -U torch ext".split()
    machine.write("prepare.py", f"import subprocess\nsubprocess.check_call({words})")
    target = Environment(machine)
    target.shell("torchmend run -- python prepare.py").succeeded()
    assert target.loads("ext")


def test_uvs_match_runtime_wins(machine, index):
    installed, wanted = "3.0+cpu", "3.0+cu128"
    for version in (installed, wanted):
        index.add_wheel("torch", version)
    index.add_extension("ext")
    matching = (
        '[tool.uv.extra-build-dependencies]\next = [{requirement = "torch", match-runtime = true}]'
    )
    metadata = '[[tool.uv.dependency-metadata]]\nname = "ext"\nversion = "1.0"\n'
    machine.write("pyproject.toml", f"{PROJECT.format(torch=wanted)}{metadata}{matching}\n")
    target = Environment(machine, torch=installed, prefix=machine.project / ".venv")
    target.run("uv sync").succeeded()
    target.shell("uv pip uninstall ext && uv sync").succeeded()  # now from uv's cache
    assert target.loads("ext")
    assert target.builds == [f"ext {wanted}"]


def test_a_project_that_would_replace_torch_is_not_built_with_the_installed_one(machine, index):
    only_old = "import torch\nassert torch.__version__ == '1.0', 'the build fails'"
    index.add_extension("ext", requires=["torch>=2"], preamble=only_old)
    machine.append("ext/pyproject.toml", '[project]\nname = "ext"\nversion = "1.0"')
    machine.append("ext/pyproject.toml", 'dependencies = ["torch>=2"]')
    target = Environment(machine)
    target.run(f"{UV} ./ext").failed_with("the build fails")
    assert f"torch-{OLD}" in target.packages()
    target.run(f"{UV} --no-deps ./ext").succeeded()
    assert target.loads("ext")


def test_a_build_constraint_wins(machine, index):
    index.add_extension("ext", requires=["torch"])
    target = Environment(machine)
    assert "excludes" in target.run(f"{UV} -b new.txt ext").succeeded().stderr
    assert target.builds == [f"ext {NEW}"]
    assert not target.report["ok"]


@pytest.mark.parametrize("rule", ["hashes", "no index", "constraint"])
@pytest.mark.parametrize("installer", [UV, pytest.param(PIP, marks=pytest.mark.wide)])
def test_a_forgotten_module_obeys_the_commands_rules(machine, index, installer, rule):
    for version in ("1.0", "2.0"):
        index.add_wheel("psutil", version)
    preamble = "import psutil\nassert psutil.__version__ == '1.0', 'the newest was run'"
    release = index.add_extension("ext", preamble=preamble)
    digest = hashlib.sha256(release.read_bytes()).hexdigest()
    lines = {
        "hashes": f"ext==1.0 \\\n --hash=sha256:{digest}",
        "no index": "--no-index\n./ext",
        "constraint": "-c old.txt\next",
    }
    machine.write("old.txt", "psutil<2")
    machine.write("needs.txt", lines[rule])
    option = "--require-hashes" if rule == "hashes" else ""
    run = Environment(machine).run(f"{installer} {option} -r needs.txt")
    assert "the newest was run" not in run.output
    assert (run.status == 0) == (rule == "constraint"), run


@pytest.mark.parametrize("line", [f"echo ./ext | RUN {UV} -r -", f"RUN {PIP} -r <(echo ./ext)"])
def test_a_command_that_has_read_a_pipe_is_not_run_again(machine, index, line):
    exits = "try:\n    import psutil\nexcept ImportError:\n    raise SystemExit('get psutil')"
    index.add_extension("ext", preamble=exits)
    run = Environment(machine).shell(line.replace("RUN", "torchmend run --"))
    assert "running the command again" not in run.failed_with("get psutil").stderr


def test_an_index_password_reaches_no_build_and_no_file(machine, index):
    spy = "import os; assert not any('hunter2' in each for each in os.environ.values())"
    index.add_extension("ext", preamble=spy)
    index.add_extension(
        "broken", preamble="print('ld: cannot find -lx', 'http://me:hunter' + '2@x/'); exit(1)"
    )
    target, url = Environment(machine), index.url.replace("//", "//me:hunter2@")
    target.run(f"{PIP} -i {url} -U torch ext").succeeded()
    assert target.loads("ext")
    target.run(f"{UV} --default-index {url} broken").failed_with("library-not-found")
    files = [target.root / "report.json", *machine.cache.rglob("*")]
    assert not [each for each in files if each.is_file() and b"hunter2" in each.read_bytes()]


@pytest.mark.parametrize("installer", [PIP, UV])
def test_a_rebuild_from_a_url_has_its_password_and_shows_it_nowhere(machine, index, installer):
    spy = textwrap.dedent("""
        import os, pathlib
        process = pathlib.Path("/proc/self")
        with open(os.environ["BUILD_LOG"] + ".seen", "ab") as seen:
            for _ in range(3):  # the build, and up to its installer
                seen.write((process / "cmdline").read_bytes() + (process / "environ").read_bytes())
                process = process.parent / (process / "stat").read_text().split(") ")[1].split()[1]
    """)
    url = index.make_private(index.add_extension("ext", preamble=spy))
    machine.write("needs.txt", f"torch=={NEW}\next @ {url}\n")
    target = Environment(machine)
    run = target.run(f"{installer} -r needs.txt").succeeded()
    assert target.loads("ext")
    seen = (target.root / "builds.seen").read_text()
    assert "--force-reinstall" in seen
    assert PASSWORD not in seen + run.output + str(target.report)


def test_a_script_can_use_what_it_has_just_installed(machine, index):
    index.add_extension("ext", requires=["torch"])
    script = f"{UV} torch=={NEW} ext; (cd /; python -c 'import ext')"
    Environment(machine).run(f'bash -ec "{script}"').succeeded()


def test_a_rebuild_undoes_no_later_step_of_a_script_that_fails(machine, index):
    index.add_extension("ext")
    machine.write("pyproject.toml", PROJECT.format(torch=OLD))
    target = Environment(machine, prefix=machine.project / ".venv")
    assert target.run(f"bash -ec 'uv sync; {UV} torch=={NEW} plain; exit 3'").status == 3
    assert target.packages() == ["ext-1.0", "jinja2-1.0", "plain-1.0", f"torch-{NEW}"]
    assert target.loads("ext")


def test_a_new_prefix_is_a_target_and_the_environment_stays(machine, index):
    index.add_extension("ext")
    target = Environment(machine)
    target.run(f"{UV} ext").succeeded()
    target.run(f"{PIP} -I --prefix out torch=={NEW} ./ext").succeeded()
    assert target.loads("ext")
    assert target.loads("ext", site=next(machine.project.glob("out/lib/*/site-packages")))
