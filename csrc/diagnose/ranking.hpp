// Merges repeated clues and puts the root cause first. The first error in a log is often not the
// cause: a full disk, for example, outranks any compile error. Only a bounded number of clues is
// kept, however long the log is.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "diagnose/advice/log_facts.hpp"
#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

class Ranking {
 public:
  // With `first_error_leads`, no later compile error of a command outranks its first.
  explicit Ranking(bool first_error_leads) : first_error_leads_(first_error_leads) {}

  // `step` is the number of the command in whose output the clue was found.
  void add(Clue clue, std::size_t step);
  Diagnostics ranked(bool saw_failure, const LogFacts& facts) const;

 private:
  // What the current command has shown so far.
  struct Step {
    std::size_t number = 0;
    std::optional<Tier> first;  // of its first compile error
    // After either of these, further errors inside headers are consequences, and are dropped.
    bool has_mistake = false;      // that first error is the user's
    bool has_unfit_tools = false;  // its compiler or C++ standard cannot read the headers
    bool has_half_error = false;
  };

  bool has_room_for(Code code) const;
  void keep(Clue clue);
  void blame_half_macros(std::size_t step);

  bool first_error_leads_;
  std::vector<Clue> clues_;
  std::map<Code, std::size_t> counts_;
  Step step_;
};

}  // namespace torchmend::logs
