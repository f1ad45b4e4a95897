// Splits a preprocessed file into a tree of declarations, called pieces, which narrowing keeps or
// drops one by one. Only a piece that is marked inert may be dropped for being unused, and the
// user's own code never is.
#pragma once

#include "speed/narrow/declaration.hpp"
#include "speed/narrow/namespaces.hpp"

namespace torchmend {

constexpr Index kNoPiece = ~Index{0};

struct Piece : Declaration {
  Space space = kGlobalSpace;
  Index parent = kNoPiece;       // its class
  std::vector<Index> members;    // in order; only the libraries' classes are taken apart
  Origin origin = Origin::user;  // the lowest Origin among its tokens
  bool is_inert = false;       // it does nothing unless code names it, or applies it as an operator
  bool may_lose_body = false;  // the rest of the text compiles the same without it

  bool is_member() const { return parent != kNoPiece; }
};

struct Outline {
  std::vector<Piece> pieces;  // in the order of the text
  Namespaces namespaces;
};

// Throws NeedsFullHeaders.
Outline outline_of(const Tokens& tokens);

}  // namespace torchmend
