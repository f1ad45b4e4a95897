#include "engine/failure_inputs.hpp"

#include "cache/inputs.hpp"
#include "toolchain/dependency_files.hpp"

namespace torchmend {

std::string attach_inputs(Machine& machine, const Plan& plan, ChangeWatch& watch, Attempt& attempt,
                          bool has_depfiles) {
  std::string changed;
  for (auto& failure : attempt.failures) {
    if (!failure.step) {
      failure.inputs.note_gap("no step is known to have failed");
      continue;
    }
    // Compilers write their list despite an error, unless a header is missing.
    const auto& step = plan.steps[*failure.step];
    const bool is_listed =
        has_depfiles && step.compiles() && !contains(failure.text, "fatal error");
    const auto listed = is_listed ? dependencies_of(machine.system, plan, step) : std::nullopt;
    auto seen = observe_step(machine, plan, step, listed);
    if (auto file = watch.first_changed(seen.watched); !file.empty()) {
      seen.manifest.note_gap(file + " changed");
      changed = std::move(file);
    }
    failure.inputs = std::move(seen.manifest);
  }
  return changed;
}

}  // namespace torchmend
