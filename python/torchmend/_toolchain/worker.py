"""`worker.py CHANNEL PLATFORM INDEX_FOLDER SITE`: runs py-rattler in a process of its own.

py-rattler starts threads and needs an event loop, and a build may be in a notebook or about to
fork. Requests and replies are lines of JSON. It ends when its parent closes stdin or dies. SITE is
the folder that holds py-rattler.
"""

from __future__ import annotations

import asyncio
import ctypes
import hashlib
import importlib
import json
import os
import queue
import sys
import threading
import urllib.parse
import urllib.request
from typing import Any

Json = dict[str, Any]

_printing = threading.Lock()


def _reply(**message: object) -> None:
    with _printing:
        print(json.dumps(message), flush=True)


class _Reporter:
    """Tells the parent how many bytes have come. py-rattler calls it from several threads."""

    def __init__(self) -> None:
        self._received: dict[int, int] = {}

    def __getattr__(self, event: str) -> Any:
        return lambda *arguments: 0

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download: int, progress: int, total: int | None) -> None:
        if progress - self._received.get(download, 0) >= 1 << 18:
            self._received[download] = progress
            _reply(received=sum(list(self._received.values())))


class _Worker:
    def __init__(self, channel: str, platform: str, index_folder: str) -> None:
        # Imported by name, since the type checker's environment does not hold it.
        self._rattler = importlib.import_module("rattler")
        self._client = self._rattler.Client.default_client()
        self._gateway = self._rattler.Gateway(cache_dir=index_folder, client=self._client)
        self._channels, self._platforms = [channel], [platform, "noarch"]
        self._chosen: Json = {}

    async def _query(self, spec: str) -> list[Any]:
        found = await self._gateway.query(self._channels, self._platforms, [spec], recursive=False)
        wanted = self._rattler.MatchSpec(spec)
        return [record for records in found for record in records if wanted.matches(record)]

    async def versions(self, names: list[str]) -> Json:
        return {name: [str(each.version) for each in await self._query(name)] for name in names}

    def _is_for(self, record: Any, cuda: str) -> bool:
        pins = [
            each.partition(" ")[2] for each in record.depends if each.startswith("cuda-version ")
        ]
        return not cuda or all(
            self._rattler.VersionSpec(pin).matches(self._rattler.Version(cuda)) for pin in pins
        )

    async def choose(
        self, specs: list[str], dependencies: str | None, is_optional: bool, cuda: str
    ) -> list[Json]:
        records = []
        if dependencies is not None:
            machine = self._rattler.VirtualPackage.detect()
            solution = await self._rattler.solve(
                self._channels, specs, self._gateway, self._platforms, virtual_packages=machine
            )
            records = [each for each in solution if each.name.normalized.startswith(dependencies)]
        for spec in specs if dependencies is None else []:
            found = [each for each in await self._query(spec) if self._is_for(each, cuda)]
            if found:
                records.append(max(found, key=lambda each: (each.version, each.build_number)))
            elif not is_optional:
                raise LookupError(f"it has no {spec}" + (f" for CUDA {cuda}" if cuda else ""))
        self._chosen.update({each.file_name: each for each in records})
        return [
            {"file": each.file_name, "size": each.size or 0, "licence": each.license or ""}
            for each in records
        ]

    async def install(self, files: list[str], folder: str, unpacked: str) -> None:
        records = [self._chosen[file] for file in files]
        for record in records:
            _check_digest(record)
        await self._rattler.install(
            records,
            folder,
            cache_dir=unpacked,
            execute_link_scripts=False,
            client=self._client,
            reporter=_Reporter(),
        )


def _check_digest(record: Any) -> None:
    """py-rattler verifies what it downloads, but neither a local file nor one without a digest."""
    if record.sha256 is None:
        raise ValueError(f"the index has no SHA-256 checksum for {record.file_name}")
    url = urllib.parse.urlsplit(record.url)
    if url.scheme != "file":
        return
    digest = hashlib.sha256()
    with open(urllib.request.url2pathname(url.path), "rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    if digest.digest() != record.sha256:
        raise ValueError(f"{record.file_name} is damaged: its checksum is not the index's")


def _log_in(credentials: Json) -> None:
    """Passes the password in a file in memory, since py-rattler saves a channel's URL on disk."""
    descriptor = ctypes.CDLL(None).memfd_create(b"credentials", 0)  # conda's `os` lacks it
    os.write(descriptor, json.dumps(credentials).encode())
    os.environ["RATTLER_AUTH_FILE"] = f"/proc/self/fd/{descriptor}"
    _reply(result=None)


def _listen(requests: queue.Queue[Json]) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    os._exit(0)


def main(channel: str, platform: str, index_folder: str, site: str) -> None:
    sys.path.insert(0, site)
    requests: queue.Queue[Json] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    worker = None
    while request := requests.get():
        try:
            if request["action"] == "log_in":
                _log_in(request["credentials"])
                continue
            worker = worker or _Worker(channel, platform, index_folder)
            _reply(result=asyncio.run(getattr(worker, request.pop("action"))(**request)))
        except ImportError as error:
            _reply(error=f"the py-rattler in {site} is broken, so remove it: {error}")
        except Exception as error:
            _reply(error=str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
