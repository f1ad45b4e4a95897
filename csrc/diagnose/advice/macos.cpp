// Advice for macOS, which has no CUDA and another compiler.
#include "diagnose/advice/advice.hpp"

namespace torchmend::logs {

void advise_for_macos(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (facts.platform != Platform::macos) return;
  const auto code = diagnostic.code;
  if (code == Code::toolkit_not_found || code == Code::torch_without_cuda) {
    diagnostic.help =
        "macOS has no CUDA: use the project's CPU or MPS option if it has one, or a Linux or "
        "Windows machine with an NVIDIA GPU";
  } else if (is_one_of(diagnostic.subject, {"omp.h", "-fopenmp", "omp"})) {
    diagnostic.help =
        "Apple's clang has no OpenMP: run `brew install llvm libomp`, and set CC and CXX to that "
        "clang and clang++";
  } else if (code == Code::compiler_not_found) {
    diagnostic.help = "run `xcode-select --install`";
  } else if (contains(diagnostic.evidence, "incompatible architecture")) {
    diagnostic.help =
        "Intel and Apple code are mixed: `python -c \"import platform; "
        "print(platform.machine())\"` shows what this Python needs. Build the package from clean, "
        "with --no-cache-dir and that in ARCHFLAGS, as in \"-arch arm64\"";
  } else if (code == Code::runtime_library_not_found && diagnostic.help.empty()) {
    diagnostic.help = "import torch first; if that does not help, rebuild the extension against it";
  }
}

}  // namespace torchmend::logs
