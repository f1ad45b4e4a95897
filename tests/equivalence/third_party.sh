#!/bin/sh
# Runs tools/equivalence on DeepSpeed's, gsplat's and rwkv's sources, with the current
# interpreter's torch and a toolkit that has cuBLAS. They are fetched into FOLDER unless it exists.
#
#   tests/equivalence/third_party.sh FOLDER [OPTION...]
set -eu
tool=$(cd "$(dirname "$0")/../.." && pwd)/tools/equivalence
folder=$1
shift
if [ ! -d "$folder" ]; then
  python -m pip download --no-deps --no-build-isolation --dest "$folder" \
    deepspeed==0.20.3 gsplat==1.5.3 rwkv==0.8.32
  tar -C "$folder" -xf "$folder"/deepspeed-*.tar.gz
  for wheel in "$folder"/*.whl; do python -m zipfile -e "$wheel" "$folder"; done
fi
cd "$folder"

deepspeed=deepspeed-0.20.3/csrc
for name in includes transformer/inference/includes spatial/includes fp_quantizer/includes; do
  set -- "$@" -I "$deepspeed/$name"
done
for name in HALF_OPERATORS HALF_CONVERSIONS HALF2_OPERATORS BFLOAT16_CONVERSIONS; do
  set -- "$@" "--nvcc-flag=-U__CUDA_NO_${name}__"
done
# Left out: what needs libaio, cuFile, CUTLASS, SYCL or Metal.
sources=$(find "$deepspeed" -mindepth 1 -maxdepth 1 | grep -Ev 'aio|gds|science|xpu|mps')
# shellcheck disable=SC2086
python "$tool" "$@" -I gsplat/cuda/include -I gsplat/cuda/csrc/third_party/glm \
  -D BF16_AVAILABLE -D __AVX256__ -D _N_=64 -D _T_=4096 \
  --cxx-flag=-march=haswell --cxx-flag=-fopenmp $sources gsplat/cuda rwkv/cuda
