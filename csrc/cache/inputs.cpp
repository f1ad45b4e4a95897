#include "cache/inputs.hpp"

#include "toolchain/flat_options.hpp"
#include "util/path.hpp"

namespace torchmend {

Observation observe_step(Machine& machine, const Plan& plan, const Step& step,
                         const std::optional<Strings>& listed) {
  Observation observation(machine, plan);
  (step.compiles() ? observe_compile : observe_link)(observation, step, listed);
  const auto flat = flat_options(machine, plan, step);
  for (const auto& file : flat.files) {
    if (!path::is_under_any(file, machine.store.roots())) observation.record_file(file);
  }
  for (const auto& option : flat.options) {
    // These read files that neither the flags nor the dependency file name.
    if (starts_with_any(option.name,
                        {"-fmodule", "-fprebuilt-module", "-fcxx-modules", "-fplugin",
                         "-fpass-plugin", "-ivfsoverlay", "-remap", "-fauto-profile"})) {
      observation.manifest.note_gap("the inputs of " + option.name + " cannot be known");
    }
  }
  return observation;
}

}  // namespace torchmend
