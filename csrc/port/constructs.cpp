#include "port/constructs.hpp"

#include "port/helpers.hpp"
#include "util/format.hpp"
#include "util/text.hpp"

namespace torchmend::port {
namespace {

constexpr const char* kContext = "ATen/cuda/CUDAContext.h";
constexpr const char* kException = "c10/util/Exception.h";
constexpr const char* kThcHeaders = "ATen/ATen.h ATen/cuda/CUDAContext.h";

// Rows come in groups that were removed together and are given back the same way. If the
// release is in doubt, give the earlier one: an installed definition wins over ours anyway.
class Table {
 public:
  void group(Vendor vendor, Version removed_in, Method method, const char* family = "") {
    shared_ = {"", "", "", 0, "", method, family, vendor, removed_in};
  }

  void add(const std::string& pattern, const std::string& today = "?",
           const std::string& needs = "", int dropped = 0, const std::string& definition = "") {
    auto& row = rows.emplace_back(shared_);
    row.pattern = pattern;
    row.today = today;
    row.needs = needs;
    row.dropped = dropped;
    row.definition = definition;
  }

  // One row for each of `names`, which stands for the {0} in the other two.
  void add_each(std::string_view names, const char* pattern, const char* today = "?",
                const std::string& needs = "") {
    for (const auto& name : split(names, " ")) {
      add(formatted(pattern, name), formatted(today, name), needs);
    }
  }

  std::vector<Construct> rows;

 private:
  Construct shared_;
};

void add_torch_macros(Table& table) {
  table.group(Vendor::torch, {{1, 5}}, Method::header, "checks.h");
  table.add("AT_CHECK", "TORCH_CHECK");
  table.add("AT_WARN", "TORCH_WARN");
  table.add("AT_INDEX_ERROR(", "TORCH_CHECK_INDEX(false, ");
  table.add("CAFFE2_API", "TORCH_API");
  table.add("C10_NORETURN", "[[noreturn]]");
  table.add_each("AT_CPP14_CONSTEXPR C10_HOST_CONSTEXPR", "{0}", "constexpr");
  table.group(Vendor::torch, {{2, 2}}, Method::header, "checks.h");
  table.add("C10_FALLTHROUGH", "[[fallthrough]]");

  table.group(Vendor::torch, {{1, 13}}, Method::header, "comparisons.h");
  table.add_each("EQ NE LT LE GT GE NOTNULL", "CHECK_{0}", "TORCH_CHECK_{0}", "c10/util/Logging.h");
  table.add_each("EQ NE LT LE GT GE NOTNULL", "DCHECK_{0}", "TORCH_DCHECK_{0}",
                 "c10/util/Logging.h");

  table.group(Vendor::torch, {{2, 6}}, Method::header, "dispatch.h");
  table.add("AT_DISPATCH_ALL_TYPES_AND_HALF(", "AT_DISPATCH_ALL_TYPES_AND(at::kHalf, ");
  table.group(Vendor::torch, {{1, 13}}, Method::header, "dispatch.h");
  table.add("AT_DISPATCH_ALL_TYPES_AND_HALF_AND_COMPLEX(",
            "AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND(at::kHalf, ");
  // From torch 1.8 on it took the operator's name first.
  table.group(Vendor::torch, {{1, 13}}, Method::edit, "dispatch.h");
  table.add("AT_PRIVATE_CASE_TYPE(NAME,", "AT_PRIVATE_CASE_TYPE(", "", 0, dispatch_case_helper());
  table.group(Vendor::torch, {{1, 13}}, Method::header, "dispatch.h");
  table.add("AT_PRIVATE_CASE_TYPE", "AT_PRIVATE_CASE_TYPE", "", 0, dispatch_case_helper());
}

void add_c10(Table& table) {
  table.group(Vendor::torch, {{1, 9}}, Method::header, "c10.h");
  const auto* accumulate = "c10/util/accumulate.h c10/util/ArrayRef.h";
  table.add("at::prod_intlist({", "c10::multiply_integers<c10::IntArrayRef>({", accumulate);
  table.add("at::sum_intlist({", "c10::sum_integers<c10::IntArrayRef>({", accumulate);
  table.add("at::prod_intlist", "c10::multiply_integers", "c10/util/accumulate.h");
  table.add("at::sum_intlist", "c10::sum_integers", "c10/util/accumulate.h");
  table.add("at::cuda::ATenCeilDiv", "at::ceil_div", "ATen/ceil_div.h");
  table.add("at::guts::make_unique", "std::make_unique", "memory");
  table.add_each("conditional_t decay_t enable_if_t remove_cv_t remove_reference_t",
                 "at::guts::{0}", "std::{0}", "type_traits");
  table.add_each("index_sequence make_index_sequence", "at::guts::{0}", "std::{0}", "utility");
  table.group(Vendor::torch, {{2, 2}}, Method::header, "c10.h");
  table.add("#c10/util/variant.h", "variant");
  table.add_each("visit get get_if holds_alternative monostate", "at::{0}", "std::{0}", "variant");
  table.add("at::guts::to_string", "value_to_string", "sstream string", 0, to_string_helper());
  table.add_each("min max", "at::guts::{0}", "std::{0}", "algorithm");
  // No header has it, so that one whose meaning is in doubt (idioms.cpp) can be withheld.
  table.group(Vendor::torch, {{2, 2}}, Method::edit, "c10.h");
  table.add("at::variant", "std::variant", "variant");
  table.group(Vendor::torch, {{2, 3}}, Method::header, "c10.h");
  table.add("#c10/util/in_place.h", "utility");
  table.add_each("in_place in_place_t", "at::{0}", "std::{0}", "utility");
  table.group(Vendor::torch, {{2, 4}}, Method::header, "c10.h");
  table.add_each("bool_constant conjunction disjunction negation void_t", "at::guts::{0}",
                 "std::{0}", "type_traits");
  table.add("at::guts::array", "std::array", "array");
  table.group(Vendor::torch, {{2, 12}}, Method::header, "c10.h");
  table.add("at::string_view", "std::string_view", "string_view");
}

void add_aten(Table& table) {
  table.group(Vendor::torch, {{1, 13}}, Method::header);
  table.add_each("CUDAGeneratorImpl CUDAGenerator", "#ATen/{0}.h", "ATen/cuda/CUDAGeneratorImpl.h");
  table.add("#ATen/CPUGenerator.h", "ATen/CPUGeneratorImpl.h");
  table.add_each("CUDAGuard CUDAStream", "#ATen/cuda/{0}.h", "c10/cuda/{0}.h");
  table.add("#ATen/cuda/CUDATensorMethods.cuh", "ATen/ATen.h");
  table.add("#ATen/Error.h", kException);
  table.add("#ATen/core/Macros.h", "c10/macros/Macros.h");
  table.add("#ATen/core/TensorMethods.h", "ATen/core/Tensor.h");
  table.add("#torch/csrc/jit/custom_operator.h", "torch/csrc/jit/runtime/custom_operator.h");
  table.add("#torch/csrc/jit/ir.h", "torch/csrc/jit/ir/ir.h");
  table.add("#ATen/SparseTensorUtils.h", "ATen/native/SparseTensorUtils.h");
  table.add("#ATen/cudnn/Exceptions.h", "ATen/cuda/Exceptions.h");
  table.add("#torch/linalg.h", "ATen/ATen.h");

  table.group(Vendor::torch, {{1, 6}}, Method::edit);
  table.add("at::CUDAGenerator", "at::CUDAGeneratorImpl", "ATen/cuda/CUDAGeneratorImpl.h");
  table.add("at::CPUGenerator", "at::CPUGeneratorImpl", "ATen/CPUGeneratorImpl.h");
  table.add("at::globalContext().getCurrentCUDAStream(", "at::cuda::getCurrentCUDAStream(",
            kContext);
  table.add("at::globalContext().getCurrentDeviceProperties(",
            "at::cuda::getCurrentDeviceProperties(", kContext);
  // The class of that name that is left takes no function, only a list of operators.
  table.add("torch::jit::RegisterOperators()", "torch::RegisterOperators()");
  table.add("torch::jit::RegisterOperators(\"*", "torch::RegisterOperators($0");
  table.group(Vendor::torch, {{2, 6}}, Method::edit);
  table.add_each("cholesky det eig eigvals inv matrix_exp matrix_power slogdet solve",
                 "torch::linalg::{0}", "at::linalg_{0}");

  table.group(Vendor::torch, {{1, 13}}, Method::unrepairable);
  table.add_each("rfft irfft eig solve lstsq", "at::{0}(");
  table.add_each("1 3 4", "at::cuda::CUDA_tensor_apply{0}");
  table.group(Vendor::torch, {{2, 0}}, Method::unrepairable);
  table.add("at::symeig(");
}

// The calls that need more than a row are in tensor_types.cpp.
void add_torch_0_4(Table& table) {
  table.group(Vendor::torch, {{1, 0}}, Method::edit);
  for (const auto& pair : split(
           "Byte=uint8_t Char=int8_t Short=int16_t Int=int Long=int64_t Float=float Double=double",
           " ")) {
    const auto name = before(pair, "=");
    table.add(formatted(".toC{}()", name), formatted(".item().to{}()", name));
    table.add(formatted(".to{}Data()", name), formatted(".data_ptr<{}>()", after(pair, "=")));
  }
  // kCPU and kCUDA were backends, and are device types now.
  table.add_each("CPU CUDA", "at::getType(at::k{0},", "at::{0}(");
  table.add_each("CPU CUDA", ".toBackend(at::k{0})", ".toBackend(at::Backend::{0})");
  table.add_each("CPU CUDA", ".backend() == at::k{0}", ".backend() == at::Backend::{0}");
  table.add_each("CPU CUDA", ".backend() != at::k{0}", ".backend() != at::Backend::{0}");
  table.add("at::globalContext().getCurrentCUDAStreamOnDevice(", "at::cuda::getCurrentCUDAStream(",
            kContext);
  table.add("at::globalContext().getDeviceProperties(", "at::cuda::getDeviceProperties(", kContext);
}

void add_th(Table& table) {
  table.group(Vendor::torch, {{1, 11}}, Method::header, "th.h");
  table.add_each("TH THGeneral THBlas THHalf THMath", "#TH/{0}.h", "ATen/ATen.h");
  const auto* printing = "cstdarg cstdio stdexcept";
  table.add("THError", "throw_printf", printing, 0, printf_check_helper());
  table.add("THArgCheck(", "CHECK_PRINTF(", printing, 2, printf_check_helper());
  table.add("THAssertMsg", "CHECK_PRINTF", printing, 0, printf_check_helper());
  table.add("THAssert", "CHECK_HOLDS", printing, 0, printf_check_helper());
  table.add("THAlloc", "c10::alloc_cpu", "c10/core/impl/alloc_cpu.h");
  table.add("THFree", "c10::free_cpu", "c10/core/impl/alloc_cpu.h");
  table.add("THMin", "THMin", "", 0, "#define THMin(a, b) ((a) < (b) ? (a) : (b))\n");
  table.add("THMax", "THMax", "", 0, "#define THMax(a, b) ((a) > (b) ? (a) : (b))\n");
  table.add("TH_INDEX_BASE", "0");
  table.add("THHalf", "c10::Half", "c10/util/Half.h");

  table.group(Vendor::torch, {{1, 7}}, Method::header, "th_blas.h");
  for (const auto* type : {"Float", "Double"}) {
    for (const auto* routine : {"gemm", "gemv"}) {
      table.add(formatted("TH{}Blas_{}", type, routine),
                formatted("cpu_{}<{}>", routine, lowercase(type)), "ATen/ATen.h", 0,
                cpu_blas_helper(routine));
    }
  }
}

void add_thc(Table& table) {
  const auto* allocator = "c10/cuda/CUDACachingAllocator.h";
  const auto* errors = "ATen/cuda/Exceptions.h";
  table.group(Vendor::torch, {{1, 11}}, Method::header, "thc.h");
  table.add_each(
      "THC.h THCGeneral.h THCGeneral.hpp THCBlas.h THCTensor.h THCTensor.hpp "
      "THCTensorMath.h THCAllocator.h",
      "#THC/{0}", kThcHeaders);
  table.add("#THC/THCApply.cuh",
            "ATen/ATen.h ATen/cuda/CUDAContext.h ATen/cuda/CUDAApplyUtils.cuh");
  table.add("#THC/THCThrustAllocator.cuh",
            "ATen/ATen.h ATen/cuda/CUDAContext.h ATen/cuda/ThrustAllocator.h");
  table.add("THCCeilDiv", "at::ceil_div", "ATen/ceil_div.h");
  table.add("THCRoundUp", "at::round_up", "ATen/ceil_div.h");
  table.add("THCudaCheck", "C10_CUDA_CHECK", "c10/cuda/CUDAException.h");
  table.add("THCudaCheckWarn", "C10_CUDA_CHECK_WARN", "c10/cuda/CUDAException.h");
  table.add("THCublasCheck", "TORCH_CUDABLAS_CHECK", errors);
  table.add("THCusparseCheck", "TORCH_CUDASPARSE_CHECK", errors);
  table.add("THCAssertSameGPU", "TORCH_CHECK", kException);
  table.add("THCudaMalloc(", "c10::cuda::CUDACachingAllocator::raw_alloc(", allocator, 1);
  table.add("THCudaFree(", "c10::cuda::CUDACachingAllocator::raw_delete(", allocator, 1);
  table.add("THCState_getNumDevices(", "at::cuda::getNumGPUs(", kContext, 1);
  table.add("THCState_getCurrentStream(", "at::cuda::getCurrentCUDAStream(", kContext, 1);
  table.add("THCState_getCurrentStreamOnDevice(", "at::cuda::getCurrentCUDAStream(", kContext, 1);
  table.add("THCState_getCurrentBlasHandle(", "at::cuda::getCurrentCUDABlasHandle(", kContext, 1);
  table.add("THCState_getCurrentSparseHandle(", "at::cuda::getCurrentCUDASparseHandle(", kContext,
            1);
  table.add("THCState_getCurrentDeviceProperties(", "at::cuda::getCurrentDeviceProperties(",
            kContext, 1);
  table.add("THCState_getDeviceProperties(", "at::cuda::getDeviceProperties(", kContext, 1);
  table.group(Vendor::torch, {{1, 11}}, Method::edit);
  table.add("THCThrustAllocator(", "at::cuda::ThrustAllocator(", "ATen/cuda/ThrustAllocator.h", 1);

  table.group(Vendor::torch, {{1, 9}}, Method::header, "thc_blas.h");
  for (const auto& routine : cuda_blas_routines()) {
    table.add(formatted("THCudaBlas_{}(", routine), formatted("blas_{}(", routine),
              "algorithm climits cstring ATen/cuda/CUDAContext.h", 1, cuda_blas_helper(routine));
  }
}

void add_thc_numerics(Table& table) {
  const auto* limits = "ATen/cuda/NumericLimits.cuh";
  table.group(Vendor::torch, {{1, 11}}, Method::header, "thc_numerics.h");
  table.add("#THC/THCNumerics.cuh", "ATen/ATen.h");
  table.add("THCNumerics<>::min", "at::numeric_limits<$1>::lowest", limits);
  table.add_each("max lower_bound upper_bound", "THCNumerics<>::{0}", "at::numeric_limits<$1>::{0}",
                 limits);
  for (const auto& pair : split("lt=less le=less_equal gt=greater ge=greater_equal eq=equal_to "
                                "ne=not_equal_to add=plus sub=minus mul=multiplies div=divides "
                                "neg=negate",
                                " ")) {
    table.add(formatted("THCNumerics<>::{}", before(pair, "=")),
              formatted("std::{}<$1>()", after(pair, "=")), "functional");
  }
  // These convert their arguments to the type first, which the standard functions do not.
  for (const auto& name :
       split("abs pow exp log log1p sqrt sin cos tanh floor ceil isnan isinf", " ")) {
    table.add("THCNumerics<>::" + name, name + "_as<$1>",
              "cassert cmath type_traits ATen/OpMathType.h c10/macros/Macros.h", 0,
              numerics_helper(name));
  }
  table.add("THCNumerics");
  table.add("ScalarConvert<>::to", "convert_scalar<$1, $2>", "c10/macros/Macros.h", 0,
            conversion_helper());
  table.add("ScalarConvert");

  table.group(Vendor::torch, {{1, 11}}, Method::header);
  table.add_each("THCDeviceTensor THCDeviceTensorUtils", "#THC/{0}.cuh", "ATen/ATen.h");
  table.group(Vendor::torch, {{1, 11}}, Method::header, "thc_device_tensor.h");
  table.add("THCDeviceTensor");

  table.group(Vendor::torch, {{1, 11}}, Method::unrepairable);
  table.add_each(
      "THCudaTensor THCudaIntTensor THCudaLongTensor THCudaDoubleTensor THCTensor "
      "THFloatTensor THDoubleTensor THLongTensor THIntTensor THByteTensor THCUNN_ "
      "THNN_",
      "{0}*");
  table.add("THInf");  // its value depended on the type that a generic file was being compiled for
}

void add_cuda_runtime(Table& table) {
  table.group(Vendor::cuda, {{13, 0}}, Method::header, "runtime.h");
  table.add_each("Synchronize SetLimit GetLimit SetCacheConfig GetCacheConfig", "cudaThread{0}",
                 "cudaDevice{0}");
  table.add("cudaThreadExit", "cudaDeviceReset");
  table.group(Vendor::cuda, {{10, 0}}, Method::header);
  table.add_each(
      "texture_fetch_functions.h surface_functions.h cuda_texture_types.h "
      "cuda_surface_types.h math_functions.hpp device_functions.hpp",
      "#{0}", "cuda_runtime.h");

  // They acted on whichever threads were in step. From sm_70 on, threads need not be.
  table.group(Vendor::cuda, {{9, 0}}, Method::risky_edit);
  table.add_each("__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all", "{0}(",
                 "{0}_sync(__activemask(), ");

  table.group(Vendor::cuda, {{12, 0}}, Method::unrepairable);
  table.add_each("texture surface", "{0}<>");
  table.add("cudaBindTexture*");

  table.group(Vendor::cuda, {{11, 0}}, Method::header, "sparse.h");
  table.add_each("Scsrmv Dcsrmv Scsrmm Dcsrmm Scsrmm2 Dcsrmm2 XcsrgemmNnz Scsrgemm Dcsrgemm",
                 "cusparse{0}");
}

void add_cccl(Table& table) {
  const auto* functional = "cuda/std/functional";
  const auto* traits = "type_traits";
  table.group(Vendor::cuda, {{13, 0}}, Method::header, "cub.cuh");
  table.add("cub::Sum", "::cuda::std::plus<>", functional);
  table.add("cub::Difference", "::cuda::std::minus<>", functional);
  table.add("cub::Division", "::cuda::std::divides<>", functional);
  table.add("cub::Equality", "::cuda::std::equal_to<>", functional);
  table.add("cub::Inequality", "::cuda::std::not_equal_to<>", functional);
  // cuda::maximum and cuda::minimum pass over a NaN, which these did not.
  table.add("cub::Max", "MaxOfTwo", traits, 0, extremum_helper("MaxOfTwo", ">"));
  table.add("cub::Min", "MinOfTwo", traits, 0, extremum_helper("MinOfTwo", "<"));
  table.add("cub::Int2Type<>::VALUE", "($1)");
  table.add("cub::Int2Type<>", "std::integral_constant<int, $1>", traits);
  table.add("cub::If<>::Type", "std::conditional<$1, $2, $3>::type", traits);
  table.add("cub::Equals<>::VALUE", "std::is_same<$1, $2>::value", traits);
  table.add("cub::FpLimits<>::Max", "::cuda::std::numeric_limits<$1>::max", "cuda/std/limits");
  table.add("cub::FpLimits<>::Lowest", "::cuda::std::numeric_limits<$1>::lowest",
            "cuda/std/limits");
  table.add_each("If Equals FpLimits", "cub::{0}");
  table.add("cub::DivideAndRoundUp", "divide_and_round_up", "", 0, rounding_helper());
  table.add("cub::CTA_SYNC", "__syncthreads");
  table.add("cub::WARP_SYNC", "__syncwarp");
  for (const auto* vote : {"ANY", "ALL", "BALLOT"}) {
    table.add(formatted("cub::WARP_{}", vote), formatted("CUB_WARP_{}", vote), "", 0,
              formatted("#define CUB_WARP_{}(predicate, mask) int(__{}_sync(mask, predicate))\n",
                        vote, lowercase(vote)));
  }
  table.add("cub::LaneId", "::cuda::ptx::get_sreg_laneid", "cuda/ptx");
  table.add("cub::WarpId", "::cuda::ptx::get_sreg_warpid", "cuda/ptx");
  for (const auto* relation : {"Lt", "Le", "Gt", "Ge"}) {
    table.add(formatted("cub::LaneMask{}", relation),
              "::cuda::ptx::get_sreg_lanemask_" + lowercase(relation), "cuda/ptx");
  }
  for (const std::string macro :
       {"CUB_MAX(a, b) ((b) > (a) ? (b) : (a))", "CUB_MIN(a, b) ((b) < (a) ? (b) : (a))",
        "CUB_QUOTIENT_CEILING(a, b) (((a) + (b) - 1) / (b))",
        "CUB_ROUND_UP_NEAREST(a, b) ((((a) + (b) - 1) / (b)) * b)"}) {
    const std::string name(before(macro, "("));
    table.add(name, name, "", 0, formatted("#define {}\n", macro));
  }

  table.group(Vendor::cuda, {{13, 0}}, Method::header, "cub_iterators.cuh");
  table.add_each("transform counting constant", "#cub/iterator/{0}_input_iterator.cuh",
                 "thrust/iterator/{0}_iterator.h");
  table.add("#cub/iterator/discard_output_iterator.cuh", "thrust/iterator/discard_iterator.h");
  table.add("cub::TransformInputIterator<>", "thrust::transform_iterator<$2, $3, $1, $1>",
            "thrust/iterator/transform_iterator.h");
  table.add("cub::CountingInputIterator<>", "thrust::counting_iterator<$1>",
            "thrust/iterator/counting_iterator.h");
  table.add("cub::ConstantInputIterator<>", "thrust::constant_iterator<$1>",
            "thrust/iterator/constant_iterator.h");
  table.add("cub::DiscardOutputIterator<>", "thrust::discard_iterator<>",
            "thrust/iterator/discard_iterator.h");

  table.group(Vendor::cuda, {{13, 0}}, Method::header, "thrust.h");
  table.add("#thrust/optional.h", "cuda/std/optional");
  table.add_each("optional nullopt nullopt_t make_optional", "thrust::{0}", "::cuda::std::{0}",
                 "cuda/std/optional");
  table.add("thrust::identity", "IdentityAs", "", 0, identity_helper());
  for (const auto* pattern : {": public thrust::{0}<> {{", ": thrust::{0}<> {{"}) {
    table.add_each("unary_function binary_function", pattern, "{{");
  }
  table.add_each("unary_function binary_function", "thrust::{0}");

  table.group(Vendor::cuda, {{13, 0}}, Method::unrepairable);
  table.add_each("DeviceSpmv GridBarrier TexRefInputIterator", "cub::{0}");
}

}  // namespace

std::string Construct::name() const {
  if (starts_with(pattern, "#")) return pattern.substr(1);
  auto text = std::string_view(pattern);
  if (contains(text, ".")) text = after(text, ".");
  if (starts_with(text, ": ")) text = text.substr(text.find("thrust"));
  return std::string(text.substr(0, text.find_first_of("(<*")));
}

const std::vector<Construct>& all_constructs() {
  static const auto rows = [] {
    Table table;
    for (const auto add : {add_torch_macros, add_c10, add_aten, add_torch_0_4, add_th, add_thc,
                           add_thc_numerics, add_cuda_runtime, add_cccl}) {
      add(table);
    }
    return table.rows;
  }();
  return rows;
}

const Construct* removed_header(std::string_view name) {
  for (const auto& construct : all_constructs()) {
    if (starts_with(construct.pattern, "#") && after(construct.pattern, "#") == name) {
      return &construct;
    }
  }
  return nullptr;
}

}  // namespace torchmend::port
