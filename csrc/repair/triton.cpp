// Chooses the two tools that Triton looks up by itself: the driver's library, and a ptxas.

#include "repair/choosers.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"

namespace torchmend {

Choice use_installed_driver(const Case& problem) {
  const auto library = find_driver_library(problem.machine);
  return library.empty() ? Choice{} : Choice{Fix{UseDriver{library}}};
}

Choice use_newer_ptxas(const Case& problem) {
  auto& machine = problem.machine;
  const auto& tools = problem.tools;
  const auto& architecture = problem.diagnostic().subject;
  if (tools.ptxas_variable.empty()) return {};
  const auto driver = find_gpus(machine).driver;
  Choice choice;
  for (const auto& ptxas : find_assemblers(machine)) {
    const int major = ptxas.version.major_part();
    std::string objection;
    if (!assembles_for(machine, ptxas.path, architecture)) {
      objection = "it is too old as well";
    } else if (driver && major > driver->major_part()) {
      objection = "the driver cannot run its code";
    } else if (has(tools.refused_ptxas_majors, std::to_string(major))) {
      objection = "this Triton refuses its version";
    } else {
      choice.fix = Fix{UsePtxas{ptxas}};
      return choice;
    }
    choice.notes.push_back(formatted("turned down {}: {}", ptxas.path, objection));
  }
  choice.advice = formatted(
      "install a CUDA toolkit that knows {}, and set {} to its bin/ptxas; or, in a new "
      "environment, use a newer torch, which brings a newer Triton",
      architecture, tools.ptxas_variable);
  return choice;
}

}  // namespace torchmend
