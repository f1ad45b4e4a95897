// CUDA 13 removed this header. This stands in for it.
#include <torchmend/cub_iterators.cuh>
