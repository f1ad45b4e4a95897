#include "port/source_file.hpp"

#include "util/text.hpp"

namespace torchmend::port {
namespace {

// Bounds the search for a ">", which keeps the work linear in a file of comparisons.
constexpr std::size_t kLongestTemplateArguments = 20000;

}  // namespace

SourceFile::SourceFile(std::string file_path, std::string file_text)
    : path(std::move(file_path)), text(std::move(file_text)) {
  const std::string_view all = text;
  std::vector<std::size_t> open_brackets;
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
    auto [kind, length] = first_lexeme(rest);
    const auto index = tokens.size();
    if (rest.front() == '<' && index == first + 2 && (*this)[first] == "#" &&
        (*this)[first + 1] == "include") {
      length = std::min(before(rest, ">").size() + 1, before(rest, "\n").size());
    }
    if (kind == LexemeKind::newline) {
      end_line(at + 1);
    } else if (kind != LexemeKind::blank && kind != LexemeKind::comment) {
      tokens.push_back({at, length, line_number, kind == LexemeKind::word});
    }
    if (starts_with_any(rest, {"(", "[", "{"})) open_brackets.push_back(index);
    if (starts_with_any(rest, {")", "]", "}"}) && !open_brackets.empty()) {
      tokens[index].partner = open_brackets.back();
      tokens[open_brackets.back()].partner = index;
      open_brackets.pop_back();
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
  if (name.size() < 3 || (!is_quoted && !is_angled)) return std::nullopt;
  return Include{std::string(name.substr(1, name.size() - 2)), is_quoted, token};
}

std::optional<std::size_t> SourceFile::closer_of(std::size_t open) const {
  if (is_one_of((*this)[open], {"(", "[", "{"})) return tokens[open].partner;
  if ((*this)[open] != "<") return std::nullopt;
  int depth = 0;
  for (auto at = open; at < std::min(tokens.size(), open + kLongestTemplateArguments); ++at) {
    const auto token = (*this)[at];
    if (is_one_of(token, {";", ")", "]", "}"})) break;
    depth += token == "<" ? 1 : token == ">" ? -1 : 0;
    if (depth == 0) return at;
    at = tokens[at].partner.value_or(at);
  }
  return std::nullopt;
}

std::vector<Span> SourceFile::arguments_at(std::size_t open) const {
  const auto close = closer_of(open).value_or(open);
  std::vector<Span> arguments;
  auto first = open + 1;
  for (auto at = first; at < close; ++at) {
    // In a call, "<" may be a comparison. The preprocessor does not pair it up either.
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
