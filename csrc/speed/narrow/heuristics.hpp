// Heuristics for which of torch's functions a file will not call, so that their bodies can be
// replaced by a trap. If such a function is needed after all, the trap fails the compile, and the
// file is compiled with the full headers. A mistake therefore costs time, but never changes a
// result.
#pragma once

#include "speed/narrow/reach.hpp"

namespace torchmend {

// One flag for each name: the user's code seems to declare a function of that name.
std::vector<bool> users_functions(const Tokens& tokens);

bool is_seldom_used(const Unit& unit, const Piece& piece);
// True for a constructor or virtual function of a polymorphic class. Code that only holds pointers
// to such a class needs neither.
bool serves_construction(const Unit& unit, const Piece& piece);

// True if the mention needs no object of the class, as in `Node*`,
// `shared_ptr<ns::Node>` and `struct Node;`.
bool only_points_at(const Tokens& tokens, const Mention& mention);
// Code that holds a class by pointer, before its definition, seldom calls its members.
bool comes_too_early(const Tokens& tokens, const Mention& mention, const Piece& piece);
// Whether the brackets after the name suit the method.
bool looks_like_call_of(const Unit& unit, const Mention& mention, const Piece& method);

}  // namespace torchmend
