"""A program that was written for the release gives the same with today's code."""

import json
import shutil
from pathlib import Path

from harness import tool

# Wording may improve, and these differ from run to run, so only their types must stay.
PROSE = {"message", "description", "help", "evidence", "permanent_fix", "advice", "reason", "label"}
VARYING = {"log", "log_path", "torchmend", "built_at", "bytes", "items", "freed_bytes"}
UNPINNED = PROSE | VARYING | {"reasons", "stdout", "stderr"}
ERRORS = {"ToolchainError", "FlagError", "CompileError", "LinkError", "LoadError", "ResourceError"}


def differences(old, new, path=()):
    """Where `new` breaks a program that relies on `old`. It may have further keys."""
    where = " > ".join(map(str, path))
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key == "help" and old.get("code") == "source-error" and new.get(key, "") is None:
                continue  # a mistake has help only if the compiler suggests something
            if key in new:
                yield from differences(value, new[key], (*path, key))
            else:
                yield f"{where}: {key} is gone"
    elif path[-1] in UNPINNED:
        if old and not (new and type(new) is type(old)):
            yield f"{where}: {old!r} became {new!r}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, (*path, index))
    elif old != new or type(old) is not type(new):
        yield f"{where}: {old!r} became {new!r}"


def use_everything(machine, env):
    shutil.copy(Path(__file__).with_name("surface.py"), machine.project)
    machine.add_gpu(80)
    script = "import setuptools, torch, surface\nresult = surface.use_everything()"
    # The program forks, which is safe only with one thread.
    result = machine.python(script, stock=True, env={"OMP_NUM_THREADS": "1", **env}).result
    return json.loads(json.dumps(result).replace(str(machine.root), "<machine>"))


def test_the_released_surface_is_unchanged(new_machine):
    released = use_everything(new_machine(), {"PYTHONPATH": tool("release")})
    today = use_everything(new_machine(), {})
    assert Path(released.pop("origin")).is_relative_to(tool("release"))
    assert not Path(today.pop("origin")).is_relative_to(tool("release"))

    # Two runs that fail alike would be equal too.
    kinds = [outcome["raised"]["is"] for outcome in released["errors"].values()]
    assert {name for name in ERRORS if any(kind[name] for kind in kinds)} == ERRORS
    assert released["patching"]["on"]["report"]["repairs"][0]["outcome"] == "applied"
    assert released["commands"]["doctor --json"]["json"]["ok"]

    assert list(differences(released, today)) == []


def test_only_additions_and_new_wording_pass():
    old = {"code": "a", "message": "words", "repairs": [{"ok": True}]}
    assert not list(differences(old, {**old, "message": "better words", "added": 1}))
    for change in ({"code": "b"}, {"message": None}, {"repairs": []}, {"repairs": [{"ok": 1}]}):
        assert list(differences(old, {**old, **change}))
    assert list(differences(old, {"code": "a"}))
