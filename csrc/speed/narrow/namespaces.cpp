#include "speed/narrow/namespaces.hpp"

namespace torchmend {

Space Namespaces::open(Space parent, NameId name) {
  const auto [child, is_new] = children_.try_emplace({parent, name}, static_cast<Space>(size()));
  if (is_new) {
    spaces_.push_back({parent});
    by_name_[name].push_back(child->second);
  }
  return child->second;
}

void Namespaces::merge(Space parent, NameId name) {
  children_.try_emplace({parent, name}, parent);
  add_once(by_name_[name], parent);
  add_once(borrowed_, name);
}

void Namespaces::alias(NameId name, NameId target) {
  for (const auto space : Spaces(named(target))) add_once(by_name_[name], space);
  add_once(borrowed_, name);
}

const Spaces& Namespaces::named(NameId name) const {
  static const Spaces none;
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? none : found->second;
}

bool Namespaces::encloses(Space outer, Space inner) const {
  while (inner != outer && inner != kGlobalSpace) inner = spaces_[inner].parent;
  return inner == outer;
}

void Namespaces::search_inside(Space space, std::vector<bool>& searched) const {
  for (Spaces pending{space}; !pending.empty();) {
    const auto next = pending.back();
    pending.pop_back();
    if (searched[next]) continue;
    searched[next] = true;
    for (const auto name : spaces_[next].nominated) append(pending, named(name));
  }
}

void Namespaces::search_outwards(Space space, std::vector<bool>& searched) const {
  for (; space != kGlobalSpace; space = spaces_[space].parent) search_inside(space, searched);
  search_inside(kGlobalSpace, searched);
}

}  // namespace torchmend
