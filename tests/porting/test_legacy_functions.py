"""The port of legacy autograd functions gives the values and gradients of plain torch."""

import pytest

POWER = """
from torch.autograd import Function

# Keeps one input as a saved tensor, and one as an attribute.
class Power(Function):
    def __init__(self, exponent):
        super(Power, self).__init__()
        self.exponent = exponent

    def forward(self, base, factor):
        self.save_for_backward(base)
        self.factor = factor
        signs = base.sign()
        self.mark_non_differentiable(signs)
        return base**self.exponent * factor, signs

    def backward(self, gradient, _):
        (base,), (for_base, for_factor) = self.saved_tensors, self.needs_input_grad
        slope = self.exponent * base ** (self.exponent - 1) * self.factor
        return (
            gradient * slope if for_base else None,
            gradient * base**self.exponent if for_factor else None,
        )

class Negative(Function):
    def forward(self, x): return -x
    def backward(self, gradient): return -gradient

def negative(x): return Negative()(x)
"""
# One instance serves several calls before any backward().
COMPARE = """
import random, torch, op
torch.manual_seed(0)
for seed in range(20):
    draw = random.Random(seed)
    power = op.Power(draw.randint(1, 4))
    inputs = [torch.randn(5, requires_grad=draw.random() < 0.7 or i == 0) for i in range(4)]
    pairs = [draw.sample(inputs, 2) for _ in range(3)] + [inputs[:2]]
    found = op.negative(sum(power(*pair)[0] for pair in pairs))
    expected = -sum(base**power.exponent * factor for base, factor in pairs)
    torch.testing.assert_close(found, expected)
    assert power.factor is inputs[1] and not power(*pairs[0])[1].requires_grad
    wanted = [each for each in inputs if each.requires_grad]
    gradients = (torch.autograd.grad(e.sum(), wanted, allow_unused=True) for e in (found, expected))
    torch.testing.assert_close(*gradients)
"""


@pytest.mark.both_stacks
def test_the_port_agrees_with_plain_torch(machine):
    machine.write("setup.py", "")
    (machine.project / "op.py").write_bytes(POWER.replace("\n", "\r\n").encode())
    compare = (machine.stack.python, "-B", "-c", COMPARE)
    machine.command(*compare).failed_with("Legacy autograd function")
    machine.command(
        "bash", "-c", "set -o pipefail; torchmend patch | patch --binary -p1"
    ).succeeded()
    machine.command(*compare).succeeded()
    assert b"\n" not in (machine.project / "op.py").read_bytes().replace(b"\r\n", b"")
    assert machine.command("torchmend", "patch").stdout == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def negative", "apply = Power.apply, Negative.apply\nPower(1)(1)\ndef negative"),
        ("def negative", "class Both(Power, Negative): pass\nPower(1)(1)\ndef negative"),
        ("def negative", "Power(1).forward(1), Negative.apply\nPower(1)(1)\ndef negative"),
        ("import Function", "import Function\nimport other as torch"),
    ],
)
def test_a_class_that_the_port_would_break_is_left(machine, old, new):
    machine.write("setup.py", "")
    machine.write("op.py", POWER.replace(old, new))
    assert machine.command("torchmend", "patch").failed_with("`Power` is a legacy").stdout == ""


def test_classes_of_one_name_in_two_files_are_both_ported(machine):
    for name in ("setup.py", "one.py", "two.py"):
        machine.write(name, "" if name == "setup.py" else POWER)
    diff = machine.command("torchmend", "patch").succeeded().stdout
    assert diff.count("+class Power(_LegacyFunction):") == 2
