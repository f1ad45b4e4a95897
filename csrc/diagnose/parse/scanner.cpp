#include "diagnose/parse/scanner.hpp"

#include <iterator>

#include "diagnose/text/translations.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kLongestCodeLine = 400;

// A line that holds one of these is a compiler's command, or a part of one.
constexpr std::string_view kFlags[] = {"-std=c++",  "-std=gnu++", "/std:c++",   "arch=compute_",
                                       "-arch=sm_", "nvcc -",     "__CUDA_NO_", "-shared"};

std::vector<std::string_view> all_phrases(const std::vector<std::string_view>& rule_phrases) {
  auto phrases = head_markers();
  phrases.insert(phrases.end(), std::begin(kFlags), std::end(kFlags));
  append(phrases, rule_phrases);
  append(phrases, translated_phrases());
  return phrases;
}

bool has_place(const Head& head, std::string_view text) {
  return parse_location(text.substr(head.origin.begin, head.origin.end - head.origin.begin)).line >
         0;
}

// A warning may show a line of code whose string literal reads like an error.
bool is_inside_code(const Head& head, std::string_view text, Span line) {
  return head.origin.begin > line.begin && line.end - line.begin < kLongestCodeLine &&
         is_underlined(text, line) && !has_place(head, text);
}

// Heads overlap in "ld: error:" and "error: #error:", where only one message starts.
void add_head(std::vector<Head>& heads, const Head& head, std::string_view text, Span line) {
  if (heads.empty()) return heads.push_back(head);
  Head& last = heads.back();
  const auto begin = head.origin.begin;
  if (begin == last.origin.begin) {
    if (last.tone == Tone::plain) last = head;
    return;
  }
  if (begin < last.message_begin) return;
  if (last.origin.begin >= line.begin) {
    const bool is_severity = head.tone == Tone::error || head.tone == Tone::warning;
    const bool is_nested = last.tone == Tone::error || last.tone == Tone::warning;
    if (is_severity && is_nested && begin <= last.message_begin + 2 && !has_place(head, text)) {
      return;
    }
  }
  heads.push_back(head);
}

}  // namespace

Scanner::Scanner(const std::vector<std::string_view>& phrases)
    : marker_count_(head_markers().size()), index_(all_phrases(phrases)) {}

Scan Scanner::scan(std::string_view text) const {
  Scan scan;
  Lines lines(text);
  for (const auto& hit : index_.find_all(text)) {
    if (hit.phrase >= marker_count_) {
      const bool is_flag = hit.phrase < marker_count_ + std::size(kFlags);
      scan.landmarks.push_back({is_flag ? Sign::flag : Sign::phrase, hit.begin});
      continue;
    }
    const auto line = lines.around(hit.begin);
    const auto head = read_head(text, hit.phrase, {hit.begin, hit.end}, line);
    if (head && !is_inside_code(*head, text, line)) add_head(scan.heads, *head, text, line);
  }
  for (const auto& head : scan.heads) scan.landmarks.push_back({Sign::head, head.origin.begin});
  std::sort(scan.landmarks.begin(), scan.landmarks.end(), [](const Landmark& a, const Landmark& b) {
    return a.at != b.at ? a.at < b.at : a.sign < b.sign;
  });
  return scan;
}

}  // namespace torchmend::logs
