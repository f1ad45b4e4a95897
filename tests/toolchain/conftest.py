import pytest

from harness.channel import Channel


@pytest.fixture
def channel(machine):
    served = Channel().start()
    machine.env["TORCHMEND_CHANNEL"] = served.url
    yield served
    served.stop()
