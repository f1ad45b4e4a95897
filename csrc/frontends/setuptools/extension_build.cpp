#include "frontends/setuptools/extension_build.hpp"

#include <numeric>
#include <set>

#include "cache/inputs.hpp"
#include "cache/keys.hpp"
#include "engine/failure_inputs.hpp"
#include "engine/look_ahead.hpp"
#include "engine/reports.hpp"
#include "engine/runner.hpp"
#include "engine/trivial_files.hpp"
#include "frontends/setuptools/wanted_architectures.hpp"
#include "frontends/torch/capture.hpp"
#include "frontends/torch/checks.hpp"
#include "frontends/torch/commands.hpp"
#include "inspect/loadability.hpp"
#include "patch/patch.hpp"
#include "speed/launcher_setup.hpp"
#include "storage/eviction.hpp"
#include "toolchain/torch_includes.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::vector<std::size_t> all_steps(const Plan& plan) {
  std::vector<std::size_t> all(plan.steps.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// The steps that ninja is sure to run, and whose objects the real build can take from the cache.
std::vector<std::size_t> steps_to_guess(Machine& machine, const Request& request,
                                        const Plan& plan) {
  std::vector<std::size_t> chosen;
  for (const auto index : all_steps(plan)) {
    const auto& step = plan.steps[index];
    const auto source = machine.system.stat(path::join(plan.directory, step.source()));
    const auto object = machine.system.stat(path::join(plan.directory, step.output));
    // Without ninja a command runs though its object is new, as when two extensions share a source.
    const bool always_runs = !plan.uses_ninja && !request.is_guess;
    const bool is_due = source && (always_runs || !object || object->modified < source->modified);
    if (is_due && !is_trivial(machine, request, plan, step) &&
        is_cached_by_launcher(machine, plan, step)) {
      chosen.push_back(index);
    }
  }
  return chosen;
}

std::string lease_key(Machine& machine, const Request& request, const Rows& facts) {
  const auto* porting = reason_to_port_first(request) ? "ported" : "";
  return machine.store.key({key_of(machine, facts), request.directory, porting});
}

KnownFailures failures_to_expect(const Request& request, const FailureCache& failures) {
  auto earlier = failures.recall();
  if (const auto reason = reason_to_port_first(request)) {
    earlier.push_back({*reason, {reason->diagnostic}});
  }
  return earlier;
}

// Architectures are left out only here, so that repairs and patches see the project's own flags.
Attempt run_steps(const Runner& runner, Plan plan, const std::vector<std::size_t>& chosen,
                  const Scratch& scratch) {
  const auto line = keep_wanted_architectures(runner.machine, runner.request, plan);
  if (!line.empty()) runner.console.notice(line);
  ChangeWatch watch(runner.machine.system);
  start_watching(runner.machine, plan, watch);
  auto attempt = runner.run(plan, chosen, scratch);
  attempt.objects = plan.objects();
  attach_inputs(runner.machine, plan, watch, attempt, false);
  return attempt;
}

// A definition that narrowing may have cut. If the full headers do not bring it either, the library
// is as stock torch would have left it, and is not looked at again.
std::optional<Diagnostic> cut_symbol(Machine& machine, const Plan& plan,
                                     const std::string& library) {
  const auto whole = plan.with_earlier_steps();
  const auto is_narrowed = [&](const Step& step) {
    return step.compiles() && includes_torch(machine, whole, step);
  };
  if (!may_narrow(machine.settings, plan) ||
      std::none_of(whole.steps.begin(), whole.steps.end(), is_narrowed)) {
    return std::nullopt;
  }
  return undefined_library_symbol(machine, library);
}

void inspect_library(Machine& machine, const Plan& plan, Attempt& attempt) {
  const auto library = path::join(plan.directory, plan.steps.back().output);
  const auto mismatch = mismatched_symbol(machine, library, attempt.objects);
  if (mismatch && mismatch->severity == Severity::error) {
    machine.system.remove_tree(library);  // or setuptools takes it for up to date next time
    attempt.add_failure(*mismatch, plan.steps.size() - 1);
  } else if (const auto obstacle = load_obstacle(machine, library)) {
    attempt.flaws = {*obstacle};  // it is no failure, as the wheel may be meant for another machine
  } else if (mismatch) {
    attempt.flaws = {*mismatch};
  } else if (const auto cut = cut_symbol(machine, plan, library)) {
    attempt.add_failure(*cut, plan.steps.size() - 1);
  }
}

// The link's plan runs in another folder than ninja, so the step's folders are made absolute.
void keep_newest(std::vector<Step>& steps, Step step, const Plan& plan) {
  step.edit([&](const Option& option) -> std::optional<Strings> {
    const bool is_folder = is_one_of(option.name, {"-I", "-isystem", "-iquote"});
    if (!is_folder || path::is_absolute(option.value)) return std::nullopt;
    return respelled(option, path::join(plan.directory, option.value));
  });
  const auto is_older = [&](const Step& other) { return other.output == step.output; };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_older), steps.end());
  steps.push_back(step);
}

}  // namespace

Report ExtensionBuild::run(Request request, const Console& console) {
  Report report;
  try {
    auto plan = capture(request, machine_);
    follow_choices(machine_, choices_, plan);
    report = run_plan(request, plan, console);
  } catch (const Unreadable& error) {
    report = {false, {error.cause}};
  } catch (const FileError& error) {
    report = report_on_file_error(error);
  }
  finish_report(request, machine_, report);
  keep_under_cap(machine_.store);
  return report;
}

Report ExtensionBuild::run_plan(const Request& request, const Plan& plan, const Console& console) {
  const Scratch scratch(machine_.store);
  const auto facts = plan_facts(machine_, request, plan);
  // A guess may be at work on these very steps.
  Lease lease(machine_.store, lease_key(machine_, request, facts));
  Strings awaited;
  const bool may_be_guessed =
      may_look_ahead(machine_) && !steps_to_guess(machine_, request, plan).empty();
  auto shown = console;
  shown.quicker_setting = console.shows_progress ? quicker_setting(machine_, request, plan) : "";
  while (may_be_guessed && !acquire_or_wait(lease, machine_, request, shown, awaited)) {
  }
  const FailureCache failures(machine_, plan, facts, path::parent(request.script));
  RepairLoop loop(request, machine_, plan, build_commands());
  for (loop.start(failures_to_expect(request, failures)); loop.next_plan() != nullptr;) {
    // A repair may have chosen the architectures.
    if (console.shows_progress)
      shown.quicker_setting = quicker_setting(machine_, request, loop.plan());
    auto attempt = run_steps({request, machine_, shown, nullptr, &guesses_}, loop.plan(),
                             all_steps(loop.plan()), scratch);
    if (attempt.failures.empty() && loop.plan().steps.back().kind == StepKind::link) {
      inspect_library(machine_, loop.plan(), attempt);
    }
    loop.observe(attempt);
  }
  choices_ = loop.plan().choices;
  for (const auto& step : loop.plan().steps) {
    if (step.kind != StepKind::link) keep_newest(choices_.earlier_steps, step, plan);
  }
  // A cause that belongs to no step came from another extension, and may not hold next time.
  auto repaired = loop.repaired_failures();
  const auto has_no_step = [](const KnownFailure& each) { return !each.finding.step; };
  repaired.erase(std::remove_if(repaired.begin(), repaired.end(), has_no_step), repaired.end());
  failures.keep(repaired);

  auto report = loop.report();
  record_patch(machine_, request, plan, loop.plan(), report);
  return report;
}

void compile_ahead(Request request, Machine& machine, Ticket& ticket) {
  const auto plan = capture(request, machine);
  const auto chosen = steps_to_guess(machine, request, plan);
  if (chosen.empty() || !may_guess(machine, plan)) return;
  ticket.want({static_cast<int>(chosen.size())});
  const auto facts = plan_facts(machine, request, plan);
  Lease lease(machine.store, lease_key(machine, request, facts));
  if (!ticket.wait_for_turn(lease)) return;

  const Scratch scratch(machine.store);
  const FailureCache failures(machine, plan, facts, path::parent(request.script));
  const Console silence;
  RepairLoop loop(request, machine, plan, build_commands());
  for (loop.start(failures_to_expect(request, failures)); loop.next_plan() != nullptr;) {
    auto work = loop.plan();
    for (const auto index : chosen) work.rename_output(index, scratch / formatted("{}.o", index));
    loop.observe(run_steps({request, machine, silence, &ticket}, work, chosen, scratch));
  }
  failures.keep(loop.repaired_failures());
}

Report ExtensionBuild::check(const Request& request) {
  return check_request(request, machine_, choices_);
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
