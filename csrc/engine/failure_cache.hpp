// Failures that only a run can show, remembered so that the next process repairs them up front.
// They are kept under the machine's fingerprint, and so are forgotten when it changes. Each holds
// only for the command and the files that failed.
#pragma once

#include <string>
#include <vector>

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "toolchain/machine.hpp"
#include "util/rows.hpp"

namespace torchmend {

struct KnownFailure {
  Finding finding;
  Diagnostics errors;  // all that its step reported, the finding's own first
  Manifest inputs;
  std::string command;  // of that step, when it failed
};

using KnownFailures = std::vector<KnownFailure>;

class FailureCache {
 public:
  FailureCache(Machine& machine, const Plan& captured, const Rows& plan_facts);

  KnownFailures recall() const;
  void keep(const KnownFailures& known_failures) const;

 private:
  Machine& machine_;
  std::string directory_;
  std::string key_;
};

}  // namespace torchmend
