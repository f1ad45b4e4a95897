#include "diagnose/text/phrase_index.hpp"

#include <algorithm>
#include <stdexcept>

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::uint8_t kIgnored = 0;
constexpr std::uint16_t kEndsPhrase = 0x8000;
// Longer phrases are cut, which keeps the table in the processor's cache.
constexpr std::size_t kLongestPhrase = 24;
constexpr std::size_t kShortText = 1024;

constexpr std::array<std::uint8_t, 256> classify_bytes() {
  constexpr std::string_view kPunctuation = ":/-_#|[]().=+,";
  std::array<std::uint8_t, 256> classes{};
  for (std::size_t byte = 0; byte < classes.size(); ++byte) {
    const auto mark = kPunctuation.find(static_cast<char>(byte));
    std::size_t group = 1;
    if (byte <= ' ' || byte == '"' || byte == '\'' || byte == '`') group = kIgnored;
    if (byte >= '0' && byte <= '9') group = 2;
    if ((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z') group = 3 + (byte | 0x20U) - 'a';
    if (mark != std::string_view::npos) group = 29 + mark;
    if (byte >= 0x80) group = 48 + byte % 16;
    classes[byte] = static_cast<std::uint8_t>(group);
  }
  return classes;
}

constexpr auto kClassOf = classify_bytes();

std::uint8_t class_of(char c) {
  return kClassOf[static_cast<unsigned char>(c)];
}

std::size_t begin_of(std::string_view text, std::size_t end, std::size_t length) {
  while (length > 0 && end > 0) {
    if (class_of(text[--end]) != kIgnored) --length;
  }
  return end;
}

}  // namespace

PhraseIndex::PhraseIndex(const std::vector<std::string_view>& phrases) : next_(1), ending_at_(1) {
  for (const auto phrase : phrases) insert(phrase);
  if (next_.size() >= kEndsPhrase) throw std::logic_error("too many phrases for one index");
  link_failures();
}

void PhraseIndex::insert(std::string_view phrase) {
  std::size_t state = 0;
  std::size_t length = 0;
  for (const char c : phrase) {
    if (class_of(c) == kIgnored || length == kLongestPhrase) continue;
    if (next_[state][class_of(c)] == 0) {
      next_[state][class_of(c)] = static_cast<std::uint16_t>(next_.size());
      next_.emplace_back();
      ending_at_.emplace_back();
    }
    state = next_[state][class_of(c)];
    ++length;
  }
  if (length == 0) throw std::logic_error("a phrase must have a letter");
  ending_at_[state].push_back(static_cast<std::uint16_t>(lengths_.size()));
  lengths_.push_back(length);
}

void PhraseIndex::link_failures() {
  std::vector<std::uint16_t> fallback(next_.size());
  std::vector<std::uint16_t> queue{0};
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const auto state = queue[head];
    for (std::size_t group = 1; group < kClasses; ++group) {
      const std::uint16_t shorter = state == 0 ? 0 : next_[fallback[state]][group];
      auto& target = next_[state][group];
      if (target == 0) {
        target = shorter;
        continue;
      }
      fallback[target] = shorter & (kEndsPhrase - 1U);
      const auto& inherited = ending_at_[fallback[target]];
      ending_at_[target].insert(ending_at_[target].end(), inherited.begin(), inherited.end());
      queue.push_back(target);
      if (!ending_at_[target].empty()) target |= kEndsPhrase;
    }
    next_[state][kIgnored] = state;
  }
}

inline std::size_t PhraseIndex::advance(std::size_t state, std::string_view text, std::size_t at,
                                        Hits& hits) const {
  state = next_[state][class_of(text[at])];
  return state < kEndsPhrase ? state : report(state - kEndsPhrase, text, at + 1, hits);
}

std::size_t PhraseIndex::report(std::size_t state, std::string_view text, std::size_t end,
                                Hits& hits) const {
  for (const auto phrase : ending_at_[state]) {
    hits.push_back({phrase, begin_of(text, end, lengths_[phrase]), end});
  }
  return state;
}

std::size_t PhraseIndex::state_at(std::string_view text, std::size_t end) const {
  std::size_t state = 0;
  for (auto at = begin_of(text, end, kLongestPhrase); at < end; ++at) {
    state = next_[state][class_of(text[at])] & (kEndsPhrase - 1U);
  }
  return state;
}

// Each table lookup depends on the previous one, which stalls the processor. So a long text is
// split into four parts that are scanned in one interleaved loop.
PhraseIndex::Hits PhraseIndex::find_all(std::string_view text) const {
  const auto part = text.size() < kShortText ? 0 : text.size() / 4;
  std::array<Hits, 4> hits;
  std::size_t first = 0;
  auto second = state_at(text, part);
  auto third = state_at(text, 2 * part);
  auto last = state_at(text, 3 * part);
  for (std::size_t at = 0; at < part; ++at) {
    first = advance(first, text, at, hits[0]);
    second = advance(second, text, part + at, hits[1]);
    third = advance(third, text, 2 * part + at, hits[2]);
    last = advance(last, text, 3 * part + at, hits[3]);
  }
  for (auto at = 4 * part; at < text.size(); ++at) last = advance(last, text, at, hits[3]);
  if (part == 0) return std::move(hits[3]);
  for (std::size_t lane = 1; lane < hits.size(); ++lane) append(hits[0], hits[lane]);
  return std::move(hits[0]);
}

std::vector<std::size_t> PhraseIndex::phrases_in(std::string_view text) const {
  std::vector<std::size_t> phrases;
  for (const auto& hit : find_all(text)) phrases.push_back(hit.phrase);
  std::sort(phrases.begin(), phrases.end());
  phrases.erase(std::unique(phrases.begin(), phrases.end()), phrases.end());
  return phrases;
}

}  // namespace torchmend::logs
