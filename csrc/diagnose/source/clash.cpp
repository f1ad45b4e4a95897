// Recognises errors that arise when nvcc cannot parse the headers of a newer libstdc++, glibc, MSVC
// or pybind11.
#include "diagnose/name_list.hpp"
#include "diagnose/source/compile_error.hpp"
#include "diagnose/source/libraries.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kCompilerBuiltins =
    "_Float16 _Float32* _Float64* _Float128* __float128 __ieee128 __bf16 __builtin_* __is_* "
    "__has_* __remove_* __type_pack_element __reference_* __malloc__ __Int8x8_t __Float32x4_t "
    "__Float64x2_t __SV*";

bool name_clash(std::string_view key, std::string_view whose, std::string_view help, Clue& clue) {
  clue.diagnostic.help = help;
  return clue.name(Code::toolchain_clash, key,
                   formatted("the compiler cannot read the headers of this {} ({})",
                             std::string(whose), std::string(key)));
}

// True for errors in a library's header that the user's code usually causes. An error inside a
// template is about the types that it was given, and a missing semicolon belongs to the line before
// the #include.
bool is_caused_by_user(const Record& record) {
  return record.is_in_instantiation() ||
         contains_any(
             record.from_message(),
             {"expected a `;`", "#error", "static assert", "static_assert", "no match", "deleted",
              "incomplete type", "cannot convert", "no instance of", "invalid conversion",
              "is private", "cannot bind", "cannot be referenced", "discards qualifiers"});
}

}  // namespace

bool explain_toolchain_clash(const Record& record, const std::optional<UnknownName>& unknown,
                             Clue& clue) {
  const auto owner = owner_of(record.location.file);
  const auto header = base_name(record.location.file);
  const auto find = [&](std::string_view pattern) {
    return find_pattern(record.from_message(), pattern, record.message().size());
  };
  if (const auto match =
          find("exception specification is incompatible with that of previous function {w}")) {
    if (owner != Owner::user || record.location.line == 0) {
      return name_clash(match->holes[0], "glibc",
                        "use a newer toolkit (13.0 for glibc 2.41, 13.2 for 2.42), or a conda "
                        "compiler with an older sysroot; another system gcc does not help",
                        clue);
    }
  }
  if (find("parameter packs not expanded") && (owner == Owner::system || header.empty())) {
    return name_clash(header.empty() ? "std_function.h" : header, "libstdc++",
                      "pass -ccbin g++-10 to nvcc, or use a newer toolkit", clue);
  }
  if (owner == Owner::pybind11 &&
      (find("expected template-name before") || find("too few arguments for template template") ||
       find("expected primary-expression before") || find("expected identifier before") ||
       find("template argument {w} is invalid") || find("type/value mismatch"))) {
    return name_clash(header, "pybind11",
                      "keep pybind11 out of .cu files (include <torch/types.h> there), or use a "
                      "newer torch or toolkit",
                      clue);
  }
  if ((owner == Owner::torch || owner == Owner::pybind11) &&
      (find("expected primary-expression before `>`") ||
       contains(record.line(), "internal compiler"))) {
    return name_clash(header, "torch", "", clue);
  }
  if (unknown && is_listed(unknown->name, kCompilerBuiltins) &&
      (owner != Owner::user || header.empty())) {
    return name_clash(unknown->name, "system", "", clue);
  }
  if (owner == Owner::system &&
      (contains(record.line(), "internal compiler") || find("mismatched argument pack lengths") ||
       find("cannot call member function {w} without object") ||
       find("more than one instance of overloaded function `std::__to_address`"))) {
    return name_clash(header, "libstdc++", "", clue);
  }
  // nvcc and MSVC both write "file(line)", but MSVC's messages start with a number such as C2065.
  const bool is_from_nvcc = ends_with(record.origin, ")") && !is_numbered(record.message());
  // No template argument can break a header's syntax.
  const bool is_of_syntax = owner == Owner::system && find("expected a `(`");
  if (!is_from_nvcc || (is_caused_by_user(record) && !is_of_syntax)) return false;
  if (owner == Owner::system || ends_with(header, "intrin.h") ||
      starts_with_any(header, {"arm_neon", "arm_sve", "arm_bf16", "arm_fp16"})) {
    return name_clash(header, "host compiler or C library", "", clue);
  }
  if ((owner != Owner::torch && owner != Owner::pybind11) || unknown) return false;
  for (const std::string_view defect :
       {"may not be initialized", "cannot have an in-class initializer",
        "a member with an in-class initializer", "explicit type is missing",
        "expression must be a pointer to a complete", "pack expansion", "nontype",
        "parameter pack"}) {
    if (find(defect)) return name_clash(header, "torch", "", clue);
  }
  return false;
}

}  // namespace torchmend::logs
