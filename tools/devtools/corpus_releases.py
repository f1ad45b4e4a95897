"""The source releases that tools/corpus installs. None of their code is kept here."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    year: int
    module: str  # what a user imports
    check: str  # a function of corpus_checks.py
    needs_gpu_to: Literal["import", "call", ""] = "call"
    imports: str = ""  # the modules that it needs and that are too large to carry along
    needs: str = ""  # the label of another release, which it imports
    switch: str = ""  # NAME=VALUE for the environment, as its own instructions have it

    @property
    def label(self) -> str:
        return f"{self.name}-{self.version}"

    @property
    def names(self) -> set[str]:
        return {self.name, self.label}

    def archive_in(self, folder: Path) -> Path | None:
        wanted = f"{self.label}.tar.gz".replace("_", "-").lower()
        archives = folder.glob("*.tar.gz")
        return next((a for a in archives if a.name.replace("_", "-").lower() == wanted), None)


# Small packages that releases import, to build or to run. Those that the environment lacks are
# installed beside it.
EXTRAS = (
    *("addict", "cython", "lmdb", "platformdirs", "poetry-core", "psutil", "pybind11"),
    *("pytest-runner", "setuptools-scm", "vcs-versioning", "wheel", "yapf"),
)
# Isolated builds ask the index for these too.
BUILD_REQUIREMENTS = ("ninja", "numpy", "packaging", "setuptools", "setuptools<82", "setuptools<70")

# Roughly by the cost of a build, the longest first.
RELEASES = (
    Release("mmcv-full", "1.3.9", 2021, "mmcv.ops", "mmcv", imports="cv2 yaml"),
    Release("torch-cluster", "1.4.5", 2019, "torch_cluster", "cluster", imports="scipy"),
    Release(
        "pytorch-fast-transformers",
        "0.3.0",
        2020,
        "fast_transformers.attention",
        "causal_product",
        "",
    ),
    Release("causal-conv1d", "1.7.0", 2026, "causal_conv1d", "causal_conv1d"),
    Release("philtorch", "0.7.0", 2026, "philtorch.lti", "philtorch", ""),
    Release("torch-spline-conv", "1.2.1", 2021, "torch_spline_conv", "spline_conv", ""),
    Release(
        "torch-points-kernels",
        "0.6.10",
        2020,
        "torch_points_kernels",
        "three_nearest",
        imports="numba sklearn",
    ),
    Release(
        "torch-sparse",
        "0.4.4",
        2020,
        "torch_sparse",
        "sparse",
        imports="scipy",
        needs="torch-scatter-1.4.0",
    ),
    Release(
        "neural-renderer-pytorch",
        "1.1.3",
        2019,
        "neural_renderer",
        "neural_renderer",
        imports="skimage",
    ),
    Release(
        "basicsr",
        "1.3.3.4",
        2021,
        "basicsr",
        "basicsr",
        imports="cv2 requests skimage torchvision tqdm yaml",
        switch="BASICSR_EXT=True",
    ),
    Release("torch-projectors", "0.13.1", 2026, "torch_projectors", "projectors", ""),
    Release("beamgrad", "2.3.0", 2026, "beamgrad", "beam_search", ""),
    Release("fairseq", "0.9.0", 2019, "fairseq", "fairseq", "", imports="tqdm"),
    Release("cuda-float-compress", "0.2.3", 2024, "cuda_float_compress", "float_compress"),
    Release("warpgbm", "2.2.0", 2025, "warpgbm", "warpgbm", imports="sklearn tqdm"),
    Release("grouped-gemm", "0.3.0", 2025, "grouped_gemm", "grouped_gemm"),
    Release("warp-rnnt", "0.5.0", 2021, "warp_rnnt", "warp_rnnt"),
    Release("torchsort", "0.1.4", 2021, "torchsort", "torchsort", ""),
    Release("torchsort", "0.1.10", 2025, "torchsort", "torchsort", ""),
    Release("cumcubes", "0.0.3", 2022, "cumcubes", "cumcubes"),
    Release("torch-scatter", "1.4.0", 2019, "torch_scatter", "scatter", ""),
    Release(
        "spatial-correlation-sampler",
        "0.2.1",
        2019,
        "spatial_correlation_sampler",
        "correlation",
        "",
    ),
    Release("inplace-abn", "1.0.12", 2020, "inplace_abn", "inplace_abn", ""),
    Release("chamferdist", "1.0.0", 2020, "chamferdist", "chamfer", ""),
    Release("haste-pytorch", "0.5.0rc0", 2020, "haste_pytorch", "haste"),
    Release("torch-discounted-cumsum", "1.0.2", 2021, "torch_discounted_cumsum", "cumsum", ""),
    Release("torch-scatter", "2.0.5", 2020, "torch_scatter", "scatter", ""),
    Release("DCNv4", "1.0.0.post2", 2024, "DCNv4", "dcn_v4", "import"),
    Release("DCNv2", "0.4", 2020, "_ext", "dcn_v2"),
    Release("svox", "0.2.32", 2021, "svox.csrc", "svox"),
    Release("pytorch-block-sparse", "0.1.2", 2020, "pytorch_block_sparse", "block_sparse"),
    Release("diso", "0.1.0", 2024, "diso", "diso"),
    Release("torch-dwconv", "0.1.0", 2020, "torch_dwconv", "depthwise"),
    Release("torchlpc", "0.7.2", 2025, "torchlpc._C", "lpc", "", imports="numba"),
    Release("fpscan", "0.1.2", 2026, "fpscan", "fpscan"),
    Release("dbscan-torch", "0.2.0", 2026, "dbscan_torch", "dbscan", ""),
    Release("torch-ms-deform-attn", "0.1.1", 2026, "torch_ms_deform_attn", "deformable", ""),
    Release(
        "clic-inference-extensions", "0.1.0.post2", 2025, "clic_inference_extensions._C", "clic"
    ),
    Release("torch-lap-cuda", "0.0.3", 2025, "torch_lap_cuda", "lap"),
    Release(
        "torch-linear-assignment",
        "0.0.1.post2",
        2024,
        "torch_linear_assignment",
        "assignment",
        imports="scipy",
    ),
    Release(
        "torch-linear-assignment",
        "0.0.5",
        2025,
        "torch_linear_assignment",
        "assignment",
        imports="scipy",
    ),
    Release("torch-unique", "1.0.3", 2019, "torch_unique", "unique"),
    Release("warp-rna", "0.1.0", 2019, "warp_rna", "warp_rna"),
    Release("rotary-emb", "0.0.1", 2024, "rotary_emb", "rotary"),
    Release(
        "spatial-correlation-sampler",
        "0.0.8",
        2018,
        "spatial_correlation_sampler",
        "correlation",
        "",
    ),
    Release("torch-edit-distance", "0.4.0", 2023, "torch_edit_distance", "edit_distance"),
    Release("torchess", "0.1.0", 2025, "torchess", "chess", "import"),
    Release("cugpt", "0.1.0", 2025, "cuGPT", "relu"),
    Release("torchmaxflow", "0.0.7", 2022, "torchmaxflow", "maxflow", ""),
    Release("hamming-sim-pytorch", "0.1.2.2", 2025, "hamming_sim", "hamming", ""),
)
