"""Makes the real tools that the tests use, each in a folder of its own outside the checkout."""

from __future__ import annotations

import getpass
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from . import emulation
from .shell import CHECKOUT, announce, install_uv, output_of, run

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ROOT = Path(os.environ.get("TORCHMEND_STACKS") or _CACHE / "torchmend-stacks").resolve()

PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
NEWEST_TORCH = "torch==2.16.0"
NEWEST_NVCC_WHEELS = "cuda-toolkit[nvcc,cccl]==13.2.2"


class Recipe(Protocol):
    def install(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Venv:
    python: str
    packages: tuple[str, ...]
    # Installed afterwards and without dependencies, by a setup.py that may import `packages`.
    clients: tuple[str, ...] = ()

    def install(self, folder: Path) -> None:
        if not (folder / "bin/python").exists():
            run(uv(), "venv", "--quiet", "--clear", "--python", _find_python(self.python), folder)
        install = (uv(), "pip", "install", "--quiet", "--python", folder / "bin/python")
        run(*install, *self.packages)
        if self.clients:
            run(*install, "--no-deps", "--no-build-isolation", *self.clients)


@dataclass(frozen=True)
class Wheels:
    """Wheels unpacked into a plain folder, for a test to put on PYTHONPATH."""

    python: str
    packages: tuple[str, ...]

    def install(self, folder: Path) -> None:
        options = ("--python", _find_python(self.python), "--target", folder)
        run(uv(), "pip", "install", "--quiet", *options, *self.packages)


@dataclass(frozen=True)
class Wheelhouse:
    """Wheels as they are published, which tests offer to pip and uv in place of an index."""

    packages: tuple[str, ...]

    def install(self, folder: Path) -> None:
        pip = (uv(), "tool", "run", "--quiet", "--python", _find_python("3.11"), "pip")
        download = (*pip, "download", "--quiet")
        for package in self.packages:  # one by one, as two may be releases of the same
            run(*download, "--dest", folder, *package.split())


@dataclass(frozen=True)
class SourceReleases:
    """Archives of real projects as they are published, which tests install with no network."""

    releases: tuple[str, ...]

    def install(self, folder: Path) -> None:
        # pip runs each setup.py for its metadata, which needs torch and a toolkit.
        download = (ensure("newest") / "bin/python", "-m", "pip", "download", "--quiet")
        options = ("--no-deps", "--no-binary=:all:", "--no-build-isolation", "--dest", folder)
        run(*download, *options, *self.releases, env={"CUDA_HOME": str(ensure("cuda132"))})


@dataclass(frozen=True)
class Conda:
    packages: tuple[str, ...]

    def install(self, folder: Path) -> None:
        manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if manager is None:
            _run_with_rattler("conda_create.py", folder, *self.packages)
        else:
            verb = "install" if (folder / "conda-meta").is_dir() else "create"
            channel = ("--override-channels", "--channel", "conda-forge")
            run(manager, verb, "--quiet", "--yes", "--prefix", folder, *channel, *self.packages)
        if "--platform=win-64" in self.packages:
            # Pure-Python packages get Linux's layout, and under wine that `lib` would hide `Lib`.
            shutil.rmtree(folder / "lib", ignore_errors=True)


@dataclass(frozen=True)
class DebianFiles:
    """Debian packages, unpacked for a guest. Installed, they would start services on the host."""

    kernel: str  # the package that depends on the current kernel
    packages: tuple[str, ...]

    def install(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        kernel = output_of("apt-cache", "depends", self.kernel).partition("Depends:")[2].split()[0]
        with tempfile.TemporaryDirectory() as downloads:
            run("env", "-C", downloads, "apt-get", "download", "-qq", kernel, *self.packages)
            for archive in Path(downloads).iterdir():
                run("dpkg-deb", "--extract", archive, folder)
        run("/sbin/depmod", "--basedir", folder, kernel.removeprefix("linux-image-"))


@dataclass(frozen=True)
class DebianRoot:
    """Debian packages with all that they depend on, unpacked. None of their scripts is run."""

    architecture: str
    packages: tuple[str, ...]
    links: tuple[tuple[str, str], ...] = ()  # those that the scripts would have made

    def install(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        for name in ("etc", "opt", "tmp", "usr/local"):
            (folder / name).mkdir(parents=True)
        with tempfile.TemporaryDirectory() as state:
            Path(state, "status").touch()
            settings = (
                *(f"APT::{key}={self.architecture}" for key in ("Architecture", "Architectures")),
                *(f"Dir::{key}={state}" for key in ("State", "Cache")),
                f"Dir::State::status={state}/status",
                f"APT::Sandbox::User={getpass.getuser()}",
            )
            apt = ("apt-get", "-qq", *(f"-o{setting}" for setting in settings))
            run(*apt, "update")
            run(*apt, "install", "--download-only", "--no-install-recommends", *self.packages)
            for archive in Path(state).glob("archives/*.deb"):
                run("dpkg-deb", "--extract", archive, folder)
        for link, target in self.links:
            (folder / link).symlink_to(target)


@dataclass(frozen=True)
class Aarch64Venv:
    python: str
    packages: tuple[str, ...]

    def install(self, folder: Path) -> None:
        base = ensure(f"aarch64/python{self.python}") / "bin/python"
        run(*emulated_uv(), "venv", "--quiet", "--clear", "--python", base, folder)
        options = ("--quiet", "--python", folder / "bin/python")
        run(*emulated_uv(), "pip", "install", *options, *self.packages)


@dataclass(frozen=True)
class Aarch64Toolkit:
    """NVIDIA's wheels, in the folders that its installer and conda use on an Arm server."""

    packages: tuple[str, ...]

    def install(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        Wheels("3.11", (*self.packages, "--python-platform=aarch64-manylinux_2_28")).install(folder)
        (unpacked,) = folder.glob("nvidia/cu*/bin/nvcc")
        target = folder / "targets/sbsa-linux"
        target.mkdir(parents=True)
        shutil.rmtree(folder / "bin", ignore_errors=True)
        for part in list(unpacked.parents[1].iterdir()):
            part.rename((target if part.name in ("include", "lib") else folder) / part.name)
        (runtime,) = target.glob("lib/libcudart.so.*")
        (target / "lib/libcudart.so").symlink_to(runtime.name)


@dataclass(frozen=True)
class Aarch64Gcc:
    version: str

    def install(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        Conda((f"gxx_impl_linux-aarch64={self.version}", "--platform=linux-aarch64")).install(
            folder
        )
        for name in ("gcc", "g++", "c++"):
            (folder / "bin" / name).symlink_to(f"aarch64-conda-linux-gnu-{name}")


@dataclass(frozen=True)
class Channel:
    """A folder of conda packages, which the tests serve in place of conda-forge."""

    sets: tuple[str, ...]

    def install(self, folder: Path) -> None:
        _run_with_rattler("conda_mirror.py", folder, *self.sets)


def _run_with_rattler(script: str, *arguments: object) -> None:
    rattler = ("--no-project", "--quiet", "--with", "py-rattler")
    run(uv(), "run", *rattler, "python", "-I", Path(__file__).with_name(script), *arguments)


def _cuda(version: str) -> Conda:
    parts = ("cuda-nvcc-impl", "cuda-nvcc-tools", "cuda-cudart-dev", "cuda-profiler-api")
    return Conda(tuple(f"{part}={version}" for part in parts))


def _pinned_tools() -> tuple[str, ...]:
    lines = (CHECKOUT / "tools/requirements.txt").read_text().splitlines()
    return tuple(line for line in lines if not line.startswith("#"))


_OWN_NEEDS = ("charset-normalizer", "ninja", "packaging", "py-rattler", "tomli")
_BUILD_TOOLS = (*_OWN_NEEDS, "pip", "setuptools", "wheel")
_WHEEL_BUILDER = ("scikit-build-core", "pybind11")
_CLIENT_NEEDS = ("hjson", "jaxtyping", "psutil", "py-cpuinfo", "pydantic<2", "rich")
_CORPUS_NEEDS = (
    *("numba", "opencv-python-headless", "pyyaml", "requests", "scikit-image", "scikit-learn"),
    *("scipy", "torchvision", "tqdm"),
)

RECIPES: dict[str, Recipe] = {
    "dev": Venv("3.11", _pinned_tools()),
    **{f"builder{version}": Venv(version, _WHEEL_BUILDER) for version in PYTHONS},
    **{f"python{version}": Conda((f"python={version}",)) for version in PYTHONS},
    "manylinux-x86_64": Conda(("gxx_impl_linux-64=12", "sysroot_linux-64=2.17")),
    "manylinux-aarch64": Conda(("gxx_impl_linux-aarch64=14", "sysroot_linux-aarch64=2.17")),
    "auditwheel": Venv("3.11", ("auditwheel", "patchelf", "wheel")),
    "newest": Venv("3.11", (NEWEST_TORCH, "numpy", *_BUILD_TOOLS)),
    "corpus": Venv("3.11", (NEWEST_TORCH, "numpy", *_BUILD_TOOLS, *_CORPUS_NEEDS)),
    # It has neither torchmend nor what torchmend needs.
    "newest-python": Venv(PYTHONS[-1], (NEWEST_TORCH, "numpy", "pip", "setuptools")),
    "torch231": Venv("3.9", ("torch==2.3.1", "numpy<2", *_BUILD_TOOLS)),
    "torch113": Venv("3.9", ("torch==1.13.1", "numpy<2", *_BUILD_TOOLS, "setuptools<70")),
    "torchcpu": Conda(("python=3.11", "pytorch-cpu", "numpy", *_BUILD_TOOLS)),
    "clients": Venv(
        "3.9",
        ("torch==2.3.1", "numpy<2", *_BUILD_TOOLS, "setuptools<70", "tqdm", *_CLIENT_NEEDS),
        clients=("deepspeed==0.9.5", "rwkv==0.8.32", "gsplat==1.5.3", "lightseq==3.0.1"),
    ),
    "cuda121": _cuda("12.1"),
    "cuda129": _cuda("12.9"),
    "cuda132": _cuda("13.2"),
    "wheels132": Wheels("3.11", (NEWEST_NVCC_WHEELS, "cuda-toolkit[curand]")),
    "pybind211": Wheels("3.11", ("pybind11==2.11.1",)),
    "jupyter": Wheels("3.11", ("ipykernel", "jupyter_client")),
    "poetry": Wheels("3.11", ("poetry",)),
    "pdm": Wheels("3.11", ("pdm[locked]",)),  # it breaks on the newest of its own dependencies
    "pixi": Conda(("pixi",)),
    # Only their headers and libraries are used, so no Python of their time is needed.
    **{
        f"torch{version}": Wheels(
            "3.11", (f"torch=={version}", "--no-deps", "--python-version=3.7")
        )
        for version in ("1.1.0", "1.4.0", "1.10.2")
    },
    "cccl118": Wheels("3.11", ("nvidia-cuda-cccl-cu11==11.8.89",)),
    "wheelhouse": Wheelhouse(
        (
            "setuptools",
            "setuptools<70",
            "wheel",
            "packaging==24.2",  # wheel needs it, and the newest has dropped Python 3.9
            "psutil",
            "Cython",
            "build",
            "pip==23.0.1",
            "scikit-build-core",
        )
    ),
    "rattler": Wheelhouse(("py-rattler",)),
    **{f"windows-python{each}": Conda((f"python={each}", "--platform=win-64")) for each in PYTHONS},
    # numpy is left out, as it calls functions that wine lacks.
    "windows-torch": Wheels(
        "3.11", (NEWEST_TORCH, "charset-normalizer", "ninja", "--python-platform=windows")
    ),
    "windows-cuda": Wheels("3.11", (NEWEST_NVCC_WHEELS, "--python-platform=windows")),
    "windows-wheelhouse": Wheelhouse(
        tuple(
            f"torchvision=={each} --no-deps --platform=win_amd64" for each in ("0.18.1", "0.29.2")
        )
    ),
    "sdists": SourceReleases(("chamferdist==1.0.3", "spatial-correlation-sampler==0.0.8")),
    "ld233": Conda(("ld_impl_linux-64=2.33",)),
    "libstdcxx7": Conda(("libstdcxx-ng=7.5", "--no-deps")),
    "gcc8": Conda(("gxx=8.5",)),
    "gcc16": Conda(("gxx=16",)),
    "cutlass31": Conda(("cutlass=3.1.0", "--no-deps")),
    "cutlass38": Conda(("cutlass=3.8.0", "--no-deps")),
    "cutlass-wheels": Wheelhouse(
        tuple(f"nvidia-cutlass=={each} --no-deps" for each in ("3.3.0.0", "3.4.1.0", "3.5.1.0"))
    ),
    "ccache": Conda(("ccache",)),
    "sccache": Conda(("sccache",)),
    "redis": Conda(("redis-server",)),
    "nfs-guest": DebianFiles(
        "linux-image-amd64",
        (
            *("busybox-static", "nfs-kernel-server", "nfs-common", "rpcbind"),
            *("libtirpc3", "libtirpc-common", "libwrap0", "netbase"),
        ),
    ),
    "qemu-user": DebianRoot("amd64", ("qemu-user-static",)),
    "aarch64/root": DebianRoot(
        "arm64",
        ("g++", "bash", "coreutils", "dash", "grep", "libc-bin", "patch", "sed"),
        links=(("usr/bin/c++", "g++"), ("usr/bin/cc", "gcc")),
    ),
    **{
        f"aarch64/python{version}": Conda((f"python={version}", "--platform=linux-aarch64"))
        for version in PYTHONS
    },
    # The tests find these under the names of their x86-64 twins.
    "aarch64/newest": Aarch64Venv("3.11", (NEWEST_TORCH, "numpy", "pytest", *_BUILD_TOOLS)),
    "aarch64/cuda132": Aarch64Toolkit((NEWEST_NVCC_WHEELS,)),
    "aarch64/wheels132": Wheels(
        "3.11", ("cuda-toolkit[curand]==13.2.2", "--python-platform=aarch64-manylinux_2_28")
    ),
    "aarch64/gcc16": Aarch64Gcc("16"),
    "aarch64/cutlass38": Conda(("cutlass=3.8.0", "--no-deps")),  # only its headers are used
    "aarch64/wheelhouse": Wheelhouse(("setuptools",)),
    "channel": Channel(
        (
            "cuda-nvcc-impl,cuda-version=13.2",
            "cuda-nvcc-impl,cuda-version=12.2",
            "alone:libcublas-dev,libcusparse-dev,libcusolver-dev,cuda-nvml-dev,cuda-version=13.2",
            "gxx_impl_linux-64=12,sysroot_linux-64=2.28",
            "alone:libstdcxx-ng=12.3",
            "alone:python=3.11",
        )
    ),
    "python-channel": Channel(("python=3.11,pip",)),
    "gtest": Conda(("gtest",)),
}


def uv() -> Path:
    return install_uv(ROOT / "uv")


def emulated_uv() -> tuple[object, ...]:
    """uv itself is native. Only the aarch64 Python that it asks for its platform is emulated."""
    return (*emulation.on_host(ensure("qemu-user"), ensure("aarch64/root")), uv())


def aarch64_guest(*shared: Path) -> tuple[object, ...]:
    """The words before a command that runs on Debian for aarch64, and sees these folders too."""
    folders = (CHECKOUT, ROOT, Path(tempfile.gettempdir()), *shared)
    return emulation.in_guest(ensure("qemu-user"), ensure("aarch64/root"), folders)


def ensure(name: str) -> Path:
    """Returns a stack's folder, after installing it if it is missing or its recipe has changed."""
    folder, recipe = ROOT / name, RECIPES[name]
    stamp = folder / ".recipe"
    if not stamp.exists() or stamp.read_text() != repr(recipe):
        announce(f"Installing {folder}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        recipe.install(folder)
        stamp.write_text(repr(recipe))
    return folder


def _find_python(version: str) -> Path:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [sys.executable, shutil.which(f"python{version}")]
    candidates += map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python")))
    for candidate in filter(None, candidates):
        if subprocess.run([candidate, "-c", _SUITS, version], capture_output=True).returncode == 0:
            return Path(candidate)
    return ensure(f"python{version}") / "bin/python"


# It needs its headers, and must lie outside the folders that the tests hide.
_SUITS = """
import os, sys, sysconfig
assert sysconfig.get_python_version() == sys.argv[1]
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")
assert not os.path.realpath(sys.base_prefix).startswith(("/usr/local", "/opt"))
"""
