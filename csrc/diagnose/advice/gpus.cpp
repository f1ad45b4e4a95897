// Advice on GPU architectures that a tool does not know, or that a library holds no code for.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr const char* kTorchForGpu =
    "in a new environment install a torch that was built for the GPU, and the extensions after it: "
    "sm_100 and newer (RTX 50) need torch 2.7 or later with "
    "cu128 or later, and sm_70 and older (GTX 10, V100) need cu126 or earlier";

// 86 for "compute_86", "sm_86" and "8.6+PTX"; 0 for anything else.
int number_of(std::string_view architecture) {
  if (const auto number = leading_number(after(architecture, "_").substr(0, 3)))
    return static_cast<int>(*number);
  const auto version = Version::parse(architecture);
  const bool is_dotted = version && contains(architecture, ".") && version->major_part() < 100 &&
                         version->minor_part() < 10;
  return is_dotted ? version->major_part() * 10 + version->minor_part() : 0;
}

const char* first_toolkit_for(int number, std::string_view architecture) {
  if (number == 110) return "13.0";
  if (number == 103 || number == 121) return "12.9";
  if (number >= 100) return "12.8";
  if (contains(architecture, "90a")) return "12.0";
  return number >= 89 ? "11.8" : number == 87 ? "11.4" : number >= 80 ? "11.1" : "10.0";
}

// An architecture below `number` that the tool is likely to know.
const char* older_than(int number, const std::optional<Version>& toolkit) {
  const auto is_before = [&](int minor) { return toolkit && *toolkit < Version{{11, minor}}; };
  if (number <= 75) return "7.0";
  if (number <= 86 || is_before(1)) return "7.5";
  return number < 100 || is_before(8) ? "8.6" : "9.0";
}

std::string advise_on_architecture(const LogFacts& facts, const Clue& clue) {
  const auto& subject = clue.diagnostic.subject;
  const auto& evidence = clue.diagnostic.evidence;
  const int number = number_of(subject);
  const bool is_torchs = contains_any(evidence, {"Unknown CUDA arch", "Unknown CUDA Architecture"});
  if (is_torchs && (contains_any(after(evidence, "arch ("), {"\"", "'", ","}) || number == 0)) {
    return formatted(
        "write TORCH_CUDA_ARCH_LIST as numbers with a dot, semicolons between them, and no quotes "
        "inside the value, as in `{}`",
        facts.setting("TORCH_CUDA_ARCH_LIST", "8.0;8.6"));
  }
  if (number >= 75 && is_from_triton(facts, clue)) {
    return formatted(
        "Triton runs a ptxas of its own, and not nvcc's: set TRITON_PTXAS_PATH (from Triton 3.6, "
        "TRITON_PTXAS_BLACKWELL_PATH too) to bin/ptxas of CUDA {} or newer, or use a newer torch "
        "in a new environment",
        first_toolkit_for(number, subject));
  }
  if (number == 101) {
    return "only CUDA 12.8 and 12.9 know 10.1, which CUDA 13 calls 11.0: name only your GPU in "
           "TORCH_CUDA_ARCH_LIST";
  }
  if (number >= 75) {
    return formatted(
        "{} CUDA {} or newer{}; or run `{}`, which newer GPUs can run too. If the project has its "
        "own list of architectures, take {} out of it",
        is_torchs ? "in a new environment, use a torch that was built for" : "set CUDA_HOME to",
        first_toolkit_for(number, subject), is_torchs ? "" : ", with a torch to match",
        facts.setting("TORCH_CUDA_ARCH_LIST",
                      formatted("{}+PTX", older_than(number, facts.toolkit))),
        subject);
  }
  if (number < 20 || is_torchs) return "";
  return formatted(
      "this nvcc has dropped {}: name only your GPU in TORCH_CUDA_ARCH_LIST, and remove it from "
      "the project's -gencode flags or own list; for a GPU of that age, use CUDA {} or older",
      subject,
      number >= 50   ? "12.9"
      : number >= 35 ? "11.8"
                     : "10.2");
}

std::string advise_on_kernel_image(const LogFacts& facts, const Clue& clue) {
  if (contains_any(clue.diagnostic.evidence, {"HIP", "hipError", "rocBLAS"})) {
    return "rebuild the extension with PYTORCH_ROCM_ARCH set to the gfx name that `rocminfo` "
           "shows. If plain torch fails too, use a ROCm torch for this GPU, or set "
           "HSA_OVERRIDE_GFX_VERSION to a supported one of the same family, such as 10.3.0 for "
           "gfx1031 or 11.0.0 for gfx1102";
  }
  if (facts.mentions_any(
          {"is not compatible with the current", "is of cuda capability", "capability (CC)"})) {
    return formatted("rebuilding an extension does not help: {}", kTorchForGpu);
  }
  const auto rebuild = facts.can_rebuild()
                           ? advise_rebuild("")
                           : "set TORCH_CUDA_ARCH_LIST to what torch.cuda.get_device_capability() "
                             "gives, check that its setup.py has no list of its own, and run " +
                                 compile_again(package_of(facts, clue), facts.platform);
  return formatted(
      "run `python -c \"import torch; print(torch.ones(1).cuda() + 1)\"`. If that works, the "
      "extension lacks the code: {}. If it fails too, {}",
      rebuild, kTorchForGpu);
}

}  // namespace

void advise_on_gpu(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (diagnostic.code == Code::arch_unsupported &&
      (diagnostic.help.empty() || is_from_triton(facts, clue))) {
    if (auto help = advise_on_architecture(facts, clue); !help.empty())
      diagnostic.help = std::move(help);
  } else if (diagnostic.code == Code::no_kernel_image && diagnostic.help.empty()) {
    diagnostic.help = advise_on_kernel_image(facts, clue);
  }
}

}  // namespace torchmend::logs
