#include "diagnose/wanted_flags.hpp"

#include "util/format.hpp"

namespace torchmend {
namespace {

// A limit is raised only a few times over, so that endless code still fails within a minute.
constexpr WantedFlag kWanted[] = {
    {"--extended-lambda", "annotation on lambda requires"},
    {"--expt-relaxed-constexpr", "calling a constexpr __host__|calling a constexpr __device__"},
    {kRelocatable, "requires separate compilation mode|compiled in whole program mode"},
    {"-fexceptions", "exception handling disabled|with exceptions disabled"},
    {"-frtti", "requires -frtti|with `-fno-rtti`"},
    {"-fcoroutines", "header requires -fcoroutines"},
    {"-fext-numeric-literals", "to enable more built-in suffixes"},
    {"-fdeclspec", "attributes are not enabled; use `-fdeclspec`"},
    {"-fsized-deallocation", "selects non-usual deallocation function"},
    {"-fgnu-tm", "without transactional memory support"},
    // gcc only warns of these two, where clang refuses.
    {"-Wno-c++11-narrowing", "non-constant-expression cannot be narrowed"},
    {"-Wno-register", "storage class specifier [-Wregister]"},
    {"-ftemplate-depth=4096",
     "template instantiation depth exceeds|instantiation exceeded maximum depth|"
     "excessive recursion at instantiation",
     true},
    {"-fconstexpr-depth=4096", "evaluation depth exceeds max|evaluation exceeded maximum depth",
     true},
    {"-fconstexpr-loop-limit=2097152", "loop iteration count exceeds limit", true},
    {"-fconstexpr-ops-limit=134217728", "evaluation operation count exceeds limit", true},
    {"-fconstexpr-steps=16777216", "evaluation hit maximum step limit", true},
    {"-fbracket-depth=2048", "bracket nesting level exceeded|exceeded expression nesting limit",
     true},
    {"-Xcudafe=--max_depth_constexpr_call=4096,--max_cost_constexpr_call=16000000",
     "excessive constexpr function call complexity", true},
};

}  // namespace

const WantedFlag* flag_wanted_by(std::string_view text) {
  for (const auto& row : kWanted) {
    for (auto rest = row.phrases; !rest.empty(); rest = after(rest, "|")) {
      if (contains(text, before(rest, "|"))) return &row;
    }
  }
  return nullptr;
}

const WantedFlag* wanted_flag(std::string_view flag) {
  for (const auto& row : kWanted) {
    if (row.flag == flag) return &row;
  }
  return nullptr;
}

std::string flag_against_warning(std::string_view message) {
  // nvcc gives an error a number only if it was a warning.
  if (const auto number = leading_number(after(message, "): error #"))) {
    return formatted("-diag-suppress={}", *number);
  }
  const auto start = message.rfind("[-W");
  if (start == std::string_view::npos || !ends_with(message, "]")) return "";
  const auto name = before(message.substr(start + 3), "]");
  for (const std::string_view made_fatal : {"error=", "error,-W"}) {
    if (starts_with(name, made_fatal)) return formatted("-Wno-error={}", after(name, made_fatal));
  }
  // The other warnings that are fatal by default are about values that would be wrong.
  const bool is_only_strict =
      is_one_of(name, {"template-body", "changes-meaning", "invalid-specialization",
                       "missing-template-arg-list-after-template-kw", "enum-constexpr-conversion"});
  return is_only_strict ? formatted("-Wno-{}", name) : "";
}

void name_wanted_flag(std::string_view flag, Diagnostic& error) {
  const auto* row = wanted_flag(flag);
  error.code = Code::flag_missing;
  error.subject = flag;
  if (flag == kRelocatable) {
    error.help = "pass -rdc=true to nvcc, and add a device link, as CUDAExtension(dlink=True) does";
  } else if (row != nullptr && row->is_limit) {
    error.help = formatted("if the recursion or loop does end, raise the limit, as with {}", flag);
  } else {
    error.help = formatted("pass {} to the compiler", flag);
  }
}

void name_missing_device_link(std::string_view symbol, Diagnostic& error) {
  error.code = Code::undefined_symbol;
  error.subject = symbol;
  error.message = "code that was compiled with -rdc=true has had no device link";
  error.help =
      "pass dlink=True to CUDAExtension, or in CMake set CUDA_SEPARABLE_COMPILATION and "
      "CUDA_RESOLVE_DEVICE_SYMBOLS; torch's load() has no such step";
}

}  // namespace torchmend
