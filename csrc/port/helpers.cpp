#include "port/helpers.hpp"

#include "util/format.hpp"

namespace torchmend::port {
namespace {

// In these, REAL stands for float or double, and ROUTINE for a name such as Sgemm.
constexpr std::string_view kDot =
    R"(static inline REAL blas_ROUTINE(int64_t n, const REAL* x, int64_t incx, const REAL* y,
                              int64_t incy) {
  if (n == 1) incx = incy = 1;
  TORCH_CHECK(std::max({n, incx, incy}) <= INT_MAX, "too large for cuBLAS");
  REAL result = 0;
  TORCH_CUDABLAS_CHECK(
      cublasROUTINE(at::cuda::getCurrentCUDABlasHandle(), n, x, incx, y, incy, &result));
  return result;
}
)";

constexpr std::string_view kGemv =
    R"(static inline void blas_ROUTINE(char trans, int64_t m, int64_t n, REAL alpha, const REAL* a,
    int64_t lda, const REAL* x, int64_t incx, REAL beta, REAL* y, int64_t incy) {
  if (n <= 1) lda = std::max<int64_t>(m, 1);
  TORCH_CHECK(std::strchr("ntcNTC", trans), "the operation must be one of n, t and c");
  TORCH_CHECK(std::max({m, n, lda, incx, incy}) <= INT_MAX, "too large for cuBLAS");
  TORCH_CUDABLAS_CHECK(cublasROUTINE(
      at::cuda::getCurrentCUDABlasHandle(), trans == 'n' || trans == 'N' ? CUBLAS_OP_N : CUBLAS_OP_T,
      m, n, &alpha, a, lda, x, incx, &beta, y, incy));
}
)";

constexpr std::string_view kGer =
    R"(static inline void blas_ROUTINE(int64_t m, int64_t n, REAL alpha, const REAL* x, int64_t incx,
                             const REAL* y, int64_t incy, REAL* a, int64_t lda) {
  if (n <= 1) lda = std::max<int64_t>(m, 1);
  TORCH_CHECK(std::max({m, n, lda, incx, incy}) <= INT_MAX, "too large for cuBLAS");
  TORCH_CUDABLAS_CHECK(
      cublasROUTINE(at::cuda::getCurrentCUDABlasHandle(), m, n, &alpha, x, incx, y, incy, a, lda));
}
)";

constexpr std::string_view kGemm = R"(static inline void blas_ROUTINE(
    char transa, char transb, int64_t m, int64_t n, int64_t k, {8} alpha,
    {0} a, int64_t lda{1}, {0} b, int64_t ldb{2},
    {8} beta, {3} c, int64_t ldc{4}{5}) {{
  TORCH_CHECK(std::strchr("ntcNTC", transa) && std::strchr("ntcNTC", transb),
              "the operation must be one of n, t and c");
  const bool plain_a = transa == 'n' || transa == 'N';
  const bool plain_b = transb == 'n' || transb == 'N';
  // cuBLAS checks the leading dimension of a single column too.
  if ((plain_a ? k : m) <= 1) lda = std::max<int64_t>(plain_a ? m : k, 1);
  if ((plain_b ? n : k) <= 1) ldb = std::max<int64_t>(plain_b ? k : n, 1);
  if (n <= 1) ldc = std::max<int64_t>(m, 1);
  TORCH_CHECK(std::max({{m, n, k, lda, ldb, ldc}}) <= INT_MAX, "too large for cuBLAS");
  const REAL factors[] = {{alpha, beta}};
  TORCH_CUDABLAS_CHECK({6}(
      at::cuda::getCurrentCUDABlasHandle(), plain_a ? CUBLAS_OP_N : CUBLAS_OP_T,
      plain_b ? CUBLAS_OP_N : CUBLAS_OP_T, m, n, k, &factors[0],
      {7}));
}}
)";

std::string gemm_helper(std::string_view routine) {
  const bool is_half = starts_with(routine, "H");
  const bool is_strided = contains(routine, "Strided");
  const bool is_batched = contains(routine, "Batched");
  const std::string element = is_half                     ? "c10::Half*"
                              : is_batched && !is_strided ? "REAL* const*"
                                                          : "REAL*";
  const auto stride = [&](const char* matrix) {
    return is_strided ? formatted(", int64_t stride_{}", matrix) : "";
  };
  const std::string operands =
      is_half      ? "a, CUDA_R_16F, lda, b, CUDA_R_16F, ldb, &factors[1], c, CUDA_R_16F, ldc"
      : is_strided ? "a, lda, stride_a, b, ldb, stride_b, &factors[1], c, ldc, stride_c"
                   : "a, lda, b, ldb, &factors[1], c, ldc";
  return formatted(kGemm, "const " + element, stride("a"), stride("b"), element, stride("c"),
                   is_batched ? ", int batch" : "", is_half ? "cublasSgemmEx" : "cublasROUTINE",
                   operands + (is_batched ? ", batch" : ""), is_half ? "c10::Half" : "REAL");
}

}  // namespace

std::string dispatch_case_helper() {
  return R"(#define AT_PRIVATE_CASE_TYPE(dtype, type, ...) \
  case dtype: {                                \
    using scalar_t = type;                     \
    return __VA_ARGS__();                      \
  }
)";
}

std::string printf_check_helper() {
  return R"([[noreturn]] static inline void throw_printf(const char* format, ...) {
  char message[2048];
  va_list values;
  va_start(values, format);
  std::vsnprintf(message, sizeof message, format, values);
  va_end(values);
  throw std::runtime_error(message);
}
#define CHECK_PRINTF(condition, ...) ((condition) ? void() : throw_printf(__VA_ARGS__))
#define CHECK_HOLDS(condition) CHECK_PRINTF(condition, "assertion `%s` failed", #condition)
)";
}

std::string to_string_helper() {
  return R"(template <typename T>
auto value_to_string(const T& value, int) -> decltype(std::to_string(value)) {
  return std::to_string(value);
}
template <typename T>
std::string value_to_string(const T& value, long) {
  std::ostringstream text;
  text << value;
  return text.str();
}
template <typename T>
std::string value_to_string(const T& value) {
  return value_to_string(value, 0);
}
)";
}

std::string numerics_helper(std::string_view function) {
  if (function == "pow") {
    return R"(template <typename T>
C10_HOST_DEVICE T pow_as(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    assert(static_cast<long long>(exponent) >= 0);
    T power = 1;
    for (; exponent != 0; exponent /= 2, base *= base) power *= exponent % 2 != 0 ? base : 1;
    return power;
  } else {
    return std::pow(at::opmath_type<T>(base), at::opmath_type<T>(exponent));
  }
}
)";
  }
  const bool is_test = starts_with(function, "is");
  const auto* absolute =
      "!std::is_integral_v<T> ? T(std::fabs(at::opmath_type<T>(value)))\n"
      "         : value > T(0) ? value : T(-value)";
  const auto value = function == "abs" ? absolute
                     : is_test         ? formatted("std::{}(static_cast<double>(value))", function)
                                       : formatted("std::{}(at::opmath_type<T>(value))", function);
  return formatted(
      "template <typename T>\nC10_HOST_DEVICE {} {}_as(T value) {{\n  return {};\n}}\n",
      is_test ? "bool" : "T", function, value);
}

std::string conversion_helper() {
  return R"(template <typename From, typename To>
C10_HOST_DEVICE To convert_scalar(From value) {
  return static_cast<To>(value);
}
)";
}

std::string extremum_helper(std::string_view name, std::string_view comparison) {
  return formatted(R"(struct {} {{
  template <typename A, typename B>
  __host__ __device__ std::common_type_t<A, B> operator()(const A& a, const B& b) const {{
    return b {} a ? b : a;
  }}
}};
)",
                   name, comparison);
}

std::string half_extremum_helper(std::string_view function) {
  std::string text;
  for (const auto* type : {"__half", "__nv_bfloat16"}) {
    text += formatted(R"(struct {1};
template <typename Half = {1}>  // unless the project has its own for this type
__host__ __device__ Half own_{0}(const {1}& a, const {1}& b) {{
  return __{0}(static_cast<const Half&>(a), b);
}}
)",
                      function, type);
  }
  return text;
}

std::string rounding_helper() {
  return R"(template <typename N, typename D>
__host__ __device__ constexpr N divide_and_round_up(N dividend, D divisor) {
  return static_cast<N>(dividend / divisor + (dividend % divisor == 0 ? 0 : 1));
}
)";
}

std::string identity_helper() {
  return R"(template <typename T = void>
struct IdentityAs {
  __host__ __device__ T operator()(const T& value) const { return value; }
};
template <>
struct IdentityAs<void> {
  template <typename T>
  __host__ __device__ T&& operator()(T&& value) const { return static_cast<T&&>(value); }
};
)";
}

std::string device_attribute_helper() {
  return R"(static inline int device_attribute(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  int count = 0;
  int value = 0;
  cudaGetDeviceCount(&count);
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp other;
    if (count == 1 || (cudaGetDeviceProperties(&other, device) == cudaSuccess &&
                       std::memcmp(&other.uuid, &properties.uuid, sizeof other.uuid) == 0)) {
      cudaDeviceGetAttribute(&value, attribute, device);
      break;
    }
  }
  return value;
}
)";
}

std::string cpu_blas_helper(std::string_view routine) {
  if (routine == "gemm") {
    return R"(template <typename T>
void cpu_gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha, const T* a,
              int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  const auto matrix = [](const T* data, char trans, int64_t rows, int64_t columns, int64_t ld) {
    const bool plain = trans == 'n' || trans == 'N';
    const int64_t height = plain ? rows : columns;
    if ((plain ? columns : rows) == 1) ld = height;
    TORCH_CHECK(ld >= height && ld > 0, "the leading dimension is too small");
    return at::from_blob(const_cast<T*>(data), {rows, columns}, {plain ? 1 : ld, plain ? ld : 1},
                         at::dtype<T>());
  };
  matrix(c, 'n', m, n, ldc)
      .addmm_(matrix(a, transa, m, k, lda), matrix(b, transb, k, n, ldb), beta, alpha);
}
)";
  }
  return R"(template <typename T>
void cpu_gemv(char trans, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
              int64_t incx, T beta, T* y, int64_t incy) {
  // With positive steps it does as BLAS does: it leaves out what is empty or multiplied by zero.
  const bool is_blas = incx > 0 && incy > 0;
  const bool plain = trans == 'n' || trans == 'N';
  if (n == 1) lda = m;
  TORCH_CHECK(!is_blas || (lda >= m && lda > 0), "the leading dimension is too small");
  if (is_blas && (m == 0 || n == 0)) return;
  const bool reads_y = beta != 0 || (plain && !is_blas);
  const int64_t terms = is_blas && alpha == 0 ? 0 : plain ? n : m;
  for (int64_t i = 0; i < (plain ? m : n); ++i) {
    double sum = 0;
    for (int64_t j = 0; j < terms; ++j) sum += a[plain ? i + j * lda : j + i * lda] * x[j * incx];
    y[i * incy] = alpha * sum + (reads_y ? beta * y[i * incy] : 0);
  }
}
)";
}

Strings cuda_blas_routines() {
  Strings routines{"Hgemm"};
  for (const auto* name : {"dot", "gemv", "ger", "gemm", "gemmBatched", "gemmStridedBatched"}) {
    append(routines, {formatted("S{}", name), formatted("D{}", name)});
  }
  return routines;
}

std::string cuda_blas_helper(std::string_view routine) {
  const auto name = routine.substr(1);
  const auto text = name == "dot"    ? std::string(kDot)
                    : name == "gemv" ? std::string(kGemv)
                    : name == "ger"  ? std::string(kGer)
                                     : gemm_helper(routine);
  return replace_all(replace_all(text, "ROUTINE", routine), "REAL",
                     starts_with(routine, "D") ? "double" : "float");
}

}  // namespace torchmend::port
