// torch 0.4's types, which made tensors, and its ways to read one.
#include <ATen/ATen.h>

#include "expect.h"

#define INTEGERS at::CPU(at::kInt)
#define TWO_BY_THREE(type) at::zeros(type, {2, 3})

static bool is(const at::Tensor& tensor, at::ScalarType dtype, at::IntArrayRef sizes, double sum) {
  return tensor.scalar_type() == dtype && tensor.sizes() == sizes &&
         tensor.sum().item<double>() == sum;
}

static void check_functions(const at::Tensor& doubles) {
  EXPECT(is(TWO_BY_THREE(INTEGERS), at::kInt, {2, 3}, 0));
  EXPECT(is(at::ones(at::CPU(at::kFloat),
                     {2, 4}),
            at::kFloat, {2, 4}, 8));
  EXPECT(is(at::ones(INTEGERS, doubles.sizes()), at::kInt, {3}, 3));
  EXPECT(is(at::full(doubles.type(), {2}, 2.5), at::kDouble, {2}, 5));
  EXPECT(is(at::eye(doubles.type().toScalarType(at::kByte), 3), at::kByte, {3, 3}, 3));
  EXPECT(is(at::arange(doubles.type(), 1, 7, 2), at::kDouble, {3}, 9));
  EXPECT(is(at::linspace(doubles.type(), 0, 99), at::kDouble, {100}, 4950));
  EXPECT(is(at::randperm(at::getType(at::kCPU, at::kLong), 4), at::kLong, {4}, 6));
  EXPECT(is(at::randint(doubles.type(), 3, 4, {2}), at::kDouble, {2}, 6));
  EXPECT(is(at::zeros({2}, doubles.type()), at::kDouble, {2}, 0));
}

static void check_methods(const at::Type& type, const at::Tensor& doubles) {
  EXPECT(is(type.ones({2, 2}), at::kDouble, {2, 2}, 4));
  EXPECT(is(type.tensor(), at::kDouble, {0}, 0));
  EXPECT(type.tensor({2, 3}).numel() == 6 && type.tensor({2, 3}, {1, 2}).stride(1) == 2);
  EXPECT(is(type.scalarTensor(7), at::kDouble, {}, 7));
  EXPECT(is(type.toBackend(at::kCPU).toScalarType(at::kInt).arange(4), at::kInt, {4}, 6));
  EXPECT(type.elementSizeInBytes() == 8);
  EXPECT(type.backend() == at::kCPU && type.backend() != at::kCUDA);
  EXPECT(type.toBackend(at::kCPU) == at::getType(at::kCPU, at::kDouble));
  float values[] = {1, 2};
  auto& floats = at::CPU(at::kFloat);
  floats.tensorFromBlob(values, {2}).mul_(3);
  EXPECT(values[1] == 6);
  EXPECT(is(doubles.toType(floats), at::kFloat, {3}, 7.5));
  AT_DISPATCH_FLOATING_TYPES(type, "size", [&] { EXPECT(sizeof(scalar_t) == 8); });
}

static void check_elements(const at::Tensor& doubles) {
  EXPECT(at::Scalar(doubles[1]).toDouble() == 2.5 && at::Scalar(doubles.sum()).toInt() == 7);
  const auto first = doubles[0];
  EXPECT(first.toCDouble() == 1.5 && first.toCFloat() == 1.5F && first.toCLong() == 1);
  EXPECT(first.toCInt() + first.toCShort() + first.toCChar() + first.toCByte() == 4);
  EXPECT(doubles.toDoubleData()[2] == 3.5 && doubles.to(at::kFloat).toFloatData()[2] == 3.5F);
  EXPECT(doubles.to(at::kLong).toLongData()[2] == 3 && doubles.to(at::kInt).toIntData()[2] == 3);
  EXPECT(doubles.to(at::kShort).toShortData()[2] == 3);
  EXPECT(doubles.to(at::kChar).toCharData()[2] == 3 && doubles.to(at::kByte).toByteData()[2] == 3);
  auto mask = at::zeros(doubles.type().toScalarType(at::kByte), {doubles.numel()});
  mask[1] = 1;
  EXPECT(is(doubles.masked_select(mask), at::kDouble, {1}, 2.5));
}

extern "C" const char* check() {
  const auto doubles = at::arange(3, at::kDouble) + 1.5;
  check_functions(doubles);
  check_methods(doubles.type(), doubles);
  check_elements(doubles);
  return false_claims.c_str();
}
