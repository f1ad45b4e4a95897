#include "engine/repair_loop.hpp"

#include "diagnose/diagnose.hpp"
#include "fetch/missing_tools.hpp"
#include "inspect/inspect.hpp"
#include "toolchain/compiler_cache.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kMostRepairsAtOnce = 24;
constexpr int kMostRestartsForEdits = 3;

// Some repairs mend one file at a time.
std::size_t attempt_limit(const Plan& plan) {
  constexpr std::size_t kSpareAttempts = 8;
  return kSpareAttempts + plan.steps.size();
}

void note_what_it_was_chosen_by(const Fix& fix, Plan& plan) {
  for (const auto& file : fix.relies_on) add_once(plan.relies_on, file);
  append(plan.choices.given_up, fix.gives_up);
  plan.depends_on_gpus |= fix.depends_on_gpus;
  plan.depends_on_architecture_list |= fix.depends_on_architecture_list;
}

}  // namespace

// The first safe fix that the front end can apply, else the first risky one. What the choosers have
// to say is kept with the cause; their advice, like their fixes, comes in order of preference.
std::optional<RepairLoop::Remedy> RepairLoop::choose(KnownFailure& known) const {
  auto& finding = known.finding;
  const auto choosers = choosers_for(finding.diagnostic.code);
  if (choosers.empty()) return std::nullopt;
  const auto tools = front_end_.tools({request_, machine_, plan_}, finding);
  const Case problem{request_, machine_, plan_, tools, finding, known.errors};
  std::optional<Remedy> risky;
  for (const auto chooser : choosers) {
    const auto choice = chooser(problem);
    if (choice.cause) finding.diagnostic = *choice.cause;
    if (!choice.proof.empty()) finding.proof = choice.proof;
    for (const auto& note : choice.notes) add_once(finding.diagnostic.notes, note);
    if (!known.advice) known.advice = choice.advice;
    if (!choice.fix) continue;
    Remedy remedy{*choice.fix, front_end_.apply(problem, *choice.fix)};
    if (remedy.change.plan && remedy.fix.grade == Grade::safe) return remedy;
    if (remedy.change.plan && !risky) risky = remedy;
    if (!remedy.change.plan && !remedy.change.permanent_fix.empty()) {
      known.advice = remedy.change.permanent_fix;
    }
  }
  return risky;
}

// Without `may_apply`, the cause only gets its help.
bool RepairLoop::try_repair(KnownFailure& known, bool may_apply, bool was_run) {
  auto remedy = choose(known);
  if (!remedy) return false;
  auto& [fix, change] = *remedy;
  const auto& cause = known.finding.diagnostic;
  Repair repair{cause.code, fix.grade, cause.message, change.description, change.permanent_fix};
  repair.is_patchable = change.is_patchable;
  const bool is_allowed =
      machine_.settings.allows(fix.grade) || fix.as<UseFullHeaders>() != nullptr;
  // Sources are ported by `torchmend patch`, which knows only the repairs that were made.
  const bool is_unrecorded_port = !is_allowed && (cause.code == Code::torch_api_removed ||
                                                  cause.code == Code::cuda_api_removed);
  if (known.finding.is_error() && !change.permanent_fix.empty() && !is_unrecorded_port &&
      (fix.grade == Grade::safe || (may_apply && is_allowed))) {
    known.advice = change.permanent_fix;
  } else if (fix.grade == Grade::risky && fix.as<UseCompilers>() != nullptr) {
    known.advice = "mend it, or choose another: " + change.permanent_fix;
  }
  if (!may_apply) return false;
  if (!is_allowed) {
    const auto is_same = [&](const Repair& other) {
      return other.description == repair.description;
    };
    if (std::none_of(offered_.begin(), offered_.end(), is_same)) offered_.push_back(repair);
    return false;
  }
  repair.outcome = Outcome::applied;
  give_up_on_repairs_of(known);
  applied_.push_back({known, fix, repair, plan_, was_run});
  plan_ = std::move(*change.plan);
  note_what_it_was_chosen_by(fix, plan_);
  machine_.correct_variables(plan_.choices.variables);
  return true;
}

void RepairLoop::undo_repairs_from(std::size_t first) {
  if (first >= applied_.size()) return;
  plan_ = applied_[first].before;
  machine_.correct_variables(plan_.choices.variables);
  applied_.erase(applied_.begin() + static_cast<std::ptrdiff_t>(first), applied_.end());
}

void RepairLoop::repair_proven() {
  bool has_repaired = front_end_.check != nullptr;
  for (std::size_t round = 0; has_repaired && round < kMostRepairsAtOnce; ++round) {
    open_.clear();
    for (const auto& finding : front_end_.check({request_, machine_, plan_, depth_})) {
      open_.push_back({finding, {finding.diagnostic}});
    }
    // After one repair, the other findings are about an old plan.
    has_repaired = std::any_of(open_.begin(), open_.end(), [&](KnownFailure& known) {
      const auto is_again = [&](const AppliedRepair& earlier) {
        return same_cause(earlier.known.finding, known.finding);
      };
      const bool may_apply =
          known.finding.is_error() && std::count_if(applied_.begin(), applied_.end(), is_again) < 3;
      return (may_apply || known.finding.diagnostic.help.empty()) &&
             try_repair(known, may_apply, false);
    });
  }
}

bool RepairLoop::repair_flaws(const Attempt& attempt, bool may_retry) {
  flaws_.clear();
  for (const auto& flaw : attempt.flaws) {
    KnownFailure known{{flaw}, {flaw}};
    known.finding.is_flaw = true;
    if (!withdrawn_.empty()) {
      known.finding.diagnostic.notes.push_back(withdrawn_);
    } else if (known.finding.is_error() && try_repair(known, may_retry, false)) {
      // What cannot load here may be meant for another machine. Any other flaw is worse than an
      // error.
      const bool is_usable = attempt.failures.empty() && family_of(flaw.code) == Family::load;
      if (is_usable) flawed_success_ = applied_.size() - 1;
      return true;
    }
    known.finding.diagnostic.severity = Severity::warning;
    flaws_.push_back(known);
  }
  return false;
}

KnownFailures RepairLoop::read_failures(const Attempt& attempt) {
  KnownFailures failures;
  for (const auto& failure : attempt.failures) {
    auto errors = failure.causes;
    append(errors, errors_of(machine_, plan_, failure.step, failure.text, attempt.objects));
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
  if (hopeless || !may_retry) return try_repair(failures.front(), false, true);
  const auto ran = plan_;
  const auto untried = applied_.size();
  for (auto failure = failures.begin(); failure != failures.end(); ++failure) {
    if (differs_at(ran, plan_, failure->finding.step)) continue;
    if (try_repair(*failure, true, true)) {
      applied_.back().is_untried = true;
      continue;
    }
    for (auto i = untried; i < applied_.size(); ++i) {
      offered_.push_back(applied_[i].repair);
      offered_.back().outcome = Outcome::proposed;
    }
    undo_repairs_from(untried);
    std::rotate(failures.begin(), failure, failure + 1);
    return false;
  }
  return true;
}

// Ends the loop, unless it can go back to a flawed result or a download brings the missing tool.
// True if it has ended.
bool RepairLoop::fail_or_start_over(const KnownFailures& causes, bool may_retry) {
  if (flawed_success_ && withdrawn_.empty()) {
    withdrawn_ =
        formatted("torchmend {}, which failed: {}", applied_[*flawed_success_].repair.description,
                  causes.front().finding.diagnostic.message);
    undo_repairs_from(*flawed_success_);
    repair_proven();
    return false;
  }
  result_ = report_on(causes, false);
  result_->log = log_;
  const auto& first = causes.front();
  const auto is_again = [&](const Finding& other) { return same_cause(other, first.finding); };
  if (!may_retry || attempts_ >= attempt_limit(plan_) || !first.advice ||
      !download_for(machine_, *first.advice) ||
      std::any_of(fetched_for_.begin(), fetched_for_.end(), is_again)) {
    return true;
  }
  const auto fetch = fetch_for(machine_, request_, first.finding.diagnostic.code);
  if (!fetch || !machine_.fetch(*fetch, result_->diagnostics.front().notes)) return true;
  fetched_for_.push_back(first.finding);
  ++attempts_;
  // The new tool may make the repairs so far needless.
  machine_.forget();
  undo_repairs_from(0);
  offered_.clear();
  result_.reset();
  start();
  return false;
}

void RepairLoop::end_if_blocked() {
  const auto blocks = [&](const KnownFailure& known) {
    return known.finding.blocks || (is_only_check_ && known.finding.is_error());
  };
  if (std::any_of(open_.begin(), open_.end(), blocks)) fail_or_start_over(causes({}, false), true);
}

Report RepairLoop::check(Depth depth) {
  depth_ = depth;
  is_only_check_ = true;
  start();
  return report();
}

void RepairLoop::start(const KnownFailures& earlier) {
  start_sccache_server(machine_, plan_);
  repair_proven();
  for (auto known : earlier) {
    const auto step = known.finding.step;
    const bool is_same_command =
        !step || known.command.empty() ||
        (*step < plan_.steps.size() && render(plan_.steps[*step].command) == known.command);
    if (is_same_command && try_repair(known, true, true)) repair_proven();
  }
  end_if_blocked();
}

bool RepairLoop::would_repeat(const Attempt& attempt) const {
  const auto why = attempt.disturbance;
  const int limit = why == Disturbance::input_changed ? kMostRestartsForEdits : kMostLostFolders;
  return why != Disturbance::none && (repeats_.count(why) == 0 || repeats_.at(why) < limit);
}

void RepairLoop::observe(const Attempt& attempt) {
  log_ += attempt.log;
  if (would_repeat(attempt)) {
    ++repeats_[attempt.disturbance];
    return;
  }
  repeats_.erase(Disturbance::input_changed);
  const bool may_retry = ++attempts_ < attempt_limit(plan_);
  if (!repair_flaws(attempt, may_retry)) {
    if (attempt.failures.empty()) {
      result_ = report();
      return;
    }
    auto failures = read_failures(attempt);
    note_steps_that_ran(attempt);
    if (!repair_failures(failures, may_retry)) return end_in_failure(attempt, failures);
  }
  repair_proven();
  end_if_blocked();
  log_ += formatted("\ntorchmend: attempt {}\n", attempts_ + 1);
}

Manifest RepairLoop::failed_inputs() const {
  auto inputs = failed_inputs_;
  for (const auto& each : applied_) {
    if (!each.is_silent()) inputs.merge(each.known.inputs);
  }
  return inputs;
}

KnownFailures RepairLoop::repaired_failures() const {
  KnownFailures learned;
  for (const auto& each : applied_) {
    if (!each.was_run) continue;
    if (!each.is_silent()) {
      learned.push_back(each.known);
    } else if (each.repair.outcome == Outcome::applied) {
      // The full headers give the same code as stock torch, so they may serve after an edit too.
      learned.push_back({{each.known.finding.diagnostic}, each.known.errors});
    }
  }
  return learned;
}

Answer answer(Machine& machine, const Attempt& attempt, FrontEnd front_end) {
  const Request request;
  RepairLoop loop(request, machine, {}, std::move(front_end));
  while (loop.next_plan() != nullptr && loop.last_fix() == nullptr) loop.observe(attempt);
  const auto* fix = loop.last_fix();
  return {fix != nullptr ? std::optional(*fix) : std::nullopt, loop.report()};
}

Answer answer(Machine& machine, const Diagnostic& cause, FrontEnd front_end) {
  Attempt attempt;
  attempt.add_failure(cause);
  return answer(machine, attempt, std::move(front_end));
}

}  // namespace torchmend
