#include "speed/narrow/mentions.hpp"

#include "util/text.hpp"

namespace torchmend {

Mentions::Mentions(const Tokens& tokens, const Outline& outline)
    : tokens_(tokens), outline_(outline), homes_(tokens.name_count()) {
  for (const auto& piece : outline.pieces) {
    if (piece.is_type() && piece.name != kNoName) add_once(homes_[piece.name], piece.space);
  }
}

// A qualifier that names no namespace may be a keyword, as in `return ::name`.
const Searched& Mentions::inside(NameId qualifier) {
  const auto& spaces = outline_.namespaces;
  const auto [known, is_new] = insides_.try_emplace(qualifier, spaces.size());
  if (!is_new) return known->second;
  for (const auto space : spaces.named(qualifier)) spaces.search_inside(space, known->second);
  if (spaces.named(qualifier).empty()) spaces.search_inside(kGlobalSpace, known->second);
  return known->second;
}

// Like inside(), but only for the namespaces of that name that are visible from here. Many are
// called `detail`, and searching all of them would keep too much.
const Searched& Mentions::inside_as_seen(Index qualifier_at, const Searched& seen) {
  const auto& spaces = outline_.namespaces;
  const auto qualifier = tokens_[qualifier_at].name;
  if (spaces.named(qualifier).size() < 2 || spaces.is_borrowed(qualifier)) return inside(qualifier);
  const auto& around =
      tokens_.text(qualifier_at - 1) == "::" ? inside(tokens_[qualifier_at - 2].name) : seen;
  last_inside_.assign(spaces.size(), false);
  for (const auto space : spaces.named(qualifier)) {
    if (around[spaces.parent(space)]) spaces.search_inside(space, last_inside_);
  }
  return last_inside_;
}

std::vector<NameId> Mentions::qualifiers_of(const Piece& piece) const {
  if (piece.shape == Shape::import) return {};
  auto qualifiers = piece.qualifiers;
  if (piece.shape != Shape::unknown) return qualifiers;
  for (auto at = piece.whole.begin; at < piece.whole.end; at = tokens_.past(at)) {
    if (is_one_of(tokens_.text(at + 1), {"::", "<"})) add_once(qualifiers, tokens_[at].name);
  }
  return qualifiers;
}

// The body of `void a::B::f()` sees what B sees, wherever it is written.
Searched Mentions::seen_from(const Piece& piece) const {
  const auto& spaces = outline_.namespaces;
  Searched searched(spaces.size());
  spaces.search_outwards(piece.space, searched);
  for (const auto* owner = &piece;; owner = &outline_.pieces[owner->parent]) {
    for (const auto qualifier : qualifiers_of(*owner)) {
      auto homes = spaces.named(qualifier);
      append(homes, homes_[qualifier]);
      for (const auto space : homes) {
        if (spaces.encloses(piece.space, space)) spaces.search_outwards(space, searched);
      }
    }
    if (!owner->is_member()) return searched;
  }
}

bool Mentions::names_parameter(Index at, const Piece& piece,
                               const std::vector<Index>& parameters) const {
  if (at <= piece.parameters.end) return false;
  const auto is_same = [&](Index declared) { return tokens_[declared].name == tokens_[at].name; };
  return std::any_of(parameters.begin(), parameters.end(), is_same) &&
         tokens_.text(at + 1) != "::" &&
         !is_one_of(tokens_.text(at - 1), {"struct", "class", "union", "enum"});
}

Mention Mentions::mention_at(Index at, const Piece& piece, const std::vector<Index>& parameters,
                             const Searched& seen) {
  const auto before = at - (tokens_.text(at - 1) == "template" ? 2 : 1);
  const auto previous = tokens_.text(before);
  const auto next = tokens_.text(at + 1);
  if (previous == "::") {
    // Even a namespace's name may stand for a template's parameter here.
    return {at, true, &inside_as_seen(before - 1, seen)};
  }
  if (has(parameters, at)) return {at};
  if (at == piece.name_at && piece.name != kNoName) {
    // Keeping a declaration also keeps its redeclarations, its definition and its overriders.
    if (!piece.is_member() || piece.has(is_friend)) return {at, false, &seen};
    return {at, piece.shape == Shape::variable ? piece.has(is_static) : piece.has(is_virtual)};
  }
  if (std::binary_search(piece.listed_names.begin(), piece.listed_names.end(), at)) {
    return piece.shape == Shape::function ? Mention{at, true, &seen} : Mention{at};
  }
  // An arrow may also come before a return type.
  const bool is_access = next != "::" && (previous == "." || (previous == "->" && next == "("));
  if (is_access || names_parameter(at, piece, parameters)) return {at, true};
  return {at, true, &seen, next == "(" || next == "<"};
}

// A constant such as `const T<1> name = {value};` applies no operator.
bool Mentions::has_operands(const Piece& piece) const {
  if (piece.shape != Shape::variable || piece.is_member()) return true;
  for (auto at = piece.body.begin; at < piece.body.end; ++at) {
    if (!tokens_.is_word(at) && !is_digit(tokens_.text(at).front()) &&
        !is_one_of(tokens_.text(at), {"=", "{", "}", ",", "::"}))
      return true;
  }
  return piece.origin != Origin::torch || piece.has(is_template);
}

Searched Mentions::read(const Piece& piece, Index end,
                        const std::function<void(const Mention&)>& take) {
  auto seen = seen_from(piece);
  auto for_operators = seen;
  const auto parameters = parameter_names(tokens_, piece.parameters);
  const auto add = [](const Searched& more, Searched& searched) {
    for (std::size_t space = 0; space < more.size(); ++space)
      searched[space] = searched[space] || more[space];
  };
  auto member = piece.members.begin();
  for (auto at = piece.whole.begin; at < end; ++at) {
    if (member != piece.members.end() && at == outline_.pieces[*member].whole.begin) {
      at = outline_.pieces[*member++].whole.end - 1;
    } else if (tokens_.text(at) == "namespace") {
      // A using-directive inside a function is taken to last until the piece ends.
      while (at + 1 < end && !is_one_of(tokens_.text(at + 1), {";", "{"})) ++at;
      if (tokens_.text(at + 1) != ";") throw NeedsFullHeaders("a namespace was not understood");
      const auto nominated = inside_as_seen(at, seen);
      add(nominated, seen);
      add(nominated, for_operators);
    } else if (tokens_.text(at) == "operator" && tokens_.text(at - 1) == "::") {
      add(inside(tokens_[at - 2].name), for_operators);
    } else if (tokens_.is_word(at)) {
      auto mention = mention_at(at, piece, parameters, seen);
      mention.may_be_method &= tokens_.text(at - 1) == "::" ||
                               is_one_of(tokens_.text(at + 1), {"(", "<"}) ||
                               (tokens_.text(at + 1) == ")" && tokens_.text(at + 2) == "(");
      mention.is_in_parameter = at >= piece.parameters.begin && at < piece.parameters.end;
      mention.is_own_name = at == piece.name_at;
      take(mention);
    }
  }
  return has_operands(piece) ? for_operators : Searched{};
}

}  // namespace torchmend
