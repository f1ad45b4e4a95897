// Compile errors whose own words, or the notes beside them, say what would cure them.
#include "diagnose/source/compile_error.hpp"
#include "diagnose/wanted_flags.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool is_cuda_code_for_host(const Record& record) {
  const auto message = record.message();
  // nvcc knows these names, so only a host compiler can miss them.
  const bool is_unknown = contains_any(message, {"does not name a type", "was not declared",
                                                 "unknown type name", "undeclared ident"});
  const bool is_cudas =
      is_one_of(before(after(message, "`"), "`"),
                {"__global__", "__device__", "__shared__", "__constant__", "threadIdx", "blockIdx",
                 "blockDim", "gridDim", "__syncthreads"});
  const bool is_launch =
      contains(before(after(record.follow_up, "<<<"), "\n"), ">>>") &&
      is_one_of(message, {"expected primary-expression before `<` token", "expected expression"});
  return ((is_unknown && is_cudas) || is_launch) && !ends_with(record.location.file, ".cu");
}

// For mistakes that a flag would only hide, or cannot mend alone.
std::string help_for_mistake(const Record& record) {
  const auto message = record.message();
  if (is_cuda_code_for_host(record)) {
    return "this is CUDA code, in a file that nvcc does not compile: move the kernels and their "
           "launches to a .cu file, or to load_inline's cuda_sources";
  }
  if (contains_any(message, {"#include nested depth", "#include nested too deeply"})) {
    return "a header includes itself, directly or through others: start each with #pragma once";
  }
  if (contains(message, "closure type for a lambda") && contains(message, "__global__")) {
    return "write the lambda as [=] __device__ (...) {...}, and pass --extended-lambda to nvcc";
  }
  if (contains(record.lead_in, "-flax-vector-conversions")) {
    return "convert the vector by a cast or an intrinsic; -flax-vector-conversions would take its "
           "bits as they are";
  }
  const auto flag = flag_against_warning(record.evidence);
  return flag.empty() ? ""
                      : "this is only a warning, made fatal: correct the code, or pass " + flag;
}

}  // namespace

void name_cure(const Record& record, Diagnostic& error) {
  const auto* wanted = flag_wanted_by(record.message());
  if (wanted == nullptr) wanted = flag_wanted_by(record.follow_up);
  // With that flag, the suffixes i and j would make C's complex numbers, and not std::complex.
  const bool is_other_suffix = wanted != nullptr && wanted->flag == "-fext-numeric-literals" &&
                               !ends_with_any(lowercase(record.message()), {"`q`", "`f128`"});
  if (wanted != nullptr && !is_other_suffix) return name_wanted_flag(wanted->flag, error);
  const auto note = before(after(record.follow_up, "only available with"), "\n");
  if (const auto year = leading_number(after(note, "-std=c++"))) {
    error.code = Code::cxx_standard;
    error.subject = formatted("c++{}", *year);
    error.message = formatted("this code needs C++{} or newer", *year);
    error.help = formatted("pass -std=c++{} or remove the older -std flag, for nvcc too", *year);
  } else if (auto help = help_for_mistake(record); !help.empty()) {
    error.help = std::move(help);
  }
}

}  // namespace torchmend::logs
