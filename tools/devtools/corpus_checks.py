"""`corpus_checks.py CHECK SITE [MODULE]`: checks a release that is installed in the folder SITE.

`load` and `import` need no GPU. The others compare the release's kernels with plain torch.
"""

from __future__ import annotations

import ctypes
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional


def assert_close(actual: Any, expected: Any, *inputs: Any) -> None:
    """Compares the values, and their gradients with respect to `inputs`."""
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    if inputs:
        weights = torch.randn_like(expected)
        gradients = [torch.autograd.grad(each, inputs, weights) for each in (actual, expected)]
        torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


def random(*shape: int) -> Any:
    return torch.randn(*shape, device="cuda", requires_grad=True)


def warp_rnnt() -> None:
    logits, labels = random(1, 6, 4, 5), [2, 1, 4]
    scores = logits.log_softmax(-1)[0]
    paths = {(0, 0): scores.new_zeros(())}
    for t, u in list(torch.cartesian_prod(torch.arange(6), torch.arange(4)).tolist())[1:]:
        ways = [paths[t - 1, u] + scores[t - 1, u, 0]] if t else []
        ways += [paths[t, u - 1] + scores[t, u - 1, labels[u - 1]]] if u else []
        paths[t, u] = torch.stack(ways).logsumexp(0)
    integers = [torch.tensor(each, dtype=torch.int32).cuda() for each in ([labels], [6], [3])]
    loss = import_module("warp_rnnt").rnnt_loss(logits.log_softmax(-1), *integers)
    assert_close(loss[0], -paths[5, 3] - scores[5, 3, 0], logits)


def neural_renderer() -> None:
    """One triangle, whose silhouette is the pixels whose centres lie in it."""
    corners = [[-0.8, -0.7, 2.0], [0.75, -0.7, 2.0], [-0.8, 0.9, 2.0]]
    faces = torch.tensor([[corners, corners[::-1]]], device="cuda")
    image = import_module("neural_renderer").rasterize_silhouettes(faces, 64, False)
    centres = (2 * torch.arange(64, device="cuda") + 1 - 64) / 64
    y, x = torch.meshgrid(centres.flip(0), centres, indexing="ij")
    inside = (x > -0.8) & (y > -0.7) & ((x + 0.8) / 1.55 + (y + 0.7) / 1.6 < 1)
    assert_close(image[0], inside.float())


def torchsort() -> None:
    values = torch.stack([torch.randperm(50) for _ in range(4)]).float().cuda().requires_grad_()
    soft_sort = import_module("torchsort").soft_sort
    assert_close(soft_sort(values, regularization_strength=0.01), values.sort().values, values)
    assert_close(soft_sort(values * 3).cpu(), soft_sort(values.cpu() * 3), values)


def spline_conv() -> None:
    features, weights, basis = random(30, 4), random(9, 4, 5), random(30, 3)
    indices = torch.randint(9, (30, 3), device="cuda")
    actual = import_module("torch_spline_conv").spline_weighting(features, weights, basis, indices)
    expected = torch.einsum("ei,es,esio->eo", features, basis, weights[indices])
    assert_close(actual, expected, features, weights, basis)


def mmcv() -> None:
    """Criss-cross attention is the part that used THC."""
    attention = import_module("mmcv.ops.cc_attention")
    query, key = random(2, 3, 5, 6), random(2, 3, 5, 6)
    along_rows = torch.einsum("nchw,nchv->nvhw", query, key)
    assert_close(attention.ca_weight(query, key)[:, :6], along_rows, query, key)
    image, kernel = random(2, 4, 8, 8), random(6, 4, 3, 3)
    offsets = torch.zeros(2, 18, 6, 6, device="cuda")
    actual = import_module("mmcv.ops").deform_conv2d(image, offsets, kernel)
    assert_close(actual, functional.conv2d(image, kernel), image, kernel)


def scatter() -> None:
    values, indices = random(200), torch.arange(200, device="cuda") % 7
    actual = import_module("torch_scatter").scatter_max(values, indices)[0]
    expected = values.new_zeros(7).scatter_reduce(0, indices, values, "amax", include_self=False)
    assert_close(actual, expected, values)


def sparse() -> None:
    left, right = (torch.randn(shape, device="cuda").relu() for shape in ((6, 7), (7, 5)))
    first, second = left.to_sparse(), right.to_sparse()
    operands = first.indices(), first.values(), second.indices(), second.values()
    indices, values = import_module("torch_sparse").spspmm(*operands, 6, 7, 5)
    assert_close(torch.sparse_coo_tensor(indices, values, (6, 5)).to_dense(), left @ right)


def correlation() -> None:
    first, second = random(2, 5, 7, 8), random(2, 5, 7, 8)
    sample = import_module("spatial_correlation_sampler").spatial_correlation_sample
    shifted = functional.unfold(second, 3, padding=1).view(2, 5, 3, 3, 7, 8)
    expected = torch.einsum("nchw,ncijhw->nijhw", first, shifted)
    assert_close(sample(first, second, patch_size=3), expected, first, second)


def inplace_abn() -> None:
    image = random(4, 6, 5, 5)
    expected = functional.leaky_relu(functional.batch_norm(image, None, None, training=True))
    assert_close(import_module("inplace_abn").InPlaceABN(6).cuda()(image.clone()), expected, image)


def main(check: str, site: str, module: str = "") -> None:
    sys.path[0] = site
    if check == "load":
        # A package may catch the error of its own extension, and go on without it.
        libraries = sorted(Path(site).rglob("*.so"))
        print(f"loading {len(libraries)} libraries")
        for library in libraries:
            if (child := os.fork()) == 0:  # two of them may register the same operator
                ctypes.CDLL(str(library), os.RTLD_NOW)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0, library
    elif check == "import":
        import_module(module)
    else:
        torch.manual_seed(0)
        torch.backends.cudnn.allow_tf32 = False
        globals()[check]()


if __name__ == "__main__":
    main(*sys.argv[1:])
