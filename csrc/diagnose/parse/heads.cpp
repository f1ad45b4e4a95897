#include "diagnose/parse/heads.hpp"

#include "diagnose/parse/origin.hpp"
#include "diagnose/text/names.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

enum class Shape {
  severity,  // after an origin, or the end of an exception's name
  numbered,  // "error C2065:", "warning #177-D:"
  tool,      // a program's name and a colon
  opening,   // words that only start a message
  progress,  // "[1/2]"
  margin     // gcc's "  12 | code"
};

struct Marker {
  Shape shape;
  Tone tone;
  std::string_view phrases;  // with ; between them. The index takes any digit for 0.
};

constexpr Marker kMarkers[] = {
    {Shape::severity, Tone::error,
     "error:;exception:;fatal:;Fehler:;erreur:;fatale:;errore:;erro:;fout:;fel:;hata:;lỗi:;"
     "ошибка:;помилка:;错误：;错误:;錯誤：;エラー:;오류:"},
    {Shape::severity, Tone::warning,
     "warning:;Warnung:;attention:;avertissement:;aviso:;varning:;uyari:;предупреждение:;"
     "попередження:;警告：;警告:;경고:"},
    {Shape::severity, Tone::note,
     "note:;info:;remark:;Anmerkung:;nota:;замечание:;附注：;附註：;備考:"},
    {Shape::numbered, Tone::error, "error C0;error LNK0;error D0;error MSB0;error #0"},
    {Shape::numbered, Tone::warning, "warning C0;warning LNK0;warning D0;warning #0"},
    {Shape::numbered, Tone::note, "note #0;remark #0"},
    {Shape::tool, Tone::plain, "ld:;ld.bfd:;ld.gold:;ld.lld:;sh:;ninja:"},
    {Shape::opening, Tone::failure,
     "FAILED:;Traceback (most;compilation terminated;error detected in;errors detected in;"
     "ninja: build stopped"},
    {Shape::opening, Tone::plain, "In file included from;During handling of;The above exception"},
    {Shape::opening, Tone::warning, "[WARNING]"},
    {Shape::opening, Tone::source, "raise ;warnings.warn(;assert "},
    {Shape::progress, Tone::step, "0]"},
    {Shape::margin, Tone::source, "0|"},
};

struct Spelling {
  std::string phrase;
  const Marker* marker;
};

const std::vector<Spelling>& spellings() {
  static const auto all = [] {
    std::vector<Spelling> rows;
    for (const auto& marker : kMarkers) {
      for (auto& phrase : split(marker.phrases, ";")) rows.push_back({std::move(phrase), &marker});
    }
    return rows;
  }();
  return all;
}

bool starts_word(std::string_view text, std::size_t at) {
  return at == 0 || is_space(text[at - 1]);
}

std::size_t skip_back(std::string_view text, std::size_t at, std::string_view characters) {
  const auto stop = at - std::min<std::size_t>(at, 16);
  while (at > stop && characters.find(text[at - 1]) != std::string_view::npos) --at;
  return at;
}

std::optional<Head> read_tool(std::string_view text, Span found) {
  const Span word{word_begin(text, found.begin), found.end - 1};
  const auto name = base_name(text.substr(word.begin, word.end - word.begin));
  const bool is_tool = is_one_of(name, {"ld", "sh", "bash", "ninja"}) ||
                       ends_with_any(name, {"-ld", "ld.bfd", "ld.gold", "ld.lld"});
  if (!is_tool) return std::nullopt;
  return Head{Tone::plain, word, found.end};
}

std::optional<Head> read_opening(std::string_view text, Tone tone, Span found, Span line) {
  if (!starts_word(text, found.begin)) return std::nullopt;
  // Inside a line, "raise" and "assert" may be prose.
  const auto next = text.substr(found.end, 2);
  const bool names_class = next.size() == 2 && next[1] >= 'A' && next[1] <= 'Z';
  if (tone == Tone::source && found.begin > line.begin && is_space(next.empty() ? ' ' : next[0]) &&
      !names_class) {
    return std::nullopt;
  }
  const bool is_counted = starts_with(text.substr(found.begin), "error");  // "2 errors detected"
  const auto begin = is_counted
                         ? skip_back(text, found.begin - (found.begin > 0 ? 1 : 0), "0123456789")
                         : found.begin;
  return Head{tone, {begin, begin}, found.end};
}

std::optional<Head> read_severity(std::string_view text, const Marker& marker, Span found,
                                  Span line) {
  const bool has_number = marker.shape == Shape::numbered;
  const auto origin = find_origin(text, found, line, has_number);
  if (!origin) return std::nullopt;
  Head head{marker.tone, *origin, found.end};
  if (!has_number) return head;
  // MSVC's number is kept, since it is the same in every language.
  auto number = found.begin;
  while (number < found.end && is_alpha(text[number])) ++number;
  head.message_begin = number;
  if (text[found.end - 2] == '#') {
    head.message_begin = found.end + (text.substr(found.end, 16).find(':') + 1);
  }
  return head;
}

}  // namespace

std::vector<std::string_view> head_markers() {
  std::vector<std::string_view> phrases;
  for (const auto& spelling : spellings()) phrases.push_back(spelling.phrase);
  return phrases;
}

std::optional<Head> read_head(std::string_view text, std::size_t marker, Span found, Span line) {
  const auto& [phrase, kind] = spellings()[marker];
  const bool is_exact = starts_with(text.substr(found.begin), phrase);
  switch (kind->shape) {
    case Shape::severity:
    case Shape::numbered:
      if (!is_alpha(phrase[0]) && !is_exact) return std::nullopt;
      return read_severity(text, *kind, found, line);
    case Shape::tool:
      return is_exact ? read_tool(text, found) : std::nullopt;
    case Shape::opening:
      return is_exact ? read_opening(text, kind->tone, found, line) : std::nullopt;
    case Shape::progress: {
      const auto begin = skip_back(text, found.begin, "0123456789/");
      if (begin == 0 || text[begin - 1] != '[' || !starts_word(text, begin - 1) ||
          !contains(text.substr(begin, found.end - begin), "/")) {
        return std::nullopt;
      }
      return Head{kind->tone, {begin - 1, begin - 1}, found.end};
    }
    case Shape::margin: {
      const auto begin = skip_back(text, found.begin, "0123456789");
      if (!starts_word(text, begin) || text.substr(found.begin + 1, 2) != " |") return std::nullopt;
      return Head{kind->tone, {begin, begin}, found.end};
    }
  }
  return std::nullopt;
}

}  // namespace torchmend::logs
