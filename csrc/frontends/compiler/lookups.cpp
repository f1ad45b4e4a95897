#include "frontends/compiler/lookups.hpp"

#include "diagnose/diagnose.hpp"
#include "engine/repair_loop.hpp"
#include "repair/repairs.hpp"
#include "toolchain/gpu_tools.hpp"
#include "toolchain/packages.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// Has the loop answer a cause in the plan's only step. The caller then tries the answer.
FoundTool answer(Machine& machine, Plan& plan, const Diagnostic& cause,
                 RepairLoop::Remedies remedies) {
  const Request request;
  RepairLoop loop(request, machine, plan, no_checks, remedies);
  Attempt attempt;
  attempt.failures.push_back({0});
  attempt.failures.front().causes = {cause};
  loop.observe(attempt);
  plan = loop.plan();
  const auto report = loop.report();
  return {report.ok ? plan.steps.front().program() : "", "", report};
}

Plan like_inductors(Machine& machine, const std::string& compiler) {
  const auto standard = formatted("-std=c++{}", std::max(least_torch_standard(machine), 17));
  return {"/", {{StepKind::cxx, literals({compiler, standard, "-fopenmp"}), {"kernel.cpp"}}}};
}

}  // namespace

FoundTool replace_missing_compiler(Machine& machine, const std::string& named) {
  auto plan = like_inductors(machine, named);
  const auto problem = inspect_compiler(machine, named).problem;
  const auto message = formatted("Inductor's compiler '{}' is unusable: {}", named, problem);
  return answer(machine, plan, {Code::compiler_not_found, message, named}, use_other_compiler);
}

FoundTool replace_compiler_of_result(Machine& machine, const std::string& compiler,
                                     const std::string& error) {
  const auto causes = diagnose(error);
  if (causes.empty() || causes.front().code != Code::libstdcxx_too_old) return {};
  auto plan = like_inductors(machine, compiler);
  return answer(machine, plan, causes.front(), use_older_libstdcxx);
}

FoundTool find_driver_folder(Machine& machine, const std::string& wanted) {
  Plan plan{"/", {{StepKind::link, literals({"cc"}), {wanted}}}};
  const Diagnostic cause{Code::driver_not_found, "no NVIDIA driver was found", "libcuda.so.1"};
  auto found = answer(machine, plan, cause, expose_driver);
  found.path = value_of(plan.environment, "TRITON_LIBCUDA_PATH");
  return found;
}

FoundTool replace_old_ptxas(Machine& machine, const PtxasUse& use) {
  const auto target = formatted("sm_{}", use.capability);
  if (assembles_for(machine, use.path, target)) return {};
  Plan plan{"/", {{StepKind::link, literals({use.path}), {}, use.variable}}};
  plan.choices.given_up = use.refused_majors;
  const auto message = formatted("Triton's ptxas ({}) does not know {}", use.path, target);
  auto found = answer(machine, plan, {Code::arch_unsupported, message, target}, use_newer_ptxas);
  if (!found.path.empty()) {
    found.version = assembler_version(machine, found.path).value_or(Version{}).text();
  }
  return found;
}

}  // namespace torchmend
