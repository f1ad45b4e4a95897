// Remembers the failures that only running a build can reveal, so that the next process repairs
// them without failing first.
//
// A remembered failure must not cause a repair that a fresh build would not make. So it is keyed by
// the plan and a fingerprint of the machine, and applies only while the command and the files that
// failed are unchanged. An error at a line of a source follows from those alone, so a shared cache
// also keeps it for other users and machines.
#pragma once

#include <string>
#include <vector>

#include "cache/manifest.hpp"
#include "cache/relocation.hpp"
#include "model/plan.hpp"
#include "repair/advice.hpp"
#include "util/rows.hpp"

namespace torchmend {

struct KnownFailure {
  Finding finding;
  Diagnostics errors;  // all that its step reported, the finding's own first
  Manifest inputs;
  std::string command;           // of that step, when it failed; "" if any command would fail
  std::optional<Advice> advice;  // takes the place of the diagnostic's own help; not stored
};

using KnownFailures = std::vector<KnownFailure>;

class FailureCache {
 public:
  FailureCache(Machine& machine, const Plan& captured, const Rows& plan_facts,
               const std::string& project = "");

  KnownFailures recall() const;
  void keep(const KnownFailures& known_failures) const;

 private:
  struct Slot {
    Relocation relocation;
    std::string key;
    bool is_shared = false;
  };

  KnownFailures recall(const Slot& slot) const;

  Machine& machine_;
  std::string directory_;
  std::vector<Slot> slots_;
};

}  // namespace torchmend
