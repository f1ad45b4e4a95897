// Merges repeated clues and puts the root cause first. The first error in a log is often not the
// cause: a full disk, for example, outranks any compile error. Only a bounded number of clues is
// kept, however long the log is.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "diagnose/advice/log_facts.hpp"
#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

class Ranking {
 public:
  // `step` tells apart the commands of one log.
  void add(Clue clue, std::size_t step);
  Diagnostics ranked(bool saw_failure, const LogFacts& facts) const;

 private:
  bool has_room_for(const Diagnostic& diagnostic) const;
  void keep(Clue clue);
  void blame_half_macros(std::size_t step);

  std::vector<Clue> clues_;
  // The last step whose compiler or C++ standard cannot read the libraries' headers. Its further
  // errors inside those headers are consequences, and are dropped.
  std::optional<std::size_t> unfit_step_;
  std::optional<std::size_t> half_step_;  // the last step that hit one of the half macros
};

}  // namespace torchmend::logs
