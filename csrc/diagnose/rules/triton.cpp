// Triton, Inductor, and the driver that both need while the program runs.
#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kLibcuda =
    "set TRITON_LIBCUDA_PATH to the folder that holds the driver's libcuda.so.1, or as root run "
    "`ldconfig` on that folder; Triton's check does not read LIBRARY_PATH";
constexpr std::string_view kLauncher =
    "the compiler's own message stands above this part. Most often it lacks Python.h "
    "(install python3-dev) or libcuda.so (set TRITON_LIBCUDA_PATH)";
constexpr std::string_view kPtxas =
    "set TRITON_PTXAS_PATH to bin/ptxas of a toolkit that has torch's version of CUDA, or use a "
    "newer torch in a new environment";
constexpr std::string_view kFloat8 =
    "Triton compiles float8_e4m3fn only for sm_89 and newer: use float8_e5m2, float16 or bfloat16, "
    "or do not compile this model";
constexpr std::string_view kNewerTorch =
    "in a new environment, install a torch that was built for this GPU, which brings a newer "
    "Triton";
constexpr std::string_view kEager =
    "Triton needs a newer GPU: do not call torch.compile, or set TORCHDYNAMO_DISABLE=1";
constexpr std::string_view kSupportedTorch =
    "in a new environment, use a newer torch, or a Python and a platform that this release "
    "supports; TORCHDYNAMO_DISABLE=1 runs without torch.compile";
constexpr std::string_view kReboot =
    "the driver was updated while its old kernel module is loaded: restart the machine";
constexpr std::string_view kVisible =
    "check `nvidia-smi` and CUDA_VISIBLE_DEVICES; start a container with `--gpus all`. For a "
    "build, set TORCH_CUDA_ARCH_LIST and FORCE_CUDA=1 instead";

bool is_launcher_build(const Record& record, const Match& /*match*/, Clue& clue) {
  clue.advise_for_linux(std::string(kLauncher));
  return contains_any(record.text,
                      {"cuda_utils", "__triton_launcher", "triton_.", "hip_utils", "tcc.exe"}) &&
         contains(record.text, ".c`");
}

// During a build the same words only mean that torch could not ask for the GPU's architecture.
bool is_at_run_time(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains_any(record.preceding, {"_lazy_init", "_cuda_init"}) &&
         !contains_any(record.preceding, {"cpp_extension", "setup.py", "get_device_"});
}

}  // namespace

Rules triton_rules() {
  return {
      {Code::driver_not_found, "libcuda.so cannot found", "libcuda.so",
       "Triton did not find the driver's libcuda", advise<kLibcuda>},
      {Code::driver_not_found, "Found no NVIDIA driver on your system", "libcuda.so.1",
       "no NVIDIA driver was found", is_at_run_time},
      {Code::driver_not_found,
       "0 active drivers|NVIDIA-SMI has failed because|CUDA driver is a stub library",
       "libcuda.so.1", "no working NVIDIA driver was found", nullptr, Weight::consequence},
      {Code::driver_not_found, "Driver/library version mismatch", "libnvidia-ml.so.1",
       "the driver's libraries and its kernel module differ", advise<kReboot>},
      {Code::gpu_not_visible, "No CUDA GPUs are available", "", "torch sees no GPU",
       advise<kVisible>, Weight::consequence},
      {Code::python_header_missing, "CalledProcessError: Command `[", "Python.h",
       "Triton could not compile its launcher", is_launcher_build, Weight::consequence},
      {Code::toolkit_not_found, "RuntimeError: Cannot find ptxas", "ptxas",
       "Triton did not find its ptxas", advise<kPtxas>},
      {Code::toolkit_mismatch, "Triton only support CUDA 10.0 or higher", "ptxas",
       "this Triton does not know the version of the ptxas that it found", advise<kPtxas>},
      {Code::driver_too_old, "[CUDA]: device kernel image is invalid", "",
       "the driver is too old for the code of Triton's ptxas", advise<kPtxas>},
      {Code::arch_unsupported,
       "computeCapability not supported|{w} is not a recognized processor for this target", "{0}",
       "this Triton does not know the GPU's architecture", advise<kNewerTorch>,
       Weight::consequence},
      {Code::arch_too_old, "too old to be supported by the triton GPU compiler", "Triton",
       "the GPU is too old for Triton", advise<kEager>},
      {Code::arch_too_old,
       "fp8e4nv not supported in this architecture|fp8e4nv data type is not supported on CUDA arch",
       "fp8e4nv", "the GPU is too old for float8_e4m3fn", advise<kFloat8>},
      {Code::package_conflict,
       "Cannot find a working triton installation|No module named `triton`|"
       "No module named `triton.|cannot import name {w} from `triton|"
       "No matching distribution found for triton",
       "triton", "Triton is missing, or is not the release that this code expects", nullptr,
       Weight::consequence},
      {Code::package_conflict,
       "Dynamo is not supported on Python|not yet supported for torch.compile|"
       "torch.compile is not supported on Python",
       "torch", "this torch has no torch.compile for this Python or platform",
       advise<kSupportedTorch>},
  };
}

}  // namespace torchmend::logs
