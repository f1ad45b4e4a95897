#include "build/prerequisites.hpp"

#include "preflight/preflight.hpp"
#include "repair/repair.hpp"
#include "report/code_reference.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Report settle(Machine& machine, Plan& plan, void (*check)(const Checkup&, Findings&)) {
  const Request request;
  Findings findings;
  check({request, machine, plan}, findings);
  if (findings.empty()) return {};
  auto& diagnostic = findings.front().diagnostic;
  const auto remedy = find_remedy({request, machine, plan, findings.front(), {diagnostic}});
  if (diagnostic.help.empty()) diagnostic.help = default_help(diagnostic.code);
  Report report{remedy && machine.settings.allows(remedy->repair.grade), {diagnostic}};
  if (remedy) report.repairs.push_back(remedy->repair);
  if (report.ok) {
    report.repairs.front().outcome = Outcome::applied;
    plan = remedy->plan;
  }
  return report;
}

}  // namespace

Report require_ninja(Machine& machine) {
  Plan plan;
  return settle(machine, plan, check_host_tools);
}

Report require_toolkit(Machine& machine, std::string& root) {
  Plan plan{"/", {{StepKind::cuda, literals({path::join(kNoToolkit, "bin/nvcc")})}}};
  auto report = settle(machine, plan, check_toolkit);
  root = plan.choices.toolkit;
  return report;
}

}  // namespace torchmend
