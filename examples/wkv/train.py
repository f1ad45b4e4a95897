"""Trains a one-layer RWKV-style character model, on CUDA if there is a GPU."""

import argparse

import torch
from torch import nn
from wkv_kernels import extension, wkv

import torchmend  # noqa: F401  (the only line that torchmend needs)

TEXT = "a build that fails should say why, and a build that can be mended should be mended. "


class TimeMix(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.log_rate = nn.Parameter(torch.linspace(-3, 1, channels))
        self.bonus = nn.Parameter(torch.zeros(channels))
        self.project = nn.Linear(channels, 3 * channels)

    def forward(self, x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        gate, k, v = self.project(x).chunk(3, dim=-1)
        mixed = wkv(-self.log_rate.exp(), self.bonus, k.to(dtype), v.to(dtype))
        return gate.sigmoid() * mixed.float()


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, vocabulary: int, channels: int = 48) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, channels)
        self.mix = TimeMix(channels)
        self.head = nn.Sequential(
            nn.Linear(channels, 2 * channels), nn.ReLU(), nn.Linear(2 * channels, vocabulary)
        )

    def forward(self, tokens: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        x = self.embed(tokens)
        return self.head(x + self.mix(x, dtype))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    options = parser.parse_args()

    extension()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"training on {device} in {options.dtype}")
    torch.manual_seed(0)
    alphabet = sorted(set(TEXT))
    corpus = torch.tensor([alphabet.index(letter) for letter in TEXT * 2], device=device)
    windows = corpus.unfold(0, 33, 1)
    model = Model(len(alphabet)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(options.steps + 1):
        batch = windows[torch.randint(len(windows), (8,))]
        logits = model(batch[:, :-1], getattr(torch, options.dtype))
        loss = nn.functional.cross_entropy(logits.transpose(1, 2), batch[:, 1:])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 20 == 0:
            print(f"step {step:3}  loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
