#include "frontends/torch/checks.hpp"

#include "engine/reports.hpp"
#include "frontends/torch/capture.hpp"
#include "frontends/torch/commands.hpp"
#include "inspect/inspect.hpp"

namespace torchmend {

Report check_request(Request request, Machine& machine, ToolChoices& choices) try {
  auto plan = capture(request, machine);
  follow_choices(machine, choices, plan);
  RepairLoop loop(request, machine, plan, build_commands());
  auto report = loop.check(Depth::compile);
  for (auto& repair : report.repairs) repair.outcome = Outcome::proposed;
  choices = loop.plan().choices;
  return report;
} catch (const FileError& error) {
  return report_on_file_error(error);
} catch (const Unreadable& error) {
  return {false, {error.cause}};
}

Report require_ninja(Machine& machine) {
  const Diagnostic cause{Code::ninja_not_found, "no working ninja is on PATH", "ninja"};
  return answer(machine, cause, {tools_of_commands, apply_to_commands}).report;
}

Report require_toolkit(Machine& machine, std::string& root) {
  const auto found = answer(machine, missing_toolkit(machine.context.torch),
                            {tools_of_commands, apply_to_commands});
  root = found.fix ? found.fix->as<UseToolkit>()->toolkit.root : "";
  return found.report;
}

Report explain_torch_error(const Request& request, Machine& machine, const std::string& log) {
  auto report = report_on_log(log, false);
  for (auto& diagnostic : report.diagnostics) inspect_symbol(machine, false, diagnostic);
  finish_report(request, machine, report);
  return report;
}

}  // namespace torchmend
