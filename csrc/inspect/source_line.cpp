#include "inspect/source_line.hpp"

#include "diagnose/text/snippet.hpp"
#include "util/lexer.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

using logs::Snippet;
using logs::Unit;

constexpr std::size_t kLongestCall = 16'000;
// So many equal characters around the caret, or a name so long, are no chance.
constexpr std::size_t kTellingRun = 8;
constexpr std::size_t kTellingName = 4;

// From the start of the line to the end of the text; empty if there is no such line.
std::string_view from_line(std::string_view text, int line) {
  text.remove_prefix(start_of_text(text));
  for (; line > 1 && !text.empty(); --line) text = after(text, "\n");
  return text;
}

// The first line, and those that close its parentheses.
std::string_view whole_call(std::string_view text) {
  int depth = 0;
  std::size_t at = 0;
  for (; at < std::min(text.size(), kLongestCall) && (text[at] != '\n' || depth > 0); ++at) {
    depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
  }
  return text.substr(0, std::max(at, before(text, "\n").size()));
}

// Text without its spaces, which the preprocessor changes.
struct Dense {
  explicit Dense(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (is_space(text[at])) continue;
      letters += text[at];
      offsets.push_back(at);
    }
  }
  // The number of letters before this offset of the text.
  std::size_t index_of(std::size_t offset) const {
    return static_cast<std::size_t>(std::lower_bound(offsets.begin(), offsets.end(), offset) -
                                    offsets.begin());
  }

  std::string letters;
  std::vector<std::size_t> offsets;
};

// Where `text` agrees for longest with what the compiler shows around its caret.
std::optional<Snippet> same_place_in(std::string_view text, const Snippet& shown) {
  const Dense ours(text);
  const Dense theirs(shown.code);
  if (theirs.letters.empty()) return std::nullopt;
  // A caret that follows a token is found by that token.
  const bool follows = shown.caret == shown.code.size() || is_space(shown.code[shown.caret]);
  const auto caret = std::max<std::size_t>(theirs.index_of(shown.caret), follows) - follows;
  const auto name = leading_identifier(shown.code.substr(shown.caret));
  std::optional<Snippet> best;
  std::size_t longest = 0;
  for (std::size_t at = 0; at < ours.letters.size(); ++at) {
    std::size_t left = 0;
    std::size_t right = 0;
    while (left < std::min(at, caret) &&
           ours.letters[at - left - 1] == theirs.letters[caret - left - 1]) {
      ++left;
    }
    while (at + right < ours.letters.size() && caret + right < theirs.letters.size() &&
           ours.letters[at + right] == theirs.letters[caret + right]) {
      ++right;
    }
    const auto run = left + right;
    const bool is_telling = run >= std::min(kTellingRun, theirs.letters.size()) ||
                            (!follows && name.size() >= kTellingName);
    if (right == 0 || (!follows && right < name.size()) || !is_telling || run <= longest) continue;
    longest = run;
    const auto offset = ours.offsets[at] + follows;
    const auto first = at - std::min(left, caret - std::min(caret, theirs.index_of(shown.begin)));
    const auto count = std::max(theirs.index_of(shown.end), caret + 1) - caret;
    const auto end = ours.offsets[at + std::min(right, count) - 1] + 1;
    best = {text, follows ? offset : ours.offsets[first], offset, end};
  }
  return best;
}

// With no column, the name that the error is about is marked, or else all of the line.
std::optional<Snippet> marked_anew(std::string_view line, const Diagnostic& error) {
  if (auto found = logs::marked_at_column(line, error.column, {Unit::cell, Unit::byte})) {
    return found;
  }
  if (trim(line).empty()) return std::nullopt;
  const auto& name = error.subject;
  const auto uses = is_identifier(name) ? find_identifier(line, name) : std::vector<std::size_t>{};
  if (!uses.empty()) return Snippet{line, uses.front(), uses.front(), uses.front() + name.size()};
  const auto begin = line.find_first_not_of(" \t");
  return Snippet{line, begin, begin, begin + trim(before(line, " //")).size()};
}

}  // namespace

void quote_source(std::string_view text, Diagnostic& error) {
  const auto rest = from_line(text, error.line);
  const auto line = before(before(rest, "\n"), "\r");
  if (error.snippet.empty()) {
    if (const auto snippet = marked_anew(line, error)) error.snippet = logs::drawn(*snippet);
    return;
  }
  const bool is_nvccs = error.column == 0;
  const auto code = before(error.snippet, "\n");
  const auto shown = logs::marked_by_row(code, after(error.snippet, "\n"), {Unit::cell});
  // The part of a long line that is left may stand in it more than once.
  const bool is_cut = starts_with(code, "...") || ends_with(code, "...");
  if (!shown || (is_cut && !is_nvccs)) return;
  const auto call = is_nvccs ? whole_call(rest) : line;
  const auto found = same_place_in(call, *shown);
  if (!found) {
    if (is_nvccs) error.notes.emplace_back("the line is shown with its macros expanded");
    return;
  }
  const auto lead = call.substr(0, found->caret);
  const auto start = lead.rfind('\n') + 1;
  const auto own_line = before(call.substr(start), "\n");
  error.line += static_cast<int>(std::count(lead.begin(), lead.end(), '\n'));
  error.snippet = logs::drawn({own_line, std::max(found->begin, start) - start,
                               found->caret - start, std::max(found->end, start) - start});
}

}  // namespace torchmend
