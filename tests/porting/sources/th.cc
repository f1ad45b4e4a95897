// TH, and the headers and names that ATen has moved.
#include <ATen/CPUGenerator.h>
#include <ATen/Error.h>
#include <ATen/SparseTensorUtils.h>
#include <ATen/core/Macros.h>
#include <ATen/core/TensorMethods.h>
#include <ATen/core/op_registration/op_registration.h>
#include <TH/TH.h>
#include <TH/THBlas.h>
#include <TH/THGeneral.h>
#include <TH/THHalf.h>
#include <TH/THMath.h>
#include <c10/util/in_place.h>
#include <c10/util/variant.h>
#include <torch/csrc/jit/custom_operator.h>
#include <torch/csrc/jit/ir.h>
#include <torch/linalg.h>

#include "expect.h"

static int64_t twice(int64_t number) { return 2 * number; }
static auto first_form = torch::jit::RegisterOperators("old::twice", &twice);
static auto second_form = torch::jit::RegisterOperators().op("old::double", &twice);

static void check_basics() {
  EXPECT(says(THROWN(THError("size %d of %s", 3, "x")), "size 3 of x"));
  EXPECT(says(THROWN(THArgCheck(false, 2, "got %d", 9)), "got 9"));
  EXPECT(THROWN(THArgCheck(true, 2, "fine")).empty());
  EXPECT(says(THROWN(THAssertMsg(1 > 2, "%.1f", 0.5)), "0.5"));
  EXPECT(!THROWN(THAssert(1 > 2)).empty() && THROWN(THAssert(2 > 1)).empty());
  EXPECT(says(THROWN(if (false_claims == "?") THError("one"); else THError("other")), "other"));
  EXPECT(THROWN(try { THAssert(1 > 2); } catch (const std::runtime_error&) {}).empty());
  auto* memory = static_cast<int*>(THAlloc(4 * sizeof(int)));
  memory[3] = THMin(4, 5) + THMax(10, 20) + TH_INDEX_BASE;
  EXPECT(memory[3] == 24);
  THFree(memory);
  EXPECT(THHalf(1.5F) == 1.5F && sizeof(THHalf) == 2);
}

// A row-major tensor is the column-major form of its transpose.
static void check_blas() {
  const auto a = at::arange(6.0F).view({3, 2}).to(at::kFloat);  // 2 x 3
  const auto b = at::arange(12.0F).view({3, 4}).to(at::kFloat);  // 4 x 3
  auto c = at::ones({4, 2});
  THFloatBlas_gemm('n', 't', 2, 4, 3, 2.0F, a.data_ptr<float>(), 2, b.data_ptr<float>(), 4, 3.0F, c.data_ptr<float>(), 2);
  EXPECT(c.t().equal(2 * a.t().mm(b) + 3));
  const auto wide = a.to(at::kDouble);
  auto square = at::full({3, 3}, NAN, at::kDouble);
  THDoubleBlas_gemm('t', 'n', 3, 3, 2, 1, wide.data_ptr<double>(), 2, wide.data_ptr<double>(), 2, 0, square.data_ptr<double>(), 3);
  EXPECT(square.equal(wide.mm(wide.t())));

  float x[] = {1, -1, 2, -1, 3};
  float y[] = {10, 20};
  THFloatBlas_gemv('n', 2, 3, 1, a.data_ptr<float>(), 2, x, 2, 1, y, 1);
  EXPECT(y[0] == 26 && y[1] == 42);
  double u[] = {1, 2};
  double v[] = {0, 7, 0, 7, 0};
  THDoubleBlas_gemv('t', 2, 3, 1, wide.data_ptr<double>(), 2, u, 1, 0, v, 2);
  EXPECT(v[0] == 2 && v[1] == 7 && v[2] == 8 && v[4] == 14);
  THDoubleBlas_gemv('t', 0, 3, 1, wide.data_ptr<double>(), 2, u, 1, 0, v, 2);  // empty: no effect
  EXPECT(v[0] == 2);
  THDoubleBlas_gemv('t', 2, 3, 1, wide.data_ptr<double>(), 2, u + 1, -1, 0, v, 2);
  EXPECT(v[0] == 1 && v[2] == 7 && v[4] == 13);
  EXPECT(!THROWN(THFloatBlas_gemv('n', 2, 3, 1, a.data_ptr<float>(), 1, x, 2, 1, y, 1)).empty());
  EXPECT(!THROWN(THFloatBlas_gemm('n', 'n', 2, 1, 2, 1, x, 1, x, 2, 0, y, 2)).empty());
}

static void check_aten() {
  at::CPUGenerator generator(42);
  EXPECT(generator.current_seed() == 42);
  for (const auto* name : {"old::twice", "old::double"}) {
    const auto operation = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
    EXPECT(operation.typed<int64_t(int64_t)>().call(21) == 42);
  }
  const auto four = 4 * at::eye(2);
  EXPECT(torch::linalg::det(four).item<float>() == 16);
  EXPECT(torch::linalg::inv(four).equal(four / 16) && torch::linalg::cholesky(four).equal(four / 2));
  EXPECT(torch::linalg::matrix_power(four, 2).equal(4 * four));
  EXPECT(torch::linalg::matrix_exp(0 * four).equal(four / 4));
  EXPECT(torch::linalg::solve(four, four, true).equal(four / 4));
  EXPECT(std::get<0>(torch::linalg::slogdet(four)).item<float>() == 1);
  EXPECT(torch::linalg::eigvals(four).equal(std::get<0>(torch::linalg::eig(four))));
}

extern "C" const char* check() {
  check_basics();
  check_blas();
  check_aten();
  return false_claims.c_str();
}
