// Advice that depends on which tool met the fault. Triton, Inductor and CMake read other variables
// than torch's extension builder does, and CUDA 13 has moved things.
#include "diagnose/advice/advice.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

std::string install_toolkit(const LogFacts& facts, const Version& version) {
  const bool can_fetch = facts.may_be_linux() && version.major_part() >= 12;
  return formatted(
      "install the CUDA {} toolkit beside any other, without its driver{}, and set CUDA_HOME to it",
      version.text(), can_fetch ? " (`torchmend toolchain install` needs no root)" : "");
}

void advise_on_mismatch(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto wanted = Version::parse(after(diagnostic.subject, " vs "));
  const auto found = Version::parse(diagnostic.subject);
  if (clue.compares_with_torch && wanted && found) {
    const bool may_skip = found->major_part() == wanted->major_part() &&
                          contains(diagnostic.evidence, "Installed CUDA version");
    diagnostic.help = formatted(
        "{}; or, in a new environment, install a torch that was built for CUDA {}{}",
        install_toolkit(facts, *wanted), found->text(),
        may_skip
            ? formatted(
                  ". Only the minor versions differ, which mostly works: `{}` lets DeepSpeed go on",
                  facts.setting("DS_SKIP_CUDA_CHECK", "1"))
            : "");
  } else if (found && !wanted && !clue.compares_with_torch) {
    diagnostic.help =
        install_toolkit(facts, *found) +
        ". If only the minor versions differ, the check can be taken out of the project's setup.py";
  } else if (diagnostic.subject == "headers" || (wanted && !clue.compares_with_torch)) {
    diagnostic.help =
        facts.mentions("/nvidia/cu")
            ? "this toolkit is made of wheels, whose versions differ: pin nvidia-cuda-nvcc, "
              "nvidia-cuda-crt and nvidia-nvvm to the major.minor that `pip show "
              "nvidia-cuda-runtime` prints"
            : "parts of two toolkits are mixed: let CUDA_HOME, PATH and the include paths name one "
              "alone, and build from clean; in conda, give all CUDA packages one cuda-version";
  }
}

void advise_on_missing_toolkit(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (facts.mentions_any({"CMake", "CMAKE"})) {
    diagnostic.help =
        "CMake does not read CUDA_HOME: put the toolkit's bin folder on PATH, or set CUDACXX to "
        "its nvcc, and configure in a new build folder; install the CUDA toolkit if there is none";
  } else if (diagnostic.subject == "ROCM_HOME") {
    diagnostic.help =
        "install ROCm's development packages, in the version of torch.version.hip, and set "
        "ROCM_HOME to their folder, such as /opt/rocm";
  } else if (ends_with(diagnostic.subject, "cicc")) {
    diagnostic.help =
        "nvcc does not find its own cicc: call nvcc by its real path and not through a link or "
        "copy, or add the toolkit's nvvm/bin folder to PATH";
  } else if (facts.is_pasted) {
    clue.advise_for_linux(
        "run `python -c \"import torch; print(torch.version.cuda)\"`. If it prints None, install a "
        "CUDA build of torch first. Otherwise set CUDA_HOME to the folder above bin/nvcc of a "
        "toolkit of that version. torch and conda's cudatoolkit hold no nvcc: `torchmend toolchain "
        "install` fetches one without root, and a container needs a -devel image");
  }
}

void advise_on_host_compiler(const LogFacts& facts, Diagnostic& diagnostic) {
  if (!starts_with(diagnostic.subject, "gcc > ")) return;
  diagnostic.help = formatted(
      "install g++ {0} (apt: g++-{0}), and run `export CC=gcc-{0} CXX=g++-{0} "
      "CUDAHOSTCXX=g++-{0}`{1}; in conda, gxx_linux-64={0} sets CC and CXX on activation; or use a "
      "newer toolkit",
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

bool is_from_triton(const LogFacts& facts, const Clue& clue) {
  return contains_any(clue.context, {"triton", "Triton"}) ||
         facts.mentions_any({"cuda_utils", "__triton_launcher", "triton/runtime/build",
                             "PTXASError", "Internal Triton PTX"});
}

void advise_on_tools(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto& subject = diagnostic.subject;
  const auto code = diagnostic.code;
  const bool is_cuda_13 = facts.toolkit && facts.toolkit->major_part() >= 13;
  if (code == Code::library_not_found && subject == "cuda" &&
      contains(diagnostic.evidence, "libcuda.so.1")) {
    diagnostic.help =
        "the linker wants the driver's own libcuda.so.1, which the toolkit's stubs lack: add its "
        "folder (`ldconfig -p` lists it) to LIBRARY_PATH, or for Triton name it in "
        "TRITON_LIBCUDA_PATH";
  } else if (code == Code::library_not_found && subject == "cuda" && is_from_triton(facts, clue)) {
    clue.advise_for_linux(
        "Triton links the driver as libcuda.so: link that name to libcuda.so.1 in a folder of your "
        "own, and set TRITON_LIBCUDA_PATH to that folder");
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
  } else if (code == Code::toolkit_not_found) {
    advise_on_missing_toolkit(facts, clue);
  } else if (code == Code::header_missing && subject == "omp.h") {
    clue.advise_for_linux(
        "set CXX to a g++, or install clang's OpenMP (apt: libomp-dev; conda: llvm-openmp)");
  } else if (code == Code::out_of_memory && !facts.installer.empty()) {
    diagnostic.help = formatted(
        "run `{}` (1 if it was that low already) and `{}` before the install, and name only your "
        "GPU in TORCH_CUDA_ARCH_LIST",
        facts.setting("MAX_JOBS", "2"), facts.setting("NVCC_THREADS", "1"));
  }
}

}  // namespace torchmend::logs
