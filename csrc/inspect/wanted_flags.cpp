// Finds the errors that a flag cures although the compiler does not say so: a warning in a
// library's header that was made fatal, C code that torch has compiled as C++, and the sized
// `operator delete` that clang leaves out before version 19.

#include "diagnose/wanted_flags.hpp"
#include "inspect/inspect.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kSizedDelete = "-fsized-deallocation";

// A wrong call gets the same words, so the source is tried with the flag.
bool needs_sized_delete(Machine& machine, const Plan& plan, const Step& step,
                        const Diagnostic& error) {
  if (step.runs_nvcc() || !contains(error.compilers_words(), "operator delete")) return false;
  auto with_flag = step;
  with_flag.add({kSizedDelete});
  return !gets_error(machine, plan, with_flag, error) && gets_error(machine, plan, step, error);
}

}  // namespace

void inspect_strictness(Machine& machine, const Plan& plan, const Step& step, bool is_first,
                        Diagnostic& error) {
  if (error.code != Code::source_error && error.code != Code::dependency_version) return;
  if (is_first && is_c_compiled_as_cxx(step) && compile_as_strict_c(machine, plan, step)) {
    error.code = Code::flag_missing;
    error.subject = kAsC;
    error.message = formatted("{} is C, and torch compiles it as C++", path::name(step.source()));
    error.help = "make it valid C++, with its functions declared extern \"C\"";
  } else if (is_first && needs_sized_delete(machine, plan, step, error)) {
    name_wanted_flag(kSizedDelete, error);
    error.message = "this compiler leaves out the sized `operator delete` of C++14";
  } else if (error.is_in_library() && !error.trail.is_use) {
    if (const auto flag = flag_against_warning(error.evidence); !flag.empty()) {
      name_wanted_flag(flag, error);
    }
  }
}

}  // namespace torchmend
