#include "diagnose/text/canonical.hpp"

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

struct Spelling {
  std::string_view written;
  char meant;
};

constexpr Spelling kSpellings[] = {
    {"‘", '`'},    {"’", '`'},      {"“", '`'},     {"”", '`'},      {"„", '`'},
    {"‚", '`'},    {"«", '`'},      {"»", '`'},     {"「", '`'},     {"」", '`'},
    {"：", ':'},   {"（", '('},     {"）", ')'},    {"，", ','},     {"'", '`'},
    {"\"", '`'},   {"&quot;", '`'}, {"&#39;", '`'}, {"&#x27;", '`'}, {"&lt;", '<'},
    {"&gt;", '>'}, {"&amp;", '&'},  {"\\\"", '`'},  {"\\'", '`'},    {"\\\\", '\\'},
};

bool may_start_spelling(char c) {
  return c == '\'' || c == '"' || c == '&' || c == '\\' || static_cast<unsigned char>(c) >= 0xC2;
}

Spelling first_spelling(std::string_view text) {
  if (may_start_spelling(text.front())) {
    for (const auto& spelling : kSpellings) {
      if (starts_with(text, spelling.written)) return spelling;
    }
  }
  const bool is_blank = static_cast<unsigned char>(text.front()) <= ' ';
  return {text.substr(0, 1), is_blank ? ' ' : text.front()};
}

std::string without_aliases(std::string_view text) {
  constexpr std::string_view kAka = "aka `";
  std::string result;
  for (auto at = text.find(kAka); at != std::string_view::npos; at = text.find(kAka)) {
    const auto lead = text.substr(0, at);
    const auto type = before(text.substr(at + kAka.size()), "`");
    const auto type_end = at + kAka.size() + type.size();
    const auto alias = ends_with_any(lead, {"` (", "` {"}) && at > 3 ? text.rfind('`', at - 4)
                                                                     : std::string_view::npos;
    if (alias == std::string_view::npos || !starts_with_any(text.substr(type_end), {"`)", "`}"})) {
      result += text.substr(0, at + kAka.size());
      text.remove_prefix(at + kAka.size());
      continue;
    }
    result.append(text.substr(0, alias + 1)).append(type).append("`");
    text.remove_prefix(type_end + 2);
  }
  return result.append(text);
}

}  // namespace

std::string canonical(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    auto [written, meant] = first_spelling(text);
    text.remove_prefix(written.size());
    const char previous = result.empty() ? ' ' : result.back();
    const bool is_inside_word = is_alpha(previous) && !text.empty() && is_alpha(text.front());
    if (is_inside_word && (written == "'" || written == "’")) meant = '\'';
    if (meant != ' ' || previous != ' ') result += meant;
  }
  if (ends_with(result, " ")) result.pop_back();
  return contains(result, "aka `") ? without_aliases(result) : result;
}

}  // namespace torchmend::logs
