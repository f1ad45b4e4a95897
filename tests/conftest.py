"""The fixtures `stack`, `machine` and `new_machine`, and the choice of test target."""

import itertools
import shutil
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness.machine import Machine  # noqa: E402
from harness.shared_fixtures import SharedFixtures  # noqa: E402
from harness.stacks import STACKS  # noqa: E402

# Tests with one of these markers run only when that target is asked for. Of two markers, the
# one that comes first here counts.
TARGETS = (
    "wide",
    "advice",
    "clients",
    "downloads",
    "packaging",
    "originals",
    "stress",
    "windows",
    "nfs",
    "aarch64",
    "gpu",
)


def pytest_addoption(parser):
    parser.addoption("--target", choices=TARGETS, help="run only the tests with this marker")


def pytest_configure(config):
    # `&` and nohup make a process ignore these, and jobs would inherit that but not a handler.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    config.addinivalue_line("markers", "stacks(*names): run on these stacks; the default is newest")
    config.addinivalue_line("markers", "both_stacks: run on the newest torch and on 2.3.1")
    config.addinivalue_line("markers", "wide_stacks(*names): with --target=wide, run on these too")
    for target in TARGETS:
        config.addinivalue_line("markers", f"{target}: runs only with --target={target}")


def pytest_generate_tests(metafunc):
    if "stack" not in metafunc.fixturenames:
        return
    names = ["newest"]
    if marker := metafunc.definition.get_closest_marker("stacks"):
        names = marker.args
    elif metafunc.definition.get_closest_marker("both_stacks"):
        names = ["newest", "torch231"]
    stacks = [pytest.param(STACKS[name], id=name) for name in names]
    if marker := metafunc.definition.get_closest_marker("wide_stacks"):
        wide = [name for name in marker.args if name not in names]
        stacks += [pytest.param(STACKS[name], id=name, marks=pytest.mark.wide) for name in wide]
    metafunc.parametrize("stack", stacks)


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        target = next((name for name in TARGETS if item.get_closest_marker(name)), None)
        return target == config.getoption("--target")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def shared_fixtures(tmp_path_factory):
    shared_fixtures = SharedFixtures(tmp_path_factory.mktemp("shared"))
    yield shared_fixtures
    shared_fixtures.close()


@pytest.fixture
def new_machine(stack, shared_fixtures, tmp_path_factory, request):
    """Makes further machines, which share nothing with each other."""
    # Not named after the test: torch drops its own flags if a path holds the text "arch".
    root = tmp_path_factory.mktemp("machine")
    machines, numbers = [], itertools.count()
    failures_before = request.session.testsfailed

    def make():
        machines.append(Machine(stack, root / str(next(numbers)), shared_fixtures))
        return machines[-1]

    yield make
    for machine in machines:
        machine.close()
    if request.session.testsfailed == failures_before:
        shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def machine(new_machine):
    return new_machine()
