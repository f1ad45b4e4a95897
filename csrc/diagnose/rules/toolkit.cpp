// The CUDA toolkit is absent or of the wrong version, as torch and its best-known clients say it.
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kMismatch = "the toolkit is CUDA {0}, but torch was built with CUDA {1}";

// Since torch 2.8 the message keeps its %s, and the versions follow it as a tuple.
bool fill_versions(const Record& record, const Match& match, Clue& clue) {
  clue.compares_with_torch = true;
  if (match.holes[0] != "%s") return true;
  const auto versions = find_pattern(record.text, "`, {w}, {w})");
  if (!versions) {
    return clue.name(Code::toolkit_mismatch, "", "the toolkit's CUDA version is not torch's");
  }
  return clue.name(Code::toolkit_mismatch, versions->fill("{0} vs {1}"), versions->fill(kMismatch));
}

bool is_version(const Record& /*record*/, const Match& match, Clue& /*clue*/) {
  return leading_number(match.holes[0]).has_value() && !contains(match.holes[0], " ");
}

// apex joins the folder with "/bin/nvcc" even when there is none.
bool is_about_nvcc(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains_any(record.preceding, {"/bin/nvcc", "cuda_dir", "CUDA_HOME"});
}

bool is_about_torch_cuda(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains(record.preceding, "torch.version.cuda");
}

}  // namespace

Rules toolkit_rules() {
  return {
      {Code::toolkit_not_found,
       "CUDA_HOME environment variable is not set|CUDA_HOME does not exist|CUDA_HOME is not set|"
       "CUDA_HOME is None|CUDA_HOME not found|Cannot find CUDA_HOME|CUDA_HOME must be set",
       "CUDA_HOME", "no CUDA toolkit was found, and CUDA_HOME does not name one"},
      {Code::toolkit_not_found, "ROCM_HOME environment variable is not set", "ROCM_HOME",
       "no ROCm installation was found, and ROCM_HOME does not name one"},
      {Code::toolkit_not_found, "nvcc not found at {w}", "{0}", "there is no nvcc at {0}"},
      {Code::toolkit_not_found,
       "nvcc was not found|No CUDA toolkit found|nvcc binary could not be located|"
       "Could not find nvcc|Failed to find nvcc|"
       "but I cannot find the CUDA libraries",
       "nvcc", "nvcc was not found", nullptr, Weight::also_as_warning},
      // Windows does not say which program it lacks, but the traceback shows the call.
      {Code::toolkit_not_found,
       "check_output([nvcc, `--version`]|check_output([cuda_dir + `/bin/nvcc`|"
       "check_output([cuda_home + `/bin/nvcc`",
       "", "nvcc could not be run", nullptr, Weight::consequence},
      {Code::toolkit_not_found, "Path to libdevice library not specified", "nvcc",
       "nvcc cannot find the rest of its toolkit, as when it is run through a link"},
      {Code::toolkit_not_found, "name `bare_metal_version` is not defined", "nvcc",
       "setup.py could not ask nvcc for its version"},
      {Code::toolkit_not_found,
       "unsupported operand type(s) for +: `NoneType` and `str`|PathLike object, not NoneType",
       "CUDA_HOME", "no CUDA toolkit was found, so CUDA_HOME is None", is_about_nvcc},
      {Code::toolkit_not_found, "cannot find ROCm device library|cannot find HIP runtime",
       "ROCM_HOME", "the ROCm installation is missing or incomplete"},
      {Code::toolkit_mismatch,
       "The detected CUDA version ({w}) mismatches the version that was used to compile PyTorch "
       "({w})|Installed CUDA version {w} does not match the version torch was compiled with {w}",
       "{0} vs {1}", kMismatch, fill_versions},
      {Code::toolkit_mismatch,
       "Cuda extensions are being compiled with a version of Cuda that does not match the version "
       "used to compile Pytorch binaries. Pytorch binaries were compiled with Cuda {w}",
       "{0}", "the toolkit is not CUDA {0}, which torch was built with"},
      {Code::toolkit_mismatch,
       "The detected CUDA version ({w}) mismatches|Installed CUDA version {w} does not match",
       "{0}", "the toolkit is CUDA {0}, which torch was not built with", fill_versions},
      {Code::toolkit_mismatch,
       "Cuda extensions are being compiled with a version of Cuda that does not match|"
       "were compiled with different CUDA",
       "", "the code and torch are built with different versions of CUDA"},
      {Code::toolkit_mismatch,
       "CUDA compiler and CUDA toolkit headers are incompatible|"
       "`__cudaRegisterFatBinaryEnd` was not declared|"
       "`__cudaPopCallConfiguration` was not declared|"
       "`__cudaLaunch` passed 2 arguments|`__cudaLaunch` requires 2 arguments",
       "headers", "nvcc and the CUDA headers that it found come from different toolkits"},
      {Code::toolkit_mismatch, "Unsupported .version {w}; current version is {w}", "{0} vs {1}",
       "nvcc wrote PTX {0}, but the ptxas that it ran comes from a toolkit with PTX {1}"},
      {Code::toolkit_mismatch, "newer than toolkit ({w} vs {w})", "{0} vs {1}",
       "an object file comes from a newer toolkit than the one that links it"},
      {Code::toolkit_too_old,
       "only supported on CUDA {w} and above|requires CUDA {w} or|requires CUDA >= {w}|"
       "requires CUDA version {w} or|"
       "CUDA version must be >= {w}|CUDA versions below {w} are not supported",
       "CUDA {0}", "this code needs CUDA {0} or newer", is_version},
      {Code::toolkit_too_old, "{w} or higher is required|{w} or later is required", "CUDA {0}",
       "this code needs CUDA {0} or newer",
       [](const Record& record, const Match& match, Clue& clue) {
         return ends_with(record.text.substr(0, match.begin), "CUDA ") &&
                is_version(record, match, clue);
       }},
      {Code::toolkit_too_old, "requires PTX ISA .version {w}|requires PTX ISA version {w}",
       "PTX {0}", "this code needs a toolkit with PTX {0} or newer"},
      {Code::toolkit_too_old,
       "Unknown option `--generate-dependencies-with-compile|"
       "Unknown option `-generate-dependencies-with-compile",
       "--generate-dependencies-with-compile",
       "this nvcc is too old for the options that torch uses"},
      {Code::torch_without_cuda,
       "Torch not compiled with CUDA enabled|Torch did not find CUDA support|"
       "PyTorch is not linked with support for cuda|CUDA is not available in this PyTorch build",
       "torch", "this torch was built without CUDA"},
      {Code::torch_without_cuda,
       "`NoneType` object has no attribute `split`|`NoneType` object has no attribute `replace`|"
       "TypeError: expected string or bytes-like object",
       "torch", "torch.version.cuda is None, so this torch was built without CUDA",
       is_about_torch_cuda},
  };
}

}  // namespace torchmend::logs
