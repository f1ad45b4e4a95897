"""The three ways in which a build can end. `arguments` are those of `Machine.load`."""


def assert_repaired(machine, stock_says, code, **arguments):
    """Stock torch fails with that text; torchmend repairs it, says so, and the module works."""
    machine.load(stock=True, **arguments).failed_with(stock_says)
    run = machine.load(**arguments).succeeded()
    assert code in run.repairs, run
    assert code in run.notices, run
    return run


def assert_healthy(machine, **arguments):
    """The module works, and torchmend neither repaired nor printed anything."""
    run = machine.load(**arguments).succeeded()
    assert run.report["ok"], run
    assert run.report["repairs"] == [], run
    assert "torchmend:" not in run.output, run
    return run


def assert_refused(machine, code, **arguments):
    """torchmend raises a BuildError with that code, and a message that fits a screen."""
    run = machine.load(**arguments)
    assert "BuildError" in run.error["types"], run
    assert run.error["code"] == code, run
    assert len(run.error["text"].splitlines()) <= 25, run
    return run
