#include "diagnose/parse/origin.hpp"

#include "diagnose/parse/location.hpp"
#include "diagnose/text/names.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kLongestPath = 1024;
constexpr std::size_t kLongestGap = 8;
constexpr std::size_t kLongestWord = 64;

std::string_view view(std::string_view text, Span span) {
  return text.substr(span.begin, span.end - span.begin);
}

bool is_foreign(char c) {
  return static_cast<unsigned char>(c) >= 0x80;
}

std::size_t skip_spaces_back(std::string_view text, std::size_t at) {
  const auto stop = at - std::min(at, kLongestGap);
  while (at > stop && is_space(text[at - 1])) --at;
  return at;
}

Span letters_before(std::string_view text, std::size_t at) {
  Span word{skip_spaces_back(text, at), skip_spaces_back(text, at)};
  while (word.begin > 0 && word.end - word.begin < kLongestWord &&
         (is_alpha(text[word.begin - 1]) || is_foreign(text[word.begin - 1]))) {
    --word.begin;
  }
  return word;
}

// Steps back over the "fatal" of "fatal error", in any language.
std::size_t skip_qualifiers(std::string_view text, std::size_t at, Span line) {
  for (int count = 0; count < 3; ++count) {
    const auto span = letters_before(text, at);
    const auto word = view(text, span);
    const bool is_known =
        is_one_of(word, {"fatal", "fatale", "catastrophic", "Catastrophic", "internal", "compiler",
                         "Command", "line", "error", "erreur", "errore", "schwerwiegender"});
    const bool is_translated =
        span.begin >= line.begin && std::any_of(word.begin(), word.end(), is_foreign);
    if (!is_known && !is_translated) break;
    at = span.begin;
  }
  return at;
}

// Extends `word` to the left over a path with spaces in it. That works only for an absolute path,
// whose start can be recognised.
std::size_t path_begin(std::string_view text, Span word, Span line) {
  const auto path = view(text, word);
  if (word.begin <= line.begin || starts_with(path, "/") || has_drive(path)) {
    return word.begin;
  }
  const auto from = std::max(line.begin, word.begin - std::min<std::size_t>(word.begin, 200));
  const auto lead = view(text, {from, word.begin});
  auto start = std::min(lead.rfind(":\\"), lead.rfind(":/"));
  if (start != std::string_view::npos && start > 0) {
    --start;
  } else {
    start = from == line.begin && lead[0] == '/' ? 0 : std::string_view::npos;
  }
  if (start == std::string_view::npos ||
      contains_any(lead.substr(start), {" -", ": ", ". ", "\""})) {
    return word.begin;
  }
  return from + start;
}

std::optional<Span> origin_before_colon(std::string_view text, std::size_t colon, Span line) {
  const auto end = skip_spaces_back(text, colon);
  Span word{word_begin(text, end), end};
  if (word.begin >= 7 && text.substr(word.begin - 7, 7) == " (col. ") {
    word.begin = word_begin(text, word.begin - 7);
  }
  if (word.begin == word.end) return std::nullopt;
  if (ends_with(text.substr(0, end), kEndOfSource)) return Span{end - kEndOfSource.size(), end};
  if (parse_location(view(text, word)).line > 0) return Span{path_begin(text, word, line), end};
  if (word.begin < line.begin) return std::nullopt;
  return word;
}

// "ptxas /tmp/a.ptx, line 12; error   : ..."
std::optional<Span> assembler_origin(std::string_view text, std::size_t semicolon) {
  const auto from = semicolon - std::min<std::size_t>(semicolon, 400);
  const auto at = view(text, {from, semicolon}).rfind("ptxas ");
  if (at == std::string_view::npos) return std::nullopt;
  return Span{from + at, from + at + 5};
}

std::optional<Span> exception_name(std::string_view text, Span severity) {
  auto begin = severity.begin;
  while (begin > 0 && severity.begin - begin < kLongestWord &&
         (is_identifier_char(text[begin - 1]) || text[begin - 1] == '.')) {
    --begin;
  }
  const bool is_capital = text[severity.begin] == 'E' || text[severity.begin] == 'W';
  if (!is_capital || (begin > 0 && !is_space(text[begin - 1]))) return std::nullopt;
  return Span{begin, severity.end - 1};
}

}  // namespace

std::size_t word_begin(std::string_view text, std::size_t at) {
  const auto stop = at - std::min(at, kLongestPath);
  while (at > stop && !is_space(text[at - 1]) && text[at - 1] != '"' && text[at - 1] != '`') --at;
  return at;
}

std::optional<Span> find_origin(std::string_view text, Span severity, Span line, bool is_numbered) {
  if (severity.begin > 0 && is_identifier_char(text[severity.begin - 1])) {
    return is_numbered ? std::nullopt : exception_name(text, severity);
  }
  const auto begin = skip_qualifiers(text, severity.begin, line);
  const auto previous_end = skip_spaces_back(text, begin);
  const char previous = previous_end == 0 ? '\n' : text[previous_end - 1];
  std::optional<Span> origin;
  if (previous == ':') origin = origin_before_colon(text, previous_end - 1, line);
  if (previous == ';') origin = assembler_origin(text, previous_end - 1);
  if (origin) return origin;
  const auto tool = letters_before(text, begin);
  if (is_one_of(view(text, tool), {"nvcc", "ptxas", "nvlink", "fatbinary", "cicc"})) return tool;
  // Where lines were joined, a bare "error:" or "warning:" in mid-line starts a new message. A
  // "Note:" there belongs to the previous one.
  const bool follows_a_message =
      previous_end < begin && !is_alpha(previous) &&
      starts_with_any(text.substr(severity.begin), {"error", "ERROR", "warning", "WARNING"});
  if (begin <= line.begin || follows_a_message || is_numbered) return Span{begin, begin};
  return std::nullopt;
}

}  // namespace torchmend::logs
