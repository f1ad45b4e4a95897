"""Compares each of the model's kernels with torch's own operators, on the GPU."""

import torch
from model import HEAD_SIZE, norm

torch.manual_seed(0)
x, y = torch.randn(2, 32, HEAD_SIZE, device="cuda")
weight = torch.randn(HEAD_SIZE, HEAD_SIZE, device="cuda") / HEAD_SIZE
x16, y16, weight16 = x.bfloat16(), y.bfloat16(), weight.bfloat16()
targets = torch.randint(HEAD_SIZE, (32,), device="cuda")

steps = torch.arange(32, device="cuda")
decays = (0.5 ** (steps[:, None] - steps).clamp(min=0)).tril()
mixed = torch.lerp(x16, torch.cat([torch.zeros_like(x16[:1]), x16[:-1]]), y16[0])
pairs = [
    (torch.ops.decay.forward(x16), decays @ x16.float()),
    (torch.ops.channel_mix.forward(x16, y16[0], weight16)[0], (mixed @ weight16.T).relu() ** 2),
    (torch.ops.channel_mix.bias_gradient(x16), x16.float().sum(0)),
    (torch.ops.gemm.forward(x16, weight16), x16.float() @ weight16.float()),
    (torch.ops.gate.forward(x.half(), y.half()), x * y.sigmoid()),
    (torch.ops.prefix_sum.forward(x), x.flatten().cumsum(0)),
    (torch.ops.loss.forward(x, targets), torch.nn.functional.cross_entropy(x, targets)),
    (norm.forward(x, eps=1e-6), x * (x.square().mean(1, keepdim=True) + 1e-6).rsqrt()),
]
for got, expected in pairs:
    torch.testing.assert_close(got.float(), expected.float(), atol=0.02, rtol=0.02)
