"""Fetches what is missing into a staging folder, tries it there, and then publishes it."""

from __future__ import annotations

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import _core
from .._api.notices import Console, say
from . import cutlass, solver, trial
from . import folder as toolchains
from .channel import Channel, FetchError, Package, channel_name

LICENCE = (
    "NVIDIA's packages come under NVIDIA's licence, which you accept by fetching them: "
    "https://docs.nvidia.com/cuda/eula/"
)
# Measured: gcc, which unpacks worst, grows a little over fourfold.
_GROWTH = 5


@dataclass(frozen=True)
class Order:
    download: _core.Download
    packages: list[Package]

    @property
    def has_nvidia_licence(self) -> bool:
        return any("NVIDIA" in package.licence for package in self.packages)


def size_of(orders: list[Order]) -> int:
    return sum(package.size for order in orders for package in order.packages)


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB" if size >= 10e6 else f"{size / 1e6:.1f} MB"


def rough_order(missing: _core.MissingTools, folder: Path) -> str:
    """What would be fetched, as far as that is known without the network."""
    parts = []
    if missing.uses_channel:
        extra = ", and a g++ if none here works with nvcc," if missing.includes_cuda else ""
        parts += [] if solver.find(folder) else [f"{solver.LABEL} from your package index"]
        parts += [f"about {missing.rough_megabytes} MB{extra} from {channel_name()}"]
    if missing.includes_cutlass:
        parts += [f"{cutlass.LABEL} from your package index"]
    return f"{', and then '.join(parts)} into {folder}"


@dataclass
class Installer:
    session: _core.Session
    with_cuda: bool
    # Asked before anything is written, and again if the new tools turn out to need more.
    approves: Callable[[list[Order]], bool]
    installed: list[str] = field(default_factory=list)  # the names of the new toolchains
    _passed_over: dict[str, str] = field(default_factory=dict)  # labels, by toolchain

    def missing(self, staging: Path | None = None) -> _core.MissingTools:
        self.session.look_again(str(staging) if staging else None)
        missing = self.session.missing_tools(self.with_cuda)
        if missing.obstacle:
            raise FetchError(f"{missing.label} cannot be fetched: {missing.obstacle}")
        return missing

    def run(self) -> bool:
        """False if the user declines. Raises FetchError, and then has installed no toolchain.

        `approves` is not asked about py-rattler or CUTLASS, so those need consent first.
        """
        if self.missing().uses_channel:
            with self._channel() as channel:
                # Nobody is kept waiting while the question is open.
                orders = self._orders(channel, None)
                if orders and not self.approves(orders):
                    return False
                if not self._install(channel, {order.download.name for order in orders}):
                    return False
        self._add_cutlass()
        return True

    def run_unasked(self) -> None:
        """Takes the lock first, so that of many ranks only one reads the channel."""
        if self.missing().uses_channel:
            with self._channel() as channel:
                self._install(channel, set())
        self._add_cutlass()

    def _add_cutlass(self) -> None:
        try:
            if self.session.missing_cutlass():
                self.installed += cutlass.fetch(self.session)
        except FetchError as error:
            if not self.installed:
                raise
            say(f"warning: CUTLASS is left out: {error}")

    @contextlib.contextmanager
    def _channel(self) -> Iterator[Channel]:
        site = solver.provide(Path(self.session.toolchains_folder()))
        try:
            with tempfile.TemporaryDirectory(dir=self.session.work_folder()) as index:  # noqa: SIM117
                with contextlib.closing(Channel(index, site)) as channel:
                    yield channel
        except OSError as error:
            raise FetchError(f"cannot start the download: {error}") from error
        finally:
            self.session.look_again(None)

    def _orders(self, channel: Channel, staging: Path | None) -> list[Order]:
        missing = self.missing(staging)
        if not missing.uses_channel:
            return []
        orders = []
        for download in self.session.plan_downloads(missing, channel.versions()):
            if download.name in self._passed_over:
                continue
            try:
                self._check_is_new(download, staging)
                orders.append(Order(download, channel.choose(download)))
            except FetchError as error:
                # What one build once wanted must not stand in the way of what all builds need.
                if not download.is_noted:
                    raise
                say(f"warning: {download.label} is left out: {error}")
                self._passed_over[download.name] = download.label
                self.session.forget_need(download)
        return orders

    def _check_is_new(self, download: _core.Download, staging: Path | None) -> None:
        if not download.name:
            return
        if staging and (staging / download.name).exists():
            raise FetchError(f"{download.name} was fetched, but gives no usable {download.label}")
        for each in self.session.toolchains():
            if each["name"] == download.name:
                raise FetchError(
                    f"{each['path']} gives no usable {download.label}"
                    f"{': ' if each['problem'] else ''}{each['problem'] or ''}; to fetch it anew, "
                    f"first run: torchmend toolchain remove {download.name}"
                )
        if (other := Path(self.session.toolchains_folder(), download.name)).exists():
            raise FetchError(f"{other} is in the way, and is no toolchain")

    def _install(self, channel: Channel, approved: set[str]) -> bool:
        folder = Path(self.session.toolchains_folder())
        with contextlib.ExitStack() as stack:
            stack.enter_context(toolchains.explained(folder))
            stack.enter_context(toolchains.locked(folder, shares_failure=True))
            staging = stack.enter_context(toolchains.staging_in(folder))
            # The worker must have stopped writing before the staging folder is removed.
            stack.callback(channel.close)
            return self._stage_and_publish(channel, staging, approved)

    def _stage_and_publish(self, channel: Channel, staging: Path, approved: set[str]) -> bool:
        staged: list[Order] = []
        variables: dict[str, str] = {}
        # Another process may have fetched it all by now. And only a fetched nvcc can tell whether
        # it works with the compilers here, so the question is put again after each fetch.
        while orders := self._orders(channel, staging):
            if not ({order.download.name for order in orders} <= approved or self.approves(orders)):
                return False
            variables.update(self._fetch(channel, orders, staging))
            staged += orders
        if staged:
            self._try(variables, staging)
        elif self._passed_over:
            raise FetchError(
                f"{channel_name()} cannot supply {', '.join(self._passed_over.values())}"
            )
        for order in staged:
            toolchains.publish(staging / order.download.name, staging.parent)
        self.installed = [order.download.name for order in staged]
        return True

    def _fetch(self, channel: Channel, orders: list[Order], staging: Path) -> dict[str, str]:
        needed, free = _GROWTH * size_of(orders), shutil.disk_usage(staging).free
        if free < needed:
            raise FetchError(
                f"{staging.parent} has {megabytes(free)} free, and about {megabytes(needed)} are "
                "needed; make room, or set XDG_DATA_HOME to another disk"
            )
        variables: dict[str, str] = {}
        for order in orders:
            toolchain = staging / order.download.name
            with contextlib.closing(_Progress(order)) as progress:
                channel.install(
                    order.packages, str(toolchain), str(staging / ".unpacked"), progress
                )
            labels = [package.label for package in order.packages]
            variables.update(self.session.finish_toolchain(order.download, str(toolchain), labels))
            toolchains.close_to_others(toolchain)
        return variables

    def _try(self, variables: dict[str, str], staging: Path) -> None:
        verdict = trial.run_on_new_tools(self.session, self.with_cuda, variables, str(staging))
        if not verdict["ok"]:
            messages = [each["message"] for each in verdict["diagnostics"]]
            reason = verdict.get("crash") or next(iter(messages), "it gave a wrong result")
            raise FetchError(f"a trial build with the new tools failed, so none was kept: {reason}")


class _Progress:
    """A bar on a terminal, and a line at each quarter elsewhere."""

    _WIDTH = 24

    def __init__(self, order: Order) -> None:
        self._name, self._size = order.download.name, max(size_of([order]), 1)
        self._console, self._quarters = Console(), 0
        say(f"fetching {self._name} from {channel_name()}, {megabytes(self._size)}")

    def __call__(self, received: int) -> None:
        share = min(received / self._size, 1)
        if sys.stderr is not None and sys.stderr.isatty():
            bar = "#" * int(share * self._WIDTH)
            self._console.progress(f"{self._name} [{bar:<{self._WIDTH}}] {share:.0%}".encode())
        elif int(share * 4) > self._quarters:
            self._quarters = int(share * 4)
            say(f"{self._name}: {25 * self._quarters}%")

    def close(self) -> None:
        self._console.progress(b"")
