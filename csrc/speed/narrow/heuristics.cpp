#include "speed/narrow/heuristics.hpp"

#include "util/text.hpp"

namespace torchmend {

std::vector<bool> users_functions(const Tokens& tokens) {
  std::vector<bool> is_users(tokens.name_count());
  for (Index at = 1; at < tokens.size(); ++at) {
    if (tokens[at].origin == Origin::user && tokens.is_word(at - 1) && tokens.text(at + 1) == "(" &&
        !is_one_of(tokens.text(at - 1), {"return", "else"})) {
      is_users[tokens[at].name] = true;
    }
  }
  return is_users;
}

// True for a friend class, and for the call operator of a polymorphic class such as an autograd
// node or a script function. Those are called by torch's own libraries, and seldom by an extension.
bool is_seldom_used(const Unit& unit, const Piece& piece) {
  if (piece.is_type()) return piece.has(is_friend);
  return piece.is_member() && piece.has(is_operator) && !piece.has(is_virtual) &&
         unit.tokens.text(piece.parameters.begin - 2) == ")" &&
         unit.needs.is_polymorphic(unit.outline.pieces[piece.parent]);
}

bool serves_construction(const Unit& unit, const Piece& piece) {
  if (!piece.is_member() || piece.shape != Shape::function || piece.body.empty()) return false;
  const auto& type = unit.outline.pieces[piece.parent];
  return type.template_heads.empty() && unit.needs.is_polymorphic(type) &&
         unit.tokens.text(piece.name_at - 1) != "~" &&
         (piece.name == type.name || (piece.has(is_virtual) && !piece.has(is_operator)));
}

bool only_points_at(const Tokens& tokens, const Mention& mention) {
  auto at = mention.at;
  const auto next = tokens.text(at + 1);
  if (mention.is_own_name) return true;
  if (next != ">") return is_one_of(next, {"*", "&", "&&", "::", ";"});
  while (is_one_of(tokens.text(at - 1), {"::", "const"}) || tokens.text(at) == "::") --at;
  return ends_with_any(tokens.text(at - 2), {"_ptr", "Ptr"});
}

bool comes_too_early(const Tokens& tokens, const Mention& mention, const Piece& piece) {
  if (piece.shape != Shape::type || !piece.template_heads.empty()) return false;
  if (piece.whole.begin <= mention.at) return false;
  const auto next = tokens.text(mention.at + 1);
  if (next == ";") return tokens.text(mention.at - 1) != "::";
  return !mention.is_in_parameter && is_one_of(next, {"*", "&", "&&", ">"});
}

bool looks_like_call_of(const Unit& unit, const Mention& mention, const Piece& method) {
  const auto next = unit.tokens.text(mention.at + 1);
  if (next == "<") return method.has(is_template);
  const bool has_no_arguments = next == "(" && unit.tokens.text(mention.at + 2) == ")";
  return !has_no_arguments || unit.needs.may_take_no_arguments(method);
}

}  // namespace torchmend
