// The loop: check, repair what is proven, run, diagnose, repair, run again.
#pragma once

#include <functional>
#include <vector>

#include "build/memory.hpp"
#include "build/runner.hpp"
#include "model/report.hpp"
#include "preflight/preflight.hpp"
#include "repair/repair.hpp"

namespace torchmend {

class Mender {
 public:
  Mender(const Request& request, Machine& machine, Plan plan)
      : request_(request), machine_(machine), plan_(std::move(plan)) {}

  // Runs nothing: repairs are only proposed.
  Report check();
  // Ends on success, an unknown cause, a cause that outlives its repair, or the attempt limit.
  Report build(const std::function<Attempt(const Plan&)>& execute, const Lessons& known = {});

  const Plan& plan() const { return plan_; }
  // The failures of this build that a repair overcame.
  Lessons lessons() const;
  // What all failures so far were caused by. Once that changes, they may no longer occur.
  Manifest failed_inputs() const;
  // The report as it will be if the attempt in progress succeeds.
  Report report_on_success() const;

 private:
  struct Mended {
    Lesson lesson;
    Repair repair;
    bool was_run = false;  // a run showed the failure; the preflight would not
    bool may_break = false;
    Plan before;
  };

  bool try_repair(Lesson& lesson, bool was_run);
  void repair_proven(Depth depth);
  Lessons read_failures(const Attempt& attempt);
  bool repair_failures(Lessons& failures, bool may_retry);
  void blame_repairs(Lessons& failures);
  Report report(const Lessons& failures, bool ok) const;

  const Request& request_;
  Machine& machine_;
  Plan plan_;
  Findings open_;  // what the last preflight found and nothing repaired
  std::vector<Mended> mended_;
  Manifest failed_inputs_;
  Repairs offered_;  // possible, but not allowed by the settings
};

}  // namespace torchmend
