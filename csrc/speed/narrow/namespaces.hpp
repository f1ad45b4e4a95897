// Models a file's namespaces, to tell which of them a lookup may search. The answers err towards
// too many, which only keeps more declarations: a using-directive counts from the start of the
// file, and a qualifier stands for every namespace of that name.
#pragma once

#include <map>

#include "speed/narrow/tokens.hpp"
#include "util/text.hpp"

namespace torchmend {

using Space = std::uint32_t;
using Spaces = std::vector<Space>;
constexpr Space kGlobalSpace = 0;

class Namespaces {
 public:
  Space open(Space parent, NameId name);
  // The members of an inline namespace count as those of its parent.
  void merge(Space parent, NameId name);
  void alias(NameId name, NameId target);
  void nominate(Space space, NameId target) { spaces_[space].nominated.push_back(target); }

  std::size_t size() const { return spaces_.size(); }
  const Spaces& named(NameId name) const;
  // Whether it is also an alias, or the name of an inline namespace.
  bool is_borrowed(NameId name) const { return has(borrowed_, name); }
  Space parent(Space space) const { return spaces_[space].parent; }
  bool encloses(Space outer, Space inner) const;
  // These add to `searched`, which has one flag for each namespace.
  void search_inside(Space space, std::vector<bool>& searched) const;
  void search_outwards(Space space, std::vector<bool>& searched) const;

 private:
  struct Node {
    Space parent = kGlobalSpace;
    std::vector<NameId> nominated;
  };

  std::vector<Node> spaces_{1};
  std::map<std::pair<Space, NameId>, Space> children_;
  std::unordered_map<NameId, Spaces> by_name_;
  std::vector<NameId> borrowed_;
};

}  // namespace torchmend
