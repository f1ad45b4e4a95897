#include "cache/embedded_files.hpp"

namespace torchmend {
namespace {

// Joins neighbouring string literals, and undoes the escapes that assembly in them needs.
std::string as_assembler_reads(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::size_t used = 1;
    if (starts_with_any(text, {"\\\"", "\\t", "\\n"})) {
      result += text[used++] == '"' ? '"' : ' ';
    } else if (const auto next = text.find_first_not_of(" \t\r\n", 1);
               text[0] == '"' && next < text.size() && text[next] == '"') {
      used = next + 1;
    } else {
      result += text[0];
    }
    text.remove_prefix(used);
  }
  return result;
}

}  // namespace

std::optional<std::vector<EmbeddedFile>> embedded_files(std::string_view text) {
  const auto assembly = as_assembler_reads(text);
  const auto lower = lowercase(assembly);
  std::vector<EmbeddedFile> files;
  for (const std::string_view directive : {".incbin", ".include"}) {
    for (auto at = lower.find(directive); at < lower.size(); at = lower.find(directive, at + 1)) {
      if (at > 0 && (is_identifier_char(lower[at - 1]) || lower[at - 1] == ')'))
        continue;  // a member
      const auto operand = trim(std::string_view(assembly).substr(at + directive.size()));
      const auto name = starts_with(operand, "\"") ? before(operand.substr(1), "\"") : "";
      if (name.empty() && directive == ".include" && !starts_with(operand, "\\")) continue;
      if (name.empty() || contains_any(name, {"\\", "%", "\n"})) return std::nullopt;
      files.push_back({std::string(name), directive == ".include"});
    }
  }
  return files;
}

}  // namespace torchmend
