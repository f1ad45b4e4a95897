#include "speed/narrow/needs.hpp"

#include "util/text.hpp"

namespace torchmend {

Needs::Needs(const Tokens& tokens, const Outline& outline, Mentions& mentions)
    : tokens_(tokens), outline_(outline), mentions_(mentions), meanings_(tokens.name_count()) {
  for (const auto& piece : outline.pieces) {
    if (!piece.is_member()) {
      note_name(piece);
      continue;
    }
    auto& outer = meanings_[outline.pieces[piece.parent].name];
    outer.converts = outer.converts || may_convert(piece);
    outer.is_polymorphic = outer.is_polymorphic || piece.has(is_virtual);
    const auto parameters = items_of(tokens, piece.parameters);
    if (piece.shape == Shape::function && (parameters.empty() || is_optional(parameters[0]))) {
      outer.methods_without_arguments.push_back(piece.name);
    }
    if (piece.is_type() && !piece.has(is_friend)) outer.nested_classes.push_back(piece.name);
  }
}

void Needs::note_name(const Piece& piece) {
  auto& meanings = meanings_[piece.name];
  if (piece.is_type() && piece.qualifiers.empty()) add_once(meanings.types, piece.space);
  if (piece.shape == Shape::type && !piece.is_inert) meanings.converts = true;  // members unread
  const auto is_beside = [&](const Piece* other) { return other->space == piece.space; };
  auto& firsts = meanings.first_functions;
  if (piece.shape == Shape::function && piece.qualifiers.empty() &&
      std::none_of(firsts.begin(), firsts.end(), is_beside))
    firsts.push_back(&piece);
  if (piece.shape == Shape::import) add_once(meanings.imports, piece.space);
  if (piece.shape == Shape::alias) add_once(meanings.aliases, piece.space);
  if (piece.shape == Shape::variable) add_once(meanings.others, piece.space);
  if (piece.shape == Shape::enumeration && !piece.has(is_scoped)) {
    for (const auto at : piece.listed_names)
      add_once(meanings_[tokens_[at].name].others, piece.space);
  }
  if (piece.shape != Shape::unknown) return;
  for (auto at = piece.whole.begin; at < piece.whole.end; at = tokens_.past(at)) {
    add_once(meanings_[tokens_[at].name].others, piece.space);
  }
}

std::optional<Need> Needs::need_for(NameId name, NameId qualifier, const Piece& owner) const {
  const auto& meanings = meanings_[name];
  if (name == kNoName || (meanings.types.empty() && meanings.aliases.empty())) return std::nullopt;
  const auto searched =
      qualifier == kNoName ? mentions_.seen_from(owner) : mentions_.inside(qualifier);
  // A using-declaration may bring in anything of its name.
  const bool is_imported = std::any_of(meanings.imports.begin(), meanings.imports.end(),
                                       [&](Space space) { return searched[space]; });
  const auto is_searched = [&](Space space) { return is_imported || searched[space]; };
  Need need{name};
  for (const auto* homes : {&meanings.types, &meanings.aliases}) {
    std::copy_if(homes->begin(), homes->end(), std::back_inserter(need.homes), is_searched);
  }
  if (need.homes.empty() || is_parameter(name, owner)) return std::nullopt;
  need.is_certain = std::none_of(meanings.aliases.begin(), meanings.aliases.end(), is_searched) &&
                    std::none_of(meanings.others.begin(), meanings.others.end(), is_searched);
  return need;
}

bool Needs::may_convert(const Piece& member) const {
  if (member.shape == Shape::import || member.shape == Shape::unknown) return true;
  if (member.shape != Shape::function || member.name != outline_.pieces[member.parent].name ||
      member.has(is_explicit) || member.parameters.empty()) {
    return false;
  }
  const auto type =
      member.parameters.begin + (tokens_.text(member.parameters.begin) == "const" ? 1 : 0);
  const bool is_copy =
      tokens_[type].name == member.name && starts_with(tokens_.text(type + 1), "&");
  const auto parameters = items_of(tokens_, member.parameters);
  return !is_copy && (parameters.size() == 1 || is_optional(parameters[1]));
}

bool Needs::is_optional(Span parameter) const {
  for (auto at = parameter.begin; at < parameter.end; at = tokens_.past(at)) {
    if (tokens_.text(at) == "=" || tokens_.text(at) == "...") return true;
  }
  return false;
}

// A definition outside the class does not repeat the default values.
bool Needs::may_take_no_arguments(const Piece& method) const {
  if (!method.is_member() && method.qualifiers.empty()) return true;
  const auto owner =
      method.is_member() ? outline_.pieces[method.parent].name : method.qualifiers.back();
  return has(meanings_[owner].methods_without_arguments, method.name);
}

bool Needs::is_parameter(NameId name, const Piece& owner) const {
  for (auto at = owner.template_heads.begin; at < owner.template_heads.end; ++at) {
    const bool is_declared = is_one_of(tokens_.text(at + 1), {",", ">", "="}) &&
                             !is_one_of(tokens_.text(at - 1), {"<", ",", "::", "="});
    if (tokens_[at].name == name && is_declared) return true;
  }
  return false;
}

// Understands only `const a::B<...>& name`, in which B can be nothing but a class or an enum.
std::optional<Needs::Spelling> Needs::spelling_of(Span item, const Piece& owner) const {
  Spelling spelling;
  auto at = item.begin;
  bool is_constant = false;
  for (; is_one_of(tokens_.text(at), {"const", "::"}); ++at) {
    is_constant = is_constant || tokens_.text(at) == "const";
  }
  NameId qualifier = kNoName;
  for (; tokens_.text(at + 1) == "::" && !outline_.namespaces.named(tokens_[at].name).empty();
       at += 2) {
    qualifier = tokens_[at].name;
  }
  auto need = need_for(tokens_[at++].name, qualifier, owner);
  if (!need) return std::nullopt;
  spelling.need = std::move(*need);
  if (tokens_.text(at) == "::" && at + 2 == item.end) {
    const bool is_class = has(meanings_[spelling.need.type].nested_classes, tokens_[at + 1].name);
    return is_class && item.end <= owner.arguments.end ? std::optional(spelling) : std::nullopt;
  }
  if (tokens_.text(at) == "<") {
    const auto end = past_angles(tokens_, at);
    if (!end) return std::nullopt;
    spelling.arguments = {at + 1, *end - 1};
    at = *end;
  }
  for (; at < item.end; ++at) {
    const auto text = tokens_.text(at);
    is_constant = is_constant || text == "const";
    spelling.is_pointer = spelling.is_pointer || text == "*";
    spelling.is_mutable_reference = spelling.is_mutable_reference || (text == "&" && !is_constant);
    if (!tokens_.is_word(at) && !is_one_of(text, {"*", "&", "&&"})) return std::nullopt;
  }
  return spelling;
}

void Needs::add_from_arguments(const Piece& piece, std::vector<Need>& needs) const {
  for (std::vector<Span> lists{piece.arguments}; !lists.empty();) {
    const auto items = items_of(tokens_, lists.back());
    lists.pop_back();
    for (const auto item : items) {
      const auto spelling = spelling_of(item, piece);
      if (!spelling) continue;
      needs.push_back(spelling->need);
      if (spelling->need.is_certain) lists.push_back(spelling->arguments);
    }
  }
}

// An operand must have the parameter's very type, or derive from it, unless it can be converted.
// A call can also pass braces or template arguments, which counts for torch's functions.
void Needs::add_from_parameters(const Piece& piece, std::vector<Need>& needs) const {
  const auto is_deduced = [&](Span argument) {
    return is_parameter(tokens_[argument.begin].name, piece) &&
           is_one_of(tokens_.text(argument.begin + 1), {",", ">", "..."});
  };
  // The first function of a name stays, so that lookups still end in its namespace.
  const bool is_spare =
      piece.origin == Origin::library && !has(meanings_[piece.name].first_functions, &piece);
  for (const auto item : items_of(tokens_, piece.parameters)) {
    auto spelling = spelling_of(item, piece);
    if (!spelling) continue;
    const auto arguments = items_of(tokens_, spelling->arguments);
    const bool is_exact = spelling->is_mutable_reference ||
                          std::any_of(arguments.begin(), arguments.end(), is_deduced);
    const bool may_be_converted = spelling->is_pointer || meanings_[spelling->need.type].converts;
    auto& need = spelling->need;
    const bool is_required = need.is_certain && (is_exact || !may_be_converted);
    need.is_certain = is_required && (piece.has(is_operator) || (is_exact && is_spare));
    const bool is_likely =
        piece.has(is_operator) || (!spelling->is_pointer && meanings_[need.type].is_polymorphic);
    if (is_required || is_likely) needs.push_back(need);
  }
}

bool Needs::is_helper_of_type(const Piece& function) const {
  std::vector<Need> needs;
  add_from_parameters(function, needs);
  return std::any_of(needs.begin(), needs.end(), [&](const Need& need) {
    return has(meanings_[need.type].types, function.space);
  });
}

bool Needs::is_looked_into(Span parameter, const Piece& function) const {
  const auto name = tokens_[parameter.end - 1].name;
  for (auto at = function.parameters.end; at < function.body.end && name != kNoName; ++at) {
    if (tokens_[at].name == name && is_one_of(tokens_.text(at + 1), {".", "->"})) return true;
  }
  return false;
}

std::vector<Span> Needs::handed_in(const Piece& piece) const {
  std::vector<Span> spans{piece.arguments};
  for (const auto item : items_of(tokens_, piece.parameters)) {
    const auto spelling = spelling_of(item, piece);  // there is none with a default value
    if (!spelling || is_looked_into(item, piece)) continue;
    // A braced list as the argument would also construct a container's elements.
    const bool may_be_made = !spelling->arguments.empty() ||
                             (!piece.body.empty() && (!spelling->need.is_certain ||
                                                      meanings_[spelling->need.type].converts));
    if (spelling->is_pointer || spelling->is_mutable_reference || !may_be_made)
      spans.push_back(item);
  }
  return spans;
}

std::vector<Need> Needs::of(const Piece& piece) const {
  std::vector<Need> needs;
  if (piece.shape == Shape::import || piece.is_member()) return needs;
  if (piece.shape == Shape::assertion) {
    for (auto at = piece.whole.begin; at < piece.whole.end; ++at) {
      const auto qualifier = tokens_.text(at - 1) == "::" ? tokens_[at - 2].name : kNoName;
      if (auto need = need_for(tokens_[at].name, qualifier, piece)) needs.push_back(*need);
    }
    return needs;
  }
  NameId space = kNoName;
  for (const auto qualifier : piece.qualifiers) {
    if (outline_.namespaces.named(qualifier).empty()) {
      // What follows a class's name is looked up among its members, which is not modelled here.
      if (auto need = need_for(qualifier, space, piece)) needs.push_back(*need);
      return needs;
    }
    space = qualifier;
  }
  add_from_arguments(piece, needs);
  if (piece.shape == Shape::function) add_from_parameters(piece, needs);
  return needs;
}

}  // namespace torchmend
