// Advice on an installed package that does not fit the torch or the system beside it.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr const char* kApex =
    "NVIDIA's apex is not the package of that name on the index. In a checkout of its repository, "
    "delete `build`, and with APEX_CPP_EXT=1 and APEX_CUDA_EXT=1 set run `pip install "
    "--force-reinstall --no-deps --no-build-isolation .`";

bool is_known(const std::string& package) {
  return package == "apex" || !advise_known_package(package, "").empty();
}

// Some setup scripts fetch a wheel where they are asked to compile.
std::string downloaded_wheel_note(const LogFacts& facts) {
  const auto url = facts.guessed_wheel();
  if (url.empty()) return "";
  const auto stem = uppercase(before(base_name(url), "-"));
  return formatted(
      ". Its setup.py downloads a wheel, and would bring the same file back: first set the "
      "variable that makes it compile, most likely {}_FORCE_BUILD=TRUE",
      stem);
}

std::string rebuild_with_cuda(const LogFacts& facts, const std::string& package) {
  if (facts.can_rebuild() || is_known(package)) return advise_replacement(facts, package);
  return formatted(
      "rebuild {} with its CUDA part: set CUDA_HOME to a toolkit of torch's CUDA version, and "
      "TORCH_CUDA_ARCH_LIST if no GPU is visible; run `{}`, then {}",
      package.empty() ? "the package" : package, facts.setting("FORCE_CUDA", "1"),
      compile_again("", facts.platform));
}

void advise_on_symbol(const LogFacts& facts, const std::string& package, Diagnostic& diagnostic) {
  const auto& symbol = diagnostic.subject;
  const auto file = before(diagnostic.evidence, "symbol");
  if (starts_with(symbol, "iJIT_")) {
    diagnostic.help = "this torch needs an older MKL: run `conda install \"mkl<2024.1\"`";
  } else if (starts_with_any(symbol, {"nccl", "__nvJitLink", "cublas", "cudnn", "cupti", "cuda",
                                      "nvshmem", "_ZN5cudnn"}) &&
             contains_any(file, {"/torch/lib/", "/nvidia/", "libtorch_cuda", "libcu"})) {
    diagnostic.help =
        "an NVIDIA library of another version was loaded ahead of torch's own: run `unset "
        "LD_LIBRARY_PATH`, and import torch first. If that does not help, `pip check` shows which "
        "of torch's nvidia packages was replaced; restore them with " +
        install_beside_torch("", facts.torch);
  } else if (contains(file, "/torch/lib/libtorch") && diagnostic.help.empty()) {
    diagnostic.help = kMixedTorch;
  } else if (starts_with_any(symbol, {"Py", "_Py"}) && contains(file, ".so")) {
    diagnostic.help = "it was built for another Python. " + advise_replacement(facts, package);
  } else if (!package.empty() && contains(file, "-packages") && diagnostic.help.empty()) {
    diagnostic.help = advise_replacement(facts, package);
  }
}

void advise_on_abi(const LogFacts& facts, const std::string& package, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (is_torchs_own(clue)) {
    diagnostic.help = facts.is_windows() ? kForeignDll : kMixedTorch;
  } else if (facts.is_pasted && contains(diagnostic.evidence, "torch_extensions")) {
    diagnostic.help =
        "torch has kept this build from an earlier torch: set TORCH_EXTENSIONS_DIR to a new "
        "folder, or delete the folder that holds this file, and run again";
  } else if (contains(diagnostic.evidence, "unknown base type")) {
    diagnostic.help =
        "write `import torch` first. If that does not help: " + advise_replacement(facts, package);
  } else if (!package.empty() || facts.is_pasted) {
    // The log only hints at the package, and the command finds each one that has this fault.
    diagnostic.help = facts.can_rebuild() ? advise_rebuild("") : advise_replacement(facts, package);
  }
}

// Triton's own names change with each release, so it matters who asked for one.
void advise_on_triton_name(const LogFacts& facts, Clue& clue) {
  const auto user = distribution_of(last_package_in(before(clue.context, "Error: ")));
  const bool is_of_name = contains_any(clue.diagnostic.evidence, {"named 'triton.", "import name"});
  if (user == "bitsandbytes" ||
      (user.empty() && contains(clue.diagnostic.evidence, "'triton.ops"))) {
    clue.diagnostic.help = advise_known_package("bitsandbytes", facts.torch);
  } else if (is_of_name && !user.empty() && user != "triton") {
    clue.diagnostic.help = formatted(
        "{} was written for another Triton: use its release for the Triton that you have. If that "
        "is not torch's own Triton: {}",
        user, clue.diagnostic.help);
  }
}

}  // namespace

bool is_torchs_own(const Clue& clue) {
  const auto& evidence = clue.diagnostic.evidence;
  const auto path = replace_all(replace_all(clue.context, "\\\\", "/"), "\\", "/");
  const auto last_frame =
      std::string_view(path).substr(std::min(path.rfind("File \""), path.size()));
  const bool names_other = !last_package_in(evidence).empty();
  return !names_other &&
         (contains_any(last_frame, {"/torch/__init__.py", "from torch._C import"}) ||
          contains_any(path, {"/torch/lib/libtorch_python.so:", "/torch/lib/libtorch_cuda.so:",
                              "/torch/lib/libtorch_cpu.so:"}) ||
          (contains(path, "/torch/lib/") && contains(path, "Error loading")));
}

// The library in the error's own line is nearer the cause than the traceback's frames.
std::string package_of(const LogFacts& facts, const Clue& clue) {
  const auto& diagnostic = clue.diagnostic;
  if (diagnostic.code == Code::package_conflict && !diagnostic.subject.empty()) {
    return distribution_of(diagnostic.subject);
  }
  const auto words = split(after(diagnostic.evidence, "while importing "), " :'");
  auto named = distribution_of(words.empty() ? "" : words.front());
  if (is_known(named)) return named;
  // A warning starts with the place that issued it, which says little.
  auto message = after(diagnostic.evidence, "Warning:");
  if (message.empty()) message = diagnostic.evidence;
  auto own = distribution_of(last_package_in(message));
  const auto library = after(message, "-packages");
  const bool is_top_level =
      !contains_any(before(library.substr(library.empty() ? 0 : 1), ".so"), {"/", "\\"});
  if (is_known(own) || (!own.empty() && !is_top_level)) return own;
  const auto so_far = before(facts.text, message);
  const auto frames = so_far.substr(so_far.size() - std::min<std::size_t>(so_far.size(), 1500));
  const auto importer = distribution_of(last_package_in(frames));
  // An importer may be any program that uses the package, unless the error names no file at all.
  const bool names_file = !own.empty() || contains(before(message, ".so: undefined"), "/");
  return is_known(importer) || !names_file ? importer : own;
}

std::string advise_replacement(const LogFacts& facts, const std::string& package) {
  if (facts.can_rebuild() && !is_one_of(package, {"torch", "triton", "bitsandbytes"})) {
    return advise_rebuild(package);
  }
  if (package == "apex") return kApex;
  if (is_known(package)) return advise_known_package(package, facts.torch, facts.platform);
  return formatted(
      "keep torch, and replace {}: install its project's wheel for {}, CUDA and Python, or compile "
      "it again with {}{}",
      package.empty() ? "the extension" : package,
      facts.torch.empty() ? "this torch" : "torch " + facts.torch,
      compile_again("", facts.platform), downloaded_wheel_note(facts));
}

void advise_on_package(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto code = diagnostic.code;
  if (facts.can_rebuild() && code == Code::package_conflict &&
      is_one_of(diagnostic.subject, {"_C", "xformers"})) {
    diagnostic.help = advise_rebuild(diagnostic.subject == "_C" ? "" : diagnostic.subject);
  }
  if (code == Code::package_conflict && diagnostic.subject == "numpy" &&
      facts.has_python_from(13)) {
    diagnostic.help =
        "upgrade or rebuild the package that was built for another NumPy; this Python has no NumPy "
        "1";
  }
  if (!diagnostic.help.empty() && code != Code::undefined_symbol) return;
  const auto package = family_of(code) == Family::load ? package_of(facts, clue) : "";
  const bool has_cpu_torch = ends_with(facts.torch, "+cpu");
  const bool needs_cuda = code == Code::toolkit_not_found || clue.lacks_cuda_part ||
                          (code == Code::torch_abi_mismatch &&
                           contains_any(lowercase(diagnostic.subject), {"cuda", "hip"}));
  if (code == Code::torch_without_cuda || (has_cpu_torch && needs_cuda)) {
    diagnostic.help = advise_cuda_torch(std::string(before(facts.torch, "+")), "");
    if (contains(diagnostic.evidence, "not compiled with CUDA")) {
      diagnostic.help += ". Without an NVIDIA GPU, choose the device \"cpu\" instead";
    }
  } else if (code == Code::package_conflict) {
    diagnostic.subject = package;
    diagnostic.help =
        (clue.lacks_cuda_part ? rebuild_with_cuda : advise_replacement)(facts, package);
    if (package == "triton") advise_on_triton_name(facts, clue);
  } else if (code == Code::torch_abi_mismatch) {
    advise_on_abi(facts, package, clue);
    if (has_cpu_torch) {
      diagnostic.help =
          "if it has CUDA code, first install the CUDA build of torch, of the same release. If the "
          "error stays: " +
          diagnostic.help;
    }
  } else if (code == Code::undefined_symbol) {
    advise_on_symbol(facts, package, diagnostic);
  } else if (code == Code::glibc_too_old && !package.empty()) {
    diagnostic.help = formatted(
        "compile it on this machine: {}; or use an older release of it, or a newer system image. "
        "Updating libstdc++ does not help",
        compile_again(package, facts.platform));
  }
}

}  // namespace torchmend::logs
