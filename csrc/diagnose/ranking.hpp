// Folds repeats and puts the root cause first. Keeps a bounded number of clues.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

class Ranking {
 public:
  // `step` tells apart the commands of one log.
  void add(Clue clue, std::size_t step);
  Diagnostics ranked(bool saw_failure) const;

 private:
  bool has_room_for(const Diagnostic& diagnostic) const;
  void keep(Clue clue);
  void settle_doubts(std::size_t step);

  std::vector<Clue> clues_;
  // The step whose compiler, or its standard, does not fit the headers that it reads.
  std::optional<std::size_t> unfit_step_;
  std::optional<std::size_t> half_step_;  // the last step that hit one of the half macros
};

}  // namespace torchmend::logs
