#!/bin/sh
# Runs tools/equivalence on real projects, with the current interpreter's torch and a toolkit that
# has cuBLAS. They are fetched into FOLDER unless it exists. mmcv's setup.py needs pkg_resources.
#
#   tests/equivalence/third_party.sh FOLDER [OPTION...]
set -eu
tool=$(cd "$(dirname "$0")/../.." && pwd)/tools/equivalence
folder=$1
shift
export FORCE_CUDA=1 FORCE_CUDA_EXTENSION=1 TORCH_CUDA_ARCH_LIST=9.0 DISABLE_QIGEN=1
export DS_BUILD_OPS=1 DS_SKIP_CUDA_CHECK=1 DS_ACCELERATOR=cuda
if [ ! -d "$folder" ]; then
  for release in auto-gptq==0.7.1 deepspeed==0.20.4 diso==0.1.4 exllamav2==0.0.4 gsplat==1.5.3 \
    inplace-abn==1.1.0 mmcv==2.2.0 nerfacc==0.5.3 pytorch-fast-transformers==0.4.0 \
    spatial-correlation-sampler==0.5.0 torch-cluster==1.6.3 torch-harmonics==0.8.1 \
    torch-points-kernels==0.7.0 torch-scatter==2.1.2 torch-sparse==0.6.18 \
    torch-spline-conv==1.2.2 torchsort==0.1.10; do
    python -m pip download --no-deps --no-build-isolation --no-binary :all: --dest "$folder" "$release"
  done
  for archive in "$folder"/*.tar.gz; do tar -C "$folder" -xf "$archive"; done
fi
cd "$folder"
# Left out: the files with the most kernels, to save time.
slow='gsplat.*(Raster|Projection|Spherical).*cu$|marlin|(exllama|gptq).*cu$'
exec python "$tool" --skip "$slow" "$@" ./*/
