#include "toolchain/relative_paths.hpp"

#include "util/path.hpp"

namespace torchmend {

std::string meant_path(Machine& machine, const Plan& plan, const Step& step, const Option& option) {
  const auto& value = option.value;
  const bool is_path = is_one_of(option.name, {"-I", "-isystem", "-iquote", "-include", "-L"}) ||
                       (option.name.empty() && !has(step.inputs, value));
  const auto& start = machine.context.working_directory;
  if (!is_path || value.empty() || path::is_absolute(value) || start.empty()) return "";
  auto meant = path::join(start, value);
  // "." and ".." exist in any folder, but were hardly meant for the build folder.
  const bool leads_nowhere = value.find_first_not_of("./") == std::string::npos ||
                             !machine.system.exists(path::join(plan.directory, value));
  return leads_nowhere && start != plan.directory && machine.system.exists(meant) ? meant : "";
}

}  // namespace torchmend
