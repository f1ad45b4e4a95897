"""Fetches that go wrong: each gives a clear error and leaves nothing, and the next one works."""

import base64
import shutil
import signal

import pytest

from harness import tool
from harness.channel import Channel
from harness.stacks import STACKS
from harness.toolchains import INSTALL, install, leftovers, remove_python_headers

WHOLE = ["python3.11-headers"]


@pytest.fixture(autouse=True)
def _without_python_h(machine):
    remove_python_headers(machine)


def assert_fails_cleanly(machine, text, **env):
    run = install(machine, "--yes", env=env).failed_with(text)
    assert run.status == 1
    assert run.stderr.splitlines()[-1].startswith("torchmend: error: ")
    assert "Traceback" not in run.output
    assert leftovers(machine) == []
    return run


def assert_works(machine, **env):
    install(machine, "--yes", env=env).succeeded()
    assert leftovers(machine) == WHOLE


@pytest.mark.wide
def test_a_killed_or_interrupted_fetch(machine, channel):
    channel.may_finish.clear()
    for number in (signal.SIGINT, signal.SIGKILL):
        channel.is_halfway.clear()
        run = machine.start_command("env", "--default-signal=INT", *INSTALL, "--yes")
        run.wait_until(channel.is_halfway.is_set)
        run.process.send_signal(number)
        assert run.wait().status != 0
        assert [name[:9] for name in leftovers(machine)] == [".staging-"] * (
            number == signal.SIGKILL
        )
    channel.may_finish.set()
    assert_works(machine)


def test_a_damaged_package(machine, channel):
    channel.damages = True
    assert_fails_cleanly(machine, f"cannot fetch from {channel.url}")
    channel.damages = False
    assert_works(machine)


def test_a_damaged_package_in_a_folder(machine):
    copy = machine.root / "my channel"
    shutil.copytree(tool("channel"), copy, ignore=shutil.ignore_patterns("*.conda"))
    (package,) = tool("channel").glob("linux-64/python-*")
    (copy / "linux-64" / package.name).write_bytes(package.read_bytes() + b"!")
    assert_fails_cleanly(
        machine, "its checksum is not the index's", TORCHMEND_CHANNEL="../my channel"
    )
    assert_fails_cleanly(machine, "must be a URL, or a channel's folder", TORCHMEND_CHANNEL="typo")


@pytest.mark.wide
def test_an_unreachable_channel_and_a_proxy(machine, channel):
    gone = Channel()
    gone.server_close()
    secret = gone.url.replace("//", "//me:secret@")
    run = assert_fails_cleanly(machine, f"cannot fetch from {gone.url}", TORCHMEND_CHANNEL=secret)
    assert "secret" not in run.output
    assert_works(machine, TORCHMEND_CHANNEL=gone.url, http_proxy=channel.url)
    assert all(gone.url in request for request in channel.requests)


@pytest.mark.wide
def test_a_certificate_of_the_users_own(machine):
    served = Channel()
    authority = served.use_tls(machine.folder("tls"))
    machine.env["TORCHMEND_CHANNEL"] = served.start().url
    try:
        assert_fails_cleanly(machine, "certificate")
        assert_works(machine, REQUESTS_CA_BUNDLE=authority)
    finally:
        served.stop()


def test_a_full_disk_and_an_unwritable_folder(machine, channel):
    small, locked = machine.root / "small", machine.root / "locked"
    machine.mount_tmpfs(small, size="20m")
    machine.mount_tmpfs(locked, "ro")
    assert_fails_cleanly(machine, "make room, or set XDG_DATA_HOME", XDG_DATA_HOME=small)
    assert_fails_cleanly(machine, "Read-only file system", XDG_DATA_HOME=locked)
    assert channel.packages == []


@pytest.mark.wide
def test_tools_that_fail_their_trial_are_not_kept(machine, channel):
    broken = machine.write("../broken/Python.h", "#error no good").parent
    assert_fails_cleanly(machine, "a trial build with the new tools failed", CPATH=broken)


@pytest.mark.parametrize("rattler", ["newest", pytest.param("0.25", marks=pytest.mark.wide)])
def test_a_channels_password_is_used_and_kept_nowhere(machine, channel, rattler):
    if rattler == "0.25":  # the last for Python 3.9, which stores each package's whole URL
        (old,) = STACKS["torch231"].site_packages.glob("py_rattler-0.25.*")
        machine.bind(old.with_name("rattler"), machine.stack.site_packages / "rattler")
        del machine.env["CUDA_HOME"]  # a toolkit keeps its packages' records
    channel.password = "Basic " + base64.b64encode(b"me:hunter2").decode()
    secret = channel.url.replace("//", "//me:hunter2@")
    run = install(machine, "--yes", env={"TORCHMEND_CHANNEL": secret}).succeeded()
    files = [each for each in machine.root.rglob("*") if each.is_file() and each.name != "job.json"]
    assert [each.name for each in files if b"hunter2" in each.read_bytes()] == []
    assert "hunter2" not in str(run.processes)
