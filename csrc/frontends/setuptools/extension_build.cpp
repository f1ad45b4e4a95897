#include "frontends/setuptools/extension_build.hpp"

#include <numeric>
#include <set>
#include <utility>

#include "cache/keys.hpp"
#include "engine/failure_inputs.hpp"
#include "engine/repair_loop.hpp"
#include "engine/reports.hpp"
#include "engine/runner.hpp"
#include "frontends/torch/capture.hpp"
#include "frontends/torch/checks.hpp"
#include "inspect/loadability.hpp"
#include "model/code_reference.hpp"
#include "patch/patch.hpp"
#include "storage/eviction.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Attempt run_all_steps(const Runner& runner, const Plan& plan, const Scratch& scratch) {
  std::vector<std::size_t> all(plan.steps.size());
  std::iota(all.begin(), all.end(), 0);
  ChangeWatch watch(runner.machine.system);
  start_watching(runner.machine, plan, watch);
  auto attempt = runner.run(plan, all, scratch);
  attach_inputs(runner.machine, plan, watch, attempt, false);
  return attempt;
}

void keep_newest(std::vector<Step>& steps, const Step& step) {
  const auto is_older = [&](const Step& other) { return other.output == step.output; };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_older), steps.end());
  steps.push_back(step);
}

}  // namespace

Report ExtensionBuild::run(Request request, const Console& console) {
  auto plan = capture(request, machine_);
  follow_choices(machine_, choices_, plan);
  Report report;
  try {
    report = run_plan(request, plan, console);
  } catch (const FileError& error) {
    report = report_on_file_error(error);
  }
  finish_report(request, machine_, report);
  keep_under_cap(machine_.store);
  return report;
}

Report ExtensionBuild::run_plan(const Request& request, const Plan& plan, const Console& console) {
  const Scratch scratch(machine_.store);
  const FailureCache failures(machine_, plan, plan_facts(machine_, request, plan));
  auto earlier = failures.recall();
  if (const auto& cause = cause_to_compile_for_) earlier.push_back({{*cause}, {*cause}});
  if (const auto reason = reason_to_port_first(request)) {
    earlier.push_back({*reason, {reason->diagnostic}});
  }

  RepairLoop loop(request, machine_, plan);
  std::optional<Diagnostic> obstacle;
  for (loop.start(earlier); loop.next_plan() != nullptr;) {
    auto attempt = run_all_steps({request, machine_, console}, loop.plan(), scratch);
    const auto& last = loop.plan().steps.back();
    const bool has_linked = attempt.failures.empty() && last.kind == StepKind::link;
    obstacle = has_linked ? load_obstacle(machine_, path::join(plan.directory, last.output))
                          : std::nullopt;
    if (obstacle && loop.can_repair(*obstacle)) {
      if (obstacle->code != Code::libstdcxx_too_old) {
        attempt.failures.emplace_back().causes = {*obstacle};
      } else if (pass_ == Pass::first) {
        cause_to_compile_for_ = std::exchange(obstacle, std::nullopt);
      }
    }
    loop.observe(attempt);
  }
  choices_ = loop.plan().choices;
  for (const auto& step : loop.plan().steps) {
    if (step.runs_nvcc()) keep_newest(choices_.nvcc_steps, step);
  }
  // Problems found in the linked file belong to no step. They are cheap to find again, so they are
  // not stored.
  auto repaired = loop.repaired_failures();
  const auto has_no_step = [](const KnownFailure& each) { return !each.finding.step; };
  repaired.erase(std::remove_if(repaired.begin(), repaired.end(), has_no_step), repaired.end());
  failures.keep(repaired);

  auto report = loop.report();
  record_patch(machine_, request, plan, loop.plan(), report.repairs);
  // What cannot be repaired only warns: the wheel may be meant for another machine.
  if (obstacle && report.ok) {
    obstacle->severity = Severity::warning;
    if (obstacle->help.empty()) obstacle->help = default_help(obstacle->code);
    report.diagnostics.push_back(*obstacle);
  }
  return report;
}

Report ExtensionBuild::check(const Request& request) {
  return check_request(request, machine_, choices_);
}

bool ExtensionBuild::needs_another_pass(bool has_succeeded) {
  if (pass_ == Pass::first && has_succeeded && cause_to_compile_for_) {
    pass_ = Pass::with_other_compiler;
    return true;
  }
  if (pass_ != Pass::with_other_compiler || has_succeeded) return false;
  // The other compiler has failed, so the first result is made again.
  pass_ = Pass::as_at_first;
  choices_ = {};
  cause_to_compile_for_.reset();
  return true;
}

Report ExtensionBuild::make_objects_distinct(const Strings& sources, Strings& objects) const {
  const auto count = [](const Strings& all) { return std::set(all.begin(), all.end()).size(); };
  const bool has_clash = count(objects) < objects.size() && count(sources) == objects.size();
  if (!has_clash || !machine_.settings.allows(Grade::safe)) return {};
  objects = distinct_outputs(objects);
  return {true,
          {},
          {{Code::duplicate_object, Grade::safe,
            "two sources would be compiled to the same object file",
            "gave each source an object file of its own", "give the sources different base names",
            Outcome::applied}}};
}

}  // namespace torchmend
