// Advice for Windows, which has no rpath, no apt and another compiler.
#include "diagnose/advice/advice.hpp"
#include "diagnose/name_list.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kPrompt = "the x64 Native Tools Command Prompt (or run vcvars64.bat)";

// nvcc checks the toolset's number, and Visual Studio 2022 has had toolsets 14.30 to 14.44.
std::string advise_on_toolset(const LogFacts& facts, const Diagnostic& diagnostic) {
  const auto cuda = facts.toolkit.value_or(Version{});
  const bool is_known = facts.toolkit.has_value();
  const bool is_2026 = (facts.msvc && facts.msvc->minor_part() >= 50) ||
                       contains(diagnostic.evidence, "expected CUDA 13");
  std::string toolset = "14.39";
  std::string newer = "12.4";
  if (diagnostic.subject == "MSVC > 2017") {
    toolset = "14.16";
  } else if (diagnostic.subject == "MSVC > 2019" || (is_known && cuda < Version{{11, 6}}) ||
             contains(diagnostic.evidence, "expected CUDA 11")) {
    toolset = "14.29";
  } else if (is_known ? !(cuda < Version{{12, 4}}) : is_2026) {
    toolset = "14.44";
  }
  if (is_2026 || toolset == "14.44") newer = "13.2";
  return formatted(
      "{} needs MSVC toolset {} or older: add it in the Visual Studio Installer, and build after "
      "`vcvars64.bat -vcvars_ver={}` and `set DISTUTILS_USE_SDK=1`; or use CUDA {} or newer, with "
      "a torch to match. nvcc's -allow-unsupported-compiler only lifts its own check",
      is_known ? "CUDA " + cuda.text() : "this CUDA", toolset, toolset, newer);
}

std::string advise_on_library(const std::string& name) {
  if (is_one_of(name, {"aio", "cufile"})) {
    return "Windows has no such library. For DeepSpeed, take its wheel for Windows, or run `set "
           "DS_BUILD_OPS=0`, `set DS_BUILD_AIO=0` and `set DS_BUILD_GDS=0` before the install";
  }
  if (is_listed(name, "m dl rt pthread stdc++ stdc++fs gomp util")) {
    return formatted(
        "{} is a library of Linux: remove it from `libraries` in setup.py, or from the -l flags",
        name);
  }
  return formatted("add the folder that holds {}.lib to the LIB variable{}", name,
                   starts_with_any(name, {"cu", "nv"})
                       ? "; for CUDA's libraries that is %CUDA_PATH%\\lib\\x64, and conda has them "
                         "in %CONDA_PREFIX%\\Library\\lib"
                       : "");
}

std::string advise_on_unresolved(const Diagnostic& diagnostic) {
  const auto& symbol = diagnostic.subject;
  if (const auto library = cuda_library_of(symbol); !library.empty()) {
    return formatted(
        "link the CUDA library that defines it: libraries=['{0}'] in the extension, or {0}.lib in "
        "extra_ldflags",
        library);
  }
  if (contains_any(symbol, {"at::", "c10::", "torch::"}) && contains(symbol, "dllimport")) {
    return "this torch's DLLs do not export it: delete the build folder, which may hold objects "
           "for another torch; use CUDAExtension if it is a CUDA function; and write int64_t where "
           "the code has long";
  }
  return "add the source or the .lib that defines it, and check that declaration and definition "
         "have the same types: on Windows, long is not int64_t";
}

// Windows does not say which program it could not start.
void settle_unnamed_program(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (!facts.mentions_any({"build_ext", "cpp_extension", "cpp_builder", "nvcc", "setup.py"})) {
    diagnostic.code = Code::unknown;
    return;
  }
  if (facts.mentions_any({"version for cl", "cpp_builder"}) &&
      !facts.mentions_any({"nvcc", "cuda_version"})) {
    diagnostic.code = Code::compiler_not_found;
  }
  diagnostic.help = formatted(
      "run `where nvcc cl ninja git` to see which is missing. For nvcc, set CUDA_HOME to the one "
      "folder above the toolkit's bin, with no quotes or semicolon; for cl, build from {}",
      kPrompt);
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
      return "run `python -c \"import torch; print(torch.version.cuda)\"`. If it prints None, "
             "install a CUDA build of torch first. Otherwise install the CUDA Toolkit of that "
             "version, and in a new prompt run `set CUDA_HOME=%CUDA_PATH%`";
    case Code::python_header_missing:
      return formatted(
          "{}an embedded or portable Python has no headers or import library: copy the `include` "
          "and `libs` folders of a full Python {} beside its python.exe. In a venv, add the base "
          "Python's `libs` folder to LIB",
          contains(diagnostic.evidence, "CalledProcessError")
              ? "the compiler's own message stands above this part. Most often, "
              : "",
          facts.python.empty() ? "of the same version" : facts.python);
    case Code::header_missing:
      if (!is_listed(subject,
                     "unistd.h pthread.h dlfcn.h dirent.h strings.h execinfo.h cxxabi.h getopt.h "
                     "cpuid.h x86intrin.h alloca.h libaio.h sys/time.h sys/mman.h sys/resource.h "
                     "sys/socket.h sys/ioctl.h sys/wait.h sys/syscall.h linux/* arpa/* netinet/* "
                     "bits/* parallel/* nccl.h")) {
        return "";
      }
      return "Windows has no such header: put the #include and what uses it under #ifndef _WIN32, "
             "use a port or wheel of the project for Windows, or build under WSL";
    case Code::flag_unsupported:
      if (!contains(diagnostic.evidence, "D8021")) return "";
      return "this is a flag of gcc: on Windows, take it and its like out of extra_compile_args in "
             "setup.py";
    case Code::cuda_header_missing:
      return "install the CUDA Toolkit's development parts, and run `set CUDA_HOME=%CUDA_PATH%`; "
             "with CUDA 13, add its include\\cccl folder to INCLUDE";
    case Code::library_not_found:
      return advise_on_library(subject);
    case Code::arch_unset:
      return "name your GPU before the build, as in `set TORCH_CUDA_ARCH_LIST=8.6`; if you have "
             "one, check that torch.cuda.is_available() is True";
    case Code::out_of_memory:
      if (contains(diagnostic.evidence, "Error loading")) {
        return "enlarge the page file, or start fewer processes, as with a DataLoader's "
               "num_workers: each one loads all of torch's DLLs";
      }
      return "run `set MAX_JOBS=1` before the build, enlarge the page file, and use the 64-bit "
             "compiler of the x64 Native Tools Command Prompt";
    case Code::path_unsupported:
      return "build in a short folder of plain ASCII letters, such as C:\\src, with `set "
             "TMP=C:\\tmp` after making that folder; long paths can be allowed with "
             "LongPathsEnabled in the registry";
    case Code::permission_denied:
      return "close every Python that has the file open, and build in a folder of your own";
    case Code::ninja_not_found:
      return "run `pip install ninja`, and put the environment's Scripts folder on PATH";
    case Code::driver_not_found:
      return "install NVIDIA's driver, and check that `nvidia-smi` works";
    case Code::cxx_standard:
      return formatted(
          "in setup.py or the call of load(), pass /std:{0} to cl and -std={0} to nvcc, in place "
          "of the project's own flags; cl ignores -std=",
          starts_with(subject, "c++") ? subject : "c++17");
    case Code::undefined_symbol:
      return advise_on_unresolved(diagnostic);
    default:
      return "";
  }
}

}  // namespace

void advise_for_windows(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (!facts.is_windows()) return;
  if (diagnostic.code == Code::header_missing &&
      is_listed(diagnostic.subject, "omp.h algorithm cstddef stdio.h stdlib.h stddef.h assert.h")) {
    diagnostic.code = Code::msvc_environment;
    diagnostic.help =
        formatted("cl.exe is on PATH without its INCLUDE and LIB: start Python from {}", kPrompt);
  } else if (clue.weight == Weight::last_resort && contains(clue.context, "[WinError 2]")) {
    settle_unnamed_program(facts, clue);
  } else if (diagnostic.code == Code::library_not_found &&
             starts_with(diagnostic.subject, "python3")) {
    diagnostic.help = windows_help(facts, {Code::python_header_missing});
  } else if (diagnostic.help.empty() || clue.has_help_for_linux ||
             diagnostic.code == Code::header_missing) {
    auto help = windows_help(facts, diagnostic);
    if (!help.empty() || clue.has_help_for_linux) diagnostic.help = std::move(help);
  }
}

}  // namespace torchmend::logs
