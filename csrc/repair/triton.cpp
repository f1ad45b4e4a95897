// Repairs for the tools that Triton looks up by itself. Each plan has one step, which stands for
// the command that would need the tool, and the answer is the value of Triton's own variable.

#include "repair/repairs.hpp"
#include "toolchain/gpu_tools.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

MaybeRemedy expose_driver(const Case& problem) {
  auto& machine = problem.machine;
  const auto library = find_driver_library(machine);
  if (library.empty()) return std::nullopt;
  const auto folder = path::parent(library);
  const auto wanted = problem.plan.steps.front().source();
  problem.diagnostic().message = formatted("Triton did not find the driver's {}", wanted);
  auto plan = problem.plan;
  // Triton only links with this folder. The loader finds the driver that torch has loaded.
  plan.environment["TRITON_LIBCUDA_PATH"] =
      machine.store.view({{"libcuda.so", library}, {"libcuda.so.1", library}});
  const auto lasting =
      machine.system.exists(path::join(folder, wanted))
          ? "export TRITON_LIBCUDA_PATH=" + shell_quote(folder)
          : formatted("mkdir -p {0} && ln -sf {1} {0}/{2} && export TRITON_LIBCUDA_PATH={0}",
                      "~/.triton/libcuda", shell_quote(library), wanted);
  return remedy_for(problem, plan, "gave it " + library, lasting);
}

MaybeRemedy use_newer_ptxas(const Case& problem) {
  auto& machine = problem.machine;
  auto& diagnostic = problem.diagnostic();
  const auto& variable = problem.plan.steps.front().output;
  const auto driver = find_gpus(machine).driver;
  for (const auto& [file, version] : find_assemblers(machine)) {
    std::string objection;
    if (!assembles_for(machine, file, diagnostic.subject)) {
      objection = "it is too old as well";
    } else if (driver && version.major_part() > driver->major_part()) {
      objection = "the driver cannot run its code";
    } else if (has(problem.plan.choices.given_up, std::to_string(version.major_part()))) {
      objection = "this Triton refuses its version";
    }
    if (!objection.empty()) {
      diagnostic.notes.push_back(formatted("turned down {}: {}", file, objection));
      continue;
    }
    auto plan = problem.plan;
    plan.steps.front().set_program(file);
    return remedy_for(problem, plan, formatted("used ptxas {} ({})", version.text(), file),
                      formatted("export {}={}", variable, shell_quote(file)));
  }
  diagnostic.help = formatted(
      "upgrade torch, which brings a newer Triton; or install a CUDA toolkit that knows {}, and "
      "set {} to its bin/ptxas",
      diagnostic.subject, variable);
  return std::nullopt;
}

}  // namespace torchmend
