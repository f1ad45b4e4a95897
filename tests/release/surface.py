"""Uses everything that the release's docs/reference.md lists, and records what came of each use.

It runs as a job in the harness's project. Never take a use out: each is kept for good.
"""

import dataclasses
import inspect
import io
import json
import logging
import os
import pickle
import pty
import runpy
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

CPU = ["wkv_op.cpp", "wkv_cpu.cpp"]
NAMES = """
BuildError CompileError Diagnostic FlagError LinkError LoadError Repair Report ResourceError
ToolchainError explain install last_report preflight uninstall
"""
CODES = """
toolkit-not-found toolkit-mismatch toolkit-too-old cuda-header-missing torch-without-cuda
compiler-not-found compiler-too-new compiler-too-old toolchain-clash python-header-missing
ninja-not-found ninja-call-edited msvc-environment output-undecodable flag-malformed
flag-unsupported cxx-standard source-not-found duplicate-object path-unsupported arch-unset
arch-unsupported arch-too-old no-kernel-image driver-too-old source-error header-missing
include-omitted half-operators-disabled torch-api-removed cuda-api-removed dependency-version
kernel-resources library-not-found library-corrupt linker-incompatible undefined-symbol
torch-abi-mismatch libstdcxx-too-old runtime-library-not-found module-init-missing
module-not-registered artifact-missing out-of-memory disk-full permission-denied stale-lock
cache-miss unknown
"""
DIAGNOSTIC_FIELDS = "code severity message subject file line column evidence help"
REPAIR_FIELDS = "code grade description permanent_fix outcome"
LINK_LOG = "/usr/bin/ld: cannot find -lcudart: No such file or directory\n"
SOURCE_LOG = "k.cpp:3:7: error: 'misspelt' was not declared in this scope\n"
OMITS_INCLUDE = 'extern "C" float largest() { return FLT_MAX; }\n'


def fields(value, names):
    return {name: getattr(value, name) for name in names.split()}


def findings(value):
    return {
        "diagnostics": [fields(each, DIAGNOSTIC_FIELDS) for each in value.diagnostics],
        "repairs": [fields(each, REPAIR_FIELDS) for each in value.repairs],
    }


def describe_report(report):
    return {"ok": report.ok, **findings(report), "json": report.to_dict()}


def describe_error(error):
    import torchmend

    ours = [name for name in NAMES.split() if name.endswith("Error")]
    kinds = [*(getattr(torchmend, name) for name in ours), RuntimeError, OSError, ImportError]
    copy = pickle.loads(pickle.dumps(error))
    return {
        **fields(error, "code log log_path"),
        **findings(error),
        "is": {kind.__name__: isinstance(error, kind) for kind in [*kinds, ValueError]},
        "json": error.to_dict(),
        "first_words": str(error).split()[:3],
        "fits_a_screen": len(str(error).splitlines()) <= 25,
        "log_is_saved": bool(error.log_path and os.path.exists(error.log_path)),
        "survives_pickle": (type(copy), copy.to_dict()) == (type(error), error.to_dict()),
    }


def attempt(call, *arguments, **keywords):
    """What a call raised, what it logged, and the report that it left."""
    import torchmend

    levels = set()
    handler = logging.Handler()
    handler.emit = lambda record: levels.add(record.levelname)
    logging.getLogger("torchmend").addHandler(handler)
    raised = None
    try:
        call(*arguments, **keywords)
    except torchmend.BuildError as error:
        raised = describe_error(error)
    except Exception as error:
        raised = type(error).__name__
    report = torchmend.last_report()
    return {
        "raised": raised,
        "logged": sorted(levels),
        "report": report and describe_report(report),
    }


def load_text(name, text, **keywords):
    def call():
        from torch.utils.cpp_extension import load

        load(name, [f"{name}.cpp"], **{"is_python_module": False, **keywords})

    Path(f"{name}.cpp").write_text(text)
    return attempt(call)


def in_child(use, *arguments, **variables):
    """Runs `use` in a fork that has these variables, and has not yet imported torchmend."""
    with tempfile.TemporaryFile("w+") as file:
        if (child := os.fork()) == 0:
            try:
                os.environ.update(variables)
                json.dump(use(*arguments), file)
                file.flush()
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0, f"{use.__name__} failed"
        file.seek(0)
        return json.load(file)


def command(*words, stdin="", **variables):
    line = [sys.executable, "-m", "torchmend", *words]
    environment = {**os.environ, **variables}
    done = subprocess.run(line, input=stdin, env=environment, capture_output=True, text=True)
    if "--json" in words:
        return {"status": done.returncode, "json": json.loads(done.stdout)}
    return {"status": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


def describe_code(code):
    """As `python -m torchmend`, without the cost of a new Python for each code."""
    sys.argv, sys.stdout = ["torchmend", "explain", "--code", code, "--json"], io.StringIO()
    try:
        runpy.run_module("torchmend", run_name="__main__")
    except SystemExit as stop:
        return {"status": stop.code, "json": json.loads(sys.stdout.getvalue())}


def is_coloured(**variables):
    terminal, inside = pty.openpty()
    line = [sys.executable, "-m", "torchmend", "explain", "link.log"]
    subprocess.run(line, stdout=inside, env={**os.environ, "TERM": "xterm", **variables})
    return b"\x1b[" in os.read(terminal, 1 << 16)


def names():
    import torchmend

    def parameters(function):
        listed = enumerate(inspect.signature(function).parameters.values())
        return {each.name: [at, each.default is each.empty] for at, each in listed}

    diagnostic = torchmend.Diagnostic("unknown", "error", "text", "subject", "a.cpp", 1, 2)
    repair = torchmend.Repair("unknown", "safe", "text", None, "proposed")
    return {
        "exported": {name: name in torchmend.__all__ for name in NAMES.split()},
        "modules": {name: getattr(torchmend, name).__module__ for name in NAMES.split()[:10]},
        "has_version": isinstance(torchmend.__version__, str),
        "explain_takes": parameters(torchmend.explain),
        "preflight_takes": parameters(torchmend.preflight)["ext_modules"],
        "made_by_hand": describe_report(torchmend.Report(True, [diagnostic], [repair])),
        "as_dataclass": dataclasses.asdict(diagnostic),
        "first_report": torchmend.last_report(),
    }


def explaining():
    import torchmend

    data = LINK_LOG.encode()
    logs = [LINK_LOG, data, Path("link.log"), io.BytesIO(data), SOURCE_LOG, "all is well"]
    return {
        "logs": [[fields(d, DIAGNOSTIC_FIELDS) for d in torchmend.explain(log)] for log in logs],
        "wrong_type": attempt(torchmend.explain, 5),
    }


def checking():
    from torch.utils.cpp_extension import CUDAExtension

    import torchmend

    reports = {
        "machine": torchmend.preflight(),
        "extensions": torchmend.preflight([CUDAExtension("wkv", ["wkv_op.cpp", "wkv_cuda.cu"])]),
        "repairable": torchmend.preflight(sources=CPU, extra_cflags=["--use_fast_math"]),
        "hopeless": torchmend.preflight(sources=["missing.cpp"]),
    }
    return {
        name: {**describe_report(report), "raising": attempt(report.raise_for_errors)}
        for name, report in reports.items()
    }


def patching():
    import torchmend

    outcomes = {}
    for name, switch in {"off": torchmend.uninstall, "on": torchmend.install}.items():
        switch()
        switch()
        outcomes[name] = load_text(f"patch_{name}", OMITS_INCLUDE)
    return outcomes


def healthy():
    from wkv_user import checked_facts, load_wkv

    import torchmend

    return {**checked_facts(load_wkv(sources=CPU)), **describe_report(torchmend.last_report())}


def inline_error():
    def call():
        from torch.utils.cpp_extension import load_inline

        load_inline("inline", ["int a;", "\nint b = misspelt;"], no_implicit_headers=True)

    return attempt(call)


def errors():
    def failing(name, text="int x;", variables=(), **keywords):
        return in_child(lambda: load_text(name, text, **keywords), **dict(variables))

    no_compiler = {"CXX": "/gone/g++", "TORCHMEND_REPAIR": "none"}
    return {
        "toolchain": failing("toolchain", variables=no_compiler),
        "flag": failing("flag", extra_cflags=["-fno-such-flag"]),
        "compile": failing("compile", "int x = misspelt;"),
        "link": failing("link", extra_ldflags=["-lno_such_library"]),
        "load": failing("load", is_python_module=True),
        "resource": failing("resource", variables={"TORCHMEND_NO_COMPILE": "1"}),
        "inline": in_child(inline_error),
    }


def settings():
    outcomes = {}
    for number, setting in enumerate(
        [
            "TORCHMEND=on",
            "TORCHMEND=off",
            "TORCHMEND_REPAIR=none",
            "TORCHMEND_REPAIR=safe",
            "TORCHMEND_REPAIR=risky",
        ]
    ):
        name, value = setting.split("=")
        outcomes[setting] = in_child(load_text, f"set{number}", OMITS_INCLUDE, **{name: value})
    # A healthy build logs nothing, so here a warning shows that a value was not understood.
    for setting in [
        "TORCHMEND_SPEED=off",
        "TORCHMEND_SPEED=safe",
        "TORCHMEND_SPEED=max",
        "TORCHMEND_SPEED=bad",
        "TORCHMEND_NO_COMPILE=0",
        "TORCHMEND_NO_COMPILE=1",
    ]:
        name, value = setting.split("=")
        outcomes[setting] = in_child(load_text, "plain", "int x;", **{name: value})
    os.chmod(os.environ["TORCHMEND_CACHE_DIR"], 0o777)
    for value in "01":
        variables = {"TORCHMEND_CACHE_SHARED": value, "TORCHMEND_NO_COMPILE": "1"}
        outcome = in_child(load_text, "plain", "int x;", **variables)
        outcomes[f"TORCHMEND_CACHE_SHARED={value}"] = outcome["raised"] is None
    os.chmod(os.environ["TORCHMEND_CACHE_DIR"], 0o700)
    for size in ("", "4096", "3K", "3M", "3G", "3T", "bad"):
        info = command("cache", "info", "--json", TORCHMEND_CACHE_SIZE=size)
        outcomes[f"TORCHMEND_CACHE_SIZE={size}"] = info["json"]["limit"]
    for base in ("", os.path.abspath("../xdg")):
        info = command("cache", "info", "--json", TORCHMEND_CACHE_DIR="", XDG_CACHE_HOME=base)
        outcomes[f"XDG_CACHE_HOME={base}"] = info["json"]["directories"][0]
    return {**outcomes, "colour": is_coloured(), "NO_COLOR": is_coloured(NO_COLOR="1")}


def commands():
    is_on = "import sys; sys.exit(7 if 'torchmend' in sys.modules else 8)"
    lines = [
        "--version",
        "--help",
        "no-such-command",
        "doctor --json",
        "doctor",
        "explain link.log",
        "explain link.log --json",
        "--json explain link.log",
        "explain missing.log",
        "explain --code cache-miss",
        "explain --code no-such-code",
        "run",
        "run -- no-such-program",
        "cache info",
        "cache info --json",
        "cache why wkv",
        "cache why wkv --json",
        "cache why other --json",
        "cache clean --json",
        "cache clean",
    ]
    outcomes = {line: command(*line.split()) for line in lines}
    # The cache may gain folders and rename its shelves, so one of each stands for all.
    info = outcomes["cache info --json"]["json"]
    info["directories"] = info["directories"][:1]
    info["contents"] = max(info["contents"].values(), key=lambda shelf: shelf["bytes"])
    return {
        **outcomes,
        "explain -": command("explain", "-", "--json", stdin=SOURCE_LOG),
        "explain nothing": command("explain", "--json", stdin="all is well"),
        "run python": command("run", "--", sys.executable, "-c", is_on),
    }


def origin():
    import torchmend

    return torchmend.__file__


def use_everything():
    Path("link.log").write_text(LINK_LOG)
    uses = [origin, names, explaining, checking, patching, healthy, errors, settings, commands]
    return {
        **{use.__name__: in_child(use) for use in uses},
        "codes": {code: in_child(describe_code, code) for code in CODES.split()},
    }
