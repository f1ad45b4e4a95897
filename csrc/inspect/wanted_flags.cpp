// Finds the errors that a flag cures although the compiler does not say so: a warning in a
// library's header that was made fatal, and C code that torch has compiled as C++.

#include "diagnose/wanted_flags.hpp"
#include "inspect/inspect.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

void inspect_strictness(Machine& machine, const Plan& plan, const Step& step, bool is_first,
                        Diagnostic& error) {
  if (error.code != Code::source_error && error.code != Code::dependency_version) return;
  if (is_first && is_c_compiled_as_cxx(step) && compile_as_strict_c(machine, plan, step)) {
    error.code = Code::flag_missing;
    error.subject = kAsC;
    error.message = formatted("{} is C, and torch compiles it as C++", path::name(step.source()));
    error.help = "make it valid C++, with its functions declared extern \"C\"";
  } else if (error.is_in_library() && !error.trail.is_use) {
    if (const auto flag = flag_against_warning(error.evidence); !flag.empty()) {
      name_wanted_flag(flag, error);
    }
  }
}

}  // namespace torchmend
