"""Lists the TORCHMEND_* variables, and warns of a misspelt name or value.

The core reads the values, and takes the default for one that it does not understand. Every
`import torchmend` checks the names, so this file imports nothing until it has found a mistake.
"""

from __future__ import annotations

import os

_SWITCH = ("on", "off", "1", "0", "true", "false", "yes", "no")
# Not settings, and no mistakes: torchmend's own tests read two, and image builds pin a version.
_OTHER_NAMES = ("TORCHMEND_STACKS", "TORCHMEND_CONTRACT_PYTHON", "TORCHMEND_VERSION")


class Setting:
    def __init__(self, default: str, meaning: str, values: tuple[str, ...] = ()) -> None:
        self.default, self.meaning, self.values = default, meaning, values


SETTINGS = {
    "TORCHMEND": Setting("on", "off leaves torch unpatched", _SWITCH),
    "TORCHMEND_REPAIR": Setting(
        "safe", "which repairs to apply: none, safe or risky", ("none", "safe", "risky")
    ),
    "TORCHMEND_SPEED": Setting(
        "safe", "which speed-ups to use: off, safe or max", ("off", "safe", "max")
    ),
    "TORCHMEND_CACHE_DIR": Setting("~/.cache/torchmend", "the cache's folder"),
    "TORCHMEND_CACHE_SIZE": Setting("5G", "the cache's limit, in bytes or with K, M, G or T"),
    "TORCHMEND_CACHE_SHARED": Setting("0", "1 trusts a cache that other users can write", _SWITCH),
    "TORCHMEND_DOWNLOAD": Setting(
        "ask", "when to fetch missing tools: ask, always or never", ("ask", "always", "never")
    ),
    "TORCHMEND_CHANNEL": Setting("conda-forge", "the conda channel to fetch them from"),
    "TORCHMEND_NO_COMPILE": Setting("0", "1 makes a load() fail on a cache miss", _SWITCH),
}


def warn_of_mistakes(*, in_values: bool = True) -> None:
    """Warns once a process, and not of what `torchmend run` has warned of already."""
    for mistake in mistakes(in_values=in_values):
        from .._protocol.state import state_in
        from .notices import say_once

        if mistake not in state_in().told_mistakes:
            say_once(f"warning: {mistake}")


def mistakes(*, in_values: bool = True) -> list[str]:
    names = [name for name in os.environ if name[:1] in "Tt"]
    found = (_mistake_in(name) for name in names if in_values or name not in SETTINGS)
    return [each for each in found if each]


def nearest(word: str, choices: list[str], cutoff: float = 0.6) -> str | None:
    """The choice that was most likely meant, whatever the letter case and the separators."""
    import difflib

    by_letters = {_letters(each): each for each in choices}
    matches = difflib.get_close_matches(_letters(word), by_letters, 1, cutoff)
    return by_letters[matches[0]] if matches else None


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word)).lower()


def _mistake_in(name: str) -> str | None:
    if name in SETTINGS:
        return _bad_value(name, os.environ.get(name, ""))
    # torch's own variables share fewer letters with our name, which spares them the slow search.
    if name in _OTHER_NAMES or len(set(_letters(name)[:9]) & set("torchmend")) < 8:
        return None
    return _bad_name(name)


def _bad_name(name: str) -> str | None:
    if _letters(name).startswith("torchmend"):
        # Only the ends are compared, as the common start would make all names look alike.
        ends = {each.removeprefix("TORCHMEND"): each for each in SETTINGS}
        end = nearest(_letters(name).removeprefix("torchmend"), list(ends), cutoff=0.7)
        meant = None if end is None else ends[end]
    elif not (meant := nearest(name, list(SETTINGS), cutoff=0.88)):
        return None
    advice = f"did you mean {meant}?" if meant else "`torchmend --help` lists the settings"
    return f"{name} is not a setting, and has no effect; {advice}"


def _bad_value(name: str, given: str) -> str | None:
    setting, value = SETTINGS[name], given.strip().lower()
    if name == "TORCHMEND_CACHE_SIZE":
        is_valid, expected = _is_size(value), "a size such as 500M or 10G"
    else:
        is_valid = not setting.values or value in setting.values
        expected = f"one of {', '.join(setting.values[:4])}"
    if is_valid or not value:
        return None
    meant = nearest(value, list(setting.values))
    complaint = f"{name}={given!r} is not valid: expected {expected}; using {setting.default}"
    return f"{complaint} (did you mean {meant}?)" if meant else complaint


def _is_size(value: str) -> bool:
    unit = value.lstrip("0123456789.")
    whole, _, fraction = value.removesuffix(unit).partition(".")
    unit = unit.strip() or "b"
    power = "bkmgt".find(unit[0])
    if not whole or "." in fraction or power < 0 or unit[1:] not in ("", "b", "ib"):
        return False
    return float(whole) < 1 << (52 - 10 * power)
