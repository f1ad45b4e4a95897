// The iterators that CUB 3.0, in CUDA 13, removed in favour of Thrust's.
// They enter namespace cub by a using-directive, as in cub.cuh.
#pragma once

#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstddef>

namespace torchmend_compat {
namespace cub_iterator_names {

template <typename Value, typename Function, typename Input, typename Offset = std::ptrdiff_t>
using TransformInputIterator = ::thrust::transform_iterator<Function, Input, Value, Value>;

template <typename Value, typename Offset = std::ptrdiff_t>
using CountingInputIterator = ::thrust::counting_iterator<Value>;

template <typename Value, typename Offset = std::ptrdiff_t>
using ConstantInputIterator = ::thrust::constant_iterator<Value>;

template <typename Offset = std::ptrdiff_t>
using DiscardOutputIterator = ::thrust::discard_iterator<>;

}  // namespace cub_iterator_names
}  // namespace torchmend_compat

namespace cub {
using namespace ::torchmend_compat::cub_iterator_names;
}
