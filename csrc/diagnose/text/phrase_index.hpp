// Finds many phrases in one pass over a text, with an Aho-Corasick automaton. It is a filter that
// keeps the cost of reading a log independent of the number of rules: it may report false hits,
// which the caller must check.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace torchmend::logs {

// Case, white space and ASCII quotes are ignored, so a phrase is found across a line break. All
// digits count as one, and so do some other bytes: a hit is a candidate, to be checked.
class PhraseIndex {
 public:
  struct Hit {
    std::size_t phrase;  // its position in the constructor's list
    std::size_t begin;
    std::size_t end;
  };

  using Hits = std::vector<Hit>;

  explicit PhraseIndex(const std::vector<std::string_view>& phrases);

  // The hits are sorted by where they end.
  Hits find_all(std::string_view text) const;
  // The phrases that occur, each once, in the order of the constructor's list.
  std::vector<std::size_t> phrases_in(std::string_view text) const;

 private:
  static constexpr std::size_t kClasses = 64;
  using Row = std::array<std::uint16_t, kClasses>;

  void insert(std::string_view phrase);
  void link_failures();
  std::size_t state_at(std::string_view text, std::size_t end) const;
  std::size_t advance(std::size_t state, std::string_view text, std::size_t at, Hits& hits) const;
  std::size_t report(std::size_t state, std::string_view text, std::size_t end, Hits& hits) const;

  std::vector<Row> next_;
  std::vector<std::vector<std::uint16_t>> ending_at_;
  std::vector<std::size_t> lengths_;
};

}  // namespace torchmend::logs
