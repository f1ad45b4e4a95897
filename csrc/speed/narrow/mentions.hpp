// Lists the name lookups that a compiler may perform for a declaration. Each identifier becomes a
// Mention, which says where the name may be searched for. The types of expressions are not known,
// so a mention errs towards too many places.
#pragma once

#include "speed/narrow/outline.hpp"

namespace torchmend {

// One flag for each namespace.
using Searched = std::vector<bool>;

struct Mention {
  Index at = 0;
  bool may_be_member = false;          // of any class: the types of expressions are not known
  const Searched* searched = nullptr;  // null if no namespace is searched
  bool may_be_call = false;            // so the namespaces of its arguments are searched too
  bool may_be_method = may_be_member;  // methods are only called, or named with their class
  bool is_in_parameter = false;
  bool is_own_name = false;
};

class Mentions {
 public:
  Mentions(const Tokens& tokens, const Outline& outline);

  // Passes each mention in the piece before `end` to `take`, skipping the piece's members. Returns
  // the namespaces in which its operators are looked up.
  Searched read(const Piece& piece, Index end, const std::function<void(const Mention&)>& take);

  // The namespaces that a lookup of `qualifier::name` may search.
  const Searched& inside(NameId qualifier);
  bool names_type(NameId name) const { return !homes_[name].empty(); }
  // The namespaces that a lookup of an unqualified name in the piece may search.
  Searched seen_from(const Piece& piece) const;

 private:
  Mention mention_at(Index at, const Piece& piece, const std::vector<Index>& parameters,
                     const Searched& seen);
  const Searched& inside_as_seen(Index qualifier_at, const Searched& seen);
  bool has_operands(const Piece& piece) const;
  bool names_parameter(Index at, const Piece& piece, const std::vector<Index>& parameters) const;
  std::vector<NameId> qualifiers_of(const Piece& piece) const;

  const Tokens& tokens_;
  const Outline& outline_;
  std::vector<Spaces> homes_;  // for each name, the namespaces that have a type of that name
  std::unordered_map<NameId, Searched> insides_;
  Searched last_inside_;
};

}  // namespace torchmend
