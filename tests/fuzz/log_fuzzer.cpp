// Any bytes may be a log. Chance would never spell a tool's phrase, so the mutator splices them in.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

#include "diagnose/diagnose.hpp"
#include "diagnose/parse/heads.hpp"
#include "diagnose/rules/rule_book.hpp"
#include "diagnose/text/translations.hpp"

namespace {

using namespace torchmend;

const std::vector<std::string_view>& known_phrases() {
  static const auto all = [] {
    auto phrases = logs::rule_phrases();
    append(phrases, logs::translated_phrases());
    for (int weight = 0; weight < 4; ++weight) {
      append(phrases, logs::head_markers());
      append(phrases,
             {"\n", " ", "'", "\"", ": ", "k.cu(1): error: ", "k.h:1:2: error: ", "\x1B[0m"});
      for (const auto code : all_codes()) phrases.push_back(reference_of(code).example);
    }
    return phrases;
  }();
  return all;
}

void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer sets these names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t limit);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t limit, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 3 != 0) return LLVMFuzzerMutate(data, size, limit);
  std::string log(data, data + size);
  const auto at = random() % 2 == 0 ? size : random() % (size + 1);
  log.insert(at, known_phrases()[random() % known_phrases().size()]);
  log.resize(std::min(log.size(), limit));
  std::copy(log.begin(), log.end(), data);
  return log.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string log(data, data + size);
  for (const auto& diagnostic : diagnose(log, LogOrigin::pasted)) {
    require(diagnostic.code != Code::unknown);
    require(!diagnostic.message.empty() && !contains(diagnostic.message, "\n"));
    require(!diagnostic.evidence.empty());
    require(!diagnostic.help.empty() || diagnostic.code == Code::source_error);
    require(diagnostic.snippet.empty() || contains(after(diagnostic.snippet, "\n"), "^"));
  }
  first_error_line(log);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
