// The host compiler is absent, or outside the range that nvcc or torch accepts.
#include "diagnose/rules/missing_file.hpp"
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool name_program(const Record& /*record*/, const Match& match, Clue& clue) {
  return explain_missing_program(match.holes[0], clue);
}

// Torch runs `which` or `where` only for the compiler, so whatever it looked up is one.
bool name_compiler(const Record& record, const Match& match, Clue& clue) {
  name_program(record, match, clue);
  return true;
}

// nvcc prints the same range for a Visual Studio that is too old or too new. The subject names the
// newest year in that range.
bool name_newest_studio(const Record& record, const Match& /*match*/, Clue& clue) {
  std::string newest;
  for (const auto& word : split(before(after(record.text, "version!"), "supported"), " ,")) {
    if (word.size() == 4 && starts_with(word, "20")) newest = word;
  }
  if (!newest.empty()) clue.diagnostic.subject = "MSVC > " + newest;
  return true;
}

bool name_clang_limit(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto first_refused = leading_number(match.holes[0]);
  if (first_refused) clue.diagnostic.subject = formatted("clang > {}", *first_refused - 1);
  return true;
}

// "(>=6.0.0, <12.0)" or "(11.5.0)": the bounds that torch prints last.
bool name_torch_limit(const Record& record, const Match& match, Clue& clue) {
  const bool is_new = clue.diagnostic.code == Code::compiler_too_new;
  const auto name = contains(record.line(), "clang") ? "clang" : "gcc";
  const auto bounds = std::string_view(record.text).substr(match.end);
  const auto stated = leading_number(after(bounds, "("));
  const auto below = leading_number(after(bounds, ", <"));
  const auto limit = is_new && !stated && below ? *below - 1 : stated.value_or(0);
  clue.diagnostic.subject =
      limit > 0 ? formatted("{} {} {}", name, is_new ? ">" : "<", limit) : name;
  return true;
}

// Newer releases of torch log these lines with no "Warning:" before them.
bool only_warn(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  clue.diagnostic.severity = Severity::warning;
  return true;
}

// A mistake in the source seldom gives dozens of errors that end inside a library's header.
bool is_flood_in_headers(const Record& record, const Match& match, Clue& clue) {
  constexpr int kFlood = 20;
  clue.advise_for_linux(
      "the first error would show the cause. If it lies in a header too, compare `nvcc --version` "
      "with `g++ --version`, and name an older g++ in NVCC_CCBIN");
  return leading_number(match.holes[0]).value_or(0) >= kFlood &&
         contains_any(record.preceding, {"torch/include/", "include/c++/"});
}

}  // namespace

Rules compiler_rules() {
  return {
      {Code::compiler_too_new,
       "unsupported GNU version! gcc versions later than {w}|"
       "unsupported GNU version! gcc {w} and up are not",
       "gcc > {0}", "this nvcc supports gcc only up to version {0}"},
      {Code::compiler_too_new, "unsupported GNU version", "gcc",
       "this nvcc does not support this gcc"},
      {Code::compiler_too_new, "unsupported clang version! clang version must be less than {w}",
       "clang", "this nvcc needs a clang older than version {0}", name_clang_limit},
      {Code::compiler_too_new,
       "unsupported clang version|of the host compiler (`{}clang`) is not supported", "clang",
       "this nvcc does not support this clang"},
      {Code::compiler_too_new,
       "unsupported Microsoft Visual Studio version|Host compiler targets unsupported OS|"
       "nvcc cannot find a supported version of Microsoft Visual Studio",
       "MSVC", "this nvcc does not support this Visual Studio", name_newest_studio},
      {Code::compiler_too_new, "STL1002", "MSVC",
       "this Visual Studio's standard library needs a newer CUDA"},
      {Code::compiler_too_new, "is greater than the maximum required version", "",
       "the host compiler is newer than this CUDA version supports", name_torch_limit},
      {Code::compiler_too_old, "is less than the minimum required version", "",
       "the host compiler is older than this CUDA version supports", name_torch_limit},
      {Code::compiler_too_old,
       "too old version of GCC. We need GCC {w}|GCC version must be at least {w}|"
       "requires GCC {w} or",
       "gcc < {0}", "this code needs gcc {0} or newer"},
      {Code::compiler_too_old, "too old version of Clang. We need Clang {w}", "clang < {0}",
       "this torch needs clang {0} or newer"},
      {Code::compiler_too_old, "too old version of {w}", "{0}", "this {0} is too old for torch"},
      {Code::compiler_too_old, "STL1000|STL1001", "MSVC",
       "the compiler is older than the standard library that it found"},
      {Code::compiler_too_old, "flag is not supported with the configured host compiler", "gcc",
       "the host compiler is too old for the C++ standard that was asked for", nullptr,
       Weight::if_build_failed},
      {Code::compiler_too_old, "Your compiler ({}) may be ABI-incompatible with PyTorch", "{0}",
       "torch warns that {0} is too old for it", only_warn, Weight::if_build_failed},
      {Code::toolchain_clash, "{w} errors detected in the compilation of", "",
       "the log lacks the first of nvcc's {0} errors; so many in headers often mean a gcc that is "
       "too new",
       is_flood_in_headers, Weight::last_resort},
      {Code::compiler_not_found,
       "cannot execute {w}|error trying to exec {w}|unable to execute {w}", "", "", name_program},
      {Code::compiler_not_found, "Command `[`which`, {w}]|Command `[`where`, {w}]", "{0}",
       "the compiler {0} was not found", name_compiler},
      {Code::compiler_not_found, "RuntimeError: Compiler: {w} is not found", "{0}",
       "the compiler {0} was not found"},
      {Code::compiler_not_found, "Cannot find compiler {w} in PATH", "{0}",
       "nvcc did not find the host compiler {0}"},
      {Code::compiler_not_found, "Failed to preprocess host compiler properties", "",
       "nvcc could not run its host compiler", nullptr, Weight::consequence},
      {Code::compiler_not_found,
       "Microsoft Visual C++ {w} or greater is required|Microsoft Visual C++ {w} is required|"
       "Unable to find vcvarsall.bat|Could not find MSVC/GCC/CLANG|"
       "Unable to find a compatible Visual Studio|Could not locate a supported Microsoft Visual "
       "C++",
       "cl", "no installation of Visual C++ was found"},
      {Code::compiler_not_found,
       "invalid active developer path|No working C++ compiler found|Failed to find C compiler",
       "c++", "no working C++ compiler was found"},
      {Code::compiler_not_found,
       "Error checking compiler version for {w}: [WinError 2]|"
       "Error checking compiler version for {w}: [Errno 2]",
       "{0}", "torch could not run the compiler {0}", only_warn, Weight::also_as_warning},
  };
}

}  // namespace torchmend::logs
