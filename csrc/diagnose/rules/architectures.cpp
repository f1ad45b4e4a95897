// GPU architectures: none chosen, one that a tool does not know, or one too old for the code.
#include "diagnose/arch_features.hpp"
#include "diagnose/rules/rule.hpp"
#include "diagnose/text/names.hpp"
#include "model/version.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kNoList = "no GPU is visible, and TORCH_CUDA_ARCH_LIST is not set";

bool is_from_empty_list(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains_any(record.preceding, {"_get_cuda_arch_flags", "arch_list[-1]"});
}

// A script that names a variable of its own does not read torch's.
bool name_own_variable(const Record& record, const Match& /*match*/, Clue& clue) {
  for (const auto& word : split(record.from_message(), " `=.,:$")) {
    if (!contains(word, "_") || !contains(word, "ARCH") || word == "TORCH_CUDA_ARCH_LIST") continue;
    clue.diagnostic.message = formatted("no GPU is visible, and {} is not set", word);
    clue.diagnostic.help = formatted(
        "set {} to the GPUs that will run the code, in the form that the project's README shows",
        word);
    break;
  }
  return true;
}

bool name_ptx_feature(const Record& record, const Match& match, Clue& clue) {
  const auto lead = std::string_view(record.text).substr(0, match.end);
  const auto feature = contains(lead, "`") ? before(after(lead, "`"), "`") : "an instruction";
  const auto least = leading_number(match.holes[match.holes[1].empty() ? 0 : 1].substr(0, 3));
  return least && name_needed_architecture(feature, static_cast<int>(*least), clue.diagnostic);
}

// ptxas words it this way for instructions that only one generation's "a" target has.
bool name_refused_instruction(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto feature = match.holes[0];
  const int least = architecture_for(feature);
  if (least == 0) return true;
  const auto target = leading_number(after(match.holes[1], "sm_")).value_or(0);
  if (target < least) return name_needed_architecture(feature, least, clue.diagnostic);
  clue.diagnostic.help = formatted("build this file for sm_{}a, and for no other target", least);
  return true;
}

bool name_library_floor(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto least = leading_number(match.holes[0].substr(0, 3));
  return least && name_needed_architecture("this code", static_cast<int>(*least), clue.diagnostic);
}

bool name_kernel(const Record& record, const Match& match, Clue& clue) {
  const auto lead = std::string_view(record.text).substr(0, match.begin);
  const auto kernel = demangled(before(after(lead, "`"), "`"));
  if (!kernel.empty()) clue.diagnostic.notes.push_back("the kernel is " + shortened(kernel));
  return true;
}

// A package that checks for itself words it in its own way.
bool says_it_has_no_code(const Record& record, const Match& match, Clue& clue) {
  const auto line = lowercase(record.message());
  std::string capability(match.holes[0]);
  if (!Version::parse(capability)) return false;
  if (capability.size() > 1 && !contains(capability, "."))
    capability.insert(capability.size() - 1, ".");
  clue.diagnostic.help = formatted(
      "build the package again from clean, with --no-cache-dir, and with {} in "
      "TORCH_CUDA_ARCH_LIST or in its own variable for architectures",
      capability);
  return record.tone == Tone::error &&
         contains_any(line, {"binar", "built for", "compiled for", "built with", "compiled with",
                             "extension", "kernel"}) &&
         contains_any(line, {"none of", "no ", "not "}) &&
         !contains_any(line, {"require", "at least", ">", "or higher"});
}

// A project's own check of the GPU: "requires compute capability 8.0 or higher".
bool says_it_needs_more(const Record& record, const Match& match, Clue& clue) {
  const auto version = Version::parse(match.holes[0]);
  if (record.tone != Tone::error || !version || version->major_part() > 120) return false;
  const int number = version->major_part();
  return name_needed_architecture("this code",
                                  number >= 20 ? number : number * 10 + version->minor_part() % 10,
                                  clue.diagnostic);
}

// "90a", "9.0a" or "8.6+PTX", which a script has tried to read as a number.
bool is_target_with_suffix(const Record& record, const Match& match, Clue& clue) {
  const auto value = match.holes[0];
  const auto suffix = value.substr(std::min(value.find_first_not_of("0123456789."), value.size()));
  clue.diagnostic.help =
      "set TORCH_CUDA_ARCH_LIST to plain numbers, such as 9.0; if the script asks torch for its "
      "list instead, have it strip the suffix";
  return suffix.size() < value.size() && is_one_of(suffix, {"a", "f", "+PTX"}) &&
         contains_any(lowercase(record.preceding), {"arch", "sm_", "capab"});
}

}  // namespace

Rules architecture_rules() {
  return {
      {Code::arch_unset, "IndexError: list index out of range", "", kNoList, is_from_empty_list},
      {Code::arch_unset, "arch_list[-1] += `+PTX`", "", kNoList, nullptr, Weight::consequence},
      {Code::arch_unset,
       "No GPUs found. Please specify the target GPU|Unknown CUDA arch () or|"
       "Unsupported gpu architecture `compute_`|Unknown compute capability. Specify|No target "
       "compute capabilities",
       "", kNoList, name_own_variable},
      {Code::arch_unset, "Found no NVIDIA driver on your system", "",
       "torch asked for the GPU's architecture, but no driver is present", nullptr,
       Weight::consequence},
      {Code::arch_unsupported,
       "Unsupported gpu architecture {w}|Unknown arch name {w}|"
       "{w} is not defined for option `gpu-|{w} is not defined for option `arch|"
       "SM version specified by .target is higher than default SM version {w}",
       "{0}", "this nvcc does not know the architecture {0}"},
      {Code::arch_unsupported, "Unknown CUDA arch ({}) or GPU not supported", "{0}",
       "this torch does not know the architecture `{0}`"},
      {Code::arch_unsupported,
       "invalid target ID {w}|unsupported HIP gpu architecture: {w}|"
       "unsupported CUDA gpu architecture: {w}|invalid offload arch combinations: {w}",
       "{0}", "this compiler does not know the architecture {0}"},
      {Code::arch_unsupported,
       "invalid literal for int() with base 10: {w}|could not convert string to float: {w}", "{0}",
       "the script cannot read the architecture {0} as a number", is_target_with_suffix},
      {Code::arch_unsupported, "invalid value for --gpu-architecture", "",
       "this NVRTC does not know the GPU's architecture"},
      {Code::arch_too_old,
       "Feature {} requires .target sm_{w}|Instruction {} requires .target sm_{w}|Modifier {} "
       "requires .target sm_{w}|requires .target sm_{w}",
       "", "", name_ptx_feature},
      {Code::arch_too_old,
       "{w} not supported on .target {w}|{w} cannot be compiled for architecture {w}", "{0}",
       "`{0}` does not exist on {1}", name_refused_instruction},
      {Code::arch_too_old,
       "only supported for sm_{w} and up|not supported on architectures prior to sm_{w}|"
       "is not supported for architectures lower than sm_{w}|requires compute_{w} or higher|"
       "requires sm_{w} or|only allowed on the compute_{w} architecture or above",
       "", "", name_library_floor},
      {Code::arch_too_old, "only supports Ampere GPUs or newer", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         return name_needed_architecture("this code", 80, clue.diagnostic);
       }},
      {Code::arch_too_old,
       "compute capability below {w} are not supported|compute capability of at least {w}|compute "
       "capability {w} or higher|"
       "compute capability {w} or above|compute capability >= {w}|Minimum capability: {w}",
       "", "", says_it_needs_more},
      {Code::no_kernel_image,
       "which is of cuda capability {w}|which is of compute capability (CC) {w}", "{0}",
       "this torch holds no code for compute capability {0}",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.severity = Severity::warning;
         return true;
       },
       Weight::if_build_failed},
      {Code::no_kernel_image,
       "rocBLAS error: Cannot read|no kernel image is available for "
       "execution|cudaErrorNoKernelImageForDevice|"
       "CUDA_ERROR_NO_BINARY_FOR_GPU|hipErrorNoBinaryForGpu|invalid device function",
       "", "the library holds no code that this GPU can run"},
      {Code::no_kernel_image, "with CUDA capability {w} is not compatible with the current PyTorch",
       "{0}", "this torch holds no code for {0}", nullptr, Weight::also_as_warning},
      {Code::no_kernel_image, "compute capability {w}", "{0}",
       "the package holds no code for compute capability {0}", says_it_has_no_code,
       Weight::consequence},
      {Code::driver_too_old,
       "provided PTX was compiled with an unsupported toolchain|cudaErrorUnsupportedPtxVersion|"
       "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
       "", "the driver is too old for the PTX that this toolkit writes"},
      {Code::driver_too_old,
       "CUDA driver version is insufficient|NVIDIA driver on your system is too old|"
       "cudaErrorInsufficientDriver|forward compatibility was attempted on non supported HW|"
       "API call is not supported in the installed CUDA driver|"
       "unsupported display driver / cuda driver combination|unsatisfied condition: cuda>=",
       "", "the driver is older than the CUDA runtime needs", nullptr, Weight::also_as_warning},
      {Code::kernel_resources, "uses too much {} ({})", "{1}", "a kernel uses too much {0} ({1})",
       name_kernel},
      {Code::kernel_resources,
       "Formal parameter space overflowed ({})|local memory ({}) exceeds limit|"
       "stack frame size ({}) exceeds limit",
       "{0}", "a kernel needs more memory than the GPU allows ({0})"},
      {Code::kernel_resources,
       "Register allocation failed|Insufficient registers|with max regcount of|"
       "too many resources requested for launch",
       "registers", "a kernel needs more registers than it may use"},
      {Code::kernel_resources, "out of resource: shared memory", "shared memory",
       "a kernel needs more shared memory than the GPU has"},
  };
}

}  // namespace torchmend::logs
