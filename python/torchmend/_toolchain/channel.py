"""The conda channel that toolchains come from, reached through worker.py."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from .. import _core
from .._api.session import plain_interpreter
from .._protocol import PACKAGE
from .._protocol.state import is_core_remote, own_python

_HERE = Path(__file__).absolute().parent
_LONGEST_SILENCE = 300
# py-rattler reads only SSL_CERT_FILE. These are what users of pip and conda have set.
_CERTIFICATES = ("CONDA_SSL_VERIFY", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class FetchError(Exception):
    """A toolchain cannot be installed or removed. The text says why, in one line."""


@dataclass(frozen=True)
class Package:
    file: str
    size: int
    licence: str
    folder: str  # inside the toolchain

    @property
    def label(self) -> str:
        return " ".join(self.file.rsplit("-", 2)[:2])


def _location() -> str:
    named = os.environ.get("TORCHMEND_CHANNEL", "").strip().strip("\"'") or "conda-forge"
    if "://" in named or named == "conda-forge":
        return named
    # Any other bare name would be taken for somebody's channel on the public server.
    folder = Path(named).expanduser().absolute()
    if not (folder / "noarch").is_dir():
        raise FetchError(
            f"TORCHMEND_CHANNEL must be a URL, or a channel's folder with noarch/ and "
            f"{_core.CONDA_PLATFORM}/ inside; {folder} is neither"
        )
    return folder.resolve().as_uri()


def without_secrets(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|(?<=/)t/[^/\s]+/", "", text)


def _credentials_in(location: str) -> dict[str, object]:
    """The URL's password or token, as an entry of py-rattler's credentials file."""
    url = urlsplit(location)
    if url.username:
        pair = {"username": unquote(url.username), "password": unquote(url.password or "")}
        return {url.hostname or "": {"BasicHTTP": pair}}
    token = re.match(r"/t/([^/]+)/", url.path)
    return {url.hostname or "": {"CondaToken": token[1]}} if token and url.hostname else {}


def channel_name() -> str:
    return re.sub(r"(?<=://)(?:[^/]*@)?([^/]+)(/t/[^/]+(?=/))?", r"\1", _location(), count=1)


class Channel:
    def __init__(self, index_folder: str, site: Path) -> None:
        """`site` is the folder that holds py-rattler."""
        environment = dict(os.environ)
        for name in _CERTIFICATES:
            if os.path.isfile(environment.get(name, "")):
                environment.setdefault("SSL_CERT_FILE", environment[name])
        # A password reaches the worker through its input alone.
        environment.pop("TORCHMEND_CHANNEL", None)
        arguments = (channel_name(), _core.CONDA_PLATFORM, index_folder, site)
        # A py-rattler that is installed beside torchmend may not suit a Python of another version.
        is_for_own = is_core_remote() and site == Path(PACKAGE).parent
        self._worker = subprocess.Popen(
            [
                own_python() if is_for_own else plain_interpreter() or "python3",
                "-I",
                _HERE / "worker.py",
                *arguments,
            ],
            env=environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the parent, which then ends the worker and clears up.
            start_new_session=True,
        )
        if credentials := _credentials_in(_location()):
            self._request("log_in", credentials=credentials)

    def close(self) -> None:
        with self._worker:
            self._worker.kill()

    def versions(self) -> dict[str, list[str]]:
        return dict(self._request("versions", names=_core.packages_to_look_up()))

    def choose(self, download: _core.Download) -> list[Package]:
        if download.obstacle:
            raise FetchError(
                f"{channel_name()} cannot supply {download.label}: {download.obstacle}"
            )
        packages: dict[tuple[str, str], Package] = {}
        for each in download.sets:
            chosen = self._request(
                "choose",
                specs=each.specs,
                dependencies=each.dependencies,
                is_optional=each.is_optional,
                cuda=download.cuda,
            )
            for fields in chosen:
                packages[each.folder, fields["file"]] = Package(**fields, folder=each.folder)
        return list(packages.values())

    def install(
        self, packages: list[Package], folder: str, unpacked: str, progress: Callable[[int], None]
    ) -> None:
        """`progress` gets the number of bytes that have come."""
        done = 0
        for inner in dict.fromkeys(each.folder for each in packages):
            group = [each for each in packages if each.folder == inner]
            files, place = [each.file for each in group], os.path.join(folder, inner)
            self._request("install", progress, done, files=files, folder=place, unpacked=unpacked)
            done += sum(each.size for each in group)
            progress(done)

    def _request(
        self,
        action: str,
        progress: Callable[[int], None] | None = None,
        earlier_bytes: int = 0,
        **arguments: object,
    ) -> Any:
        requests, replies = self._worker.stdin, self._worker.stdout
        assert requests and replies
        with contextlib.suppress(BrokenPipeError):
            requests.write(json.dumps({"action": action, **arguments}).encode() + b"\n")
        reason = f"nothing came for {_LONGEST_SILENCE} seconds"
        listener = select.poll()
        listener.register(replies)
        while listener.poll(_LONGEST_SILENCE * 1000):
            reply = json.loads(replies.readline() or '{"error": "the download was ended"}')
            if "result" in reply:
                return reply["result"]
            if "error" in reply:
                reason = without_secrets(" ".join(reply["error"].split()))
                break
            if progress:
                progress(earlier_bytes + reply["received"])
        raise FetchError(f"cannot fetch from {channel_name()}: {reason}")
