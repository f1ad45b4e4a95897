// Advice that depends on which tool met the fault. Triton, Inductor and CMake read other variables
// than torch's extension builder does, and CUDA 13 has moved things.
#include "diagnose/advice/advice.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool is_from_triton(const LogFacts& facts, const Clue& clue) {
  return contains_any(clue.context, {"triton", "Triton"}) || facts.mentions("cuda_utils") ||
         facts.mentions("__triton_launcher") || facts.mentions("triton/runtime/build") ||
         facts.mentions("PTXASError") || facts.mentions("Internal Triton PTX");
}

void advise_on_architecture(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto number = leading_number(after(diagnostic.subject, "_")).value_or(0);
  const auto* least = number == 110                         ? "13.0"
                      : number == 103 || number == 121      ? "12.9"
                      : number >= 100                       ? "12.8"
                      : contains(diagnostic.subject, "90a") ? "12.0"
                      : number >= 89                        ? "11.8"
                                                            : "11.1";
  if (number >= 75 && is_from_triton(facts, clue)) {
    diagnostic.help = formatted(
        "Triton runs a ptxas of its own, and not nvcc's: set TRITON_PTXAS_PATH (from Triton 3.6, "
        "TRITON_PTXAS_BLACKWELL_PATH too) to bin/ptxas of CUDA {} or newer, or upgrade torch and "
        "Triton",
        least);
  } else if (number >= 80) {
    diagnostic.help = formatted(
        "set CUDA_HOME to CUDA {} or newer, with a torch to match; or set TORCH_CUDA_ARCH_LIST to "
        "an architecture that this nvcc knows, with +PTX, such as \"{}+PTX\"",
        least,
        number >= 100 ? "9.0"
        : number > 86 ? "8.6"
                      : "7.5");
  } else if (number >= 20 && number < 75) {
    diagnostic.help = formatted(
        "this nvcc has dropped {}: name only your GPU in TORCH_CUDA_ARCH_LIST, and remove it from "
        "the project's -gencode flags; for a GPU of that age, use CUDA {} or older",
        diagnostic.subject,
        number >= 50   ? "12.9"
        : number >= 35 ? "11.8"
                       : "10.2");
  }
}

void advise_on_mismatch(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto wanted = Version::parse(after(diagnostic.subject, " vs "));
  const auto found = Version::parse(diagnostic.subject);
  if (!wanted || !found || !clue.compares_with_torch) return;
  const bool can_fetch = facts.platform == Platform::linux_or_unknown && wanted->major_part() >= 12;
  diagnostic.help = formatted(
      "install the CUDA {} toolkit{} and set CUDA_HOME to it; or install a torch that was built "
      "for CUDA {}",
      wanted->text(), can_fetch ? " (`torchmend toolchain install` needs no root)" : "",
      found->major_part());
}

void advise_on_host_compiler(const LogFacts& facts, Diagnostic& diagnostic) {
  if (!starts_with(diagnostic.subject, "gcc > ")) return;
  diagnostic.help = formatted(
      "install g++ {0} (apt: g++-{0}; conda: gxx={0}), and run `export CC=gcc-{0} CXX=g++-{0} "
      "CUDAHOSTCXX=g++-{0}`{1}; or use a newer toolkit",
      after(diagnostic.subject, "> "),
      facts.mentions("CMake") ? " before configuring in a new build folder" : "");
}

void advise_on_missing_compiler(const LogFacts& facts, Clue& clue) {
  if (facts.mentions("Failed to find C compiler")) {
    clue.advise_for_linux(
        "Triton compiles a launcher when it runs: install gcc (apt: build-essential; conda: gcc), "
        "also in a container's final image, or set CC to a C compiler");
  } else if (facts.mentions("No working C++ compiler")) {
    clue.advise_for_linux(
        "torch.compile needs a C++ compiler when it runs: install g++ (apt: build-essential; "
        "conda: gxx), or set CXX to one that exists");
  }
}

}  // namespace

void advise_on_tools(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto& subject = diagnostic.subject;
  const auto code = diagnostic.code;
  const bool is_cuda_13 = facts.toolkit && facts.toolkit->major_part() >= 13;
  if (code == Code::arch_unsupported) {
    advise_on_architecture(facts, clue);
  } else if (code == Code::library_not_found && subject == "cuda" && is_from_triton(facts, clue)) {
    diagnostic.help =
        "Triton links the driver as libcuda.so: link that name to libcuda.so.1 in a folder of your "
        "own, and set TRITON_LIBCUDA_PATH to that folder";
  } else if (code == Code::cuda_header_missing && is_cuda_13 &&
             starts_with_any(subject, {"thrust/", "cub/", "cuda/"})) {
    clue.advise_for_linux(
        "CUDA 13 keeps Thrust, CUB and libcu++ in include/cccl, where only nvcc looks: run `export "
        "CPATH=$CUDA_HOME/include/cccl:$CPATH`, or add that folder to the include paths");
  } else if (code == Code::undefined_symbol && facts.mentions("hidden symbol") &&
             (facts.mentions("cudafe1") || is_cuda_13)) {
    diagnostic.help = formatted(
        "CUDA 13 hides a __global__ template from other source files: run `{}`, and build again "
        "from clean",
        facts.setting("NVCC_APPEND_FLAGS", "-static-global-template-stub=false"));
  } else if (!diagnostic.help.empty()) {
    return;
  } else if (code == Code::toolkit_mismatch) {
    advise_on_mismatch(facts, clue);
  } else if (code == Code::compiler_too_new) {
    advise_on_host_compiler(facts, diagnostic);
  } else if (code == Code::compiler_not_found) {
    advise_on_missing_compiler(facts, clue);
  } else if (code == Code::python_header_missing && !facts.python.empty()) {
    clue.advise_for_linux(formatted(
        "install the headers of this very Python: python{0}-dev (apt) or python{0}-devel (dnf)",
        facts.python));
  } else if (code == Code::toolkit_not_found &&
             (facts.mentions("CMake") || facts.mentions("CMAKE"))) {
    diagnostic.help =
        "CMake does not read CUDA_HOME: put the toolkit's bin folder on PATH, or set CUDACXX to "
        "its nvcc, and configure in a new build folder; install the CUDA toolkit if there is none";
  } else if (code == Code::header_missing && subject == "omp.h") {
    clue.advise_for_linux(
        "set CXX to a g++, or install clang's OpenMP (apt: libomp-dev; conda: llvm-openmp)");
  } else if (code == Code::out_of_memory && !facts.installer.empty()) {
    diagnostic.help = formatted(
        "run `{}` and `{}` before the install, and name only your GPU in TORCH_CUDA_ARCH_LIST",
        facts.setting("MAX_JOBS", "2"), facts.setting("NVCC_THREADS", "1"));
  }
}

}  // namespace torchmend::logs
