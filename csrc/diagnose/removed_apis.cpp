#include "diagnose/removed_apis.hpp"

#include "diagnose/name_list.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

struct Removal {
  std::string_view names;  // the first row that lists a name wins
  std::string_view edit;
};

constexpr Removal kTorchRemovals[] = {
    {"AT_CHECK", "write TORCH_CHECK for AT_CHECK"},
    {"AT_WARN", "write TORCH_WARN for AT_WARN"},
    {"THC/THCAtomics.cuh", "include <ATen/cuda/Atomic.cuh> instead"},
    {"THC/THCDeviceUtils.cuh", "include <ATen/ceil_div.h> and <ATen/cuda/DeviceUtils.cuh> instead"},
    {"THC/THCNumerics.cuh THCNumerics", "use <ATen/NumericUtils.h> and the plain operators"},
    {"THC/* THC.h THCGeneral.h",
     "include <ATen/cuda/CUDAContext.h> instead, and port each THC name that the file uses"},
    {"TH/* TH.h THNN/* THCUNN/*", "include <ATen/ATen.h> instead, and use at::Tensor"},
    {"ATen/CUDAGeneratorImpl.h ATen/CUDAGenerator.h",
     "include <ATen/cuda/CUDAGeneratorImpl.h> instead"},
    {"ATen/cuda/CUDAGuard.h ATen/cuda/CUDAStream.h",
     "include the header of that name in c10/cuda/"},
    {"ATen/SparseTensorUtils.h", "include <ATen/native/SparseTensorUtils.h> instead"},
    {"ATen/cuda/CUDATensorMethods.cuh ATen/LegacyTHFunctions*", "delete the include"},
    {"ATen/CPUGenerator.h at::CPUGenerator at::CUDAGenerator",
     "put Impl after the generator's name"},
    {"ATen/cudnn/Exceptions.h", "include <ATen/cuda/Exceptions.h> instead"},
    {"ATen/Error.h ATen/core/Macros.h ATen/core/TensorMethods.h torch/linalg.h",
     "include <ATen/ATen.h> instead"},
    {"torch/csrc/jit/custom_operator.h torch/csrc/jit/ir.h", "include <torch/script.h> instead"},
    {"c10/util/variant.h c10/util/in_place.h", "include <variant> or <utility> instead"},
    {"torch/serialize/tensor.h", "include <torch/extension.h> instead"},
    {"THCState_getCurrentStream at::Context::getCurrentCUDAStream",
     "write at::cuda::getCurrentCUDAStream()"},
    {"THCState_getCurrentBlasHandle", "write at::cuda::getCurrentCUDABlasHandle()"},
    {"THCState* lazyInitCUDA getTHCState", "delete the THCState variable; ATen's calls need none"},
    {"THCCeilDiv", "write at::ceil_div(a, b), from <ATen/ceil_div.h>"},
    {"THCRoundUp", "write at::round_up(a, b), from <ATen/ceil_div.h>"},
    {"THCudaCheck", "write C10_CUDA_CHECK, from <c10/cuda/CUDAException.h>"},
    {"THCudaMalloc", "write c10::cuda::CUDACachingAllocator::raw_alloc(size)"},
    {"THCudaFree", "write c10::cuda::CUDACachingAllocator::raw_delete(pointer)"},
    {"THCudaBlas_* THCublasCheck",
     "call cuBLAS with at::cuda::getCurrentCUDABlasHandle(), or at::addmm and at::bmm on tensors"},
    {"THArgCheck", "write TORCH_CHECK(condition, message), without the argument's number"},
    {"THError THAssert* THCAssert* THCUNN_*", "write TORCH_CHECK(condition, message)"},
    {"THAlloc THFree", "write c10::alloc_cpu or c10::free_cpu"},
    {"THMin THMax THInf THHalf ScalarConvert",
     "use the standard library's equivalent, or c10::Half"},
    {"THCusparseCheck", "write TORCH_CUDASPARSE_CHECK, from <ATen/cuda/Exceptions.h>"},
    {"THCThrustAllocator", "write at::cuda::ThrustAllocator, from <ATen/cuda/ThrustAllocator.h>"},
    {"at::cuda::ATenCeilDiv", "write at::ceil_div(a, b), from <ATen/ceil_div.h>"},
    {"at::cuda::CUDA_tensor_apply1 at::cuda::CUDA_tensor_apply3 at::cuda::CUDA_tensor_apply4",
     "write a kernel over contiguous tensors, or use at::TensorIterator"},
    {"at::prod_intlist c10::prod_intlist at::sum_intlist c10::sum_intlist",
     "write c10::multiply_integers or c10::sum_integers"},
    {"AT_DISPATCH_ALL_TYPES_AND_HALF*", "write AT_DISPATCH_ALL_TYPES_AND(at::kHalf, ...)"},
    {"AT_PRIVATE_CASE_TYPE", "build the macro from AT_DISPATCH_SWITCH and AT_DISPATCH_CASE"},
    {"TH_INDEX_BASE", "write 0"},
    {"THCDeviceTensor*", "pass tensor.packed_accessor32<T, N>() to the kernel"},
    {"THCuda* THCTensor* THFloat* THDouble* THLong* THInt* THByte* THTensor* THBlas_* THNN_*",
     "use at::Tensor and its methods"},
    {"at::DeprecatedTypeProperties",
     "in the AT_DISPATCH macro, write tensor.scalar_type() for tensor.type()"},
    {"AT_INDEX_ERROR", "write TORCH_CHECK_INDEX(false, message)"},
    {"CHECK_EQ CHECK_NE CHECK_LT CHECK_LE CHECK_GT CHECK_GE CHECK_NOTNULL DCHECK_*",
     "put TORCH_ before the macro's name"},
    {"at::IntList torch::IntList c10::IntList", "write at::IntArrayRef"},
    {"torch::jit::RegisterOperators", "register operators with TORCH_LIBRARY"},
    {"c10::guts::* at::guts::*", "use the name's equivalent in namespace std"},
    {"c10::optional c10::nullopt c10::make_optional at::optional at::nullopt c10::variant "
     "c10::string_view c10::get_if c10::visit",
     "use the same name from namespace std"},
    {"at::Type torch::CUDA torch::CPU at::CUDA at::CPU", "describe tensors with at::TensorOptions"},
    {"at::Type::elementSizeInBytes", "call the tensor's element_size()"},
    {"at::Type::*", "pass the type, or a tensor's options(), last: at::zeros({n}, x.options())"},
    {"toType(Type)", "write to(options)"},
    {"Scalar(Tensor) toCByte toCChar toCShort toCInt toCLong toCFloat toCDouble",
     "call the tensor's item<T>()"},
    {"toByteData toCharData toShortData toIntData toLongData toFloatData toDoubleData",
     "call the tensor's data_ptr<T>()"},
    {"masked_select(ByteTensor)", "convert the mask with to(at::kBool)"},
    {"at::rfft at::irfft torch::rfft torch::irfft", "use the functions in torch::fft"},
    {"at::symeig torch::symeig at::solve torch::solve at::eig torch::eig at::lstsq torch::lstsq",
     "use at::linalg_eigh, at::linalg_solve, at::linalg_eig or at::linalg_lstsq"},
    {"is_variable at::Tensor::is_variable torch::Tensor::is_variable",
     "delete the test; every tensor is a variable"},
    {"at::Tensor::fft at::Tensor::ifft at::Tensor::rfft at::Tensor::irfft",
     "use the functions in torch::fft"},
    {"torch::linalg*", "call at::linalg_NAME for torch::linalg::NAME"},
    {"getCurrentCUDAStreamOnDevice", "write at::cuda::getCurrentCUDAStream(device)"},
};

constexpr Removal kCudaRemovals[] = {
    {"cudaThreadSynchronize", "write cudaDeviceSynchronize for cudaThreadSynchronize"},
    {"cudaThreadExit", "write cudaDeviceReset for cudaThreadExit"},
    {"cudaThreadSetLimit", "write cudaDeviceSetLimit for cudaThreadSetLimit"},
    {"cudaThreadGetLimit", "write cudaDeviceGetLimit for cudaThreadGetLimit"},
    {"cudaThreadSetCacheConfig", "write cudaDeviceSetCacheConfig for cudaThreadSetCacheConfig"},
    {"cudaThreadGetCacheConfig", "write cudaDeviceGetCacheConfig for cudaThreadGetCacheConfig"},
    {"texture surface textureReference surfaceReference cudaBindTexture* cudaUnbindTexture "
     "cudaBindSurfaceToArray cudaGetTextureReference texture_fetch_functions.h",
     "replace the texture reference by a cudaTextureObject_t from cudaCreateTextureObject"},
    {"__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all",
     "add _sync to the name, and as the first argument the mask of the threads that take part"},
    {"atomicAdd(*", "delete the project's definition"},
    {"__hmax(* __hmin(* lerp(*", "give the project's function another name"},
    {"cub/iterator/transform_input_iterator.cuh cub/iterator/counting_input_iterator.cuh "
     "cub/iterator/constant_input_iterator.cuh cub/iterator/discard_output_iterator.cuh",
     "use the iterator of that kind in <thrust/iterator/>"},
    {"cub::Int2Type cub::Equals", "write std::integral_constant or std::is_same"},
    {"cub::DeviceSpmv", "call cusparseSpMV"},
    {"cub::GridBarrier", "use cooperative_groups::this_grid().sync()"},
    {"cub::TexRefInputIterator", "write cub::TexObjInputIterator"},
    {"CUB_QUOTIENT_CEILING CUB_ROUND_UP_NEAREST",
     "write cuda::ceil_div or cuda::round_up, from <cuda/cmath>"},
    {"cub::Sum", "write cuda::std::plus<>, from <cuda/std/functional>"},
    {"cub::Max", "write cuda::maximum<>, from <cuda/functional>"},
    {"cub::Min", "write cuda::minimum<>, from <cuda/functional>"},
    {"cub::Equality", "write cuda::std::equal_to<>, from <cuda/std/functional>"},
    {"cub::Inequality", "write cuda::std::not_equal_to<>, from <cuda/std/functional>"},
    {"cub::Difference", "write cuda::std::minus<>, from <cuda/std/functional>"},
    {"cub::Division", "write cuda::std::divides<>, from <cuda/std/functional>"},
    {"cub::TransformInputIterator", "write thrust::transform_iterator"},
    {"cub::CountingInputIterator", "write thrust::counting_iterator"},
    {"cub::ConstantInputIterator", "write thrust::constant_iterator"},
    {"cub::DiscardOutputIterator", "write thrust::discard_iterator"},
    {"cub::CTA_SYNC", "write __syncthreads()"},
    {"cub::WARP_SYNC", "write __syncwarp(mask)"},
    {"cub::LaneId", "write cuda::ptx::get_sreg_laneid(), from <cuda/ptx>"},
    {"cub::If", "write cuda::std::conditional_t"},
    {"cub::FpLimits", "write cuda::std::numeric_limits"},
    {"cub::DivideAndRoundUp", "write cuda::ceil_div, from <cuda/cmath>"},
    {"CUB_MIN CUB_MAX", "write cuda::std::min or cuda::std::max"},
    {"thrust::unary_function thrust::binary_function", "delete the base class; nothing needs it"},
    {"thrust::identity", "write cuda::std::identity, from <cuda/std/functional>"},
    {"thrust/optional.h thrust::optional thrust::nullopt", "use the same name from cuda::std"},
    {"cudaDeviceProp::clockRate cudaDeviceProp::memoryClockRate cudaDeviceProp::computeMode "
     "cudaDeviceProp::deviceOverlap cudaDeviceProp::kernelExecTimeoutEnabled "
     "cudaDeviceProp::maxTexture1DLinear cudaDeviceProp::singleToDouble* "
     "cudaDeviceProp::cooperativeMulti*",
     "ask cudaDeviceGetAttribute for it"},
    {"cudaPointerAttributes::memoryType cudaPointerAttributes::isManaged",
     "read the member `type`"},
    {"cusparseScsr* cusparseDcsr* cusparseScoo* cusparseDcoo* cusparseXcsrgemm* cusparseSgemmi "
     "cusparseSdense2csr cusparseSolveAnalysisInfo_t csrsv2Info_t csrsm2Info_t csrgemm2Info_t",
     "use cuSPARSE's generic functions: cusparseSpMV, SpMM, SpSV or SpGEMM"},
    {"CUSPARSE_MM_ALG_DEFAULT CUSPARSE_MV_ALG_DEFAULT CUSPARSE_CSRMM_ALG* CUSPARSE_COOMM_ALG* "
     "CUSPARSE_CSRMV_ALG*",
     "use the CUSPARSE_SPMM_ or CUSPARSE_SPMV_ constant"},
    {"PFN_cuTensorMapEncodeTiled PFN_cuTensorMapEncodeIm2col", "add _v12000 to the type's name"},
    {"PFN_cu*", "add the version that the type has in cudaTypedefs.h, such as _v12000"},
    {"cudaGetDriverEntryPoint", "call cudaGetDriverEntryPointByVersion"},
    {"cudnnGetConvolutionForwardAlgorithm cudnnGetConvolutionBackwardDataAlgorithm "
     "cudnnGetConvolutionBackwardFilterAlgorithm CUDNN_CONVOLUTION_FWD_PREFER_FASTEST "
     "CUDNN_CONVOLUTION_FWD_SPECIFY_* CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_* "
     "CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_*",
     "choose the algorithm with cuDNN's function whose name ends in _v7"},
    {"cudaProfilerInitialize", "delete the call"},
    {"math_functions.hpp device_functions.hpp surface_functions.h cuda_texture_types.h "
     "cuda_surface_types.h",
     "include <cuda_runtime.h> instead"},
};

template <typename Removals>
std::string edit_for(const Removals& removals, std::string_view name) {
  for (const auto& removal : removals) {
    if (logs::is_listed(name, removal.names)) return std::string(removal.edit);
  }
  return "";
}

}  // namespace

bool explain_removed_api(std::string_view name, Diagnostic& diagnostic) {
  // Only the driver's types without a version were removed.
  if (starts_with(name, "PFN_") && leading_number(after(name, "_v")) >= 1000) return false;
  const bool is_torch = !edit_for(kTorchRemovals, name).empty();
  if (!is_torch && edit_for(kCudaRemovals, name).empty()) return false;
  describe_removal(name, is_torch, diagnostic);
  return true;
}

void describe_removal(std::string_view name, bool is_torch, Diagnostic& diagnostic) {
  const auto edit = is_torch ? edit_for(kTorchRemovals, name) : edit_for(kCudaRemovals, name);
  diagnostic.code = is_torch ? Code::torch_api_removed : Code::cuda_api_removed;
  diagnostic.subject = name;
  diagnostic.message =
      formatted("`{}` was removed from {}", diagnostic.subject, is_torch ? "torch" : "CUDA");
  if (name == "at::DeprecatedTypeProperties") {
    diagnostic.message = "torch's dispatch macros no longer accept `tensor.type()`";
  } else if (!is_torch && ends_with(name, ")")) {
    diagnostic.message = formatted("the project defines `{}`, which CUDA or C++ now has too", name);
  }
  diagnostic.help = edit.empty() ? "port the code to what replaced it" : edit;
}

}  // namespace torchmend
