#include "engine/repair_loop.hpp"

#include "diagnose/diagnose.hpp"
#include "inspect/inspect.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// The attempt limit is this plus one for each step, since some repairs fix one file at a time.
constexpr std::size_t kSpareAttempts = 8;
constexpr std::size_t kMostRepairsAtOnce = 24;

}  // namespace

bool RepairLoop::try_repair(KnownFailure& known, bool was_run) {
  auto remedy = remedies_({request_, machine_, plan_, known.finding, known.errors});
  if (!remedy) return false;
  if (!machine_.settings.allows(remedy->repair.grade)) {
    const auto is_same = [&](const Repair& other) {
      return other.description == remedy->repair.description;
    };
    if (std::none_of(offered_.begin(), offered_.end(), is_same)) offered_.push_back(remedy->repair);
    if (remedy->repair.grade == Grade::safe) {
      known.finding.diagnostic.help = remedy->repair.permanent_fix;
    }
    return false;
  }
  remedy->repair.outcome = Outcome::applied;
  known.finding.diagnostic.help = remedy->repair.permanent_fix;
  give_up_on_repairs_of(known);
  applied_.push_back({known, remedy->repair, was_run, remedy->may_break, plan_});
  plan_ = std::move(remedy->plan);
  return true;
}

void RepairLoop::repair_proven(Depth depth) {
  for (std::size_t round = 0; round < kMostRepairsAtOnce; ++round) {
    open_ = checks_({request_, machine_, plan_, depth});
    bool has_repaired = false;
    for (auto& finding : open_) {
      KnownFailure known{finding, {finding.diagnostic}};
      const auto is_again = [&](const AppliedRepair& earlier) {
        return same_cause(earlier.known.finding, finding);
      };
      if (finding.is_error() && std::count_if(applied_.begin(), applied_.end(), is_again) < 3) {
        has_repaired = try_repair(known, false);
      } else if (finding.diagnostic.help.empty()) {
        remedies_({request_, machine_, plan_, known.finding, known.errors});  // for its advice
      }
      if (has_repaired) break;  // the other findings were about the old plan
      finding = known.finding;
    }
    if (!has_repaired) return;
  }
}

KnownFailures RepairLoop::read_failures(const Attempt& attempt) {
  KnownFailures failures;
  for (const auto& failure : attempt.failures) {
    auto errors = failure.causes;
    append(errors, errors_of(machine_, plan_, failure.step, failure.text));
    if (errors.empty()) errors.push_back(unknown_cause(failure.text));
    // Repairs for resources, such as fewer jobs, do not change the compiled code. So they stay
    // valid when the sources change, and need no inputs.
    const bool needs_inputs = family_of(errors.front().code) != Family::resource;
    failures.push_back({{errors.front(), failure.step, failure.is_final},
                        errors,
                        needs_inputs ? failure.inputs : Manifest(),
                        failure.step ? render(plan_.steps[*failure.step].command) : ""});
  }
  return failures;
}

// True if the plan is worth running again: every failure has been answered.
bool RepairLoop::repair_failures(KnownFailures& failures, bool may_retry) {
  const auto is_hopeless = [](const KnownFailure& failure) {
    const auto code = failure.finding.diagnostic.code;
    return code == Code::source_error || code == Code::unknown || failure.finding.blocks;
  };
  // A mistake in the source comes first, and no other repair is tried beside it.
  const bool hopeless =
      std::stable_partition(failures.begin(), failures.end(), is_hopeless) != failures.begin();
  if (hopeless || !may_retry) return false;
  const auto ran = plan_;
  const auto untried = applied_.size();
  for (auto failure = failures.begin(); failure != failures.end(); ++failure) {
    if (differs_at(ran, plan_, failure->finding.step)) continue;
    if (try_repair(*failure, true)) {
      applied_.back().is_untried = true;
      continue;
    }
    for (auto i = untried; i < applied_.size(); ++i) {
      offered_.push_back(applied_[i].repair);
      offered_.back().outcome = Outcome::proposed;
    }
    applied_.resize(untried);
    plan_ = ran;
    std::rotate(failures.begin(), failure, failure + 1);
    return false;
  }
  return true;
}

Report RepairLoop::check(Depth depth) {
  repair_proven(depth);
  return report_with({}, std::none_of(open_.begin(), open_.end(), std::mem_fn(&Finding::is_error)));
}

void RepairLoop::start(const KnownFailures& earlier) {
  repair_proven(Depth::preprocess);
  for (auto known : earlier) {
    const auto step = known.finding.step;
    const bool is_same_command =
        !step || known.command.empty() ||
        (*step < plan_.steps.size() && render(plan_.steps[*step].command) == known.command);
    if (is_same_command && try_repair(known, true)) repair_proven(Depth::preprocess);
  }
  end_if_blocked();
}

void RepairLoop::observe(const Attempt& attempt) {
  log_ += attempt.log;
  if (attempt.must_repeat) return;
  if (attempt.failures.empty()) {
    result_ = report_with({}, true);
    return;
  }
  auto failures = read_failures(attempt);
  note_steps_that_ran(attempt);
  if (!repair_failures(failures, ++attempts_ < kSpareAttempts + plan_.steps.size())) {
    return end_in_failure(attempt, failures);
  }
  repair_proven(Depth::preprocess);
  end_if_blocked();
  log_ += formatted("\ntorchmend: attempt {}\n", attempts_ + 1);
}

bool RepairLoop::can_repair(Diagnostic& cause) {
  Finding finding{cause};
  const auto remedy = remedies_({request_, machine_, plan_, finding, {cause}});
  const bool can =
      remedy && machine_.settings.allows(remedy->repair.grade) && attempts_ < kSpareAttempts;
  if (!can) cause = finding.diagnostic;
  return can;
}

Manifest RepairLoop::failed_inputs() const {
  auto inputs = failed_inputs_;
  for (const auto& each : applied_) inputs.merge(each.known.inputs);
  return inputs;
}

KnownFailures RepairLoop::repaired_failures() const {
  KnownFailures learned;
  for (const auto& each : applied_) {
    if (each.was_run) learned.push_back(each.known);
  }
  return learned;
}

}  // namespace torchmend
