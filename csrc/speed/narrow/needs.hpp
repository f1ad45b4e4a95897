// Finds the types without which the compiler cannot select a declaration. Specialisations and
// operators are selected by type and not by name, so following names alone would keep all of them.
// One can be dropped if a type that it needs is not kept.
#pragma once

#include "speed/narrow/mentions.hpp"

namespace torchmend {

// A type at namespace scope, as a declaration spells it.
struct Need {
  NameId type = kNoName;
  Spaces homes;            // the namespaces in which that name may be found
  bool is_certain = true;  // otherwise code could have such a type without naming it
};

class Needs {
 public:
  Needs(const Tokens& tokens, const Outline& outline, Mentions& mentions);

  std::vector<Need> of(const Piece& piece) const;
  // Whether it cannot be called without a type of its own namespace.
  bool is_helper_of_type(const Piece& function) const;
  bool is_polymorphic(const Piece& type) const { return meanings_[type.name].is_polymorphic; }
  bool may_take_no_arguments(const Piece& method) const;
  // The spans in which the piece names types that it only passes on: a specialisation's arguments,
  // and parameters that no implicit conversion can create.
  std::vector<Span> handed_in(const Piece& piece) const;

 private:
  struct Meanings {
    Spaces types;
    Spaces imports;
    Spaces aliases;  // a type spelled this way goes by another name too
    Spaces others;
    std::vector<NameId> nested_classes;
    std::vector<const Piece*> first_functions;  // of each namespace
    std::vector<NameId> methods_without_arguments;
    bool is_polymorphic = false;
    bool converts = false;  // a constructor converts to it implicitly
  };

  struct Spelling {
    Need need;
    Span arguments;
    bool is_mutable_reference = false;
    bool is_pointer = false;
  };

  void note_name(const Piece& piece);
  bool may_convert(const Piece& member) const;
  bool is_looked_into(Span parameter, const Piece& function) const;
  bool is_optional(Span parameter) const;
  bool is_parameter(NameId name, const Piece& owner) const;
  std::optional<Need> need_for(NameId name, NameId qualifier, const Piece& owner) const;
  std::optional<Spelling> spelling_of(Span item, const Piece& owner) const;
  void add_from_arguments(const Piece& piece, std::vector<Need>& needs) const;
  void add_from_parameters(const Piece& piece, std::vector<Need>& needs) const;

  const Tokens& tokens_;
  const Outline& outline_;
  Mentions& mentions_;
  std::vector<Meanings> meanings_;  // for each name
};

}  // namespace torchmend
