"""Later load() calls and later extensions are compiled while an earlier one is."""

import signal
import textwrap

import pytest

from harness.packages import build_ext, write_setup
from harness.run import wait_until_gone

START = """
import ctypes, os, time
from torch.utils.cpp_extension import load
from background import wait_for_workers
result = {}
def get(name, *flags):
    load(name, [f"{name}.cpp"], extra_cflags=list(flags), is_python_module=False)
    library = os.path.join(os.environ["TORCH_EXTENSIONS_DIR"], name, name + ".so")
    result[name] = ctypes.CDLL(library).answer()
def wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.01)
"""
TALLY = """
import logging
logging.getLogger("torchmend.ahead").setLevel(logging.DEBUG)
logging.getLogger("torchmend.ahead").addHandler(logging.FileHandler("tally"))
"""
# A compile of NAME.cpp leaves NAME.started, and then waits for each file that NAME.waits lists.
COMPILER = """
for word; do case "$word" in *.cpp) name=${{word%.cpp}} ;; esac; done
case " $* " in *" -c "*{project}/*)
  /usr/bin/g++ "$@"; status=$?
  echo $$ >> "$name.pids"; touch "$name.started"
  for file in $(cat "$name.waits" 2>/dev/null); do
    while [ ! -e "{project}/$file" ]; do sleep 0.02; done
  done
  exit $status ;;
esac
exec /usr/bin/g++ "$@"
"""


@pytest.fixture(autouse=True)
def sources(machine):
    machine.env["MAX_JOBS"] = "4"
    machine.env["CXX"] = machine.write_program("g++", COMPILER.format(project=machine.project))
    for number, name in enumerate("abc", 1):
        text = f'#ifndef N\n#define N {number}\n#endif\nextern "C" int answer() {{ return N; }}\n'
        machine.write(f"{name}.cpp", text)


def hold(machine, name, *until):
    machine.write(f"{name}.waits", " ".join(until))


def compilers_of(machine, name):
    return [int(pid) for pid in (machine.project / f"{name}.pids").read_text().split()]


@pytest.mark.both_stacks
def test_later_calls_are_compiled_meanwhile_and_once(machine):
    hold(machine, "a", "b.started", "c.started")
    run = machine.python(START + "get('a')\nflag = f'-DN={4 * 5}'\nget('b', flag)\nget('c')")
    assert run.result == {"a": 1, "b": 20, "c": 3}
    assert run.compiles == {"a.cpp": 1, "b.cpp": 1, "c.cpp": 1}
    assert "torchmend:" not in run.output


def test_a_call_takes_over_the_work_under_way_and_shows_its_output(machine):
    hold(machine, "a", "b.started")
    hold(machine, "b", "go")
    machine.append("b.cpp", "#warning mind this")
    call = "load('b', ['b.cpp'], is_python_module=False, verbose=True)"
    run = machine.start_python(f"{START}get('a')\n{call}")
    run.wait_until(lambda: any("?" in each.read_text() for each in leases(machine)))
    machine.write("go", "")
    assert run.wait().succeeded().compiles == {"a.cpp": 1, "b.cpp": 1}
    assert "mind this" in run.stdout
    assert "route for b: compiled ahead" in run.stdout
    assert "waiting for" not in run.output


def leases(machine):
    """Those of b, once a has been loaded, so that none vanishes while it is read."""
    is_ready = (machine.extensions / "a/a.so").exists()
    found = list(machine.cache.glob("*/leases/*")) if is_ready else []
    return found if len(found) == 1 else []


def test_a_guess_that_never_comes_true_is_neither_loaded_nor_reported(machine):
    machine.append("b.cpp", "#include <cstdlib>\nstatic int stop = (std::abort(), 0);")
    machine.append("c.cpp", "int broken = ;")
    script = "get('a')\nif time.time() < 0:\n    get('b')\n    get('c')\nwait_for_workers()"
    run = machine.python(START + script)
    assert run.result == {"a": 1}
    assert "error" not in run.output
    assert set(run.compiles) == {"a.cpp", "b.cpp", "c.cpp"}
    assert [each.name for each in machine.extensions.iterdir()] == ["a"]
    assert list(machine.cache.glob("*/work/*")) == []


def test_a_guess_with_other_flags_is_stopped_by_its_call(machine):
    hold(machine, "a", "b.started")
    hold(machine, "b", "never")
    script = """
flags = []
get('a')
os.remove('b.waits')
exec("flags.append('-DN=7')")
get('b', *flags)
wait_for_workers()
"""
    machine.append("b.cpp", "#include <regex>")  # long enough for the guess to see the call
    assert machine.python(START + script).result == {"a": 1, "b": 7}


def test_used_and_wasted_guesses_can_be_counted(machine):
    machine.write("d.cpp", "int never;")
    script = """
flags = ["-DN=6"]
get('a')
wait_for_workers()
get('b')
exec("flags[0] = '-DN=7'")
load('c', ['c.cpp'], extra_cflags=flags, is_python_module=False, verbose=True)
if time.time() < 0:
    get('d')
"""
    run = machine.python(START + TALLY + script).succeeded()
    assert (machine.project / "tally").read_text().splitlines() == [
        *(f"made a guess of '{name}'" for name in "bcd"),
        "used the guess of 'b'",
        "wasted the guess of 'c', as its call has -DN=7 for -DN=6",
    ]
    assert "route for c: its guess was wasted, as its call has -DN=7 for -DN=6" in run.stdout


def test_a_cache_hit_does_not_read_the_calling_script(machine):
    script = """
import sys
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
get('a')
result = os.path.abspath(sys._getframe().f_code.co_filename) in opened
"""
    assert [machine.python(START + script).result for _ in range(2)] == [True, False]


@pytest.mark.parametrize("edited", ["b.cpp", "b.h"])
def test_a_file_that_changes_after_it_was_guessed_is_compiled_again(machine, edited):
    machine.write("b.h", "")
    machine.write("b.cpp", '#include "b.h"\n' + (machine.project / "b.cpp").read_text())
    edit = f"text = open('{edited}').read()\nopen('{edited}', 'w').write('#define N 9\\n' + text)"
    run = machine.python(f"{START}get('a')\nwait_for('b.started')\n{edit}\nget('b')")
    assert run.result == {"a": 1, "b": 9}


def test_a_repair_or_an_error_shows_at_its_own_call(machine):
    machine.append("b.cpp", "float most = FLT_MAX;")
    machine.append("c.cpp", "int broken = ;")
    mark = "print('only now', file=__import__('sys').stderr)"
    run = machine.python(f"{START}get('a')\nwait_for_workers()\n{mark}\nget('b')\nget('c')")
    assert "torchmend:" not in run.stderr.partition("only now")[0]
    assert (run.notices, run.error["code"]) == (["include-omitted"], "source-error")
    assert run.compiles["b.cpp"] == 2  # the guess's failure and its repair


def test_the_call_that_is_waited_for_goes_first_within_max_jobs(machine):
    machine.env["MAX_JOBS"] = "1"
    hold(machine, "b", "go")
    hold(machine, "c", "go")
    script = "get('a')\nwait_for('b.started')\nexec('get(\"c\")')\nget('b')"
    run = machine.start_python(START + script)
    run.wait_until((machine.project / "c.started").exists)
    wait_until_gone(compilers_of(machine, "b")[0])
    machine.write("go", "")
    assert run.wait().result == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize("end", [None, signal.SIGKILL, signal.SIGINT])
def test_guesses_end_with_the_program(machine, end):
    hold(machine, "b", "never")
    stay = "time.sleep(600)" if end else "exec('raise SystemExit')"
    run = machine.start_python(f"{START}get('a')\nwait_for('b.started')\n{stay}\nget('b')")
    if end:
        run.wait_until((machine.project / "b.started").exists)
        run.process.send_signal(end)
    run.wait()
    wait_until_gone(compilers_of(machine, "b")[0])
    hold(machine, "b")
    assert machine.python(START + "get('b')").result == {"b": 2}


def test_ranks_share_the_guesses(machine):
    hold(machine, "a", "b.started", "c.started")
    ranks = [machine.start_python(START + "get('a')\nget('b')\nget('c')") for _ in range(2)]
    assert [rank.wait().result for rank in ranks] == [{"a": 1, "b": 2, "c": 3}] * 2
    assert [len(compilers_of(machine, name)) for name in "abc"] == [1, 1, 1]


@pytest.mark.parametrize(
    ("setting", "flags"), [({"TORCHMEND_SPEED": "off"}, ""), ({}, ", '-DN=`touch $HOME/ran`1'")]
)
def test_no_guess_is_made(machine, setting, flags):
    script = f"get('a')\nwait_for_workers()\nif time.time() < 0:\n    get('b'{flags})"
    assert machine.python(START + script, env=setting).succeeded().compiles == {"a.cpp": 1}
    assert not (machine.root / "home/ran").exists()


def write_three_extensions(machine, use_ninja):
    machine.env["CC"] = machine.env["CXX"]
    machine.write(
        "setup.py",
        f"""
        import os
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CppExtension
        modules = [CppExtension(name, [os.path.abspath(name + ".cpp")]) for name in "abc"]
        command = BuildExtension.with_options(use_ninja={use_ninja})
        setup(name="abc", py_modules=[], ext_modules=modules, cmdclass={{"build_ext": command}})
        """,
    )


def insert_before_setup(machine, code):
    first, _, last = (machine.project / "setup.py").read_text().rpartition("setup(")
    machine.write("setup.py", f"{first}{textwrap.dedent(code)}setup({last}")


def answers_of_installed(machine):
    script = """
        import ctypes, glob, torch
        result = [ctypes.CDLL(file).answer() for file in sorted(glob.glob("../site/*.so"))]
    """
    return machine.python(script, stock=True).result


@pytest.mark.both_stacks
@pytest.mark.parametrize("use_ninja", [True, False])
def test_the_extensions_of_a_setup_py_are_compiled_side_by_side(machine, use_ninja):
    write_three_extensions(machine, use_ninja)
    hold(machine, "a", "b.started", "c.started")
    machine.append("c.cpp", "#warning mind this")
    insert_before_setup(machine, TALLY)
    run = build_ext(machine).succeeded()
    fates = [line.split()[0] for line in (machine.project / "tally").read_text().splitlines()]
    assert fates == ["made", "made", "used", "used"]
    assert run.compiles == {"a.cpp": 1, "b.cpp": 1, "c.cpp": 1}
    assert "mind this" in run.output
    assert "torchmend:" not in run.output
    assert answers_of_installed(machine) == [1, 2, 3]
    assert build_ext(machine).succeeded().compiles == {}


def test_an_extension_whose_twin_has_the_same_object_waits_for_its_guess(machine):
    """Some projects build each source twice, for the CPU and for CUDA."""
    write_three_extensions(machine, use_ninja=False)
    twins = """
        twin = CppExtension("twin", modules[0].sources, define_macros=[("N", "9")])
        modules = [modules[0], twin]
    """
    insert_before_setup(machine, twins)
    # The twin's compile begins before the first extension's, and ends well after its link.
    compiler = f"""
        wait_for() {{ until ls {machine.root}/$1 >/dev/null 2>&1; do sleep 0.05; done; }}
        case "$*" in
          *-DN=9*/a.cpp*) touch {machine.root}/begun; wait_for 'site/a.*'; sleep 2 ;;
          */a.cpp*) wait_for begun ;;
        esac
        exec /usr/bin/g++ "$@"
    """
    machine.write_program("g++", compiler)
    run = build_ext(machine).succeeded()
    twins_commands = [e for e in run.processes if e.name == "g++" and "-DN=9" in e.arguments]
    assert len(twins_commands) == 1
    assert "site-temp" not in " ".join(twins_commands[0].arguments)
    assert answers_of_installed(machine) == [1, 9]


def test_a_projects_own_compiler_hook_is_not_run_ahead(machine):
    preamble = """
class Hooked(BuildExtension.with_options(use_ninja=False)):
    def build_extensions(self):
        inner = self.compiler._compile
        self.compiler._compile = lambda *args: print("hook for", args[1]) or inner(*args)
        super().build_extensions()
"""
    write_setup(machine, sources=["a.cpp", "wkv_cpu.cpp"], command="Hooked", preamble=preamble)
    assert build_ext(machine).succeeded().stdout.count("hook for") == 2


def test_guessed_extensions_with_old_sources_are_ported(machine):
    for name in "abc":
        machine.append(f"{name}.cpp", "#undef N\n#include <ATen/Error.h>")
    write_three_extensions(machine, use_ninja=True)
    run = build_ext(machine).succeeded()
    assert set(run.notices) == {"torch-api-removed"}
    assert answers_of_installed(machine) == [1, 2, 3]


@pytest.mark.parametrize(
    "flags",
    [
        "extra_ldflags=['-Wl,-o,' + notes]",
        "extra_cflags=['-aux-info', notes]",
        "extra_cflags=['-fopt-info-all=' + notes]",
    ],
)
def test_a_call_that_is_never_reached_writes_no_file(machine, flags):
    notes = machine.write("notes.txt", "mine")
    first = f"notes = '{notes}'\nget('a')\nwait_for_workers()\n"
    run = machine.python(f"{START}{first}if time.time() < 0:\n    load('b', ['b.cpp'], {flags})")
    assert notes.read_text() == "mine"
    assert run.succeeded().compiles == {"a.cpp": 1}


@pytest.mark.parametrize("flags", [["-aux-info", "NOTES"], ["-fopt-info-all=NOTES"]])
def test_an_extension_that_is_skipped_writes_no_file(machine, flags):
    notes = machine.write("notes.txt", "mine")
    write_three_extensions(machine, use_ninja=False)
    skipping = f"""
        class command(command):
            def build_extension(self, extension):
                if extension.name == "a":
                    super().build_extension(extension)
                    __import__("background").wait_for_workers()
        modules[1].extra_compile_args = {[each.replace("NOTES", str(notes)) for each in flags]}
    """
    insert_before_setup(machine, skipping)
    run = build_ext(machine).succeeded()
    assert notes.read_text() == "mine"
    assert run.compiles["a.cpp"] == 1


def test_a_guess_that_is_stopped_leaves_none_of_nvccs_files(machine):
    machine.write("b.cu", "__global__ void clear(float* x) { *x = 0; }")
    stall = "case $* in */b.cu*tmpxft*) echo $$ >> {0}/b.pids; touch {0}/b.started; sleep 600; esac"
    host = f'/usr/bin/gcc "$@" || exit\n{stall.format(machine.project)}'
    machine.env["CC"] = machine.write_program("gcc", host)
    hold(machine, "a", "b.started")
    machine.python(f"{START}get('a')\nif time.time() < 0:\n    load('b', ['b.cu'])").succeeded()
    wait_until_gone(compilers_of(machine, "b")[0])
    assert list(machine.env["TMPDIR"].rglob("tmpxft*")) == []


def test_a_guess_runs_no_code_of_the_users(machine):
    script = """
class Meta(type):
    def __hash__(cls):
        result["hashed"] = True
        return 1
    def __getattribute__(cls, name):  # Python before 3.12 calls this one in a static lookup
        result["asked"] = True
        return super().__getattribute__(name)
class Config(metaclass=Meta):
    name = "b"
config = Config()
result.clear()
get("a")
if time.time() < 0:
    get(config.name)
"""
    assert machine.python(START + script).result == {"a": 1}


def test_a_guess_needs_no_memory(machine):
    script = """
import resource
before = resource.getrusage(0).ru_maxrss
get("a")
result["growth"] = (resource.getrusage(0).ru_maxrss - before) // 2**19
if time.time() < 0:
    get("c", b"".ljust(2**30, b"x"), "".ljust(2**30), f"{1:1000000000}", "%1000000000d" % 1)
"""
    assert machine.python(START + script).result == {"a": 1, "growth": 0}


def test_a_replaced_helper_of_torchs_is_not_run_ahead(machine):
    script = """
import torch.utils.cpp_extension as module
real, result["calls"] = module._prepare_ldflags, 0
def counted(*args, **kwargs):
    result["calls"] += 1
    return real(*args, **kwargs)
module._prepare_ldflags = counted
get("a")
if time.time() < 0:
    get("b")
"""
    assert machine.python(START + script).result == {"a": 1, "calls": 1}


def test_a_guess_ends_when_its_process_becomes_another_program(machine):
    hold(machine, "a", "b.started")
    hold(machine, "b", "never")
    become = "os.execvp('sh', ['sh', '-c', 'touch became; sleep 600'])"
    run = machine.start_python(f"{START}get('a')\nif time.time() > 0:\n    {become}\nget('b')")
    run.wait_until((machine.project / "became").exists)
    wait_until_gone(compilers_of(machine, "b")[0])


def test_a_call_does_not_wait_for_a_guess_whose_header_has_changed(machine):
    machine.write("value.h", "#define N 5")
    machine.write("b.cpp", '#include "value.h"\nextern "C" int answer() { return N; }')
    hold(machine, "a", "b.started")
    hold(machine, "b", "never")
    edit = "os.system('echo \"#define N 6\" > value.h; rm b.waits')"
    assert machine.python(f"{START}get('a')\n{edit}\nget('b')").result == {"a": 1, "b": 6}


@pytest.mark.both_stacks
def test_a_build_may_clear_its_objects_between_extensions(machine):
    write_three_extensions(machine, use_ninja=False)
    clearing = """
        import shutil
        class command(command):
            def finalize_options(self):
                super().finalize_options()
                self.build_temp = os.path.abspath(self.build_temp)  # setuptools remembers these
            def build_extension(self, extension):
                shutil.rmtree(os.path.join(self.build_temp, extension.name), ignore_errors=True)
                super().build_extension(extension)
        for module in modules:
            os.renames(module.sources[0], f"{module.name}/x.cpp")
            module.sources = [f"{module.name}/x.cpp"]
    """
    insert_before_setup(machine, clearing)
    build_ext(machine).succeeded()
    assert answers_of_installed(machine) == [1, 2, 3]
