#include "util/source_text.hpp"

#include "util/lexer.hpp"

namespace torchmend {

Strings logical_lines(std::string_view source) {
  source.remove_prefix(start_of_text(source));
  auto joined = replace_all(replace_all(source, "\r\n", "\n"), "\\\n", "");
  // A backslash that the joining has brought before a newline continues no line.
  joined = replace_all(joined, "\\\n", "\\ \n");
  Strings lines(1);
  for (std::string_view rest = joined; !rest.empty();) {
    const auto [kind, length] = first_lexeme(rest);
    if (kind == LexemeKind::newline) {
      lines.emplace_back();
    } else {
      lines.back() += kind == LexemeKind::comment ? " " : rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return lines;
}

std::string leading_identifier(std::string_view text) {
  text = trim(text);
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_identifier_char)};
}

std::string string_literal(std::string_view text) {
  const auto escaped = replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
  return "\"" + replace_all(escaped, "\n", "\\n") + "\"";
}

std::vector<std::size_t> find_identifier(std::string_view text, std::string_view name) {
  std::vector<std::size_t> places;
  for (auto at = text.find(name); at < text.size(); at = text.find(name, at + 1)) {
    const auto end = at + name.size();
    if ((at == 0 || !is_identifier_char(text[at - 1])) &&
        (end == text.size() || !is_identifier_char(text[end]))) {
      places.push_back(at);
    }
  }
  return places;
}

}  // namespace torchmend
