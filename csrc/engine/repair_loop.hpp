// The loop that every front end drives: check the plan, repair what the checks prove, run it,
// diagnose a failure, repair that, and run again.
//
// It knows plans, diagnostics and repairs, and runs nothing itself. A front end asks for the next
// plan, runs it in its own way, and says what came of it:
//
//   while (const auto* plan = loop.next_plan()) loop.observe(run(*plan));
//
// It ends on success, an unknown cause, a cause that outlives its repair, or the attempt limit.
#pragma once

#include <vector>

#include "engine/attempt.hpp"
#include "engine/failure_cache.hpp"
#include "model/report.hpp"
#include "preflight/preflight.hpp"
#include "repair/repair.hpp"

namespace torchmend {

class RepairLoop {
 public:
  using Checks = Findings (*)(const CheckInput&);
  using Remedies = std::optional<Remedy> (*)(const Case&);

  RepairLoop(const Request& request, Machine& machine, Plan plan, Checks checks = preflight,
             Remedies remedies = find_remedy)
      : request_(request),
        machine_(machine),
        plan_(std::move(plan)),
        checks_(checks),
        remedies_(remedies) {}

  // For a plan that will not run: repairs what the checks prove, and reports what is left.
  Report check(Depth depth);

  // Repairs what the checks prove, and what an earlier build of the same inputs ran into.
  void start(const KnownFailures& earlier = {});
  // Null once the loop has ended.
  const Plan* next_plan() const { return result_ ? nullptr : &plan_; }
  void observe(const Attempt& attempt);
  // Whether a repair that the settings allow would answer this cause. If not, adds why to it.
  bool can_repair(Diagnostic& cause);

  const Plan& plan() const { return plan_; }
  // Before the end, the report as it will be if the attempt in progress succeeds.
  Report report() const { return result_ ? *result_ : report_with({}, true); }
  // The failures of this build that a repair overcame.
  KnownFailures repaired_failures() const;
  // The inputs of all failures so far. Once one of them changes, the failures may no longer occur.
  Manifest failed_inputs() const;

 private:
  struct AppliedRepair {
    KnownFailure known;
    Repair repair;
    bool was_run = false;  // a run showed the failure; the checks would not
    bool may_break = false;
    Plan before;
    bool is_untried = false;  // its step has not run since, so nothing shows that it helps
  };

  bool try_repair(KnownFailure& known, bool was_run);
  void repair_proven(Depth depth);
  KnownFailures read_failures(const Attempt& attempt);
  bool repair_failures(KnownFailures& failures, bool may_retry);
  void give_up_on_repairs_of(const KnownFailure& failure);
  void note_steps_that_ran(const Attempt& attempt);
  void end_if_blocked();
  void end_in_failure(const Attempt& attempt, KnownFailures failures);
  void blame_repairs(KnownFailures& failures);
  Report report_with(const KnownFailures& failures, bool ok) const;

  const Request& request_;
  Machine& machine_;
  Plan plan_;
  Checks checks_;
  Remedies remedies_;
  Findings open_;  // what the last checks found and nothing repaired
  std::vector<AppliedRepair> applied_;
  Repairs offered_;  // possible, but not allowed by the settings
  Manifest failed_inputs_;
  std::size_t attempts_ = 0;
  std::string log_;
  std::optional<Report> result_;
};

}  // namespace torchmend
