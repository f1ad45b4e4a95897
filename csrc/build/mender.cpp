#include "build/mender.hpp"

#include "diagnose/diagnose.hpp"
#include "inspect/inspect.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// On top of one for each step, since some repairs touch one file at a time.
constexpr std::size_t kSpareAttempts = 8;
constexpr std::size_t kMostRepairsAtOnce = 24;

}  // namespace

bool Mender::try_repair(Lesson& lesson, bool was_run) {
  auto remedy = find_remedy({request_, machine_, plan_, lesson.finding, lesson.errors});
  if (!remedy) return false;
  if (!machine_.settings.allows(remedy->repair.grade)) {
    const auto is_same = [&](const Repair& other) {
      return other.description == remedy->repair.description;
    };
    if (std::none_of(offered_.begin(), offered_.end(), is_same)) offered_.push_back(remedy->repair);
    if (remedy->repair.grade == Grade::safe) {
      lesson.finding.diagnostic.help = remedy->repair.permanent_fix;
    }
    return false;
  }
  remedy->repair.outcome = Outcome::applied;
  lesson.finding.diagnostic.help = remedy->repair.permanent_fix;
  mended_.push_back({lesson, remedy->repair, was_run, remedy->may_break, plan_});
  plan_ = std::move(remedy->plan);
  return true;
}

void Mender::repair_proven(Depth depth) {
  for (std::size_t round = 0; round < kMostRepairsAtOnce; ++round) {
    open_ = preflight({request_, machine_, plan_, depth});
    bool has_repaired = false;
    for (auto& finding : open_) {
      Lesson lesson{finding, {finding.diagnostic}};
      const auto is_again = [&](const Mended& earlier) {
        return same_cause(earlier.lesson.finding, finding);
      };
      if (finding.is_error() && std::count_if(mended_.begin(), mended_.end(), is_again) < 3) {
        has_repaired = try_repair(lesson, false);
      } else if (finding.diagnostic.help.empty()) {
        find_remedy({request_, machine_, plan_, lesson.finding, lesson.errors});  // for its advice
      }
      if (has_repaired) break;  // the other findings were about the old plan
      finding = lesson.finding;
    }
    if (!has_repaired) return;
  }
}

Lessons Mender::read_failures(const Attempt& attempt) {
  Lessons failures;
  for (const auto& failure : attempt.failures) {
    Diagnostics errors;
    for (auto& diagnostic : diagnose(failure.text)) {
      if (diagnostic.severity != Severity::error) continue;
      inspect(machine_, plan_, failure.step, diagnostic);
      errors.push_back(std::move(diagnostic));
    }
    if (errors.empty()) {
      errors.push_back({Code::unknown, "the output shows no cause that torchmend knows"});
    }
    failures.push_back({{errors.front(), failure.step, failure.is_final},
                        errors,
                        failure.inputs,
                        failure.step ? render(plan_.steps[*failure.step].command) : ""});
  }
  return failures;
}

// True if the plan is worth running again: every failure has been answered.
bool Mender::repair_failures(Lessons& failures, bool may_retry) {
  const auto is_hopeless = [](const Lesson& failure) {
    const auto code = failure.finding.diagnostic.code;
    return code == Code::source_error || code == Code::unknown || failure.finding.blocks;
  };
  // A mistake in the source comes first, and no other repair is tried beside it.
  const bool hopeless =
      std::stable_partition(failures.begin(), failures.end(), is_hopeless) != failures.begin();
  if (hopeless || !may_retry) return false;
  const auto ran = plan_;
  const auto untried = mended_.size();
  for (auto failure = failures.begin(); failure != failures.end(); ++failure) {
    if (differs_at(ran, plan_, failure->finding.step) || try_repair(*failure, true)) continue;
    for (auto i = untried; i < mended_.size(); ++i) {
      offered_.push_back(mended_[i].repair);
      offered_.back().outcome = Outcome::proposed;
    }
    mended_.resize(untried);
    plan_ = ran;
    std::rotate(failures.begin(), failure, failure + 1);
    return false;
  }
  return true;
}

Report Mender::check() {
  repair_proven(Depth::compile);
  for (auto& each : mended_) each.repair.outcome = Outcome::proposed;
  return report({}, std::none_of(open_.begin(), open_.end(), std::mem_fn(&Finding::is_error)));
}

Report Mender::build(const std::function<Attempt(const Plan&)>& execute, const Lessons& known) {
  repair_proven(Depth::preprocess);
  for (auto lesson : known) {
    const auto step = lesson.finding.step;
    const bool is_same_command = !step || (*step < plan_.steps.size() &&
                                           render(plan_.steps[*step].command) == lesson.command);
    if (is_same_command && try_repair(lesson, true)) repair_proven(Depth::preprocess);
  }
  std::string log;
  for (std::size_t number = 1;; ++number) {
    if (std::any_of(open_.begin(), open_.end(), std::mem_fn(&Finding::blocks))) {
      auto blocked = report({}, false);
      blocked.log = log;
      return blocked;
    }
    const auto attempt = execute(plan_);
    log += (number == 1 ? "" : formatted("\ntorchmend: attempt {}\n", number)) + attempt.log;
    if (attempt.failures.empty()) return report_on_success();
    auto failures = read_failures(attempt);
    if (repair_failures(failures, number < kSpareAttempts + plan_.steps.size())) {
      repair_proven(Depth::preprocess);
      continue;
    }
    for (const auto& failure : failures) failed_inputs_.add_inputs_of(failure.inputs);
    const auto failed_step = failures.front().finding.step;
    const auto count = failures.size();
    blame_repairs(failures);
    auto failed = report(failures, false);
    failed.log = log;
    failed.first_error = failures.front().finding.diagnostic.evidence;
    for (const auto& failure : attempt.failures) {
      if (failure.step != failed_step || failures.size() != count) continue;
      failed.failed_at_load = failure.at_load;
      if (auto line = first_error_line(failure.text); !line.empty()) {
        failed.first_error = std::move(line);
      }
    }
    return failed;
  }
}

Manifest Mender::failed_inputs() const {
  auto inputs = failed_inputs_;
  for (const auto& each : mended_) inputs.add_inputs_of(each.lesson.inputs);
  return inputs;
}

Lessons Mender::lessons() const {
  Lessons learned;
  for (const auto& each : mended_) {
    if (each.was_run) learned.push_back(each.lesson);
  }
  return learned;
}

}  // namespace torchmend
