"""`torchmend rebuild`, with the real pip and uv, and two tiny torches that have a real libc10."""

import hashlib
import json
import os
import random
import re
import shutil
import signal
import time

import pytest

from harness import tool
from harness.fake_index import PASSWORD, Index
from harness.native_backend import LOADER, library_for, write_wheel
from harness.rebuilds import (
    NEW,
    OLD,
    PIP,
    UV,
    Mendable,
    add_torches,
    add_torchvision,
    commit,
    family_of,
    kill,
    publish,
    write_project,
)

INSTALLERS = [UV, pytest.param(PIP, marks=pytest.mark.wide)]
# What a killed pip or uv leaves behind.
TEMPORARY = re.compile(r"/ext/(.*/)?(~|\.tmp)")


@pytest.fixture
def index(machine):
    served = Index(machine)
    add_torches(served)
    yield served
    served.stop()


@pytest.fixture
def env(machine, index):
    return Mendable(machine)


def break_package(env, installer=UV, option="", **facts):
    """Installs the project `ext`, and then another torch."""
    folder = write_project(env.machine, "ext", **facts)
    env.shell(f"{installer} {option} {folder}").succeeded()
    env.move_to_new_torch()
    return folder


def by_name(run):
    return {each["name"]: each for each in json.loads(run.stdout)["packages"]}


@pytest.mark.wide_stacks("torch231")  # for its Python 3.9
@pytest.mark.parametrize("installer", INSTALLERS)
def test_five_origins(machine, index, env, installer):
    names = ("released", "copied", "edited", "cloned", "torchvision")
    folders = [write_project(machine, name) for name in names[:4]]
    publish(index, folders[0])
    url, move_on = commit(machine, folders[3])
    for version, torch in (("0.8", OLD), ("0.9", NEW), ("0.10", "5.0")):
        add_torchvision(index, version, torch)
    wanted = f"released==1.0 ./copied -e ./edited 'cloned @ {url}' torchvision==0.8"
    env.shell(f"{installer} --no-build-isolation --no-deps {wanted}").succeeded()
    move_on()
    assert env.values(*names) == [3] * 5
    upgrade = env.run(f"{installer} --no-deps torch=={NEW}").succeeded()
    assert (
        f"cannot load: {', '.join(sorted(names))}\n  help: run `torchmend rebuild`"
        in upgrade.stderr
    )
    assert env.values(*names) == [None] * 5
    before, frozen = env.contents(), env.shell("uv pip freeze").stdout

    plan = env.rebuild("--dry-run").succeeded().stdout
    assert "version: changes to 0.9" in plan
    assert "add --yes" in env.rebuild("</dev/null").failed_with("no terminal").stderr
    assert env.contents() == before

    done = env.rebuild("--yes --json").succeeded()
    assert {each["outcome"] for each in by_name(done).values()} == {"rebuilt"}
    assert env.values(*names) == [4] * 5
    assert env.shell("copied-value").stdout == "4\n"
    after = env.contents()
    assert all(after[each] == before[each] for each in before if "/torch/" in str(each))
    assert (env.prefix / "share/copied.txt") in after
    assert env.shell("uv pip freeze").stdout == frozen.replace("vision==0.8", "vision==0.9")
    assert not [each for each in after if os.fsencode(env.own_folder) in after[each]]
    assert not [*env.own_folder.rglob("*.whl"), *env.own_folder.rglob("*.so")]
    assert (env.site / "copied-1.0.dist-info/INSTALLER").read_text().strip() in installer.split()
    assert "every package fits" in env.rebuild("").succeeded().stdout


@pytest.mark.parametrize("installer", INSTALLERS)
def test_the_first_builds_switches_are_used_and_no_secret_is_kept(machine, index, env, installer):
    release = publish(index, write_project(machine, "ext"))
    page = index.make_private(release).rpartition("/")[0].replace("127.0.0.1", "localhost") + "/"
    first = {"FACTOR": "5", "LABEL": PASSWORD, "HUB_TOKEN": "123"}
    settings = f"-C scale=2 -C label={PASSWORD}"
    env.run(f"{installer} --no-index -f {page} {settings} ext", **first).succeeded()
    assert env.values("ext") == [30]
    env.move_to_new_torch()
    refused = env.rebuild().failed_with("URL may hold a secret")
    done = env.rebuild(PIP_FIND_LINKS=page, UV_FIND_LINKS=page).succeeded()
    assert env.values("ext") == [40]
    assert "had LABEL set, whose value was not kept" in done.stdout
    assert "HUB_TOKEN=" not in done.output
    kept = b"".join(env.contents(env.own_folder, machine.cache).values())
    assert PASSWORD not in kept.decode("latin-1") + refused.output + done.output


@pytest.mark.parametrize("installer", INSTALLERS)
def test_the_first_installs_hashes_still_hold(machine, index, env, installer):
    folder = write_project(machine, "ext")
    release = publish(index, folder)
    genuine = release.read_bytes()
    machine.write("pins.txt", f"ext==1.0 --hash=sha256:{hashlib.sha256(genuine).hexdigest()}")
    env.run(f"{installer} --no-deps -r pins.txt").succeeded()
    env.move_to_new_torch()
    publish(index, write_project(machine, "ext", modules=1))
    assert "hash" in env.rebuild().failed_with("failed   ext").stderr.lower()
    release.write_bytes(genuine)
    env.rebuild().succeeded()
    assert env.values("ext") == [4]


def test_packages_with_no_code_for_the_gpu(machine, env):
    text = (env.site / "torch/version.py").read_text()
    (env.site / "torch/version.py").unlink()  # uv has linked it to its cache
    (env.site / "torch/version.py").write_text(f"{text}cuda = '13.2'\n")
    folders = [write_project(machine, name) for name in ("flash_attn", "cpu_only", "plain_cpp")]
    machine.write("cpu_only/setup.py", "# if has_cuda: CUDAExtension('_C', ['kernel.cu'])")
    env.run(f"{UV} --no-build-isolation ./flash_attn ./cpu_only ./plain_cpp").succeeded()
    machine.write("k.cu", "__global__ void fill(float* x) { *x = 1; }")
    link = f"-shared -L{env.site}/torch/lib -Xlinker --no-as-needed -lc10 -o"
    nvcc = f"{machine.toolkit}/bin/nvcc -Xcompiler=-fPIC -gencode=arch=compute_80,code=sm_80 k.cu"
    lines = [f"{nvcc} {link} {env.site}/flash_attn/_C.so"]
    lines += [f"g++ {link} {env.site}/{each.name}/_C.so" for each in folders[1:]]
    env.shell(" && ".join(lines)).succeeded()
    machine.add_gpu(90)
    found = by_name(env.rebuild("--dry-run --json", TORCH_CUDA_ARCH_LIST=None).succeeded())
    assert sorted(found) == ["cpu_only", "flash_attn"]
    assert "has code for the CPU" in found["cpu_only"]["cause"]["message"]
    assert "TORCH_CUDA_ARCH_LIST='8.0;9.0'" in found["flash_attn"]["switches"]
    assert "FLASH_ATTENTION_FORCE_BUILD=TRUE" in found["flash_attn"]["switches"]


@pytest.mark.parametrize("seed", range(3))
def test_no_random_secret_is_stored(machine, seed):
    script = f"""
        import importlib.metadata, pathlib, random, string
        from torchmend._run.installers.invocation import Invocation
        from torchmend._run.rebuild import switches
        chance, package = random.Random({seed}), importlib.metadata.distribution("packaging")
        places = ["https://me:S@host/simple", "https://S@host/", "https://host/S/simple",
                  "https://host/simple?t=S", "https://me:a/S@host/", "own=https://me:S@host/"]
        for _ in range(100):
            secret = "".join(chance.choices(string.ascii_letters + string.digits, k=16))
            secret = secret[:8] + chance.choice(["", "-", "_"]) + secret[8:]
            secret = chance.choice([secret, secret.lower(), secret[:7]])
            url = chance.choice(places).replace("S", secret)
            value = chance.choice(["S", "1,S", "-DA=S", "-pS", "/S", url]).replace("S", secret)
            words = [chance.choice(["-i", "-f", "--index"]), url, "-C", f"a={{value}}"]
            variables = {{"OWN": value, "CMAKE_ARGS": value, "UV_INDEX": url, "WITH_OPS": "1"}}
            switches.remember(package, Invocation(words, variables, "/"), [*variables])
            (file,) = pathlib.Path.home().glob(".local/share/torchmend/*/*/switches/*")
            assert secret.lower() not in file.read_text().lower(), (url, value)
            assert switches.recall(package).variables == {{"WITH_OPS": "1"}}
    """
    machine.command("python", machine.write("draw.py", script)).succeeded()


def test_a_failure_leaves_the_package_and_stops_no_other(machine, env):
    good = write_project(machine, "good")
    env.shell(f"{UV} --no-build-isolation {good}").succeeded()
    folder = break_package(env, option="--no-build-isolation -e")
    shutil.copy(folder / "ext/_C.so", folder / "ext/_C.cpython-38-x86_64-linux-gnu.so")
    before = env.contents(folder / "ext", env.site / "ext-1.0.dist-info")
    done = env.rebuild(BREAK="ext").failed_with("this build is broken")
    assert "failed   ext 1.0" in done.stdout
    assert env.values("good") == [4]
    env.rebuild(BREAK="result").failed_with("the new build was turned down")
    assert env.contents(folder / "ext", env.site / "ext-1.0.dist-info") == before
    env.rebuild().succeeded()  # the library of another Python does not count
    assert env.values("ext") == [4]


def stop_a_build(env, number):
    building = env.root / "building"
    run = env.start_rebuild(SLOW=building)
    run.wait_until(building.exists)
    os.killpg(run.process.pid, number)
    assert run.wait().status in (-number, 128 + number)


def test_an_interrupted_editable_build_loses_no_library(machine, env):
    folder = break_package(env, option="--no-build-isolation -e")
    library = folder / "ext/_C.so"
    library.symlink_to(library.rename(machine.folder("built") / "_C.so"))
    before = env.contents(machine.project / "built", env.prefix)
    stop_a_build(env, signal.SIGINT)
    assert env.contents(machine.project / "built", env.prefix) == before
    assert library.is_symlink()


def test_a_killed_builds_copies_never_replace_a_later_library(env):
    folder = break_package(env, option="--no-build-isolation -e")
    stop_a_build(env, signal.SIGKILL)
    (folder / "ext/_C.so").write_bytes(library_for(NEW, factor=10))
    env.rebuild("-y ext", BREAK="ext").failed_with("this build is broken")
    assert env.values("ext") == [40]


def put_uv_that_stops_midway(env, then):
    """It removes the old package for the new wheel, and then runs this code."""
    uv = tool("uv") / "bin/uv"
    stop = f"{uv} pip uninstall ext; mkdir {env.site}/ext-1.0.dist-info; {then}"
    return env.machine.write_program("uv", f'case "$*" in */new*) {stop};; esac; exec {uv} "$@"')


def test_the_next_rebuild_finishes_a_swap(env):
    folder = break_package(env, option="--no-build-isolation")
    wrapper = put_uv_that_stops_midway(env, "kill -9 $PPID $$")
    assert env.rebuild().status != 0
    assert not (env.site / "ext").exists()
    wrapper.unlink()
    shutil.rmtree(folder)
    # Another pip is replacing `txt`, and the rest is the user's.
    names = ("~xt/__init__.py", "ext/.tmp_notes/todo", "ext-0.1.dist-info/LICENSE")
    bystanders = [env.machine.write(env.site / each, "") for each in names]
    assert "ext" not in by_name(env.rebuild("--yes --json torch"))
    assert "interrupted rebuild" in env.rebuild().succeeded().stdout
    assert env.values("ext") == [4]
    assert [each for each in bystanders if not each.exists()] == []


def test_a_swap_is_given_up_once_another_installer_has_the_package(env):
    break_package(env, option="--no-build-isolation")
    wrapper = put_uv_that_stops_midway(env, "kill -9 $PPID $$")
    assert env.rebuild().status != 0
    wrapper.unlink()
    info = env.site / "ext-1.0.dist-info"
    env.machine.write(info / "METADATA", "Name: ext\nVersion: 1.0")
    env.machine.write(info / "INSTALLER", "conda")
    before = env.contents()
    assert "every package fits" in env.rebuild().succeeded().stdout
    assert env.contents() == before
    assert not [*env.own_folder.rglob("*.whl")]


def test_the_installer_of_a_swap_ends_with_rebuild(env):
    break_package(env, option="--no-build-isolation")
    late = env.root / "late"
    wrapper = put_uv_that_stops_midway(env, f"kill -9 $PPID; sleep 0.5; touch {late}; exit")
    assert env.rebuild().status != 0
    wrapper.unlink()
    env.rebuild().succeeded()
    time.sleep(0.5)
    assert not late.exists()


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_python_that_its_system_manages_needs_the_users_word(machine, env, installer):
    env.become_base_python()
    break_package(env, installer, "--no-build-isolation")
    machine.write(env.site.parent / "EXTERNALLY-MANAGED", "[externally-managed]")
    before = env.contents()
    refused = env.rebuild().failed_with("is managed by")
    assert env.contents() == before
    env.shell(refused.stdout.split("`")[-2] + " --dry-run").succeeded()
    machine.write(env.prefix / "pip.conf", "[global]\nbreak-system-packages = true")
    machine.write("uv.toml", "[pip]\nbreak-system-packages = true")
    env.rebuild(PIP_CONFIG_FILE=None, UV_NO_CONFIG=None).succeeded()
    assert env.values("ext") == [4]


@pytest.mark.wide
@pytest.mark.both_stacks
def test_a_package_in_the_user_site_stays_there(machine, env):
    env.become_base_python()
    break_package(env, PIP, "--no-build-isolation --user")
    before = env.contents()
    env.rebuild().succeeded()
    assert env.shell("~/.local/bin/ext-value").stdout == "4\n"
    assert (machine.root / "home/.local/share/ext.txt").exists()
    assert env.contents() == before


def test_run_needs_no_home_to_keep_switches_in(machine, env):
    folder = write_project(machine, "ext")
    machine.mount_tmpfs(machine.root / "read-only", "ro")
    for home in (machine.root / "read-only", machine.root / "missing", None):
        done = env.run(f"{UV} --reinstall-package ext {folder}", HOME=home).succeeded()
        assert "warning" not in done.stderr
    assert not (machine.root / "missing").exists()


def test_a_swap_that_fails_is_undone_and_ctrl_c_waits_for_one(env):
    break_package(env, option="--no-build-isolation")
    before = env.contents(env.site / "ext")
    put_uv_that_stops_midway(env, "echo error: No space left on device; exit 1")
    env.rebuild().failed_with("No space left on device")
    assert env.contents(env.site / "ext") == before
    assert env.packages() == ["ext-1.0", f"torch-{NEW}"]
    put_uv_that_stops_midway(env, f"rmdir {env.site}/ext-1.0.dist-info; kill -INT -$PPID")
    assert env.start_rebuild().wait().status == 130
    assert env.values("ext") == [4]


@pytest.mark.parametrize(
    ("installer", "seed", "rounds"),
    [
        (UV, 0, 2),
        (PIP, 1, 1),
        *(
            pytest.param(e, seed, 12, marks=pytest.mark.stress)
            for e in (UV, PIP)
            for seed in (2, 3)
        ),
    ],
)
def test_kills_at_random_points(machine, env, installer, seed, rounds):
    chance = random.Random(seed)
    break_package(env, installer, "--no-build-isolation", modules=300)
    files = sorted(env.contents(env.site / "ext", env.site / "ext-1.0.dist-info"))
    for turn in range(rounds):
        torch = [NEW, OLD][turn % 2]
        env.shell(f"{UV} torch=={torch}").succeeded()
        for again in range(chance.choice([1, 1, 2])):  # the second kill hits the recovery
            run = env.start_rebuild()
            moment = chance.choice(["removal", "return", "any"] if turn else ["removal", "return"])
            kill_at(run, env, "any" if again else moment, chance.choice(files), chance.random())
        env.rebuild().succeeded()
        assert env.values("ext") == [int(torch[0])]
        now = env.contents(env.site / "ext", env.site / "ext-1.0.dist-info")
        assert sorted(each for each in now if not TEMPORARY.search(str(each))) == files
        assert [each for each in env.packages() if each[0] != "~"] == ["ext-1.0", f"torch-{torch}"]


def kill_at(run, env, moment, file, fraction):
    """Kills the installer too, as the end of a job or a container would."""

    def runs():
        return run.process.poll() is None

    if moment == "any":
        time.sleep(fraction * 2)
        family = family_of(run.process.pid) if runs() else []
    else:
        run.wait_until(lambda: any(env.own_folder.glob("*/*/swaps/ext/swap.json")))
        while len(family := family_of(run.process.pid)) == 1 and runs():
            pass
        while file.exists() and runs():
            pass
        while moment == "return" and not file.exists() and runs():
            pass
    kill(family if runs() else [])
    run.wait()


def test_a_full_or_read_only_environment_stays_whole(machine, env):
    break_package(env, option="--no-build-isolation")
    disk = machine.root / "disk"
    machine.mount_tmpfs(disk, size="1m")
    compare = f"status=$?; diff -r -x __pycache__ {env.site}/ext {machine.root}/ext && echo whole"
    shutil.copytree(env.site / "ext", machine.root / "ext")
    full = f"cp -a {env.site}/. {disk}; cat /dev/zero >{disk}/rest; mount --bind {disk} {env.site}"
    read_only = f"mount --bind -o ro {env.site} {env.site}"
    for mount, message in ((full, "has no room"), (read_only, "the environment is read-only")):
        run = env.shell(f"{mount}; torchmend rebuild -y; {compare}; exit $status")
        assert run.failed_with(message).stdout.endswith("whole\n")


def test_what_cannot_be_rebuilt_says_why(machine, env):
    for name in ("wheeled", "anonymous", "condas"):
        files = {f"{name}/__init__.py": LOADER, f"{name}/_C.so": library_for(OLD)}
        write_wheel(machine.project, name, "1.0", files)
    env.shell(f"{UV} *.whl").succeeded()
    for name, installer in (("anonymous", ""), ("condas", "conda")):
        (env.site / f"{name}-1.0.dist-info/direct_url.json").unlink()
        (env.site / f"{name}-1.0.dist-info/INSTALLER").write_text(installer)
    listed = '{"files": ["lib/python3.11/site-packages/condas-1.0.dist-info/METADATA"]}'
    machine.write(env.prefix / "conda-meta/pytorch-condas-1.0-h1_0.json", listed)
    shutil.rmtree(break_package(env, option="--no-build-isolation"))
    before = env.contents()
    found = by_name(env.rebuild("--yes --json").failed_with("skipped"))
    assert "sources are gone" in found["ext"]["error"]
    assert "came from a wheel's file" in found["wheeled"]["error"]
    assert "origin is unknown" in found["anonymous"]["error"]
    assert f"--force-reinstall pytorch-condas pytorch={NEW}`" in found["condas"]["help"]
    env.rebuild("-y torch").failed_with("never changes")
    assert env.rebuild("wheled").failed_with("did you mean `torchmend rebuild wheeled`").status == 2
    assert env.contents() == before


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_release_that_needs_other_changes_is_not_installed(index, env, installer):
    add_torchvision(index, "0.8", OLD)
    env.shell(f"{installer} torchvision").succeeded()
    env.move_to_new_torch()
    before = env.contents()
    env.rebuild().failed_with(f"no release for torch {NEW}")
    add_torchvision(index, "0.9", NEW, "plain")
    env.rebuild(UV_NO_CACHE="1").failed_with("0.9 needs plain")
    assert env.contents() == before


def test_a_torchaudio_that_names_no_torch_is_not_taken_for_an_older_one(machine, env):
    for version, torch in (("3.0", OLD), ("4.0.1", NEW), ("4.1", "5.0")):
        files = {"torchaudio/__init__.py": LOADER, "torchaudio/_C.so": library_for(torch)}
        write_wheel(machine.folder("index/torchaudio"), "torchaudio", version, files, needs=())
    env.shell(f"{UV} torchaudio==3.0").succeeded()
    env.move_to_new_torch()
    assert "which is now 4.0.1" in env.rebuild().succeeded().stdout
    assert env.values("torchaudio") == [4]


def test_a_lost_library_is_found_and_edits_are_kept(machine, env):
    env.shell(f"{UV} --no-build-isolation {write_project(machine, 'ext')}").succeeded()
    (env.site / "ext/_C.so").unlink()
    (env.site / "ext/__init__.py").unlink()  # uv has linked it to its cache
    (env.site / "ext/__init__.py").write_text(LOADER + "# my fix\n")
    done = env.rebuild().succeeded()
    assert "lacks its compiled part" in done.stdout
    assert env.values("ext") == [3]
    copies = done.stdout.rpartition("kept in ")[2].strip()
    assert (machine.root / copies / "ext/__init__.py").read_text().endswith("# my fix\n")


def test_files_that_the_swap_overwrites_are_kept_wherever_they_lie(machine, env):
    folder = break_package(env, option="--no-build-isolation --link-mode=copy")
    machine.write(folder / "ext/settings.py", "")
    # People link an installed package to a folder in which they work on it.
    (env.site / "ext").symlink_to((env.site / "ext").rename(machine.project / "mine"))
    mine = ["mine/__init__.py", "mine/settings.py", env.prefix / "share/ext.txt"]
    for number, file in enumerate(mine):
        machine.write(file, f"{LOADER}# edit {number}")
    copies = env.rebuild().succeeded().stdout.rpartition("kept in ")[2].strip()
    kept = sorted(text[-6:] for text in env.contents(env.own_folder / copies).values())
    assert kept == [b"edit 0", b"edit 1", b"edit 2"]


def test_a_compiled_module_that_was_never_built(machine, env):
    sources = {
        "skipped": {"__init__.py": "", "ops/__init__.py": "from .. import _C"},
        "absolute": {"__init__.py": "import absolute._ext as ext"},
        "config": {"__init__.py": "_C = {}", "use.py": "from . import _C\nfrom torch import _C"},
        "pure": {"__init__.py": "from .defaults import _C", "defaults.py": "_C = {}"},
        "scripted": {"__init__.py": "from . import _C", "_C.py": ""},
    }
    for name, files in sources.items():
        files = {f"{name}/{path}": text for path, text in files.items()}
        files[f"{name}-1.0.dist-info/direct_url.json"] = json.dumps({"url": "file:///gone"})
        write_wheel(machine.folder(f"index/{name}"), name, "1.0", files)
    env.shell(f"{UV} {' '.join(sources)}").succeeded()
    found = by_name(env.rebuild("--dry-run --json"))
    assert {name: each["cause"]["code"] for name, each in found.items()} == {
        "skipped": "artifact-missing",
        "absolute": "artifact-missing",
    }


def test_a_failed_import_names_a_command_that_cures_it(env):
    break_package(env, option="--no-build-isolation")
    failure = env.shell("cd /; python -c 'import torchmend, ext'").failed_with("undefined symbol")
    advice = failure.stderr.rpartition("help: run `")[2].partition("`")[0]
    assert advice == "torchmend rebuild"
    # A terminal lets it ask.
    asks = f"python -c 'import pty, sys; pty.spawn(sys.argv[1:])' {advice}"
    assert "nothing was changed" in env.shell(f"echo n | {asks}").stdout
    assert "Rebuild 1 package? [y/N]" in env.shell(f"echo y | {asks}").stdout
    assert env.values("ext") == [4]
