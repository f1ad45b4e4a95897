// THC's view of a tensor.
#ifdef RELEASE
#include <TH/THGeneral.h>
#endif

#include <THC/THCDeviceTensor.cuh>

#include "probe.h"

template <typename Tensor>
static void show_shape(const std::string& label, const Tensor& tensor) {
  for (int i = 0; i < Tensor::NumDim; ++i) {
    show(joined(label, i), tensor.getSize(i), tensor.getStride(i), tensor.sizes()[i],
         tensor.strides()[i]);
  }
  show(label, tensor.numElements(), tensor.isContiguous(), tensor.data() == nullptr);
}

template <typename T, typename Index>
static void probe_views() {
  using Tensor = THCDeviceTensor<T, 3, Index>;
  const auto name = type_name<T>() + type_name<Index>();
  show_shape("default " + name, Tensor());
  show("types " + name, type_name<typename Tensor::DataType>(),
       type_name<typename Tensor::IndexType>(), type_name<typename Tensor::DataPtrType>());
  std::vector<T> values(64, T(3));
  const std::vector<std::vector<Index>> lists{{2, 3, 4}, {1, 1, 1},  {2, 0, 4},
                                              {0, 2, 1}, {12, 4, 1}, {1, 2, 6}};
  for (const auto& sizes : lists) {
    show_shape("dense " + joined(name, sizes), Tensor(values.data(), sizes.data()));
    for (const auto& strides : lists) {
      Tensor tensor(values.data(), sizes.data(), strides.data());
      const auto label = joined(name, sizes, strides);
      show_shape("strided " + label, tensor);
      show("places " + label, &tensor[1][2][3] - values.data(), tensor[1][1].data() - values.data(),
           &tensor[1] - values.data());
    }
  }
  Tensor tensor(values.data(), lists[0].data());
  tensor[1][0][2] = 2.75;
  tensor[0][1][0] += tensor[1][0][2] * 2;
  T& element = tensor[0][0][1];
  element = 9;
  show("written " + name, values);
}

static void probe() {
  probe_views<float, int>();
  probe_views<int, int64_t>();
  probe_views<double, unsigned>();
}
