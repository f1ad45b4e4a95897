// Failures that only Windows has, beyond the environment of Visual C++.
#include "diagnose/rules/missing_file.hpp"
#include "diagnose/rules/rule.hpp"
#include "diagnose/source/libraries.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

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
constexpr std::string_view kOneOpenMp =
    "keep one copy of libiomp5md.dll in the environment: most often conda's NumPy and pip's torch "
    "bring one each, so take both from one source. KMP_DUPLICATE_LIB_OK=TRUE only hides it, and "
    "may give wrong results";
constexpr std::string_view kLongPaths =
    "run `git config --global core.longpaths true`, set LongPathsEnabled in the registry, and "
    "build in a short folder, with TMP set to another";
constexpr std::string_view kStaticLauncher =
    "this torch's launcher of Triton kernels fails on Windows: run `set "
    "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER=0`";
constexpr std::string_view kInUse =
    "close every Python, notebook and editor that has the file open, and try again";

// Windows words a missing function, unlike a missing DLL, with its language's word for "procedure".
bool lacks_procedure(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains_any(record.text,
                      {"procedure", "Prozedur", "procédure", "procedimento", "proceso especificado",
                       "процедура", "指定的程序", "プロシージャ", "프로시저"});
}

// cmd and PowerShell take the `NAME=value command` and `export` of other shells for programs.
bool name_unknown_command(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto name = before(match.holes[0], "=");
  const bool is_variable = is_identifier(name) &&
                           (contains(name, "_") || is_one_of(name, {"CC", "CXX"})) &&
                           std::none_of(name.begin(), name.end(), [](char c) { return c >= 'a'; });
  if (!is_variable && name != "export") return explain_missing_program(match.holes[0], clue);
  clue.diagnostic.help = formatted(
      "set the variable on a line of its own: `set {0}=VALUE` in cmd, with no quotes or space "
      "after it, or `$env:{0}=\"VALUE\"` in PowerShell",
      is_variable ? name : "NAME");
  return clue.name(Code::variable_invalid, name,
                   "a variable was set in the way of a Linux shell, which Windows does not know");
}

bool is_small_macro(const Record& record, const Match& match, Clue& clue) {
  const auto& file = record.location.file;
  const bool is_in_header = (has_drive(file) || contains(file, "\\")) &&
                            owner_of(file) != Owner::user && !record.is_in_instantiation();
  return (is_in_header || contains(record.text, "bool char")) &&
         advise<kLeanWindows>(record, match, clue);
}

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
       is_small_macro},
      {Code::flag_malformed, "C1128:", "/bigobj", "the object file has too many sections",
       advise<kBigObject>},
      {Code::torch_abi_mismatch, "DLL load failed while importing {w}", "{0}",
       "{0} calls a function that this torch's DLLs lack, so it was built for another torch",
       lacks_procedure},
      {Code::torch_abi_mismatch, "[WinError 127]", "",
       "a library calls a function that this torch's DLLs lack, so it was built for another torch",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return !contains(record.text, "Error loading");
       }},
      {Code::torch_abi_mismatch,
       "The procedure entry point {w} could not be located|无法定位程序输入点 {w}", "{0}",
       "a library calls a function that this torch's DLLs lack, so it was built for another torch",
       [](const Record& /*record*/, const Match& match, Clue& /*clue*/) {
         return contains_any(match.holes[0], {"@c10@", "@at@", "@torch@", "@caffe2@", "torch_"});
       }},
      {Code::runtime_library_not_found, "[WinError 1114]|DLL initialization routine failed", "",
       "a DLL failed while it was being loaded",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return !contains(record.text, "while importing");  // another rule names that module
       }},
      {Code::package_conflict, "Initializing libiomp5md.dll, but found", "libiomp5md.dll",
       "two packages have each loaded an OpenMP runtime", advise<kOneOpenMp>},
      {Code::package_conflict, "int too large to convert to C long", "torch",
       "torch passed a 64-bit value as a long, which has 32 bits on Windows",
       [](const Record& record, const Match& match, Clue& clue) {
         return contains_any(record.preceding,
                             {"static_cuda_launcher", "_launch_kernel", "_StaticCudaLauncher"}) &&
                advise<kStaticLauncher>(record, match, clue);
       }},
      {Code::compiler_not_found,
       "{w} is not recognized as an internal|{w} is not recognized as the name of a cmdlet|{w} is "
       "not recognized as a name of a cmdlet|{w} 不是内部或外部命令",
       "", "", name_unknown_command},
      {Code::compiler_not_found, "Failed to find MSVC|Failed to find Windows SDK", "cl",
       "Triton did not find Visual C++", nullptr, Weight::if_build_failed},
      {Code::toolkit_not_found, "error: [WinError 2]|FileNotFoundError: [WinError 2]", "",
       "a program of the build was not found, and Windows does not say which",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return !contains(record.message(), ": `");
       },
       Weight::last_resort},
      {Code::permission_denied, "[WinError 32]", "", "a library is in use by another process",
       [](const Record& record, const Match& match, Clue& clue) {
         return contains_any(record.text, {".pyd", ".dll"}) && advise<kInUse>(record, match, clue);
       }},
      {Code::path_unsupported, ": Filename too long|not have Windows Long Path support enabled", "",
       "a path is too long for Windows", advise<kLongPaths>},
      {Code::python_header_missing, "Failed to find Python libs", "Python.h",
       "this Python has no include and libs folders", nullptr, Weight::if_build_failed},
      {Code::path_unsupported,
       "Filename longer than 260 characters|[WinError 206]|The command line is too long", "",
       "a path or a command is too long for Windows"},
  };
}

}  // namespace torchmend::logs
