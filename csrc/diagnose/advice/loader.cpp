// Advice on a library that the loader does not find, or finds in the wrong version.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "diagnose/name_list.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr const char* kRedistributable =
    "install the newest Microsoft Visual C++ Redistributable (x64)";

bool is_nvidias(std::string_view library) {
  return starts_with_any(library, {"libcu", "libnv", "libnccl", "libnpp"}) &&
         !starts_with_any(library, {"libcurl", "libcups"});
}

std::string advise_on_torchs_dll(const Clue& clue) {
  const auto& evidence = clue.diagnostic.evidence;
  if (contains_any(evidence, {"WinError 127", "WinError 182"})) return kForeignDll;
  if (contains(evidence, "fbgemm.dll")) {
    return formatted(
        "{}. torch 2.4.0 also needs a DLL that only Visual Studio's C++ tools bring: install "
        "those, or torch 2.4.1 with its torchvision. Take no DLL from a download site",
        kRedistributable);
  }
  return formatted(
      "{}, and import torch before other native packages such as PyQt; if that does not help, try "
      "this or another release of torch in a new environment",
      kRedistributable);
}

std::string advise_on_dll(const LogFacts& facts, const Clue& clue) {
  const auto& diagnostic = clue.diagnostic;
  const auto& name = diagnostic.subject;
  if (is_torchs_own(clue)) return advise_on_torchs_dll(clue);
  if (name == "libtriton") {
    return formatted(
        "Triton needs a newer C++ runtime: {}. In conda, whose own copy is loaded first, update "
        "vc14_runtime too",
        kRedistributable);
  }
  if (is_one_of(name, {"cuda_utils", "__triton_launcher"})) {
    return "Triton has kept a module from another Python or CUDA: set TRITON_CACHE_DIR and "
           "TORCHINDUCTOR_CACHE_DIR to new folders. If that does not help, " +
           std::string(kRedistributable);
  }
  if (is_listed(name, "zlibwapi.dll cudnn* cublas*")) {
    return formatted(
        "put the folder that holds {} on PATH; torch's own are in its `lib` folder, and serve if "
        "torch is imported first",
        name);
  }
  if (contains_any(diagnostic.evidence, {"WinError 1114", "initialization routine failed"})) {
    return advise_on_torchs_dll(clue);
  }
  if (facts.mentions_any({"_jit_compile", "_import_module_from_library", "torch_extensions"})) {
    return "either the build failed, and its first error is above, or it is left from another "
           "torch or CUDA: set TORCH_EXTENSIONS_DIR to a new folder. If it links other DLLs, pass "
           "their folder, such as %CUDA_PATH%\\bin, to os.add_dll_directory()";
  }
  return "import torch first, and pass the folder of any other DLL that it needs, such as "
         "%CUDA_PATH%\\bin, to os.add_dll_directory(). If that does not help, it was built for "
         "another torch or CUDA: " +
         advise_replacement(facts, package_of(facts, clue));
}

std::string advise_on_shared_object(const LogFacts& facts, const Clue& clue) {
  const std::string library(base_name(clue.diagnostic.subject));
  if (starts_with(library, "libpython")) {
    return formatted(
        "add the folder that holds {} to LD_LIBRARY_PATH: in conda it is $CONDA_PREFIX/lib. If "
        "this Python is of another version, rebuild the package for it",
        library);
  }
  if (starts_with_any(library, {"libGL.", "libEGL.", "libgomp.", "libgthread", "libglib-"})) {
    return formatted("install the system's package for it (apt: {})",
                     starts_with(library, "libGL")     ? "libgl1"
                     : starts_with(library, "libEGL")  ? "libegl1"
                     : starts_with(library, "libgomp") ? "libgomp1"
                                                       : "libglib2.0-0");
  }
  if (is_torchs_own(clue)) {
    if (!is_nvidias(library))
      return formatted(
          "torch itself needs {}: install the system's or conda's package that holds that very "
          "version",
          library);
    return "torch lacks one of its nvidia packages: restore them with " +
           install_beside_torch("", facts.torch) +
           ". If pip has nothing to do, reinstall the one that holds it, in the same version, with "
           "--force-reinstall --no-deps. On Jetson, take the torch for your JetPack";
  }
  if (starts_with_any(library, {"libc10.so", "libtorch.so", "libtorch_cpu", "libtorch_py"})) {
    return "write `import torch` before the import of the extension";
  }
  if (starts_with_any(library, {"libc10_cuda.so", "libtorch_cuda.so"})) {
    return "write `import torch` first. If torch.version.cuda is None, " +
           advise_cuda_torch(std::string(before(facts.torch, "+")), "");
  }
  if (starts_with_any(library, {"libcudnn", "libnvrtc-builtins"})) {
    return formatted(
        "find {} in site-packages/nvidia, torch/lib or the toolkit, and add its folder to "
        "LD_LIBRARY_PATH. If only another version is there, use the release of the package that "
        "was built for that one",
        library);
  }
  const auto package = package_of(facts, clue);
  const bool is_tied = starts_with(library, "libtorch_cuda_") || is_nvidias(library);
  if (!is_tied || (package.empty() && !facts.is_pasted)) return "";
  return "import torch first. If that does not help, it was built for another torch or CUDA: " +
         advise_replacement(facts, package);
}

void advise_on_libstdcxx(const LogFacts& facts, Diagnostic& diagnostic) {
  const auto words = split(before(diagnostic.evidence, "libstdc++.so"), " '\"");
  if (!facts.is_pasted || words.empty() || !starts_with_any(words.back(), {"/lib", "/usr/lib"}))
    return;
  diagnostic.help =
      "the system's libstdc++ was loaded, and is older than the compiler's: name a newer one in "
      "LD_PRELOAD, such as $CONDA_PREFIX/lib/libstdc++.so.6 or what `g++ "
      "-print-file-name=libstdc++.so.6` prints; or compile the package with the system's g++";
}

}  // namespace

void advise_on_loader(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (!diagnostic.help.empty()) return;
  if (diagnostic.code == Code::libstdcxx_too_old) return advise_on_libstdcxx(facts, diagnostic);
  if (diagnostic.code != Code::runtime_library_not_found) return;
  if (starts_with_any(diagnostic.subject, {"libcuda.so", "libnvidia-ml.so", "nvcuda.dll"})) {
    diagnostic.code = Code::driver_not_found;
  } else {
    diagnostic.help = (facts.is_windows() ? advise_on_dll : advise_on_shared_object)(facts, clue);
  }
}

}  // namespace torchmend::logs
