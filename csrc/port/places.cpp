#include "port/places.hpp"

#include <utility>

namespace torchmend::port {

Places code_of(const TranslationUnit& unit) {
  Places code;
  for (std::size_t index = 0; index < unit.size(); ++index) {
    for (const auto at : unit[index].code) code.push_back({*unit[index].file, index, at});
  }
  return code;
}

Edit replacing(const SourceFile& file, Span span, std::string text) {
  return {file.tokens[span.first].offset, file.text_of(span).size(), std::move(text)};
}

bool is_member_access(std::string_view token) {
  return token == "." || token == "->";
}

bool is_torch_namespace(std::string_view word) {
  return is_one_of(word, {"at", "c10", "torch"});
}

std::size_t start_of_postfix(const SourceFile& file, std::size_t end) {
  auto at = end;
  while (at > 0) {
    if (is_one_of(file[at - 1], {")", "]", "}", ">"})) {
      // A > may be a comparison, and then nothing in its statement opens it.
      const auto* limit = file[at - 1] == ">" ? ";" : "";
      auto open = at - 1;
      while (open > 0 && file[open] != limit && file.closer_of(open) != at - 1) --open;
      if (file.closer_of(open) != at - 1) break;
      at = open;
      continue;
    }
    if (!file.is_word(at - 1) || file[at - 1] == "return") break;
    --at;
    if (!is_member_access(file[at - 1]) && file[at - 1] != "::") break;
    --at;
  }
  return at;
}

std::optional<std::size_t> origin_of(const SourceFile& file, std::size_t use) {
  for (auto at = use; file.is_word(use) && at-- > 0;) {
    if (file[at] != file[use] || is_member_access(file[at - 1])) continue;
    const auto type = file[at - 1] == "&" ? at - 2 : at - 1;
    const bool is_declared = file.is_word(type) && is_one_of(file[at + 1], {",", ")", ";"});
    if (file[at + 1] == "=" || (is_declared && file[type] != "return")) return at;
  }
  return std::nullopt;
}

Span value_of(const SourceFile& file, std::size_t use) {
  const auto origin = origin_of(file, use);
  if (!origin || file[*origin + 1] != "=") return {};
  auto end = *origin + 2;
  while (end < use && file[end] != ";") ++end;
  return {*origin + 2, end};
}

}  // namespace torchmend::port
