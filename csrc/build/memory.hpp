// Failures that only a run can show, remembered so that the next process repairs them up front.
// They are kept under the machine's fingerprint, and so are forgotten when it changes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"
#include "util/records.hpp"

namespace torchmend {

struct Lesson {
  Finding finding;
  Diagnostics errors;  // all that its step reported, the finding's own first
};

using Lessons = std::vector<Lesson>;

class Memory {
 public:
  Memory(Machine& machine, const Plan& captured, const Records& plan_facts);

  Lessons recall() const;
  // A lesson about a file's code holds only while `inputs_of` its step stay as they are.
  void keep(const Lessons& lessons, const std::function<Records(std::size_t)>& inputs_of) const;

 private:
  Machine& machine_;
  std::string directory_;
  std::string key_;
};

}  // namespace torchmend
