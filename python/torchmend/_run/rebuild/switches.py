"""Remembers how `run` saw a package installed, so that `rebuild` can do the same.

No secret may be stored, and none can be told by its looks. So a value is kept only if it has the
form of a switch. Of any other, only the name is kept.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ... import _core
from ..installers.installed import canonical, is_local_build, site_of
from ..installers.invocation import AS_LINES, Invocation
from . import folder

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# These are switches of any project, though its files do not mention them.
_OF_EVERY_BUILD = re.compile(
    r"TORCH_CUDA_ARCH_LIST|CMAKE_ARGS|SKBUILD_CMAKE_\w+|(PIP|UV)_NO_(BUILD_ISOLATION|INDEX)"
)
_OF_INDEXES = re.compile(r"(PIP|UV)_((EXTRA_)?INDEX_URL|(DEFAULT_)?INDEX|FIND_LINKS)")
# These describe the machine or the earlier torch's tools, so today's values hold.
_OF_THE_MACHINE = re.compile(
    r"PATH|HOME|USER|PWD|SHELL|TERM|LANG|TMPDIR|CC|CXX|CUDACXX|CUDAHOSTCXX|MAX_JOBS|\w*FLAGS"
    r"|CUDA_(HOME|PATH|ROOT|VERSION|VISIBLE_DEVICES)|(LD_|CONDA_|VIRTUAL_|PYTHON|TORCHMEND)\w*"
)
_SECRET = re.compile(r"token|secret|pass|pwd|key|auth|cred|\bpin\b", re.IGNORECASE)
_WORD_OF_SWITCH = re.compile(
    r"|true|false|on|off|yes|no|y|n|all|auto|none|native|cpu|cuda|release|debug"
    r"|(sm_|compute_)?\d{1,3}(\.\d{1,2})?[af]?(\+PTX|-real|-virtual)?|(--|-[DU])[a-z_][\w-]{0,40}",
    re.IGNORECASE,
)
# Some indexes take a token as a part of the path, so that may hold only the words of public ones.
_WORD_OF_PATH = (
    r"simple|pypi|whl|wheels?|dist|packages|links|index|html|nightly|test|stable"
    r"|torch|cpu|(torch|cu|cuda|rocm)?\d{1,3}"
)
_PLAIN_URL = re.compile(rf"\w+://[\w.:\[\]-]*(/(({_WORD_OF_PATH})(\b|_)([.+-]|%2B)?){{0,8}})*")


@dataclass
class Switches:
    version: str = ""
    indexes: list[str] = field(default_factory=list)  # the installer's options that name them
    options: list[str] = field(default_factory=list)  # those that say how to build
    variables: dict[str, str] = field(default_factory=dict)
    hashes: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)  # the names of values that were not kept
    private_hosts: list[str] = field(default_factory=list)  # of indexes that were not kept


def remember(package: Distribution, installer: Invocation, mentioned: Sequence[str] | None) -> None:
    """`mentioned` are the variables that its project names, or None if it was not built."""
    if mentioned is None and is_local_build(package) and recall(package).version == package.version:
        return  # the installer has cached the build that is remembered
    name, kept = canonical(package.metadata["Name"]), Switches(package.version)
    _add_indexes(kept, installer)
    _add_options(kept, installer, name)
    for variable, value in installer.variables.items():
        is_projects = variable in (mentioned or ()) and not _OF_THE_MACHINE.fullmatch(variable)
        if _OF_INDEXES.fullmatch(variable):
            if places := _plain_places(kept, value.split(), installer):
                kept.variables[variable] = " ".join(places)
        elif is_projects or _OF_EVERY_BUILD.fullmatch(variable):
            if _is_switch(variable, value):
                kept.variables[variable] = value
            else:
                kept.withheld.append(variable)
    with contextlib.suppress(OSError):
        # Under `sudo -E`, a new ~/.local would belong to root, and lock its user out.
        if os.environ.get("XDG_DATA_HOME") or os.stat(os.getenv("HOME", "")).st_uid == os.geteuid():
            folder.make(site_of(package))
            folder.write(_file_of(package), asdict(kept))


def recall(package: Distribution) -> Switches:
    """Empty unless `run` saw this version installed."""
    with contextlib.suppress(OSError):
        known = folder.read(_file_of(package))
        if str(known.get("version")).partition("+")[0] == package.version.partition("+")[0]:
            names = [each.name for each in fields(Switches) if each.name in known]
            return Switches(**{name: known[name] for name in names})
    return Switches()


def _file_of(package: Distribution) -> Path:
    name = canonical(package.metadata["Name"])
    return folder.folder_for(site_of(package)) / "switches" / f"{name}.json"


def _is_switch(name: str, value: str) -> bool:
    words = re.split(r"[\s;,=]+", value)
    return not _SECRET.search(f"{name} {value}") and all(
        _WORD_OF_SWITCH.fullmatch(each) or (os.path.isabs(each) and os.path.exists(each))
        for each in words
    )


def _add_options(kept: Switches, installer: Invocation, name: str) -> None:
    unisolated = map(canonical, installer.uv_values("--no-build-isolation-package"))
    if "--no-build-isolation" in installer.arguments or name in unisolated:
        kept.options.append("--no-build-isolation")
    for setting in installer.values("--config-settings", "--config-setting", "-C"):
        key, _, value = setting.partition("=")
        if _is_switch(key, value):
            kept.options.append(f"--config-settings={setting}")
        else:
            kept.withheld.append(f"the config setting {key}")
    for line in installer.hashed_lines():
        if canonical(re.split(r"[^\w.-]", line)[0]) == name:
            kept.hashes += re.findall(r"--hash[= ]\s*(\w+:\w+)", line)


def _add_indexes(kept: Switches, installer: Invocation) -> None:
    for option, value in _index_options(installer):
        if option == "--no-index":
            kept.indexes.append(option)
        elif option in AS_LINES:
            places = _plain_places(kept, [value], installer)
            kept.indexes += [f"{AS_LINES[option]}={each}" for each in places]


def _index_options(installer: Invocation) -> Iterator[tuple[str, str]]:
    """From its arguments and its files of requirements, each with the word that follows it."""
    words, lines = installer.index_options()
    yield from zip(words, [*words[1:], ""])
    for line in lines:
        option, *value = re.split(r"[=\s]\s*", line, maxsplit=1)
        yield option, "".join(value)


def _plain_places(kept: Switches, places: list[str], installer: Invocation) -> list[str]:
    """The folders, and the URLs with no room for a secret. Of the others it notes the host."""
    plain = []
    for place in (re.sub(r"^[\w-]+=", "", each) for each in places):  # uv can name an index
        if "://" not in place:
            plain.append(os.path.join(installer.directory, place))
        elif place.startswith("file://") or _PLAIN_URL.fullmatch(place):
            plain.append(place)
        else:
            host = urlsplit(_core.without_passwords(place)).hostname
            # A slash in a password would make the user's name look like the host.
            is_sure = "@" not in place.partition("://")[2].partition("/")[2]
            kept.private_hosts.append(host if host and is_sure else "")
    return plain
