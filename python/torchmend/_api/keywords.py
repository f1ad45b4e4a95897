"""The keywords of `load()` and `load_inline()` in every supported torch, for type checkers."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict


class LoadKeywords(TypedDict, total=False):
    name: str
    extra_cflags: Sequence[str] | None
    extra_cuda_cflags: Sequence[str] | None
    extra_sycl_cflags: Sequence[str] | None
    extra_ldflags: Sequence[str] | None
    extra_include_paths: Sequence[str | os.PathLike[str]] | None
    build_directory: str | os.PathLike[str] | None
    verbose: bool
    with_cuda: bool | None
    with_sycl: bool | None
    is_python_module: bool
    keep_intermediates: bool
    # Only load()'s.
    sources: str | Sequence[str | os.PathLike[str]]
    is_standalone: bool
    # Only load_inline()'s.
    cpp_sources: str | Sequence[str] | None
    cuda_sources: str | Sequence[str] | None
    sycl_sources: str | Sequence[str] | None
    functions: str | Sequence[str] | Mapping[str, str] | None
    with_pytorch_error_handling: bool
    use_pch: bool
    no_implicit_headers: bool
    gil_not_used: bool
