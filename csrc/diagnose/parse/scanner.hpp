// Finds, in one pass, all the places in a text that deserve a closer look.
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
  // `phrases` are those that make a line worth a record although it has no "error:".
  explicit Scanner(const std::vector<std::string_view>& phrases);

  Scan scan(std::string_view text) const;

 private:
  std::size_t marker_count_;
  PhraseIndex index_;
};

}  // namespace torchmend::logs
