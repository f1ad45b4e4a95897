// Finds in one pass the places in a log that the parser must look at: message heads, compiler flags
// and the rules' phrases. The parser skips all other text, which keeps large logs fast.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "diagnose/parse/heads.hpp"
#include "diagnose/text/phrase_index.hpp"

namespace torchmend::logs {

enum class Sign { head, flag, phrase };

struct Landmark {
  Sign sign;
  std::size_t at;
};

struct Scan {
  std::vector<Head> heads;
  std::vector<Landmark> landmarks;  // in order; those of Sign::head match `heads` one to one
};

class Scanner {
 public:
  // A line that holds one of `phrases` becomes a record even if it has no "error:".
  explicit Scanner(const std::vector<std::string_view>& phrases);

  Scan scan(std::string_view text) const;

 private:
  std::size_t marker_count_;
  PhraseIndex index_;
};

}  // namespace torchmend::logs
