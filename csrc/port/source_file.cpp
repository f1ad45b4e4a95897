#include "port/source_file.hpp"

#include "port/edit.hpp"
#include "util/text.hpp"

namespace torchmend::port {
namespace {

constexpr auto kNowhere = std::string_view::npos;
// Bounds the search for a closer, which keeps the work linear in a file of open brackets.
constexpr std::size_t kLongestGroup = 20000;

std::size_t splice_length(std::string_view rest) {
  return starts_with(rest, "\\\n") ? 2 : starts_with(rest, "\\\r\n") ? 3 : 0;
}

// Of blanks, a splice or a comment; 0 at a newline or a token.
std::size_t gap_length(std::string_view rest) {
  if (rest.front() != '\n' && is_space(rest.front())) return 1;
  if (starts_with(rest, "/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  if (!starts_with(rest, "//")) return splice_length(rest);
  std::size_t at = 2;
  while (at < rest.size() && rest[at] != '\n') {
    at += std::max<std::size_t>(splice_length(rest.substr(at)), 1);
  }
  return at;
}

// An open quote, as in "#error don't", ends with its line.
std::size_t quoted_length(std::string_view rest, char closer) {
  std::size_t at = 1;
  while (at < rest.size() && rest[at] != closer && rest[at] != '\n') {
    at += rest[at] == '\\' ? std::max<std::size_t>(splice_length(rest.substr(at)), 2) : 1;
  }
  return at < rest.size() && rest[at] == closer ? at + 1 : std::min(at, rest.size());
}

std::size_t raw_string_length(std::string_view rest) {
  const auto open = rest.substr(0, 18).find('(');
  if (open == kNowhere) return 0;
  const auto closer = ")" + std::string(rest.substr(1, open - 1)) + "\"";
  const auto end = rest.find(closer, open);
  return end == kNowhere ? rest.size() : end + closer.size();
}

bool is_word_char(char c) {
  return is_identifier_char(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t token_length(std::string_view rest) {
  const char first = rest.front();
  if (first == '"' || first == '\'') return quoted_length(rest, first);
  if (!is_word_char(first)) {
    return starts_with_any(rest, {"::", "->", "&&", "||", "==", "!=", "<=", ">=", "##"}) ? 2 : 1;
  }
  const auto is_in_number = [&](char c) { return is_digit(first) && (c == '.' || c == '\''); };
  std::size_t at = 1;
  while (at < rest.size() && (is_word_char(rest[at]) || is_in_number(rest[at]))) ++at;
  const bool is_raw = starts_with(rest.substr(at), "\"") &&
                      is_one_of(rest.substr(0, at), {"R", "LR", "uR", "UR", "u8R"});
  return at + (is_raw ? raw_string_length(rest.substr(at)) : 0);
}

}  // namespace

SourceFile::SourceFile(std::string file_path, std::string file_text)
    : path(std::move(file_path)), text(std::move(file_text)) {
  const std::string_view all = text;
  std::size_t first = 0;
  int line_number = 1;
  const auto end_line = [&](std::size_t end) {
    if (first == tokens.size()) return;
    Line line{first, tokens.size(), end};
    if ((*this)[first] == "#") line.directive = first + 1 < line.last ? (*this)[first + 1] : "#";
    lines.push_back(line);
    first = tokens.size();
  };
  for (auto at = start_of_text(all); at < all.size();) {
    const auto rest = all.substr(at);
    auto length = gap_length(rest);
    if (rest.front() == '\n') {
      length = 1;
      end_line(at + 1);
    } else if (length == 0) {
      const bool is_header_name = rest.front() == '<' && tokens.size() == first + 2 &&
                                  (*this)[first] == "#" && (*this)[first + 1] == "include";
      length = is_header_name ? quoted_length(rest, '>') : token_length(rest);
      tokens.push_back({at, length, line_number});
    }
    const auto passed = rest.substr(0, length);
    line_number += static_cast<int>(std::count(passed.begin(), passed.end(), '\n'));
    at += length;
  }
  end_line(all.size());
}

std::string_view SourceFile::operator[](std::size_t token) const {
  return token < tokens.size() ? text_of({token, token + 1}) : "";
}

bool SourceFile::is_word(std::size_t token) const {
  const auto word = (*this)[token];
  return !word.empty() && is_word_char(word.front()) && !is_digit(word.front());
}

std::string_view SourceFile::text_of(Span span) const {
  if (span.first >= span.last) return "";
  const auto from = tokens[span.first].offset;
  return std::string_view(text).substr(from, tokens[span.last - 1].end() - from);
}

std::optional<Include> SourceFile::include_on(const Line& line) const {
  const auto token = line.first + 2;
  if (line.directive != "include" || token >= line.last) return std::nullopt;
  const auto name = (*this)[token];
  const bool is_quoted = name.front() == '"' && name.back() == '"';
  const bool is_angled = name.front() == '<' && name.back() == '>';
  if (name.size() < 3 || (!is_quoted && !is_angled)) {
    return std::nullopt;
  }
  return Include{std::string(name.substr(1, name.size() - 2)), is_quoted, token};
}

std::optional<std::size_t> SourceFile::closer_of(std::size_t open) const {
  const auto opener = (*this)[open];
  if (!is_one_of(opener, {"(", "[", "{", "<"})) return std::nullopt;
  int depth = 0;
  int angles = 0;
  for (auto at = open; at < std::min(tokens.size(), open + kLongestGroup); ++at) {
    const auto token = (*this)[at];
    if (is_one_of(token, {"(", "[", "{"})) ++depth;
    if (is_one_of(token, {")", "]", "}"})) --depth;
    if (opener == "<" && depth == 0) angles += token == "<" ? 1 : token == ">" ? -1 : 0;
    if (opener == "<" && (depth < 0 || token == ";")) break;
    if (depth == 0 && angles == 0) return at;
  }
  return std::nullopt;
}

std::vector<Span> SourceFile::arguments_at(std::size_t open) const {
  const auto close = closer_of(open).value_or(open);
  std::vector<Span> arguments;
  auto first = open + 1;
  for (auto at = first; at < close; ++at) {
    // Between round brackets a "<" may be a comparison, and a macro splits there anyway.
    if ((*this)[at] != "<" || (*this)[open] == "<")
      at = std::min(closer_of(at).value_or(at), close);
    if ((*this)[at] != ",") continue;
    arguments.push_back({first, at});
    first = at + 1;
  }
  if (first < close) arguments.push_back({first, close});
  return arguments;
}

}  // namespace torchmend::port
