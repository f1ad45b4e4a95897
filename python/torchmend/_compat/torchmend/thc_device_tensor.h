// THC's view of a tensor inside a kernel: a pointer with sizes and strides, indexed as t[i][j].
#pragma once

#include <c10/macros/Macros.h>

#include <cstddef>

template <typename T>
struct DefaultPtrTraits {
  using PtrType = T*;
};

template <typename T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

namespace torchmend_compat {

// What is left of a tensor after some indices. With no dimension left it stands for one element.
template <typename T, int Left, typename Index>
class Slice {
 public:
  C10_HOST_DEVICE Slice(T* data, const Index* strides) : data_(data), strides_(strides) {}

  C10_HOST_DEVICE Slice<T, Left - 1, Index> operator[](Index index) const {
    return {data_ + index * strides_[0], strides_ + 1};
  }
  C10_HOST_DEVICE T* operator&() const { return data_; }
  C10_HOST_DEVICE T* data() const { return data_; }

 private:
  T* data_;
  const Index* strides_;
};

template <typename T, typename Index>
class Slice<T, 0, Index> {
 public:
  C10_HOST_DEVICE Slice(T* data, const Index* /*strides*/) : data_(data) {}
  Slice(const Slice&) = default;

  // Both assignments write the element, as a reference would.
  C10_HOST_DEVICE Slice& operator=(T value) {
    *data_ = value;
    return *this;
  }
  C10_HOST_DEVICE Slice& operator=(const Slice& other) { return *this = *other.data_; }

  C10_HOST_DEVICE operator T&() const { return *data_; }
  C10_HOST_DEVICE T* operator&() const { return data_; }
  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE T ldg() const { return *data_; }

 private:
  T* data_;
};

}  // namespace torchmend_compat

template <typename T, int Dim, typename IndexT = int,
          template <typename> class PtrTraits = DefaultPtrTraits>
class THCDeviceTensor {
 public:
  enum { NumDim = Dim };
  using DataType = T;
  using IndexType = IndexT;
  using DataPtrType = typename PtrTraits<T>::PtrType;
  using TensorType = THCDeviceTensor;

  C10_HOST_DEVICE THCDeviceTensor() {
    for (IndexT& stride : strides_) stride = 1;
  }

  // Without strides the tensor is contiguous.
  C10_HOST_DEVICE THCDeviceTensor(T* data, const IndexT* sizes, const IndexT* strides = nullptr)
      : data_(data) {
    IndexT dense = 1;
    for (int i = Dim - 1; i >= 0; --i) {
      sizes_[i] = sizes[i];
      strides_[i] = strides == nullptr ? dense : strides[i];
      dense *= sizes[i];
    }
  }

  C10_HOST_DEVICE torchmend_compat::Slice<T, Dim - 1, IndexT> operator[](IndexT index) const {
    return {data_ + index * strides_[0], strides_ + 1};
  }

  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE int getSize(int dimension) const { return sizes_[dimension]; }
  C10_HOST_DEVICE int getStride(int dimension) const { return strides_[dimension]; }
  C10_HOST_DEVICE const IndexT* sizes() const { return sizes_; }
  C10_HOST_DEVICE const IndexT* strides() const { return strides_; }

  C10_HOST_DEVICE std::ptrdiff_t numElements() const {
    std::ptrdiff_t count = 1;
    for (const IndexT size : sizes_) count *= size;
    return count;
  }

  C10_HOST_DEVICE bool isContiguous() const {
    std::ptrdiff_t dense = 1;
    for (int i = Dim - 1; i >= 0; --i) {
      if (sizes_[i] != 1 && strides_[i] != dense) return false;
      dense *= sizes_[i];
    }
    return true;
  }

 private:
  T* data_ = nullptr;
  IndexT sizes_[Dim] = {};
  IndexT strides_[Dim] = {};
};
