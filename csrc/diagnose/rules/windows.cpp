// Failures that only Windows has, beyond the environment of Visual C++.
#include "diagnose/rules/rule.hpp"
#include "diagnose/source/libraries.hpp"
#include "diagnose/text/names.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kUseCuda =
    "add -DUSE_CUDA to the nvcc flags, which turns on torch's own workaround: run `set "
    "NVCC_APPEND_FLAGS=-DUSE_CUDA` before the build; a newer toolkit does not help";
constexpr std::string_view kPreprocessor =
    "pass /Zc:preprocessor to cl, and -Xcompiler /Zc:preprocessor to nvcc: run `set "
    "CL=/Zc:preprocessor` before the build";
constexpr std::string_view kLeanWindows =
    "run `set NVCC_APPEND_FLAGS=-DWIN32_LEAN_AND_MEAN` before the build, or write `#undef small` "
    "before the #include";
constexpr std::string_view kBigObject = "run `set CL=/bigobj` before the build";
constexpr std::string_view kRedistributable =
    "install the newest Microsoft Visual C++ Redistributable (x64), and import torch before other "
    "native packages such as PyQt; if that does not help, try another release of torch";

}  // namespace

Rules windows_rules() {
  return {
      {Code::toolchain_clash, "C2872: `std`", "",
       "nvcc and Visual C++ cannot read a header of this torch",
       [](const Record& record, const Match& match, Clue& clue) {
         const auto& file = record.location.file;
         clue.diagnostic.subject = base_name(file);
         return (file.empty() || owner_of(file) == Owner::torch) &&
                advise<kUseCuda>(record, match, clue);
       }},
      {Code::toolchain_clash, "MSVC/cl.exe with traditional preprocessor is used",
       "/Zc:preprocessor", "CUDA's headers need the standard preprocessor of Visual C++",
       advise<kPreprocessor>},
      {Code::toolchain_clash, "invalid combination of type specifiers", "small",
       "a macro of windows.h, most likely `small`, has replaced a name in this header",
       [](const Record& record, const Match& match, Clue& clue) {
         const auto& file = record.location.file;
         return has_drive(file) && owner_of(file) != Owner::user && !record.is_in_instantiation() &&
                advise<kLeanWindows>(record, match, clue);
       }},
      {Code::flag_malformed, "C1128:", "/bigobj", "the object file has too many sections",
       advise<kBigObject>},
      {Code::torch_abi_mismatch,
       "DLL load failed while importing {w}: The specified procedure could not be found", "{0}",
       "{0} calls a function that this torch's DLLs lack, so it was built for another torch"},
      {Code::torch_abi_mismatch, "[WinError 127] The specified procedure could not be found", "",
       "a library calls a function that this torch's DLLs lack, so it was built for another torch",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return !contains(record.text, "Error loading");
       }},
      {Code::runtime_library_not_found, "[WinError 1114]|DLL initialization routine failed", "",
       "a DLL failed while it was being loaded", advise<kRedistributable>},
      {Code::python_header_missing, "Failed to find Python libs", "Python.h",
       "this Python has no include and libs folders", nullptr, Weight::if_build_failed},
      {Code::path_unsupported,
       "Filename longer than 260 characters|[WinError 206]|The command line is too long", "",
       "a path or a command is too long for Windows"},
  };
}

}  // namespace torchmend::logs
