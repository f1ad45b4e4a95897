"""The source releases that tools/corpus installs. None of their code is kept here."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    module: str  # what a user imports
    comparison: str = ""  # a function of corpus_checks.py
    variables: tuple[tuple[str, str], ...] = ()  # that its own instructions set
    needs: str = ""  # the label of another release, which it imports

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


# The longest builds come first, so that they do not end a parallel run alone.
RELEASES = (
    Release("mmcv-full", "1.3.9", "mmcv.ops", "mmcv"),
    Release("torch-cluster", "1.4.5", "torch_cluster"),
    Release("pytorch-fast-transformers", "0.3.0", "fast_transformers.attention"),
    Release("torch-spline-conv", "1.2.1", "torch_spline_conv", "spline_conv"),
    Release("torch-points-kernels", "0.6.10", "torch_points_kernels"),
    Release("torch-sparse", "0.4.4", "torch_sparse", "sparse", needs="torch-scatter-1.4.0"),
    Release("neural-renderer-pytorch", "1.1.3", "neural_renderer", "neural_renderer"),
    Release("basicsr", "1.3.3", "basicsr", variables=(("BASICSR_EXT", "True"),)),
    Release("fairseq", "0.9.0", "fairseq"),
    Release("cuda-float-compress", "0.2.3", "cuda_float_compress"),
    Release("warp-rnnt", "0.5.0", "warp_rnnt", "warp_rnnt"),
    Release("torchsort", "0.1.4", "torchsort", "torchsort"),
    Release("cumcubes", "0.0.3", "cumcubes"),
    Release("torch-scatter", "1.4.0", "torch_scatter", "scatter"),
    Release("spatial-correlation-sampler", "0.2.1", "spatial_correlation_sampler", "correlation"),
    Release("inplace-abn", "1.0.12", "inplace_abn", "inplace_abn"),
    Release("chamferdist", "1.0.0", "chamferdist"),
    Release("haste-pytorch", "0.5.0rc0", "haste_pytorch"),
    Release("torch-discounted-cumsum", "1.0.2", "torch_discounted_cumsum"),
    Release("torch-scatter", "2.0.5", "torch_scatter", "scatter"),
    Release("DCNv4", "1.0.0.post2", "DCNv4"),
    Release("DCNv2", "0.4", "_ext"),
    Release("svox", "0.2.32", "svox"),
    Release("pytorch-block-sparse", "0.1.2", "pytorch_block_sparse"),
    Release("diso", "0.1.0", "diso"),
    Release("torch-dwconv", "0.1.0", "torch_dwconv"),
    Release("torch-linear-assignment", "0.0.1.post2", "torch_linear_assignment"),
    Release("torch-unique", "1.0.3", "torch_unique"),
    Release("warp-rna", "0.1.0", "warp_rna"),
    Release("rotary-emb", "0.0.1", "rotary_emb"),
    Release("spatial-correlation-sampler", "0.0.8", "spatial_correlation_sampler"),
)
