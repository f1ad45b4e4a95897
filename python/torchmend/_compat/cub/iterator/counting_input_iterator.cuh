// CUDA 13 removed this header. This stands in for it.
#pragma once

#include <torchmend/cub_iterators.cuh>
