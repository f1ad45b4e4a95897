"""What works under stock torch works under the import, and costs the process nothing more."""

import pytest

from harness import packages
from harness.faults import CPU_SOURCES

COUNTER = 'extern "C" int count() { static int calls = 0; return ++calls; }\n'
FAILURES = {
    "missing": 'load("m", ["missing.cpp"])',
    "typo": 'load("m", ["typo.cpp"])',
    "undefined": 'load("m", ["undefined.cpp"])',
    "undefined-library": 'load("m", ["undefined.cpp"], is_python_module=False)',
    "inline": 'load_inline("m", "int broken = misspelt;", no_implicit_headers=True)',
    "architecture": 'os.environ["TORCH_CUDA_ARCH_LIST"] = "x"; load("m", ["wkv_cuda.cu"])',
    "left-to-torch": 'load("m", ["typo.cpp"], extra_cflags=["--coverage"])',
    "wrong-argument": 'load("m", ["typo.cpp"], is_standalone=True)',
}


def write_broken_sources(machine):
    machine.write("typo.cpp", "int broken = misspelt;")
    machine.write("undefined.cpp", "void gone();\nstatic int called = (gone(), 0);")


def assert_like_stock(machine, script, **options):
    run = machine.python(script, **options)
    assert run.result == machine.python(script, stock=True, **options).result, run
    assert "torchmend:" not in run.output
    return run.result


@pytest.mark.parametrize("failure", ["missing", "undefined", "typo"])
def test_an_error_in_a_data_loader_worker_reaches_the_parent(machine, failure):
    write_broken_sources(machine)
    script = f"""
        import torch.utils.data
        from torch.utils.cpp_extension import load
        class Data:
            def __len__(self): return 1
            def __getitem__(self, index): {FAILURES[failure]}
        try:
            list(torch.utils.data.DataLoader(Data(), num_workers=1, timeout=60))
        except Exception as error:
            kinds = (FileNotFoundError, ImportError)
            result = [isinstance(error, each) for each in kinds], "DataLoader worker" in str(error)
    """
    assert assert_like_stock(machine, script)[1]


@pytest.mark.parametrize("failure", [*FAILURES, "repaired"])
def test_a_build_keeps_nothing_of_its_caller_alive(machine, failure):
    """The collector is off: a model must be freed at once, as under stock torch."""
    write_broken_sources(machine)
    repaired = 'os.environ["CXX"] = "/removed/g++"; load("m", ["wkv_cpu.cpp"], is_python_module=0)'
    script = f"""
        import gc, os, weakref
        from torch.utils.cpp_extension import load, load_inline
        class Model: pass
        def train():
            model = Model()
            try:
                {FAILURES.get(failure, repaired)}
            except Exception:
                pass
            return weakref.ref(model)
        gc.disable()
        model = train()
        if {failure == "left-to-torch"}:
            gc.collect()  # torch's own error is part of a circle
        result = model() is None
    """
    assert machine.python(script).result


def test_a_long_list_of_inline_lines_is_searched_for_once(machine):
    """Counts the work, where benchmarks/growth.py times it."""
    script = """
        import sys
        from torch.utils.cpp_extension import load_inline
        def calls_for(count):
            lines = [f"int v{number};" for number in range(count)]
            calls = []
            sys.setprofile(lambda *event: calls.append(None))
            load_inline(f"m{count}", lines, no_implicit_headers=True, is_python_module=False)
            sys.setprofile(None)
            return len(calls)
        calls_for(1)
        result = calls_for(3000) - calls_for(2)
    """
    assert machine.python(script).result < 3000


def test_the_cache_grows_with_the_include_folders_and_not_with_their_square(machine):
    def cached_bytes(count):
        for number in range(count):
            machine.write(f"folder{number}/header{number}.h", f"int v{number};")
        machine.write("many.cpp", "".join(f"#include <header{n}.h>\n" for n in range(count)))
        folders = [f"folder{number}" for number in range(count)]
        script = f"""
            from torch.utils.cpp_extension import load
            load("m", ["many.cpp"], extra_include_paths={folders}, is_python_module=False)
        """
        cache = machine.folder(f"cache{count}")
        assert machine.python(script, env={"TORCHMEND_CACHE_DIR": cache}).succeeded().compiles
        assert not machine.python(script, env={"TORCHMEND_CACHE_DIR": cache}).succeeded().compiles
        machine.write("folder0/header9.h", "int hiding;")
        assert machine.python(script, env={"TORCHMEND_CACHE_DIR": cache}).succeeded().compiles
        (machine.project / "folder0/header9.h").unlink()
        return max(file.stat().st_size for file in cache.rglob("entry"))

    assert cached_bytes(500) < 11 * cached_bytes(50)


@pytest.mark.parametrize("way", ["load", "setup.py"])
@pytest.mark.parametrize("executable", ["host", "", None])
def test_the_program_that_embeds_python_is_never_started(machine, way, executable):
    host = machine.write_program("host", f"touch {machine.root}/started")
    machine.add_gpu(86)
    start = f"import sys\nsys.executable = {str(host) if executable else executable!r}\n"
    machine.env.update(TORCHMEND_SPEED="max", TORCH_CUDA_ARCH_LIST=None)
    if way == "load":
        script = start + "from wkv_user import *\nresult = checked_facts(load_wkv())"
        assert machine.python(script).result["architectures"] == [86]
    else:
        packages.write_setup(machine, sources=CPU_SOURCES)
        start += "import runpy\nsys.argv = ['setup.py', 'build_ext', '-b', '../site']\n"
        machine.python(start + "runpy.run_path('setup.py', run_name='__main__')").succeeded()
        assert packages.import_installed(machine)["name"] == "wkv"
    assert not (machine.root / "started").exists()


@pytest.mark.parametrize("argument", ["cpp_sources", "cuda_sources"])
def test_an_inline_source_with_a_byte_order_mark(machine, argument):
    arguments = {"cpp_sources": "", argument: '\ufeffextern "C" int line() { return __LINE__; }'}
    script = f"""
        import ctypes
        from torch.utils.cpp_extension import load_inline
        file = load_inline("m", no_implicit_headers=True, is_python_module=False, **{arguments!a})
        result = ctypes.CDLL(file).line()
    """
    assert assert_like_stock(machine, script) == 1


@pytest.mark.parametrize("call", ["load('m', [source]", "load_inline('m', text, **bare"])
def test_a_deleted_working_folder(machine, call):
    script = f"""
        import ctypes, os, tempfile
        from torch.utils.cpp_extension import load, load_inline
        source, text = {str(machine.write("counter.cpp", COUNTER))!r}, {COUNTER!r}
        bare = dict(no_implicit_headers=True)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
        result = ctypes.CDLL(eval("{call}, is_python_module=False)")).count()
    """
    assert assert_like_stock(machine, script) == 1


DELETE = "shutil.rmtree(os.path.dirname(first))"
IMPORT_AGAIN = """
        if "torchmend" in sys.modules:
            for name in [name for name in sys.modules if name.startswith("torchmend")]:
                del sys.modules[name]
            import torchmend
"""


@pytest.mark.parametrize(
    "between",
    [DELETE, IMPORT_AGAIN, DELETE + IMPORT_AGAIN, "importlib.reload(cpp_extension)"],
    ids=["deleted", "imported-again", "both", "reloaded"],
)
@pytest.mark.parametrize("call", ['load(name, ["counter.cpp"]', "load_inline(name, text, **bare"])
def test_the_path_that_a_second_load_returns_opens(machine, between, call):
    machine.write("counter.cpp", COUNTER)
    script = f"""
        import ctypes, importlib, os, shutil, sys
        from torch.utils import cpp_extension
        def load(name="m"):
            text, bare = {COUNTER!r}, dict(no_implicit_headers=True)
            return cpp_extension.{call}, is_python_module=False)
        first = load()
        result = [ctypes.CDLL(first).count()]
        {between}
        result += [ctypes.CDLL(load()).count(), ctypes.CDLL(load("other")).count()]
    """
    assert assert_like_stock(machine, script) == [1, 2, 1]
    assert machine.python(script + "    result = os.path.exists(load())").result


def test_a_second_import_takes_over_from_the_first(machine):
    machine.write("typo.cpp", "int broken = misspelt;")
    script = f"""
        import sys
        from wkv_user import *
        load_wkv(sources={CPU_SOURCES})
        {IMPORT_AGAIN}
        checked_facts(load_wkv(sources={CPU_SOURCES}))
        try:
            load_wkv("m", ["typo.cpp"])
        except torchmend.CompileError:
            result = torchmend.last_report().ok
    """
    assert machine.python(script).result is False


def test_one_source_in_two_build_folders_is_two_libraries(machine):
    machine.write("counter.cpp", COUNTER)
    script = """
        import ctypes, importlib, tempfile
        from torch.utils import cpp_extension
        result = []
        for _ in range(2):
            folder = tempfile.mkdtemp()
            file = cpp_extension.load(
                "m", ["counter.cpp"], build_directory=folder, is_python_module=False
            )
            result.append(ctypes.CDLL(file).count())
            importlib.reload(cpp_extension)
    """
    assert assert_like_stock(machine, script) == [1, 1]
