#include "inspect/definitions.hpp"

#include "util/lexer.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

Strings tokens_of(std::string_view text) {
  Strings tokens;
  for (const auto& line : logical_lines(text)) {
    auto rest = trim(line);
    if (starts_with(rest, "#")) continue;
    while (!rest.empty()) {
      const auto [kind, length] = first_lexeme(rest);
      if (kind != LexemeKind::blank) tokens.emplace_back(rest.substr(0, length));
      rest.remove_prefix(length);
    }
  }
  return tokens;
}

// True if the name at `at` is followed by parameters and a body.
bool has_body(const Strings& tokens, std::size_t at) {
  ++at;
  if (at == tokens.size() || tokens[at] != "(") return false;
  for (int depth = 0; at < tokens.size();) {
    depth += tokens[at] == "(" ? 1 : tokens[at] == ")" ? -1 : 0;
    ++at;
    if (depth == 0) break;
  }
  while (at < tokens.size() && is_one_of(tokens[at], {"const", "noexcept", "override"})) ++at;
  return at < tokens.size() && is_one_of(tokens[at], {"{", "->"});
}

Obstacle obstacle_in(const Strings& specifiers) {
  if (has(specifiers, "static")) return Obstacle::is_static;
  if (has(specifiers, "__device__") && !has(specifiers, "__host__")) return Obstacle::is_on_device;
  if (has(specifiers, "template")) return Obstacle::is_template;
  for (const auto* word : {"inline", "__inline__", "__forceinline__", "constexpr"}) {
    if (has(specifiers, word)) return Obstacle::is_inline;
  }
  return Obstacle::none;
}

}  // namespace

std::optional<Obstacle> definition_in(std::string_view text, std::string_view name) {
  if (!contains(text, name)) return std::nullopt;
  const auto tokens = tokens_of(text);
  Strings specifiers;       // the declaration so far
  std::vector<bool> hides;  // for each open brace, whether it is an unnamed namespace's
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const auto& token = tokens[at];
    const auto previous = specifiers.empty() ? "" : specifiers.back();
    if (token == name && !is_one_of(previous, {"", ".", "->", ":", ",", "return"}) &&
        has_body(tokens, at)) {
      return has(hides, true) ? Obstacle::unnamed_namespace : obstacle_in(specifiers);
    }
    if (token == "{") hides.push_back(previous == "namespace");
    if (token == "}" && !hides.empty()) hides.pop_back();
    specifiers.push_back(token);
    if (is_one_of(token, {";", "{", "}"})) specifiers.clear();
  }
  return std::nullopt;
}

}  // namespace torchmend
