// Advice for Windows and macOS, which have no rpath, no apt and other compilers.
#include "diagnose/advice/advice.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kPrompt = "the x64 Native Tools Command Prompt (or run vcvars64.bat)";

// nvcc checks the toolset's number, and Visual Studio 2022 has had toolsets 14.30 to 14.44.
std::string advise_on_toolset(const LogFacts& facts, const Diagnostic& diagnostic) {
  const auto cuda = facts.toolkit.value_or(Version{});
  const bool is_known = facts.toolkit.has_value();
  const bool is_2026 = facts.msvc && facts.msvc->minor_part() >= 50;
  std::string toolset = "14.39";
  std::string newer = "12.4";
  if (diagnostic.subject == "MSVC > 2017") {
    toolset = "14.16";
  } else if (diagnostic.subject == "MSVC > 2019" || (is_known && cuda < Version{{11, 6}})) {
    toolset = "14.29";
  } else if (is_known ? !(cuda < Version{{12, 4}}) : is_2026) {
    toolset = "14.44";
  }
  if (is_2026 || toolset == "14.44") newer = "13.2";
  return formatted(
      "{} needs MSVC toolset {} or older: add it in the Visual Studio Installer, and build after "
      "`vcvars64.bat -vcvars_ver={}` and `set DISTUTILS_USE_SDK=1`; or use CUDA {} or newer, with "
      "a torch to match",
      is_known ? "CUDA " + cuda.text() : "this CUDA", toolset, toolset, newer);
}

std::string windows_help(const LogFacts& facts, const Diagnostic& diagnostic) {
  const auto& subject = diagnostic.subject;
  switch (diagnostic.code) {
    case Code::compiler_not_found:
      return formatted(
          "start Python from {}, so that cl.exe is on PATH; if there is none, install Visual "
          "Studio's Build Tools with \"Desktop development with C++\"",
          kPrompt);
    case Code::compiler_too_new:
      return advise_on_toolset(facts, diagnostic);
    case Code::compiler_too_old:
      return formatted("install Visual Studio 2022's Build Tools, and build from {}", kPrompt);
    case Code::toolchain_clash:
      return "use a newer CUDA toolkit, or an older MSVC toolset (`vcvars64.bat "
             "-vcvars_ver=14.39`); keep <torch/extension.h> out of .cu files, with "
             "<torch/types.h> in its place";
    case Code::toolkit_not_found:
      return "install the CUDA Toolkit of the version in torch.version.cuda, and in a new prompt "
             "run `set CUDA_HOME=%CUDA_PATH%`; if torch.version.cuda is None, install a CUDA "
             "build of torch first";
    case Code::python_header_missing:
      return formatted(
          "an embedded or portable Python has no headers: copy the `include` and `libs` folders of "
          "a full Python {} beside its python.exe, or use a full install",
          facts.python.empty() ? "of the same version" : facts.python);
    case Code::cuda_header_missing:
      return "install the CUDA Toolkit's development parts, and run `set CUDA_HOME=%CUDA_PATH%`; "
             "with CUDA 13, add its include\\cccl folder to INCLUDE";
    case Code::library_not_found:
      return formatted(
          "add the folder that holds {}.lib to the LIB variable; for CUDA's "
          "libraries that is %CUDA_PATH%\\lib\\x64",
          subject);
    case Code::runtime_library_not_found:
      if (contains_any(diagnostic.evidence, {"torch\\lib", "torch\\\\lib"})) {
        return "install the newest Microsoft Visual C++ Redistributable (x64), then reinstall "
               "torch, or try another release of it";
      }
      return "import torch first, and pass the folder of the missing DLL, such as "
             "%CUDA_PATH%\\bin, "
             "to os.add_dll_directory(); a wheel for another torch or CUDA must be replaced by "
             "one for this torch, or rebuilt";
    case Code::arch_unset:
      return "name your GPU before the build, as in `set TORCH_CUDA_ARCH_LIST=8.6`; if you have "
             "one, check that torch.cuda.is_available() is True";
    case Code::out_of_memory:
      return "run `set MAX_JOBS=1` before the build, enlarge the page file, and use the 64-bit "
             "compiler of the x64 Native Tools Command Prompt";
    case Code::path_unsupported:
      return "build in a short folder of plain ASCII letters, such as C:\\src, with `set "
             "TMP=C:\\tmp`; long paths can be allowed with LongPathsEnabled in the registry";
    case Code::permission_denied:
      return "close every Python that has the file open, and build in a folder of your own";
    case Code::ninja_not_found:
      return "run `pip install ninja`, and put the environment's Scripts folder on PATH";
    case Code::driver_not_found:
      return "install NVIDIA's driver, and check that `nvidia-smi` works";
    case Code::cxx_standard:
      return formatted(
          "pass /std:{0} to cl and -std={0} to nvcc, in place of the project's own "
          "flags",
          starts_with(subject, "c++") ? subject : "c++17");
    case Code::undefined_symbol:
      return "add the source or the .lib that defines it; write int64_t where the code has long";
    default:
      return "";
  }
}

}  // namespace

void advise_for_windows(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (!facts.is_windows()) return;
  if (diagnostic.code == Code::library_not_found && starts_with(diagnostic.subject, "python3")) {
    diagnostic.help = windows_help(facts, {Code::python_header_missing});
  } else if (diagnostic.help.empty() || clue.has_help_for_linux) {
    diagnostic.help = windows_help(facts, diagnostic);
  }
}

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
  } else if (code == Code::runtime_library_not_found && diagnostic.help.empty()) {
    diagnostic.help = "import torch first; if that does not help, rebuild the extension against it";
  }
}

}  // namespace torchmend::logs
