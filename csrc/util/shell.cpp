#include "util/shell.hpp"

namespace torchmend {
namespace {

constexpr auto kEnd = std::string_view::npos;

// The index just past the substitution that starts at `at`: `...`, $(...) or ${...}.
std::size_t skip_substitution(std::string_view line, std::size_t at) {
  if (line[at] == '`') {
    const auto close = line.find('`', at + 1);
    return close == kEnd ? kEnd : close + 1;
  }
  if (!starts_with_any(line.substr(at), {"$(", "${"})) return at + 1;
  int depth = 0;
  for (++at; at < line.size(); ++at) {
    if (line[at] == '(' || line[at] == '{') ++depth;
    if ((line[at] == ')' || line[at] == '}') && --depth == 0) return at + 1;
  }
  return kEnd;
}

// Reads one word from `at` and returns the index after it, or kEnd if it is malformed.
std::size_t read_word(std::string_view line, std::size_t at, Word& word) {
  const auto start = at;
  bool quoted = false;
  while (at < line.size() && (quoted || !is_space(line[at]))) {
    const char c = line[at];
    if (c == '\'' && !quoted) {
      const auto close = line.find('\'', at + 1);
      if (close == kEnd) return kEnd;
      word.text += line.substr(at + 1, close - at - 1);
      at = close + 1;
    } else if (c == '"') {
      quoted = !quoted;
      ++at;
    } else if (c == '\\' && at + 1 < line.size() &&
               (!quoted || contains("\"\\$`", line.substr(at + 1, 1)))) {
      word.text += line[at + 1];
      at += 2;
    } else if (c == '`' || c == '$') {
      const auto end = skip_substitution(line, at);
      if (end == kEnd) return kEnd;
      word.text += line.substr(at, end - at);
      word.expands = true;
      at = end;
    } else {
      if (!quoted && (c == '*' || c == '?' || (c == '~' && at == start))) word.expands = true;
      word.text += line[at++];
    }
  }
  word.spelling = line.substr(start, at - start);
  return quoted ? kEnd : at;
}

}  // namespace

std::string shell_quote(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_identifier_char(c) || contains("@%+=:,./-", std::string_view(&c, 1));
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  return "'" + replace_all(text, "'", R"('"'"')") + "'";
}

Word literal(std::string_view text) {
  return {std::string(text), shell_quote(text)};
}

Command literals(const Strings& texts) {
  Command command;
  for (const auto& text : texts) command.push_back(literal(text));
  return command;
}

std::optional<Command> split_command(std::string_view line) {
  Command command;
  for (std::size_t at = 0; at < line.size();) {
    if (is_space(line[at])) {
      ++at;
      continue;
    }
    at = read_word(line, at, command.emplace_back());
    if (at == kEnd) return std::nullopt;
  }
  return command;
}

std::string render(const Command& command) {
  Strings spellings;
  for (const auto& word : command) spellings.push_back(word.spelling);
  return join(spellings, " ");
}

Strings texts_of(const Command& command) {
  Strings texts;
  for (const auto& word : command) texts.push_back(word.text);
  return texts;
}

}  // namespace torchmend
