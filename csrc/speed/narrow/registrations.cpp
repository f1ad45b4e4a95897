#include "speed/narrow/registrations.hpp"

#include "util/text.hpp"

namespace torchmend {
namespace {

bool has_call(const Tokens& tokens, Span initialiser) {
  for (auto at = initialiser.begin + 1; at < initialiser.end; ++at) {
    const bool is_measure = is_one_of(tokens.text(at - 1), {"sizeof", "alignof", "decltype"});
    const bool follows_name = tokens.is_word(at - 1) || is_one_of(tokens.text(at - 1), {">", "]"});
    if (is_one_of(tokens.text(at), {"(", "{"}) && follows_name && !is_measure) return true;
    if (tokens.text(at) == "new") return true;
  }
  return false;
}

// True for a number, a pointer or a type of the standard library.
bool has_harmless_type(const Tokens& tokens, const Declaration& variable) {
  auto at = std::max(variable.whole.begin, variable.template_heads.end);
  for (; at < variable.name_at; ++at) {
    const auto word = tokens.text(at);
    if (word == "<") at = past_angles(tokens, at).value_or(at + 1) - 1;
    if (is_one_of(word, {"*", "std", "bool", "char", "short", "int", "long", "unsigned", "float",
                         "double", "size_t"}) ||
        (ends_with(word, "_t") && starts_with_any(word, {"int", "uint"}))) {
      return true;
    }
  }
  return false;
}

// A constant that got its value in the class is defined outside it with none.
bool got_value_earlier(const Tokens& tokens, const Declaration& variable) {
  for (auto at = variable.whole.begin; at-- > 0;) {
    if (tokens[at].name == variable.name && tokens.text(at + 1) == "=") return true;
  }
  return false;
}

bool runs_code(const Tokens& tokens, const Declaration& variable) {
  if (variable.has(is_constexpr | is_on_device | is_extern)) return false;
  // `Entry Table<T>::entry(name);` has the shape of a function, which would need a body here.
  if (variable.shape == Shape::function) {
    return !variable.qualifiers.empty() && variable.body.empty() && !variable.has(is_friend) &&
           variable.whole.end == variable.parameters.end + 2;
  }
  if (variable.shape != Shape::variable) return false;
  if (has_call(tokens, variable.body)) return true;
  if (has_harmless_type(tokens, variable)) return false;
  if (!variable.has(is_const)) return true;
  return variable.body.empty() ? !got_value_earlier(tokens, variable)
                               : tokens.text(variable.body.begin + 1) == "{" ||
                                     tokens.text(variable.body.begin) == "{";
}

}  // namespace

std::string_view registering_variable(const Tokens& tokens, const Outline& outline) {
  for (const auto& piece : outline.pieces) {
    if (piece.is_member() || piece.origin == Origin::library) continue;
    if (piece.has(is_template) && runs_code(tokens, piece)) return tokens.text(piece.name_at);
    if (piece.shape == Shape::function) continue;
    // The user's classes are not taken apart, so members are found by their specifiers.
    bool is_in_template = false;
    for (auto at = piece.whole.begin; at < piece.whole.end; ++at) {
      is_in_template = is_in_template || tokens.text(at) == "template";
      if (!is_in_template || tokens.text(at) != "inline" || at == piece.whole.begin) continue;
      auto start = at;
      while (is_one_of(tokens.text(start - 1), {"static", "const", "constexpr"})) --start;
      const auto member = read_declaration(tokens, start, piece.whole.end);
      if (member.has(is_static) && runs_code(tokens, member)) return tokens.text(member.name_at);
    }
  }
  return {};
}

}  // namespace torchmend
