#include "frontends/torch/checks.hpp"

#include "engine/repair_loop.hpp"
#include "engine/reports.hpp"
#include "frontends/torch/capture.hpp"
#include "inspect/inspect.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

template <void (*Check)(const CheckInput&, Findings&)>
Findings only(const CheckInput& input) {
  Findings findings;
  Check(input, findings);
  return findings;
}

}  // namespace

Report check_request(Request request, Machine& machine, ToolChoices& choices) try {
  auto plan = capture(request, machine);
  follow_choices(machine, choices, plan);
  RepairLoop loop(request, machine, plan);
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
  return RepairLoop({}, machine, {}, only<check_host_tools>).check(Depth::preprocess);
}

Report require_toolkit(Machine& machine, std::string& root) {
  const Request request;
  const Plan plan{"/", {{StepKind::cuda, literals({path::join(kNoToolkit, "bin/nvcc")})}}};
  RepairLoop loop(request, machine, plan, only<check_toolkit>);
  auto report = loop.check(Depth::preprocess);
  root = loop.plan().choices.toolkit;
  return report;
}

Report explain_torch_error(const Request& request, Machine& machine, const std::string& log,
                           const std::string& missing_source) {
  auto report = report_on_log(log, false);
  for (auto& diagnostic : report.diagnostics) inspect_symbol(machine, false, diagnostic);
  if (!missing_source.empty()) {
    const auto file = path::normal(path::join(machine.context.working_directory, missing_source));
    report.diagnostics = {{Code::source_not_found,
                           formatted("the source file {} does not exist", file), missing_source}};
    report.diagnostics.front().help =
        "correct the path; a relative one starts at the working directory";
  }
  finish_report(request, machine, report);
  return report;
}

}  // namespace torchmend
