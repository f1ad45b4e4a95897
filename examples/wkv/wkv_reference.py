"""WKV in plain PyTorch, as the softmax attention that it is. Run it to check the kernels."""

import argparse

import torch
from wkv_kernels import wkv

# Relative to the largest value; bf16 keeps 8 bits.
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 1e-2}


def reference(
    decay: torch.Tensor, bonus: torch.Tensor, k: torch.Tensor, v: torch.Tensor
) -> torch.Tensor:
    step = torch.arange(k.shape[1], device=k.device)
    age = (step[:, None] - step[None, :] - 1)[..., None]
    offset = torch.where(age == -1, bonus, age * decay).masked_fill(age < -1, -torch.inf)
    weights = torch.softmax(k[:, None] + offset, dim=2)
    return (weights * v[:, None]).sum(dim=2)


def worst_error(device: str, dtype: torch.dtype, key_scale: float) -> float:
    """The kernels' largest relative error, over the output and the four gradients."""
    torch.manual_seed(0)
    k, v, dy = torch.randn(3, 2, 48, 40, device=device).to(dtype)
    decay, bonus = -torch.rand(40, device=device), torch.randn(40, device=device)
    operands = [tensor.clone().requires_grad_() for tensor in (decay, bonus, k * key_scale, v)]
    exact = [tensor.detach().double().requires_grad_() for tensor in operands]
    y, exact_y = wkv(*operands), reference(*exact)
    found = [y, *torch.autograd.grad(y, operands, dy)]
    expected = [exact_y, *torch.autograd.grad(exact_y, exact, dy.double())]
    errors = [(a - b).abs().max() / b.abs().max() for a, b in zip(found, expected)]
    return float(torch.stack(errors).max().detach())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device
    passed = True
    for dtype, tolerance in TOLERANCES.items():
        # Keys of 60 times the usual size overflow exp() in a naive implementation.
        for key_scale in (1, 60):
            error = worst_error(device, dtype, key_scale)
            print(f"{device} {dtype} keys x{key_scale}: error {error:.1e}, limit {tolerance:.0e}")
            passed &= error < tolerance
    return 0 if passed else 1


if __name__ == "__main__":
    import torchmend  # noqa: F401

    raise SystemExit(main())
