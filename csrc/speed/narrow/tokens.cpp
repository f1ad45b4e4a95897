#include "speed/narrow/tokens.hpp"

#include <limits>

#include "util/text.hpp"

namespace torchmend {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_word_char(char c) {
  return is_identifier_char(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t end_of_word(std::string_view text, std::size_t at) {
  while (at < text.size() && is_word_char(text[at])) ++at;
  return at;
}

std::size_t end_of_number(std::string_view text, std::size_t at) {
  for (at = end_of_word(text, at); at + 1 < text.size(); at = end_of_word(text, at + 1)) {
    const bool is_separator = text[at] == '\'' && is_word_char(text[at + 1]);
    if (!is_separator && text[at] != '.') break;
  }
  return at;
}

std::size_t end_of_literal(std::string_view text, std::size_t at) {
  for (auto i = at + 1; i < text.size() && text[i] != '\n'; i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[at]) return i + 1;
  }
  throw NeedsFullHeaders("a quote is left open");
}

std::size_t end_of_raw_string(std::string_view text, std::size_t quote) {
  const auto closer = ")" + std::string(before(text.substr(quote + 1, 17), "(")) + "\"";
  const auto end = text.find(closer, quote);
  if (end == kNowhere) throw NeedsFullHeaders("a raw string is left open");
  return end + closer.size();
}

// ">>" stays two tokens, as it may close two lists of template arguments.
std::size_t length_of_operator(std::string_view rest) {
  if (rest.size() < 2 || contains("(){}[];,", rest.substr(0, 1))) return 1;
  if (starts_with_any(rest, {"...", "<=>", "<<="})) return 3;
  if (starts_with(rest, "/*") || starts_with(rest, "//")) throw NeedsFullHeaders("it has comments");
  const bool is_comparison_or_update =
      rest[1] == '=' && contains("<>=!+-*/%&|^", rest.substr(0, 1));
  return is_comparison_or_update || starts_with_any(rest, {"::", "->", "<<", "&&", "||"}) ? 2 : 1;
}

// True for a pragma that must be kept or dropped together with the statement or function after it.
bool belongs_to_next(std::string_view directive) {
  return starts_with(directive, "#pragma ") &&
         starts_with_any(trim(after(directive, "#pragma")),
                         {"unroll", "nounroll", "GCC unroll", "GCC ivdep", "GCC novector",
                          "clang loop", "omp ", "nv_exec_check_disable", "hd_warning_disable"});
}

// True if `#pragma pack` has a name in it. clang expands a macro there only when it compiles, and
// in preprocessed text it would take the name for a label.
bool packs_by_name(std::string_view directive) {
  if (!starts_with(directive, "#pragma pack")) return false;
  const auto words = split(after(directive, "pack"), " \t(),");
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return !is_digit(word.front()) && !is_one_of(word, {"push", "pop"});
  });
}

}  // namespace

Tokens::Tokens(std::string_view text, const OriginOf& origin_of) : text_(text) {
  if (text.size() >= std::numeric_limits<Index>::max()) throw NeedsFullHeaders("it is too long");
  tokens_.reserve(text.size() / 4);
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const char c = text[at];
    if (is_space(c)) {
      end = at + 1;
    } else if (c == '#') {
      end = std::min(text.find('\n', at), text.size());
      read_directive(at, end, origin_of);
    } else if (is_digit(c)) {
      add(at, end = end_of_number(text, at));
    } else if (c == '"' || c == '\'') {
      add(at, end = end_of_literal(text, at));
    } else if (is_word_char(c)) {
      end = end_of_word(text, at);
      const auto word = text.substr(at, end - at);
      if (text.substr(end, 1) == "\"" && is_one_of(word, {"R", "LR", "uR", "UR", "u8R"})) {
        add(at, end = end_of_raw_string(text, end));
      } else {
        add(at, end, intern(word));
      }
    } else {
      add(at, end = at + length_of_operator(text.substr(at, 3)));
    }
  }
  if (!open_.empty()) throw NeedsFullHeaders("a bracket is left open");
  tokens_.push_back({static_cast<Index>(text.size())});
}

NameId Tokens::intern(std::string_view word) {
  return names_.try_emplace(word, static_cast<NameId>(name_count())).first->second;
}

NameId Tokens::find_name(std::string_view word) const {
  const auto found = names_.find(word);
  return found == names_.end() ? kNoName : found->second;
}

void Tokens::read_directive(std::size_t from, std::size_t to, const OriginOf& origin_of) {
  const auto line = text_.substr(from, to - from);
  directives_.push_back(line);
  if (starts_with(line, "# ") || starts_with(line, "#line ")) {
    const auto file = after(line, "\"");
    if (!file.empty()) origin_ = origin_of(file.substr(0, file.rfind('"')));
    return;
  }
  if (packs_by_name(line)) throw NeedsFullHeaders("it may pack by a macro");
  if (belongs_to_next(line)) add(from, to);
  if (starts_with_any(after(line, "#pragma "), {"GCC ", "clang ", "nv_diag", "diag_", "pack"}))
    return;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const auto end = end_of_word(line, at);
    if (end > at) pragma_names_.push_back(intern(line.substr(at, end - at)));
    at = end;
  }
}

void Tokens::add(std::size_t from, std::size_t to, NameId name) {
  const auto index = static_cast<Index>(tokens_.size());
  tokens_.push_back({static_cast<Index>(from), static_cast<Index>(to - from), name, 0, origin_});
  const char c = text_[from];
  if (c == '(' || c == '[' || c == '{') open_.push_back(index);
  if (c != ')' && c != ']' && c != '}') return;
  const char opener = c == ')' ? '(' : c == ']' ? '[' : '{';
  if (open_.empty() || text_[tokens_[open_.back()].offset] != opener) {
    throw NeedsFullHeaders("its brackets do not pair up");
  }
  tokens_[open_.back()].partner = index;
  open_.pop_back();
}

}  // namespace torchmend
