// Parses just enough of one C++ declaration to tell where it ends and what it declares. It looks up
// no names, so anything that is not plainly one of the known shapes is `unknown`. Narrowing never
// drops an unknown declaration from a scope that it keeps.
#pragma once

#include <optional>

#include "speed/narrow/tokens.hpp"

namespace torchmend {

struct Span {
  Index begin = 0;
  Index end = 0;

  bool empty() const { return begin >= end; }
};

enum class Shape {
  unknown,
  type,
  enumeration,
  alias,
  import,
  directive,
  function,
  variable,
  assertion
};

enum Specifier : unsigned {
  is_template = 1U << 0U,  // with parameters left to fill
  is_instantiation = 1U << 1U,
  is_extern = 1U << 2U,
  is_static = 1U << 3U,
  is_inline = 1U << 4U,
  is_constexpr = 1U << 5U,
  is_const = 1U << 6U,
  is_friend = 1U << 7U,
  is_virtual = 1U << 8U,
  is_typedef = 1U << 9U,
  is_operator = 1U << 10U,
  is_scoped = 1U << 11U,
  is_explicit = 1U << 12U,
  is_retained = 1U << 13U,  // by an attribute such as `used` or `constructor`
  is_on_device = 1U << 14U,
};

struct Declaration {
  Shape shape = Shape::unknown;
  Span whole;
  NameId name = kNoName;
  Index name_at = 0;
  std::vector<NameId> qualifiers;  // the A and B of A::B::name
  unsigned specifiers = 0;
  Span template_heads;
  Span arguments;                   // of a specialisation, inside its angle brackets
  Span parameters;                  // inside the parentheses
  std::vector<Index> listed_names;  // enumerators, or what a constructor initialises
  Span body;                        // with its braces

  bool has(unsigned any) const { return (specifiers & any) != 0; }
  bool is_type() const { return shape == Shape::type || shape == Shape::enumeration; }
};

// Reads from `at`, which must lie before `limit`, the end of the scope.
Declaration read_declaration(const Tokens& tokens, Index at, Index limit);

// Where the items of a list of parameters have their names, as far as that is plain to see.
std::vector<Index> parameter_names(const Tokens& tokens, Span list);

// What follows the ">" that closes the "<" at `at`; nothing if that was no template bracket.
std::optional<Index> past_angles(const Tokens& tokens, Index at);
// The items of a list, split at the commas outside all brackets.
std::vector<Span> items_of(const Tokens& tokens, Span list);

}  // namespace torchmend
