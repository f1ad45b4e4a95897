// The one loop that decides to try again: check the work, fix what the checks prove, run it,
// diagnose a failure, choose a fix for that, and run again.
//
// It runs nothing itself. A front end asks for the next plan, runs it in its own way, and says what
// came of it:
//
//   for (loop.start(); loop.next_plan() != nullptr;) loop.observe(run(*loop.next_plan()));
//
// It always ends: on success, an unknown cause, a cause that outlives its fix, or the attempt
// limit. A download counts as an attempt.
#pragma once

#include <functional>
#include <vector>

#include "engine/attempt.hpp"
#include "engine/failure_cache.hpp"
#include "model/report.hpp"
#include "preflight/preflight.hpp"
#include "repair/choice.hpp"

namespace torchmend {

// What the loop must know of one kind of work. None of these functions changes anything.
struct FrontEnd {
  std::function<Tools(const CheckInput&, const Finding&)> tools;
  std::function<Change(const Case&, const Fix&)> apply;
  Findings (*check)(const CheckInput&) = nullptr;  // null for work that starts from a failure
};

// For work whose tools are the same for every cause.
inline auto given_tools(const Tools& tools) {
  return [tools](const CheckInput& /*input*/, const Finding& /*finding*/) { return tools; };
}

class RepairLoop {
 public:
  RepairLoop(const Request& request, Machine& machine, Plan plan, FrontEnd front_end)
      : request_(request),
        machine_(machine),
        front_end_(std::move(front_end)),
        plan_(std::move(plan)) {}

  // For a plan that will not run: repairs what the checks prove, and reports what is left.
  Report check(Depth depth);

  // Repairs what the checks prove, and what an earlier build of the same inputs ran into.
  void start(const KnownFailures& earlier = {});
  // Null once the loop has ended.
  const Plan* next_plan() const { return result_ ? nullptr : &plan_; }
  void observe(const Attempt& attempt);
  // Whether observe() would throw the attempt away, and ask for the same plan again.
  bool would_repeat(const Attempt& attempt) const;

  const Plan& plan() const { return plan_; }
  // Null if none has been applied.
  const Fix* last_fix() const { return applied_.empty() ? nullptr : &applied_.back().fix; }
  // Before the end, the report as it will be if the attempt in progress succeeds.
  Report report() const { return result_ ? *result_ : report_on(causes({}, true), true); }
  // The failures of this build that a repair has answered.
  KnownFailures repaired_failures() const;
  // The inputs of all failures so far. Once one of them changes, the failures may no longer occur.
  Manifest failed_inputs() const;

 private:
  struct Remedy {
    Fix fix;
    Change change;
  };
  struct AppliedRepair {
    KnownFailure known;
    Fix fix;
    Repair repair;
    Plan before;
    bool was_run = false;     // a run showed the failure; the checks would not
    bool is_untried = false;  // its step has not run since, so nothing shows that it helps

    bool is_silent() const { return fix.as<UseFullHeaders>() != nullptr; }
  };

  std::optional<Remedy> choose(KnownFailure& known) const;
  bool try_repair(KnownFailure& known, bool may_apply, bool was_run);
  void undo_repairs_from(std::size_t first);
  void repair_proven();
  bool repair_flaws(const Attempt& attempt, bool may_retry);
  KnownFailures read_failures(const Attempt& attempt);
  bool repair_failures(KnownFailures& failures, bool may_retry);
  void end_if_blocked();
  bool fail_or_start_over(const KnownFailures& causes, bool may_retry);

  // These write the report, and are in loop_report.cpp.
  void give_up_on_repairs_of(const KnownFailure& failure);
  void note_steps_that_ran(const Attempt& attempt);
  void end_in_failure(const Attempt& attempt, KnownFailures failures);
  void blame_repairs(KnownFailures& failures);
  Outcome outcome_of(const AppliedRepair& applied, bool ok) const;
  KnownFailures causes(const KnownFailures& failures, bool ok) const;
  Report report_on(const KnownFailures& causes, bool ok) const;

  const Request& request_;
  Machine& machine_;
  const FrontEnd front_end_;
  Plan plan_;
  Depth depth_ = Depth::preprocess;
  bool is_only_check_ = false;
  KnownFailures open_;   // what the last checks found and nothing repaired
  KnownFailures flaws_;  // those of the last attempt that stay
  std::vector<AppliedRepair> applied_;
  Repairs offered_;  // possible, but not allowed by the settings
  // The number of repairs with which the work had a result, though a flawed one.
  std::optional<std::size_t> flawed_success_;
  std::string withdrawn_;  // a note on the repair that has failed since, and was taken back
  Findings fetched_for_;
  Manifest failed_inputs_;
  std::size_t attempts_ = 0;
  std::map<Disturbance, int> repeats_;
  std::string log_;
  std::optional<Report> result_;
};

struct Answer {
  std::optional<Fix> fix;  // the caller applies it
  Report report;
};

// For work that has no commands, such as a look-up of a tool or a Python process. The caller tries
// again if the answer has a fix.
Answer answer(Machine& machine, const Attempt& attempt, FrontEnd front_end);
Answer answer(Machine& machine, const Diagnostic& cause, FrontEnd front_end);

}  // namespace torchmend
