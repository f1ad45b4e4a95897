"""The examples and settings that end each `--help`."""

from __future__ import annotations

from .._api.settings import SETTINGS

_EXAMPLES = {
    "torchmend": {
        "torchmend run -- pip install .": "install a package, with repairs",
        "torchmend run -- python train.py": "the same as `import torchmend` in it",
        "torchmend doctor": "see whether this machine can build",
        "torchmend rebuild": "mend the packages that a new torch has broken",
        "torchmend explain build.log": "find the cause of a failed build",
        "torchmend COMMAND --help": "show one command's options",
    },
    "torchmend doctor": {
        "torchmend doctor": "check the active environment, or the project's .venv",
        "torchmend doctor --python ~/envs/nerf": "check another one",
        "torchmend doctor --json > machine.json": "keep the result for a bug report",
    },
    "torchmend explain": {
        "torchmend explain build.log": "read a saved log",
        "pip install . 2>&1 | torchmend explain": "read a command's output",
        "torchmend explain --code arch-unset": "describe the code in a message",
    },
    "torchmend run": {
        "torchmend run -- pip install -e .": "install the project in this folder",
        "torchmend run -- uv sync": "uv works too",
        "torchmend run -- python train.py": "repair the script's load() calls",
        "torchmend run --report r.json -- make": "keep what was found, as JSON",
    },
    "torchmend rebuild": {
        "torchmend rebuild --dry-run": "list what does not fit, and where it came from",
        "torchmend rebuild --yes": "build all of that again, without a question",
        "torchmend rebuild flash-attn": "build one package again",
    },
    "torchmend patch": {
        "torchmend patch": "show the edits for the last build",
        "torchmend patch | patch -p1": "apply them, in the project's folder",
    },
    "torchmend cache": {
        "torchmend cache info": "list the cached extensions",
        "torchmend cache why my_ops": "say why my_ops was built again",
    },
    "torchmend toolchain": {
        "torchmend toolchain install --dry-run": "show what is missing, and its size",
        "torchmend toolchain install --yes": "fetch it without a question",
    },
}


def examples(command: str) -> str | None:
    return _section("examples", _EXAMPLES[command]) if command in _EXAMPLES else None


def overview() -> str:
    settings = {f"{name}={each.default}": each.meaning for name, each in SETTINGS.items()}
    return "\n\n".join(
        [
            _section("examples", _EXAMPLES["torchmend"]),
            _section("settings, which are environment variables, with their defaults", settings),
            "exit status: 0 if all is fine, 1 if problems were found, 2 for wrong usage",
        ]
    )


def _section(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    return "\n".join([f"{title}:", *(f"  {left:<{width}}  {rows[left]}" for left in rows)])
