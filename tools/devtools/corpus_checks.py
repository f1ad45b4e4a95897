"""`corpus_checks.py load SITE | import MODULE | call CHECK`: checks an installed release.

Each check makes a call that reaches the release's compiled code, and compares with plain torch.
"""

from __future__ import annotations

import ctypes
import faulthandler
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

# Unlike is_available(), this starts none of CUDA's threads, which a fork() must not meet.
DEVICE = "cuda" if torch.cuda.device_count() else "cpu"
_MOST_SECONDS = 300


def assert_close(actual: Any, expected: Any, *inputs: Any) -> None:
    """Compares the values, and their gradients with respect to `inputs`."""
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    if inputs:
        weights = torch.randn_like(expected)
        gradients = [torch.autograd.grad(each, inputs, weights) for each in (actual, expected)]
        torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


def random(*shape: int) -> Any:
    return torch.randn(*shape, device=DEVICE, requires_grad=True)


def constant(*shape: int) -> Any:
    return torch.randn(*shape, device=DEVICE)


def integers(values: Any) -> Any:
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def recurrence(gates: Any, inputs: Any) -> Any:
    """h[t] = gates[t] * h[t - 1] + inputs[t], along the last dimension."""
    states = [inputs[..., 0]]
    for t in range(1, inputs.shape[-1]):
        states.append(gates[..., t] * states[-1] + inputs[..., t])
    return torch.stack(states, -1)


def warp_rnnt() -> None:
    logits, labels = random(1, 6, 4, 5), [2, 1, 4]
    scores = logits.log_softmax(-1)[0]
    paths = {(0, 0): scores.new_zeros(())}
    for t, u in list(torch.cartesian_prod(torch.arange(6), torch.arange(4)).tolist())[1:]:
        ways = [paths[t - 1, u] + scores[t - 1, u, 0]] if t else []
        ways += [paths[t, u - 1] + scores[t, u - 1, labels[u - 1]]] if u else []
        paths[t, u] = torch.stack(ways).logsumexp(0)
    sizes = map(integers, ([labels], [6], [3]))
    loss = import_module("warp_rnnt").rnnt_loss(logits.log_softmax(-1), *sizes)
    assert_close(loss[0], -paths[5, 3] - scores[5, 3, 0], logits)


def neural_renderer() -> None:
    """One triangle, whose silhouette is the pixels whose centres lie in it."""
    corners = [[-0.8, -0.7, 2.0], [0.75, -0.7, 2.0], [-0.8, 0.9, 2.0]]
    faces = torch.tensor([[corners, corners[::-1]]], device=DEVICE)
    image = import_module("neural_renderer").rasterize_silhouettes(faces, 64, False)
    centres = (2 * torch.arange(64, device=DEVICE) + 1 - 64) / 64
    y, x = torch.meshgrid(centres.flip(0), centres, indexing="ij")
    inside = (x > -0.8) & (y > -0.7) & ((x + 0.8) / 1.55 + (y + 0.7) / 1.6 < 1)
    assert_close(image[0], inside.float())


def torchsort() -> None:
    values = torch.stack([torch.randperm(50) for _ in range(4)]).float().to(DEVICE).requires_grad_()
    soft_sort = import_module("torchsort").soft_sort
    assert_close(soft_sort(values, regularization_strength=0.01), values.sort().values, values)
    assert_close(soft_sort(values * 3).cpu(), soft_sort(values.cpu() * 3), values)


def spline_conv() -> None:
    features, weights, basis = random(30, 4), random(9, 4, 5), random(30, 3)
    indices = torch.randint(9, (30, 3), device=DEVICE)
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
    offsets = torch.zeros(2, 18, 6, 6, device=DEVICE)
    actual = import_module("mmcv.ops").deform_conv2d(image, offsets, kernel)
    assert_close(actual, functional.conv2d(image, kernel), image, kernel)


def scatter() -> None:
    values, indices = random(200), torch.arange(200, device=DEVICE) % 7
    actual = import_module("torch_scatter").scatter_max(values, indices)[0]
    expected = values.new_zeros(7).scatter_reduce(0, indices, values, "amax", include_self=False)
    assert_close(actual, expected, values)


def sparse() -> None:
    left, right = (torch.randn(shape, device=DEVICE).relu() for shape in ((6, 7), (7, 5)))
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
    assert_close(
        import_module("inplace_abn").InPlaceABN(6).to(DEVICE)(image.clone()), expected, image
    )


def warp_rna() -> None:
    """Each frame gives either a blank or the next label."""
    scores, labels = constant(1, 6, 4, 5).log_softmax(-1), [2, 1, 4]
    paths = torch.tensor([0, *[-torch.inf] * 3], device=DEVICE)
    for frame in scores[0]:
        emitted = functional.pad(paths[:3] + frame[[0, 1, 2], labels], (1, 0), value=-torch.inf)
        paths = torch.logaddexp(paths + frame[:, 0], emitted)
    loss = import_module("warp_rna").rna_loss(scores, *map(integers, ([labels], [6], [3])))
    assert_close(loss[0], -paths[3])


def cluster() -> None:
    points, centres = constant(50, 3), constant(7, 3)
    actual = import_module("torch_cluster").nearest(points, centres)
    assert_close(actual, torch.cdist(points, centres).argmin(1))


def three_nearest() -> None:
    points, known = constant(2, 20, 3), constant(2, 30, 3)
    distances, _ = import_module("torch_points_kernels").three_nn(points, known)
    assert_close(distances, torch.cdist(points, known).topk(3, largest=False).values)


def chamfer() -> None:
    source, target = random(2, 20, 3), random(2, 30, 3)
    squares = (source[:, :, None] - target[:, None]).square().sum(-1)
    actual = import_module("chamferdist").ChamferDistance()(source, target)
    assert_close(actual, squares.amin(2).sum(1).mean(), source, target)


def dbscan() -> None:
    """Three tight clumps, and one point far from all."""
    clump = torch.arange(61, device=DEVICE) // 20
    labels = import_module("dbscan_torch").dbscan2d(
        10 * clump[:, None] + constant(61, 2) / 20, 1, 5
    )
    assert_close(labels[:, None] == labels, clump[:, None] == clump)
    assert labels[60] == -1


def sphere() -> Any:
    """The signed distance from a sphere of radius 8, in the middle of a grid of 24."""
    axis = torch.arange(24, device=DEVICE) - 11.5
    return torch.cartesian_prod(axis, axis, axis).norm(dim=1).view(24, 24, 24) - 8


def assert_is_sphere(vertices: Any, faces: Any) -> None:
    assert ((vertices - 11.5).norm(dim=1) - 8).abs().max() < 0.05
    assert len(vertices) - len(faces) / 2 == 2  # Euler's formula, for triangles


def cumcubes() -> None:
    assert_is_sphere(*import_module("cumcubes").marching_cubes(-sphere(), 0.0))


def diso() -> None:
    vertices, faces = import_module("diso").DiffMC()(sphere())
    assert_is_sphere(vertices * 23, faces)


def svox() -> None:
    """It has code of its own in plain torch. Its Python can no longer refine a tree on a GPU."""
    tree = import_module("svox").N3Tree(data_dim=4, init_refine=2).to(DEVICE)
    tree.data.data.normal_()
    points = torch.rand(50, 3, device=DEVICE)
    assert_close(tree(points), tree(points.clone(), cuda=False))


def causal_product() -> None:
    query, key, value = (random(2, 3, 10, 8) for _ in range(3))
    product = import_module("fast_transformers.causal_product").causal_dot_product
    assert_close(product(query, key, value), (query @ key.mT).tril() @ value)


def deformable() -> None:
    value, weights = random(1, 20, 2, 4), random(1, 3, 2, 1, 2)
    places = torch.rand(1, 3, 2, 1, 2, 2, device=DEVICE)
    level = integers([[4, 5]]).long(), integers([0]).long()
    actual = import_module("torch_ms_deform_attn").ms_deform_attn(value, *level, places, weights)
    images, grid = value[0].permute(1, 2, 0).reshape(2, 4, 4, 5), places[0, :, :, 0].transpose(0, 1)
    samples = functional.grid_sample(images, 2 * grid - 1, align_corners=False)
    expected = torch.einsum("mdqp,qmp->qmd", samples, weights[0, :, :, 0]).reshape(1, 3, 8)
    assert_close(actual, expected, value, weights)


def rotary() -> None:
    first, second, angles = (constant(4, 8) for _ in range(3))
    outputs = torch.empty_like(first), torch.empty_like(first)
    rotate = import_module("rotary_emb").apply_rotary
    rotate(first, second, angles.cos(), angles.sin(), *outputs, False)
    assert_close(torch.complex(*outputs), torch.complex(first, second) * torch.exp(1j * angles))


def causal_conv1d() -> None:
    signal, kernel = random(2, 8, 16), random(8, 4)
    expected = functional.conv1d(signal, kernel[:, None], padding=3, groups=8)[..., :16]
    actual = import_module("causal_conv1d").causal_conv1d_fn(signal, kernel)
    assert_close(actual, expected, signal, kernel)


def depthwise() -> None:
    image, kernel = constant(2, 4, 16, 16), constant(4, 1, 3, 3)
    actual = import_module("torch_dwconv").depthwise_conv2d(image, kernel, padding=1, groups=4)
    assert_close(actual, functional.conv2d(image, kernel, padding=1, groups=4))


def dcn_v2() -> None:
    """With no offsets it is a plain convolution."""
    image, kernel, bias = constant(2, 4, 8, 8), constant(6, 4, 3, 3), constant(6)
    offsets, mask = image.new_zeros(2, 18, 8, 8), image.new_ones(2, 9, 8, 8)
    actual = import_module("_ext").dcn_v2_forward(
        image, kernel, bias, offsets, mask, 3, 3, *[1] * 7
    )
    assert_close(actual, functional.conv2d(image, kernel, bias, padding=1))


def dcn_v4() -> None:
    """With no offsets and equal weights it takes the mean of each 3 by 3 window."""
    image = constant(2, 8, 8, 8 * 16)
    taps = image.new_tensor([0] * 18 + [1 / 9] * 9).repeat(2, 8, 8, 8)
    actual = import_module("DCNv4").DCNv4Function.apply(
        image, taps, 3, 3, *[1] * 6, 8, 16, 1.0, 256, 0
    )
    assert_close(
        actual.permute(0, 3, 1, 2), functional.avg_pool2d(image.permute(0, 3, 1, 2), 3, 1, 1)
    )


def projectors() -> None:
    """With no rotation, the projection of a spectrum keeps its low frequencies."""
    spectrum, unturned = torch.fft.rfft2(constant(1, 16, 16)), torch.eye(2, device=DEVICE)
    actual = import_module("torch_projectors").project_2d_forw(spectrum, unturned[None, None])
    assert_close(actual[0, 0, :4, 1:4], spectrum[0, :4, 1:4])


def basicsr() -> None:
    image, bias = random(2, 4, 5, 5), random(4)
    actual = import_module("basicsr.ops.fused_act").fused_leaky_relu(image, bias)
    expected = functional.leaky_relu(image + bias[:, None, None], 0.2) * 2**0.5
    assert_close(actual, expected, image, bias)


def relu() -> None:
    values = constant(32, 32)
    assert_close(import_module("cuGPT").relu.relu_fp32(values), values.relu())


def block_sparse() -> None:
    layer = import_module("pytorch_block_sparse").BlockSparseLinear(128, 128, density=0.5)
    inputs = constant(64, 128)
    assert_close(layer(inputs), inputs @ layer.weight.to_dense().t())


def grouped_gemm() -> None:
    """The products of such small whole numbers are exact in bfloat16."""
    rows, weights = (constant(*shape).sign().bfloat16() for shape in ((32, 64), (2, 64, 32)))
    actual = import_module("grouped_gemm").ops.gmm(rows, weights, torch.tensor([8, 24]))
    assert_close(actual, torch.cat([rows[:8] @ weights[0], rows[8:] @ weights[1]]))


def haste() -> None:
    layer, inputs = import_module("haste_pytorch").IndRNN(5, 8).to(DEVICE), constant(6, 2, 5)
    states = [inputs.new_zeros(2, 8)]
    for each in inputs @ layer.kernel + layer.bias:
        states.append(torch.tanh(each + states[-1] * layer.recurrent_scale))
    assert_close(layer(inputs)[0], torch.stack(states[1:]))


def cumsum() -> None:
    values = random(3, 20)
    actual = import_module("torch_discounted_cumsum").discounted_cumsum_left(values, 0.9)
    assert_close(actual, recurrence(torch.full_like(values, 0.9), values), values)


def fpscan() -> None:
    gates, tokens = constant(2, 4, 128).sigmoid(), random(2, 4, 128)
    assert_close(import_module("fpscan").pscan(gates, tokens), recurrence(gates, tokens), tokens)


def philtorch() -> None:
    gates, signal = constant(3).sigmoid(), random(3, 40)
    actual = import_module("philtorch.lti").linear_recurrence(gates, gates * 0, signal)
    assert_close(actual, recurrence(gates[:, None].expand(3, 40), signal), signal)


def lpc() -> None:
    signal, coefficients = random(3, 40), constant(3, 40, 1).tanh()
    actual = import_module("torchlpc").sample_wise_lpc(signal, coefficients)
    assert_close(actual, recurrence(-coefficients[..., 0], signal), signal)


def beam_search() -> None:
    """Where no token depends on the one before, the best beam takes the likeliest of each."""
    package, scores = import_module("beamgrad"), constant(4, 6).log_softmax(-1)

    def step(beams: Any) -> Any:
        return scores[beams.step].expand(1, 2, 6).contiguous()

    options = package.BeamOptions(beam_size=2)
    result = package.beam_search(step, options, max_steps=4, batch_size=1, device=DEVICE)
    assert_close(result.sequences[0, 0].long(), scores.argmax(-1))


def assert_finds_planted_matching(solve: Any) -> None:
    matching = torch.rand(3, 16, device=DEVICE).argsort()
    costs = (1 + torch.rand(3, 16, 16, device=DEVICE)).scatter(2, matching[..., None], 0.0)
    assert_close(solve(costs), matching)


def assignment() -> None:
    package = import_module("torch_linear_assignment")
    assert import_module("torch_linear_assignment._backend").has_cuda()  # or SciPy would answer
    assert_finds_planted_matching(package.batch_linear_assignment)


def lap() -> None:
    assert_finds_planted_matching(import_module("torch_lap_cuda").solve_lap)


def maxflow() -> None:
    """Where neighbours count for next to nothing, each pixel takes its likelier label."""
    chances = torch.randn(1, 2, 12, 12).softmax(1)
    labels = import_module("torchmaxflow").maxflow(torch.rand(1, 1, 12, 12), chances, 1e-6, 1.0)
    assert_close(labels, chances.argmax(1, keepdim=True).float())


def unique() -> None:
    values = torch.randint(20, (100,), device=DEVICE)
    actual, places = import_module("torch_unique").unique(values)
    assert_close([actual, values[places]], [values.unique()] * 2)


def warpgbm() -> None:
    values, edges = constant(300), constant(9).sort().values
    bins = torch.empty(300, dtype=torch.int8, device=DEVICE)
    import_module("warpgbm.cuda.node_kernel").custom_cuda_binner(values, edges, bins)
    assert_close(bins.long(), torch.bucketize(values, edges, right=True))


def clic() -> None:
    values = constant(1, 4, 8, 8) * 100
    actual = import_module("clic_inference_extensions._C").round_and_to_int8_cuda(values.clone())
    assert_close(actual, values.round().clamp(-128, 127).to(torch.int8))


def float_compress() -> None:
    package, values = import_module("cuda_float_compress"), constant(32 * 1024)
    packed = package.cuszplus_compress(values, 1e-4)
    assert_close(package.cuszplus_decompress(packed, values.device), values)


def hamming() -> None:
    left, right = (torch.randint(256, (rows, 40), dtype=torch.uint8) for rows in (3, 5))
    differences = (left[:, None] ^ right)[..., None] >> torch.arange(8) & 1
    actual = import_module("hamming_sim").quantized_1bit_tensor_similarity(left, right)
    assert_close(actual, 1 - differences.float().mean((2, 3)))


def edit_distance() -> None:
    """The token 1 separates words. Of four words, one is replaced and one is left out."""
    heard, said = [2, 1, 3, 1, 4], [2, 1, 5, 1, 4, 1, 6]
    arguments = map(integers, ([heard], [said], [5], [7], [0], [1]))
    assert_close(import_module("torch_edit_distance").compute_wer(*arguments).item(), 0.5)


def fairseq() -> None:
    scorer = import_module("fairseq.bleu").Scorer(pad=1, eos=2, unk=3)
    scorer.add(torch.IntTensor([4, 5, 6, 7, 8]), torch.IntTensor([4, 5, 6, 7, 9]))
    assert_close(scorer.precision(), [4 / 5, 3 / 4, 2 / 3, 1 / 2])


def chess() -> None:
    """A knight can go from g1 to f3, and not to g3."""
    boards, refusals = import_module("torchess").init(2), integers([0, 0])
    expected = boards.clone()
    expected[45, 0], expected[62, 0] = boards[62, 0], 0
    moves = integers([[7, 7], [6, 6], [5, 5], [5, 6], [0, 0]])
    import_module("cpawner").knight(boards, moves, refusals)
    assert_close([boards, refusals], [expected, integers([0, 1])])


def load_libraries(site: Path) -> None:
    """A package may catch the error of its own extension, or build none, and go on without."""
    libraries = sorted(site.rglob("*.so"))
    assert libraries, "no library was installed"
    for library in libraries:
        if (child := os.fork()) == 0:  # two of them may register the same operator
            ctypes.CDLL(str(library), os.RTLD_NOW)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0, library


def main(step: str, subject: str) -> None:
    del sys.path[0]  # the names of the modules beside this file must hide nothing
    if step == "load":
        load_libraries(Path(subject))
    elif step == "import":
        import_module(subject)
    else:
        faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)  # a kernel may never end
        torch.manual_seed(0)
        torch.backends.cudnn.allow_tf32 = False
        globals()[subject]()


if __name__ == "__main__":
    main(*sys.argv[1:])
