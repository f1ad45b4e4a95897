#include "inspect/inspect.hpp"

#include "inspect/source_scanner.hpp"
#include "util/path.hpp"

namespace torchmend {

void inspect(Machine& machine, const Plan& plan, std::optional<std::size_t> step,
             Diagnostic& diagnostic) {
  if (step) recognise_old_source(machine, plan, plan.steps[*step], diagnostic);
  if (diagnostic.code == Code::dependency_version && step) {
    inspect_dependency(machine, plan, plan.steps[*step], diagnostic);
  } else if (diagnostic.code == Code::undefined_symbol ||
             diagnostic.code == Code::torch_abi_mismatch) {
    inspect_symbol(machine, !plan.steps.empty(), diagnostic);
  }
}

bool is_tools_own_trouble(Machine& machine, const Diagnostic& diagnostic) {
  if (diagnostic.code == Code::toolchain_clash) return true;
  if (diagnostic.code != Code::source_error) return false;
  return path::is_under(diagnostic.file, machine.context.torch.root) ||
         contains_any(diagnostic.file, {"/include/c++/", "/lib/gcc/", "/include/crt/", "/bits/"});
}

}  // namespace torchmend
