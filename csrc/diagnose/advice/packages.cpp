// Advice on an installed package that does not fit the torch, the GPU or the system beside it.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

// The library in the error's own line is nearer the cause than the traceback's frames.
std::string package_of(const LogFacts& facts, const Clue& clue) {
  const auto& diagnostic = clue.diagnostic;
  if (diagnostic.code == Code::package_conflict && !diagnostic.subject.empty()) {
    return distribution_of(diagnostic.subject);
  }
  const auto module = before(after(diagnostic.evidence, "while importing "), ":");
  if (!advise_known_package(distribution_of(module), "", false).empty()) {
    return distribution_of(module);
  }
  // A library outside any package's folder does not tell its package's name, but its importer may.
  const auto library = after(diagnostic.evidence, "-packages");
  const bool is_top_level =
      !contains_any(before(library.substr(library.empty() ? 0 : 1), ".so"), {"/", "\\"});
  auto own = distribution_of(last_package_in(diagnostic.evidence));
  if (!own.empty() && (!is_top_level || !advise_known_package(own, "", false).empty())) return own;
  const auto so_far = before(facts.text, diagnostic.evidence);
  const auto frames = so_far.substr(so_far.size() - std::min<std::size_t>(so_far.size(), 1500));
  const auto importer = distribution_of(last_package_in(frames));
  return importer.empty() ? own : importer;
}

// A log may come from any machine. Only the traceback of our own process says that torchmend is in
// the package's environment.
bool can_rebuild(const LogFacts& facts) {
  return facts.mentions("torchmend.__version__ = ");
}

std::string reinstall(const LogFacts& facts, const std::string& package) {
  if (can_rebuild(facts) && !is_one_of(package, {"torch", "triton", "bitsandbytes"})) {
    return advise_rebuild(package);
  }
  if (auto known = advise_known_package(package, facts.torch, facts.is_windows()); !known.empty()) {
    return known;
  }
  const auto name = package.empty() ? "NAME" : package;
  return formatted(
      "install its wheel for {1}, or rebuild it: run `pip uninstall -y {0}`, delete its build "
      "folder if you have its sources, then `pip install --no-build-isolation --no-cache-dir "
      "--no-binary {0} {0}`, or the same on those sources",
      name, facts.torch.empty() ? "this torch and CUDA" : "torch " + facts.torch);
}

std::string rebuild_with_cuda(const LogFacts& facts, const std::string& package) {
  if (can_rebuild(facts)) return reinstall(facts, package);
  if (auto known = advise_known_package(package, facts.torch, facts.is_windows()); !known.empty()) {
    return known;
  }
  return formatted(
      "rebuild {} with its CUDA part: uninstall it and delete its build folder, set CUDA_HOME to a "
      "toolkit of torch's CUDA version, run `{}`, and install it with --no-build-isolation "
      "--no-cache-dir where a GPU is visible or TORCH_CUDA_ARCH_LIST is set",
      package.empty() ? "the package" : package, facts.setting("FORCE_CUDA", "1"));
}

// Symbols that torch's own libraries lack come from what torch depends on.
bool advise_on_torchs_dependency(Diagnostic& diagnostic) {
  const auto& symbol = diagnostic.subject;
  if (starts_with(symbol, "iJIT_")) {
    diagnostic.help = "this torch needs an older MKL: run `conda install \"mkl<2024.1\"`";
  } else if (starts_with_any(symbol, {"nccl", "__nvJitLink", "cublas", "cudnn", "cupti", "cuda"}) &&
             contains_any(diagnostic.evidence, {"/torch/lib/", "/nvidia/"})) {
    diagnostic.help =
        "an NVIDIA library of another version was loaded ahead of torch's own: run `unset "
        "LD_LIBRARY_PATH`; if that does not help, run `pip install --force-reinstall` on this "
        "torch, which restores the nvidia packages that it pins";
  } else {
    return false;
  }
  return true;
}

void advise_on_library(const LogFacts& facts, const std::string& package, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto& library = diagnostic.subject;
  if (starts_with_any(library, {"libcuda.so", "libnvidia-ml.so", "nvcuda.dll"})) {
    clue.name(Code::driver_not_found, library, diagnostic.message);
  } else if (starts_with_any(library,
                             {"libc10.so", "libtorch.so", "libtorch_cpu", "libtorch_py"})) {
    diagnostic.help = "write `import torch` before the import of the extension";
  } else if (starts_with_any(library, {"libc10_cuda.so", "libtorch_cuda.so"})) {
    diagnostic.help =
        "write `import torch` first. If torch.version.cuda is None, " + advise_cuda_torch("", "");
  } else if (!package.empty() &&
             starts_with_any(library, {"libtorch_cuda_", "libcudart.", "libnvrtc.", "libcusparse.",
                                       "libcublas"})) {
    diagnostic.help = "it was built for another torch or CUDA; " + reinstall(facts, package);
  }
}

}  // namespace

void advise_on_package(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto code = diagnostic.code;
  if (can_rebuild(facts) && code == Code::package_conflict &&
      is_one_of(diagnostic.subject, {"_C", "xformers"})) {
    diagnostic.help = advise_rebuild(diagnostic.subject == "_C" ? "" : diagnostic.subject);
  }
  if (!diagnostic.help.empty() && code != Code::undefined_symbol) return;
  const bool is_of_package = family_of(code) == Family::load || code == Code::no_kernel_image;
  const auto package = is_of_package ? package_of(facts, clue) : "";
  const bool has_cpu_torch = ends_with(facts.torch, "+cpu");
  if (code == Code::torch_without_cuda ||
      (has_cpu_torch && (code == Code::package_conflict || code == Code::torch_abi_mismatch ||
                         code == Code::toolkit_not_found))) {
    diagnostic.help = advise_cuda_torch("", "");
  } else if (code == Code::package_conflict) {
    diagnostic.subject = package;
    diagnostic.help = (clue.lacks_cuda_part ? rebuild_with_cuda : reinstall)(facts, package);
  } else if (code == Code::torch_abi_mismatch && (!package.empty() || facts.is_windows())) {
    // The log only hints at the package, and the command finds each one that has this fault.
    const bool is_found = can_rebuild(facts) && package != "torch";
    diagnostic.help = is_found ? advise_rebuild("") : reinstall(facts, package);
  } else if (code == Code::undefined_symbol) {
    if (!advise_on_torchs_dependency(diagnostic) && !package.empty() &&
        contains(diagnostic.evidence, "-packages") && diagnostic.help.empty()) {
      diagnostic.help = reinstall(facts, package);
    }
  } else if (code == Code::runtime_library_not_found && facts.is_windows() && !package.empty()) {
    diagnostic.help =
        "import torch first; if that does not help, it was built for another torch "
        "or CUDA: " +
        reinstall(facts, package);
  } else if (code == Code::runtime_library_not_found) {
    advise_on_library(facts, package, clue);
  } else if (code == Code::glibc_too_old && !package.empty()) {
    const auto variable = force_build_variable(package);
    diagnostic.help = formatted(
        "build it from source on this machine: {1}`pip install --force-reinstall --no-deps "
        "--no-build-isolation --no-cache-dir --no-binary {0} {0}`; or use an older release of it, "
        "or a newer system image. Updating libstdc++ does not help",
        package, variable.empty() ? "" : formatted("`export {}=TRUE`, then ", variable));
  } else if (code == Code::no_kernel_image && !package.empty() &&
             !facts.mentions("is not compatible with the current")) {
    const auto by_hand = formatted(
        "rebuild {} from clean with TORCH_CUDA_ARCH_LIST set to torch.cuda.get_device_capability()",
        package);
    diagnostic.help = formatted(
        "if plain torch works on this GPU, {}; if not, install a torch that was built for the GPU",
        can_rebuild(facts) ? advise_rebuild("") : by_hand);
  } else if (code == Code::artifact_missing && starts_with(diagnostic.subject, "mmcv.")) {
    diagnostic.help = advise_known_package("mmcv", facts.torch, facts.is_windows());
  } else if (code == Code::artifact_missing && !contains_any(diagnostic.subject, {"/", "\\"}) &&
             contains_any(diagnostic.subject, {"_C", "_ext", "_cuda"})) {
    diagnostic.help =
        can_rebuild(facts)
            ? advise_rebuild("") + "; if that finds nothing, run from outside the source folder"
            : "build the project's extension with `pip install --no-build-isolation -e .` in its "
              "sources, with CUDA_HOME set; if it is installed already, run from outside the "
              "source folder, which hides it";
  }
}

}  // namespace torchmend::logs
