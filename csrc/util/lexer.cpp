#include "util/lexer.hpp"

#include "util/text.hpp"

namespace torchmend {
namespace {

using Kind = LexemeKind;

bool is_word_char(char c) {
  return is_identifier_char(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t splice_length(std::string_view text) {
  return starts_with(text, "\\\n") ? 2 : starts_with(text, "\\\r\n") ? 3 : 0;
}

std::size_t line_comment_length(std::string_view text) {
  auto end = text.find('\n');
  while (end < text.size() && ends_with_any(text.substr(0, end), {"\\", "\\\r"})) {
    end = text.find('\n', end + 1);
  }
  return std::min(end, text.size());
}

std::size_t number_length(std::string_view text) {
  auto at = end_of_word(text, 0);
  while (at + 1 < text.size() &&
         (text[at] == '.' || (text[at] == '\'' && is_word_char(text[at + 1])))) {
    at = end_of_word(text, at + 1);
  }
  return at;
}

Lexeme quoted(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '\n') {
    if (text[at] == text[0]) return {Kind::literal, at + 1};
    at += text[at] == '\\' ? std::max<std::size_t>(splice_length(text.substr(at)), 2) : 1;
  }
  return {Kind::open_literal, std::min(at, text.size())};
}

Lexeme word_or_raw_string(std::string_view text) {
  const auto end = end_of_word(text, 0);
  if (end == text.size() || text[end] != '"' ||
      !is_one_of(text.substr(0, end), {"R", "LR", "uR", "UR", "u8R"})) {
    return {Kind::word, end};
  }
  const auto closer = ")" + std::string(before(text.substr(end + 1, 17), "(")) + "\"";
  const auto close = text.find(closer, end);
  if (close == std::string_view::npos) return {Kind::open_literal, before(text, "\n").size()};
  return {Kind::literal, close + closer.size()};
}

std::size_t punctuator_length(std::string_view text) {
  if (text.size() < 2 || !has(std::string_view(".=<:>&|#"), text[1])) return 1;
  if (starts_with_any(text, {"...", "<=>", "<<="})) return 3;
  if (text[1] == '=') return has(std::string_view("<>=!+-*/%&|^"), text[0]) ? 2 : 1;
  return starts_with_any(text, {"::", "->", "<<", "&&", "||", "##"}) ? 2 : 1;
}

}  // namespace

Lexeme first_lexeme(std::string_view text) {
  const char c = text.front();
  if (c == '\n') return {Kind::newline, 1};
  if (is_space(c)) return {Kind::blank, 1};
  if (is_digit(c)) return {Kind::number, number_length(text)};
  if (is_word_char(c)) return word_or_raw_string(text);
  if (c == '"' || c == '\'') return quoted(text);
  if (const auto length = splice_length(text)) return {Kind::blank, length};
  if (starts_with(text, "//")) return {Kind::comment, line_comment_length(text)};
  if (starts_with(text, "/*")) {
    return {Kind::comment, std::min(text.find("*/", 2), text.size() - 2) + 2};
  }
  return {Kind::punctuator, punctuator_length(text)};
}

std::size_t end_of_word(std::string_view text, std::size_t at) {
  while (at < text.size() && is_word_char(text[at])) ++at;
  return at;
}

std::size_t start_of_text(std::string_view text) {
  return starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
}

}  // namespace torchmend
