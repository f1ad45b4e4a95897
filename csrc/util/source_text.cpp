#include "util/source_text.hpp"

namespace torchmend {

Strings logical_lines(std::string_view source) {
  if (starts_with(source, "\xEF\xBB\xBF")) source.remove_prefix(3);
  const auto joined = replace_all(replace_all(source, "\\\r\n", ""), "\\\n", "");
  const std::string_view text = joined;
  Strings lines(1);
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n') {
      quote = 0;
      lines.emplace_back();
    } else if (quote == 0 && text.substr(at, 2) == "//") {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (quote == 0 && text.substr(at, 2) == "R\"" && contains(text.substr(at, 19), "(")) {
      const auto closer = ")" + std::string(before(text.substr(at + 2), "(")) + "\"";
      const auto end = text.find(closer, at);
      lines.back() +=
          end == std::string_view::npos ? "R" : text.substr(at, end + closer.size() - at);
      if (end != std::string_view::npos) at = end + closer.size() - 1;
    } else if (quote == 0 && text.substr(at, 2) == "/*") {
      at = std::min(text.find("*/", at + 2), text.size()) + 1;
      lines.back() += ' ';
    } else {
      lines.back() += c;
      if (quote != 0 && c == '\\' && at + 1 < text.size()) {
        lines.back() += text[++at];
      } else if (c == quote) {
        quote = 0;
      } else if (quote == 0 && (c == '"' || c == '\'')) {
        quote = c;
      }
    }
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
