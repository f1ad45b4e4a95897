// Checks that nvcc's temporary folder can be written, is not full, and has a name that nvcc can
// use.

#include "preflight/preflight.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

void check_resources(const CheckInput& input, Findings& findings) {
  auto& machine = input.machine;
  const auto& plan = input.plan;
  // Only nvcc is sure to need the folder: gcc falls back to others, and -pipe avoids it.
  if (plan.first(StepKind::cuda) == nullptr) return;
  const auto named = value_of(machine.child_environment(plan.environment), "TMPDIR");
  const auto folder = named.empty() ? "/tmp" : path::join(plan.directory, named);
  const auto volume = machine.system.volume(folder);
  if (!volume || !machine.system.allows(folder, Access::write)) {
    const auto message = formatted("the temporary folder {} cannot be written", folder);
    findings.push_back({{Code::permission_denied, message, folder}});
  } else if (volume->free_bytes < kMegabyte) {
    const auto message = formatted("the temporary folder {} is full", folder);
    findings.push_back({{Code::disk_full, message, folder}});
  } else if (contains_any(folder, {"$", "\"", "`"})) {
    const auto message = formatted("nvcc cannot handle the path {}, which TMPDIR names", folder);
    findings.push_back({{Code::variable_invalid, message, "TMPDIR"}});
  }
}

}  // namespace torchmend
